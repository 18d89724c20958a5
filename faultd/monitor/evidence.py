"""Which of the detector's verdicts diagnosis may count now.

Diagnosis takes all its verdicts to describe one moment, so:

- A verdict is unknown once it is stale, or its agent is away or could not run the probe.
- A new failure withdraws the earlier passes of the probes that share a component with it.
- A recovery withdraws their earlier failures, until they show a bad sample again.
- A pass must rule out what its failing neighbours show. One reply rules out a cut; partial loss
  takes many, and delay takes a baseline.
- A probe that reports only changes (`valid_for_s: forever`) is never withdrawn.
"""

import numpy as np

from faultd.arrays import Codes, Floats, Indices, Mask
from faultd.detection.detector import Detector
from faultd.detection.samples import Change, Samples, Verdict
from faultd.monitor.loss_level import LossLevel
from faultd.monitor.policy import Policy
from faultd.monitor.streams import Streams
from faultd.monitor.sweep import ROTATION_INTERVALS
from faultd.topology.model import Topology

_PASS_NATS = 4.6  # a faulty path passes once in a hundred
_STEADY_DELAY_NATS = 2.0  # a shift in every sample is ruled out by a few
# For partial loss, steady delay and any other level: the evidence that rules it out, and how much.
_RULED_OUT_BY = ((0, _PASS_NATS), (1, _STEADY_DELAY_NATS), (1, _PASS_NATS))
_VALID_PERIODS = 3
_SAME_ONSET_S = 5.0  # failures that come to light this close together are taken to begin together
_SAME_ONSET_PERIODS = 6  # the same, for probes that cannot be hurried
_SAME_ROUND_S = 1.0  # tools that send unasked finish the probes of one round in any order
_TOTAL_SYMPTOMS = ("down", "reported")


