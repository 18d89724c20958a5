"""Paths in the form that diagnosis reads, worked out once for each `Shares`."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from faultd.arrays import Codes, Floats, Indices, Mask, distinct, in_parts, spans
from faultd.topology.paths import SURE_SHARE, Paths
from faultd.topology.shares import Shares

# Shares fall into a few levels, so that a likelihood depends on a handful of counts. The usual
# shares (1/2, 1/3, 1/4, 1/8, 1/16) have a level each.
_LEVEL_EDGES = np.array([0.045, 0.09, 0.18, 0.3, 0.4, 0.6, SURE_SHARE])
_SHARES_SAMPLED = 20_000
_FEW = 20  # of fewer than one in this many, sorting is quicker than marking among all
_WORTH_MERGING = 12  # with larger pieces than this, each one's uses are first added up


class Entries(NamedTuple):
    """Entries of a matrix, in columns of equal length."""

    owner: Indices  # position among the rows or columns that were asked for
    other: Indices  # the column on that row, or the row across that column
    level: Codes


class _Lines:
    """The rows or the columns of a matrix. Slicing through scipy costs ten times as much."""

    def __init__(
        self, starts: NDArray[np.integer], others: NDArray[np.integer], levels: Codes
    ) -> None:
        self.starts, self.others, self.levels = starts.astype(np.intp), others, levels
        self.lengths: Indices = np.diff(self.starts)

    def many(self, lines: Indices) -> Entries:
        lengths = self.lengths[lines]
        places = spans(self.starts[lines], lengths)
        owner = np.arange(len(lines)).repeat(lengths)
        return Entries(owner, self.others.take(places).astype(np.intp), self.levels.take(places))

    def others_of(self, lines: Indices) -> tuple[NDArray[np.integer], Indices]:
        """What lies on these lines, and how much on each."""
        lengths = self.lengths[lines]
        return self.others.take(spans(self.starts[lines], lengths)), lengths

    def met_by(self, lines: Indices, size: int) -> Indices:
        """The columns on any of these rows, or the rows across any of these columns."""
        if self.lengths[lines].sum() * _FEW < size:
            return distinct(self.others_of(lines)[0].astype(np.intp))
        met = np.zeros(size, bool)
        for part in in_parts(self.lengths[lines].cumsum()):
            met[self.others_of(lines[part])[0]] = True
        return np.flatnonzero(met)


class _Columns:
    """Many a matrix serves one incident only, so the whole is transposed only on second demand."""

    def __init__(self, rows: _Lines, width: int) -> None:
        self._rows, self._filled = rows, np.zeros(width, bool)
        self._lines: _Lines | None = None
        self._is_whole = False

    def filled_in(self, wanted: Indices) -> _Lines:
        if self._lines is not None and (self._is_whole or self._filled[wanted].all()):
            return self._lines
        starts, columns, levels = self._rows.starts, self._rows.others, self._rows.levels
        self._is_whole = self._lines is not None or 4 * len(wanted) >= len(self._filled)
        if not self._is_whole:
            self._filled[wanted] = True
            kept = np.flatnonzero(self._filled.take(columns))
            starts, columns, levels = np.searchsorted(kept, starts), columns[kept], levels[kept]
        shape = len(starts) - 1, len(self._filled)
        matrix = sparse.csr_array((levels, columns, starts.astype(columns.dtype)), shape).tocsc()
        self._lines = _Lines(matrix.indptr, matrix.indices, matrix.data)
        return self._lines


class Crossings:
    """Which path crosses which component, and at what level.

    Level 0 is not crossed, and the last level is crossed by every try. Each question goes from
    paths to pieces to components, or back, and visits a piece once where it can.
    """

    def __init__(self, shares: Shares) -> None:
        uses, pieces = shares.uses, shares.pieces
        self.path_count, self.component_count = shares.shape
        self._piece_count = pieces.shape[0]
        self._members = _Lines(pieces.indptr, pieces.indices, pieces.data.view(np.int8))
        levels, self.level_shares = _levels(uses.data, self._members.lengths, uses.indices)
        self.level_count = len(self.level_shares)
        self._uses = _Lines(uses.indptr, uses.indices, levels)
        self._holders = _Columns(self._members, self.component_count)
        self._users = _Columns(self._uses, self._piece_count)
        self._is_watched = np.zeros(self.component_count)  # 1 if some path crosses it
        self._is_watched[pieces.indices] = 1
        self.watched_count = int(self._is_watched.sum())

    def summed_over_watched(self, values: Floats) -> float:
        return float(values @ self._is_watched)

    def transpose(self) -> None:
        self._holders.filled_in(np.arange(self.component_count))
        self._users.filled_in(np.arange(self._piece_count))

    def components_on(self, paths: Indices) -> Indices:
        pieces = self._uses.met_by(paths, self._piece_count)
        return self._members.met_by(pieces, self.component_count)

    def paths_across(self, components: Indices, lowest_level: int = 1) -> Mask:
        pieces = self._holders.filled_in(components).met_by(components, self._piece_count)
        _, paths, levels = self._users.filled_in(pieces).many(pieces)
        across = np.zeros(self.path_count, bool)
        across[paths[levels >= lowest_level]] = True
        return across

    def paths_of(self, components: Indices) -> Indices:
        """Those across any of these components, in order."""
        pieces = self._holders.filled_in(components).met_by(components, self._piece_count)
        return self._users.filled_in(pieces).met_by(pieces, self.path_count)

    def columns(self, components: Indices) -> Entries:
        """The paths across each of these components."""
        owner, pieces, _ = self._holders.filled_in(components).many(components)
        place, paths, levels = self._users.filled_in(pieces).many(pieces)
        return Entries(owner[place], paths, levels)

    def counts(
        self,
        paths: Indices,
        groups: Indices,
        weights: Floats,
        rows: Indices,
        shape: tuple[int, int],
    ) -> Floats:
        """(rows, groups, levels): the summed weights of the paths across each row's components.

        Each of the paths has a group and a weight, and each component a row.
        """
        width = shape[1] * self.level_count
        owner, pieces, levels = self._uses.many(paths)
        cells, weights = groups[owner] * self.level_count + levels, weights[owner]
        if self._members.lengths[pieces].sum() > _WORTH_MERGING * (len(pieces) + 200):
            keys, key = np.unique(pieces * width + cells, return_inverse=True)
            (pieces, cells), weights = (
                np.divmod(keys, width),
                np.bincount(key, weights).astype(float),
            )
        counts = np.zeros(shape[0] * width)
        for part in in_parts(self._members.lengths[pieces].cumsum()):
            components, sizes = self._members.others_of(pieces[part])
            places = rows.take(components) * width + cells[part].repeat(sizes)
            np.add.at(counts, places, weights[part].repeat(sizes))
        return counts.reshape(*shape, self.level_count)

    def summed_along(self, paths: Indices, values: Floats) -> Floats:
        """For each of these paths, the sum of its components' values."""
        owner, used, _ = self._uses.many(paths)
        pieces, piece = np.unique(used, return_inverse=True)
        sums = np.zeros(len(pieces))
        for part in in_parts(self._members.lengths[pieces].cumsum()):
            holder, components, _ = self._members.many(pieces[part])
            sums[part] = np.bincount(holder, values[components], len(sums[part]))
        return np.bincount(owner, sums[piece], len(paths)).astype(float)

    def lengths(self, paths: Indices) -> Floats:
        owner, pieces, _ = self._uses.many(paths)
        return np.bincount(owner, self._members.lengths[pieces], len(paths)).astype(float)


