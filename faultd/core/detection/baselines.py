"""What is normal for each probe: a level and a spread for each measurement, and its standing loss.

They come from the probe's last samples outside alarms, and stay as they are during one. Those of
delay and loss belong to the path that the probe takes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Floats, Indices, Mask
from faultd.core.detection.blocks import REFRESH_EVERY, Block, previous
from faultd.core.detection.former_levels import FormerLevels
from faultd.core.detection.model import DELAYS
from faultd.core.detection.parked import ParkedBaselines, PathKeys
from faultd.core.detection.rings import Renumbering
from faultd.core.detection.tables import ModelTables, directed

WINDOW = 120  # samples: enough for a steady median, and few enough to follow a slow drift
FIRST_BASELINE_AFTER = 30
SPREAD_QUANTILE = 0.97
# Congestion returns, often daily, so a spread shrinks slowly: by half in 500 samples. It at most
# doubles at a refresh, so that the start of a fault cannot hide the rest.
_SPREAD_KEPT, _MOST_SPREAD_GROWTH = 0.98, 2.0
_MOST_REMEMBERED = 2.5  # times the window's own spread
# Any 30 samples in a row have this many before a refresh, wherever the refreshes fall.
_LEAST_FOR_FIRST = FIRST_BASELINE_AFTER - REFRESH_EVERY + 1
_LEAST_TO_REPLACE = 45
_LEAST_TO_ADOPT = 8
_LEAST_NEWEST = 10
# A level has improved for good when most of this many samples are so many spreads better.
_IMPROVED_SAMPLES, _IMPROVED_SHARE, _IMPROVED_SPREADS = 30, 0.8, 3.0
_JITTER_SPREADS = 2.0  # one late packet moves a result's jitter about twice as far as its mean

# A new probe is taken to lose 1%. It earns a lower rate, or up to 3%, by its own packets.
_PRIOR_LOST, _PRIOR_SENT = 0.2, 20.0
_LEAST_LOSS, MOST_STANDING_LOSS = 0.002, 0.03
_LOSS_MEMORY_PACKETS = 2_000
_LOSSES_KEPT = 0.9  # of the recent ones, at each refresh

# What a sample in the window may be used for. One that is HELD came during an alarm, and counts
# only if its level is adopted.
BARRED, TAUGHT, HELD = range(3)


def _rows(table: NDArray[Any], rows: Indices) -> NDArray[Any]:
    """Laid out by measurement, as a block's values are. numpy is slow along a short last axis."""
    return np.asfortranarray(table.take(rows, 0))


def _counts(rows: Floats) -> Indices:
    return np.asarray((rows == rows).sum(axis=-1))


