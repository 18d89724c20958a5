"""Each probe's last few samples, for an operator to look at."""

from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices
from faultd.core.detection.samples import Verdict

RECENT_SAMPLES = 50
# Round-trip times are in the baselines' window. A gap needs half the bytes of a time.
_ENTRY = np.dtype([("gap_s", "f4"), ("loss_ratio", "f2"), ("statistic", "f2"), ("verdict", "i1")])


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
        entries = np.empty(probe.shape, _ENTRY)
        for name, column in columns.items():
            entries[name] = column
        self.entries.put(probe * RECENT_SAMPLES + number % RECENT_SAMPLES, entries)

    def read(self, probe: int, seen: int, last_s: float, rtt_ring_ms: Floats) -> list[RecentSample]:
        number = np.arange(max(seen - RECENT_SAMPLES, 0), seen)
        kept = self.entries[probe, number % RECENT_SAMPLES]
        since_first_s = np.append(0.0, kept["gap_s"][1:]).cumsum()[: len(kept)]
        columns = (
            last_s - (since_first_s[-1:] - since_first_s),
            rtt_ring_ms[number % len(rtt_ring_ms)],
            kept["loss_ratio"],
            kept["statistic"],
        )
        verdicts = map(Verdict, kept["verdict"].tolist())
        return list(map(RecentSample, *(column.tolist() for column in columns), verdicts))
