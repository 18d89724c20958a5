"""Learning one measurement's score: how many spreads from its baseline is how much evidence."""

from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.detection.baselines import FIRST_BASELINE_AFTER, WINDOW, level_and_spread
from faultd.core.detection.blocks import REFRESH_EVERY
from faultd.core.detection.kernels import Kernels
from faultd.core.detection.model import (
    FEATURE_RANGE,
    MOST_EXCESS,
    Direction,
    MeasurementTest,
    Score,
    feature,
)
from faultd.core.detection.program import solve
from faultd.core.detection.tables import SIGN, directed

# A long path's delay wanders by a percent or so, and a LAN's by its hosts' scheduling.
DELAY_FLOORS = {"rtt_ms": (0.015, 0.1), "jitter_ms": (0.5, 0.2)}  # share of the level, and ms
_PRECISION = 1e-6  # of a level, which is kept as a float32

# Healthy noise, a tenth of it raised by up to one spread, stands against the same noise with a
# steady or an intermittent rise. Sizes are in spreads, and even on a log scale.
_TOLERATED_SHARE, _TOLERATED_RISE = 0.1, 1.0
_STEADY_SHARE, _LEAST_STEADY_RISE = 0.2, 3.0
_INTERMITTENT_DUTY, _LEAST_INTERMITTENT_RISE = 0.45, 7.0
_MADE_SAMPLES = 40_000
_LABELLED_SHARE = 0.75  # the rest keeps the score ready for faults that the recording lacks
_LEAST_LABELLED = 10

# With one feature, samples can be counted in bins, and the program's size is fixed.
GRID = np.linspace(0, FEATURE_RANGE, 128)
_KERNELS = Kernels(np.linspace(0, FEATURE_RANGE, 10)[:, None], np.array([1.5]))


class Learned(NamedTuple):
    test: MeasurementTest  # with a threshold that is still to be calibrated
    healthy: Floats  # the share of each class at each point of GRID
    faulty: Floats
    used_labels: bool


class Windows:
    """Every sample's baseline window: its probe's healthy samples, up to the last refresh."""

    def __init__(self, probe: Indices, values: Floats, healthy: Mask) -> None:
        """The samples are sorted by probe, and then by time."""
        earlier: Indices = np.cumsum(healthy) - healthy
        first: Indices = earlier[np.searchsorted(probe, probe)]
        taught: Indices = (earlier - first) // REFRESH_EVERY * REFRESH_EVERY
        self.usable: Mask = taught >= FIRST_BASELINE_AFTER
        ends, chosen, self._of_sample = np.unique(
            (first + taught)[self.usable], return_index=True, return_inverse=True
        )
        places = ends[:, None] - np.arange(WINDOW, 0, -1)
        own = places >= first[self.usable][chosen, None]
        self._windows = np.where(own, values[healthy].take(places, mode="clip"), np.nan)
        self.values, self.healthy = values[self.usable], healthy[self.usable]

    def measure(self, bad: Direction) -> tuple[Floats, Floats]:
        """The level and the spread for each usable sample."""
        sign, newest = np.full(len(self._windows), SIGN[bad]), self._windows[:, -REFRESH_EVERY:]
        level, spread = level_and_spread(self._windows, newest, sign)
        return level[self._of_sample], spread[self._of_sample]


def learn(name: str, windows: Windows, bad: Direction | None) -> Learned:
    """With no direction given, labelled faults show it; failing that, both sides are bad."""
    ratio, least = DELAY_FLOORS.get(name) or (_PRECISION, _least_spread(windows))
    healthy = windows.healthy

    def excess(side: Direction) -> Floats:
        level, spread = windows.measure(side)
        spread = np.maximum(spread, np.maximum(least, ratio * np.abs(level)))
        return directed(windows.values - level, np.array(SIGN[side])) / spread

    if bad is None:
        high, low = (_shown_share(excess(side), healthy) for side in ("high", "low"))
        bad = "high" if high > 4 * low else "low" if low > 4 * high else "either"
    observed = excess(bad)
    h0, h1 = _made_classes(observed[healthy])
    if used_labels := _shown_share(observed, healthy) > 0:
        h1 = _LABELLED_SHARE * _binned(observed[~healthy]) + (1 - _LABELLED_SHARE) * h1
    # A short recording has not shown its tail, so no sample may prove more than it can vouch for.
    score = _fit(h0, h1, overlap=3 / min(int(healthy.sum()), 1_000))
    test = MeasurementTest(
        name=name, bad=bad, least_spread_ratio=ratio, least_spread=least, score=score, threshold=1
    )
    return Learned(test, _binned(observed[healthy]), h1, used_labels)


def _least_spread(windows: Windows) -> float:
    """For a metric: half its usual spread, and no less than half the step between its values."""
    _, spread = windows.measure("either")
    distinct = np.unique(windows.values[windows.healthy])
    step = np.diff(distinct).min() if len(distinct) > 1 else 0.02 * abs(distinct[0]) or 0.2
    return float(np.clip(max(np.median(spread), step) / 2, 1e-30, 1e15))


def _shown_share(excess: Floats, healthy: Mask) -> float:
    """The share of labelled faults that stand out on this side; 0 if chance would explain it."""
    beyond = excess[~healthy] > np.quantile(excess[healthy], 0.97)
    return float(beyond.mean()) if beyond.sum() >= max(_LEAST_LABELLED, 0.1 * len(beyond)) else 0.0


def _binned(excess: Floats) -> Floats:
    bins = np.rint(feature(excess) / GRID[1]).astype(np.intp)
    return np.bincount(bins, minlength=len(GRID)) / len(bins)


def _made_classes(healthy: Floats) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    noise = rng.choice(np.sort(healthy), _MADE_SAMPLES)

    def rises(least: float) -> Floats:
        return np.exp(rng.uniform(np.log(least), np.log(MOST_EXCESS), _MADE_SAMPLES))

    tolerated = _binned(noise + rng.uniform(0, _TOLERATED_RISE, _MADE_SAMPLES))
    steady = _binned(noise + rises(_LEAST_STEADY_RISE))
    struck = rng.random(_MADE_SAMPLES) < _INTERMITTENT_DUTY
    intermittent = _binned(noise + rises(_LEAST_INTERMITTENT_RISE) * struck)
    return (
        (1 - _TOLERATED_SHARE) * _binned(healthy) + _TOLERATED_SHARE * tolerated,
        _STEADY_SHARE * steady + (1 - _STEADY_SHARE) * intermittent,
    )


def _fit(h0: Floats, h1: Floats, overlap: float) -> Score:
    """The kernel program, constrained so that a worse sample is never less evidence."""
    design = _KERNELS(GRID[:, None])
    shares = (1 - overlap) * h0 + overlap * h1, (1 - overlap) * h1 + overlap * h0
    weights = solve(design, shares, (1.0, 1.0), rising=np.diff(design, axis=0))
    return Score(
        centres=tuple(_KERNELS.centres[:, 0].round(6).tolist()),
        width=float(_KERNELS.widths[0]),
        weights=tuple(weights.round(4).tolist()),
    )
