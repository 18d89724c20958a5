"""Loss that comes in bursts fails every trial, as it has stopped by then. Its return convicts it.

A burst is one event however many packets it takes, so the rate is known no better than from a
Poisson count of the bursts. Probes that were sent at other moments clear nothing, so one burst
says only that its cause is on all the paths that it hit. Several bursts place it.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from faultd.arrays import Floats, Indices, Mask
from faultd.core.loss.inference.model import LossModel
from faultd.core.loss.inference.posterior import RIVAL_SHARE, Rate
from faultd.core.loss.onsets import Onsets
from faultd.core.loss.packets import PacketSamples
from faultd.topology.paths import Paths

_MOST_KEPT, _RECENT_S, _WATCHED_S = 256, 600.0, 90.0
_NARROW = 3  # components
_NEARLY_ALL = 0.9  # of a burst's packets; the rest may be any link's usual loss
_ENOUGH, _SAME_BURST_S = 8, 1.5
_ELSEWHERE = 0.1  # the chance that a burst has another cause, or its probe another path
_CALM_GAPS = 12  # of the mean between bursts
_BY_CHANCE = 1e-6  # that a component with half the least loss shows such a run of them


def are_bursts(samples: PacketSamples, expected: Floats) -> Mask:
    """The requests that lost far more than a steady loss would take."""
    return np.asarray(samples.lost > 2 + 4 * samples.sent * expected)


class Burst(NamedTuple):
    time_s: float  # of the last request that it hit
    probes: Indices
    lost: Floats  # by each of those
    suspects: Indices
    shares: Floats  # each suspect's, of the packets that were lost
    sent_so_far: Floats  # across each suspect
    all_sent_so_far: float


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
    def __init__(self, model: LossModel, onsets: Onsets) -> None:
        """`onsets` counts the packets across each component."""
        self._model, self._onsets, self._all_sent = model, onsets, 0.0
        self._seen: deque[Burst] = deque(maxlen=_MOST_KEPT)
        self.likeliest: Indices = np.empty(0, np.intp)  # causes of the last one, best first

    def suspects(self, now_s: float) -> Indices:
        """Those that may soon have another."""
        is_recent = self._seen and now_s - self._seen[-1].time_s < _WATCHED_S
        return self.likeliest if is_recent else self.likeliest[:0]

    def add(self, paths: Paths, samples: PacketSamples, expected: Floats) -> None:
        """A burst's likeliest causes are those that have had the most, for the fewest packets."""
        self._all_sent += float(samples.sent.sum())
        if not (is_hit := are_bursts(samples, expected)).any():
            return
        hit = samples.take(is_hit)
        time_s, probes, lost = float(hit.time_s.max()), hit.probe, hit.lost
        if self._seen and hit.time_s.min() - self._seen[-1].time_s < _SAME_BURST_S:
            last = self._seen.pop()
            probes, place = np.unique(np.append(last.probes, probes), return_inverse=True)
            lost = np.asarray(np.bincount(place, np.append(last.lost, lost)), float)
        crossed = paths.shares[paths.of_probe[probes]].T
        hits = crossed.sign() @ lost
        suspects = np.flatnonzero(hits >= _NEARLY_ALL * hits.max())
        shares, sent = (crossed @ lost)[suspects] / hits[suspects], self._onsets.packets_total
        self._seen.append(
            Burst(time_s, probes, lost, suspects, shares, sent[suspects], self._all_sent)
        )
        per_s, nats = self._onsets.packets_per_s + 1e-9, np.log(self._model.prior)
        for burst in (each for each in self._seen if time_s - each.time_s < _RECENT_S):
            likelier = burst.shares * per_s.max() / per_s[burst.suspects]
            nats[burst.suspects] += np.log1p(likelier / _ELSEWHERE)
        leaders = np.argsort(-nats, kind="stable")
        self.likeliest = leaders[nats[leaders] > nats[leaders[0]] + np.log(RIVAL_SHARE)]

    def forget(self, probes: Indices) -> None:
        """What these have lost has another explanation."""
        kept = [burst for burst in self._seen if not np.isin(burst.probes, probes).any()]
        if len(kept) < len(self._seen):
            self._seen, self.likeliest = deque(kept, _MOST_KEPT), self.likeliest[:0]

    def convict(self) -> Recurrence | None:
        """The surest run of the likeliest cause's bursts, if it amounts to a fault. A run's first
        only marks its start. Unless they point to a link, more are awaited, which may."""
        model = self._model
        own = [b for b in reversed(self._seen) if np.isin(self.likeliest[:1], b.suspects).any()]
        probes = np.unique(np.concatenate([np.empty(0, np.intp), *(b.probes for b in own)]))
        # One probe's bursts may be its own, and those of one router's pings may be its CPU's.
        is_shared = len(probes) > 1 and not _is_one(model.target[probes])
        is_narrow = len(self.likeliest) <= _NARROW and model.is_link[self.likeliest].any()
        is_placed = is_narrow and not _is_one(model.host[probes])
        if not is_shared or len(own) < (2 if is_placed else _ENOUGH):
            return None
        time_s, lost = np.array([(b.time_s, b.lost.sum()) for b in own]).T
        sent = np.concatenate([b.sent_so_far[b.suspects == self.likeliest[0]] for b in own])
        counts = np.arange(1, len(lost))
        ratios = np.minimum(lost[:-1].cumsum() / np.maximum(sent[0] - sent[1:], 1), 1)
        least = ratios * gammaincinv(counts, _BY_CHANCE) / counts
        # Where requests on every path have bursts, the busiest component has the most.
        others = [b for b in self._seen if b.time_s > time_s[-1] and b.time_s not in time_s]
        sent_elsewhere = self._all_sent - own[-1].all_sent_so_far - (sent[0] - sent[-1])
        elsewhere = sum(b.lost.sum() for b in others) / max(sent_elsewhere, sent[0] - sent[-1], 1)
        if least.max() < model.least_loss / 2 + elsewhere:
            return None
        count = int(least.argmax()) + 1
        return _recurrence(float(ratios[count - 1]), count, float(time_s[count]), float(time_s[0]))


def _is_one(hosts: Indices) -> bool:
    return bool(len(hosts)) and bool(hosts.min() == hosts.max() >= 0)


def _recurrence(ratio: float, count: int, since_s: float, now_s: float) -> Recurrence:
    lowest, highest = ratio * gammaincinv(count, [0.025, 0.975]) / count
    rate = Rate(ratio, float(lowest), min(float(highest), 1.0))
    return Recurrence(rate, since_s, _CALM_GAPS * (now_s - since_s) / count)
