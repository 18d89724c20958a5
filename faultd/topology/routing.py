"""Cheapest routes, out and back, as the share of tries that cross each part of a network.

Every router splits traffic evenly over its equal-cost next hops, and the way back is chosen
independently of the way out. Nodes and links are known by their positions; link i is the two arcs
2i (from its first end) and 2i + 1. Columns are the nodes, then the links, then the shared risks.
"""

import math
from collections.abc import Collection, Sequence
from functools import cached_property
from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from faultd.arrays import Floats, Indices, Mask, distinct
from faultd.topology.model import Component, Link, Node
from faultd.topology.schema import MAX_CROSSINGS, MIN_COST

# An arc with a penalty is used only where there is no way round. Leaving an area is the least evil.
FOREIGN_AREA_PENALTY, AVOIDED_PENALTY, DEAD_PENALTY = 1, 32, 1024
_DENSE_ARCS_A_NODE = 10


class TooManyCrossingsError(Exception):
    """The routes are longer in all than a topology may be."""


class _Steps(NamedTuple):
    """Every arc on a cheapest route to each target. A stop is one route at one node."""

    route: Indices  # (stops,)
    node: Indices
    start: Indices  # (steps,): stops, in the direction of travel
    end: Indices
    link: Indices


class ShortestPaths:
    def __init__(
        self,
        components: Sequence[Component],
        nodes: Sequence[Node],
        links: Sequence[Link],
        penalties: Indices | None = None,
        hosts: Collection[str] = (),
    ) -> None:
        """`components` starts with the nodes, the links and the shared risks, in that order.

        A route has the least sum of its arcs' `penalties` first, and the least cost second. It
        never passes through a node without `transit`, except to or from one of the `hosts` on it.
        """
        column = {component.id: position for position, component in enumerate(components)}
        drained = {component.id for component in components if component.state == "drained"}
        self.node_count = node_count = len(nodes)
        self.tails = np.array([column[end] for link in links for end in link.ends], np.intp)
        self.heads = self.tails.reshape(-1, 2)[:, ::-1].reshape(-1)
        self._is_host = np.array([node.id in hosts for node in nodes], bool)
        transit = np.array([node.transit for node in nodes], bool) & ~self._is_host
        self._is_open: Mask = transit[self.tails] | self._is_host[self.heads]  # from any root
        self._all_open = bool(self._is_open.all())
        costs = [round(cost / MIN_COST) for link in links for cost in link.cost]
        unit = math.gcd(*costs)
        shunned = [not drained.isdisjoint((link.id, *link.shared_risks)) for link in links]
        tiers = np.repeat(shunned, 2).astype(np.intp) * AVOIDED_PENALTY
        tiers = tiers if penalties is None else np.maximum(tiers, penalties)
        any_way_round = sum(costs) + unit
        costs = [
            (c + any_way_round * t) // unit for c, t in zip(costs, tiers.tolist(), strict=True)
        ]
        self.symmetric = costs[::2] == costs[1::2]
        # Python's own integers where a route's cost could overflow numpy's.
        self._costs = np.array(costs, np.int64 if sum(costs) < 2**62 else object)
        pairs = [(i, column[risk]) for i, link in enumerate(links) for risk in link.shared_risks]
        rows, risks = np.array(pairs, np.intp).reshape(-1, 2).T
        risks -= node_count + len(links)
        shape = (len(links), risks.max(initial=-1) + 1)
        self._distances: dict[tuple[int, bool], NDArray[Any]] = {}
        self._risks_of_link = _matrix(np.ones(len(pairs)), rows, risks, shape)

    def distances(self, root: int, outward: bool = True) -> NDArray[Any]:
        """The cost from `root` to each node, or back; -1 where there is no way."""
        if (key := (root, outward or self.symmetric)) not in self._distances:
            is_dense = len(self.tails) > _DENSE_ARCS_A_NODE * self.node_count
            self._distances[key] = (self._in_waves if is_dense else self._one_by_one)(*key)
        return self._distances[key]

    def _one_by_one(self, root: int, outward: bool) -> NDArray[Any]:
        leaving = list(self._leaving if outward else self._entering)
        for node in self._own_nodes(root):
            leaving[node] = self._neighbours(self._arcs_into[node] ^ 1, outward)
        return np.array(_dijkstra(leaving, root), self._costs.dtype)

    def _in_waves(self, root: int, outward: bool) -> NDArray[Any]:
        """Bellman and Ford's way takes a pass for each hop, and a fabric has few."""
        is_open, never = self._open_to(root), self._costs.sum() + 1
        far = np.full(self.node_count, never, self._costs.dtype)
        far[root] = 0
        changed = far < never
        while len(arcs := np.flatnonzero(changed[self.tails] & is_open)):
            before = far.copy()
            costs = far[self.tails[arcs]] + self._costs[arcs ^ (not outward)]
            np.minimum.at(far, self.heads[arcs], costs)
            changed = far < before
        far[far == never] = -1
        return far

    def _own_nodes(self, root: int) -> list[int]:
        """Those that carry the root's traffic, though they may carry nobody else's."""
        return (
            [root, *self.tails[self._arcs_into[root]].tolist()] if self._is_host[root] else [root]
        )

    def _open_to(self, root: int) -> Mask:
        """The arcs, pointing away from the root, that its routes may take in either direction."""
        if self._all_open:
            return self._is_open
        is_open = self._is_open.copy()
        for node in self._own_nodes(root):
            is_open[self._arcs_into[node] ^ 1] = True
        return is_open

    def arcs_between(self, root: int, other: int, outward: bool) -> list[int]:
        """The arcs of all cheapest routes from `root` to `other`, or back, in order of travel."""
        far, arcs, seen, frontier = self.distances(root, outward), [], {other}, [other]
        is_open = self._open_to(root)
        while frontier:
            into = self._arcs_into[node := frontier.pop()]
            if not self._all_open:
                into = into[is_open[into] & (far[self.tails[into]] >= 0)]
            cheapest = into[far[self.tails[into]] + self._costs[into ^ (not outward)] == far[node]]
            arcs += cheapest.tolist()
            frontier += (nearer := set(self.tails[cheapest].tolist()) - seen)
            seen |= nearer
        arcs.sort(key=lambda arc: far[self.heads[arc]], reverse=not outward)
        return arcs if outward else [arc ^ 1 for arc in arcs]

    def are_cheapest(self, arcs: Sequence[int], source: int, target: int) -> bool:
        """Whether these arcs, in order of travel, join up into cheapest routes to the target."""
        far, leads_there, is_open = self.distances(source), {target}, self._open_to(source)
        for arc in reversed(arcs):
            tail, head = self.tails.item(arc), self.heads.item(arc)
            if head not in leads_there or not is_open.item(arc) or far.item(tail) < 0:
                return False
            if far.item(tail) + self._costs.item(arc) != far.item(head):
                return False
            leads_there.add(tail)
        return True

    @cached_property
    def _leaving(self) -> list[list[tuple[int, int]]]:
        return self._open_neighbours(outward=True)

    @cached_property
    def _entering(self) -> list[list[tuple[int, int]]]:
        return self._open_neighbours(outward=False)

    def _open_neighbours(self, outward: bool) -> list[list[tuple[int, int]]]:
        arcs = np.flatnonzero(self._is_open)
        neighbours: list[list[tuple[int, int]]] = [[] for _ in range(self.node_count)]
        for node, step in zip(
            self.tails[arcs].tolist(), self._neighbours(arcs, outward), strict=True
        ):
            neighbours[node].append(step)
        return neighbours

    def _neighbours(self, arcs: Indices, outward: bool) -> list[tuple[int, int]]:
        """Where each arc leads, with the cost of going there or of coming back."""
        costs = self._costs[arcs ^ (not outward)]
        return list(zip(self.heads[arcs].tolist(), costs.tolist(), strict=True))

    @cached_property
    def _arcs_into(self) -> list[Indices]:
        ends = np.bincount(self.heads, minlength=self.node_count).cumsum()
        return np.split(np.argsort(self.heads, kind="stable"), ends[:-1])

    def cheapest_arcs(self, root: int, outward: bool = True) -> Indices:
        """The arcs of cheapest routes from `root`, or to it: nearest first, pointing away."""
        far = self.distances(root, outward)
        costs = self._costs if outward else self._costs.reshape(-1, 2)[:, ::-1].reshape(-1)
        is_cheapest = (far[self.tails] + costs == far[self.heads]) & (far[self.tails] >= 0)
        used = np.flatnonzero(is_cheapest & self._open_to(root))
        return used[np.argsort(far[self.heads[used]], kind="stable")]

    def round_trips(self, source: int, targets: Indices) -> sparse.csr_array:
        """(targets, columns) shares. The row of a target that cannot be reached is empty."""
        shape = len(targets), self.node_count + sum(self._risks_of_link.shape)
        reachable = self.distances(source)[targets] >= 0
        steps = self._steps(self.cheapest_arcs(source), targets, reachable)
        out, places = self._one_way(steps, len(targets))
        if not self.symmetric:
            steps = self._steps(self.cheapest_arcs(source, outward=False), targets, reachable)
        elif (out == 1).all():
            return _matrix(out, *places, shape)
        steps = steps._replace(start=steps.end, end=steps.start)
        back, back_places = self._one_way(steps, len(targets))
        if self.symmetric:
            return _matrix(_tidy(out + back - out * back), *places, shape)
        first, second = _matrix(out, *places, shape), _matrix(back, *back_places, shape)
        either = sparse.csr_array(first + second - first.multiply(second))
        either.data = _tidy(either.data)
        return either

    def _steps(self, arcs: Indices, targets: Indices, reachable: Mask) -> _Steps:
        """Walk back from all targets at once, a hop at a time."""
        arcs = arcs[np.argsort(self.heads[arcs], kind="stable")]
        arcs_into = np.bincount(self.heads[arcs], minlength=self.node_count)
        first_into = np.cumsum(arcs_into) - arcs_into
        is_tree = arcs_into.max() <= 1
        route, node = np.arange(len(targets)), targets
        found, total = [np.empty(0, np.intp)], 0
        while len(route):
            counts = arcs_into[node]
            if (total := total + counts.sum()) > MAX_CROSSINGS // 2:
                raise TooManyCrossingsError
            offsets = np.repeat(first_into[node] - np.cumsum(counts) + counts, counts)
            route, arc = np.repeat(route, counts), arcs[offsets + np.arange(len(offsets))]
            found.append(route * len(self.heads) + arc)
            node = self.tails[arc]
            if not is_tree:
                route, node = np.divmod(distinct(route * self.node_count + node), self.node_count)
        route, arc = np.divmod(distinct(np.concatenate(found)), max(len(self.heads), 1))
        starts, ends = (route * self.node_count + end[arc] for end in (self.tails, self.heads))
        last = np.flatnonzero(reachable) * self.node_count + targets[reachable]
        stops = distinct(np.append(starts, last))
        steps = stops.searchsorted(starts), stops.searchsorted(ends), arc // 2
        return _Steps(stops // self.node_count, stops % self.node_count, *steps)

    def _one_way(self, steps: _Steps, count: int) -> tuple[Floats, tuple[Indices, Indices]]:
        """The shares of some routes, with the row and the column of each."""
        flow, route = _flow(steps), steps.route[steps.start]
        arriving = np.bincount(steps.end, flow, len(steps.node)) + _is_origin(steps)
        parts: list[tuple[NDArray[Any], ...]] = [(arriving, steps.route, steps.node)]
        parts.append((flow, route, self.node_count + steps.link))
        link_count, risk_count = self._risks_of_link.shape
        if risk_count:
            risks = self._on_risks(steps, _matrix(flow, route, steps.link, (count, link_count)))
            parts.append((risks.data, risks.row, self.node_count + link_count + risks.col))
        shares, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        return _tidy(shares), (rows, columns)

    def _on_risks(self, steps: _Steps, on_links: sparse.csr_array) -> sparse.coo_array:
        """The share of tries that cross at least one link of each risk."""
        summed = (on_links @ self._risks_of_link).sorted_indices().tocoo()
        members = (on_links.sign() @ self._risks_of_link).sorted_indices().data
        # A sum counts a try twice if it crosses two of the links, unless all of them are certain.
        unsure, route = (members > 1) & (summed.data < members - 1e-9), steps.route[steps.start]
        for risk in np.unique(summed.col[unsure]):
            entries = np.flatnonzero(unsure & (summed.col == risk))
            theirs = np.isin(route, summed.row[entries])
            part = _Steps(steps.route, steps.node, *(column[theirs] for column in steps[2:]))
            at_risk = self._risks_of_link[:, [risk]].toarray()[part.link, 0] > 0
            first_hits = _flow(part, stop_at=at_risk) * at_risk
            summed.data[entries] = np.bincount(route[theirs], first_hits)[summed.row[entries]]
        return sparse.coo_array(summed)


def _dijkstra(neighbours: list[list[tuple[int, int]]], root: int) -> list[int]:
    """networkx takes three times as long, and scipy's floats cannot hold every cost exactly."""
    far, nearest = [-1] * len(neighbours), [(0, root)]
    far[root] = 0
    while nearest:
        so_far, node = heappop(nearest)
        for other, cost in neighbours[node] if so_far == far[node] else ():
            if not 0 <= far[other] <= so_far + cost:
                far[other] = so_far + cost
                heappush(nearest, (so_far + cost, other))
    return far


def _is_origin(steps: _Steps) -> Mask:
    is_origin = np.ones(len(steps.node), bool)
    is_origin[steps.end] = False
    return is_origin


def _flow(steps: _Steps, stop_at: Mask | None = None) -> Floats:
    """The share of its route's tries on each step, if none goes on after a step of `stop_at`."""
    ways = np.bincount(steps.start, minlength=len(steps.node))
    if stop_at is None and ways.max(initial=0) <= 1:
        return np.ones(len(steps.start))
    part = 1 / ways[steps.start]
    passed_on = part if stop_at is None else part * ~stop_at
    onward = sparse.coo_array((passed_on, (steps.end, steps.start)), (len(ways), len(ways)))
    wave = _is_origin(steps).astype(np.float64)
    through = wave.copy()
    while wave.any():
        wave = np.asarray(onward @ wave).reshape(-1)
        through += wave
    flow: Floats = through[steps.start] * part
    return flow


def _tidy(shares: Floats) -> Floats:
    """Three thirds are exactly one, and no share is so small that it counts as none."""
    return shares.round(12).clip(1e-12, 1)


def _matrix(
    values: Floats, rows: Indices, columns: Indices, shape: tuple[int, ...]
) -> sparse.csr_array:
    return sparse.csr_array((values, (rows, columns)), shape=(shape[0], shape[1]))
