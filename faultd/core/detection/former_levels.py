"""The level from before an adoption, to which a probe goes back as soon as it is seen again.

Otherwise each probe would unlearn the adopted level at the pace of its own samples. If the fault
then returned, the fast probes across it would fail while the slow ones vouched for it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Floats, Indices, Mask
from faultd.core.detection.blocks import Block, carried, previous
from faultd.core.detection.tables import directed

Levels = NDArray[np.floating[Any]]

_NEAR = 0.25  # of the way from the former level to the present one


class FormerLevels:
    """Arrays end in (probes, measurements). `present` levels and `sign` are those of `probes`."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.level = np.full(shape, np.nan, np.float32)
        self.seen_again = np.zeros(shape, bool)  # in the latest sample

    def remember(
        self, probes: Indices, left: Floats, present: Levels, sign: Floats, adopted: Floats
    ) -> None:
        """Keep the best level that each has left, unless an `adopted` sample was near it.

        Such a fault comes and goes, and its lulls are no return.
        """
        best = np.where(directed(left - self.level[probes], sign) > 0, self.level[probes], left)
        had_lulls = _is_near(adopted, best, present, sign).any(axis=0)
        self.level[probes], self.seen_again[probes] = np.where(had_lulls, np.nan, best), False

    def follow(self, block: Block, present: Levels, sign: Floats) -> tuple[Mask, Mask]:
        """For each row: whether it is near the former level, and whether two in a row have been."""
        probes, shape = block.probes, block.values.shape
        near = _is_near(block.values, self.level[probes], present, sign)
        flat = near.reshape(len(near), -1), ~np.isnan(block.values).reshape(len(near), -1)
        latest = carried(*flat, self.seen_again[probes].ravel()).reshape(shape)
        returned = np.logical_or.accumulate(near & previous(latest, self.seen_again[probes]))
        self.seen_again[probes] = latest[-1] & ~returned[-1]
        return near, returned


def _is_near(values: Floats, former: Levels, present: Levels, sign: Floats) -> Mask:
    gap = directed(present - former, sign)
    return (directed(values - former, sign) < _NEAR * gap) & (gap > 0)
