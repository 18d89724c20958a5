"""Loss that comes in bursts fails every trial, as it has stopped by then. Its return convicts it.

A burst is one event however many packets it takes, so the rate is known no better than from a
Poisson count of the bursts.
"""

from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from faultd.core.loss.inference.posterior import Rate

_MOST_KEPT = 48  # bursts of one component
_ENOUGH, _SAME_BURST_S = 8, 1.0
_CALM_GAPS = 12  # of the mean between bursts
_BY_CHANCE = 1e-6  # that a component with half the least loss shows such a run of them


class Burst(NamedTuple):
    time_s: float
    lost: float
    sent_so_far: float  # across the component, by the time that the burst was over


class Recurrence(NamedTuple):
    rate: Rate
    since_s: float
    calm_s: float  # without a burst, that would show a repair


class BurstCount:
    """What has been counted since bursts were convicted, which their finding does not bias."""

    def __init__(self, now_s: float) -> None:
        self._since_s, self._last_s = now_s, -np.inf
        self._sent = self._lost = 0.0
        self._bursts = 0

    def add(self, now_s: float, sent: float, lost: float, *, is_burst: bool) -> Recurrence | None:
        """As of each burst, once there are enough of them."""
        self._sent, self._lost = self._sent + sent, self._lost + lost
        if not is_burst or now_s - self._last_s < _SAME_BURST_S:
            return None
        self._bursts, self._last_s = self._bursts + 1, now_s
        if self._bursts < _ENOUGH:
            return None
        return _recurrence(self._lost / self._sent, self._bursts, self._since_s, now_s)


class Bursts:
    def __init__(self, least_loss: float) -> None:
        self._least_loss = least_loss
        self._seen: dict[int, deque[Burst]] = defaultdict(lambda: deque(maxlen=_MOST_KEPT))

    def add(self, component: int, burst: Burst) -> Recurrence | None:
        """The surest run of the latest bursts, if it amounts to a fault. A run's first only
        marks its start."""
        self._seen[component].append(burst)
        time_s, lost, sent = np.array(self._seen[component])[::-1].T
        counts = np.arange(1, len(lost))
        ratios = np.minimum(lost[:-1].cumsum() / np.maximum(sent[0] - sent[1:], 1), 1)
        least = ratios * gammaincinv(counts, _BY_CHANCE) / counts
        if least.max(initial=0) < self._least_loss / 2:
            return None
        del self._seen[component]
        count = int(least.argmax()) + 1
        return _recurrence(float(ratios[count - 1]), count, float(time_s[count]), burst.time_s)


def _recurrence(ratio: float, count: int, since_s: float, now_s: float) -> Recurrence:
    lowest, highest = ratio * gammaincinv(count, [0.025, 0.975]) / count
    rate = Rate(ratio, float(lowest), min(float(highest), 1.0))
    return Recurrence(rate, since_s, _CALM_GAPS * (now_s - since_s) / count)
