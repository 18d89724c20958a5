"""What each probe crosses. Probes that cross the same components share one path."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from faultd.arrays import Floats, Indices, Mask
from faultd.topology.shares import Shares

SURE_SHARE = 0.999  # every try crosses it


@dataclass(frozen=True, eq=False)
class Paths:
    """A change of route makes a new value. A path that no probe takes may stay in `shares`."""

    # (paths, components): the share of a round trip's tries that cross a component, in (0, 1].
    shares: Shares
    of_probe: Indices

    def components(self, probe: int) -> tuple[Indices, Floats]:
        """Those that a probe crosses, and its share of each."""
        return self.shares.row(self.of_probe[probe])

    def shares_of(self, components: Indices | list[int] | int) -> Floats:
        """For each probe, its greatest share of any of these components."""
        wanted = np.zeros(self.shares.shape[1], bool)
        wanted[components] = True
        return self.shares.greatest_of(wanted)[self.of_probe]

    def crossing(self, components: Indices | list[int] | int) -> Indices:
        """The probes that cross any of these components. It reads the whole matrix."""
        return np.flatnonzero(self.shares_of(components))

    def across(self, components: Indices) -> sparse.csc_array:
        """(probes, these components): one pass over the matrix serves them all."""
        return self.shares[:, components][self.of_probe].tocsc()

    def lengths(self, probes: Indices) -> Indices:
        """How many components each of these probes crosses."""
        return self.shares.lengths[self.of_probe[probes]]

    def crossed_by(self, probes: Indices | Mask) -> Mask:
        """The components that any of these probes crosses."""
        taken = np.full(self.shares.shape[0], -np.inf)
        taken[self.of_probe[probes]] = 1
        return self.shares.greatest_across(taken) > 0

    def filling_in(self, spares: Mask, others: Mask) -> Mask:
        """The `others`, and those `spares` that cross a component which none of the others does."""
        if not spares.any():
            return others
        unwatched = np.flatnonzero(self.crossed_by(spares) & ~self.crossed_by(others))
        return others | (spares & (self.shares_of(unwatched) > 0)) if len(unwatched) else others

    def greatest_along(self, values: Floats) -> Floats:
        """For each probe, the greatest of its components' values; -inf stands for none."""
        return self.shares.greatest_along(values)[self.of_probe]

    def greatest_across(self, probes: Indices, values: Floats) -> Floats:
        """For each component, the greatest value among these probes that cross it, or -inf."""
        of_path = np.full(self.shares.shape[0], -np.inf)
        np.maximum.at(of_path, self.of_probe[probes], values)
        return self.shares.greatest_across(of_path)

    def witnesses(self, probes: Indices | Mask | slice = slice(None)) -> Indices:
        """For each component, how many of these probes cross it on every try."""
        on_path = np.bincount(self.of_probe[probes], minlength=self.shares.shape[0])
        return self.shares.with_values(self.shares.uses.data >= SURE_SHARE).T @ on_path

    def probe_counts(self, probes: Indices | Mask | slice = slice(None)) -> Indices:
        """For each component, how many of these probes cross it."""
        on_path = np.bincount(self.of_probe[probes], minlength=self.shares.shape[0])
        return self.shares.counting().T @ on_path
