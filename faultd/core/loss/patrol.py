"""Packets for a network in which nothing is suspected, spread evenly over its components."""

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.loss.onsets import Onsets
from faultd.topology.paths import Paths

PATROL_PACKETS = 20  # in one request, which take 0.3 s
_MOST_ODDS = 1e-3  # beyond these, it is for the selector to choose
_MOST_FOLLOWED = 64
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


def follow_ups(
    paths: Paths, onsets: Onsets, available: Mask, count: int, times_usual: float
) -> Indices:
    """Probes across the components where a train is likeliest to meet a fault that has just begun.

    One lost packet is too little to solve for, but it raises those odds several times over.
    """
    odds = onsets.odds_by_rate
    odds *= np.minimum(1, _MOST_ODDS / (odds.sum(1, keepdims=True) + 1e-300))
    missed = (1 - onsets.rates) ** PATROL_PACKETS
    chances = odds @ (1 - missed)
    usual = times_usual * np.partition(chances, len(chances) // 2)[len(chances) // 2]
    worth = (paths.shares @ np.maximum(chances - usual, 0))[paths.of_probe] * available
    probes = np.flatnonzero(worth)
    probes = probes[np.argsort(-worth[probes], kind="stable")[:_MOST_FOLLOWED]]
    if not len(probes):
        return probes
    rows = paths.shares[paths.of_probe[probes]]
    components, column = np.unique(rows.indices, return_inverse=True)
    shares, odds, chosen = np.zeros((len(probes), len(components))), odds[components], list[int]()
    shares[np.arange(len(probes)).repeat(np.diff(rows.indptr)), column] = rows.data
    while len(chosen) < count:
        worth = shares @ np.maximum(odds @ (1 - missed) - usual, 0)
        if not worth[best := int(worth.argmax())]:
            break
        chosen.append(best)
        odds *= missed ** shares[best, :, None]
        shares[best] = 0
    return probes[chosen]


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
