"""Columns of per-probe state, packed into the rows in which it is saved."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BLOCK_ROWS = 4096  # they stay in the processor's cache from one column to the next


def pack_rows(columns: Mapping[str, NDArray[Any]]) -> NDArray[np.void]:
    """One field for each column. All have the same length."""
    layout = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    rows = np.empty(len(next(iter(columns.values()))), layout)
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        for name, column in columns.items():
            rows[name][block] = column[block]
    return rows
