"""Every path that a probe takes or lately took, each held once.

Rows are only appended, so a `Paths` that was handed out earlier stays true without a copy.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from faultd.arrays import Indices
from faultd.topology.keys import Keys

_ROOM = 4  # times what is in use; memory that is never written costs nothing
_ROWS_AT_ONCE = 4096


class PathTable:
    def __init__(self, shares: sparse.csr_array, component_keys: Keys) -> None:
        self._component_keys = component_keys
        self._row_of_key: dict[int, int] | None = None
        self._start_with(shares, self._keys_of(shares))

    def __len__(self) -> int:
        return len(self.keys)

    def add(self, shares: sparse.csr_array) -> Indices:
        """The row of each of these paths."""
        keys = self._keys_of(shares)
        if self._row_of_key is None:
            self._row_of_key = dict(zip(self.keys.tolist(), range(len(self)), strict=True))
        rows, new = [], list[int]()
        for position, key in enumerate(keys.tolist()):
            rows.append(row := self._row_of_key.setdefault(key, len(self) + len(new)))
            if row == len(self) + len(new):
                new.append(position)
        if new:
            self._append(shares[np.array(new)].sorted_indices(), keys[new])
        return np.array(rows, np.intp)

    def add_spelt_out(self, paths: Sequence[Mapping[int, float]]) -> Indices:
        columns = np.fromiter(chain.from_iterable(paths), np.int32)
        shares = np.fromiter(chain.from_iterable(path.values() for path in paths), np.float64)
        layout = shares, columns, np.cumsum([0, *map(len, paths)])
        return self.add(sparse.csr_array(layout, (len(paths), len(self._component_keys))))

    def keep_only(self, rows: Indices) -> None:
        """These rows become rows 0, 1, 2 and so on."""
        self._start_with(self.shares[rows], self.keys[rows])

    def _start_with(self, shares: sparse.csr_array, keys: Keys) -> None:
        self.shares, self.keys = shares, keys  # a key is the same for the same path in any run
        self._buffers: list[NDArray[Any]] = [shares.data, shares.indices, shares.indptr, keys]
        self._row_of_key = None

    def _append(self, shares: sparse.csr_array, keys: Keys) -> None:
        held = self.shares.data, self.shares.indices, self.shares.indptr, self.keys
        added = shares.data, shares.indices, shares.indptr[1:] + self.shares.nnz, keys
        views = []
        for number, (old, new) in enumerate(zip(held, added, strict=True)):
            if (size := len(old) + len(new)) > len(self._buffers[number]):
                self._buffers[number] = np.empty(_ROOM * size, old.dtype)
                self._buffers[number][: len(old)] = old
            self._buffers[number][len(old) : size] = new
            views.append(self._buffers[number][:size])
        # Given the views, scipy's constructor would copy them.
        self.shares = sparse.csr_array((len(views[3]), shares.shape[1]))
        self.shares.data, self.shares.indices, self.shares.indptr, self.keys = views

    def _keys_of(self, shares: sparse.csr_array) -> Keys:
        keys = np.empty(shares.shape[0], np.uint64)
        for first in range(0, len(keys), _ROWS_AT_ONCE):
            starts = shares.indptr[first : first + _ROWS_AT_ONCE + 1]
            span = slice(starts[0], starts[-1])
            odd_weights = np.rint(shares.data[span] * 997).astype(np.uint64) * 2 + 1
            running = np.zeros(len(odd_weights) + 1, np.uint64)
            np.cumsum(self._component_keys[shares.indices[span]] * odd_weights, out=running[1:])
            keys[first : first + _ROWS_AT_ONCE] = np.diff(running[starts - starts[0]])
        return keys
