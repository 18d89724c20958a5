"""For each component, the odds that it has begun to lose packets, and since when.

This is Shiryaev's statistic, for each of a few rates of loss and with a chance of repair. It looks
at each component alone and trusts every probe, so it only says where and when to look.
"""

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.loss.inference.model import LossModel
from faultd.core.loss.packets import PacketSamples
from faultd.topology.shares import Shares

_FAULTS_EVERY_S, _REPAIRED_AFTER_S = 30 * 86_400.0, 3600.0
_UNWATCHED_S = 100.0  # in which a fault may have begun before the first packet
_PACE_MEMORY_S = 300.0
_RATES = 7
_HIGHEST_RATE = 0.5
_MOST_REQUEST_LOSSES = 3  # beyond these, one request's losses may all be one event
_MOST_CLASSES = 4  # that are also watched alone; the rest share the last place


class Onsets:
    def __init__(self, model: LossModel, now_s: float) -> None:
        self.rates = np.geomspace(model.least_loss, _HIGHEST_RATE, _RATES)
        self._class = np.minimum(model.probe_class, _MOST_CLASSES - 1)
        self._classes = int(self._class.max(initial=0)) + 1
        # (components, views, rates). The first view is of all probes, and the others of a class.
        shape = len(model.prior), 1 + (self._classes if self._classes > 1 else 0), _RATES
        views = np.append(1, np.full(shape[1] - 1, 0.2 / self._classes))
        self._hazard_per_s = (views[:, None] / _RATES / _FAULTS_EVERY_S).astype(float)
        self._odds = np.broadcast_to(self._hazard_per_s * _UNWATCHED_S, shape).copy()
        self._since_s = np.full(shape, now_s, float)
        self._updated_s = now_s
        self.likelier = np.ones(len(model.prior))  # times the usual hazard, as where errors rise
        self._packets, self._watched_s = np.zeros(len(model.prior)), 0.0
        self.packets_total = np.zeros(len(model.prior))  # across each component
        self._sent = np.zeros(0)  # by path and class, since the last update
        self._losses: list[tuple[Indices, Floats, Floats]] = []

    def add(self, samples: PacketSamples, expected: Floats) -> None:
        """`expected` is the loss that each sample would have with no new fault."""
        cells = samples.path * self._classes + self._class[samples.probe]
        if (needed := (samples.path.max(initial=0) + 1) * self._classes) > len(self._sent):
            self._sent = np.pad(self._sent, (0, needed - len(self._sent)))
        sent, lost = samples.sent, samples.lost
        if len(lossy := np.flatnonzero(lost)):
            usual = sent[lossy] * expected[lossy]
            kept = np.minimum(1, (_MOST_REQUEST_LOSSES + 2 * usual) / lost[lossy])
            sent = sent.copy()
            sent[lossy] *= kept
            self._losses.append((cells[lossy], lost[lossy] * kept, expected[lossy]))
        np.add.at(self._sent, cells, sent)

    def update(self, now_s: float, shares: Shares) -> None:
        """Take in what was added since the last update."""
        passed_s = now_s - self._updated_s
        begun = self._hazard_per_s * (passed_s * self.likelier[:, None, None])
        self._odds /= 1 + self._odds.sum((1, 2), keepdims=True) * passed_s / _REPAIRED_AFTER_S
        self._odds += begun
        self._since_s += (self._updated_s - self._since_s) * (begun / (self._odds + 1e-300))
        self._updated_s = now_s

        sent = self._sent.reshape(-1, self._classes)
        crossed = shares.T @ np.pad(sent, ((0, shares.shape[0] - len(sent)), (0, 0)))
        kept = np.exp(-passed_s / _PACE_MEMORY_S)
        self._packets = kept * self._packets + crossed.sum(1)
        self.packets_total += crossed.sum(1)
        self._watched_s = kept * self._watched_s + passed_s
        nats = crossed[:, :, None] * np.log1p(-self.rates)
        if self._losses:
            self._weigh_losses(nats, shares)
        if self._classes > 1:
            nats = np.concatenate([nats.sum(1, keepdims=True), nats], axis=1)
        nats -= np.maximum(nats.max((1, 2), keepdims=True) - 200, 0)
        self._odds *= np.exp(nats)
        self._sent[:], self._losses = 0, []

    def _weigh_losses(self, nats: Floats, shares: Shares) -> None:
        """Add to (components, classes, rates), where every packet so far counts as received."""
        cells, lost, expected = map(np.concatenate, zip(*self._losses, strict=True))
        cells, cell = np.unique(cells, return_inverse=True)
        by_cell = np.bincount(cell, lost)
        expected = np.bincount(cell, lost * expected) / by_cell
        path, kind = np.divmod(cells, self._classes)
        rows = shares[path]
        cell = np.arange(len(cells)).repeat(np.diff(rows.indptr))
        share = rows.data[:, None]
        gain = np.log1p(share * self.rates * (1 / expected[cell, None] - 1))
        gain -= share * np.log1p(-self.rates)
        np.add.at(nats, (rows.indices, kind[cell]), gain * by_cell[cell, None])

    @property
    def log_odds(self) -> Floats:
        return np.asarray(np.log(self._odds.sum((1, 2)) + 1e-300))

    @property
    def packets_per_s(self) -> Floats:
        """Across each component, over the last few minutes."""
        return self._packets / max(self._watched_s, 1.0)

    @property
    def odds_by_rate(self) -> Floats:
        """(components, rates)"""
        return np.asarray(self._odds.sum(1))

    @property
    def since_s(self) -> Floats:
        """For each component, the mean onset at its likeliest rate."""
        rows = np.arange(len(self._odds))
        likeliest = self._odds.reshape(len(rows), -1).argmax(1)
        return np.asarray(self._since_s.reshape(len(rows), -1)[rows, likeliest])

    def reset(self, components: Indices | Mask) -> None:
        """Their loss so far has been accounted for."""
        self._odds[components] = self._hazard_per_s
        self._since_s[components] = self._updated_s
