"""What any observer could know, which decides whether a fault may be staged.

It has the topology file, the agents that can still reach the broker, and whatever they can ping or
trace. It reads the true routes, and is cautious: what it cannot be sure of, it does not count.
"""

from collections import Counter
from typing import NamedTuple

import networkx as nx

from faultd.simulation.forwarding import Flow, Way

LEAST_WITNESSES = 3
MOST_TWINS = 4  # with itself


class Sight(NamedTuple):
    """One probe's round trip."""

    agents: frozenset[str]  # that it needs
    out: Way
    back: Way
    is_flow: bool  # between two agents, so that no router answers it and both ways can be traced
    is_ipv6: bool
    crossed: frozenset[str]

    @property
    def target(self):
        return self.out.nodes[-1]


class Observer:
    """As the network is now. `others` break at the same instant, beside what is broken already."""

    def __init__(self, world, others=()):
        self._world, self._wiring, self._routers = world, world.network.wiring, world.routers
        broken = {c.component for c in world.judge.causes if not c.is_repaired}
        self._broken = broken | set(others)
        harms = self._routers.harms
        self._gone = {c for c in self._broken if c not in harms or harms[c].noticed_by}
        self._gone |= world.unplugged
        probes = (probe for probe in world.topology.probes if "size_bytes" not in probe.params)
        self._mesh = self._clear(
            self._sight(
                {probe.agent, probe.peer or probe.agent},
                *world.network.ways(probe.id),
                is_flow=bool(probe.peer),
                is_ipv6=(probe.target or "").count(":") > 1,
            )
            for probe in probes
        )

    def cut_off_by(self, component):
        """The routers that would be left outside the largest part of the network."""
        graph = self._graph_without(component)
        return set(graph) - max(nx.connected_components(graph), key=len)

    def splits_fabric(self, component):
        """Whether some two leaves would have no spine in common."""
        graph, leaves = self._graph_without(component), self._wiring.no_transit
        live = leaves & set(graph)
        return any(set(graph[a]).isdisjoint(graph[b]) for a in live for b in live)

    def traffic_shows(self, link, harm):
        """Whether enough probes, on ways that traces show, would suffer from a harm to a link."""
        witnesses = [
            sight
            for sight in self._sound(link, harm)
            if harm.is_ipv6 in (None, sight.is_ipv6)
            and link in sight.crossed
            and any(
                link in way.links
                and harm.leaving in (None, way.nodes[way.links.index(link)])
                and self._is_legible(way, link, sight.is_flow)
                for way in (sight.out, sight.back)[: 1 + sight.is_flow]
            )
        ]
        # Delay in pings to one router may be that router's CPU.
        is_forwarded = len({s.target for s in witnesses}) > 1 or any(s.is_flow for s in witnesses)
        return (
            len(witnesses) >= LEAST_WITNESSES
            and (is_forwarded or not harm.delay_ms)
            and len(self.twins(link, harm)) <= MOST_TWINS
        )

    def twins(self, component, harm):
        """The components that exactly the same probes cross, with itself."""
        sights = self._sound(component, harm)
        crossings = Counter(name for sight in sights for name in sight.crossed)
        own = [sight.crossed for sight in sights if component in sight.crossed]
        common = frozenset.intersection(*own) if own else ()
        return {component, *(name for name in common if crossings[name] == len(own))}

    def pings_show(self, component):
        """Whether, if it goes down, some ping that is answered now has no way round it."""
        graph, wiring = self._graph_without(component), self._wiring
        heard = self._heard(graph)
        agents = set()
        for sight in self._mesh:
            if not sight.is_flow and sight.agents <= heard and component in sight.crossed:
                source, target = sight.out.nodes[0], sight.target
                usable = graph.subgraph(set(graph) - (wiring.no_transit - {source, target}))
                if target not in usable or not nx.has_path(usable, source, target):
                    agents |= sight.agents
        if component in wiring.nodes:
            return len(agents) > 1  # or it could be the one agent's own trouble
        return bool(agents) or any(
            component in s.crossed for s in self._port_pings(component, heard)
        )

    def _port_pings(self, component, heard):
        wiring, way = self._wiring, self._world.network.forwarding.way
        links = [wiring.links[name] for name in wiring.links_of(component)]
        if component in wiring.links and len(wiring.bundle(component)) > 1:
            return []  # the other members answer for it
        addresses = {address for link in links for address in link.addresses if address}
        flows = [Flow(wiring.agents[a], wiring.owners[to]) for a in heard for to in addresses]
        return self._clear(self._sight({f.source.agent}, way(f), way(f.reversed())) for f in flows)

    def _sight(self, agents, out, back, is_flow=False, is_ipv6=False):
        return Sight(frozenset(agents), out, back, is_flow, is_ipv6, self._crossed(out, back))

    def _crossed(self, *ways):
        links = [self._wiring.links[name] for way in ways for name in way.links]
        return frozenset(n for link in links for n in (link.id, *link.ends, *link.shared_risks))

    def _clear(self, sights):
        """Those that are answered, and that no other fault touches."""
        return [
            sight
            for sight in sights
            if sight.out.arrives and sight.back.arrives and self._broken.isdisjoint(sight.crossed)
        ]

    def _sound(self, component, harm):
        """The probes that no policer spoils, of agents whose connections the harm spares."""
        deadly = self._broken | ({component} if harm.loss == 1 and not harm.is_ipv6 else set())
        heard = {
            agent
            for agent, session in self._world.sessions.items()
            if session.is_connected
            and deadly.isdisjoint(self._crossed(*dict(session.ways()).values()))
        }
        spoilt = self._routers.policers.keys() | self._routers.busy_ms.keys()
        return [
            s for s in self._mesh if s.agents <= heard and (s.is_flow or s.target not in spoilt)
        ]

    def _heard(self, graph):
        """The agents that reach the broker once routing has converged on this graph."""
        world, broker = self._world, self._world.broker_node
        reaching = nx.node_connected_component(graph, broker) if broker in graph else set(graph)
        return {
            agent
            for agent, session in world.sessions.items()
            if session.is_connected and self._wiring.agents[agent].node in reaching
        }

    def _graph_without(self, component):
        gone = self._gone | {component}
        graph = nx.Graph()
        graph.add_nodes_from(node for node in self._wiring.nodes if node not in gone)
        graph.add_edges_from(
            link.ends
            for link in self._wiring.links.values()
            if gone.isdisjoint((link.id, *link.ends, *link.shared_risks))
        )
        return graph

    def _is_legible(self, way, link, is_flow):
        """Whether a trace of this way leaves no doubt that it crosses the link, or its bundle."""
        position, last = way.links.index(link), len(way.links)
        seen = [n for n in range(last + 1) if n in (0, last) or self._shows(way.nodes[n])]
        before, after = max(n for n in seen if n <= position), min(n for n in seen if n > position)
        far = way.nodes[after]
        if (
            after - before == 1
            and (is_flow or after < last)  # a ping's target answers from the address asked
            and self._shows(far)
            and far not in self._routers.answering_by_exit
            and self._wiring.ports[far][link].address
        ):
            return True
        if link in self._world.unlisted:
            return False
        blanks = sum(map(self._leaves_a_blank, way.nodes[before + 1 : after]))
        return self._fillings((way.nodes[before],), far, blanks) == 1

    def _fillings(self, nodes, to, blanks):
        """How many ways lead on from these nodes, by routers that would show as so many blanks."""
        found = 0
        for port in self._wiring.ports[nodes[-1]].values():
            if port.link in self._world.unplugged or port.link != self._wiring.bundle(port.link)[0]:
                continue
            if port.neighbor == to:
                found += blanks == 0
            elif port.neighbor not in nodes and not self._shows(port.neighbor):
                left = blanks - self._leaves_a_blank(port.neighbor)
                if left >= 0 and port.neighbor not in self._wiring.no_transit:
                    found += self._fillings((*nodes, port.neighbor), to, left)
        return found

    def _shows(self, node):
        quirks = self._routers.quirks
        return node not in self._wiring.switches | quirks.hidden_routers | quirks.silent_routers

    def _leaves_a_blank(self, node):
        quirks = self._routers.quirks
        return node in quirks.silent_routers and node not in quirks.hidden_routers
