"""The parts of a snapshot, from what the last step gave."""

import numpy as np

from faultd.arrays import Codes, Mask
from faultd.core.detection.samples import Verdict
from faultd.core.diagnosis.observations import Observations
from faultd.core.diagnosis.posterior import Testimony, solve
from faultd.core.engine.observing import Outlook
from faultd.core.engine.snapshot import AgentStatus, ProbeColumns, RankedSuspect
from faultd.core.engine.stages import Stages
from faultd.core.incidents.casebook import Casebook
from faultd.core.ingest.presence import Presence
from faultd.core.judge.findings import LIKELY
from faultd.core.judge.solving import Solution
from faultd.core.routing.findings import LinkHealth, Routing
from faultd.topology.paths import SURE_SHARE

_LEAST_PROBABILITY = 1e-4
_SETTLED_SUSPECTS = 5  # the leading ones are given a probe that would settle them


def suspects(
    stages: Stages, outlook: Outlook, book: Casebook, limit: int
) -> tuple[RankedSuspect, ...]:
    """A component has the probability of the impairment that it most likely has."""
    topology, solutions = stages.topology, stages.judge.solutions
    chances: dict[int, float] = {}
    homes: dict[int, Solution] = {}
    ranks: dict[int, int] = {}
    named = {fault.charge.component: fault.incident for fault in book.open}
    for impairment, solution in solutions.items():
        findings = (f for f in outlook.judgement.findings if f.impairment == impairment)
        in_doubt = {m for f in findings if f.is_in_doubt for m in f.members.tolist()} - named.keys()
        for component, solved, rank in solution.suspects(limit + len(book.open)):
            probability = solved * (LIKELY if component in in_doubt else 1)
            if probability >= chances.get(component, _LEAST_PROBABILITY):
                chances[component], homes[component], ranks[component] = (
                    probability,
                    solution,
                    rank,
                )
    lossy = {c: own for c, own in outlook.losses.suspects.items() if own > chances.get(c, 0)}
    chances |= lossy
    # A fault whose probes have gone silent is still a suspect, as likely as it last was.
    remembered = {
        component: fault.probability / (1 + len(fault.alternatives))
        for component, fault in named.items()
        if component not in chances
    }
    chances |= remembered
    if remembered or lossy or len(solutions) > 1:
        ranks = {c: sum(other >= own for other in chances.values()) for c, own in chances.items()}
    listed = sorted(chances, key=lambda c: (ranks[c], c not in named, topology.components[c].id))
    shown = [c for n, c in enumerate(listed) if n < limit or c in named]

    def settling_probe(component: int) -> str | None:
        home, available = homes.get(component), ~outlook.scene.evidence.excused
        probe = home.explain(component, available).settling_probe if home else None
        return None if probe is None else topology.probes[probe].id

    return tuple(
        RankedSuspect(
            component=topology.components[component].id,
            kind=topology.components[component].kind,
            probability=float(chances[component]),
            rank=int(ranks[component]),
            settling_probe=settling_probe(component) if n < _SETTLED_SUSPECTS else None,
        )
        for n, component in enumerate(shown)
    )


def testimony(stages: Stages, outlook: Outlook, component: int) -> Testimony:
    """On the impairment that the component most likely has."""
    evidence = outlook.scene.evidence

    def probability(solution: Solution) -> float:
        return next((s.probability for s in solution.suspects() if s.component == component), 0)

    best = max(stages.judge.solutions.values(), key=probability, default=None)
    if best and probability(best) >= outlook.losses.suspects.get(component, 0):
        return best.explain(component, ~evidence.excused)
    observations = Observations(stages.topology.components, evidence.paths, _counted(outlook)[0])
    return solve(observations).explain(component, ~evidence.excused)


def wanted_probe(stages: Stages, outlook: Outlook) -> str | None:
    for impairment, solution in stages.judge.solutions.items():
        if not len(wanted := stages.judge.questions[impairment].probes):
            wanted = solution.select(1, ~outlook.scene.evidence.excused)
        if len(wanted):
            return stages.topology.probes[int(wanted[0])].id
    return None


