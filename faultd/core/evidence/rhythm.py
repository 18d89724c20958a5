"""How often each probe reports, and so how long its verdict lasts."""

import numpy as np

from faultd.arrays import Floats, Mask
from faultd.core.evidence.by_probe import ByProbe
from faultd.topology.model import Topology

ROTATION_INTERVALS = 30  # every probe is measured this often, so that it keeps a baseline
_FIRST_PERIOD_S = 120.0  # until a probe has shown its own, so that a cron job's verdict lasts
_PERIOD_DECAY = 0.8  # a period follows longer gaps at once and shorter ones slowly
_MOST_PERIOD_GROWTH = 3.0  # an outage is not a new rhythm
_VALID_PERIODS = 3


class Rhythm:
    def __init__(self, topology: Topology, interval_s: float, request_timeout_s: float) -> None:
        self._interval_s, self._timeout_s = interval_s, request_timeout_s
        self._stated_s = np.array([probe.valid_for_s for probe in topology.probes], np.float64)
        self.lasts_forever: Mask = np.isinf(self._stated_s)
        self.last_s = np.full(len(topology.probes), -np.inf)
        self.last_well_s = np.full(len(topology.probes), -np.inf)
        self.period_s = np.full(len(topology.probes), _FIRST_PERIOD_S)

    def add(self, batch: ByProbe, time_s: Floats, well: Mask) -> None:
        self.last_well_s[batch.of_sample[well]] = time_s[well]
        period_s = self.period_s[batch.probes]
        gap_s = time_s[batch.first] - self.last_s[batch.probes]
        gap_s[np.isinf(gap_s)] = _FIRST_PERIOD_S
        longest_s = _MOST_PERIOD_GROWTH * np.maximum(period_s, self._interval_s)
        span_s = time_s[batch.last] - time_s[batch.first]
        gap_s = np.minimum(gap_s, longest_s) * _PERIOD_DECAY ** (batch.counts - 1)
        gap_s = np.maximum(gap_s, span_s / np.maximum(batch.counts - 1, 1))
        self.period_s[batch.probes] = np.maximum(gap_s, period_s * _PERIOD_DECAY**batch.counts)
        self.last_s[batch.probes] = time_s[batch.last]

    def validity_s(self, in_rotation: Mask | bool) -> Floats:
        least_period_s = self._interval_s * np.where(in_rotation, ROTATION_INTERVALS, 1)
        periods_s = _VALID_PERIODS * np.maximum(self.period_s, least_period_s)
        return np.where(np.isnan(self._stated_s), periods_s + self._timeout_s, self._stated_s)
