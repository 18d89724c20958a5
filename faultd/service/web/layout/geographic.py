"""Nodes at their coordinates, in the Mercator projection, which the page's coastline shares."""

import numpy as np
from scipy import sparse

from faultd.arrays import Floats
from faultd.service.web.layout.spacing import spaced

_MAX_GAP_DEGREES = 2  # so that a crowded node stays near its town
_MAX_LATITUDE = 85  # the projection has no poles
_MAX_NODES_A_SITE = 12  # on average; with more, the inside of a site is what there is to see
_SETTLING_ROUNDS = 40


def geographic_places(graph: sparse.csr_array, degrees: Floats) -> Floats | None:
    """`degrees` is (nodes, 2): latitude and longitude, or NaN. None if too few are known."""
    known = np.isfinite(degrees).all(axis=1)
    sites = len(np.unique(degrees[known], axis=0))
    if known.mean() < 0.5 or sites < max(2, len(degrees) / _MAX_NODES_A_SITE):
        return None
    latitude = np.radians(degrees[known, 0].clip(-_MAX_LATITUDE, _MAX_LATITUDE))
    placed = np.flatnonzero(known)
    fixed = np.column_stack(
        [
            _unwrapped(degrees[known, 1], graph[placed][:, placed]),
            -np.degrees(np.arcsinh(np.tan(latitude))),
        ]
    )

    # A node without coordinates settles at the mean of its neighbours.
    places = np.tile(fixed.mean(axis=0), (len(degrees), 1))
    places[known] = fixed
    neighbours = graph.sum(axis=1)[:, None]
    loose = ~known & (neighbours[:, 0] > 0)
    for _ in range(_SETTLING_ROUNDS):
        places[loose] = (graph @ places)[loose] / neighbours[loose]
    extent = float(np.ptp(fixed, axis=0).max()) or 1
    return spaced(places, min(extent / (4.5 * len(places) ** 0.5 + 6), _MAX_GAP_DEGREES))


def _unwrapped(longitudes: Floats, graph: sparse.csr_array) -> Floats:
    """Cut the globe in the gap between nodes that the fewest links cross, and then the widest.

    A link takes the shorter way round. The page draws one that is cut as leaving by both edges.
    """
    ordered = np.unique(longitudes)
    gaps = np.diff(ordered, prepend=ordered[-1] - 360)  # each is to the west of its longitude
    west, east = np.sort(longitudes[np.array(graph.nonzero())], axis=0)
    is_direct = east - west <= 180
    steps = np.zeros(len(ordered) + 1)
    np.add.at(steps, np.searchsorted(ordered, west) + 1, np.where(is_direct, 1, -1))
    np.add.at(steps, np.searchsorted(ordered, east) + 1, np.where(is_direct, -1, 1))
    crossings = np.count_nonzero(~is_direct) + steps.cumsum()[:-1]
    first = ordered[np.lexsort((-gaps, crossings))[0]]
    return np.where(longitudes < first, longitudes + 360, longitudes)
