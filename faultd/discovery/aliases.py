"""Which traced addresses are one router, and which are the two ends of one link.

A router answers a trace from the interface that the packet came in by, so each direction of a
link shows another address. The two share a /31 or /30. If a trace runs a, b and b's mate is m,
then m is the interface by which a's router sent it: a and m are one router. This is the idea of
analytical alias resolution (Gunes and Sarac).
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from faultd.protocol.targets import Address

Route = Sequence[Address | None]  # from the source's own address; None is a silent hop


class Aliases(NamedTuple):
    router: dict[Address, frozenset[Address]]  # all the addresses of each address's router
    mate: dict[Address, Address]


def _candidate_mates(seen: set[Address]) -> dict[Address, Address]:
    mates = {}
    for address in seen:
        first = address - int(address) % 4
        in_block = [first + offset in seen for offset in range(4)]
        # The first and last addresses of a /30 are never used, so if they are, these are /31s.
        is_slash_30 = in_block == [False, True, True, False]
        mate = first + (int(address) % 4 ^ (3 if is_slash_30 else 1))
        if mate in seen:
            mates[address] = mate
    return mates


def _steps(route: Route) -> Iterator[tuple[Address, Address]]:
    """Without the first: a source's address is not one that a packet came in by."""
    return ((a, b) for a, b in pairwise(route[1:]) if a and b)


def _corroborated(routes: Sequence[Route], mates: dict[Address, Address]) -> set[Address]:
    """Neighbouring numbers alone prove nothing. A link must be seen crossed the other way: on
    the way back between the same two ends, or next to another link that is."""
    steps = {step for route in routes for step in _steps(route)}
    confirmed = {end for a, b in steps if (mates.get(b), mates.get(a)) in steps for end in (a, b)}
    between: dict[tuple[Address | None, Address | None], set[Address]] = defaultdict(set)
    for route in routes:
        between[route[0], route[-1]].update(filter(None, route[1:]))
    for (source, target), hops in between.items():
        way_back = between.get((target, source), set())
        confirmed.update(hop for hop in hops if mates.get(hop) in way_back)
    return confirmed


def resolve_aliases(all_routes: Iterable[Route]) -> Aliases:
    routes = list(dict.fromkeys(map(tuple, all_routes)))
    on_routes: dict[Address, set[int]] = defaultdict(set)
    before: dict[Address, set[Address]] = defaultdict(set)
    for number, route in enumerate(routes):
        for a, b in pairwise(route):
            if a and b:
                before[b].add(a)
        for address in filter(None, route):
            on_routes[address].add(number)
    router = {address: frozenset([address]) for address in on_routes}

    def merged(addresses: set[Address]) -> frozenset[Address] | None:
        """None if a route would then pass one router twice."""
        members = frozenset().union(*(router[address] for address in addresses))
        visits = [number for member in members for number in on_routes[member]]
        return members if len(visits) == len(set(visits)) else None

    candidates = _candidate_mates(set(on_routes))
    mate: dict[Address, Address] = {}
    for near in sorted(_corroborated(routes, candidates), key=int):
        far = candidates[near]
        ends = (merged({far, *before[near]}), merged({near, *before[far]}))
        if ends[0] and ends[1] and not ends[0] & ends[1]:
            mate |= {near: far, far: near}
            router |= {address: end for end in ends if end for address in end}
    return Aliases(router, mate)
