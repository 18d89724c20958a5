"""Which routes a network's routing protocol allows: a link-state one, or a BGP fabric's."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy import sparse

from faultd.arrays import Indices
from faultd.topology.fabric import hosts_of
from faultd.topology.model import Component, Link, Node
from faultd.topology.routing import FOREIGN_AREA_PENALTY, ShortestPaths
from faultd.topology.schema import LEVEL_2, OSPF_BACKBONE, RoutingProtocol


class Network(Protocol):
    """What routing needs of a topology."""

    @property
    def components(self) -> Sequence[Component]: ...
    @property
    def nodes(self) -> Sequence[Node]: ...
    @property
    def links(self) -> Sequence[Link]: ...
    @property
    def routing(self) -> RoutingProtocol: ...


class RoutingModel(ABC):
    @abstractmethod
    def between(self, source: int, target: int) -> ShortestPaths:
        """The routes that these two nodes may use."""

    def round_trips(self, source: int, targets: Indices) -> sparse.csr_array:
        """(targets, nodes + links + shared risks). A target out of reach has an empty row."""
        alike: dict[ShortestPaths, list[int]] = defaultdict(list)
        for position, target in enumerate(targets.tolist()):
            alike[self.between(source, target)].append(position)
        if len(alike) <= 1:
            return next(iter(alike), self.between(source, source)).round_trips(source, targets)
        blocks = [routes.round_trips(source, targets[places]) for routes, places in alike.items()]
        order = np.argsort(np.concatenate(list(alike.values())))
        return sparse.csr_array(sparse.vstack(blocks, format="csr"))[order]


def routing_for(topology: Network, penalties: Indices | None = None) -> RoutingModel:
    """An arc with one of the `penalties` is used only if the protocol allows no way round it."""
    if penalties is None:
        penalties = np.zeros(2 * len(topology.links), np.intp)
    return (_Fabric if topology.routing == "bgp" else _LinkState)(topology, penalties)


class _LinkState(RoutingModel):
    """OSPF and IS-IS. Two nodes that share an area stay inside it. Any other route goes through
    their own areas and the backbone. A link without an area is open to all."""

    def __init__(self, network: Network, penalties: Indices) -> None:
        self._network, self._penalties = network, penalties
        areas_of: dict[str, set[str]] = defaultdict(set)
        if len({link.area for link in network.links} - {None}) > 1:
            for link in network.links:
                for end in link.ends if link.area else ():
                    areas_of[end].add(link.area or "")
        self._areas_of = [frozenset(areas_of[n.id]) for n in network.nodes] if areas_of else None
        self._within: dict[frozenset[str] | None, ShortestPaths] = {}

    def between(self, source: int, target: int) -> ShortestPaths:
        allowed = None
        if self._areas_of:
            ours, theirs = self._areas_of[source], self._areas_of[target]
            shared = ours & theirs  # of which IS-IS prefers level 1, whatever it costs
            allowed = shared - {LEVEL_2} or shared or ours | theirs | {OSPF_BACKBONE, LEVEL_2}
        if allowed not in self._within:
            network = self._network
            is_foreign = [bool(allowed and k.area and k.area not in allowed) for k in network.links]
            penalties = self._penalties + FOREIGN_AREA_PENALTY * np.repeat(is_foreign, 2)
            self._within[allowed] = ShortestPaths(
                network.components, network.nodes, network.links, penalties.astype(np.intp)
            )
        return self._within[allowed]


class _Fabric(RoutingModel):
    """eBGP in a data centre. A leaf carries only its own traffic, and that of its hosts."""

    def __init__(self, network: Network, penalties: Indices) -> None:
        nodes, links = network.nodes, network.links
        hosts = hosts_of(nodes, links)
        self._routes = ShortestPaths(network.components, nodes, links, penalties, hosts)

    def between(self, source: int, target: int) -> ShortestPaths:
        return self._routes
