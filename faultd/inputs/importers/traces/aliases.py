"""Which traced addresses are one router, and which are the two ends of one link.

A router answers a trace from the interface that the packet came in by, so each direction of a
link shows another address. The two share a /31 or /30. If a trace runs a, b and b's mate is m,
then m is the interface by which a's router sent it: a and m are one router. This is the idea of
analytical alias resolution (Gunes and Sarac).
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv6Address
from itertools import pairwise
from typing import NamedTuple

Address = IPv4Address | IPv6Address
Route = Sequence[Address | None]  # from the source's own address; None is unknown

_POOL_BITS = 8


class Aliases(NamedTuple):
    router: dict[Address, frozenset[Address]]  # all the addresses of each address's router
    mate: dict[Address, Address]


def _candidate_mates(routes: Sequence[Route]) -> dict[Address, Address]:
    seen = {address for route in routes for address in route if address}
    # A /30 leaves its first and last address unused, and a pool of links is cut in one way.
    cut_in_31s = {int(a) >> _POOL_BITS for a in seen if int(a) % 4 in (0, 3)}
    # A router that shows one address in both directions answers from a pool of loopbacks.
    steps = {(a, b) for route in routes for a, b in pairwise(route) if a and b}
    hosts = {route[0] for route in routes}
    loopbacks = {int(a) >> _POOL_BITS for a, b in steps if (b, a) in steps and a not in hosts}
    seen = {address for address in seen if int(address) >> _POOL_BITS not in loopbacks}
    numbers = {a: int(a) ^ (1 if int(a) >> _POOL_BITS in cut_in_31s else 3) for a in seen}
    return {a: type(a)(number) for a, number in numbers.items() if type(a)(number) in seen}


def _corroborated(routes: Sequence[Route], mates: dict[Address, Address]) -> set[Address]:
    """Neighbouring numbers alone prove nothing. Some link of their pool must be seen crossed the
    other way: next to another that is, or at its place on the way back between two hosts."""
    # A source's address is not one that a packet came in by.
    steps = {(a, b) for route in routes for a, b in pairwise(route[1:]) if a and b}
    confirmed = {end for a, b in steps if (mates.get(b), mates.get(a)) in steps for end in (a, b)}
    places = {(r[0], r[-1], len(r), at, hop) for r in routes for at, hop in enumerate(r) if at}
    for source, target, length, at, hop in places:
        if source and hop in mates and (target, source, length, length - at, mates[hop]) in places:
            confirmed.add(hop)
    pools = {int(address) >> _POOL_BITS for address in confirmed}
    return {address for address in mates if int(address) >> _POOL_BITS in pools}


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

    # A route meets one end of each link, so neighbouring numbers on one route are two links'.
    arrivals = [set(route[1:]) for route in routes]
    candidates = {
        near: far
        for near, far in _candidate_mates(routes).items()
        if not any({near, far} <= arrivals[number] for number in on_routes[near])
    }
    mate: dict[Address, Address] = {}
    for near in sorted(_corroborated(routes, candidates), key=int):
        far = candidates[near]
        ends = (merged({far, *before[near]}), merged({near, *before[far]}))
        if ends[0] and ends[1] and not ends[0] & ends[1]:
            mate |= {near: far, far: near}
            router |= {address: end for end in ends if end for address in end}
    return Aliases(router, mate)
