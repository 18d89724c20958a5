"""The parts of a snapshot, from what the last step gave."""

import numpy as np

from faultd.arrays import Codes
from faultd.core.detection.samples import Verdict
from faultd.core.diagnosis.observations import Observations
from faultd.core.diagnosis.posterior import Posterior, Testimony, solve
from faultd.core.diagnosis.selection import select
from faultd.core.engine.outlook import Outlook
from faultd.core.engine.snapshot import AgentStatus, ProbeColumns, RankedSuspect
from faultd.core.engine.stages import Stages
from faultd.core.evidence.evidence import Evidence, Impairment
from faultd.core.incidents.casebook import Casebook
from faultd.core.ingest.presence import Presence
from faultd.core.routing.findings import Routing
from faultd.topology.model import Topology

_LEAST_PROBABILITY = 1e-4
_SETTLED_SUSPECTS = 5  # the leading ones are given a probe that would settle them


def suspects(
    topology: Topology, outlook: Outlook, book: Casebook, limit: int
) -> tuple[RankedSuspect, ...]:
    """A component has the probability of the impairment that it most likely has."""
    chances: dict[int, float] = {}
    homes: dict[int, Posterior] = {}
    ranks: dict[int, int] = {}
    for posterior in outlook.posteriors.values():
        for component, probability, rank in posterior.suspects(limit + len(book.open)):
            if probability >= chances.get(component, _LEAST_PROBABILITY):
                chances[component], homes[component], ranks[component] = (
                    probability,
                    posterior,
                    rank,
                )
    lossy = {c: own for c, own in outlook.losses.suspects.items() if own > chances.get(c, 0)}
    chances |= lossy
    named = {fault.component: fault.incident for fault in book.open}
    # A fault whose probes have gone silent is still a suspect, as likely as it last was.
    remembered = {
        component: fault.probability / (1 + len(fault.alternatives))
        for component, fault in named.items()
        if component not in chances
    }
    chances |= remembered
    if remembered or lossy or len(outlook.posteriors) > 1:
        ranks = {c: sum(other >= own for other in chances.values()) for c, own in chances.items()}
    listed = sorted(chances, key=lambda c: (ranks[c], c not in named, topology.components[c].id))
    shown = [c for n, c in enumerate(listed) if n < limit or c in named]

    def settling_probe(component: int) -> str | None:
        home, available = homes.get(component), ~outlook.evidence.excused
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


def testimony(topology: Topology, outlook: Outlook, component: int) -> Testimony:
    """On the impairment that the component most likely has."""
    evidence = outlook.evidence

    def probability(posterior: Posterior) -> float:
        return next((s.probability for s in posterior.suspects() if s.component == component), 0)

    posterior = max(outlook.posteriors.values(), key=probability, default=None)
    if posterior and probability(posterior) < outlook.losses.suspects.get(component, 0):
        posterior = None
    posterior = posterior or solve(
        Observations(topology.components, evidence.paths, _counted(evidence))
    )
    return posterior.explain(component, ~evidence.excused)


def wanted_probe(topology: Topology, outlook: Outlook) -> str | None:
    evidence = outlook.evidence
    for impairment, posterior in outlook.posteriors.items():
        if not len(wanted := outlook.questions[impairment].probes):
            wanted = select(posterior, 1, ~evidence.excused & ~evidence.lying)
        if len(wanted):
            return topology.probes[int(wanted[0])].id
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
    detector, evidence = stages.detector, outlook.evidence
    counted = _counted(evidence)
    unexplained = counted == Verdict.FAILING
    if book.open and unexplained.any():
        unexplained[evidence.paths.crossing([fault.component for fault in book.open])] = False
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
        lying=evidence.lying & (evidence.verdict == Verdict.FAILING) & ~evidence.behind_fault,
        errored=evidence.errored,
        link_ping=evidence.is_link_ping,
        notes=stages.intake.notes,
    )


def routing(stages: Stages, outlook: Outlook) -> Routing:
    evidence, own_link = outlook.evidence, stages.routes.assignment.own_link
    down, working = np.zeros((2, len(stages.topology.components)), bool)
    down[[*evidence.silent_since_s, *stages.routes.dead]] = True
    answers = evidence.is_link_ping & (evidence.verdict == Verdict.HEALTHY)
    if Impairment.OUTAGE in evidence.showings:
        answers &= ~evidence.showings[Impairment.OUTAGE].shown
    for link in np.unique(own_link[answers & ~evidence.cannot_vouch]).tolist():
        working[stages.routes.graph.bundle_of(link)] = True
    return stages.account.routing(down, working, stages.tracing.refusing_agents)


def _counted(evidence: Evidence) -> Codes:
    """A failure that counts for any impairment, or a pass that counts for all."""
    passing = (evidence.verdict == Verdict.HEALTHY) & ~evidence.undecided & ~evidence.excused
    for showing in evidence.showings.values():
        passing &= showing.counted == Verdict.HEALTHY
    counted = np.where(evidence.counted_failing, Verdict.FAILING, passing * Verdict.HEALTHY)
    return counted.astype(np.int8)
