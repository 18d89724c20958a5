"""Loss that comes in bursts fails every trial, as it has stopped by then. Its return convicts it.

A burst is one event however many packets it takes, so the rate is known no better than from a
Poisson count of the bursts. Probes that were sent at other moments clear nothing, so one burst
says only that its cause is on all the paths that it hit. Several bursts place it.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from faultd.arrays import Floats, Indices, Mask
from faultd.core.loss.inference.counts import sums
from faultd.core.loss.inference.model import LossModel, is_one_host
from faultd.core.loss.inference.posterior import RIVAL_SHARE, Rate
from faultd.core.loss.onsets import Onsets
from faultd.core.loss.packets import PacketSamples
from faultd.topology.paths import Paths

_MOST_KEPT, _RECENT_S, _WATCHED_S = 256, 600.0, 90.0
_STEADY_FOUND_S = 30.0  # a steady loss that takes several packets of a request is found by then
_NARROW = 3  # components
_NEARLY_ALL = 0.9  # of a burst's packets; the rest may be any link's usual loss
_FEW, _ENOUGH, _SAME_BURST_S = 2, 8, 1.5
_ELSEWHERE = 0.1  # the chance that a burst has another cause, or its probe another path
_CALM_GAPS = 12  # of the mean between bursts
_BY_CHANCE = 1e-6  # that a component with half the least loss shows such a run of them
_BY_ONE_CPU = 1e-3  # that a router's own bursts all meet the pings that come by one link


def are_bursts(samples: PacketSamples, expected: Floats) -> Mask:
    """The requests that lost far more than a steady loss would take."""
    return np.asarray(samples.lost > 2 + 4 * samples.sent * expected)


class Burst(NamedTuple):
    time_s: float  # of the last request that it hit
    probes: Indices
    lost: Floats  # by each of those
    suspects: Indices
    nats: Floats  # for each suspect, against a cause elsewhere
    sent_so_far: Floats  # across each suspect
    sent_to_host: float  # so far, to the one that its first probe pings
    all_sent_so_far: float


class Recurrence(NamedTuple):
    rate: Rate
    since_s: float
    calm_s: float  # without a burst, that would show a repair
    scope: int = 0  # among the model's


class BurstCount:
    """What has been counted since bursts were convicted, which their finding does not bias."""

    def __init__(self, model: LossModel, now_s: float) -> None:
        self._model, self._since_s, self._last_s, self._bursts = model, now_s, -np.inf, 0
        self._sent, self._lost, self._hits = np.zeros((3, model.in_scope.shape[1]))  # by class

    def add(self, now_s: float, samples: PacketSamples, is_hit: Mask) -> Recurrence | None:
        """As of each burst, once there are enough of them."""
        classes = self._model.probe_class[samples.probe]
        self._sent += sums(classes, samples.sent, len(self._sent))
        self._lost += sums(classes, samples.lost, len(self._sent))
        self._hits += sums(classes, is_hit.astype(float), len(self._sent))
        if not is_hit.any() or now_s - self._last_s < _SAME_BURST_S:
            return None
        self._bursts, self._last_s = self._bursts + 1, now_s
        if self._bursts < _ENOUGH:
            return None
        # A full queue takes the packets of one class, and chance would not spare the others.
        in_scope = self._model.in_scope
        shares = np.where(~in_scope @ self._hits, 1, in_scope @ self._sent / self._sent.sum())
        scope = int(shares.argmin()) if shares.min() ** self._hits.sum() < _BY_CHANCE else 0
        ratio = float(in_scope[scope] @ self._lost / (in_scope[scope] @ self._sent))
        return _recurrence(ratio, self._bursts, self._since_s, now_s)._replace(scope=scope)


class Bursts:
    def __init__(self, model: LossModel, onsets: Onsets) -> None:
        """`onsets` counts the packets across each component."""
        self._model, self._onsets = model, onsets
        self._sent_to_hosts = np.zeros(model.host.max(initial=0) + 2)  # the last is for none
        # Across each component: until the last burst, and since the one before that.
        self._sent, self._exposed = np.zeros((2, len(model.prior)))
        self._seen: deque[Burst] = deque(maxlen=_MOST_KEPT)
        self.likeliest: Indices = np.empty(0, np.intp)  # causes of the last one, best first
        self.run: Recurrence | None = None  # of theirs, if it amounts to a fault
        self.host: int | None = None  # if all of their bursts may be its CPU's

    def suspects(self, now_s: float) -> Indices:
        """Those that may soon have another."""
        is_recent = self._seen and now_s - self._seen[-1].time_s < _WATCHED_S
        return self.likeliest if is_recent else self.likeliest[:0]

    def add(self, paths: Paths, samples: PacketSamples, expected: Floats) -> None:
        """A burst's likeliest causes are those that have had the most, for the fewest packets."""
        np.add.at(self._sent_to_hosts, self._model.host[samples.probe], samples.sent)
        if not (is_hit := are_bursts(samples, expected)).any():
            return
        hit = samples.take(is_hit)
        time_s, probes, lost = float(hit.time_s.max()), hit.probe, hit.lost
        if self._seen and hit.time_s.min() - self._seen[-1].time_s < _SAME_BURST_S:
            last = self._seen.pop()
            probes, place = np.unique(np.append(last.probes, probes), return_inverse=True)
            lost = sums(place, np.append(last.lost, lost))
        else:
            sent = self._onsets.packets_total
            self._exposed = sent - self._sent + _SAME_BURST_S * self._onsets.packets_per_s + 1e-9
            self._sent = sent.copy()
        crossed = paths.shares[paths.of_probe[probes]].T
        hits = crossed.sign() @ lost
        suspects = np.flatnonzero(hits >= _NEARLY_ALL * hits.max())
        shares = (crossed @ lost)[suspects] / hits[suspects]
        own = np.log1p(shares * self._exposed.max() / self._exposed[suspects] / _ELSEWHERE)
        to_host = self._sent_to_hosts[self._model.host[probes[0]]]
        sent_so_far = self._sent[suspects], to_host, self._sent_to_hosts.sum()
        self._seen.append(Burst(time_s, probes, lost, suspects, own, *sent_so_far))
        nats = np.log(self._model.prior)
        for burst in self._recent(time_s):
            nats[burst.suspects] += burst.nats
        leaders = np.argsort(-nats, kind="stable")
        self.likeliest = leaders[nats[leaders] > nats[leaders[0]] + np.log(RIVAL_SHARE)]
        self.run = self._convict()

    def forget(self, probes: Indices) -> None:
        """What these have lost has another explanation."""
        kept = [burst for burst in self._seen if not np.isin(burst.probes, probes).any()]
        if len(kept) < len(self._seen):
            self._seen, self.likeliest = deque(kept, _MOST_KEPT), self.likeliest[:0]

    def calm_s(self, component: int, now_s: float) -> float:
        """The time without a burst that would show its repair; or 0, unless it has had a run."""
        times_s = [b.time_s for b in self._recent(now_s) if component in b.suspects]
        if len(times_s) <= _FEW or (span_s := times_s[-1] - times_s[0]) < _STEADY_FOUND_S:
            return 0.0
        return _CALM_GAPS * span_s / len(times_s)

    def _recent(self, now_s: float) -> Iterator[Burst]:
        return (burst for burst in self._seen if now_s - burst.time_s < _RECENT_S)

    def _convict(self) -> Recurrence | None:
        """The surest run of the likeliest cause's bursts. A run's first only marks its start.
        Unless they point to a link, more are awaited, which may."""
        model, self.host = self._model, None
        own = [b for b in reversed(self._seen) if self.likeliest[0] in b.suspects]
        probes = np.unique(np.concatenate([np.empty(0, np.intp), *(b.probes for b in own)]))
        if len(own) > _FEW and is_one_host(model.target[probes]):
            self.host = int(model.host[probes[0]])
        is_narrow = len(self.likeliest) <= _NARROW and model.is_link[self.likeliest].any()
        is_placed = is_narrow and not is_one_host(model.host[probes])
        if len(probes) < 2 or len(own) < (2 if is_placed else _ENOUGH):  # one's may be its own
            return None
        time_s, lost = np.array([(b.time_s, b.lost.sum()) for b in own]).T
        sent = np.concatenate([b.sent_so_far[b.suspects == self.likeliest[0]] for b in own])
        counts = np.arange(1, len(lost))
        ratios = np.minimum(lost[:-1].cumsum() / np.maximum(sent[0] - sent[1:], 1), 1)
        least = ratios * gammaincinv(counts, _BY_CHANCE) / counts
        # Where requests on every path have bursts, the busiest component has the most.
        others = [b for b in self._seen if b.time_s > time_s[-1] and b.time_s not in time_s]
        across, to_host = sent[0] - sent[-1], own[0].sent_to_host - own[-1].sent_to_host
        # A router's CPU would also have hit the pings that reach it by other links.
        if self.host is not None and (
            across > to_host * _BY_ONE_CPU ** (1 / len(counts))
            or any(self.host in model.host[b.probes] for b in others)
        ):
            return None
        beside = own[0].all_sent_so_far - own[-1].all_sent_so_far - across
        elsewhere = sum(b.lost.sum() for b in others) / max(beside, across, 1)
        if least.max() < model.least_loss / 2 + elsewhere:
            return None
        count = int(least.argmax()) + 1
        return _recurrence(float(ratios[count - 1]), count, float(time_s[count]), float(time_s[0]))


def _recurrence(ratio: float, count: int, since_s: float, now_s: float) -> Recurrence:
    lowest, highest = ratio * gammaincinv(count, [0.025, 0.975]) / count
    rate = Rate(ratio, float(lowest), min(float(highest), 1.0))
    return Recurrence(rate, since_s, _CALM_GAPS * (now_s - since_s) / count)
