"""Every path that a probe takes or lately took, each held once.

Rows are only appended, so a `Paths` that was handed out earlier stays true without a copy.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
from scipy import sparse

from faultd.arrays import Floats, Indices, Mask, in_parts
from faultd.topology.keys import Keys
from faultd.topology.pieces import Numbering, SharesBuilder
from faultd.topology.shares import Shares

_ENTRIES_AT_ONCE = 500_000


class PathTable:
    keys: Keys  # a key is the same for the same path in any run
    _builder: SharesBuilder
    _numbering: Numbering

    def __init__(self, shares: Shares, component_keys: Keys) -> None:
        self._component_keys = component_keys
        self._start_with(shares, shares.with_values(_weights(shares.uses.data)) @ component_keys)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def shares(self) -> Shares:
        return self._builder.shares

    def add(self, shares: sparse.csr_array) -> Indices:
        """The row of each of these paths."""
        layout = _weights(shares.data), shares.indices, shares.indptr
        keys = np.asarray(sparse.csr_array(layout, shares.shape) @ self._component_keys)
        rows, new = self._numbering.number(keys)
        if len(new):
            self._builder.append(shares[new])
            self.keys = np.append(self.keys, keys[new])
        return rows

    def add_all(self, blocks: Iterable[sparse.csr_array]) -> Indices:
        """The same for many matrices. They are joined first, as each addition has its cost."""
        rows, waiting = [], []
        for block in blocks:
            waiting.append(block)
            if sum(each.nnz for each in waiting) > _ENTRIES_AT_ONCE:
                rows.append(self.add(sparse.vstack(waiting, format="csr")))
                waiting.clear()
        rows += [self.add(sparse.vstack(waiting, format="csr"))] if waiting else []
        return np.concatenate(rows)

    def add_spelt_out(self, paths: Sequence[Mapping[int, float]]) -> Indices:
        columns = np.fromiter(chain.from_iterable(paths), np.int32)
        shares = np.fromiter(chain.from_iterable(path.values() for path in paths), np.float64)
        layout = shares, columns, np.cumsum([0, *map(len, paths)])
        return self.add(sparse.csr_array(layout, (len(paths), len(self._component_keys))))

    def has_more(self, rows: Indices, others: Indices) -> Mask:
        """For each pair of paths, whether the first crosses something that the other does not."""
        (rows, others), pair = np.unique([rows, others], axis=1, return_inverse=True)
        ends, more = self.shares.lengths[rows].cumsum(), np.zeros(len(rows), bool)
        for part in in_parts(ends):
            own = self.shares[rows[part]]
            more[part] = np.diff(own.multiply(self.shares[others[part]]).indptr) < np.diff(
                own.indptr
            )
        return more[pair]

    def keep_only(self, rows: Indices) -> None:
        """These rows become rows 0, 1, 2 and so on."""
        uses = self.shares.uses[rows]
        used = np.unique(uses.indices)
        self._start_with(Shares(uses[:, used], self.shares.pieces[used]), self.keys[rows])

    def _start_with(self, shares: Shares, keys: Keys) -> None:
        self.keys = keys
        self._builder, self._numbering = SharesBuilder(shares), Numbering(keys)


def _weights(shares: Floats) -> Keys:
    """Odd, so that no bit of a component's key is lost."""
    return np.rint(shares * 997).astype(np.uint64) * 2 + 1
