"""Where agents tell the most components apart.

Two components are told apart if some probe crosses them with different shares. Give each probe a
random weight, and call the weighted sum of a component's shares its signature: equal signatures
mean equal probes. A set of agents is as good as the number of distinct signatures that it gives.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Floats, Indices
from faultd.topology.model import Topology
from faultd.topology.routing import ShortestPaths

Signatures = NDArray[np.uint64]  # bits of the sums; adding them combines agents, and 0 is unseen

# Candidates times nodes and links. Every node is tried in networks of up to about 1,000 nodes.
_WORK_LIMIT = 3_000_000
_FEWEST_CANDIDATES = 20
_RESTART_WORK_LIMIT = 20_000_000  # the same times agents and starts: about a second
_MOST_SWAP_ROUNDS = 3
_MOST_AGENTS_SWAPPED = 50  # with more, one agent's place matters little
_FINALISTS = 3


class Advice(NamedTuple):
    node: str
    blind_spots_seen: int
    more_told_apart: int  # how many more distinct faults could be named


def place_agents(topology: Topology, count: int) -> list[str]:
    """Nodes for `count` agents: chosen greedily, then each moved while that helps."""
    routes = ShortestPaths(topology.components, topology.nodes, topology.links)
    candidates = _candidates(topology, routes, at_least=count)
    views = _views(topology, routes, candidates)
    count = min(count, len(candidates))
    # The search can stall short of the best, so it starts from as many nodes as is quick.
    starts = np.argsort(-_scores_beside(views, []), kind="stable")
    affordable = max(_RESTART_WORK_LIMIT // (views.size * count), 1)
    tries = [_search(views, first, count) for first in starts[:affordable].tolist()]
    best = max(tries, key=lambda chosen: int(_distinct(views[chosen].sum(axis=0))))
    return [topology.nodes[node].id for node in np.sort(candidates[best])]


def _search(views: Signatures, first: int, count: int) -> list[int]:
    chosen = [first]
    while len(chosen) < count:
        chosen.append(int(_scores_beside(views, chosen).argmax()))
    for _ in range(_MOST_SWAP_ROUNDS if count <= _MOST_AGENTS_SWAPPED else 0):
        before = list(chosen)
        for slot, present in enumerate(before):
            scores = _scores_beside(views, chosen[:slot] + chosen[slot + 1 :])
            if scores.max() > scores[present]:
                chosen[slot] = int(scores.argmax())
        if chosen == before:
            break
    return chosen


def best_further_agent(topology: Topology) -> Advice | None:
    """The node at which one more agent would help most, if any would."""
    if not topology.links:
        return None
    routes = ShortestPaths(topology.components, topology.nodes, topology.links)
    random = np.random.default_rng(0)
    present = _bits(topology.shares.T @ random.uniform(1, 2, len(topology.probes)))
    candidates = _candidates(topology, routes)
    views = _views(topology, routes, candidates)
    scores = _distinct(views + present[: views.shape[1]])
    # The views leave out shared risks and the way out, so the best few are routed in full.
    advice = []
    for node in candidates[np.argsort(-scores, kind="stable")[:_FINALISTS]].tolist():
        targets = [i for i, target in enumerate(topology.nodes) if target.probed and i != node]
        shares = routes.round_trips(node, np.array(targets, np.intp))
        after = present.copy()
        after[: shares.shape[1]] += _bits(shares.T @ random.uniform(1, 2, len(targets)))
        seen = np.count_nonzero(after) - np.count_nonzero(present)
        gain = _distinct(after) - _distinct(present)
        advice.append(Advice(topology.nodes[node].id, int(seen), int(gain)))
    best = max(advice, key=lambda each: each.more_told_apart)
    return best if best.more_told_apart else None


def _candidates(topology: Topology, routes: ShortestPaths, at_least: int = 1) -> Indices:
    """The nodes that could host an agent or, of too many, a sample that favours the connected."""
    degree = np.bincount(routes.tails, minlength=routes.node_count)
    degree *= [node.probed for node in topology.nodes]  # such as a switch without an address
    affordable = _WORK_LIMIT // (len(topology.nodes) + len(topology.links))
    wanted = max(min(max(affordable, _FEWEST_CANDIDATES), int(np.count_nonzero(degree))), at_least)
    lots = np.random.default_rng(0).random(len(degree)) * degree
    return np.sort(np.argsort(-lots, kind="stable")[:wanted])


def _views(topology: Topology, routes: ShortestPaths, candidates: Indices) -> Signatures:
    """(candidates, nodes + links): the signatures that an agent at each would give alone."""
    random = np.random.default_rng(1)
    probed = np.array([node.probed for node in topology.nodes])
    views = np.zeros((len(candidates), len(topology.nodes) + len(topology.links)), np.uint64)
    for view, root in zip(views, candidates.tolist(), strict=True):
        for outward in (True,) if routes.symmetric else (True, False):
            weights = random.uniform(1, 2, len(probed)) * probed
            view += _bits(_weighted_shares(routes, root, outward, weights))
    return views


def _weighted_shares(routes: ShortestPaths, root: int, outward: bool, weights: Floats) -> Floats:
    """Let each target's weight flow to the root, as in Brandes' betweenness: one pass a root."""
    arcs = routes.cheapest_arcs(root, outward)[::-1]
    tails, heads = routes.tails[arcs], routes.heads[arcs]
    ways = np.bincount(heads, minlength=routes.node_count)
    carried = (weights * (ways > 0)).tolist()
    for tail, head, count in zip(tails.tolist(), heads.tolist(), ways[heads].tolist(), strict=True):
        carried[tail] += carried[head] / count
    on_nodes = np.array(carried)
    on_links = np.zeros(len(routes.tails) // 2)
    on_links[arcs // 2] = on_nodes[heads] / ways[heads]
    return np.append(on_nodes, on_links)


def _scores_beside(views: Signatures, chosen: list[int]) -> Floats:
    """Each candidate's worth beside the chosen. Ties go to seeing what few other agents see."""
    seen_by = np.count_nonzero(views[chosen], axis=0)
    backup = (views != 0) @ (1 / (1 + seen_by)) / (views.shape[1] + 1)  # below 1
    scores: Floats = _distinct(views + views[chosen].sum(axis=0)) + backup
    scores[chosen] = -1
    return scores


def _bits(sums: Floats) -> Signatures:
    return np.ascontiguousarray(sums).view(np.uint64)


def _distinct(signatures: Signatures) -> Indices:
    """How many different signatures other than 0 there are along the last axis."""
    ordered = np.sort(signatures, axis=-1)
    count: Indices = (ordered[..., 1:] != ordered[..., :-1]).sum(axis=-1) + (ordered[..., 0] != 0)
    return count
