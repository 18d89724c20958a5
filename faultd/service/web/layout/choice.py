"""Picks the layout that suits the network."""

import re
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from faultd.arrays import Floats
from faultd.service.web.layout.free import free_places
from faultd.service.web.layout.geographic import geographic_places
from faultd.service.web.layout.layered import layered_places
from faultd.topology.model import Node, Topology


class Layout(NamedTuple):
    kind: Literal["geographic", "layered", "free"]
    nodes: list[Node]
    places: Floats  # (nodes, 2), with y pointing down


def lay_out(topology: Topology) -> Layout:
    # Sorting makes the result independent of the file's order.
    nodes = sorted(topology.nodes, key=lambda node: (_natural(node.id), node.id))
    position = {node.id: index for index, node in enumerate(nodes)}
    ends = np.array([position[end] for link in topology.links for end in link.ends], np.intp)
    one_way = sparse.csr_array(
        (np.ones(len(ends) // 2), (ends[::2], ends[1::2])), shape=(len(nodes), len(nodes))
    )
    graph = sparse.csr_array(one_way + one_way.T)
    graph.data[:] = 1  # parallel links count once

    degrees = np.array([(node.lat, node.lon) for node in nodes], np.float64)
    if (places := geographic_places(graph, degrees)) is not None:
        return Layout("geographic", nodes, places)
    if (places := layered_places(graph)) is not None:
        return Layout("layered", nodes, places)
    return Layout("free", nodes, free_places(graph))


def _natural(name: str) -> str:
    """Sorts leaf2 before leaf10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)
