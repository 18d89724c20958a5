"""Rings of samples, one row a probe. They are most of a large daemon's memory."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Indices

_SLOTS_AT_ONCE = 16  # a cache line of float32

_Entry = TypeVar("_Entry", bound=np.generic)


class Renumbering(NamedTuple):
    """Where the rows of one set of probes go in the next."""

    probe_count: int
    probes: Indices
    from_probes: Indices

    def apply(self, ring: NDArray[_Entry], blank: float) -> NDArray[_Entry]:
        """In place, so that a reload needs no second ring. No view of `ring` may be alive."""
        slots = ring.shape[1]
        ring.resize((max(self.probe_count, len(ring)), slots), refcheck=False)
        for first in range(0, slots, _SLOTS_AT_ONCE):
            part = slice(first, first + _SLOTS_AT_ONCE)
            ring[self.probes, part] = ring[self.from_probes, part]
        ring.resize((self.probe_count, slots), refcheck=False)
        is_new = np.ones(self.probe_count, bool)
        is_new[self.probes] = False
        ring[is_new] = blank
        return ring
