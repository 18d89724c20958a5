"""The path from admitted results to the localiser's verdicts, and the state along it."""

from collections.abc import Mapping

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.detection.detector import Detector
from faultd.detection.model import Model, default_model
from faultd.detection.samples import Verdict
from faultd.diagnosis.observations import Observations
from faultd.diagnosis.planned_work import excused_probes
from faultd.diagnosis.posterior import Posterior, solve
from faultd.errors import InputError, did_you_mean
from faultd.monitor.columns import to_samples
from faultd.monitor.evidence import Evidence
from faultd.monitor.intake import Admitted
from faultd.monitor.ledger import Ledger
from faultd.monitor.policy import Policy
from faultd.monitor.presence import Presence
from faultd.monitor.streams import Streams
from faultd.monitor.sweep import SURE_SHARE
from faultd.topology.model import Topology

_LONGEST_NOTE = 200


class Watch:
    def __init__(
        self, topology: Topology, policy: Policy, models: Mapping[str, Model], now_s: float
    ) -> None:
        self.topology, self.policy = topology, policy
        count = len(topology.probes)
        self.ledger = Ledger(count, policy.max_rate_per_s, now_s)
        self.presence = Presence(topology, policy)
        self.detector = _detector(topology, policy, models)
        self.streams = Streams(count, policy.interval_s)
        self.evidence = Evidence(topology, policy, self.detector, self.streams)
        self._posterior: Posterior | None = None
        self.notes: dict[int, str] = {}
        self.requestable: Mask = np.array(
            [probe.agent is not None and not probe.passive for probe in topology.probes], bool
        )
        self.excused = excused_probes(topology.paths, topology.in_planned_work)
        self.behind_fault: Mask = np.zeros(count, bool)  # every try crosses a declared fault
        self.teaches: Mask = ~self.excused
        self._faults: tuple[set[int], set[int]] = set(), set()

    @property
    def answers_requests(self) -> Mask:
        return self.requestable & self.presence.takes_requests[self.presence.of_probe]

    @property
    def posterior(self) -> Posterior:
        if self._posterior is None:
            verdicts = np.where(self.excused, 0, self.evidence.counted).astype(np.int8)
            observations = Observations(self.topology.components, self.topology.paths, verdicts)
            self._posterior = solve(observations, self.policy.method)
        return self._posterior

    def absorb(self, admitted: Admitted) -> None:
        results, probes = admitted.results, np.array(admitted.probes, np.intp)
        measured_s = np.array(admitted.measured_s)
        self.ledger.is_open[probes] = False
        self._keep_notes(admitted)
        errored = np.array([result.error is not None for result in results])
        self.evidence.errored[probes] = errored
        if errored.any():
            results = [result for result in results if result.error is None]
            probes, measured_s = probes[~errored], measured_s[~errored]
        if results:
            samples = to_samples(results, probes, measured_s, self.detector.metric_names)
            # The detector keeps a failing probe's samples apart itself, to adopt a lasting level.
            apart = (self.detector.verdict[probes] == Verdict.FAILING) & ~self.excused[probes]
            outcome = self.detector.update(samples, self.teaches[probes] | apart)
            self.streams.add(samples, outcome)
            self.evidence.gauge_loss(samples)
            if outcome.changes:
                self.evidence.note(outcome.changes, self.behind_fault, ~self.answers_requests)

    def weigh(self, now_s: float, connected: bool, leading: bool) -> None:
        """Age the evidence, and hand the localiser what has changed."""
        evidence, presence = self.evidence, self.presence
        self.ledger.expire(now_s - self.policy.request_timeout_s)
        evidence.judge_freshness(now_s, self.answers_requests)
        presence.judge_silence(now_s, evidence.fresh, leading)
        away = presence.gone | presence.silent
        in_sight = ~away[presence.of_probe] & connected
        for component in presence.component[away & (presence.component >= 0)]:
            in_sight[self.topology.crossing(component)] = False  # its peers get no echo
        before = evidence.counted
        evidence.count(now_s, in_sight, self.excused)
        changed = np.flatnonzero(evidence.counted != before)
        if len(changed):
            self._posterior = None

    def take_over(self, other: "Watch", probes: Indices, from_probes: Indices) -> None:
        """Carry on with the probes that a reload left unchanged."""
        self.detector.take_over(other.detector, probes, from_probes)
        self.presence.take_over(other.presence)
        self.streams.take_over(other.streams, probes, from_probes)
        self.evidence.take_over(other.evidence, probes, from_probes)
        noted = np.isin(from_probes, list(other.notes))
        moved = zip(probes[noted].tolist(), from_probes[noted].tolist(), strict=True)
        self.notes = {probe: other.notes[former] for probe, former in moved}

    def set_faults(self, opened: set[int], standing: set[int]) -> None:
        """A fault that may be over accounts for no new failure: its return is a new onset."""
        if (opened, standing) != self._faults:
            self._faults = opened, standing
            self.teaches, self.behind_fault = ~self.excused, np.zeros_like(self.excused)
            for component in opened:
                self.teaches[self.topology.crossing(component)] = False
                self.behind_fault[self.surely_crossing(component)] |= component in standing

    def surely_crossing(self, component: int) -> Indices:
        columns = self.topology.shares_by_component
        shares = columns.data[columns.indptr[component] : columns.indptr[component + 1]]
        return self.topology.crossing(component)[shares >= SURE_SHARE]

    def _keep_notes(self, admitted: Admitted) -> None:
        for probe, result in zip(admitted.probes, admitted.results, strict=True):
            if note := result.error or result.detail:
                self.notes[probe] = note[:_LONGEST_NOTE]
            elif probe in self.notes:
                del self.notes[probe]


def _detector(topology: Topology, policy: Policy, models: Mapping[str, Model]) -> Detector:
    known = {"default": default_model(), **models}
    positions = {name: position for position, name in enumerate(known)}
    for probe in topology.probes:
        if probe.model is not None and probe.model not in known:
            raise InputError(
                f"probe {probe.id!r} uses the model {probe.model!r}, which is not among the"
                f" settings' `models`{did_you_mean(probe.model, known)}"
            )
    return Detector(
        len(topology.probes),
        models=list(known.values()),
        model_of_probe=np.array(
            [positions[p.model or "default"] for p in topology.probes], np.intp
        ),
        max_rtt_ms=np.array([probe.max_rtt_ms for probe in topology.probes], np.float64),
        adopt_level_after_s=policy.adopt_level_after_s,
    )
