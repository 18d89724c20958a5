"""Explains moves by the least change to routing: "this link is out of use".

One trace cannot say which of the arcs that it left was the reason. So each gets an inquiry, in
which the shortest probes across it are traced. An arc that any trace still uses is cleared. Of the
rest, the link or router whose absence gives the most of the new ways is taken to be avoided. That
moves every other probe across it too, and the ways back from routers, which nobody can trace.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.routing.assignment import Assignment
from faultd.core.routing.ways import OUT, Forwarding, Way, is_within, sure_arcs
from faultd.topology.paths import SURE_SHARE

INQUIRY_S = 6.0  # longer than a trace with four silent hops takes
_WITNESSES = 3  # fewer flows than this may leave an equal-cost link by chance
_MOST_CONSIDERED = 40
_MOST_OPENED_AT_ONCE = 32
_MOST_DEPARTURES = 8  # for each arc; more would say the same


class Leg(NamedTuple):
    probe: int
    leg: int = OUT


@dataclass(frozen=True)
class Avoidance:
    since_s: float
    witnesses: tuple[Leg, ...] = ()  # they left it, and would be the first to return


@dataclass
class _Inquiry:
    since_s: float
    opened_s: float
    awaited: set[Leg] | None = None  # None until its witnesses are chosen


class Bypasses:
    def __init__(self, assignment: Assignment, has_answered: Mask) -> None:
        self._has_answered = has_answered
        self._assignment, self._graph = assignment, assignment.graph
        self.avoided: dict[int, Avoidance] = {}  # by arc
        self.seen_in_use_s = np.full(len(self._graph.tails), -np.inf)
        self._restored: set[int] = set()  # arcs that were avoided, and are in use again
        self._costs_were_wrong = False  # what was inferred from wrong costs is void
        self._inquiries: dict[int, _Inquiry] = {}
        self._departures: dict[int, dict[Leg, tuple[float, Way]]] = defaultdict(dict)

    @property
    def in_question(self) -> Collection[int]:
        return self._inquiries.keys()

    def wanted(self) -> Iterator[tuple[Leg, float]]:
        """The traces that inquiries wait for, each with the time that it must be from."""
        for inquiry in self._inquiries.values():
            yield from ((leg, inquiry.since_s) for leg in inquiry.awaited or ())

    def watched(self) -> tuple[tuple[Leg, ...], ...]:
        return tuple(why.witnesses for arc, why in self.avoided.items() if self.was_in_use(arc))

    def was_seen_in_use(self, arc: int) -> bool:
        return bool(np.isfinite(self.seen_in_use_s[[arc, arc ^ 1]]).any())

    def was_in_use(self, arc: int) -> bool:
        """By a trace's word; or by the file's, if the link may have been dead from the start."""
        if self.was_seen_in_use(arc):
            return True
        pings = self._assignment.pings_of.get(self._graph.link_component(arc), [])
        return not (self._assignment.costs_are_wrong or self._has_answered[pings].any())

    def inquire(self, arcs: Iterable[int], since_s: float, now_s: float) -> None:
        for arc in arcs:
            if self.seen_in_use_s[arc] < since_s and arc not in self.avoided:
                self._inquiries.setdefault(arc, _Inquiry(since_s, now_s))

    def take_way(self, leg: Leg, way: Way, former: Way, asked_s: float, now_s: float) -> None:
        assignment, own_link = self._assignment, self._assignment.own_link[leg.probe]
        for arc in sure_arcs(way):
            if leg.leg != OUT or self._graph.link_component(arc) != own_link:
                self._saw_in_use(arc, asked_s, now_s)
        left = {a for a in sure_arcs(former) if self._graph.link_component(a) != own_link}
        left -= dict(way).keys()
        if assignment.costs_are_wrong:
            returns = not self._restored.isdisjoint(dict(way).keys() - dict(former).keys())
            if returns or leg.probe not in assignment.traced[leg.leg]:
                return  # it has left a detour, or a way that it never took
        self.inquire(left, asked_s, now_s)
        # Under all its arcs or none, or the one that all departures share would explain fewest.
        left &= self._inquiries.keys()
        if any(len(self._departures[arc]) < _MOST_DEPARTURES for arc in left):
            for arc in left:
                self._departures[arc][leg] = asked_s, way

    def await_return(self, revived: Iterable[int], traceable: Mask, now_s: float) -> list[int]:
        """Routing takes a link back only once its adjacency is up. Returns who can tell when."""
        assignment, graph, witnesses = self._assignment, self._graph, list[int]()
        arcs = {arc for component in revived for arc in graph.arcs_of(component)}
        for arc in sorted(arcs - self.avoided.keys() - {arc ^ 1 for arc in self.avoided}):
            filed = graph.topology.paths.crossing(graph.link_component(arc))
            filed = filed[traceable[filed] & ~assignment.unanswered[filed]]
            left = (
                Leg(probe)
                for probe in filed[np.argsort(graph.topology.paths.lengths(filed))][
                    :_MOST_CONSIDERED
                ].tolist()
                if arc in dict(assignment.computed_way(probe, OUT, assignment.as_filed))
                and arc not in dict(assignment.way(probe, OUT))
            )
            if legs := tuple(islice(left, _WITNESSES)):
                self.avoided[arc] = Avoidance(now_s, legs)
                self.avoided.setdefault(arc ^ 1, Avoidance(now_s))
                witnesses += (leg.probe for leg in legs)
        return witnesses

    def trace_ended(self, leg: Leg, asked_s: float) -> None:
        for inquiry in self._inquiries.values():
            if inquiry.awaited and asked_s >= inquiry.since_s:
                inquiry.awaited.discard(leg)

    def conclude(self, now_s: float, traceable: Mask) -> None:
        """`traceable` has the probes whose ways out can be traced now."""
        if self._assignment.costs_are_wrong != self._costs_were_wrong:
            self._costs_were_wrong = self._assignment.costs_are_wrong
            self._inquiries.clear()
            self._departures.clear()
            self.avoided = {
                a: why for a, why in self.avoided.items() if self.seen_in_use_s[a] > -np.inf
            }
        self._choose_witnesses(traceable)
        in_time = {a for a, each in self._inquiries.items() if now_s - each.opened_s < INQUIRY_S}
        pending = {arc for arc in in_time if self._inquiries[arc].awaited != set()}
        rivals = pending
        while rivals:  # the arcs that could explain one departure are judged together
            legs = {leg for arc in rivals for leg in self._departures.get(arc, ())}
            others = in_time - pending
            rivals = {arc for arc in others if not legs.isdisjoint(self._departures.get(arc, ()))}
            pending |= rivals
        ended = sorted(self._inquiries.keys() - pending)
        departures = {arc: self._departures.pop(arc) for arc in ended if arc in self._departures}
        for arc in ended:
            del self._inquiries[arc]
        self._explain({arc: left for arc, left in departures.items() if left}, now_s)

    def forget_detours(self, before: Forwarding, dead: frozenset[int]) -> None:
        """Traffic can leave a detour before its own link is known to be back. That is no bypass."""
        avoided = frozenset(self.avoided)
        if (before.avoided | before.dead) <= (avoided | dead):
            return
        for arc in {arc & ~1 for arc in avoided - dead}:
            both = avoided & {arc, arc ^ 1}
            legs = [leg for each in both for leg in self.avoided[each].witnesses]
            was_wanted, is_wanted = (
                any(both & dict(self._assignment.computed_way(*leg, each)).keys() for leg in legs)
                for each in (
                    Forwarding(self._graph, before.avoided - both, before.dead),
                    Forwarding(self._graph, avoided - both, dead),
                )
            )
            if was_wanted and not is_wanted:
                self.avoided = {a: why for a, why in self.avoided.items() if a not in both}

    def _saw_in_use(self, arc: int, asked_s: float, now_s: float) -> None:
        self.seen_in_use_s[arc] = max(self.seen_in_use_s[arc], asked_s)
        if (inquiry := self._inquiries.get(arc)) and asked_s >= inquiry.since_s:
            del self._inquiries[arc]
            self._departures.pop(arc, None)
        if (avoidance := self.avoided.get(arc)) and asked_s >= avoidance.since_s:
            del self.avoided[arc]
            self._restored |= {arc, arc ^ 1}
            # The other direction came back too, or its own witnesses will leave it again.
            if other := self.avoided.pop(arc ^ 1, None):
                self._inquiries[arc ^ 1] = _Inquiry(asked_s, now_s, set(other.witnesses))

    def _choose_witnesses(self, traceable: Mask) -> None:
        new = (arc for arc, inquiry in self._inquiries.items() if inquiry.awaited is None)
        if not (arcs := list(islice(new, _MOST_OPENED_AT_ONCE))):
            return
        assignment = self._assignment
        links = np.array([self._graph.link_component(arc) for arc in arcs])
        across = assignment.paths.across(links)
        for number, arc in enumerate(arcs):
            span = slice(*across.indptr[number : number + 2])
            probes = across.indices[span][across.data[span] >= SURE_SHARE].astype(np.intp)
            probes = probes[traceable[probes] & (assignment.own_link[probes] < 0)]
            witnesses = islice(self._going_out_over(arc, probes), _WITNESSES)
            self._inquiries[arc].awaited = set(witnesses)

    def _going_out_over(self, arc: int, probes: Indices) -> Iterator[Leg]:
        shortest = np.argsort(self._assignment.paths.lengths(probes), kind="stable")
        for probe in probes[shortest[:_MOST_CONSIDERED]].tolist():
            if arc in sure_arcs(self._assignment.way(probe, OUT)):
                yield Leg(probe)

    def _explain(
        self, departures: Mapping[int, Mapping[Leg, tuple[float, Way]]], now_s: float
    ) -> None:
        """Greedily: the change that accounts for most departures, until none is left."""
        ways = {leg: way for left in departures.values() for leg, (_, way) in left.items()}
        since_s = min(
            (at_s for left in departures.values() for at_s, _ in left.values()), default=0
        )
        for arc in departures.keys() & self.avoided.keys():  # with its other direction, just now
            for leg in departures[arc].keys() & ways.keys():
                if is_within(ways[leg], self._assignment.computed_way(*leg)):
                    del ways[leg]
        while ways:
            changes = dict.fromkeys(self._changes(departures, since_s))
            explained = {arcs: self._explained_by(arcs, departures, ways) for arcs in changes}
            best = max(explained, key=lambda arcs: len(explained[arcs]), default=None)
            if best is None or not explained[best]:
                return
            for arc in best:
                self.avoided[arc] = Avoidance(now_s, tuple(departures.get(arc, ()))[:_WITNESSES])
            ways = {leg: way for leg, way in ways.items() if leg not in explained[best]}

    def _changes(self, left: Iterable[int], since_s: float) -> Iterator[frozenset[int]]:
        """Links first, and then routers that carry no transit, as with OSPF's max-metric."""
        graph, left = self._graph, [arc for arc in left if arc not in self.avoided]
        unused = self.seen_in_use_s < since_s
        for arc in left:
            yield frozenset(a for a in (arc, arc ^ 1) if unused[a])
        for arc in left:
            if unused[onward := graph.arcs_from[graph.tails[arc]]].all():
                yield frozenset(onward)

    def _explained_by(
        self,
        arcs: frozenset[int],
        departures: Mapping[int, Mapping[Leg, object]],
        ways: Mapping[Leg, Way],
    ) -> set[Leg]:
        assignment = self._assignment
        if not (legs := {leg for arc in arcs for leg in departures.get(arc, ()) if leg in ways}):
            return set()
        if assignment.costs_are_wrong:  # nothing can be worked out, so it takes several witnesses
            return legs if len(legs) >= _WITNESSES - 1 else set()
        known = assignment.forwarding
        if known.avoided != self.avoided.keys():
            known = Forwarding(self._graph, frozenset(self.avoided), known.dead)
        # A probe that returns from a detour leaves its links too, and says nothing against them.
        routes = {leg: assignment.computed_way(*leg, known) for leg in legs}
        legs = {leg for leg in legs if not arcs.isdisjoint(dict(routes[leg]))}
        without = Forwarding(self._graph, arcs | known.avoided, known.dead)
        fit = {leg for leg in legs if is_within(ways[leg], assignment.computed_way(*leg, without))}
        by_chance = all(is_within(ways[leg], routes[leg]) for leg in fit)
        return set() if by_chance and len(fit) < _WITNESSES else fit
