"""The alert rules that operators write, each as a statistic to hold against a limit.

The robust rules may use faultd's own kind of spread, and alarms close together count as one.
"""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

WINDOW, REFRESH = 120, 15
KEEP_FIRING = 12  # samples
LONGEST_MEMORY = 30  # samples that a rule looks back


class Baseline(NamedTuple):
    window: int  # 0 keeps the level of the first samples for good
    quantile: float | None = None  # None measures in shares of the level
    kept: float = 0.0  # of the spread, at each refresh

    def of(self, stream):
        """The level and spread that were known at each sample."""
        length, count = self.window or WINDOW, stream.shape[-1]
        windows = sliding_window_view(stream, length, axis=-1)
        ranked = np.sort(windows[..., :: REFRESH if self.window else count, :])
        level = spread = ranked[..., length // 2]
        if self.quantile:
            spread = ranked[..., int(self.quantile * (length - 1))] - level
            spread = np.maximum(spread, 0.015 * level)
        if self.kept:
            decay = self.kept ** np.arange(level.shape[-1])
            spread = np.minimum(
                np.maximum.accumulate(spread / decay, axis=-1) * decay, 2.5 * spread
            )
        refresh = np.clip((np.arange(count) - length) // REFRESH, 0, level.shape[-1] - 1)
        return level[..., refresh], spread[..., refresh]


def _last(z, count):
    padding = np.zeros((*z.shape[:-1], count - 1))
    return sliding_window_view(np.concatenate([padding, z], axis=-1), count, axis=-1)


def k_of_n(z, k, n):
    return np.sort(_last(z, n), axis=-1)[..., n - k]


def ewma(z, weight, cap):
    return lfilter([weight], [1, weight - 1], np.clip(z, -1, cap), axis=-1)


def cusum(z, slack, cap):
    sums = np.cumsum(np.clip(z, -1, cap) - slack, axis=-1)
    return sums - _last(sums, LONGEST_MEMORY).min(axis=-1)


_ROBUST = [Baseline(WINDOW, q, kept) for q, kept in product((0.9, 0.97), (0, 0.98))]
_FOR = [partial(k_of_n, k=k, n=k) for k in (1, 2, 3, 4, 6, 9)]
_COUNTS = [(2, 3), (2, 5), (2, 10), (3, 4), (3, 6), (3, 10), (4, 6), (4, 10), (5, 10)]
_CAPS = (4, 8, 16, 32)

# name: the settings among which it is tuned, as (baseline, statistic)
RULES = {
    "Static limit with for:": list(
        product([Baseline(0), Baseline(0, 0.9), Baseline(0, 0.97)], _FOR)
    ),
    "Rolling median with for:": list(product([Baseline(w) for w in (15, 30, 120)], _FOR)),
    "k of n": list(product(_ROBUST, [partial(k_of_n, k=k, n=n) for k, n in _COUNTS])),
    "EWMA": list(
        product(_ROBUST, [partial(ewma, weight=w, cap=c) for w in (0.07, 0.15, 0.3) for c in _CAPS])
    ),
    "CUSUM": list(
        product(_ROBUST, [partial(cusum, slack=s, cap=c) for s in (0.5, 1, 2, 3) for c in _CAPS])
    ),
}


def alarm_starts(statistic, limit):
    over = np.flatnonzero(statistic > limit)
    return over[np.diff(over, prepend=-np.inf) > KEEP_FIRING]
