"""One cause of loss, from when it is found until it is dismissed or repaired."""

from dataclasses import replace

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.loss.bursts import BurstCount, are_bursts
from faultd.core.loss.inference.likelihood import either, log_binomial
from faultd.core.loss.inference.model import LossModel, is_one_host
from faultd.core.loss.inference.posterior import Cause, LossPosterior
from faultd.core.loss.packets import PacketSamples
from faultd.core.loss.trial import Trial
from faultd.topology.paths import Paths

_UNTRIED = 0.9  # the chance that the loss touches a probe that has yet to cross it
_MOST_TOUCHED = 0.98
_MOST_REQUEST_NATS = 2.5
_IN_FLIGHT_S = 2.0
_FEW_HOSTS = 3  # neighbours often have the same limit
_SAME_BURST_S, _CALM_AFTER_BURSTS_S = 0.3, 20.0
_UNSTEADY_NATS = 8.0  # of clean packets before a burst, which a steady loss would not leave


class Case:
    def __init__(
        self, model: LossModel, paths: Paths, cause: Cause, since_s: float, now_s: float
    ) -> None:
        self._model = model
        self.cause, self.since_s = cause, since_s
        self.began_s = since_s  # `since_s` moves on if the loss gets much worse
        self.found_s = self.solved_s = now_s
        self.trial = Trial(now_s)
        self.posterior: LossPosterior | None = None  # while it is unconfirmed, for the hunt
        self.is_placed = False  # no probe could narrow it further
        self.is_asked = False  # some of its witnesses take requests
        self.is_adopted = False  # another process found it
        self.bursts: BurstCount | None = None  # if that is how it loses packets
        self.heard_from: Indices = np.empty(0, np.intp)  # its witnesses, on any path that they had
        self.follow(paths)

    def confirm(self) -> None:
        self.trial.is_confirmed, self.posterior = True, None

    def lose_in_bursts(self, calm_s: float, now_s: float) -> None:
        self.bursts, self.trial.least_calm_s = BurstCount(self._model, now_s), calm_s

    def follow(self, paths: Paths) -> None:
        """Work out which probes meet the loss, after a new solve or a change of routes."""
        model, cause = self._model, self.cause
        self._paths = paths
        share = paths.shares_of(cause.component) * model.in_scope[cause.scope][model.probe_class]
        self.touched, self._exposure = _UNTRIED * share, np.ones(len(share))
        present = cause.counts.path == paths.of_probe[cause.counts.probe]
        self.touched[cause.counts.probe[present]] = cause.touched[present].clip(max=_MOST_TOUCHED)
        self._exposure[cause.counts.probe[present]] = cause.exposure[present]
        self.crossing: Indices = np.flatnonzero(share)
        likely = self.touched[self.crossing] >= self.touched.max(initial=0) / 2
        self.witnesses: Indices = self.crossing[likely]
        self.heard_from = np.union1d(self.heard_from, self.witnesses)

    @property
    def due(self) -> Floats:
        """For each probe, the loss that it accounts for."""
        return np.asarray(self.touched * self._exposure * self.cause.rate.ratio)

    @property
    def tested_rate(self) -> float:
        """Well below the estimate, so that a fault which eases a little is not called repaired."""
        rate = self.cause.rate
        return max(min(rate.lowest, rate.ratio / 2), 0.7 * self._model.least_loss)

    @property
    def may_be_a_policer(self) -> bool:
        """Only pings to one host meet it, and no ping to that host avoids it.

        Then the hunt's own pace may be what makes the host drop them.
        """
        hosts = self._model.host
        if not is_one_host(pinged := hosts[self.witnesses]):
            return False
        return bool(np.isin(np.flatnonzero(hosts == pinged[0]), self.crossing).all())

    def pings_to_ease(self, policed: Mask) -> Indices:
        """The probes that have lost packets to it, if hosts' limits could be why: they all ping
        a few hosts, or else are all `policed`."""
        counts = self.cause.counts
        losers = counts.probe[(counts.lost > 0) & (self.cause.touched > 0.5)]
        hosts = set(self._model.host[losers].tolist())
        may_be_limits = (len(hosts) <= _FEW_HOSTS and -1 not in hosts) or policed[losers].all()
        return losers if may_be_limits else losers[:0]

    def hear(self, now_s: float, samples: PacketSamples, expected: Floats) -> None:
        """`expected` is each sample's loss by all that is known, this case included."""
        heard: Mask = self.touched[samples.probe] > 0
        heard &= samples.path == self._paths.of_probe[samples.probe]
        heard &= samples.time_s > self.found_s + _SAME_BURST_S * (not self.trial.is_confirmed)
        if self.trial.is_confirmed:  # a run of silence is held back, and may be long over
            heard &= (samples.received > 0) | (samples.time_s > self.trial.seen_s - _IN_FLIGHT_S)
        if not heard.any():
            return
        samples = samples.take(heard)
        touched, exposure = self.touched[samples.probe], self._exposure[samples.probe]
        due = touched * exposure * self.cause.rate.ratio
        otherwise = np.maximum((expected[heard] - due) / (1 - due), 1e-6)
        nats = log_binomial(
            samples.sent, samples.lost, either(otherwise, exposure * self.tested_rate)
        ) - log_binomial(samples.sent, samples.lost, otherwise)
        nats = np.logaddexp(np.log(touched) + nats, np.log1p(-touched))
        # Its rate accounts for a far heavier loss no better than the usual one does.
        is_beyond = are_bursts(samples, either(otherwise, self.cause.rate.highest))
        nats = np.minimum(nats, _MOST_REQUEST_NATS) * (self.trial.is_confirmed | ~is_beyond)
        self.trial.weigh(now_s, float(nats.sum()), in_rounds=not self.is_asked)
        # One burst counts for little in the trial, but a link that has just had one is not well.
        is_hit = are_bursts(samples, otherwise)
        if is_beyond.any():
            self.trial.least_calm_s = max(self.trial.least_calm_s, _CALM_AFTER_BURSTS_S)
        if is_hit.any() and self.trial.is_confirmed:
            if self.bursts is None and self.trial.nats_against > _UNSTEADY_NATS:
                self.bursts = BurstCount(self._model, now_s)
            self.trial.see_again(now_s)
        if self.bursts and (run := self.bursts.add(now_s, samples, is_hit)):
            self.cause = replace(self.cause, rate=run.rate, scope=run.scope or self.cause.scope)
            self.trial.least_calm_s = run.calm_s
            self.follow(self._paths)

    def successor_in(self, causes: list[Cause]) -> Cause | None:
        """The cause that has some of its members, or else most of the packets that it lost."""
        for cause in causes:
            if np.isin(cause.members, self.cause.members).any():
                return cause
        lost = self.cause.counts.lost * self.cause.touched
        for cause in causes:
            if lost[np.isin(self.cause.counts.probe, cause.counts.probe)].sum() > lost.sum() / 2:
                return cause
        return None
