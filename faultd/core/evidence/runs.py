"""Each probe's present run of samples for or against one impairment.

Diagnosis takes all its verdicts to describe one moment, so:

- A new failure withdraws the earlier passes of the probes that share a component with it.
- A recovery withdraws their earlier failures, until they show a bad sample again.
- A probe that reports only changes (`valid_for_s: forever`) is never withdrawn.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Floats, Indices, Mask
from faultd.core.evidence.by_probe import ByProbe
from faultd.core.evidence.rhythm import Rhythm
from faultd.topology.paths import Paths

PASS_NATS = 4.6  # a faulty path passes once in a hundred
PROOF_NATS = 1e3  # stands for a sample that settles the matter
SAME_ROUND_S = 1.0  # tools that send unasked finish the probes of one round in any order
_SAME_ONSET_S = 5.0  # failures that come to light this close together are taken to begin together
_SAME_ONSET_PERIODS = 6  # the same, for probes that cannot be hurried


def _least_among_neighbours(paths: Paths, probes: Indices, values: Floats) -> Floats:
    """For each probe, the least value of these probes that share a component with it, or inf."""
    return -paths.greatest_along(paths.greatest_across(probes, -values))


class Runs:
    def __init__(self, probe_count: int, component_count: int) -> None:
        self.last_bad_s = np.full(probe_count, -np.inf)
        self.bad_since_s = np.full(probe_count, np.inf)
        self.clean_since_s = np.full(probe_count, np.inf)
        self.clean_nats, self._last_nats = np.zeros((2, probe_count), np.float32)
        self.failures_count_from_s = np.full(probe_count, -np.inf)
        self.passes_sure_from_s = np.full(probe_count, -np.inf)
        self.passed_since_onset: Mask = np.zeros(probe_count, bool)
        self.shown: Mask = np.zeros(probe_count, bool)  # as of the last step
        self._onset_s = np.full(component_count, -np.inf)

    def columns(self) -> dict[str, NDArray[Any]]:
        return {
            "last_bad_s": self.last_bad_s,
            "bad_since_s": self.bad_since_s,
            "clean_since_s": self.clean_since_s,
            "clean_nats": self.clean_nats,
            "shown": self.shown,
        }

    def add(self, batch: ByProbe, time_s: Floats, nats: Floats, well: Mask) -> None:
        """`nats` is each sample's evidence against the impairment; below 0 it is a bad sample."""
        probe, nats = batch.of_sample, np.nan_to_num(nats.clip(-PROOF_NATS, PROOF_NATS))
        bad = nats < 0
        self.last_bad_s[probe[bad]] = time_s[bad]
        self.clean_nats[probe[bad]], self.clean_since_s[probe[bad]] = 0, np.inf
        in_run = batch.after_last(bad) & (nats > 0)
        total = self.clean_nats[batch.probes] + batch.sum(nats, in_run)
        self.clean_nats[batch.probes] = np.minimum(total, PROOF_NATS)
        np.minimum.at(self.clean_since_s, probe[in_run], time_s[in_run])
        self._last_nats[batch.probes] = nats[batch.last].clip(min=0)

        self.bad_since_s[probe[well]] = np.inf
        doubted = bad & batch.after_last(well)
        np.minimum.at(self.bad_since_s, probe[doubted], time_s[doubted])
        self.bad_since_s[batch.probes[total >= PASS_NATS]] = np.inf

    def may_be_after_onset(self, times_s: Floats, paths: Paths, rhythm: Rhythm) -> Mask:
        """For each probe, whether a neighbour's present failure may have begun by then."""
        was_well = np.isfinite(rhythm.last_well_s) & (rhythm.last_well_s < times_s.max())
        failing = np.flatnonzero(self.shown & was_well)
        if not len(failing):
            return np.zeros(len(times_s), bool)
        return times_s > _least_among_neighbours(paths, failing, rhythm.last_well_s[failing])

    def forget(self, probes: Indices) -> None:
        """They have moved, and what they showed was of another path."""
        self.last_bad_s[probes] = -np.inf
        self.bad_since_s[probes] = self.clean_since_s[probes] = np.inf
        self.clean_nats[probes] = self.shown[probes] = False

    def withdraw_passes(self, failed: Indices, paths: Paths, rhythm: Rhythm, unasked: Mask) -> None:
        onset_s = np.minimum(self.bad_since_s[failed], rhythm.last_s[failed])
        # A sender's own last pass was in the round before, however short a time ago.
        apart_s = np.where(unasked[failed], onset_s - rhythm.last_well_s[failed], np.inf)
        round_s = _least_among_neighbours(paths, failed, apart_s.clip(min=0))
        lag_s = _SAME_ONSET_PERIODS * rhythm.period_s[failed] * unasked[failed]
        lag_s = np.maximum(_SAME_ONSET_S, lag_s) * ~self.passed_since_onset[failed]
        earliest_s = _least_among_neighbours(paths, failed, onset_s)[failed]
        for known_s in (earliest_s, paths.greatest_along(self._onset_s)[failed]):
            onset_s = np.where(onset_s - known_s < lag_s, np.minimum(onset_s, known_s), onset_s)
        touched_s = paths.greatest_across(failed, onset_s)
        self._onset_s = np.maximum(self._onset_s, touched_s)
        cutoff_s = paths.greatest_along(np.where(np.isinf(touched_s), -np.inf, self._onset_s))
        neighbours = np.flatnonzero(np.isfinite(cutoff_s) & ~rhythm.lasts_forever)
        self.passed_since_onset[neighbours] = False
        self.passes_sure_from_s[neighbours] = cutoff_s[neighbours]
        grace_s = np.minimum(SAME_ROUND_S, np.minimum(rhythm.period_s, round_s) / 4) * unasked
        self._forget_clean_before(neighbours, (cutoff_s - grace_s)[neighbours], rhythm)

    def withdraw_failures(self, recovered: Indices, paths: Paths, rhythm: Rhythm) -> None:
        since_s = np.minimum(self.clean_since_s[recovered], rhythm.last_s[recovered])
        cutoff_s = paths.greatest_along(paths.greatest_across(recovered, since_s))
        cutoff_s[rhythm.lasts_forever] = -np.inf
        np.maximum(self.failures_count_from_s, cutoff_s, out=self.failures_count_from_s)

    def _forget_clean_before(self, probes: Indices, cutoff_s: Floats, rhythm: Rhythm) -> None:
        """Cut clean runs down to the samples that, by each probe's period, came after a time."""
        older = self.clean_since_s[probes] < cutoff_s
        probes, cutoff_s = probes[older], cutoff_s[older]
        span_s = rhythm.last_s[probes] - cutoff_s
        samples = np.maximum(1 + span_s // np.maximum(rhythm.period_s[probes], 1e-3), 0)
        self.clean_nats[probes] = np.minimum(
            self.clean_nats[probes], samples * self._last_nats[probes]
        )
        self.clean_since_s[probes] = np.where(span_s >= 0, cutoff_s, np.inf)
