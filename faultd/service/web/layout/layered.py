"""A fabric in rows: hosts, then leaves, then spines and whatever is above them.

A fabric is told by its twins, nodes that have the same neighbours: the leaves of one pod, or the
spines of one plane.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from faultd.arrays import Floats, Indices, Mask

_MAX_ROWS = 6
_LEAST_TWINS = 1 / 3  # of the switches; in a small fabric only the leaves have twins
_HEIGHT = 0.55  # of the width


def layered_places(graph: sparse.csr_array) -> Floats | None:
    """None unless the network is a fabric."""
    hosts = graph.sum(axis=1) == 1
    switches = _without_peer_links(_only(graph, ~hosts))
    uplinks = switches.sum(axis=1)
    _, family, sizes = np.unique(
        _neighbour_marks(switches), return_inverse=True, return_counts=True
    )
    twins = (sizes[family] > 1) & (uplinks > 1)
    if twins.sum() < max(4, (~hosts).sum() * _LEAST_TWINS):
        return None
    with_hosts = np.isin(family, family[graph @ hosts > 0]) & ~hosts
    usual = np.median(uplinks[twins])
    with_few_links = ((uplinks < usual) | (uplinks == usual) & twins) & ~hosts
    for leaves in (with_hosts, with_few_links):
        if (rows := _rows(switches, leaves, hosts)) is not None:
            return _arranged(graph, rows, family)
    return None


def _only(graph: sparse.csr_array, kept: Mask) -> sparse.csr_array:
    keep = sparse.diags_array(kept.astype(np.float64))
    return sparse.csr_array(keep @ graph @ keep)


def _neighbour_marks(graph: sparse.csr_array) -> Floats:
    """Equal for nodes with equal neighbours: a sum of random whole numbers, which is exact."""
    marks = np.random.default_rng(0).integers(2**36, size=graph.shape[0])
    return np.asarray(graph @ marks.astype(np.float64))


def _without_peer_links(graph: sparse.csr_array) -> sparse.csr_array:
    """A link within a pair of switches, as for MLAG, would hide that they are twins."""
    marks = _neighbour_marks(sparse.csr_array(graph + sparse.eye_array(graph.shape[0])))
    starts, ends = graph.nonzero()
    kept = marks[starts] != marks[ends]
    return sparse.csr_array((np.ones(kept.sum()), (starts[kept], ends[kept])), shape=graph.shape)


def _rows(switches: sparse.csr_array, leaves: Mask, hosts: Mask) -> Indices | None:
    """Each node's row, from -1 for hosts upwards; None if the links do not run between rows."""
    if not leaves.any():
        return None
    hops = csgraph.dijkstra(switches, indices=np.flatnonzero(leaves), min_only=True)
    rows = np.where(hosts | np.isinf(hops), -1, hops).astype(np.intp)
    starts, ends = switches.nonzero()
    sideways = np.mean(rows[starts] == rows[ends])
    return rows if sideways <= 0.05 and rows.max() < _MAX_ROWS else None


def _arranged(graph: sparse.csr_array, rows: Indices, family: Indices) -> Floats:
    """Leaves stand beside their twins, and all others near the mean of their placed neighbours."""
    x, placed = np.zeros(len(rows)), np.zeros(len(rows))
    _, eldest = np.unique(family, return_index=True)
    widest = np.bincount(rows + 1).max()
    for row in [0, -1, *range(1, rows.max() + 1)]:
        members = np.flatnonzero(rows == row)
        pull = graph @ x / np.maximum(graph @ placed, 1) if row else eldest[family]
        members = members[np.argsort(pull[members].round(9), kind="stable")]
        width = (len(members) / widest) ** 0.15  # a short row is drawn a little narrower
        x[members] = ((np.arange(len(members)) + 0.5) / max(len(members), 1) - 0.5) * width
        placed[members] = 1
    levels = np.maximum(rows, -0.5)  # hosts hang close under their leaves
    return np.column_stack([x, -levels / max(np.ptp(levels), 1) * _HEIGHT])
