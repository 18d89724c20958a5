"""Paths in the form that diagnosis reads, worked out once for each `Paths`."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from faultd.arrays import Codes, Floats, Indices, Mask
from faultd.topology.paths import SURE_SHARE, Paths

# Shares fall into a few levels, so that a likelihood depends on a handful of counts. The usual
# shares (1/2, 1/3, 1/4, 1/8, 1/16) have a level each.
_LEVEL_EDGES = np.array([0.045, 0.09, 0.18, 0.3, 0.4, 0.6, SURE_SHARE])
_SHARES_SAMPLED = 20_000
_ENTRIES_AT_ONCE = 500_000  # bounds the memory that a fabric's long paths take


class Entries(NamedTuple):
    """Entries of a matrix, in columns of equal length."""

    owner: Indices  # position among the rows or columns that were asked for
    other: Indices  # the column on that row, or the row across that column
    level: Codes


def spans(starts: Indices, lengths: Indices) -> Indices:
    """The ranges with these starts and lengths, one after another."""
    places: Indices = (starts - lengths.cumsum() + lengths).repeat(lengths)
    places += np.arange(len(places))
    return places


class Lines:
    """The rows or the columns of a matrix. Slicing through scipy costs ten times as much."""

    def __init__(
        self, starts: NDArray[np.integer], others: NDArray[np.integer], levels: Codes
    ) -> None:
        self._starts, self._others, self._levels = starts.astype(np.intp), others, levels
        self.lengths: Indices = np.diff(self._starts)

    def many(self, lines: Indices) -> Entries:
        lengths = self.lengths[lines]
        places = spans(self._starts[lines], lengths)
        owner = np.arange(len(lines)).repeat(lengths)
        return Entries(owner, self._others.take(places).astype(np.intp), self._levels.take(places))

    def in_parts(self, lines: Indices) -> Iterator[tuple[slice, Entries]]:
        """Like `many`, for one slice of the lines at a time."""
        step = 1 + _ENTRIES_AT_ONCE * len(lines) // (1 + int(self.lengths[lines].sum()))
        for first in range(0, len(lines), step):
            part = slice(first, first + step)
            yield part, self.many(lines[part])

    def met_by(self, lines: Indices, size: int) -> Mask:
        """The columns on any of these rows, or the rows across any of these columns."""
        met = np.zeros(size, bool)
        for _, entries in self.in_parts(lines):
            met[entries.other] = True
        return met


class Crossings:
    """Which path crosses which component, and at what level.

    Level 0 is not crossed, and the last level is crossed by every try.
    """

    def __init__(self, paths: Paths) -> None:
        self._shares, self._of_probe = paths.shares, paths.of_probe
        self.path_count, self.component_count = paths.shares.shape
        self._levels, self.level_shares = _levels(paths.shares.data)
        self.level_count = len(self.level_shares)
        self.rows = Lines(paths.shares.indptr, paths.shares.indices, self._levels)
        self.watched: Mask = np.zeros(self.component_count, bool)  # some path crosses it
        self.watched[paths.shares.indices] = True
        self._columns: Lines | None = None
        self._transposed: Mask = np.zeros(self.component_count, bool)

    def columns(self, components: Indices) -> Lines:
        """Columns, of which at least these are filled in.

        Many a `Paths` serves one incident only, so the whole is transposed only on second demand.
        """
        if self._columns is not None and self._transposed[components].all():
            return self._columns
        starts, columns, levels = self._shares.indptr, self._shares.indices, self._levels
        if self._columns is None and 4 * len(components) < self.component_count:
            self._transposed[components] = True
            kept = np.flatnonzero(self._transposed.take(columns))
            starts = np.searchsorted(kept, starts).astype(starts.dtype)
            columns, levels = columns[kept], levels[kept]
        else:
            self._transposed[:] = True
        matrix = sparse.csr_array((levels, columns, starts), self._shares.shape).tocsc()
        self._columns = Lines(matrix.indptr, matrix.indices, matrix.data)
        return self._columns

    @cached_property
    def witnesses(self) -> Floats:
        """For each component, the probes that cross it on every try."""
        sure = np.flatnonzero(self._levels == self.level_count - 1)
        rows = np.searchsorted(self._shares.indptr, sure, "right") - 1
        takers = np.bincount(self._of_probe, minlength=self.path_count)
        counts = np.bincount(self._shares.indices[sure], takers[rows], self.component_count)
        return counts.astype(np.float64)


_known: WeakKeyDictionary[Paths, Crossings] = WeakKeyDictionary()


def crossings_of(paths: Paths) -> Crossings:
    if paths not in _known:
        _known[paths] = Crossings(paths)
    return _known[paths]


def _levels(shares: Floats) -> tuple[Codes, Floats]:
    """Each share's level, and each level's mean share. Only the levels in use are numbered."""
    levels, means = np.ones(len(shares), np.int8), [0.0]
    stride = 1 + len(shares) // _SHARES_SAMPLED
    below = 0
    for edge in _LEVEL_EDGES[shares.min(initial=1) < _LEVEL_EDGES]:
        above = shares >= edge
        if (now_below := len(shares) - int(np.count_nonzero(above))) > below:
            below = now_below
            levels += above.view(np.int8)
            sample = shares[::stride][levels[::stride] == len(means)]
            means.append(float(sample.mean() if len(sample) else shares[levels == len(means)][0]))
    return levels, np.array([*means, 1.0])
