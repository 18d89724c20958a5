"""A way is one direction of a path: its arcs in order of travel, each with its share of tries."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from faultd.core.routing.graph import Graph
from faultd.topology.forwarding import routing_for
from faultd.topology.paths import SURE_SHARE
from faultd.topology.routing import AVOIDED_PENALTY, DEAD_PENALTY

Way = tuple[tuple[int, float], ...]
OUT, BACK = 0, 1  # the two legs of a round trip
_WAYS_KEPT = 2048


class Leg(NamedTuple):
    probe: int
    leg: int = OUT


@cache
def hop(arc: int, share: float) -> tuple[int, float]:
    """One object for each, since a fabric's traces hold a few of them a million times."""
    return arc, share


def split_evenly(steps: Sequence[tuple[Hashable, Hashable, int]]) -> Way:
    """From (start, end, arc) in order of travel, with tries divided evenly at every fork."""
    forks = Counter(start for start, _, _ in steps)
    arrived: dict[Hashable, float] = {}
    shares: dict[int, float] = defaultdict(float)
    for start, end, arc in steps:
        share = arrived.get(start, 1.0) / forks[start]
        arrived[end] = arrived.get(end, 0.0) + share
        shares[arc] += share
    return tuple(hop(arc, min(round(share, 6) or 1e-6, 1.0)) for arc, share in shares.items())


def reverse(way: Way) -> Way:
    return tuple(hop(arc ^ 1, share) for arc, share in reversed(way))


def sure_arcs(graph: Graph, way: Way) -> set[int]:
    """Those that every try takes; and a bundle's members, where every try takes one of them."""
    shares = dict(way)
    return {
        arc
        for arc, share in way
        if share >= SURE_SHARE or sum(shares.get(a, 0) for a in graph.beside(arc)) >= SURE_SHARE
    }


def is_within(way: Way, wider: Way) -> bool:
    return dict(way).keys() <= dict(wider).keys()


def round_trip(graph: Graph, source: int, out: Way, back: Way) -> dict[int, float]:
    """The share of tries that cross each component, on either leg."""
    either = {source: 1.0}
    for way in (out, back):
        shares: dict[int, float] = defaultdict(float)
        for arc, share in way:
            for component in (graph.heads[arc], graph.link_component(arc), *graph.risks[arc // 2]):
                shares[component] += share
        for component, share in shares.items():
            missed = (1 - either.get(component, 0.0)) * (1 - min(share, 1.0))
            either[component] = round(1 - missed, 6) or 1e-6
    return either


class Forwarding:
    """The ways that the file's costs give, round the arcs that are avoided or dead."""

    def __init__(
        self,
        graph: Graph,
        avoided: frozenset[int] = frozenset(),
        dead: frozenset[int] = frozenset(),
    ) -> None:
        self.graph, self.avoided, self.dead = graph, avoided, dead
        penalties = np.zeros(len(graph.tails), np.intp)
        # Where every way is avoided, as out of a drained router, replies go as requests came.
        penalties[list(avoided)] = [AVOIDED_PENALTY * (1 + (a ^ 1 in avoided)) for a in avoided]
        penalties[list(dead)] = DEAD_PENALTY
        self.routing = routing_for(graph.topology, penalties)
        self._ways: dict[tuple[int, int, int], Way] = {}  # the flows to one peer share theirs

    @cached_property
    def avoiding_none(self) -> "Forwarding":
        return Forwarding(self.graph, dead=self.dead) if self.avoided else self

    def way(self, source: int, target: int, leg: int) -> Way:
        """From the source to the target, or BACK."""
        if (key := (source, target, leg)) not in self._ways:
            if len(self._ways) == _WAYS_KEPT:
                self._ways.clear()
            arcs = self.routing.between(source, target).arcs_between(source, target, leg == OUT)
            tails, heads = self.graph.tails, self.graph.heads
            self._ways[key] = split_evenly([(tails[arc], heads[arc], arc) for arc in arcs])
        return self._ways[key]

    def gives(self, way: Way, source: int, target: int, leg: int) -> bool:
        """Whether a way is one or more of the cheapest, without spelling all of those out."""
        ends = (source, target) if leg == OUT else (target, source)
        return self.routing.between(source, target).are_cheapest([arc for arc, _ in way], *ends)

    def distance(self, source: int, target: int) -> float:
        cost = self.routing.between(source, target).distances(source)[target]
        return np.inf if cost < 0 else int(cost)
