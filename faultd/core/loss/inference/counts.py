"""What the diagnosis of loss is given: packets sent and lost, by probe and path."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from faultd.arrays import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Counts:
    """Columns of equal length. One row a probe."""

    probe: Indices
    path: Indices  # a row of `Paths.shares`
    sent: Floats
    lost: Floats
    lost_out: Floats  # of `lost`, those known not to have reached the peer
    lost_back: Floats  # and those known to have reached it
    # From before the loss in question began. They show which probes have always lost packets.
    sent_before: Floats
    lost_before: Floats
    explained: Floats  # the share of packets that faults already known should lose

    @classmethod
    def of(cls, probe: Indices, path: Indices, sent: Floats, lost: Floats) -> Self:
        """With no history, and no fault known."""
        nothing = np.zeros(len(probe))
        return cls(probe, path, sent, lost, *[nothing] * 5)

    def __len__(self) -> int:
        return len(self.probe)

    def take(self, rows: Indices | Mask) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))


def sums(group: Indices, values: Floats, groups: int = 0) -> Floats:
    return np.asarray(np.bincount(group, values, groups), np.float64)


def burst_packets(row: Indices, sent: Floats, lost: Floats, sent_by_row: Floats) -> Floats:
    """For each request, the packets that it lost beyond what its probe's other requests allow.

    One full queue drops a run of packets, and that is one event however long the run. `row` groups
    the requests. Those that lost nothing may be left out, as long as `sent_by_row` has them.
    """
    others_sent = sent_by_row[row] - sent
    others_lost = np.bincount(row, lost, len(sent_by_row))[row] - lost
    expected = sent * (others_lost + 0.5) / np.maximum(others_sent, 0.5)
    beyond: Floats = np.maximum(lost - np.ceil(1 + expected + 3 * np.sqrt(expected)), 0)
    return beyond
