"""A mesh on its network: which far ends each agent can reach, and what the probes there cross.

A *stop* numbers a far end by its path: a node's position, or the count of nodes plus the position
of the agent that answers. All of one agent's probes to one stop share a path.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import sparse

from faultd.arrays import Indices, Mask
from faultd.topology.forwarding import RoutingModel, routing_for
from faultd.topology.inventory import Inventory
from faultd.topology.mesh import FarEnd, Mesh, Series
from faultd.topology.model import NOTHING, Probe
from faultd.topology.names import agent_component
from faultd.topology.schema import AgentEntry

Chosen = Mapping[Series, Sequence[FarEnd]]  # some of one agent's probes


class RoutedMesh:
    def __init__(self, mesh: Mesh, inventory: Inventory) -> None:
        self.mesh, self.inventory = mesh, inventory
        self.agents = list(mesh.agents.values())
        index, node_count = inventory.index, len(inventory.nodes)
        self._stop_of_peer = {agent: node_count + n for n, agent in enumerate(mesh.agents)}
        homes = [index[agent.node] for agent in self.agents]
        self.node_of_stop = np.array([*range(node_count), *homes], np.intp)
        peers = [index[agent_component(agent)] for agent in mesh.agents]
        self._peer_of_stop = np.array([-1] * node_count + peers, np.intp)

    @cached_property
    def routing(self) -> RoutingModel:
        return routing_for(self.inventory)

    def in_reach(self, agent: AgentEntry) -> Mask:
        """Of the nodes."""
        home = self.inventory.index[agent.node]
        return np.asarray(self.routing.between(home, home).distances(home) >= 0)

    def everything_of(self, agent: AgentEntry) -> Chosen:
        planned = {series: series.far_ends_of(agent) for series in self.mesh.series}
        if not any(planned.values()) or (in_reach := self.in_reach(agent)).all():
            return planned
        return {
            series: list(compress(far_ends, in_reach[self.node_of_stop[self.stops(far_ends)]]))
            for series, far_ends in planned.items()
        }

    def stops(self, far_ends: Sequence[FarEnd]) -> Indices:
        nodes, peers = self.inventory.index, self._stop_of_peer
        return np.array([peers[f.peer] if f.peer else nodes[f.node] for f in far_ends], np.intp)

    def round_trips(self, agent: AgentEntry, stops: Indices) -> sparse.csr_array:
        """(stops, components), with an empty row where there is no way."""
        index, width = self.inventory.index, len(self.inventory.components)
        if not len(stops):
            return sparse.csr_array((0, width))
        nodes, rows = np.unique(self.node_of_stop[stops], return_inverse=True)
        found = self.routing.round_trips(index[agent.node], nodes)
        shares = sparse.csr_array((found.data, found.indices, found.indptr), (len(nodes), width))
        reached = np.flatnonzero(np.diff(shares.indptr)[rows])
        own, peers = index[agent_component(agent.id)], self._peer_of_stop[stops]
        answered = reached[(peers[reached] >= 0) & (peers[reached] != own)]
        places = np.append(reached, answered), np.append([own] * len(reached), peers[answered])
        agents = sparse.csr_array((np.ones(len(places[0])), places), (len(stops), width))
        return sparse.csr_array(shares[rows] + agents)


def probes_of(agent: str, chosen: Chosen) -> Iterator[Probe]:
    for series, far_ends in chosen.items():
        entry, name = series.entry, series.entry.name or series.entry.kind
        kind, limits = entry.kind, (entry.max_rtt_ms, entry.valid_for_s, entry.model, name)
        for far_name, node, target, peer, spared in far_ends:
            start, rest = f"{agent}>{far_name}", (entry.passive or spared, *limits, node, peer)
            for ending, params in series.flows:
                yield Probe(start + ending, agent, kind, target, params or NOTHING, *rest)
