"""Tells a probe that gets nothing through from one that loses a part of its packets."""

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.detection.samples import Samples
from faultd.core.evidence.by_probe import ByProbe

# Packets lost in a row. Heavy loss would often give the shorter run by chance.
DOWN_AFTER, _LOSSY_DOWN_AFTER = 5, 15


class Outages:
    def __init__(self, probe_count: int) -> None:
        self.lost_in_a_row = np.zeros(probe_count, np.float32)
        self.is_down: Mask = np.zeros(probe_count, bool)  # as of its last loss
        self.is_lossy: Mask = np.zeros(probe_count, bool)  # replies have come between its losses

    def add(self, batch: ByProbe, samples: Samples, well: Mask) -> None:
        """`well` has the samples after which the probe's test was at rest."""
        probe, received = samples.probe, samples.received
        sent = np.where(np.isnan(samples.sent), 1, samples.sent)
        if not (lost := received < sent).any() and not self.lost_in_a_row[batch.probes].any():
            self.is_lossy[probe[well]] = False
            return
        replied = (received != 0) & ~self.is_down[probe]
        after_loss = (self.lost_in_a_row[probe] > 0) | (lost & replied)
        self.is_lossy[probe[well]] = False
        self.is_lossy[probe[replied & after_loss & batch.after_last(well)]] = True
        since_loss = batch.after_last(lost)
        self._count(batch, samples, ~since_loss)
        losers = probe[lost]
        least = np.where(self.is_lossy[losers], _LOSSY_DOWN_AFTER, DOWN_AFTER)
        self.is_down[losers] = self.lost_in_a_row[losers] >= least
        self._count(batch, samples, since_loss)

    def forget(self, probes: Indices) -> None:
        self.lost_in_a_row[probes] = self.is_down[probes] = self.is_lossy[probes] = False

    def _count(self, batch: ByProbe, samples: Samples, among: Mask) -> None:
        answered = among & (samples.received != 0)
        self.lost_in_a_row[samples.probe[answered]] = 0
        lost = np.where(np.isnan(samples.sent), 1, samples.sent)
        self.lost_in_a_row[batch.probes] += batch.sum(lost, among & batch.after_last(answered))
