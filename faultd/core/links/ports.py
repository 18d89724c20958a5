"""Finds the link that a report is about, by port, address or neighbour."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

from faultd.core.routing.graph import Graph, one_spelling
from faultd.protocol.devices import DeviceReport
from faultd.topology.spelling import PortNames, host_labels, is_logical, is_tunnel, port_key

Problem = Literal["unknown_component", "unknown_node", "unknown_port", "ambiguous"]
_MOST_POLLED = 500_000  # ports come and go, as a host's do with its containers


class Subject(NamedTuple):
    component: int
    speaker: int | None = None  # the node that reports
    # A neighbour across a switch: this link has failed, or that other one has.
    or_else: int | None = None


class Unplaced(NamedTuple):
    problem: Problem
    name: str
    node: int | None = None


class Ports:
    """It learns names from reports that also give an address or a neighbour, as OSPF's do."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._topology = graph, graph.topology
        self._learned_nodes: dict[str, int] = {}
        self._learned_ports: dict[tuple[int, str], list[int]] = {}
        self._ports_of: dict[int, tuple[PortNames, dict[str, list[int]]]] = {}
        self._polled: dict[str, tuple[int | None, dict[str, list[int]]]] = {}
        self._polled_count = 0

    def arcs_of_port(self, node: str, port: str) -> list[int]:
        """The arcs that leave the node by this port. Most of a router's ports have none."""
        if (known := self._polled.get(node)) is None:
            known = self._polled[node] = self._node(node), {}
        number, arcs_by_port = known
        if (arcs := arcs_by_port.get(port)) is None:
            arcs = arcs_by_port[port] = [] if number is None else self._by_port(number, port)
            self._polled_count += 1
            if self._polled_count % _MOST_POLLED == 0:
                self._polled.clear()
        return arcs

    def node_id(self, name: str) -> str | None:
        node = self._node(name)
        return None if node is None else self._topology.nodes[node].id

    def find(self, report: DeviceReport) -> list[Subject] | Unplaced:
        graph = self._graph
        if report.component:
            component = self._topology.component_index.get(report.component)
            if component is None:
                return Unplaced("unknown_component", report.component)
            return [Subject(component)]
        node, neighbor = self._node(report.node), self._node(report.neighbor)
        arcs = self._arcs(report, node, neighbor)
        if not arcs:
            if node is None:
                return Unplaced("unknown_node", report.node or report.address or "")
            return Unplaced(
                "unknown_port", report.port or report.address or report.neighbor or "", node
            )
        speaker, members = graph.tails[arcs[0]], graph.bundle_of(graph.link_component(arcs[0]))
        if any(graph.link_component(arc) not in members for arc in arcs):
            return Unplaced("ambiguous", report.neighbor or "", speaker)
        self._learn(report, speaker, arcs)
        links = [graph.link_component(arc) for arc in arcs]
        if neighbor not in (None, graph.heads[arcs[0]], speaker):
            beyond = graph.across_switches([speaker])
            far = [a for a in graph.arcs_from[neighbor or 0] if graph.heads[a] in beyond]
            if len(far) == 1:
                other = graph.link_component(far[0])
                return [Subject(links[0], speaker, other), Subject(other, speaker, links[0])]
        return [Subject(link, speaker) for link in links]

    def names_like(self, unplaced: Unplaced) -> Iterable[str]:
        """What the name might have been meant for."""
        topology, graph = self._topology, self._graph
        if unplaced.problem == "unknown_component":
            return topology.component_index
        if unplaced.node is None:
            return (name for node in topology.nodes for name in (node.id, *node.aliases))
        arcs = graph.arcs_from[unplaced.node]
        ports = filter(None, map(self._port, arcs))
        return (*ports, *(topology.nodes[graph.heads[arc]].id for arc in arcs))

    def _arcs(self, report: DeviceReport, node: int | None, neighbor: int | None) -> list[int]:
        """Those that leave the speaker. Each clue that fits narrows them."""
        graph = self._graph
        own = [arc ^ 1 for arc in graph.arcs_by_address.get(one_spelling(report.address or ""), ())]
        facing = graph.arcs_by_address.get(one_spelling(report.neighbor or ""), [])
        if node is None and own:
            node = graph.tails[own[0]]
        if node is None and facing and graph.tails[facing[0]] in graph.switches:
            return []
        named = self._by_port(node, report.port) if node is not None and report.port else []
        by_address = [a for a in facing if graph.tails[a] == node or node is None]
        by_node: list[int] = []
        if node is not None and neighbor is not None:
            leaving = graph.arcs_from[node]
            # A session with a loopback takes whatever path there is, and says nothing of a link.
            if not report.session or (report.port and not facing):
                by_node = [a for a in leaving if graph.heads[a] == neighbor]
            if not (own or named or by_address or by_node) and (facing or not report.session):
                shared = graph.across_switches([neighbor])
                by_node = [a for a in leaving if graph.heads[a] in shared]
        if not (own or named):
            by_address = [a for a in by_address if self._may_carry(a, report, is_addressed=True)]
            by_node = [a for a in by_node if self._may_carry(a, report, is_addressed=False)]
        arcs: list[int] = []
        for clue in (own, by_address, named, by_node):
            arcs = [arc for arc in arcs if arc in clue] or arcs or clue
        return arcs

    def _may_carry(self, arc: int, report: DeviceReport, *, is_addressed: bool) -> bool:
        """Whether a link to the right neighbour can be the one, though the report's port and
        address are not known to be its own. Two routers may also meet over a tunnel or an
        unlisted link."""
        graph = self._graph
        if report.address and graph.arrival_addresses[arc ^ 1]:
            # An unnumbered port borrows its router's address.
            owner = graph.node_by_address.get(one_spelling(report.address))
            if owner != graph.tails[arc]:
                return False
        if not report.port:
            return True
        if is_tunnel(report.port):
            return False
        if self._port(arc) is None:
            return True
        # Cabling lists a LAG's members or a VLAN's trunk, while routing runs on what they carry.
        is_member = len(graph.bundle_of(graph.link_component(arc))) > 1
        return is_logical(report.port) and (is_addressed or is_member)

    def _by_port(self, node: int, port: str) -> list[int]:
        if node not in self._ports_of:
            arcs_by_port = defaultdict(list)
            for arc in self._graph.arcs_from[node]:
                if own := self._port(arc):
                    arcs_by_port[own].append(arc)
            self._ports_of[node] = PortNames(arcs_by_port), arcs_by_port
        names, arcs = self._ports_of[node]
        named = [arc for own in names.meant_by(port) for arc in arcs[own]]
        return named or self._learned_ports.get((node, port_key(port)), [])

    def _node(self, name: str | None) -> int | None:
        if name is None:
            return None
        graph = self._graph
        if (known := self._topology.component_index.get(name, graph.node_count)) < graph.node_count:
            return known
        if (node := graph.node_by_address.get(one_spelling(name))) is not None:
            return node
        labels = host_labels(name)
        hosts = self._hosts.get(labels[0], ())
        alike = {n for own, n in hosts if own[: len(labels)] == labels[: len(own)]}
        return alike.pop() if len(alike) == 1 else self._learned_nodes.get(name)

    def _learn(self, report: DeviceReport, speaker: int, arcs: list[int]) -> None:
        if len(self._learned_nodes) + len(self._learned_ports) >= 4 * len(self._graph.tails):
            return
        if report.node and self._node(report.node) != speaker:
            self._learned_nodes[report.node] = speaker
            self._polled.clear()
        if report.port and self._by_port(speaker, report.port) != arcs:
            self._learned_ports[speaker, port_key(report.port)] = arcs
            self._polled.clear()

    def _port(self, arc: int) -> str | None:
        ports = self._topology.links[arc // 2].ports
        return ports[arc % 2] if ports else None

    @cached_property
    def _hosts(self) -> dict[str, list[tuple[tuple[str, ...], int]]]:
        """By first label, so that a short name finds a full one, and the other way round."""
        hosts = defaultdict(list)
        for number, node in enumerate(self._topology.nodes):
            for labels in map(host_labels, (node.id, *node.aliases)):
                hosts[labels[0]].append((labels, number))
        return dict(hosts)
