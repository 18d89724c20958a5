"""Turns paths that are spelt out into `Shares`, finding the pieces that they have in common."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from faultd.arrays import Indices, in_parts, spans
from faultd.topology.shares import Shares

_ROOM = 2  # times what is in use; memory that is never written costs nothing


def marks(count: int) -> NDArray[np.uint64]:
    """Random numbers, of which two sums are equal only if they sum the same ones."""
    return np.random.default_rng(0).bit_generator.random_raw(count)


class Numbering:
    """Gives each new key the next number."""

    def __init__(self, keys: NDArray[np.uint64]) -> None:
        self._numbers = np.argsort(keys)
        self._keys = keys[self._numbers]

    def number(self, keys: NDArray[np.uint64]) -> tuple[Indices, Indices]:
        """Each key's number, and where those that were new first come, in order."""
        distinct, firsts, kind = np.unique(keys, return_index=True, return_inverse=True)
        places = np.searchsorted(self._keys, distinct)
        known = places < len(self._keys)
        known[known] = self._keys[places[known]] == distinct[known]
        numbers, new = np.empty(len(distinct), np.intp), np.sort(firsts[~known])
        numbers[known] = self._numbers[places[known]]
        numbers[kind[new]] = len(self._keys) + np.arange(len(new))
        if len(new):
            self._keys = np.insert(self._keys, places[~known], distinct[~known])
            self._numbers = np.insert(self._numbers, places[~known], numbers[~known])
        return numbers[kind], new


class SharesBuilder:
    """Rows are only appended, so `Shares` that were handed out earlier stay true without a copy."""

    def __init__(self, shares: Shares) -> None:
        self.shares, self._marks = shares, marks(shares.shape[1])
        self._uses, self._pieces = _Rows(shares.uses), _Rows(shares.pieces)
        self._numbering = Numbering(shares.pieces @ self._marks)

    @classmethod
    def empty(cls, component_count: int) -> Self:
        return cls(
            Shares(sparse.csr_array((0, 0)), sparse.csr_array((0, component_count), dtype=bool))
        )

    def append(self, rows: sparse.csr_array) -> None:
        for part in in_parts(rows.indptr[1:]):
            starts = rows.indptr[part.start : part.stop + 1]
            span = slice(starts[0], starts[-1])
            self._append(np.diff(starts), rows.indices[span], rows.data[span])
        pieces = self._pieces.matrix(len(self._marks))
        self.shares = Shares(self._uses.matrix(pieces.shape[0]), pieces)

    def _append(
        self, lengths: NDArray[Any], components: NDArray[Any], shares: NDArray[Any]
    ) -> None:
        # One sort of whole numbers brings each row's equal shares together.
        values, bits = np.unique(shares), len(self._marks).bit_length()
        groups = (np.arange(len(lengths)) * len(values)).repeat(lengths) + values.searchsorted(
            shares
        )
        entries = np.sort(groups << bits | components)
        groups, components = entries >> bits, entries & (1 << bits) - 1
        edges = np.flatnonzero(np.diff(groups, prepend=-1, append=-1))
        starts, sizes = edges[:-1], np.diff(edges)
        numbers, new = self._numbering.number(np.add.reduceat(self._marks[components], starts))
        members = components[spans(starts[new], sizes[new])]
        self._pieces.append(np.ones(len(members), bool), members, sizes[new])
        row, value = np.divmod(groups[starts], len(values))
        self._uses.append(values[value], numbers, np.bincount(row, minlength=len(lengths)))


class _Rows:
    """The three arrays of a sparse matrix, with room to grow."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self._held: list[NDArray[Any]] = [matrix.data, matrix.indices, matrix.indptr]
        self._room = list(self._held)

    def append(self, values: NDArray[Any], columns: Indices, lengths: Indices) -> None:
        for number, new in enumerate((values, columns, len(self._held[0]) + lengths.cumsum())):
            old = self._held[number]
            if (size := len(old) + len(new)) > len(self._room[number]):
                self._room[number] = np.empty(_ROOM * size, old.dtype)
                self._room[number][: len(old)] = old
            self._room[number][len(old) : size] = new
            self._held[number] = self._room[number][:size]

    def matrix(self, width: int) -> sparse.csr_array:
        # Given the views, scipy's constructor would copy them.
        matrix = sparse.csr_array((len(self._held[2]) - 1, width))
        matrix.data, matrix.indices, matrix.indptr = self._held
        return matrix
