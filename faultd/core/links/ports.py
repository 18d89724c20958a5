"""Finds the link that a report is about, by port, address or neighbour."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

from faultd.core.routing.graph import Graph, one_spelling
from faultd.protocol.devices import DeviceReport
from faultd.topology.spelling import host_labels, port_key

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
        self._polled: dict[tuple[str, str], list[int]] = {}

    def arcs_of_port(self, node: str, port: str) -> list[int]:
        """The arcs that leave the node by this port. Most of a router's ports have none."""
        if (arcs := self._polled.get((node, port))) is None:
            if len(self._polled) >= _MOST_POLLED:
                self._polled.clear()
            number = self._node(node)
            arcs = self._polled[node, port] = [] if number is None else self._by_port(number, port)
        return arcs

    def _by_port(self, node: int, port: str) -> list[int]:
        key = port_key(port)
        leaving = self._graph.arcs_from[node]
        named = [a for a in leaving if (own := self._port(a)) and port_key(own) == key]
        return named or self._learned_ports.get((node, key), [])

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
        clues = [own, [a for a in facing if graph.tails[a] == node or node is None]]
        if node is None and own:
            node = graph.tails[own[0]]
        if node is None and facing and graph.tails[facing[0]] in graph.switches:
            return []
        if node is not None:
            leaving = graph.arcs_from[node]
            key = port_key(report.port or "")
            clues += [
                [a for a in leaving if (port := self._port(a)) and port_key(port) == key],
                [a for a in leaving if graph.heads[a] == neighbor],
                self._learned_ports.get((node, key), []),
            ]
            if neighbor is not None and not any(clues):
                shared = graph.across_switches([neighbor])
                clues.append([a for a in leaving if graph.heads[a] in shared])
        arcs: list[int] = []
        for clue in clues:
            arcs = [arc for arc in arcs if arc in clue] or arcs or clue
        return arcs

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
        if len(self._learned_nodes) + len(self._learned_ports) < 4 * len(self._graph.tails):
            if report.node:
                self._learned_nodes[report.node] = speaker
            if report.port:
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