def agents(presence: Presence, connected: bool, to_unix_s: float) -> tuple[AgentStatus, ...]:
    statuses = []
    for position, name in enumerate(presence.ids):
        state = presence.state(position) if connected else "unknown"
        heard_s = float(presence.heard_s[position])
        statuses.append(
            AgentStatus(
                id=name,
                up=None if state == "unknown" else state == "online",
                state=state,
                last_heard_unix_s=heard_s + to_unix_s if np.isfinite(heard_s) else None,
                probes=int(presence.probe_counts[position]),
            )
        )
    return tuple(statuses)


def probes(stages: Stages, outlook: Outlook, book: Casebook, to_unix_s: float) -> ProbeColumns:
    detector, evidence = stages.detector, outlook.scene.evidence
    counted, lying = _counted(outlook)
    unexplained = counted == Verdict.FAILING
    if book.open and unexplained.any():
        unexplained[evidence.paths.crossing([fault.component for fault in book.charges])] = False
    return ProbeColumns(
        verdict=evidence.verdict,
        evidence=counted,
        reason=detector.reason.copy(),
        reasons=detector.reasons,
        rtt_ms=detector.rtt_ms.copy(),
        baseline_ms=detector.baseline_ms,
        loss_ratio=detector.loss_ratio.copy(),
        statistic=detector.statistic.copy(),
        last_result_unix_s=np.where(
            np.isfinite(evidence.last_s), evidence.last_s + to_unix_s, np.nan
        ),
        unexplained=unexplained,
        lying=lying & ~evidence.behind_fault,
        errored=evidence.errored,
        link_ping=evidence.is_link_ping,
        notes=stages.intake.notes,
    )


def routing(stages: Stages, outlook: Outlook, book: Casebook, to_unix_s: float) -> Routing:
    routes, scene, components = stages.routes, outlook.scene, stages.topology.components
    down = {member for fault in book.charges if fault.is_outage for member in fault.members}

    def health(link: int) -> LinkHealth:
        graph, since_s = routes.graph, stages.account.bypassed_since_unix_s[link] - to_unix_s
        if link in routes.dead and scene.planned[link]:
            return "down"
        if not down.isdisjoint((link, *graph.causes_of(link))):
            return "down"
        left = (routes.bypasses.avoided.get(arc) for arc in graph.arcs_of(link))
        since_s = min((why.since_s for why in left if why), default=since_s)
        answers = stages.link_pings.answers_across(scene.evidence, graph.bundle_of(link), since_s)
        if not answers and graph.bundle_of(link)[0] not in stages.hideable_links:
            evidence = scene.evidence  # some ping has no other way, as from a leaf to its spine
            shares = evidence.paths.shares_of(link)[evidence.got_through_s > since_s]
            answers = bool((shares >= SURE_SHARE).any())
        return "working" if answers or stages.polls.is_up(link, since_s) else "unknown"

    own_link, hideable = routes.assignment.own_link, stages.hideable_links
    watched = own_link[(own_link >= 0) & routes.has_answered]
    unwatched = hideable[~np.isin(hideable, watched)].tolist()
    ids = tuple(components[link].id for link in unwatched if not stages.polls.is_polled(link))
    return stages.account.routing(health, stages.tracing.refusing_agents, ids, to_unix_s)


def _counted(outlook: Outlook) -> tuple[Codes, Mask]:
    """A failure that counts for any impairment, or a pass that counts for all; and who lies."""
    evidence, losses = outlook.scene.evidence, outlook.losses
    lossy = (evidence.verdict == Verdict.FAILING) & (
        evidence.symptom == evidence.symptoms.index("loss")
    )
    lying = lossy & losses.own
    for loss in losses.confirmed:
        lossy[loss.witnesses], lying[loss.witnesses] = True, False
    lying[outlook.judgement.lying] = True
    failing = (evidence.counted_failing | lossy) & ~lying & ~evidence.excused
    passing = (evidence.verdict == Verdict.HEALTHY) & ~evidence.undecided & ~evidence.excused
    for showing in evidence.showings.values():
        passing &= showing.counted == Verdict.HEALTHY
    return np.where(failing, Verdict.FAILING, passing * Verdict.HEALTHY).astype(np.int8), lying