class Evidence:
    def __init__(
        self, topology: Topology, policy: Policy, detector: Detector, streams: Streams
    ) -> None:
        self._topology, self._policy = topology, policy
        self._detector, self._streams = detector, streams
        count = len(topology.probes)
        self._stated_validity_s = np.array([p.valid_for_s for p in topology.probes], np.float64)
        self.lasts_forever: Mask = np.isinf(self._stated_validity_s)
        self._onset_s = np.full(len(topology.components), -np.inf)
        self._failures_count_from_s = np.full(count, -np.inf)
        self._passes_sure_from_s = np.full(count, -np.inf)
        self._shown: Mask = np.zeros((len(_RULED_OUT_BY), count), bool)  # by failing probes
        self._to_rule_out: Mask = np.zeros_like(self._shown)  # by their neighbours
        self._passed_since_onset: Mask = np.zeros(count, bool)
        self._loss_level = LossLevel()
        self.errored: Mask = np.zeros(count, bool)
        self.lying: Mask = np.zeros(count, bool)
        self.adopted_level: Mask = np.zeros(count, bool)  # since it last failed
        self._just_adopted: Mask = np.zeros(count, bool)  # while its neighbours still fail
        self.fresh: Mask = np.zeros(count, bool)
        self.verdict: Codes = np.zeros(count, np.int8)  # the detector's, unless stale or blind
        self.counted: Codes = np.zeros(count, np.int8)

    def note(self, changes: list[Change], accounted_for: Mask, unasked: Mask) -> None:
        """Take a batch's changes. A failure that is accounted for is no new onset."""
        failed, recovered = [], []
        for change in {change.probe: change for change in changes}.values():
            probe, adopted = change.probe, change.reason == "level_change"
            if change.verdict == Verdict.FAILING:
                failed.append(probe)
            elif not adopted and self.verdict[probe] == Verdict.FAILING and not self.lying[probe]:
                recovered.append(probe)
            self.adopted_level[probe] = self._just_adopted[probe] = adopted
            self.lying[probe] &= change.verdict == Verdict.FAILING
        news = np.array(failed, np.intp)
        news = news[~accounted_for[news] & ~self.lying[news]]
        if len(news):
            self._withdraw_passes(news, unasked)
        if recovered:
            self._withdraw_failures(np.array(recovered, np.intp))

    def gauge_loss(self, samples: Samples) -> None:
        if self._shown[0].any():
            self._loss_level.add(samples, self._shown[0][samples.probe])
        else:
            self._loss_level = LossLevel()

    def doubt_failures(self, now_s: float) -> None:
        """After a time without sight, any failure may have been repaired."""
        self._failures_count_from_s[~self.lasts_forever] = now_s

    def take_over(self, other: "Evidence", probes: Indices, from_probes: Indices) -> None:
        for name in (
            "_failures_count_from_s",
            "errored",
            "lying",
            "adopted_level",
            "_just_adopted",
        ):
            getattr(self, name)[probes] = getattr(other, name)[from_probes]

    def judge_freshness(self, now_s: float, in_rotation: Mask) -> None:
        rotates = in_rotation & (self._detector.verdict != Verdict.FAILING)
        self.fresh = now_s - self._streams.last_s < self._validity_s(rotates)

    def count(self, now_s: float, in_sight: Mask, excused: Mask) -> None:
        streams = self._streams
        seen = self.fresh & in_sight & ~self.errored
        self.verdict = np.where(seen, self._detector.verdict, 0).astype(np.int8)
        failing = (self.verdict == Verdict.FAILING) & ~excused & ~self.lying
        self._follow_symptoms(failing)
        if failing.any():
            failing &= streams.last_bad_s >= self._failures_count_from_s
            failing &= now_s - streams.last_bad_s < self._validity_s(np.zeros_like(failing))
            failing &= ~self._rules_out(self._shown)  # on its way back
        passing = (self.verdict == Verdict.HEALTHY) & ~streams.undecided & ~excused
        passing &= self._rules_out(self._to_rule_out) & ~self._just_adopted
        self._passed_since_onset |= passing
        self.counted = (passing * Verdict.HEALTHY + failing * Verdict.FAILING).astype(np.int8)

    @property
    def cannot_vouch(self) -> Mask:
        """Probes that no number of samples would turn into a pass now."""
        return (self._near_delay & ~self._detector.has_baseline) | self._just_adopted

    @property
    def _near_delay(self) -> Mask:
        near: Mask = self._to_rule_out[1] | self._to_rule_out[2]
        return near

    def provisional_passes(self, now_s: float) -> Mask:
        """Those from just before an onset, while the probe's next result may yet come on time."""
        last_s, period_s = self._streams.last_s, self._streams.period_s
        early: Mask = (self.counted == Verdict.HEALTHY) & (last_s < self._passes_sure_from_s)
        early &= now_s - last_s < 2 * period_s + _SAME_ROUND_S
        return early

    def symptom(self, failing: Indices) -> str:
        """What most of these probes show."""
        names = (*self._detector.reasons, "down")
        shown = np.where(
            self._streams.down[failing], len(names) - 1, self._detector.reason[failing]
        )
        return names[np.bincount(shown).argmax()]

    def rule_out(self, probes: Indices, symptom: str) -> Mask:
        """Which of these probes are well, and have shown enough to be free of the symptom."""
        well: Mask = self.verdict[probes] == Verdict.HEALTHY
        well &= np.isfinite(self._streams.clean_since_s[probes])
        if symptom not in _TOTAL_SYMPTOMS:
            well &= self._streams.clean_nats[int(symptom != "loss"), probes] >= _PASS_NATS
        return well

    def _validity_s(self, rotates: Mask) -> Floats:
        least_period_s = self._policy.interval_s * np.where(rotates, ROTATION_INTERVALS, 1)
        periods_s = _VALID_PERIODS * np.maximum(self._streams.period_s, least_period_s)
        stated_s = self._stated_validity_s
        return np.where(np.isnan(stated_s), periods_s + self._policy.request_timeout_s, stated_s)

    def _rules_out(self, symptoms: Mask) -> Mask:
        enough: Mask = np.isfinite(self._streams.clean_since_s)
        for shown, (kind, least_nats) in zip(symptoms, _RULED_OUT_BY, strict=True):
            caution = self._loss_level.caution if kind == 0 else 1.0
            enough &= ~shown | (self._streams.clean_nats[kind] >= caution * least_nats)
        return enough

    def _follow_symptoms(self, failing: Mask) -> None:
        shown = np.zeros_like(self._shown)
        if failing.any():
            reasons = np.array(self._detector.reasons)
            other = ~np.isin(reasons, ["loss", "latency", *_TOTAL_SYMPTOMS])
            kinds = np.stack([reasons == "loss", reasons == "latency", other])
            shown = kinds[:, self._detector.reason] & failing & ~self._streams.down
        if not np.array_equal(shown, self._shown):
            shares = self._topology.shares
            self._shown = shown
            self._to_rule_out = np.stack([shares @ (row @ shares) > 0 for row in shown])
        self._just_adopted &= self._near_delay

    def _withdraw_passes(self, failed: Indices, unasked: Mask) -> None:
        streams = self._streams
        for probe in failed[np.argsort(streams.doubt_since_s[failed])]:
            path = self._topology.path(probe)
            onset_s = min(streams.doubt_since_s[probe], streams.last_s[probe])
            known_s = self._onset_s[path].max(initial=-np.inf)
            lag_s = max(
                _SAME_ONSET_S, _SAME_ONSET_PERIODS * streams.period_s[probe] * unasked[probe]
            )
            if onset_s - known_s < lag_s and not self._passed_since_onset[probe]:
                onset_s = min(onset_s, known_s)
            self._onset_s[path] = np.maximum(self._onset_s[path], onset_s)
        touched = np.unique(self._topology.shares[failed].indices).astype(np.intp)
        neighbours, cutoff_s = self._latest_for_crossing(touched, self._onset_s[touched])
        self._passed_since_onset[neighbours] = False
        self._passes_sure_from_s[neighbours] = cutoff_s
        grace_s = np.minimum(_SAME_ROUND_S, streams.period_s[neighbours] / 4)
        streams.forget_clean_before(neighbours, cutoff_s - grace_s * unasked[neighbours])

    def _withdraw_failures(self, recovered: Indices) -> None:
        paths = self._topology.shares[recovered]
        since_s = np.minimum(self._streams.clean_since_s, self._streams.last_s)[recovered]
        repaired_s = np.full(len(self._onset_s), -np.inf)
        np.maximum.at(repaired_s, paths.indices, np.repeat(since_s, np.diff(paths.indptr)))
        touched = np.unique(paths.indices).astype(np.intp)
        neighbours, cutoff_s = self._latest_for_crossing(touched, repaired_s[touched])
        earlier_s = self._failures_count_from_s[neighbours]
        self._failures_count_from_s[neighbours] = np.maximum(earlier_s, cutoff_s)

    def _latest_for_crossing(self, components: Indices, time_s: Floats) -> tuple[Indices, Floats]:
        """The probes that cross these components, each with the latest time on its path."""
        columns = self._topology.shares_by_component[:, components]
        latest_s = np.full(len(self.counted), -np.inf)
        np.maximum.at(latest_s, columns.indices, np.repeat(time_s, np.diff(columns.indptr)))
        probes = np.flatnonzero(np.isfinite(latest_s) & ~self.lasts_forever)
        return probes, latest_s[probes]
