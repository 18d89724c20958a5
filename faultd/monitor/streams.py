"""What each probe's latest samples amount to: their rhythm, and the present run of clean ones."""

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.detection.samples import Outcome, Samples, Verdict

_FIRST_PERIOD_S = 120.0  # until a probe has shown its own, so that a cron job's verdict lasts
_PERIOD_DECAY = 0.8  # a period follows longer gaps at once and shorter ones slowly
_MOST_PERIOD_GROWTH = 3.0  # an outage is not a new rhythm
_DOWN_AFTER_PACKETS = 5


class Streams:
    """A sample is bad if it speaks for a fault at all, and clean otherwise."""

    def __init__(self, probe_count: int, least_period_s: float) -> None:
        self._least_period_s = least_period_s
        self.last_s = np.full(probe_count, -np.inf)
        self.last_bad_s = np.full(probe_count, -np.inf)
        self.period_s = np.full(probe_count, _FIRST_PERIOD_S)
        self.doubt_since_s = np.full(probe_count, np.inf)  # the first bad sample of a test
        self.clean_since_s = np.full(probe_count, np.inf)  # the start of the present clean run
        # (2, probes): the run's evidence against loss and against delay, and its last sample's.
        self.clean_nats = np.zeros((2, probe_count))
        self._last_nats = np.zeros((2, probe_count))
        self._lost_in_a_row = np.zeros(probe_count)
        self.down: Mask = np.zeros(probe_count, bool)  # nothing got through, at its last bad sample
        self.undecided: Mask = np.zeros(probe_count, bool)
        self.has_levels: Mask = np.ones(probe_count, bool)  # gives what a baseline is made of

    def add(self, samples: Samples, outcome: Outcome) -> None:
        batch = _ByProbe(samples.probe)
        probes, last, time_s = batch.probes, batch.last, samples.time_s
        nats = np.stack([outcome.against_loss, outcome.against_delay])
        nats[np.isnan(nats)] = 0
        bad = (nats[0] < 0) | (nats[1] < 0)

        self._follow_rhythm(batch, time_s)
        self.last_s[probes] = time_s[last]
        self.last_bad_s[samples.probe[bad]] = time_s[bad]
        self.undecided[probes] = outcome.undecided[last]
        levels = [samples.rtt_ms, *samples.metrics.values()]
        self.has_levels[probes] = np.any([~np.isnan(level[last]) for level in levels], axis=0)

        self.clean_nats[:, samples.probe[bad]] = 0
        self.clean_since_s[samples.probe[bad]] = np.inf
        in_run = batch.after_last(bad)
        for total, added in zip(self.clean_nats, nats, strict=True):
            total[probes] += batch.sum(added, in_run)
        np.minimum.at(self.clean_since_s, samples.probe[in_run], time_s[in_run])
        self._last_nats[:, probes] = nats[:, last].clip(min=0)

        well = ~outcome.undecided & (outcome.verdict != Verdict.FAILING)
        self.doubt_since_s[samples.probe[well]] = np.inf
        doubted = bad & batch.after_last(well)
        np.minimum.at(self.doubt_since_s, samples.probe[doubted], time_s[doubted])

        self._count_losses(batch, samples, ~in_run)
        ended_bad = samples.probe[bad]
        self.down[ended_bad] = self._lost_in_a_row[ended_bad] >= _DOWN_AFTER_PACKETS
        self._count_losses(batch, samples, in_run)

    def forget_clean_before(self, probes: Indices, cutoff_s: Floats) -> None:
        """Cut clean runs down to the samples that, by each probe's period, came after a time."""
        older = self.clean_since_s[probes] < cutoff_s
        probes, cutoff_s = probes[older], cutoff_s[older]
        span_s = self.last_s[probes] - cutoff_s
        kept, emptied = probes[span_s >= 0], probes[span_s < 0]
        samples = 1 + span_s[span_s >= 0] // np.maximum(self.period_s[kept], 1e-3)
        kept_nats = samples * self._last_nats[:, kept]
        self.clean_nats[:, kept] = np.minimum(self.clean_nats[:, kept], kept_nats)
        self.clean_since_s[kept] = cutoff_s[span_s >= 0]
        self.clean_nats[:, emptied] = 0
        self.clean_since_s[emptied] = np.inf

    def take_over(self, other: "Streams", probes: Indices, from_probes: Indices) -> None:
        for name, column in vars(self).items():
            if isinstance(column, np.ndarray):
                column[..., probes] = getattr(other, name)[..., from_probes]

    def _count_losses(self, batch: "_ByProbe", samples: Samples, among: Mask) -> None:
        answered = among & (samples.received != 0)
        self._lost_in_a_row[samples.probe[answered]] = 0
        lost = np.where(np.isnan(samples.sent), 1, samples.sent)
        self._lost_in_a_row[batch.probes] += batch.sum(lost, among & batch.after_last(answered))

    def _follow_rhythm(self, batch: "_ByProbe", time_s: Floats) -> None:
        period_s = self.period_s[batch.probes]
        gap_s = time_s[batch.first] - self.last_s[batch.probes]
        gap_s[np.isinf(gap_s)] = _FIRST_PERIOD_S
        longest_s = _MOST_PERIOD_GROWTH * np.maximum(period_s, self._least_period_s)
        span_s = time_s[batch.last] - time_s[batch.first]
        gap_s = np.minimum(gap_s, longest_s) * _PERIOD_DECAY ** (batch.counts - 1)
        gap_s = np.maximum(gap_s, span_s / np.maximum(batch.counts - 1, 1))
        self.period_s[batch.probes] = np.maximum(gap_s, period_s * _PERIOD_DECAY**batch.counts)


class _ByProbe:
    """A batch's samples grouped by probe, each group in order of arrival."""

    def __init__(self, probe: Indices) -> None:
        self.probes, self.first, self._group, self.counts = np.unique(
            probe, return_index=True, return_inverse=True, return_counts=True
        )
        self._position = np.arange(len(probe))
        self.last = self._last_where(np.ones(len(probe), bool))

    def after_last(self, marked: Mask) -> Mask:
        """The samples that follow their probe's last marked one; all, if it has none."""
        return self._position > self._last_where(marked)[self._group]

    def sum(self, values: Floats, counted: Mask) -> Floats:
        sums = np.bincount(self._group[counted], values[counted], len(self.probes))
        return sums.astype(np.float64)

    def _last_where(self, marked: Mask) -> Indices:
        last = np.full(len(self.probes), -1, np.intp)
        np.maximum.at(last, self._group[marked], self._position[marked])
        return last
