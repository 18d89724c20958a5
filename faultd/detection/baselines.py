"""What is normal for each probe: a level and a spread for each measurement, and its standing loss.

They come from the probe's last samples outside alarms, and stay as they are during one.
"""

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Floats, Indices, Mask
from faultd.detection.blocks import REFRESH_EVERY, Block
from faultd.detection.evidence import ModelTables, directed

WINDOW = 120
FIRST_BASELINE_AFTER = 30
SPREAD_QUANTILE = 0.97
# Congestion returns, often daily, so a spread shrinks slowly: by half in 500 samples. It at most
# doubles at a refresh, so that the start of a fault cannot hide the rest.
_SPREAD_KEPT, _MOST_SPREAD_GROWTH = 0.98, 2.0
_MOST_REMEMBERED = 4.0  # times the window's own spread
# Any 30 samples in a row have this many before a refresh, wherever the refreshes fall.
_LEAST_FOR_FIRST = FIRST_BASELINE_AFTER - REFRESH_EVERY + 1
_LEAST_TO_REPLACE = 45
_LEAST_TO_ADOPT = 8
_JITTER_SPREADS = 2.0  # one late packet moves a result's jitter about twice as far as its mean

# A new probe is taken to lose 1%. It earns a lower rate, or up to 3%, by its own packets.
_PRIOR_LOST, _PRIOR_SENT = 0.2, 20.0
_LEAST_LOSS, MOST_STANDING_LOSS = 0.002, 0.03
_LOSS_MEMORY_PACKETS = 2_000

# What a sample in the window may be used for. One that is HELD came during an alarm, and counts
# only if its level is adopted.
BARRED, TAUGHT, HELD = range(3)
_LARGEST = float(np.finfo(np.float32).max) / 4


def level_and_spread(windows: Floats, sign: Floats) -> tuple[Floats, Floats]:
    """The median of each row, and how far its upper quantile lies on the bad side. Skips NaN."""
    last = (~np.isnan(windows)).sum(axis=1) - 1
    rows = np.arange(len(windows))
    ranked = np.sort(windows, axis=1)
    level = (ranked[rows, last // 2] + ranked[rows, (last + 1) // 2]) / 2
    deviations = ranked - level[:, None]
    if (sign != 1).any():
        deviations = np.sort(directed(deviations, sign[:, None]), axis=1)
    return level, deviations[rows, (last * SPREAD_QUANTILE).astype(np.intp)]


class Baselines:
    def __init__(self, tables: ModelTables, model_of_probe: Indices) -> None:
        self._tables, self._model = tables, model_of_probe
        probes, measurements = len(model_of_probe), len(tables.names)
        self.level, self.spread = np.full((2, probes, measurements), np.nan, np.float32)
        self.lost, self.sent = np.zeros((2, probes), np.float32)
        self.standing_loss = np.full(probes, _PRIOR_LOST / _PRIOR_SENT, np.float32)
        # Rings: a probe's nth sample is at n % WINDOW.
        self.window = np.zeros((probes, measurements, WINDOW), np.float32)
        self.use = np.full((probes, WINDOW), BARRED, np.int8)

    def excess(self, block: Block) -> Floats:
        """(rows, probes, measurements): spreads to the bad side of the level."""
        sign = self._tables.sign[self._model[block.probes]]
        return directed(block.values - self.level[block.probes], sign) / self.spread[block.probes]

    def store(self, probe: Indices, number: Indices, values: Floats, use: NDArray[np.int8]) -> None:
        """One entry for each sample; `number` counts the probe's samples before it."""
        slot = number % WINDOW
        self.window[probe, :, slot] = np.minimum(np.maximum(values, -_LARGEST), _LARGEST)
        self.use[probe, slot] = use

    def count_packets(self, block: Block, taught: Mask) -> None:
        counted = taught & (block.sent > 0)
        self.lost[block.probes] += block.lost.sum(axis=0, where=counted)
        self.sent[block.probes] += block.sent.sum(axis=0, where=counted)

    def bar_onset(self, probes: Indices, number: Indices) -> None:
        """The samples just before an alarm were probably its beginning."""
        slots = (number[:, None] - np.arange(1, REFRESH_EVERY + 1)) % WINDOW
        self.use[probes[:, None], slots] = BARRED

    def bar_held(self, probes: Indices) -> None:
        self.use[probes] = np.where(self.use[probes] == HELD, BARRED, self.use[probes])

    def refresh_loss(self, probes: Indices) -> None:
        kept = _LOSS_MEMORY_PACKETS / np.maximum(self.sent[probes], _LOSS_MEMORY_PACKETS)
        self.lost[probes] *= kept
        self.sent[probes] *= kept
        ratio = (self.lost[probes] + _PRIOR_LOST) / (self.sent[probes] + _PRIOR_SENT)
        self.standing_loss[probes] = np.minimum(np.maximum(ratio, _LEAST_LOSS), MOST_STANDING_LOSS)

    def refresh(self, probes: Indices) -> None:
        least = np.where(np.isnan(self.level[probes]), _LEAST_FOR_FIRST, _LEAST_TO_REPLACE)
        self._estimate(probes, self.use[probes] == TAUGHT, least, _MOST_SPREAD_GROWTH)

    def adopt(self, probes: Indices, failing: Mask) -> Mask:
        """Take an alarm's samples as normal, where each `failing` measurement has enough."""
        held = self.use[probes] == HELD
        counts = (held[:, None] & ~np.isnan(self.window[probes])).sum(axis=2)
        able: Mask = ((counts >= _LEAST_TO_ADOPT) | ~failing).all(axis=1)
        self._estimate(probes[able], held[able], np.array(_LEAST_TO_ADOPT), np.inf)
        self.use[probes[able]] = np.where(held[able], TAUGHT, BARRED)
        return able

    def _estimate(self, probes: Indices, usable: Mask, least: Indices, growth: float) -> None:
        windows = np.where(usable[:, None], self.window[probes], np.nan)
        row, measurement = ((~np.isnan(windows)).sum(axis=2) >= least).nonzero()
        probe = probes[row]
        tables, cell = self._tables, (self._model[probe], measurement)
        level, spread = level_and_spread(windows[row, measurement], tables.sign[cell])
        floor = np.maximum(tables.least_spread[cell], tables.least_spread_ratio[cell] * abs(level))
        self.level[probe, measurement] = level
        spread, former = np.maximum(spread, floor), self.spread[probe, measurement]
        remembered = np.fmax(np.fmin(spread, growth * former), _SPREAD_KEPT * former)
        self.spread[probe, measurement] = np.minimum(remembered, _MOST_REMEMBERED * spread)
        jittery = probe[measurement == 1]
        rtt, jitter = self.spread[jittery, 0], self.spread[jittery, 1]
        self.spread[jittery, 1] = np.fmax(jitter, _JITTER_SPREADS * rtt)
