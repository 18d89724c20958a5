"""A layout in which distances on the page follow distances in hops.

It starts from pivot MDS (Brandes and Pich) and lowers the stress, the sum of
w_ij (|x_i - x_j| - d_ij)² with w_ij = 1 / d_ij², by majorisation (Gansner, Koren and North).
In a large network, j runs only over i's neighbours and a few far-flung pivots.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from faultd.arrays import Floats, Indices
from faultd.service.web.layout.spacing import spaced

Points = NDArray[np.complex128]  # x + iy

_MAX_PAIRS = 150_000  # nodes times pivots; with the rounds, this fixes the time
_MIN_PIVOTS = 12
_ROUNDS = 80
_GAP = 0.45  # between nodes, in hops


def free_places(graph: sparse.csr_array) -> Floats:
    count = graph.shape[0]
    if count < 3:
        return np.column_stack([np.arange(count), np.zeros(count)])
    pivots, hops = _pivots(graph, min(count, max(_MIN_PIVOTS, _MAX_PAIRS // count)))
    points = _relaxed(graph, pivots, hops, _projected(hops))
    # Screens are wide, so the long axis is laid flat.
    points -= points.mean()
    points *= np.exp(-0.5j * np.angle((points**2).sum()))
    return spaced(np.column_stack([points.real, points.imag]), _GAP)


def _pivots(graph: sparse.csr_array, wanted: int) -> tuple[Indices, Floats]:
    """Each is the node furthest from those before it. The hops are (nodes, pivots)."""
    pivots, columns = [], []
    nearest = np.full(graph.shape[0], np.inf)
    for _ in range(wanted):
        pivots.append(int(nearest.argmax()))
        columns.append(csgraph.dijkstra(graph, indices=pivots[-1:])[0])
        nearest = np.minimum(nearest, columns[-1])
    hops = np.column_stack(columns)
    joined = np.isfinite(hops)
    return np.array(pivots), np.where(joined, hops, hops[joined].max() + 1)


def _projected(hops: Floats) -> Points:
    squares = hops**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    _, axes = np.linalg.eigh(centred.T @ centred)
    points = centred @ (axes[:, -1] + 1j * axes[:, -2])
    points *= hops.max() / 2 / max(np.abs(points).max(), 1e-9)
    # Nodes at equal distances from every pivot would otherwise never part.
    nudges = np.exp(2j * np.pi * np.random.default_rng(0).random(len(points)))
    return np.asarray(points + 0.1 * nudges)


def _relaxed(graph: sparse.csr_array, pivots: Indices, hops: Floats, points: Points) -> Points:
    """x_i becomes the weighted mean over j of x_j + d_ij (x_i - x_j) / |x_i - x_j|."""
    stands_for = min(len(points) / len(pivots), 4)  # a pivot speaks for the nodes round it
    weights = np.where(hops > 1, stands_for / np.maximum(hops, 1) ** 2, 0)  # (nodes, pivots)
    pushes = weights * hops
    totals = weights.sum(axis=1) + graph.sum(axis=1) + 1e-9
    starts, ends = graph.nonzero()
    for _ in range(_ROUNDS):
        apart = points[:, None] - points[pivots]
        push = pushes / (np.abs(apart) + 1e-9)
        sums = points * push.sum(axis=1) + (weights - push) @ points[pivots]
        along = points[starts] - points[ends]
        np.add.at(sums, starts, points[ends] + along / (np.abs(along) + 1e-9))
        points = 0.2 * points + 0.8 * sums / totals  # undamped, all moving at once can oscillate
    return points
