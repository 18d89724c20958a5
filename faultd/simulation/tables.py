"""The forwarding tables on which routers agree, from one convergence to the next.

A BGP fabric is the case in which leaves carry no transit, and a cost is an AS path's length.
"""

import heapq
from collections import defaultdict
from collections.abc import Collection, Mapping

from faultd.simulation.harms import Alarm
from faultd.simulation.wiring import BACKBONE, Host, Port, Wiring

Costs = Mapping[tuple[str, str], int]  # by link and the end that a packet leaves
_Arrivals = Mapping[str, list[tuple[str, int]]]  # at each node: from where, at what cost


class _Search:
    """Dijkstra's, backwards from the routers that announce a destination, as far as is asked."""

    def __init__(
        self, arrivals: _Arrivals, announcers: Mapping[str, int], no_transit: Collection[str] = ()
    ) -> None:
        self._arrivals, self._no_transit = arrivals, no_transit
        self.distances = dict(announcers)
        self._frontier = sorted((distance, node) for node, distance in announcers.items())

    def reaches(self, wanted: str) -> bool:
        """Its distance is then final, and so are all that are shorter."""
        distances, frontier = self.distances, self._frontier
        while frontier and (wanted not in distances or frontier[0][0] < distances[wanted]):
            distance, node = heapq.heappop(frontier)
            if distance > distances[node] or node in self._no_transit:
                continue
            for sender, cost in self._arrivals.get(node, ()):
                if sender not in distances or distance + cost < distances[sender]:
                    distances[sender] = distance + cost
                    heapq.heappush(frontier, (distance + cost, sender))
        return wanted in distances


class Tables:
    """Each is worked out when a packet first needs it."""

    def __init__(self, wiring: Wiring, costs: Costs, withdrawn: Mapping[str, Alarm]) -> None:
        self._wiring, self._costs = wiring, costs
        self._unused = {link for component in withdrawn for link in wiring.links_of(component)}
        self._dark = {
            link
            for component, alarm in withdrawn.items()
            if alarm == "carrier"
            for link in wiring.links_of(component)
        }
        self._arrivals: dict[str, _Arrivals] = {}  # by area
        by_area: dict[str, list[Port]] = defaultdict(list)
        for ports in wiring.ports.values():
            for port in ports.values():
                by_area[port.area].append(port)
        for area, members in by_area.items():
            self._arrivals[area] = self._arrivals_by(members, self._unused)
        self._border = {port.node for port in by_area.get(BACKBONE, ())}
        self._routes: dict[tuple[str, str | None], list[tuple[str, _Search]]] = {}
        self._next_hops: dict[tuple[str, str, str | None], list[Port]] = {}

    def next_hops(self, node: str, to: Host) -> list[Port]:
        """The ports of equal cost. None of them means that there is no route."""
        key = node, to.node, to.link
        if key not in self._next_hops:
            self._next_hops[key] = self._look_up(node, to)
        return self._next_hops[key]

    def _look_up(self, node: str, to: Host) -> list[Port]:
        ports = self._wiring.ports[node].values()
        if to.link:
            subnet = set(self._wiring.subnets[to.link]) - self._dark
            if any(port.link in subnet for port in ports):
                return self._hand_across(node, to.node, subnet)
            if self._wiring.hides_subnets:
                return []
        if (to.node, to.link) not in self._routes:
            self._routes[to.node, to.link] = self._spread(to)
        for area, search in self._routes[to.node, to.link]:
            if search.reaches(node):
                avoided = self._wiring.no_transit - self._announcers(to)[1].keys()
                usable = [
                    port
                    for port in ports
                    if port.area == area
                    and port.link not in self._unused
                    and port.neighbor not in avoided
                ]
                return self._downhill(usable, search.distances)
        return []

    def _hand_across(self, node: str, owner: str, subnet: set[str]) -> list[Port]:
        """A connected route needs carrier and no neighbour. A bundle prefers members that live."""
        wiring = self._wiring
        ports = [
            wiring.ports[end][link]
            for link in sorted(subnet)
            for end in wiring.links[link].ends
            if end == node or end in wiring.switches
        ]
        for unused in (self._unused, set()):
            search = _Search(self._arrivals_by(ports, unused), {owner: 0})
            if search.reaches(node):
                own = [port for port in ports if port.node == node and port.link not in unused]
                return self._downhill(own, search.distances)
        return []

    def _downhill(self, ports: list[Port], distances: dict[str, int]) -> list[Port]:
        return [
            port
            for port in ports
            if distances.get(port.neighbor) == distances[port.node] - self._cost(port)
        ]

    def _spread(self, to: Host) -> list[tuple[str, _Search]]:
        """By area, in order of preference: its own, the backbone, then the others."""
        area, announcers = self._announcers(to)
        avoided = self._wiring.no_transit - announcers.keys()
        routes = [(area, within := _Search(self._arrivals.get(area, {}), announcers, avoided))]
        if len(self._arrivals) > 1:
            summaries = self._at_borders(within)
            if area != BACKBONE:
                across = _Search(self._arrivals.get(BACKBONE, {}), summaries, avoided)
                routes.append((BACKBONE, across))
                summaries = self._at_borders(across) | summaries
            routes += [
                (other, _Search(arrivals, summaries, avoided))
                for other, arrivals in self._arrivals.items()
                if other != BACKBONE
            ]
        return routes

    def _at_borders(self, search: _Search) -> dict[str, int]:
        return {node: search.distances[node] for node in self._border if search.reaches(node)}

    def _announcers(self, to: Host) -> tuple[str, dict[str, int]]:
        """The area of a destination, and the routers that announce it there, with their costs.

        A border router's own address, and its agents, are in the backbone.
        """
        wiring = self._wiring
        if to.link is None:
            areas = (port.area for port in wiring.ports[to.node].values())
            return min(areas, default=BACKBONE), {to.node: 0}
        announcers = {
            end: self._cost(wiring.ports[end][link])
            for link in wiring.subnets[to.link]
            for end in wiring.links[link].ends
            if link not in self._dark and end not in wiring.switches
        }
        return wiring.ports[to.node][to.link].area, announcers

    def _cost(self, port: Port) -> int:
        return self._costs[port.link, port.node]

    def _arrivals_by(self, ports: list[Port], unused: Collection[str]) -> _Arrivals:
        arrivals = defaultdict(list)
        for port in ports:
            if port.link not in unused:
                arrivals[port.neighbor].append((port.node, self._cost(port)))
        return arrivals