def _medians(ranked: Floats, counts: Indices) -> Floats:
    rows = np.arange(len(ranked))
    return np.asarray((ranked[rows, (counts - 1) // 2] + ranked[rows, counts // 2]) / 2)


def level_and_spread(windows: Floats, newest: Floats, sign: Floats) -> tuple[Floats, Floats]:
    """For each row, skipping NaN: its median, and how far its bad quantile lies from that.

    A window's median lags behind a slope, such as a daily cycle's, by more than a spread. So the
    level is the median of the `newest` samples whenever that is the worse one.
    """
    counts, new_counts = _counts(windows), _counts(newest)
    ranked = np.sort(windows, axis=1)
    usual, lately = _medians(ranked, counts), _medians(np.sort(newest, axis=1), new_counts)
    deviations = ranked - usual[:, None]
    if (sign != 1).any():
        deviations = np.sort(directed(deviations, sign[:, None]), axis=1)
    spread = deviations[np.arange(len(ranked)), ((counts - 1) * SPREAD_QUANTILE).astype(np.intp)]
    drifting = (new_counts >= _LEAST_NEWEST) & (directed(lately - usual, sign) > 0)
    return np.where(drifting, lately, usual), spread


class Comparison(NamedTuple):
    """A block against its baselines. The masks are (rows, probes)."""

    excess: Floats  # (rows, probes, measurements): spreads to the bad side of the level
    returning: Mask  # it is near a former level, and one more such sample would bring that back
    outdated: Mask  # a former level came back with this sample or a later one


class Baselines:
    def __init__(self, tables: ModelTables, model_of_probe: Indices) -> None:
        self._tables, self._model = tables, model_of_probe
        probes, measurements = len(model_of_probe), len(tables.names)
        self.level, self.spread = np.full((2, probes, measurements), np.nan, np.float32)
        self.lost, self.sent = np.zeros((2, probes), np.float32)
        self.recent_losses = np.zeros(probes)  # in alarms too
        self.standing_loss = np.full(probes, _PRIOR_LOST / _PRIOR_SENT, np.float32)
        # Rings: a probe's nth sample is at n % WINDOW.
        self.windows: dict[int, NDArray[np.float32]] = {}
        self.use = np.zeros((probes, WINDOW), np.int8)  # BARRED; zeros cost nothing until written
        self._former = FormerLevels((probes, measurements))
        self.path: PathKeys = np.zeros(probes, np.uint64)
        self.parked = ParkedBaselines(probes, tuple(self._of_path()))

    def columns(self) -> dict[str, NDArray[Any]]:
        """Views of the present baselines, under the names that they are saved by."""
        columns = {"baseline_path": self.path, "recent_losses": self.recent_losses}
        return columns | self._of_path() | self._levels(self._tables.names)

    def _of_path(self) -> dict[str, NDArray[Any]]:
        return self._levels(DELAYS) | {
            "packets_lost": self.lost,
            "packets_sent": self.sent,
            "standing_loss": self.standing_loss,
        }

    def _levels(self, measurements: Sequence[str]) -> dict[str, NDArray[Any]]:
        parts = {"level": self.level, "spread": self.spread, "former_level": self._former.level}
        return {
            f"{kind}/{name}": part[:, place]
            for place, name in enumerate(measurements)
            for kind, part in parts.items()
        }

    def rename_paths(self, probes: Indices, keys: PathKeys) -> None:
        self.parked.take(probes, keys)  # the present baseline of that path is the newer
        self.path[probes] = keys

    def switch_paths(self, probes: Indices, keys: PathKeys) -> None:
        columns = self._of_path().values()
        found, known = self.parked.take(probes, keys)
        self.parked.park(probes, self.path[probes], np.column_stack([c[probes] for c in columns]))
        for column in columns:
            column[probes] = np.nan
        self.lost[probes] = self.sent[probes] = self.recent_losses[probes] = 0
        self.standing_loss[probes] = _PRIOR_LOST / _PRIOR_SENT
        for column, values in zip(columns, known.T, strict=True):
            column[probes[found]] = values
        self.path[probes], self.use[probes] = keys, BARRED
        self._former.seen_again[probes] = False

    def window(self, measurement: int) -> NDArray[np.float32]:
        """Made on first use, so that a measurement which nobody sends costs nothing."""
        if measurement not in self.windows:
            self._add_window(measurement, np.full(self.use.shape, np.nan, np.float32))
        return self.windows[measurement]

    def _add_window(self, measurement: int, ring: NDArray[np.float32]) -> None:
        self.windows[measurement] = ring
        self.windows = dict(sorted(self.windows.items()))  # jitter's floor needs rtt's spread

    def compare(self, block: Block) -> Comparison:
        """Where the block shows a probe back at a former level, that becomes its level again."""
        probes = block.probes
        sign, level = _rows(self._tables.sign, self._model[probes]), _rows(self.level, probes)
        former = self._former.level.take(probes, 0)
        returning = outdated = np.zeros(block.position.shape, bool)
        if not np.isnan(former).all():
            near, returned = self._former.follow(block, level, sign)
            just_now = (returned & ~previous(returned, np.zeros_like(returned[0]))).any(axis=2)
            returning = np.asarray((near & ~returned).any(axis=2))
            outdated = np.logical_or.accumulate(just_now[::-1])[::-1]
            level = np.where(returned, former, level)
            self.level[probes] = level[-1]
            self._former.level[probes] = np.where(returned[-1], np.nan, former)
            self.use[probes[outdated[0]]] = BARRED
        excess = directed(block.values - level, sign) / _rows(self.spread, probes)
        return Comparison(excess, returning, outdated)

    def store(self, probe: Indices, number: Indices, values: Floats, use: NDArray[np.int8]) -> None:
        """One entry for each sample; `number` counts the probe's samples before it."""
        place = probe * WINDOW + number % WINDOW
        for measurement in range(values.shape[-1]):
            if measurement in self.windows or not np.isnan(values[..., measurement]).all():
                self.window(measurement).put(place, values[..., measurement])
        self.use.put(place, use)

    def absent(self, probes: Indices) -> Mask:
        """(probes, measurements): no sample in the window has it."""
        absent = np.ones((len(probes), len(self._tables.names)), bool)
        for measurement, window in self.windows.items():
            absent[:, measurement] = np.isnan(window[probes]).all(axis=1)
        return absent

    def count_packets(self, block: Block, taught: Mask) -> None:
        counted = taught & (block.sent > 0)
        self.lost[block.probes] += np.where(counted, block.lost, 0).sum(axis=0)
        self.sent[block.probes] += np.where(counted, block.sent, 0).sum(axis=0)

    def count_losses(self, block: Block) -> Floats:
        """(rows, probes): the recent losses at each sample, but for results lost whole."""
        scattered = (block.lost < block.sent) | (block.lost == 1)
        losses = self.recent_losses[block.probes] + np.where(scattered, block.lost, 0).cumsum(0)
        self.recent_losses[block.probes] = losses[-1]
        return np.asarray(losses)

    def fade_losses(self, probes: Indices) -> None:
        self.recent_losses[probes] *= _LOSSES_KEPT

    def bar_onset(self, probes: Indices, number: Indices) -> None:
        """The samples just before an alarm were probably its beginning."""
        self.use[probes[:, None], _newest_slots(number)] = BARRED

    def bar_held(self, probes: Indices) -> None:
        self.use[probes] = np.where(self.use[probes] == HELD, BARRED, self.use[probes])

    def refresh_loss(self, probes: Indices) -> None:
        kept = _LOSS_MEMORY_PACKETS / np.maximum(self.sent[probes], _LOSS_MEMORY_PACKETS)
        self.lost[probes] *= kept
        self.sent[probes] *= kept
        ratio = (self.lost[probes] + _PRIOR_LOST) / (self.sent[probes] + _PRIOR_SENT)
        self.standing_loss[probes] = np.minimum(np.maximum(ratio, _LEAST_LOSS), MOST_STANDING_LOSS)

    def refresh(self, probes: Indices, seen: Indices) -> None:
        for measurement in self.windows:
            self._take_improvement(measurement, probes, seen)
        usable = self.use[probes] == TAUGHT
        for measurement in self.windows:
            new = np.isnan(self.level[probes, measurement])
            least = np.where(new, _LEAST_FOR_FIRST, _LEAST_TO_REPLACE)
            self._estimate(measurement, probes, seen, usable, least, _MOST_SPREAD_GROWTH)

    def adopt(self, probes: Indices, seen: Indices, failing: Mask) -> Mask:
        """Take an alarm's samples as normal, where each `failing` measurement has enough."""
        held, counts = self.use[probes] == HELD, np.zeros(failing.shape, np.intp)
        for measurement, window in self.windows.items():
            counts[:, measurement] = _counts(np.where(held, window[probes], np.nan))
        able = np.asarray(((counts >= _LEAST_TO_ADOPT) | ~failing).all(axis=1))
        probes, seen, held = probes[able], seen[able], held[able]
        left = np.where(failing[able], self.level[probes], self._former.level[probes])
        adopted = np.full((WINDOW, *left.shape), np.nan)
        for measurement, window in self.windows.items():
            self._estimate(measurement, probes, seen, held, _LEAST_TO_ADOPT, np.inf)
            adopted[..., measurement] = np.where(held, window[probes], np.nan).T
        sign = self._tables.sign[self._model[probes]]
        self._former.remember(probes, left, self.level[probes], sign, adopted)
        self.use[probes] = np.where(held, TAUGHT, BARRED)
        return able

    def take_samples_from(self, other: Self, renumbering: Renumbering) -> None:
        _, probes, from_probes = renumbering
        self._former.seen_again[probes, : len(DELAYS)] = other._former.seen_again[
            from_probes, : len(DELAYS)
        ]
        self.use = renumbering.apply(other.use, BARRED)
        for theirs, window in other.windows.items():
            if (name := other._tables.names[theirs]) in self._tables.names:
                self._add_window(self._tables.names.index(name), renumbering.apply(window, np.nan))

    def _take_improvement(self, measurement: int, probes: Indices, seen: Indices) -> None:
        """Drop the samples of a worse level. They would pass for a spread as wide as the step."""
        cells = probes[:, None], _newest_slots(seen, _IMPROVED_SAMPLES)
        values, own = self.windows[measurement][cells], (probes[:, None], measurement)
        sign = self._tables.sign[self._model[probes], measurement, None]
        better = (values - self.level[own]) * sign < -_IMPROVED_SPREADS * self.spread[own]
        better &= self.use[cells] == TAUGHT
        if (improved := better.sum(axis=1) >= _IMPROVED_SHARE * _IMPROVED_SAMPLES).any():
            probes, slots, better = probes[improved], cells[1][improved], better[improved]
            self.use[probes] = BARRED
            self.use[probes[:, None], slots] = np.where(better, TAUGHT, BARRED)
            kept = np.where(better, values[improved], np.nan)
            self.level[probes, measurement] = np.nanmedian(kept, axis=1)

    def _estimate(
        self,
        measurement: int,
        probes: Indices,
        seen: Indices,
        usable: Mask,
        least: Indices | int,
        most_growth: float,
    ) -> None:
        windows = np.where(usable, self.windows[measurement][probes], np.nan)
        enough = _counts(windows) >= least
        probes, windows, seen = probes[enough], windows[enough], seen[enough]
        newest = windows[np.arange(len(probes))[:, None], _newest_slots(seen)]
        tables, cell = self._tables, (self._model[probes], measurement)
        level, spread = level_and_spread(windows, newest, tables.sign[cell])
        floor = np.maximum(tables.least_spread[cell], tables.least_spread_ratio[cell] * abs(level))
        if tables.names[measurement] == "jitter_ms":
            floor = np.fmax(floor, _JITTER_SPREADS * self.spread[probes, 0])
        spread, former = np.maximum(spread, floor), self.spread[probes, measurement]
        remembered = np.fmax(np.fmin(spread, most_growth * former), _SPREAD_KEPT * former)
        self.level[probes, measurement] = level
        self.spread[probes, measurement] = np.minimum(remembered, _MOST_REMEMBERED * spread)


def _newest_slots(seen: Indices, count: int = REFRESH_EVERY) -> Indices:
    """(probes, count)"""
    return (seen[:, None] - np.arange(1, count + 1)) % WINDOW
