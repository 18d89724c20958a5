"""The inventory as a directed graph, with what its addresses say about each hop.

Link i is the arcs 2i, from its first end, and 2i + 1; so `arc ^ 1` is the way back over it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from faultd.protocol.targets import read_address
from faultd.topology.keys import Keys, digest
from faultd.topology.model import Topology

UNLISTED = "unlisted"  # the label of a component that only traces have shown


def one_spelling(address: str) -> str:
    """A host name is left as it is."""
    with suppress(ValueError):
        return str(read_address(address))
    return address


class Graph:
    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        index, links = topology.component_index, topology.links
        self.node_count = len(topology.nodes)
        self.tails = [index[end] for link in links for end in link.ends]
        self.heads = [self.tails[arc ^ 1] for arc in range(len(self.tails))]
        self.risks = [tuple(index[risk] for risk in link.shared_risks) for link in links]
        # Components before this one are nodes, links and shared risks: those that routes cross.
        self.routed_count = self.node_count + len(links) + len(set().union(*self.risks))
        self.arcs_from: list[list[int]] = [[] for _ in topology.nodes]
        for arc, tail in enumerate(self.tails):
            self.arcs_from[tail].append(arc)

        # A router answers from the port that a packet came in by. A bundle has several arcs.
        self.arrival_addresses = [
            tuple(filter(None, (link.addresses[end], link.addresses6[end])))
            for link in links
            for end in (1, 0)
        ]
        self.unlisted = {
            number for number, each in enumerate(topology.components) if UNLISTED in each.labels
        }
        self.arcs_by_address: dict[str, list[int]] = {}
        self.node_by_address: dict[str, int] = {}
        for number, node in enumerate(topology.nodes):
            for address in filter(None, (node.address, node.address6, *node.aliases)):
                self.node_by_address.setdefault(one_spelling(address), number)
        for arc, ports in enumerate(self.arrival_addresses):
            for port in ports:
                self.arcs_by_address.setdefault(port, []).append(arc)
                self.node_by_address[port] = self.heads[arc]
        self.node_of_agent = {a.id: index[a.node] for a in topology.agents if a.node is not None}

    def link_component(self, arc: int) -> int:
        return self.node_count + arc // 2

    def neighbours(self, node: int) -> set[int]:
        return {self.heads[arc] for arc in self.arcs_from[node]}

    def causes_of(self, component: int) -> tuple[int, ...]:
        """The routers and shared risks that take a link down with them."""
        if not 0 <= (link := component - self.node_count) < len(self.risks):
            return ()
        return self.tails[2 * link], self.heads[2 * link], *self.risks[link]

    def bundle_of(self, link: int) -> list[int]:
        """The links that share this one's addresses, itself among them."""
        addresses = (each for arc in self.arcs_of(link) for each in self.arrival_addresses[arc])
        arcs = self.arcs_by_address.get(next(addresses, ""))
        return [self.link_component(arc) for arc in arcs] if arcs else [link]

    def beside(self, arc: int) -> Sequence[int]:
        """The arcs of its bundle, or none."""
        return next((self.arcs_by_address[each] for each in self.arrival_addresses[arc]), ())

    def links_of(self, component: int) -> set[int]:
        """Those that a router or a shared risk takes down with it."""
        return {self.link_component(arc) for arc in self.arcs_of(component)} - {component}

    def arcs_of(self, component: int) -> list[int]:
        """The arcs that cannot carry packets while this component is dead."""
        if component < self.node_count:
            return [arc ^ back for arc in self.arcs_from[component] for back in (0, 1)]
        if (link := component - self.node_count) < len(self.risks):
            return [2 * link, 2 * link + 1]
        return self._arcs_of_risk.get(component, [])

    def has_way_round(self, arc: int, may_cross: Callable[[int], bool]) -> bool:
        """From one of its ends to the other, by way of other nodes."""
        return self.joins(self.tails[arc], self.heads[arc], may_cross)

    def joins(self, start: int, end: int, may_cross: Callable[[int], bool]) -> bool:
        seen = set(frontier := [start])
        for node in frontier:
            onward = {self.heads[each] for each in self.arcs_from[node]} - seen
            if node != start and end in onward:
                return True
            seen |= onward - {end}
            frontier += filter(may_cross, onward - {end})
        return False

    @cached_property
    def _arcs_of_risk(self) -> dict[int, list[int]]:
        arcs: dict[int, list[int]] = defaultdict(list)
        for link, risks in enumerate(self.risks):
            for risk in risks:
                arcs[risk] += 2 * link, 2 * link + 1
        return dict(arcs)

    @cached_property
    def switches(self) -> frozenset[int]:
        """Nodes that may be no hop: those without port addresses, behind a port that has one."""
        listed = [
            arc
            for arcs in self.arcs_by_address.values()
            for arc in arcs
            if self.link_component(arc) not in self.unlisted
        ]
        numbered = {self.heads[arc] for arc in listed} | self.unlisted
        frontier = [self.tails[arc] for arc in listed]
        found = set()
        while frontier:
            if (node := frontier.pop()) not in numbered and node not in found:
                found.add(node)
                frontier += (self.heads[arc] for arc in self.arcs_from[node])
        return frozenset(found)

    def entries(self, arc: int) -> dict[int, list[int]]:
        """The other nodes on the subnet at an arc's head, each with its arcs to the arc's tail."""
        start = self.tails[arc]
        entries: dict[int, list[int]] = {start: []}
        frontier = [start] if start in self.switches else []
        for switch in frontier:
            for outward in self.arcs_from[switch]:
                if (node := self.heads[outward]) not in entries and node != self.heads[arc]:
                    entries[node] = [outward ^ 1, *entries[switch]]
                    if node in self.switches:
                        frontier.append(node)
        return entries

    def across_switches(self, starts: Iterable[int]) -> dict[int, list[int]]:
        """The switches that these nodes reach with no router between, each with its last arcs."""
        found: dict[int, list[int]] = {}
        seen = set(frontier := list(starts))
        while frontier and self.switches:
            layer: dict[int, list[int]] = defaultdict(list)
            for node in frontier:
                for arc in self.arcs_from[node]:
                    if (head := self.heads[arc]) in self.switches and head not in seen:
                        layer[head].append(arc)
            found |= layer
            seen.update(frontier := list(layer))
        return found

    @cached_property
    def component_keys(self) -> Keys:
        """What stays the same over a restart. A link keeps its key when it gains ports."""
        names = [component.id for component in self.topology.components]
        parallels: dict[str, int] = defaultdict(int)
        for number, link in enumerate(self.topology.links, self.node_count):
            parallels[ends := "\n".join(sorted(link.ends))] += 1
            names[number] = f"{ends}\n{parallels[ends]}"
        return np.array(list(map(digest, names)), np.uint64)

    @cached_property
    def end_names(self) -> list[tuple[str, str]]:
        """For each arc, the ids of its tail and head."""
        return [ends for link in self.topology.links for ends in (link.ends, link.ends[::-1])]

    @cached_property
    def arc_keys(self) -> list[int]:
        keys = self.component_keys.tolist()
        return [keys[self.link_component(arc)] ^ keys[tail] for arc, tail in enumerate(self.tails)]
