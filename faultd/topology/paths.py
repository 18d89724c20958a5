"""What each probe crosses. Probes that cross the same components share one path."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from faultd.arrays import Floats, Indices, Mask

SURE_SHARE = 0.999  # every try crosses it


@dataclass(frozen=True, eq=False)
class Paths:
    """A change of route makes a new value. A path that no probe takes may stay in `shares`."""

    # (paths, components): the share of a round trip's tries that cross a component, in (0, 1].
    shares: sparse.csr_array
    of_probe: Indices

    @classmethod
    def one_each(cls, shares: sparse.csr_array) -> Self:
        """From a matrix of (probes, components)."""
        return cls(shares, np.arange(shares.shape[0]))

    def components(self, probe: int) -> tuple[Indices, Floats]:
        """Those that a probe crosses, and its share of each."""
        span = slice(*self.shares.indptr[self.of_probe[probe] :][:2])
        return self.shares.indices[span].astype(np.intp), self.shares.data[span]

    def shares_of(self, components: Indices | list[int] | int) -> Floats:
        """For each probe, its greatest share of any of these components."""
        wanted = np.zeros(self.shares.shape[1], bool)
        wanted[components] = True
        entries = np.flatnonzero(wanted.take(self.shares.indices))
        greatest = np.zeros(self.shares.shape[0])
        rows = np.searchsorted(self.shares.indptr, entries, "right") - 1
        np.maximum.at(greatest, rows, self.shares.data[entries])
        return greatest[self.of_probe]

    def crossing(self, components: Indices | list[int] | int) -> Indices:
        """The probes that cross any of these components. It reads the whole matrix."""
        return np.flatnonzero(self.shares_of(components))

    def across(self, components: Indices) -> sparse.csc_array:
        """(probes, these components): one pass over the matrix serves them all."""
        return self.shares[:, components][self.of_probe].tocsc()

    def lengths(self, probes: Indices) -> Indices:
        """How many components each of these probes crosses."""
        rows = self.of_probe[probes]
        return (self.shares.indptr[rows + 1] - self.shares.indptr[rows]).astype(np.intp)

    def crossed_by(self, probes: Indices | Mask) -> Mask:
        """The components that any of these probes crosses."""
        crossed = np.zeros(self.shares.shape[1], bool)
        crossed[self.shares[np.unique(self.of_probe[probes])].indices] = True
        return crossed

    def greatest_along(self, values: Floats) -> Floats:
        """For each probe, the greatest of its components' values; -inf stands for none."""
        valued = np.flatnonzero(values > -np.inf)
        rows = self.shares[:, valued]
        greatest = np.full(rows.shape[0], -np.inf)
        if len(filled := np.flatnonzero(np.diff(rows.indptr))):
            greatest[filled] = np.maximum.reduceat(
                values[valued][rows.indices], rows.indptr[filled]
            )
        return greatest[self.of_probe]

    def greatest_across(self, probes: Indices, values: Floats) -> Floats:
        """For each component, the greatest value among these probes that cross it, or -inf."""
        taken, path = np.unique(self.of_probe[probes], return_inverse=True)
        of_path, rows = np.full(len(taken), -np.inf), self.shares[taken]
        np.maximum.at(of_path, path, values)
        greatest = np.full(rows.shape[1], -np.inf)
        np.maximum.at(greatest, rows.indices, of_path.repeat(np.diff(rows.indptr)))
        return greatest

    def probe_counts(self, probes: Indices | Mask | slice = slice(None)) -> Indices:
        """For each component, how many of these probes cross it."""
        on_path = np.bincount(self.of_probe[probes], minlength=self.shares.shape[0])
        taken = np.flatnonzero(on_path)
        rows = self.shares[taken]
        weights = on_path[taken].repeat(np.diff(rows.indptr))
        return np.bincount(rows.indices, weights, rows.shape[1]).astype(np.intp)
