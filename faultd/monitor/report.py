"""The parts of a snapshot, copied out of the monitor's working state."""

from collections.abc import Sequence

import numpy as np

from faultd.arrays import Indices
from faultd.detection.samples import Verdict
from faultd.diagnosis.selection import select
from faultd.incidents.incident import Incident
from faultd.monitor.snapshot import AgentStatus, ProbeColumns, RankedSuspect
from faultd.monitor.watch import Watch

_LEAST_PROBABILITY = 1e-4
_SETTLED_SUSPECTS = 5  # the leading ones are given a probe that would settle them


def suspects(watch: Watch, faults: Sequence[Incident]) -> tuple[RankedSuspect, ...]:
    topology = watch.topology
    chances: dict[int, float] = {}
    if (watch.evidence.counted == Verdict.FAILING).any():
        ranked = watch.posterior.suspects(watch.policy.suspects_shown + len(faults))
        chances = {s.component: s.probability for s in ranked}
        ranks = {s.component: s.rank for s in ranked}
    else:
        ranks = {}
    chances = {c: chance for c, chance in chances.items() if chance >= _LEAST_PROBABILITY}
    named = {topology.component_index[fault.component]: fault for fault in faults}
    # A fault whose probes have gone silent is still a suspect, as likely as it last was.
    remembered = {
        component: fault.probability / (1 + len(fault.alternatives))
        for component, fault in named.items()
        if component not in chances
    }
    chances |= remembered
    if remembered:
        ranks = {
            c: sum(other >= chance for other in chances.values()) for c, chance in chances.items()
        }
    listed = sorted(chances, key=lambda c: (ranks[c], c not in named, topology.components[c].id))
    shown = [c for n, c in enumerate(listed) if n < watch.policy.suspects_shown or c in named]
    return tuple(
        RankedSuspect(
            component=topology.components[component].id,
            kind=topology.components[component].kind,
            probability=float(chances[component]),
            rank=int(ranks[component]),
            settling_probe=_settling_probe(watch, component) if n < _SETTLED_SUSPECTS else None,
        )
        for n, component in enumerate(shown)
    )


def wanted_probe(watch: Watch, unanswered: Indices) -> str | None:
    if not len(unanswered) and (watch.evidence.counted == Verdict.FAILING).any():
        unanswered = select(watch.posterior, 1, ~watch.excused & ~watch.evidence.lying)
    return watch.topology.probes[unanswered[0]].id if len(unanswered) else None


def agents(watch: Watch, connected: bool, to_unix_s: float) -> tuple[AgentStatus, ...]:
    presence, statuses = watch.presence, []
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


def probes(watch: Watch, faults: Sequence[Incident], to_unix_s: float) -> ProbeColumns:
    topology, detector, evidence = watch.topology, watch.detector, watch.evidence
    unexplained = evidence.counted == Verdict.FAILING
    for fault in faults:
        unexplained[topology.crossing(topology.component_index[fault.component])] = False
    last_s = watch.streams.last_s
    return ProbeColumns(
        verdict=evidence.verdict.copy(),
        evidence=evidence.counted.copy(),
        reason=detector.reason.copy(),
        reasons=detector.reasons,
        rtt_ms=detector.rtt_ms.copy(),
        baseline_ms=detector.baseline_ms.copy(),
        loss_ratio=detector.loss_ratio.copy(),
        statistic=detector.statistic.copy(),
        last_result_unix_s=np.where(np.isfinite(last_s), last_s + to_unix_s, np.nan),
        unexplained=unexplained,
        lying=evidence.lying & (evidence.verdict == Verdict.FAILING) & ~watch.behind_fault,
        errored=evidence.errored.copy(),
        notes=dict(watch.notes),
    )


def _settling_probe(watch: Watch, component: int) -> str | None:
    probe = watch.posterior.explain(component, ~watch.excused).settling_probe
    return None if probe is None else watch.topology.probes[probe].id
