"""Paths in the form that diagnosis reads, worked out once for each `Paths`."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from faultd.arrays import Codes, Floats, Indices
from faultd.topology.paths import Paths

# Shares fall into a few levels, so that a likelihood depends on a handful of counts. The usual
# shares (1/2, 1/3, 1/4, 1/8) have a level each.
_LEVEL_EDGES = np.array([0.09, 0.18, 0.3, 0.4, 0.6, 0.999])


class Entries(NamedTuple):
    """Entries of the matrix, in columns of equal length."""

    owner: Indices  # position among the rows or columns that were asked for
    other: Indices  # the component on that probe, or the probe across that component
    level: Codes


class Lines:
    """The rows or the columns of a matrix. Slicing through scipy costs ten times as much."""

    def __init__(self, starts: Indices, others: Indices, levels: Codes) -> None:
        self._starts, self._others, self._levels = starts, others, levels
        self.lengths: Indices = np.diff(starts)

    def many(self, lines: Indices) -> Entries:
        lengths = self.lengths[lines]
        owner = np.arange(len(lines)).repeat(lengths)
        shifts = self._starts[lines] - lengths.cumsum() + lengths
        places = np.arange(len(owner)) + shifts[owner]
        return Entries(owner, self._others[places].astype(np.intp), self._levels[places])


class Crossings:
    """Which probe crosses which component, and at what level.

    Level 0 is not crossed, and the last level is crossed by every try.
    """

    def __init__(self, paths: Paths) -> None:
        shares, self._of_probe = paths.shares, paths.of_probe
        self.probe_count, self.component_count = len(paths.of_probe), shares.shape[1]
        levels, self.level_shares = _levels(shares.data)
        self._rows = Lines(shares.indptr.astype(np.intp), shares.indices.astype(np.intp), levels)
        columns = sparse.csr_array((levels, shares.indices, shares.indptr), shares.shape).tocsc()
        starts = columns.indptr.astype(np.intp)
        self._columns = Lines(starts, columns.indices.astype(np.intp), columns.data)
        starts = np.append(0, np.bincount(paths.of_probe, minlength=shares.shape[0]).cumsum())
        probes = np.argsort(paths.of_probe, kind="stable")
        self._takers = Lines(starts, probes, np.zeros(len(probes), np.int8))

    @property
    def level_count(self) -> int:
        return len(self.level_shares)

    def hops(self, probes: Indices) -> Indices:
        return self._rows.lengths[self._of_probe[probes]]

    def along(self, probes: Indices) -> Entries:
        """The components on these probes."""
        return self._rows.many(self._of_probe[probes])

    def across(self, components: Indices) -> Entries:
        """The probes across these components."""
        owner, paths, levels = self._columns.many(components)
        entry, probes, _ = self._takers.many(paths)
        return Entries(owner[entry], probes, levels[entry])

    def levels_under(self, faults: Indices) -> Codes:
        """For each probe, the highest level at which it crosses one of the faults."""
        levels = np.zeros(self.probe_count, np.int8)
        if len(faults):
            entries = self.across(faults)
            np.maximum.at(levels, entries.other, entries.level)
        return levels


_known: WeakKeyDictionary[Paths, Crossings] = WeakKeyDictionary()


def crossings_of(paths: Paths) -> Crossings:
    if paths not in _known:
        _known[paths] = Crossings(paths)
    return _known[paths]


def _levels(shares: Floats) -> tuple[Codes, Floats]:
    """Each share's level, and each level's mean share."""
    partial = np.flatnonzero(shares < _LEVEL_EDGES[-1])
    _, level = np.unique(np.searchsorted(_LEVEL_EDGES, shares[partial]), return_inverse=True)
    means = np.bincount(level, shares[partial]) / np.bincount(level)
    levels = np.full(len(shares), len(means) + 1, np.int8)
    levels[partial] = level + 1
    return levels, np.array([0.0, *means, 1.0])
