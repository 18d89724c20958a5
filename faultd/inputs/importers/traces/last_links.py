"""Which link leads to a target that may be one of the traced routers.

A target answers from the address that was asked, which hides the interface that the packet came
in by. Left at that, a cut beside a router would be two faults: the link that probes cross on their
way through, and another that ends at the router's loopback.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple


class Walk(NamedTuple):
    """A traced path in the ids of its components. None stands for what a silent hop hides."""

    agent: str
    nodes: Sequence[str | None]  # from the agent's host to the target
    links: Sequence[str | None]  # between them


class Ending(NamedTuple):
    router: str | None  # the one that the target is, if that is certain
    links: dict[str, float]  # those by which it may be reached, and the chance of each


class Endings:
    def __init__(self, walks: Sequence[Walk]) -> None:
        self._passed = {node for walk in walks for node in walk.nodes[:-1]}
        self._links: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._distances: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        self._on_the_way: dict[str, set[str | None]] = defaultdict(set)
        self._before: dict[str, set[str]] = defaultdict(set)
        self._hosts = {walk.nodes[0] for walk in walks}
        for walk in walks:
            self._learn(walk)
        # Only one router can be beside two of the routers that a target is beside.
        likely = {target: self._seen_from_two_sides(target) for target in self._before}
        claims = Counter(router for routers in likely.values() for router in routers)
        self._router = {
            target: routers[0]
            for target, routers in likely.items()
            if len(routers) == 1 and claims[routers[0]] == 1
        }
        self._taken = set(self._router.values())

    def of(self, walk: Walk) -> Ending:
        before, target = walk.nodes[-2:]
        if before is None or target not in self._before:
            return Ending(None, {})
        beside = self._links[before]
        if (router := self._router.get(target)) in beside:
            return Ending(router, dict.fromkeys(sorted(beside[router]), 1 / len(beside[router])))
        routers = [r for r in self._candidates(target, before) if r not in self._taken]
        links = sorted(link for r in routers for link in beside[r] if router is None)
        return Ending(router, dict.fromkeys(links, 1 / (len(links) + 1)))  # or a link of its own

    def _learn(self, walk: Walk) -> None:
        for distance, ((near, far), link) in enumerate(
            zip(pairwise(walk.nodes), walk.links, strict=True)
        ):
            if far:
                self._distances[far][walk.agent].add(distance)
            if near and far and link and far in self._passed:
                self._links[near][far].add(link)
                self._links[far][near].add(link)
            elif near and far:
                self._before[far].add(near)
                self._on_the_way[far].update(walk.nodes)

    def _candidates(self, target: str, before: str) -> list[str]:
        """The neighbours that are as far from each agent as the target is."""
        to_target = self._distances[target]
        return [
            router
            for router in self._links[before]
            if router not in self._on_the_way[target]
            and router not in self._hosts
            and all(
                distances & to_target.get(agent, distances)
                for agent, distances in self._distances[router].items()
            )
        ]

    def _seen_from_two_sides(self, target: str) -> list[str]:
        sides = Counter(r for near in self._before[target] for r in self._candidates(target, near))
        # Across a square another router is beside two of them, but not beside them all.
        every = len(self._before[target])
        least = max(2, every * (every in sides.values()))
        return [router for router, count in sides.items() if count >= least]
