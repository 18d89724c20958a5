"""What is no fault: planned work, and levels that are accepted as normal."""

from dataclasses import replace

import numpy as np

from faultd.arrays import Mask
from faultd.core.engine.observing import Outlook
from faultd.core.engine.stages import Stages
from faultd.core.evidence.evidence import Impairment, Showing
from faultd.core.incidents.casebook import Casebook
from faultd.core.judge.findings import Finding, Judgement
from faultd.core.links.reports import Ending
from faultd.topology.model import Topology
from faultd.topology.paths import Paths
from faultd.topology.planned import with_windows

_ADOPTING_S = 600.0  # twice the time in which every probe has its turn


class WorkInForce:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self.windows: frozenset[str] = frozenset()
        self.now = topology.in_planned_work  # over components
        # Of each component's last work. What is under way at the start began at any time before.
        self._began_s, self._ended_s = np.full((2, len(self.now)), -np.inf)

    def set_windows(self, components: frozenset[str], now_s: float) -> None:
        before, self.windows = self.now, components
        self.now = with_windows(self._topology, components)
        self._began_s[self.now & ~before], self._ended_s[before & ~self.now] = now_s, now_s

    def take_over(self, other: "WorkInForce", now_s: float) -> None:
        index = self._topology.component_index
        self.now = np.zeros(len(index), bool)
        for old in np.flatnonzero(other.now | np.isfinite(other._ended_s)).tolist():
            if (new := index.get(other._topology.components[old].id)) is not None:
                self.now[new] = other.now[old]
                self._began_s[new], self._ended_s[new] = other._began_s[old], other._ended_s[old]
        self.set_windows(other.windows, now_s)

    def last_hiding(self, finding: Finding, paths: Paths) -> tuple[float, float]:
        """When the last work began and ended, on it or on all the probes that show it."""
        near = np.zeros(len(self.now), bool)
        near[finding.members] = True
        if len(finding.witnesses) and np.isfinite(self._ended_s).any():
            near |= paths.probe_counts(finding.witnesses) == len(finding.witnesses)
        last = int(np.where(near, self._ended_s, -np.inf).argmax())
        return (self._began_s[last], self._ended_s[last]) if near[last] else (-np.inf, -np.inf)


class AcceptedLevels:
    """The fault closes at once. Its probes then take the new level as their baselines."""

    def __init__(self, after_s: float) -> None:
        """One that has lasted `after_s` is accepted without being asked."""
        self._ids, self._after_s = set[str](), after_s

    def accept(self, incident_id: str, book: Casebook) -> bool:
        levels = {fault.id for fault in book.charges if fault.impairment == Impairment.LEVEL}
        self._ids = (self._ids | {incident_id}) & levels
        return incident_id in levels

    def apply(
        self, stages: Stages, outlook: Outlook, book: Casebook, unix_s: float
    ) -> tuple[Judgement, Mask | bool]:
        """The judgement without what is accepted, and the probes that are yet to adopt that."""
        judgement, evidence = outlook.judgement, outlook.scene.evidence
        if (showing := evidence.showings.get(Impairment.LEVEL)) is None:
            return judgement, False
        levels = (fault for fault in book.charges if fault.impairment == Impairment.LEVEL)
        old_s = outlook.scene.now_s - self._after_s
        ending = [fault for fault in levels if fault.id in self._ids or fault.declared_s <= old_s]
        index, components = stages.topology.component_index, [c.component for c in ending]
        components += [
            index[past.component]
            for past in book.past
            if past.close_reason == "level_change" and past.component in index
            if unix_s - (past.closed_unix_s or 0) < _ADOPTING_S
        ]
        adopting = _in_lasting_doubt(outlook, showing)
        if not (components or adopting.any()):
            return judgement, False
        adopting |= showing.shown & (evidence.paths.shares_of(components) > 0)
        stages.detector.adopt_soon(adopting)
        findings = tuple(
            each
            for each in judgement.findings
            if each.impairment != Impairment.LEVEL or not adopting[each.witnesses].all()
        )
        endings = {c.id: Ending("level_change", outlook.scene.now_s) for c in ending}
        return replace(
            judgement, findings=findings, endings={**judgement.endings, **endings}
        ), adopting


def _in_lasting_doubt(outlook: Outlook, showing: Showing) -> Mask:
    """The probes whose delay never became a fault. They have probably moved unseen, and would
    otherwise accuse their old paths for ever, and be blind to the next delay."""
    in_doubt = np.zeros(len(showing.shown), bool)
    for finding in outlook.judgement.findings:
        in_doubt[finding.witnesses] |= finding.is_in_doubt
    is_lasting = showing.bad_since_s < outlook.scene.now_s - _ADOPTING_S
    return np.asarray(in_doubt & showing.shown & is_lasting & ~outlook.accounted.touched)
