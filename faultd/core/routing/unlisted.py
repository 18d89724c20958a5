"""Links and routers that traces show and the file lacks. They become components, to be named.

A trace that runs while routes change joins two paths, so a link takes two traces, one after the
other. What traces can teach is bounded and expires. One agent's word moves only its own probes:
routes are computed over an unlisted link once a second agent has crossed it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from faultd.topology.model import Link, Node, Topology
from faultd.topology.names import default_link_id

MOST_UNLISTED, _MOST_FROM_ONE_AGENT = 256, 32
_EXPIRES_AFTER_S, _GLIMPSE_LASTS_S = 6 * 3600.0, 600.0


class Sighting(NamedTuple):
    """One direction of a link. A router that the file lacks goes by its address."""

    source: str
    target: str
    address: str | None  # of the target's port


@dataclass
class UnlistedLink:
    ends: tuple[str, str]
    seen_s: float
    agents: list[str] = field(default_factory=list)  # the first two that crossed it
    addresses: dict[str, list[str]] = field(default_factory=dict)  # by end; one of each family

    @property
    def id(self) -> str:
        return f"unlisted:{default_link_id(self.ends)}"


class Unlisted:
    def __init__(self) -> None:
        self.links: dict[str, UnlistedLink] = {}  # by id
        self.has_changed = False  # since the graph was last built from them
        self._glimpsed: dict[str, UnlistedLink] = {}  # by one trace alone

    def sight(self, sighting: Sighting, agent: str, asked_s: float, now_s: float) -> bool:
        """Returns whether another trace should follow, to bear it out."""
        first, second = sorted(sighting[:2])
        link = UnlistedLink((first, second), now_s)
        if link.id not in self.links:
            others = [k for k in (self.links | self._glimpsed).values() if k.id != link.id]
            taught = sum(known.agents[0] == agent for known in others)
            if len(others) >= MOST_UNLISTED or taught >= _MOST_FROM_ONE_AGENT:
                return False
            if asked_s < self._glimpsed.setdefault(link.id, replace(link, agents=[agent])).seen_s:
                return True
            del self._glimpsed[link.id]
            self.links[link.id] = link
        self.cross(link.id, agent, now_s)
        ports = self.links[link.id].addresses.setdefault(sighting.target, [])
        if sighting.address and all((":" in each) != (":" in sighting.address) for each in ports):
            ports.append(sighting.address)
            self.has_changed = True
        return False

    def cross(self, link_id: str, agent: str, now_s: float) -> None:
        if (link := self.links.get(link_id)) is not None:
            link.seen_s = now_s
            if agent not in link.agents and len(link.agents) < 2:
                link.agents.append(agent)
                self.has_changed = True

    def expire(self, now_s: float, faulty: Iterable[str]) -> None:
        """A dead link is crossed by no trace, and stays while its fault does."""
        glimpsed = self._glimpsed.items()
        self._glimpsed = {name: k for name, k in glimpsed if now_s - k.seen_s < _GLIMPSE_LASTS_S}
        old = {name for name, k in self.links.items() if now_s - k.seen_s > _EXPIRES_AFTER_S}
        for name in old.difference(faulty) if old else ():
            del self.links[name]
            self.has_changed = True

    def added_to(self, topology: Topology) -> Topology:
        """Those that the file has gained since are forgotten."""
        self.has_changed = False
        if not self.links:
            return topology
        listed = {a for k in topology.links for a in (*k.addresses, *k.addresses6)}
        listed |= {a for node in topology.nodes for a in (node.address, *node.aliases)}
        parallels = {frozenset(link.ends): link for link in topology.links}
        nodes = {node.id for node in topology.nodes}
        # An address that was taken for a router may prove to be a listed router's port.
        ends = (each for link in self.links.values() for each in link.addresses.items())
        learned = {port for end, ports in ends if end in nodes for port in ports}

        def is_lacking(link: UnlistedLink) -> bool:
            ports = [port for ports in link.addresses.values() for port in ports]
            strangers = [end for end in link.ends if end not in nodes]
            is_plain = not ports and frozenset(link.ends) in parallels
            is_new = listed.isdisjoint((*ports, *strangers)) and learned.isdisjoint(strangers)
            return is_new and not is_plain

        self.links = {name: link for name, link in self.links.items() if is_lacking(link)}
        strangers = sorted({end for link in self.links.values() for end in link.ends} - nodes)
        unused = 1 + sum(max(link.cost) for link in topology.links)
        return topology.with_learned(
            [Node(address, address, probed=False) for address in strangers],
            [_as_link(k, parallels.get(frozenset(k.ends)), unused) for k in self.links.values()],
        )


def _as_link(link: UnlistedLink, parallel: Link | None, unused_cost: float) -> Link:
    """Beside a listed link it costs the same. Otherwise only traces say who takes it."""
    cost = unused_cost, unused_cost
    if parallel is not None and len(link.agents) > 1:
        cost = parallel.cost if parallel.ends == link.ends else (parallel.cost[1], parallel.cost[0])

    def ports(is_v6: bool) -> tuple[str | None, str | None]:
        first, second = (
            next((port for port in link.addresses.get(end, ()) if (":" in port) == is_v6), None)
            for end in link.ends
        )
        return first, second

    area = parallel.area if parallel else None
    return Link(link.id, link.ends, (), cost, None, ports(False), area, ports(True))
