"""A matrix of (paths, components) in which equal-cost paths share their structure.

A *piece* is a set of components that a path crosses with one and the same share, such as all the
core switches between two pods and their links. It is held once, however many paths take it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from faultd.arrays import Floats, Indices, Mask, in_parts, spans


@dataclass(frozen=True, eq=False)
class Shares:
    """The product `uses @ pieces`. It multiplies like a sparse array, and slices into one."""

    uses: sparse.csr_array  # (paths, pieces): the share. The pieces of a path do not overlap.
    pieces: sparse.csr_array  # (pieces, components): true for a member

    @property
    def shape(self) -> tuple[int, int]:
        return self.uses.shape[0], self.pieces.shape[1]

    @cached_property
    def T(self) -> "_Transposed":  # noqa: N802
        return _Transposed(self.uses.T, self.pieces.T)

    def __matmul__(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.uses @ (self.pieces @ values))

    def __getitem__(self, key: Indices | tuple[slice, Indices | list[int]]) -> sparse.csr_array:
        """`[paths]` or `[:, components]`, spelt out."""
        if isinstance(key, tuple):
            return sparse.csr_array(self.uses @ self.pieces[:, key[1]])
        starts = self.uses.indptr[key].astype(np.intp)
        counts = self.uses.indptr[key + 1] - starts
        components, shares, sizes = self._spelt_out(spans(starts, counts))
        ends = np.append(0, sizes.cumsum())[np.append(0, counts.cumsum())].astype(components.dtype)
        rows = sparse.csr_array((shares, components, ends), (len(key), self.shape[1]))
        rows.sort_indices()
        return rows

    def row(self, path: int) -> tuple[Indices, Floats]:
        """A path's components in rising order, and its share of each."""
        components, shares, _ = self._spelt_out(np.arange(*self.uses.indptr[path : path + 2]))
        order = components.argsort()
        return components[order].astype(np.intp), shares[order]

    @cached_property
    def lengths(self) -> Indices:
        """How many components each path crosses."""
        running = np.append(0, np.diff(self.pieces.indptr).take(self.uses.indices).cumsum())
        return np.diff(running[self.uses.indptr])

    def with_values(self, values: NDArray[Any]) -> Self:
        """The same crossings, with another value in place of each of `uses.data`."""
        layout = values, self.uses.indices, self.uses.indptr
        return replace(self, uses=sparse.csr_array(layout, self.uses.shape))

    def moved(self, columns: Indices, width: int) -> Self:
        """With each component in another column, in the same order."""
        pieces = self.pieces
        layout = pieces.data, columns[pieces.indices].astype(pieces.indices.dtype), pieces.indptr
        return replace(self, pieces=sparse.csr_array(layout, (pieces.shape[0], width)))

    def counting(self, dtype: type = np.intp) -> Self:
        """With a one for each crossing, whatever its share."""
        return self.with_values(np.ones(len(self.uses.data), dtype))

    def greatest_of(self, components: Mask) -> Floats:
        """For each path, its greatest share of any of these components."""
        met = _greatest_in_rows(self.pieces, np.where(components, 0, -np.inf)) == 0
        places, greatest = np.flatnonzero(met.take(self.uses.indices)), np.zeros(self.shape[0])
        paths = self.uses.indptr.searchsorted(places.astype(self.uses.indptr.dtype), "right") - 1
        np.maximum.at(greatest, paths, self.uses.data[places])
        return greatest

    def greatest_along(self, values: Floats) -> Floats:
        """For each path, the greatest of its components' values, or -inf."""
        return _greatest_in_rows(self.uses, _greatest_in_rows(self.pieces, values))

    def greatest_across(self, values: Floats) -> Floats:
        """For each component, the greatest value of the paths across it, or -inf."""
        return _greatest_in_columns(self.pieces, _greatest_in_columns(self.uses, values))

    def _spelt_out(self, places: Indices) -> tuple[NDArray[np.integer], Floats, Indices]:
        """The components and shares of these uses, and how many each has."""
        pieces = self.uses.indices[places]
        starts = self.pieces.indptr[pieces].astype(np.intp)
        sizes = self.pieces.indptr[pieces + 1] - starts
        components = self.pieces.indices[spans(starts, sizes)]
        return components, self.uses.data[places].repeat(sizes), sizes


@dataclass(frozen=True)
class _Transposed:
    uses: sparse.csc_array
    pieces: sparse.csc_array

    def __matmul__(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.pieces @ (self.uses @ values))


def _greatest_in_rows(matrix: sparse.csr_array, of_column: Floats) -> Floats:
    greatest, valued = np.full(matrix.shape[0], -np.inf), of_column > -np.inf
    for rows in in_parts(matrix.indptr[1:]):
        starts = matrix.indptr[rows.start : rows.stop + 1]
        columns = matrix.indices[starts[0] : starts[-1]]
        if len(places := np.flatnonzero(valued.take(columns))):
            firsts = places.searchsorted(starts - starts[0])
            filled = np.flatnonzero(np.diff(firsts))
            values = of_column.take(columns[places])
            greatest[rows.start + filled] = np.maximum.reduceat(values, firsts[filled])
    return greatest


def _greatest_in_columns(matrix: sparse.csr_array, of_row: Floats) -> Floats:
    valued = np.flatnonzero(of_row > -np.inf)
    starts = matrix.indptr[valued].astype(np.intp)
    sizes, greatest = matrix.indptr[valued + 1] - starts, np.full(matrix.shape[1], -np.inf)
    for part in in_parts(sizes.cumsum()):
        columns = matrix.indices[spans(starts[part], sizes[part])]
        np.maximum.at(greatest, columns, of_row[valued[part]].repeat(sizes[part]))
    return greatest
