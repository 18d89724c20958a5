"""What is plugged into what, and who owns each address. None of it changes."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import networkx as nx

from faultd.topology.model import Link, Node, Topology

BACKBONE = "0.0.0.0"
_BACKBONE_NAMES = (None, "level-2")

_FIBRE_KM_PER_MS = 200.0
_EARTH_RADIUS_KM = 6371.0


class Port(NamedTuple):
    """One end of a link, and so one direction of it."""

    node: str
    link: str
    neighbor: str
    address: str | None
    address6: str | None
    area: str


class Host(NamedTuple):
    """Whatever sends and answers packets: a node, one of its ports, or an agent beside it."""

    node: str
    address: str  # or its name, where the topology gives it none
    agent: str | None = None
    link: str | None = None  # whose port has this address

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.address


class Wiring:
    def __init__(self, topology: Topology, switches: Collection[str], hides_subnets: bool) -> None:
        self.hides_subnets = hides_subnets
        self.no_transit = {node.id for node in topology.nodes if not node.transit}
        self.nodes = {node.id: node for node in topology.nodes}
        self.links = {link.id: link for link in topology.links}
        self.ports: dict[str, dict[str, Port]] = {node: {} for node in self.nodes}  # by link
        self.links_at_risk: dict[str, set[str]] = {}
        for link in topology.links:
            area = BACKBONE if link.area in _BACKBONE_NAMES else str(link.area)
            for side, near in enumerate(link.ends):
                addresses = link.addresses[side], link.addresses6[side]
                self.ports[near][link.id] = Port(
                    near, link.id, link.ends[1 - side], *addresses, area
                )
            for risk in link.shared_risks:
                self.links_at_risk.setdefault(risk, set()).add(link.id)
        self.switches = {*switches, *filter(self._looks_like_a_switch, self.nodes)}
        self.subnets = self._subnets()  # for each link, all the links of its subnet
        self.fibre_ms = {
            link.id: _distance_km(*map(self.nodes.__getitem__, link.ends)) / _FIBRE_KM_PER_MS
            for link in topology.links
        }
        self.agents = {
            agent.id: Host(agent.node, agent.address or self.router(agent.node).address, agent.id)
            for agent in topology.agents
            if agent.node
        }
        self._agents6 = {
            agent.id: Host(agent.node, address, agent.id)
            for agent in topology.agents
            if agent.node and (address := agent.address6 or self.nodes[agent.node].address6)
        }
        self.owners = self._owners()

    def router(self, node: str, is_ipv6: bool = False) -> Host:
        entry = self.nodes[node]
        return Host(node, (is_ipv6 and entry.address6) or entry.address or node)

    def agent(self, agent: str, is_ipv6: bool) -> Host | None:
        return (self._agents6.get(agent) if is_ipv6 else None) or self.agents.get(agent)

    def at_port(self, node: str, link: str, is_ipv6: bool) -> Host:
        """An unnumbered port borrows its router's address."""
        port = self.ports[node][link]
        address = (is_ipv6 and port.address6) or port.address
        if not address or (":" in address) != is_ipv6:
            return self.router(node, is_ipv6)
        return Host(node, address)

    def links_of(self, component: str) -> Collection[str]:
        """The links that stop with a component."""
        if component in self.links:
            return (component,)
        return self.ports.get(component) or self.links_at_risk.get(component, ())

    def bundle(self, link: str) -> list[str]:
        ends = set(self.links[link].ends)
        return [other for other in self.subnets[link] if set(self.links[other].ends) == ends]

    def _looks_like_a_switch(self, node: str) -> bool:
        ports = self.ports[node].values()
        return (
            not self.nodes[node].probed
            and not any(port.address for port in ports)
            and any(any(link.addresses) for link in self.links.values())
        )

    def _subnets(self) -> dict[str, tuple[str, ...]]:
        """Links share a subnet if they meet at a switch, or are members of one bundle."""
        joined = nx.utils.UnionFind(self.links)
        for switch in self.switches:
            joined.union(*self.ports[switch])
        bundles: dict[frozenset[tuple[str, str | None]], str] = {}
        for link in self.links.values():
            if any(link.addresses):
                joined.union(link.id, bundles.setdefault(_numbered_ends(link), link.id))
        subnets = [tuple(sorted(links)) for links in joined.to_sets()]
        return {link: links for links in subnets for link in links}

    def _owners(self) -> dict[str, Host]:
        """An address that several nodes claim, as loopback in a test, says nothing."""
        claims = defaultdict(list)
        for host in self._hosts():
            claims[host.address].append(host)
        return {
            address: hosts[0]
            for address, hosts in claims.items()
            if all(host.node == hosts[0].node for host in hosts)
        }

    def _hosts(self) -> Iterator[Host]:
        for node in self.nodes.values():
            at_ports = [
                Host(node.id, address, link=port.link)
                for port in self.ports[node.id].values()
                for address in filter(None, (port.address, port.address6))
            ]
            for address in filter(None, (node.address, node.address6, *node.aliases)):
                if all(host.address != address for host in at_ports):
                    yield Host(node.id, address)
            yield from at_ports
        yield from self.agents.values()
        yield from self._agents6.values()


def _numbered_ends(link: Link) -> frozenset[tuple[str, str | None]]:
    return frozenset(zip(link.ends, link.addresses, strict=True))


def _distance_km(a: Node, b: Node) -> float:
    """On a flat map around the two, which is near enough for a simulated delay."""
    if a.lat is None or a.lon is None or b.lat is None or b.lon is None:
        return 0.0
    east = ((a.lon - b.lon + 180) % 360 - 180) * math.cos(math.radians((a.lat + b.lat) / 2))
    return _EARTH_RADIUS_KM * math.radians(math.hypot(east, a.lat - b.lat))
