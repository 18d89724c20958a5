"""The lab's networks on paper. The usual one has eight routers, and four hosts that run agents.

lon ---- ams ==== fra ---- ber ---- waw        ====  two equal links
 |               /   \\              /          ....  a backup: costly, and 15 ms slower
 +----- par ----+     +--- vie ----+
         :                  |
         :................ mil
"""

from dataclasses import dataclass, replace
from functools import cached_property
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

import networkx as nx

NETWORKS = ("10.77.0.0/16", "fd77::/64")
BROKER_ADDRESS, BROKER_NETWORK, BROKER_GATEWAY = "10.78.0.1", "10.78.0.0/24", "10.78.0.254"
LARGE_PING_BYTES = 1472  # which fills a packet of 1,500


class Link(NamedTuple):
    id: str
    ends: tuple[str, str]
    number: int
    cost: int = 1
    delay_ms: float = 0.0  # of a round trip

    @property
    def device(self):
        """The name of its port, at either end."""
        return f"link{self.number}"

    @property
    def addresses(self):
        return [self.address(end) for end in self.ends]

    def far_end(self, end):
        return self.ends[1 - self.ends.index(end)]

    def address(self, end):
        """Each link has a /31."""
        return f"10.77.1.{4 * self.number + self.ends.index(end)}"


@dataclass(frozen=True)
class Plan:
    protocol: str  # ospf, isis (with IPv6 too) or bgp (unnumbered, with a host at each leaf)
    routers: tuple[str, ...]
    cables: tuple[tuple, ...]  # each a link's id, and perhaps its cost and delay
    hosts_at: tuple[str, ...]
    is_stock_linux: bool = True  # in how often, and from which address, it sends ICMP errors
    hides_subnets: bool = False
    broker_at: str | None = None  # a router, or else it is on a management bridge

    @cached_property
    def agents(self):
        """With their routers."""
        return {f"{router}-1": router for router in self.hosts_at}

    @cached_property
    def links(self):
        return {
            name: Link(name, tuple(end.partition("-")[0] for end in name.split("--")), n, *rest)
            for n, (name, *rest) in enumerate(self.cables)
        }

    @cached_property
    def access_links(self):
        return {
            agent: Link(agent, (router, agent), number)
            for number, (agent, router) in enumerate(self.agents.items(), len(self.links))
        }

    @cached_property
    def all_links(self):
        return self.links | self.access_links

    @property
    def leaves(self):
        return set(self.hosts_at if self.protocol == "bgp" else ())

    def links_at(self, place, among=None):
        links = self.all_links if among is None else among
        return [link for link in links.values() if place in link.ends]

    def address(self, place):
        """A router's loopback address, or a host's own."""
        if place in self.agents:
            return self.access_links[place].address(place)
        return f"10.77.0.{2 * self.routers.index(place) + 1}"

    def exits(self, router, costs, drained=()):
        """For each router or host that is further off, the links that begin a cheapest way."""
        usable = {name: self.all_links[name] for name in (*costs, *self.access_links)}
        cost = dict.fromkeys(self.access_links, 1) | costs
        graph = nx.MultiGraph([(*k.ends, {"weight": cost[k.id]}) for k in usable.values()])
        graph.add_nodes_from(self.routers)
        exits = {}
        for place in graph:
            avoided = {*self.leaves, *drained} - {router, place, self.agents.get(place)}
            far = nx.single_source_dijkstra_path_length(graph.subgraph(set(graph) - avoided), place)
            if router in far and router not in (place, self.agents.get(place)):
                exits[place] = [
                    link
                    for link in self.links_at(router, usable)
                    if far.get(link.far_end(router)) == far[router] - cost[link.id]
                ]
        return exits

    def inventory(self):
        """The network as its operator would describe it to faultd."""
        address = self.address
        return {
            "version": 1,
            "nodes": [{"id": router, "address": address(router)} for router in self.routers],
            "links": [
                {"id": k.id, "ends": list(k.ends), "cost": k.cost, "addresses": k.addresses}
                for k in self.links.values()
            ],
            "agents": [{"id": a, "node": n, "address": address(a)} for a, n in self.agents.items()],
            "mesh": [
                {"kind": "icmp"},
                {"kind": "udp", "flows": 4},
                {"kind": "icmp", "name": "large", "params": {"size_bytes": LARGE_PING_BYTES}},
            ],
        }


def ipv6(ipv4):
    """Every address has a twin."""
    return str(IPv6Address("fd77::") + int(IPv4Address(ipv4)))


OSPF = Plan(
    "ospf",
    routers=("lon", "par", "ams", "fra", "ber", "waw", "vie", "mil"),
    cables=(
        ("ams--lon", 10),
        ("lon--par", 12),
        ("ams--fra-a", 10),
        ("ams--fra-b", 10),
        ("fra--par", 15),
        ("ber--fra", 10),
        ("ber--waw", 10),
        ("fra--vie", 14),
        ("vie--waw", 13),
        ("mil--vie", 10),
        ("mil--par", 100, 15.0),
    ),
    hosts_at=("lon", "par", "waw", "mil"),
    is_stock_linux=False,
)
STOCK_OSPF = replace(OSPF, is_stock_linux=True)
HIDDEN_SUBNETS = replace(STOCK_OSPF, hides_subnets=True)
ISIS = replace(STOCK_OSPF, protocol="isis")
FABRIC = Plan(
    "bgp",
    routers=("spine1", "spine2", "leaf1", "leaf2", "leaf3", "leaf4"),
    cables=tuple((f"leaf{leaf}--spine{spine}",) for leaf in (1, 2, 3, 4) for spine in (1, 2)),
    hosts_at=("leaf1", "leaf2", "leaf3", "leaf4"),
)
BRANCHES = Plan(
    "ospf",
    routers=("hq", "east", "west", "one", "two", "three"),
    cables=(("east--hq",), ("hq--west",), ("east--one",), ("east--two",), ("three--west",)),
    hosts_at=("one", "two", "three"),
    hides_subnets=True,
    broker_at="hq",
)

# Most tests speak of the usual network alone.
ROUTERS, AGENTS, LINKS = OSPF.routers, OSPF.agents, OSPF.links
ACCESS_LINKS, ALL_LINKS = OSPF.access_links, OSPF.all_links
address, links_at, inventory = OSPF.address, OSPF.links_at, OSPF.inventory
PAIR = ("ams--fra-a", "ams--fra-b")