_known: WeakKeyDictionary[Shares, Crossings] = WeakKeyDictionary()
_witnesses: WeakKeyDictionary[Paths, Indices] = WeakKeyDictionary()
_takers: WeakKeyDictionary[Paths, _Lines] = WeakKeyDictionary()


def crossings_of(paths: Paths) -> Crossings:
    if paths.shares not in _known:
        _known[paths.shares] = Crossings(paths.shares)
    return _known[paths.shares]


def witnesses_of(paths: Paths) -> Indices:
    if paths not in _witnesses:
        _witnesses[paths] = paths.witnesses()
    return _witnesses[paths]


def probes_on(paths: Paths, wanted: Indices) -> Indices:
    """The probes that take these paths."""
    if paths not in _takers:
        ends = np.bincount(paths.of_probe, minlength=paths.shares.shape[0]).cumsum()
        order = np.argsort(paths.of_probe, kind="stable")
        _takers[paths] = _Lines(np.append(0, ends), order, np.zeros(0, np.int8))
    return np.asarray(_takers[paths].others_of(wanted)[0], np.intp)


def prepare(paths: Paths) -> None:
    """Work out at once what many incidents on these paths will need."""
    crossings_of(paths).transpose()
    witnesses_of(paths)
    probes_on(paths, paths.of_probe[:0])


def _levels(shares: Floats, sizes: Indices, pieces: NDArray[np.integer]) -> tuple[Codes, Floats]:
    """Each use's level, and each level's mean share. Only the levels in use are numbered."""
    levels, means = np.ones(len(shares), np.int8), [0.0]
    below = 0
    for edge in _LEVEL_EDGES[shares.min(initial=1) < _LEVEL_EDGES]:
        above = shares >= edge
        if (now_below := len(shares) - int(np.count_nonzero(above))) > below:
            below = now_below
            levels += above.view(np.int8)
            sample = np.flatnonzero(levels == len(means))
            sample = sample[:: 1 + len(sample) // _SHARES_SAMPLED]
            means.append(float(np.average(shares[sample], weights=sizes[pieces[sample]])))
    return levels, np.array([*means, 1.0])
