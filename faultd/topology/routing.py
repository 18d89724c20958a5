"""Cheapest routes, out and back, as the share of tries that cross each part of a network.

Every router splits traffic evenly over its equal-cost next hops, and the way back is chosen
independently of the way out. Nodes and links are known by their positions; link i is the two arcs
2i (from its first end) and 2i + 1. Columns are the nodes, then the links, then the shared risks.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from faultd.arrays import Floats, Indices, Mask
from faultd.topology.model import Component, Link
from faultd.topology.schema import MAX_CROSSINGS, MIN_COST

# An arc with a penalty is used only where there is no way round. Leaving an area is the least evil.
FOREIGN_AREA_PENALTY, AVOIDED_PENALTY, DEAD_PENALTY = 1, 32, 1024


class TooManyCrossingsError(Exception):
    """The routes are longer in all than a topology may be."""


class _Steps(NamedTuple):
    """Every arc on a cheapest route to each target, in the direction of travel. All (steps,)."""

    route: Indices
    start: Indices
    end: Indices
    link: Indices


class ShortestPaths:
    def __init__(
        self,
        components: Sequence[Component],
        node_count: int,
        links: Sequence[Link],
        penalties: Indices | None = None,
    ) -> None:
        """`components` starts with the nodes, the links and the shared risks, in that order.

        A route has the least sum of its arcs' `penalties` first, and the least cost second.
        """
        column = {component.id: position for position, component in enumerate(components)}
        drained = {component.id for component in components if component.state == "drained"}
        self.node_count = node_count
        self.tails = np.array([column[end] for link in links for end in link.ends], np.intp)
        self.heads = self.tails.reshape(-1, 2)[:, ::-1].reshape(-1)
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
        arcs = zip(self.tails.tolist(), self.heads.tolist(), costs, strict=True)
        self._graph: nx.DiGraph[int] = nx.DiGraph()
        self._graph.add_nodes_from(range(node_count))
        # Of parallel arcs the last one added stays, which is the cheapest.
        self._graph.add_weighted_edges_from(sorted(arcs, key=lambda arc: -arc[2]))
        pairs = [(i, column[risk]) for i, link in enumerate(links) for risk in link.shared_risks]
        rows, risks = np.array(pairs, np.intp).reshape(-1, 2).T
        risks -= node_count + len(links)
        shape = (len(links), risks.max(initial=-1) + 1)
        self._distances: dict[tuple[int, bool], NDArray[Any]] = {}
        self._risks_of_link = _matrix(np.ones(len(pairs)), rows, risks, shape)

    def distances(self, root: int, outward: bool = True) -> NDArray[Any]:
        """The cost from `root` to each node, or back; -1 where there is no way."""
        if (key := (root, outward or self.symmetric)) not in self._distances:
            graph = self._graph if key[1] else self._graph.reverse(copy=False)
            reached = nx.single_source_dijkstra_path_length(graph, root)
            far = self._distances[key] = np.full(self.node_count, -1, self._costs.dtype)
            far[list(reached)] = list(reached.values())
        return self._distances[key]

    def arcs_between(self, root: int, other: int, outward: bool) -> list[int]:
        """The arcs of all cheapest routes from `root` to `other`, or back, in order of travel."""
        far, arcs, seen, frontier = self.distances(root, outward), [], {other}, [other]
        while frontier:
            into = self._arcs_into[node := frontier.pop()]
            cheapest = into[far[self.tails[into]] + self._costs[into ^ (not outward)] == far[node]]
            arcs += cheapest.tolist()
            frontier += (nearer := set(self.tails[cheapest].tolist()) - seen)
            seen |= nearer
        arcs.sort(key=lambda arc: far[self.heads[arc]], reverse=not outward)
        return arcs if outward else [arc ^ 1 for arc in arcs]

    @cached_property
    def _arcs_into(self) -> list[Indices]:
        ends = np.bincount(self.heads, minlength=self.node_count).cumsum()
        return np.split(np.argsort(self.heads, kind="stable"), ends[:-1])

    def cheapest_arcs(self, root: int, outward: bool = True) -> Indices:
        """The arcs of cheapest routes from `root`, or to it: nearest first, pointing away."""
        far = self.distances(root, outward)
        costs = self._costs if outward else self._costs.reshape(-1, 2)[:, ::-1].reshape(-1)
        used = np.flatnonzero(far[self.tails] + costs == far[self.heads])
        return used[np.argsort(far[self.heads[used]], kind="stable")]

    def round_trips(self, source: int, targets: Indices) -> sparse.csr_array:
        """(targets, columns) shares. The row of a target that cannot be reached is empty."""
        arcs = self.cheapest_arcs(source)
        reachable = np.isin(targets, np.append(self.heads[arcs], source))
        steps = self._steps(arcs, targets)
        out = self._one_way(steps, np.full_like(targets, source), reachable)
        if not self.symmetric:
            steps = self._steps(self.cheapest_arcs(source, outward=False), targets)
        elif (out.data == 1).all():
            return out
        back = self._one_way(steps._replace(start=steps.end, end=steps.start), targets, reachable)
        either = sparse.csr_array(out + back - out.multiply(back))
        either.data = _tidy(either.data)
        return either

    def _steps(self, arcs: Indices, targets: Indices) -> _Steps:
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
                route, node = np.divmod(_distinct(route * self.node_count + node), self.node_count)
        route, arc = np.divmod(_distinct(np.concatenate(found)), max(len(self.heads), 1))
        return _Steps(route, self.tails[arc], self.heads[arc], arc // 2)

    def _one_way(self, steps: _Steps, origins: Indices, reachable: Mask) -> sparse.csr_array:
        flow = _flow(steps, origins, self.node_count)
        routes, count = np.flatnonzero(reachable), len(origins)
        on_nodes = _matrix(
            np.append(flow, np.ones(len(routes))),
            np.append(steps.route, routes),
            np.append(steps.end, origins[routes]),
            (count, self.node_count),
        )
        on_links = _matrix(flow, steps.route, steps.link, (count, self._risks_of_link.shape[0]))
        on_risks = self._on_risks(steps, origins, on_links)
        shares = sparse.csr_array(sparse.hstack([on_nodes, on_links, on_risks], format="csr"))
        shares.data = _tidy(shares.data)
        return shares

    def _on_risks(
        self, steps: _Steps, origins: Indices, on_links: sparse.csr_array
    ) -> sparse.csr_array:
        """The share of tries that cross at least one link of each risk."""
        summed = (on_links @ self._risks_of_link).sorted_indices().tocoo()
        members = (on_links.sign() @ self._risks_of_link).sorted_indices().data
        # A sum counts a try twice if it crosses two of the links, unless all of them are certain.
        unsure = (members > 1) & (summed.data < members - 1e-9)
        for risk in np.unique(summed.col[unsure]):
            entries = np.flatnonzero(unsure & (summed.col == risk))
            theirs = np.isin(steps.route, summed.row[entries])
            part = _Steps(*(column[theirs] for column in steps))
            at_risk = self._risks_of_link[:, [risk]].toarray()[part.link, 0] > 0
            first_hits = _flow(part, origins, self.node_count, stop_at=at_risk) * at_risk
            summed.data[entries] = np.bincount(part.route, first_hits)[summed.row[entries]]
        return sparse.csr_array(summed)


def _flow(steps: _Steps, origins: Indices, node_count: int, stop_at: Mask | None = None) -> Floats:
    """The share of its route's tries on each step, if none goes on after a step of `stop_at`."""
    leaves = steps.route * node_count + steps.start
    forks, fork_of_step, ways = np.unique(leaves, return_inverse=True, return_counts=True)
    if stop_at is None and len(forks) == len(leaves):
        return np.ones(len(leaves))
    arrives = steps.route * node_count + steps.end
    next_fork = np.searchsorted(forks, arrives).clip(max=len(forks) - 1)
    goes_on = forks[next_fork] == arrives
    if stop_at is not None:
        goes_on &= ~stop_at
    part = 1 / ways[fork_of_step]
    onward = _matrix(part[goes_on], next_fork[goes_on], fork_of_step[goes_on], (len(forks),) * 2)
    wave = (forks % node_count == origins[forks // node_count]).astype(np.float64)
    through = wave.copy()
    while wave.any():
        wave = onward @ wave
        through += wave
    flow: Floats = through[fork_of_step] * part
    return flow


def _distinct(keys: Indices) -> Indices:
    """Sorted and without repeats, several times faster than `np.unique`, which hashes."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


def _tidy(shares: Floats) -> Floats:
    """Three thirds are exactly one, and no share is so small that it counts as none."""
    return shares.round(12).clip(1e-12, 1)


def _matrix(
    values: Floats, rows: Indices, columns: Indices, shape: tuple[int, ...]
) -> sparse.csr_array:
    return sparse.csr_array((values, (rows, columns)), shape=(shape[0], shape[1]))
