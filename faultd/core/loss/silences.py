"""Keeps outages out of the packet counts.

A request that gets no reply may be loss, or the start of an outage. So a run of them is held back
until a reply ends it, and counts only if loss could well have made it.
"""

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.evidence.outages import DOWN_AFTER
from faultd.core.loss.packets import PacketSamples

_LEAST_CHANCE = 1e-3


class Silences:
    def __init__(self, probe_count: int) -> None:
        self._packets, self._since_s = np.zeros((2, probe_count))

    def silent(self, expected: Floats) -> Mask:
        """The probes in an outage. `expected` is the loss that each is known to have."""
        silent: Mask = self._packets >= DOWN_AFTER
        silent[silent] = expected[silent] ** self._packets[silent] < _LEAST_CHANCE
        return silent

    def forget(self, probes: Indices) -> None:
        """They have moved, and what is held was of another path."""
        self._packets[probes] = 0

    def counted(self, samples: PacketSamples, expected: Floats) -> PacketSamples:
        """Those of these samples that count, and after them the runs that they end."""
        in_run = self._packets > 0
        in_run[samples.probe[samples.received == 0]] = True
        if not len(rows := np.flatnonzero(in_run[samples.probe])):
            return samples
        kept, ends, runs = samples.received > 0, [], []
        for row, probe in zip(rows.tolist(), samples.probe[rows].tolist(), strict=True):
            run = self._packets[probe]
            if not kept[row]:
                self._packets[probe] += samples.sent[row]
                self._since_s[probe] = self._since_s[probe] if run else samples.time_s[row]
            elif run:
                self._packets[probe] = 0
                if run < DOWN_AFTER or expected[probe] ** run >= _LEAST_CHANCE:
                    ends.append(row)
                    runs.append((self._since_s[probe], run, 0, np.nan))
                else:  # the outage may have ended in the middle of this request
                    kept[row] = False
        ended = PacketSamples(
            samples.probe[ends], samples.path[ends], *np.array(runs).reshape(-1, 4).T
        )
        return PacketSamples.joined([samples.take(kept), ended])
