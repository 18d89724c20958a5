"""The lab's network on paper: eight routers, their links, and four hosts that run agents.

lon ---- ams ==== fra ---- ber ---- waw        ====  two equal links
 |               /   \\              /          ....  a backup: costly, and 15 ms slower
 +----- par ----+     +--- vie ----+
         :                  |
         :................ mil
"""

from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

import networkx as nx

ROUTERS = ("lon", "par", "ams", "fra", "ber", "waw", "vie", "mil")
AGENTS = {"lon-1": "lon", "par-1": "par", "waw-1": "waw", "mil-1": "mil"}  # and their routers
NETWORKS = ("10.77.0.0/16", "fd77::/64")
BROKER_ADDRESS = "10.78.0.1"  # on the management bridge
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


_ROUTER_LINKS = [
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
]
LINKS = {
    name: Link(name, (name[:3], name[5:8]), number, *rest)
    for number, (name, *rest) in enumerate(_ROUTER_LINKS)
}
ACCESS_LINKS = {
    agent: Link(agent, (router, agent), number)
    for number, (agent, router) in enumerate(AGENTS.items(), len(LINKS))
}
ALL_LINKS = LINKS | ACCESS_LINKS
PAIR = ("ams--fra-a", "ams--fra-b")


def links_at(place, among=ALL_LINKS):
    return [link for link in among.values() if place in link.ends]


def address(place):
    """A router's loopback address, or a host's own."""
    if place in AGENTS:
        return ACCESS_LINKS[place].address(place)
    return f"10.77.0.{2 * ROUTERS.index(place) + 1}"


def ipv6(ipv4):
    """Every address has a twin."""
    return str(IPv6Address("fd77::") + int(IPv4Address(ipv4)))


def exits(router, costs):
    """For each router or host that is further off, the links that begin a cheapest way to it."""
    usable = {name: ALL_LINKS[name] for name in (*costs, *ACCESS_LINKS)}
    cost = dict.fromkeys(ACCESS_LINKS, 1) | costs
    graph = nx.MultiGraph([(*link.ends, {"weight": cost[link.id]}) for link in usable.values()])
    graph.add_node(router)
    far = dict(nx.all_pairs_dijkstra_path_length(graph))
    own = links_at(router, usable)
    return {
        place: [k for k in own if cost[k.id] + far[k.far_end(router)][place] == distance]
        for place, distance in far[router].items()
        if router not in (place, AGENTS.get(place))
    }


def inventory():
    """The network as its operator would describe it to faultd."""
    return {
        "version": 1,
        "nodes": [{"id": router, "address": address(router)} for router in ROUTERS],
        "links": [
            {"id": k.id, "ends": list(k.ends), "cost": k.cost, "addresses": k.addresses}
            for k in LINKS.values()
        ],
        "agents": [{"id": a, "node": node, "address": address(a)} for a, node in AGENTS.items()],
        "mesh": [
            {"kind": "icmp"},
            {"kind": "udp", "flows": 4},
            {"kind": "icmp", "name": "large", "params": {"size_bytes": LARGE_PING_BYTES}},
        ],
    }
