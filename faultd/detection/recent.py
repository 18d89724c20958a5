"""Each probe's last few samples, for an operator to look at."""

from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices
from faultd.detection.samples import Verdict

RECENT_SAMPLES = 50
# Round-trip times are not here, as the baselines' window has them.
_ENTRY = np.dtype([("time_s", "f8"), ("loss_ratio", "f2"), ("statistic", "f2"), ("verdict", "i1")])


class RecentSample(NamedTuple):
    time_s: float
    rtt_ms: float
    loss_ratio: float
    statistic: float
    verdict: Verdict


class RecentRing:
    def __init__(self, probe_count: int) -> None:
        self.entries = np.zeros((probe_count, RECENT_SAMPLES), _ENTRY)

    def store(self, probe: Indices, number: Indices, **columns: Floats | Indices) -> None:
        """One entry for each sample; `number` counts the probe's samples before it."""
        entries = np.empty(len(probe), _ENTRY)
        for name, column in columns.items():
            entries[name] = column
        self.entries[probe, number % RECENT_SAMPLES] = entries

    def read(self, probe: int, seen: int, rtt_ring_ms: Floats) -> list[RecentSample]:
        number = np.arange(max(seen - RECENT_SAMPLES, 0), seen)
        rtts_ms = rtt_ring_ms[number % len(rtt_ring_ms)].tolist()
        kept = self.entries[probe, number % RECENT_SAMPLES].tolist()
        return [
            RecentSample(time_s, rtt_ms, loss_ratio, statistic, Verdict(verdict))
            for (time_s, loss_ratio, statistic, verdict), rtt_ms in zip(kept, rtts_ms, strict=True)
        ]
