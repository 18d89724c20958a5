"""Where a packet goes, hop by hop, and what routing knows of faults as time passes."""

from hashlib import blake2b
from typing import NamedTuple

from faultd.simulation.harms import Alarm
from faultd.simulation.tables import Tables
from faultd.simulation.wiring import Host, Wiring
from faultd.topology.model import Topology

_COST_UNITS = 10**6  # whole numbers, so that equal sums are equal
_DRAINED_COST = 10**30
_MAX_HOPS = 255
_MAX_REMEMBERED_WAYS = 500_000  # each TCP connection is a flow of its own


class Timers(NamedTuple):
    carrier_s: float = 0.05  # from a loss of carrier until routes avoid the link
    dead_s: float = 4.0  # the same, where only the missing hellos tell
    adjacency_s: float = 1.0  # from a repair until routes use the link again


class Flow(NamedTuple):
    source: Host
    destination: Host
    protocol: str = "icmp"
    source_port: int = 0
    port: int = 0

    def reversed(self) -> "Flow":
        return Flow(self.destination, self.source, self.protocol, self.port, self.source_port)


class Way(NamedTuple):
    """One direction of a flow. `links[i]` leads from `nodes[i]` to the next node."""

    nodes: tuple[str, ...]
    links: tuple[str, ...]
    arrives: bool  # or else its last node has no route
    fibre_ms: float


class Forwarding:
    def __init__(self, topology: Topology, wiring: Wiring, seed: int, timers: Timers) -> None:
        self.now_s = 0.0
        self.convergences = 0
        self._wiring, self._seed, self._timers = wiring, seed, timers
        drained = {c.id for c in topology.components if c.state == "drained"}
        self._costs = {
            (link.id, end): round(cost * _COST_UNITS)
            + _DRAINED_COST * (not drained.isdisjoint((link.id, *link.shared_risks)))
            for link in topology.links
            for end, cost in zip(link.ends, link.cost, strict=True)
        }
        self._withdrawn: dict[str, Alarm] = {}
        self._news: dict[str, tuple[float, Alarm | None]] = {}  # and when routing will have it
        self._tables: Tables | None = None
        self._ways: dict[Flow, Way] = {}

    def advance(self, now_s: float) -> None:
        self.now_s = now_s
        for component, (due_s, alarm) in list(self._news.items()):
            if due_s <= now_s:
                del self._news[component]
                if self._withdrawn.pop(component, None) != alarm:
                    self._converge()
                if alarm:
                    self._withdrawn[component] = alarm

    def notice(self, component: str, alarm: Alarm | None) -> None:
        """Let routing learn in due time that a component is down or, with None, that it is up."""
        ends = self._wiring.links[component].ends if component in self._wiring.links else None
        if alarm is None:
            delay_s = self._timers.adjacency_s
        elif alarm == "hellos" or (ends and self._wiring.switches.issuperset(ends)):
            delay_s = self._timers.dead_s
        else:
            delay_s = self._timers.carrier_s
        self._news[component] = self.now_s + delay_s, alarm

    def withdraw(self, component: str) -> None:
        """As if it had been without carrier since before the clock started."""
        self._withdrawn[component] = "carrier"
        self._converge()

    def set_cost(self, link: str, cost: float, leaving: str | None) -> None:
        for member in self._wiring.bundle(link):
            for end in [leaving] if leaving else self._wiring.links[link].ends:
                self._costs[member, end] = round(cost * _COST_UNITS)
        self._converge()

    def way(self, flow: Flow) -> Way:
        way = self._ways.get(flow)
        if way is None:
            if len(self._ways) >= _MAX_REMEMBERED_WAYS:
                self._ways.clear()
            way = self._ways[flow] = self._walk(flow)
        return way

    def _converge(self) -> None:
        self._tables, self._ways = None, {}
        self.convergences += 1

    def _walk(self, flow: Flow) -> Way:
        if self._tables is None:
            self._tables = Tables(self._wiring, self._costs, self._withdrawn)
        to, node = flow.destination, flow.source.node
        nodes, links = [node], list[str]()
        while node != to.node and len(links) < _MAX_HOPS:
            ports = self._tables.next_hops(node, to)
            if not ports:
                break
            port = ports[self._hash(node, flow) % len(ports) if len(ports) > 1 else 0]
            node = port.neighbor
            nodes.append(node)
            links.append(port.link)
        fibre_ms = sum(map(self._wiring.fibre_ms.__getitem__, links))
        return Way(tuple(nodes), tuple(links), node == to.node, fibre_ms)

    def _hash(self, node: str, flow: Flow) -> int:
        """Each router has its own seed, or all would choose alike."""
        header = self._seed, node, flow.source.address, flow.destination.address, *flow[2:]
        return int.from_bytes(blake2b(repr(header).encode(), digest_size=4).digest())
