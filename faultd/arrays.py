"""The kinds of array that the numerical code passes round, and ranges of positions in them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Codes = NDArray[np.int8]
Number = TypeVar("Number", np.intp, np.float64)

_ENTRIES_AT_ONCE = 100_000  # which bounds the memory of a pass, and keeps it in the cache


def in_parts(ends: NDArray[np.integer]) -> Iterator[slice]:
    """Of ranges that lie end to end, and end at these positions, a few at a time."""
    total = int(ends[-1]) if len(ends) else 0
    if total <= _ENTRIES_AT_ONCE:
        return iter([slice(0, len(ends))])
    cuts = ends.searchsorted(np.arange(_ENTRIES_AT_ONCE, total, _ENTRIES_AT_ONCE))
    return (slice(*edges) for edges in pairwise([0, *np.unique(cuts).tolist(), len(ends)]))


def spans(starts: Indices, lengths: Indices) -> Indices:
    """The ranges with these starts and lengths, one after another."""
    places: Indices = (starts - lengths.cumsum() + lengths).repeat(lengths)
    places += np.arange(len(places))
    return places


def distinct(keys: NDArray[Number]) -> NDArray[Number]:
    """Sorted and without repeats, several times faster than `np.unique`, which hashes."""
    keys, is_new = np.sort(keys), np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:])
    return keys[is_new]
