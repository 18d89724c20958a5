"""Loss that comes in bursts fails every trial, as it has stopped by then. Its return convicts it.

A burst is one event however many packets it takes, so the rate is known no better than from a
Poisson count of the bursts. Probes that were sent at other moments clear nothing, so one burst
says only that its cause is on all the paths that it hit. Several bursts place it.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from faultd.arrays import Floats, Indices
from faultd.core.loss.inference.model import LossModel
from faultd.core.loss.inference.posterior import RIVAL_SHARE, Rate
from faultd.topology.paths import Paths

_MOST_KEPT, _RECENT_S, _WATCHED_S = 256, 600.0, 90.0
_NARROW = 3  # components
_NEARLY_ALL = 0.9  # of a burst's packets; the rest may be any link's usual loss
_ENOUGH, _SAME_BURST_S = 8, 1.0
_CALM_GAPS = 12  # of the mean between bursts
_BY_CHANCE = 1e-6  # that a component with half the least loss shows such a run of them


class Burst(NamedTuple):
    time_s: float
    lost: float
    suspects: Indices
    shares: Floats  # each suspect's, of the packets that were lost
    sent_so_far: Floats  # across each suspect, by the time that the burst was over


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
    def __init__(self, model: LossModel) -> None:
        self._model = model
        self._seen: deque[Burst] = deque(maxlen=_MOST_KEPT)
        self.likeliest: Indices = np.empty(0, np.intp)  # causes of the last one, best first
        self._last_s = -np.inf

    def suspects(self, now_s: float) -> Indices:
        """Those that may soon have another."""
        return self.likeliest if now_s - self._last_s < _WATCHED_S else self.likeliest[:0]

    def add(
        self, time_s: float, paths: Paths, lost: Floats, sent_so_far: Floats, sent_per_s: Floats
    ) -> None:
        """`lost` is by probe, and the others by component. Its likeliest causes are those that
        have had the most bursts, for the fewest packets."""
        losers = np.flatnonzero(lost)
        crossed = paths.shares[paths.of_probe[losers]].T
        hits = crossed.sign() @ lost[losers]
        suspects = np.flatnonzero(hits >= _NEARLY_ALL * hits.max())
        shares = (crossed @ lost[losers])[suspects] / hits[suspects]
        if not self._seen or time_s - self._seen[-1].time_s >= _SAME_BURST_S:
            self._seen.append(Burst(time_s, hits.max(), suspects, shares, sent_so_far[suspects]))
        counts, nats = np.zeros(len(hits)), np.log(self._model.prior)
        for burst in (each for each in self._seen if time_s - each.time_s < _RECENT_S):
            counts[burst.suspects] += 1
            nats[burst.suspects] += np.log(burst.shares / (sent_per_s[burst.suspects] + 1e-9))
        leaders = suspects[counts[suspects] == counts[suspects].max()]
        leaders = leaders[np.argsort(-nats[leaders], kind="stable")]
        self._last_s = time_s
        self.likeliest = leaders[nats[leaders] > nats[leaders[0]] + np.log(RIVAL_SHARE)]

    def convict(self) -> Recurrence | None:
        """The surest run of the likeliest cause's bursts, if it amounts to a fault. A run's first
        only marks its start. Unless they point to a link, more are awaited, which may."""
        component = self.likeliest[0]
        is_placed = len(self.likeliest) <= _NARROW and self._model.is_link[self.likeliest].any()
        own = [
            (burst.time_s, burst.lost, sent)
            for burst in reversed(self._seen)
            for sent in burst.sent_so_far[burst.suspects == component]
        ]
        if len(own) < (2 if is_placed else _ENOUGH):
            return None
        time_s, lost, sent = np.array(own).T
        counts = np.arange(1, len(lost))
        ratios = np.minimum(lost[:-1].cumsum() / np.maximum(sent[0] - sent[1:], 1), 1)
        least = ratios * gammaincinv(counts, _BY_CHANCE) / counts
        if least.max() < self._model.least_loss / 2:
            return None
        self._seen = deque((b for b in self._seen if component not in b.suspects), _MOST_KEPT)
        count = int(least.argmax()) + 1
        return _recurrence(float(ratios[count - 1]), count, float(time_s[count]), float(time_s[0]))


def _recurrence(ratio: float, count: int, since_s: float, now_s: float) -> Recurrence:
    lowest, highest = ratio * gammaincinv(count, [0.025, 0.975]) / count
    rate = Rate(ratio, float(lowest), min(float(highest), 1.0))
    return Recurrence(rate, since_s, _CALM_GAPS * (now_s - since_s) / count)
