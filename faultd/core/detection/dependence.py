"""What a sample means in the light of those just before it. Real ones are not independent.

A queue adds another delay to each packet, while a detour, or a slow member of a bundle, adds the
same each time: so a rise that repeats the size of the last one says more. And healthy paths lose
packets in clumps: so a lost packet that follows another says less. And spikes of delay keep to a
few restless paths: so a probe's spikes of late raise its threshold.
"""

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.detection.blocks import Block, carried, previous

_SAME_SIZE = 0.03  # the width of a Gaussian kernel on asinh(excess); about a share of the rise
_REMEMBERED_SAMPLES = 10
_UNREST_UNIT = 3.0  # nats; a spike of about six spreads
_UNREST_KEPT = 0.97  # at each refresh, so half of it after 340 samples


class Predecessors:
    def __init__(self, probe_count: int) -> None:
        self._rise = np.zeros(probe_count)  # the size of the latest
        self._rise_number = np.full(probe_count, -np.inf)  # among the probe's samples
        self._lost_in_a_row = np.zeros(probe_count, np.intp)
        # The scores of rises outside alarms. The newest may yet prove to be a fault's first.
        self._unrest, self._newest_unrest = np.zeros((2, probe_count))

    def likeness(self, block: Block, seen: Indices, excess: Floats, risen: Mask) -> Floats:
        """(rows, probes): from 0 to 1, how nearly a risen round-trip time repeats the last one."""
        if not risen.any():
            return np.zeros(risen.shape)
        probes, size = block.probes, np.arcsinh(excess)
        number = seen + np.arange(len(risen))[:, None]
        sizes = carried(size, risen, self._rise[probes])
        numbers = carried(number, risen, self._rise_number[probes])
        apart = (size - previous(sizes, self._rise[probes])) / _SAME_SIZE
        recent = number - previous(numbers, self._rise_number[probes]) <= _REMEMBERED_SAMPLES
        self._rise[probes], self._rise_number[probes] = sizes[-1], numbers[-1]
        return np.where(risen & recent, np.exp(-0.5 * apart**2), 0.0)

    def second_losses(self, block: Block) -> Mask:
        """(rows, probes): results of one packet that are the second in a row to be lost."""
        lost: Mask = (block.lost == 1) & (block.sent == 1)
        before = self._lost_in_a_row[block.probes]
        if not (lost.any() or before.any()):
            return lost
        count = lost.cumsum(axis=0)
        in_a_row = count - carried(count, ~lost & (block.sent > 0), -before)
        self._lost_in_a_row[block.probes] = in_a_row[-1]
        return np.asarray(lost & (in_a_row == 2))

    def has_just_lost(self, probes: Indices) -> Mask:
        return np.asarray(self._lost_in_a_row[probes] > 0)

    def restlessness(self, probes: Indices) -> Floats:
        """0 for a probe without spikes. It grows slowly, so that no fault can hide behind it."""
        return np.log1p(self._unrest[probes] / _UNREST_UNIT)

    def count_rises(self, probes: Indices, scores: Floats, counted: Mask) -> None:
        self._newest_unrest[probes] += scores.sum(axis=0, where=counted)

    def settle(self, probes: Indices) -> None:
        """At a refresh, for the probes that are calm."""
        self._unrest[probes] = _UNREST_KEPT * self._unrest[probes] + self._newest_unrest[probes]
        self._newest_unrest[probes] = 0

    def forget(self, probes: Indices) -> None:
        self._rise_number[probes], self._lost_in_a_row[probes] = -np.inf, 0
        self._unrest[probes] = self._newest_unrest[probes] = 0

    def take_over(self, other: "Predecessors", probes: Indices, from_probes: Indices) -> None:
        for name, column in vars(self).items():
            column[probes] = getattr(other, name)[from_probes]
