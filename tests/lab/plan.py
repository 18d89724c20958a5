"""The lab's network on paper: nine routers, their links, and four hosts that run agents.

lon ---- ams ==== fra ---- ber ---- waw        ====  an equal-cost pair
 |               /   \\              /          ....  a spare link: costly, and 15 ms slower
 +----- par ----+     +--- vie ----+
         :                  |
         :................ mil ---- rom
"""

from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

ROUTERS = ("lon", "par", "ams", "fra", "ber", "waw", "vie", "mil", "rom")
AGENTS = {"lon-1": "lon", "par-1": "par", "waw-1": "waw", "mil-1": "mil"}  # and their routers
NETWORKS = ("10.77.0.0/16", "fd77::/64")
BROKER_ADDRESS = "10.78.0.1"  # on the management bridge, which no fault touches


class Link(NamedTuple):
    id: str
    ends: tuple[str, str]
    number: int
    cost: int = 1
    delay_ms: float = 0.0  # of a round trip

    @property
    def device(self):
        return f"link{self.number}"

    @property
    def traced_id(self):
        """What `faultd discover` calls it."""
        return "--".join(sorted(map(self.address, self.ends)))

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
    ("mil--rom", 10),
    ("mil--par", 100, 15.0),
]
LINKS = {
    name: Link(name, (name[:3], name[5:8]), number, *rest)
    for number, (name, *rest) in enumerate(_ROUTER_LINKS)
}
ACCESS_LINKS = [
    Link(agent, (router, agent), number)
    for number, (agent, router) in enumerate(AGENTS.items(), len(LINKS))
]
PAIR = ("ams--fra-a", "ams--fra-b")


def address(place):
    """A router's loopback address, or a host's own."""
    if place in AGENTS:
        return next(link.address(place) for link in ACCESS_LINKS if link.id == place)
    return f"10.77.0.{2 * ROUTERS.index(place) + 1}"


def ipv6(ipv4):
    """Every address has a twin."""
    return str(IPv6Address("fd77::") + int(IPv4Address(ipv4)))


def inventory():
    """The network as its operator would describe it to faultd."""
    return {
        "version": 1,
        "nodes": [{"id": router, "address": address(router)} for router in ROUTERS],
        "links": [{"id": k.id, "ends": list(k.ends), "cost": k.cost} for k in LINKS.values()],
        "agents": [{"id": a, "node": node, "address": address(a)} for a, node in AGENTS.items()],
    }
