"""Whether delay is a fault. It may also be one router's CPU, or a move that no trace shows."""

from dataclasses import replace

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
        """A witness counts for nothing while its trace lacks a reply, as it may have moved."""
        if finding.symptom not in ("latency", "jitter"):
            return finding
        unclear = (self._routes.lacks_reply & self._inquiries.traceable)[:, finding.witnesses]
        clear = finding.witnesses[~unclear.any(axis=0)]
        if len(clear) and self._is_borne_out(replace(finding, witnesses=clear)):
            return finding
        for place, leg in np.argwhere(unclear.T)[:1].tolist():  # routers limit their ICMP errors
            self.traces.append(Leg(int(finding.witnesses[place]), leg))
        return finding.in_doubt()

    def _is_borne_out(self, finding: Finding) -> bool:
        """Where only one router's pings or an unseen link show it, it must be steady."""
        if self._may_have_moved(finding):
            return False
        routers, witnesses = self._pinged[finding.witnesses], finding.witnesses[:_STEADY_SAMPLES]
        is_one_router = routers.min() == routers.max() >= 0
        is_traced = self._inquiries.traceable[:, witnesses].any()
        is_hidden = is_traced and not any(
            self._inquiries.was_ever_seen(member) for member in finding.members.tolist()
        )
        if not (is_one_router or is_hidden):
            return True
        if is_one_router and finding.symptom == "jitter" and self._has_other_ways(routers[0]):
            return False
        if is_traced and len(witnesses) == 1 and len(others := self._others_across(finding)):
            self.tests += others[:WITNESSES].tolist()  # its way back may have moved unseen
            return False
        baseline_ms, showing = (
            self._detector.baseline_ms,
            self._scene.evidence.showings[Impairment.LEVEL],
        )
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
        routes, component, witnesses = self._routes, finding.component, finding.witnesses
        if routes.may_have_been_left(component, finding.started_s):
            self.traces += self._inquiries.inquire({component: finding.started_s}, {}).legs
            return True
        # A target answers from no port, so no trace shows that the last hop has become a tunnel.
        targets = set(self._pinged[witnesses].tolist())
        near = {self._graph.heads[arc] for arc in self._graph.arcs_of(component)}
        is_last_hop = len(targets) == 1 or (len(targets) == 2 and targets <= near)
        return routes.has_tunnels and is_last_hop and all(map(self._has_other_ways, targets))

    def _has_other_ways(self, router: int) -> bool:
        return router >= 0 and len(self._graph.arcs_from[router]) > 1

    def _others_across(self, finding: Finding) -> Indices:
        """The probes that could bear its delay out, the stalest first."""
        evidence = self._scene.evidence
        others = evidence.paths.shares_of(finding.component) >= SURE_SHARE
        others &= self._scene.askable & ~evidence.is_link_ping & ~evidence.unanswered
        probes = np.setdiff1d(np.flatnonzero(others), finding.witnesses)
        return np.asarray(probes[np.argsort(evidence.last_s[probes], kind="stable")])
