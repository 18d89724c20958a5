"""Which links routing has left. It keeps what traces showed, and works the answer out from that.

A leg that is off its usual way has left some arcs. Any trace that crosses one of them since clears
it. Of the rest, the fewest links that account for every such leg are taken to be avoided. That
moves the other probes across them too, and the ways back from routers, which nobody can trace.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from faultd.arrays import Indices
from faultd.core.routing.assignment import Assignment
from faultd.core.routing.ways import Forwarding, Leg, Way, is_within, sure_arcs

EVER_S = -1e18  # later than never, and before any trace
_ENOUGH_DEPARTURES = 6  # from one arc; more would say the same


class Avoidance(NamedTuple):
    since_s: float
    witnesses: tuple[Leg, ...] = ()  # they left it, and would be the first to return


class Bypasses:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment, self._graph = assignment, assignment.graph
        self.crossed_s = np.full(len(self._graph.tails), -np.inf)  # by a trace, as routing chose
        self.by_port_s = self.crossed_s.copy()  # by one that its far port answered
        self.told: dict[int, Avoidance] = {}  # by a leading replica, or an earlier run
        self.usual: dict[Leg, Way] = {}
        self._latest: dict[Leg, tuple[Way, frozenset[int]]] = {}
        self._usual_s: dict[Leg, float] = {}  # since when
        self._gaps_s: dict[int, tuple[float, float]] = {}  # in the use of arcs that are back
        self._departed_s: dict[Leg, float] = {}
        self.avoided: Mapping[int, Avoidance] = {}  # by arc, as last worked out
        self.in_question: Mapping[int, float] = {}  # arcs that were left, and since when
        self._came_back: set[int] = set()
        self._is_stale = False

    def take_over(self, other: "Bypasses", probes: Indices, from_probes: Indices) -> None:
        self.crossed_s, self.by_port_s = other.crossed_s, other.by_port_s
        place = dict(zip(from_probes.tolist(), probes.tolist(), strict=True))
        usual = other.usual.items()
        self.usual |= {Leg(place[probe], leg): way for (probe, leg), way in usual if probe in place}

    def left_s(self, dead: Collection[int]) -> dict[int, float]:
        """Since when routing has left some arcs. One that is only inferred must be dead too."""
        return {
            arc: why.since_s
            for arc, why in self.avoided.items()
            if why.since_s > EVER_S and (why.witnesses or arc in dead)
        }

    def take_crossings(self, arcs: Collection[int], by_port: Collection[int], at_s: float) -> None:
        for arc in arcs:
            if arc in self.avoided and at_s >= self.avoided[arc].since_s:
                self._came_back.add(arc)
                if self.crossed_s[arc] > -np.inf:
                    self._gaps_s[arc] = self._gaps_s[arc ^ 1] = self.crossed_s[arc], at_s
            self._is_stale |= self.crossed_s[arc] == -np.inf and arc ^ 1 in self.avoided
            self.crossed_s[arc] = max(self.crossed_s[arc], at_s)
            if arc in by_port:
                self.by_port_s[arc] = max(self.by_port_s[arc], at_s)
            self._is_stale |= arc in self.avoided or arc in self.in_question

    def take_way(self, leg: Leg, way: Way, shown: frozenset[int], at_s: float) -> None:
        """Hops that say nothing new are no evidence, though they may now be read another way."""
        last, was_shown = self._latest.get(leg, (None, None))
        if way == last or shown == was_shown:
            return
        has_moved = not is_within(way, last or ())
        usual, is_filed = self.usual.get(leg), self._assignment.is_filed
        joined = dict(way).keys() - dict(usual or way).keys()
        # A way that became usual while a link was out may be a detour round it.
        gaps_s = filter(None, map(self._gaps_s.get, joined))
        returns = any(out_s < self._usual_s.get(leg, out_s) <= back_s for out_s, back_s in gaps_s)
        if usual is None or not joined or returns or is_filed(leg, way) > is_filed(leg, usual):
            self.usual[leg], self._usual_s[leg] = (usual := way), at_s
        self._latest[leg] = usual if way == usual else way, shown
        has_left = not sure_arcs(self._graph, usual) <= dict(way).keys()
        # No cost says who takes a link that the file lacks, so that needs no other explanation.
        links = (self._graph.link_component(arc) for arc, _ in way)
        if not has_left and (is_filed(leg, way) or not self._graph.unlisted.isdisjoint(links)):
            self._is_stale |= self._departed_s.pop(leg, None) is not None
        elif has_moved or leg not in self._departed_s:
            # One that has always been off the file's route speaks only of links never seen in use.
            self._departed_s[leg], self._is_stale = at_s if has_left else EVER_S, True

    def take_returns(self, suspects: Collection[int]) -> dict[Leg, Way]:
        """The legs that had left a link which a trace has crossed again, with their usual ways.

        One of the `suspects` was left for dead and not for its cost, so it is back both ways."""
        came_back, self._came_back = self._came_back, set()
        came_back |= {arc ^ 1 for arc in came_back if self._graph.link_component(arc) in suspects}
        away = (leg for leg, (way, _) in self._latest.items() if way is not self.usual[leg])
        returns = {
            leg: self.usual[leg]
            for leg in (away if came_back else ())
            if not came_back.isdisjoint(dict(self.usual[leg]))
        }
        for leg in returns:
            self._is_stale |= self._departed_s.pop(leg, None) is not None
        return returns

    def tell(self, avoided: dict[int, Avoidance]) -> None:
        self._is_stale |= avoided.keys() != self.told.keys()
        self.told = {arc: self.told.get(arc, why) for arc, why in avoided.items()}

    def review(
        self, suspects: Collection[int], can_learn: Callable[[dict[int, float]], Iterable[int]]
    ) -> None:
        """`suspects` are links that may be dead. `can_learn` picks the arcs of which traces are yet
        to tell whether they have been in use since a time."""
        if not (self._is_stale or self.in_question):
            return
        graph, self._is_stale = self._graph, False
        self.told = {a: why for a, why in self.told.items() if self.crossed_s[a] < why.since_s}
        avoided, in_question, needed = dict(self.told), dict[int, float](), set[Leg]()
        while left := self._unexplained(avoided):
            by_arc: dict[int, list[Leg]] = defaultdict(list)
            for leg, arcs in left.items():
                for arc in arcs:
                    by_arc[arc].append(leg)
            since_s = {a: max(self._departed_s[leg] for leg in legs) for a, legs in by_arc.items()}
            sure = {a for a in by_arc if a in self.avoided or graph.link_component(a) in suspects}
            few = (a for a in by_arc if a not in sure and len(by_arc[a]) < _ENOUGH_DEPARTURES)
            in_question = {arc: since_s[arc] for arc in can_learn({a: since_s[a] for a in few})}
            before, explained = len(avoided), set[Leg]()
            for arc in sorted(by_arc, key=lambda a: (a not in sure, -len(by_arc[a]), -a)):
                legs = by_arc[arc]
                is_ripe = arc in sure or any(in_question.keys().isdisjoint(left[g]) for g in legs)
                if is_ripe and explained.isdisjoint(legs):
                    self._avoid(arc, legs, avoided)
                    needed.update(avoided[arc].witnesses)
                explained.update(legs)
            if len(avoided) == before:
                break
        self.avoided, self.in_question = avoided, in_question if left else {}
        self._forget_but(needed | left.keys())

    def _unexplained(self, avoided: Mapping[int, Avoidance]) -> dict[Leg, set[int]]:
        """For each leg whose way these arcs do not account for, those that could."""
        assignment, left = self._assignment, {}
        routes = assignment.forwarding_without(frozenset(avoided))
        for leg, since_s in self._departed_s.items():
            way = self._latest[leg][0]
            arcs = self._wanted(leg, way, routes) - dict(way).keys() - avoided.keys()
            own_link = assignment.own_link[leg.probe]
            arcs = {a for a in arcs if self._graph.link_component(a) != own_link}
            ways = (0, 1) if since_s == EVER_S else (0,)
            if arcs := {
                a for a in arcs if all(self.crossed_s[a ^ back] < since_s for back in ways)
            }:
                left[leg] = arcs
        return left

    def _wanted(self, leg: Leg, way: Way, routes: Forwarding) -> set[int]:
        """The arcs that it would take if nothing more were avoided."""
        usual = sure_arcs(self._graph, self.usual[leg])
        if usual - dict(way).keys() and usual.isdisjoint(routes.avoided):
            return usual
        computed = self._assignment.computed_way(*leg, routes)
        return set() if is_within(way, computed) else sure_arcs(self._graph, computed)

    def _avoid(self, arc: int, legs: list[Leg], avoided: dict[int, Avoidance]) -> None:
        """With it goes its other direction, and all transit through a router that has none."""
        legs = sorted(legs, key=self._departed_s.__getitem__)[-_ENOUGH_DEPARTURES:]
        since_s = self._departed_s[legs[0]]
        avoided[arc] = Avoidance(since_s, tuple(legs))
        onward = self._graph.arcs_from[self._graph.tails[arc]]
        is_drained = since_s > EVER_S and (self.crossed_s[onward] < since_s).all()
        bundle = (a ^ back for a in self._graph.beside(arc) for back in (0, 1))
        for other in (arc ^ 1, *bundle, *(onward if is_drained else ())):
            if self.crossed_s[other] < since_s:
                witnesses = tuple(legs) if other in self._graph.beside(arc) else ()
                avoided.setdefault(other, Avoidance(since_s, witnesses))

    def _forget_but(self, needed: set[Leg]) -> None:
        """A move that no avoided link accounts for has given its leg a new usual way."""
        for leg in self._departed_s.keys() - needed:
            at_s = self._departed_s.pop(leg)
            if self.avoided.keys().isdisjoint(dict(self.usual[leg])):
                self.usual[leg], self._usual_s[leg] = self._latest[leg][0], at_s
