"""Polled ports: a report that renews itself, and error counters that say where to look.

A port's state is as old as its scrape, and says nothing against what has happened since.
"""

from collections.abc import Iterable, Sequence
from math import inf

from faultd.core.links.ports import Subject
from faultd.core.links.reports import Reports
from faultd.core.routing.graph import Graph
from faultd.protocol.devices import PortState, Quote

SOURCE = "prometheus"
_LAG_S = 10.0  # by which a device's counters may trail its ports
_STALE_AFTER_S = 180.0
_LEAST_ERRORS_PER_S = 0.1


class Polls:
    def __init__(self, graph: Graph, reports: Reports) -> None:
        self._graph, self._reports = graph, reports
        self._ports: dict[int, PortState] = {}  # by the arc that leaves the port
        self._polled_s = 0.0
        self.erring: dict[int, list[PortState]] = {}  # by link

    def receive(self, now_s: float, unix_s: float, ports: Sequence[PortState]) -> None:
        graph, reports = self._graph, self._reports
        arcs_of = reports.ports.arcs_of_port
        before, self._polled_s, self.erring = self._ports, now_s, {}
        self._ports = {arc: port for port in ports for arc in arcs_of(port.node, port.port)}
        for arc, port in self._ports.items():
            link, was = graph.link_component(arc), before.get(arc)
            if port.errors_per_s >= _LEAST_ERRORS_PER_S:
                self.erring.setdefault(link, []).append(port)
            said_s = now_s - port.age_s
            if port.up:
                is_news = link in reports.claims and self._has_come_up(arc, was, said_s)
            else:
                is_news = was is None or (was.up, was.admin_down) != (False, port.admin_down)
                is_news &= said_s > reports.repaired_s(link)
                reports.renew(link, now_s)
            if is_news:
                names = port.node, port.port
                quote = Quote(SOURCE, unix_s - port.age_s, port.up, port.admin_down, *names)
                reports.take(Subject(link, graph.tails[arc]), quote, said_s, now_s)

    def expire(self, now_s: float) -> None:
        if self._ports and now_s - self._polled_s > _STALE_AFTER_S:
            self._ports, self.erring = {}, {}

    def is_polled(self, link: int) -> bool:
        return any(arc in self._ports for arc in self._graph.arcs_of(link))

    def is_up(self, link: int, since_s: float) -> bool:
        """By a poll late enough to have shown a failure at that time."""
        ports = [self._ports[arc] for arc in self._graph.arcs_of(link) if arc in self._ports]
        oldest_s = self._polled_s - max((port.age_s for port in ports), default=inf)
        return oldest_s >= since_s + _LAG_S and all(port.up for port in ports)

    def hints(self, members: Iterable[int], down_since_s: float | None) -> tuple[str, ...]:
        """What to go and look at."""
        graph, hints = self._graph, []
        for member in members if self._ports else ():
            links = graph.links_of(member) or {member}
            hints += [
                f"{port.node} {port.port} has {port.errors_per_s:.2g} input errors a second"
                if port.errors_per_s < 10
                else f"{port.node} {port.port} has {port.errors_per_s:,.0f} input errors a second"
                for link in sorted(links & self.erring.keys())
                for port in self.erring[link]
            ]
            is_router = member < graph.node_count and down_since_s is not None
            if is_router and all(self.is_up(link, down_since_s or 0) for link in links):
                name = graph.topology.components[member].id
                hints.append(f"Every link of {name} is up, so it may be running but unreachable")
        return tuple(hints[:5])

    def _has_come_up(self, arc: int, was: PortState | None, said_s: float) -> bool:
        """A port that is up says nothing of an adjacency that fell over it."""
        if not self._ports.get(arc ^ 1, self._ports[arc]).up:
            return False
        claim = self._reports.claims[self._graph.link_component(arc)]
        is_of_ports = not all(quote.neighbor for quote in claim.quotes)
        was_down = was is not None and not was.up
        return said_s - claim.since_s > _LAG_S * (not was_down) and (was_down or is_of_ports)
