"""The kinds of array that the numerical code passes round, and ranges of positions in them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Codes = NDArray[np.int8]


def spans(starts: Indices, lengths: Indices) -> Indices:
    """The ranges with these starts and lengths, one after another."""
    places: Indices = (starts - lengths.cumsum() + lengths).repeat(lengths)
    places += np.arange(len(places))
    return places
