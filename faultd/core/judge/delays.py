"""Whether delay is a fault. It may also be one router's CPU, or a move that no trace shows."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from faultd.arrays import Indices
from faultd.core.detection.detector import Detector
from faultd.core.detection.samples import Verdict
from faultd.core.evidence.evidence import Impairment
from faultd.core.judge.findings import WITNESSES, Finding, Scene
from faultd.core.judge.statements import TOGETHER_S
from faultd.core.loss.inference.model import is_one_host
from faultd.core.routing.routes import Routes
from faultd.core.routing.ways import BACK, OUT, Leg, sure_arcs
from faultd.topology.paths import SURE_SHARE

# Delay that a queue or a longer path adds is alike in every sample, and a busy CPU's is not.
_STEADY_SAMPLES, _STEADY_SPREAD = 16, 0.25


class Delays:
    """The working notes of one judgement."""

    def __init__(self, routes: Routes, detector: Detector, pinged: Indices, scene: Scene) -> None:
        self._routes, self._graph, self._inquiries = routes, routes.graph, routes.inquiries
        self._detector, self._pinged, self._scene = detector, pinged, scene
        self.traces, self.tests = list[Leg](), list[int]()

    def weighed(self, finding: Finding) -> Finding:
        is_delay = finding.symptom in ("latency", "jitter")
        return finding.in_doubt() if is_delay and not self._is_borne_out(finding) else finding

    def _is_borne_out(self, finding: Finding) -> bool:
        traceable = self._inquiries.traceable[:, finding.own_witnesses]
        if traceable.any() and self._may_have_moved(finding):
            return False
        if traceable.any() and not traceable[BACK].any() and not self._is_on_all_ways(finding):
            return False
        # A probe that may not cross it is no second opinion on one router's pings.
        shares = self._scene.evidence.paths.shares_of(finding.component)[finding.witnesses]
        surest = finding.witnesses[(shares >= SURE_SHARE) | (shares < SURE_SHARE).all()]
        return not is_one_host(self._pinged[surest]) or self._is_steady(surest[:_STEADY_SAMPLES])

    def _is_steady(self, witnesses: Indices) -> bool:
        baseline_ms = self._detector.baseline_ms
        showing = self._scene.evidence.showings[Impairment.LEVEL]
        excess_ms = np.array(
            [
                sample.rtt_ms - baseline_ms[probe]
                for probe in witnesses.tolist()
                for sample in self._detector.recent(probe)[-_STEADY_SAMPLES:]
                if sample.time_s > showing.bad_since_s[probe] and sample.rtt_ms > 0
            ]
        )
        if len(excess_ms) < _STEADY_SAMPLES:
            self.tests += witnesses[:WITNESSES].tolist()
            is_askable = (self._scene.askable & self._scene.reach.takes_requests)[witnesses].any()
            if not is_askable and len(excess_ms) >= _STEADY_SAMPLES / 4:
                excess_ms = np.resize(excess_ms, _STEADY_SAMPLES)
        is_enough = len(excess_ms) >= _STEADY_SAMPLES
        return is_enough and bool(excess_ms.std() <= _STEADY_SPREAD * excess_ms.mean())

    def _may_have_moved(self, finding: Finding) -> bool:
        """Whether all its witnesses may have taken a longer way, for all that traces have shown."""
        since_s, graph = finding.started_s, self._graph
        members = finding.members.tolist()
        if not (left := [m for m in members if self._routes.may_have_been_left(m, since_s)]):
            return False
        # A target answers from no port, so it takes a trace that goes further.
        ends = [graph.heads[arc] for arc in graph.arcs_of(left[0])]
        further = finding.witnesses[~np.isin(self._pinged[finding.witnesses], ends)][:WITNESSES]
        probes = dict.fromkeys(further.tolist(), since_s)
        self.traces += self._inquiries.inquire({left[0]: since_s}, probes).legs
        return True

    def _is_on_all_ways(self, finding: Finding) -> bool:
        """No trace shows the way back from a router, so any number of pings may have moved there.
        But a slow link delays all that crosses it one way, and steady probes could not miss that.
        """
        showing = self._scene.evidence.showings[Impairment.LEVEL]
        is_slow = showing.counted == Verdict.FAILING
        panels = [self._steadiest(finding, arc) for arc in self._directions(finding.component)]
        slow = max((len(panel) for panel in panels if is_slow[panel].all()), default=0)
        if slow == WITNESSES:
            return True
        self.tests += (probe for probe in chain(*panels) if showing.could_tell[probe])
        if not any(panels):  # as for a LAG's member, of which a trace shows only the LAG
            traced = self._routes.assignment.traced[OUT]
            arcs = {arc for probe in finding.witnesses.tolist() for arc, _ in traced.get(probe, ())}
            slow = len(arcs.intersection(self._graph.arcs_of(finding.component)))
        # A few may all come back by another slow link, or have moved if routes have changed.
        delays = (f for f in self._scene.faults if f.impairment == Impairment.LEVEL)
        is_alone = all(fault.component in finding.members for fault in delays)
        # A link's ping also moves when its first trace shows the way, which is no change of routes.
        moved_s = self._routes.moved_s[~self._scene.evidence.is_link_ping].max(initial=-np.inf)
        return slow > 0 and is_alone and moved_s < finding.started_s - TOGETHER_S

    def _directions(self, component: int) -> Sequence[int | None]:
        is_link = bool(self._graph.causes_of(component))
        return self._graph.arcs_of(component) if is_link else [None]

    def _steadiest(self, finding: Finding, arc: int | None) -> list[int]:
        """A few probes across it, between different ends. What they show plays no part."""
        evidence, assignment = self._scene.evidence, self._routes.assignment
        showing = evidence.showings[Impairment.LEVEL]
        can_tell = (showing.counted != Verdict.UNKNOWN) | (showing.could_tell & self._scene.askable)
        can_tell &= assignment.is_routed & ~evidence.unanswered
        can_tell[np.setdiff1d(finding.witnesses, finding.own_witnesses)] = False  # slow either way
        across = np.flatnonzero(
            can_tell & (evidence.paths.shares_of(finding.component) >= SURE_SHARE)
        )
        by_ends: dict[tuple[int, int], int] = {}
        for probe in across[np.argsort(self._detector.spread_ms[across], kind="stable")].tolist():
            ways = (assignment.way(probe, leg) for leg in (OUT, BACK))
            if arc is None or any(arc in sure_arcs(self._graph, way) for way in ways):
                by_ends.setdefault(assignment.ends(probe), probe)
            if len(by_ends) == WITNESSES:
                break
        return list(by_ends.values())
