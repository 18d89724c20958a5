"""Spells a probe's two ways out as its path: its share of each component that it depends on."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from faultd.core.routing.graph import Graph, one_spelling
from faultd.core.routing.ways import BACK, OUT, Forwarding, Way, round_trip
from faultd.topology.model import Probe
from faultd.topology.names import agent_component


class Speller:
    def __init__(self, graph: Graph, probes: Sequence[Probe]) -> None:
        self._graph, self._inventory, self._probes = graph, graph.topology, probes

    @cached_property
    def as_filed(self) -> Forwarding:
        return Forwarding(self._graph)

    def target(self, number: int, follow: bool) -> int:
        """The node that a probe goes to, or -1. For a listed path over links, its address tells."""
        graph, inventory, probe = self._graph, self._inventory, self._probes[number]
        if probe.to is not None:
            return inventory.component_index[probe.to]
        if not follow or probe.target is None:
            return -1
        path = inventory.path(number) - graph.node_count
        if not ((path >= 0) & (path < len(inventory.links))).any():
            return -1
        address = one_spelling(probe.target)
        return graph.node_by_address.get(address, self._node_by_agent_address.get(address, -1))

    def path(self, number: int, out: Way, back: Way) -> dict[int, float]:
        graph, probe = self._graph, self._probes[number]
        source = graph.node_of_agent.get(probe.agent or "", -1)
        path = round_trip(graph, source, out, back) | self._beside_the_route(number, source)
        if probe.link and not self.ends_on_own_link(number, out):
            link = self._inventory.component_index[probe.link]  # it still needs that one's carrier
            whole = (link,) if len(graph.bundle_of(link)) == 1 else ()
            path |= dict.fromkeys((*whole, *graph.causes_of(link)), 1.0)
        return path

    def ends_on_own_link(self, ping: int, out: Way) -> bool:
        arriving = self._graph.arcs_by_address[self._probes[ping].target or ""]
        return bool(out) and out[-1][0] in arriving

    def _beside_the_route(self, number: int, source: int) -> dict[int, float]:
        """What a probe depends on wherever it goes: its agents, and what its `path` adds."""
        probe, index = self._probes[number], self._inventory.component_index
        if probe.mesh or probe.link:
            agents = filter(None, (probe.agent, probe.peer))
            return {index[agent_component(agent)]: 1.0 for agent in agents}
        components, shares = self._inventory.paths.components(number)
        route: Iterable[int] = range(self._graph.routed_count)
        if probe.to is not None:
            ways = (self.as_filed.way(source, index[probe.to], leg) for leg in (OUT, BACK))
            route = round_trip(self._graph, source, *ways)
        listed = zip(components.tolist(), shares.tolist(), strict=True)
        return {component: share for component, share in listed if component not in route}

    @cached_property
    def _node_by_agent_address(self) -> dict[str, int]:
        nodes, agents = self._graph.node_of_agent, self._inventory.agents
        hosts = ((a, address) for a in agents if a.node for address in (a.address, a.address6))
        return {one_spelling(address): nodes[agent.id] for agent, address in hosts if address}
