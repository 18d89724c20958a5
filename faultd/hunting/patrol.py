"""Packets for a network in which nothing is suspected, spread evenly over its components."""

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.topology.paths import Paths

_ROUNDS = 6
_GOLDEN = (5**0.5 - 1) / 2  # its multiples fall more evenly than chance would


def even_weights(paths: Paths, probes: Mask) -> Floats:
    """Each probe's share of the packets, to raise the sum of the logs of each component's."""
    on_path = np.bincount(paths.of_probe[probes], minlength=paths.shares.shape[0])
    weights = on_path / max(on_path.sum(), 1)
    for _ in range(_ROUNDS):
        covered = paths.shares.T @ weights
        weights = weights * (paths.shares @ (1 / np.maximum(covered, 1e-12)))
        weights /= max(weights.sum(), 1e-300)
    shares: Floats = (weights / np.maximum(on_path, 1))[paths.of_probe] * probes
    return shares


class Patrol:
    def __init__(self) -> None:
        self._ends = np.zeros(0)
        self._turn = 0

    def plan(self, paths: Paths, probes: Mask) -> None:
        self._ends = even_weights(paths, probes).cumsum()

    def next_probes(self, count: int, available: Mask) -> Indices:
        """Up to `count`; a probe that is not available loses its turn."""
        chosen: dict[int, None] = {}
        for _ in range(4 * count if self._ends.any() else 0):
            if len(chosen) == count:
                break
            self._turn += 1
            probe = int(self._ends.searchsorted(self._turn * _GOLDEN % 1 * self._ends[-1], "right"))
            if available[probe]:
                chosen[probe] = None
        return np.array(list(chosen), np.intp)
