"""Nodes at their coordinates, in the Mercator projection, which the page's coastline shares."""

import numpy as np
from scipy import sparse

from faultd.arrays import Floats

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_MAX_LATITUDE = 85  # the projection has no poles
_MAX_NODES_A_SITE = 12  # on average; with more, the inside of a site is what there is to see
_SETTLING_ROUNDS = 40


def geographic_places(graph: sparse.csr_array, degrees: Floats) -> Floats | None:
    """`degrees` is (nodes, 2): latitude and longitude, or NaN. None if too few are known."""
    known = np.isfinite(degrees).all(axis=1)
    sites = len(np.unique(degrees[known], axis=0))
    if known.mean() < 0.5 or sites < max(2, len(known) / _MAX_NODES_A_SITE):
        return None
    latitude = np.radians(degrees[known, 0].clip(-_MAX_LATITUDE, _MAX_LATITUDE))
    fixed = np.column_stack(
        [_unwrapped(degrees[known, 1]), -np.degrees(np.arcsinh(np.tan(latitude)))]
    )

    # A node without coordinates settles at the mean of its neighbours.
    places = np.tile(fixed.mean(axis=0), (len(known), 1))
    places[known] = fixed
    neighbours = graph.sum(axis=1)[:, None]
    loose = ~known & (neighbours[:, 0] > 0)
    for _ in range(_SETTLING_ROUNDS):
        places[loose] = (graph @ places)[loose] / neighbours[loose]
    return _fanned_out(places)


def _unwrapped(longitudes: Floats) -> Floats:
    """Cut the globe at the widest gap between nodes, so that a Pacific network stays whole."""
    ordered = np.sort(longitudes)
    gaps = np.diff(ordered, prepend=ordered[-1] - 360)
    return np.where(longitudes < ordered[gaps.argmax()], longitudes + 360, longitudes)


def _fanned_out(places: Floats) -> Floats:
    """Nodes that share a place go on a small spiral round it."""
    step = np.ptp(places, axis=0).max() / (12 * np.sqrt(len(places)))
    _, site = np.unique(np.round(places / (step / 10)), axis=0, return_inverse=True)
    order = np.argsort(site.ravel(), kind="stable")
    sites = site.ravel()[order]
    turn = np.empty(len(places))
    turn[order] = np.arange(len(places)) - np.searchsorted(sites, sites)
    angle = turn * _GOLDEN_ANGLE
    offsets = step * np.sqrt(turn)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return np.asarray(places + offsets)
