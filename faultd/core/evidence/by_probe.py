"""A batch's samples grouped by probe, each group in order of arrival."""

import numpy as np

from faultd.arrays import Floats, Indices, Mask


class ByProbe:
    def __init__(self, probe: Indices) -> None:
        self.of_sample = probe
        self.probes, self.first, self._group, self.counts = np.unique(
            probe, return_index=True, return_inverse=True, return_counts=True
        )
        self._position = np.arange(len(probe))
        self.last = self._last_where(np.ones(len(probe), bool))

    def after_last(self, marked: Mask) -> Mask:
        """The samples that follow their probe's last marked one; all, if it has none."""
        if not marked.any():
            return ~marked
        return self._position > self._last_where(marked)[self._group]

    def sum(self, values: Floats, counted: Mask) -> Floats:
        sums = np.bincount(self._group[counted], values[counted], len(self.probes))
        return sums.astype(np.float64)

    def _last_where(self, marked: Mask) -> Indices:
        last = np.full(len(self.probes), -1, np.intp)
        np.maximum.at(last, self._group[marked], self._position[marked])
        return last
