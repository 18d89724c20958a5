"""Moves apart nodes that would hide each other."""

import numpy as np
from scipy.spatial import KDTree

from faultd.arrays import Floats

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_ROUNDS = 30
_MAX_MOVES = 40_000  # nodes times rounds, which bounds the time


def spaced(places: Floats, gap: float) -> Floats:
    """A node with no other within `gap` stays where it is."""
    places = _fanned_out(places, gap)
    neighbours = [2, 3][: len(places) - 1]  # the nearest is the node itself
    for _ in range(min(_ROUNDS, _MAX_MOVES // len(places))):
        distances, nearest = KDTree(places).query(places, k=neighbours)
        push = np.maximum(gap - distances, 0) / (2 * distances + 1e-12)  # (nodes, neighbours)
        places = places + ((places[:, None] - places[nearest]) * push[..., None]).sum(axis=1)
    return places


def _fanned_out(places: Floats, gap: float) -> Floats:
    """Nodes in the very same place have no direction to part in, so they go on a spiral."""
    _, site = np.unique(np.round(places / gap, 2), axis=0, return_inverse=True)
    order = np.argsort(site.ravel(), kind="stable")
    sites = site.ravel()[order]
    turn = np.empty(len(places))
    turn[order] = np.arange(len(places)) - np.searchsorted(sites, sites)
    directions = np.column_stack([np.cos(turn * _GOLDEN_ANGLE), np.sin(turn * _GOLDEN_ANGLE)])
    return np.asarray(places + 0.6 * gap * np.sqrt(turn)[:, None] * directions)
