"""Whether delay is a fault. It may also be one router's CPU, or a move that no trace shows."""

import numpy as np

from faultd.arrays import Indices
from faultd.core.detection.detector import Detector
from faultd.core.evidence.evidence import Impairment
from faultd.core.judge.findings import WITNESSES, Finding, Scene
from faultd.core.routing.routes import Routes
from faultd.core.routing.ways import Leg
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
        """Where only one router's pings show it, it must be steady."""
        routers, witnesses = self._pinged[finding.witnesses], finding.witnesses[:_STEADY_SAMPLES]
        is_one_router = routers.min() == routers.max() >= 0
        is_traced = self._inquiries.traceable[:, witnesses].any()
        if is_traced and self._may_have_moved(finding):
            return False
        if not is_one_router:
            return True
        is_one_pair = len(set(map(self._routes.assignment.ends, witnesses.tolist()))) == 1
        if is_traced and is_one_pair and len(others := self._others_across(finding)):
            self.tests += others[:WITNESSES].tolist()  # their way back may have moved unseen
            return False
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

    def _others_across(self, finding: Finding) -> Indices:
        """The probes between other ends that could bear its delay out, the stalest first."""
        evidence = self._scene.evidence
        others = evidence.paths.shares_of(finding.component) >= SURE_SHARE
        others &= self._scene.askable & ~evidence.is_link_ping & ~evidence.unanswered
        assignment = self._routes.assignment
        source, target = assignment.ends(finding.witnesses[0])
        others &= (assignment.source != source) | (assignment.target != target)
        probes = np.flatnonzero(others)
        return np.asarray(probes[np.argsort(evidence.last_s[probes], kind="stable")])
