"""Pairs what each router says of a link with what its neighbour says."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from faultd.inputs.importers.linkstate.database import (
    Advert,
    Database,
    Entry,
    EntryType,
    Key,
    Subnet,
    number_of,
    sort_key,
    subnet_around,
)


class Side(NamedTuple):
    """One router's end of a link or LAN."""

    area: str
    router: str
    entry: Entry

    @property
    def any_address(self) -> str | None:
        """Of either end. Some routers give only their neighbour's."""
        ipv4, ipv6 = self.entry.ipv4, self.entry.ipv6
        return ipv4.own or ipv4.far or ipv6.own or ipv6.far


@dataclass
class Adjacencies:
    pairs: list[tuple[Side, Side]] = field(default_factory=list)  # with the virtual links
    transits: dict[Key, list[Side]] = field(default_factory=dict)  # by the LAN's advert
    unanswered: list[Side] = field(default_factory=list)  # no other end lists these
    paired_by_order: list[Side] = field(default_factory=list)  # of unequal cost, so perhaps wrongly


class Subnets:
    """Which routers announce each stub network."""

    def __init__(self, routers: Mapping[Key, Advert]) -> None:
        self.routers: dict[Subnet, set[str]] = defaultdict(set)
        for advert in routers.values():
            for subnet in advert.subnets:
                self.routers[subnet].add(advert.id)
        self._sizes = sorted({subnet[:2] for subnet in self.routers if subnet.host_bits})

    def around(self, address: str | None) -> Iterator[Subnet]:
        """Those of more than one address that hold it, the smallest first, but no default route."""
        for is_ipv6, host_bits in self._sizes:
            if address and is_ipv6 == (":" in address):
                subnet = subnet_around(address, host_bits)
                if subnet.first and subnet in self.routers:
                    yield subnet

    def of(self, side: Side) -> Subnet | None:
        announced = (s for s in self.around(side.any_address) if side.router in self.routers[s])
        return side.entry.ipv4.subnet or next(announced, side.entry.ipv6.subnet)


def find_adjacencies(database: Database, subnets: Subnets) -> Adjacencies:
    found = Adjacencies()
    between: dict[Hashable, tuple[list[Side], list[Side]]] = defaultdict(lambda: ([], []))
    lans = database.lans.items()
    attached = {key: set(lan.attached) for key, lan in lans if lan.is_whole and not lan.may_be_cut}
    for (area, router), advert in database.routers.items():
        for entry in dict.fromkeys(advert.entries):
            side = Side(area, router, entry)
            if entry.type is not EntryType.TRANSIT:
                ends = frozenset((router, entry.to))
                between[area, entry.type, ends][sort_key(router) > sort_key(entry.to)].append(side)
            elif router in attached.get((area, entry.to), [router]):
                found.transits.setdefault((area, entry.to), []).append(side)
            else:
                found.unanswered.append(side)
    for near, far in between.values():
        _pair(sorted(near, key=by_port), sorted(far, key=by_port), subnets, found)
    for key, sides in list(found.transits.items()):
        if len({side.router for side in sides}) < 2:
            found.unanswered += found.transits.pop(key)
    return found


def by_port(side: Side) -> int:
    return number_of(side.any_address) if side.any_address else side.entry.port_index


def _pair(near: list[Side], far: list[Side], subnets: Subnets, found: Adjacencies) -> None:
    """Parallel links are told apart by subnet: the announced one, or else the smallest likely."""

    def block(bits: int) -> Callable[[Side], Hashable]:
        return lambda side: side.any_address and subnet_around(side.any_address, bits)

    for subnet_of in (subnets.of, block(1), block(2)):
        waiting: dict[Hashable, list[Side]] = defaultdict(list)
        for side in reversed(far):
            waiting[subnet_of(side)].append(side)
        rest = []
        for side in near:
            if (subnet := subnet_of(side)) and waiting[subnet]:
                found.pairs.append((side, waiting[subnet].pop()))
            else:
                rest.append(side)
        near, far = rest, sorted((s for sides in waiting.values() for s in sides), key=by_port)
    # Each is in a subnet that the other end is not in.
    if all(side.entry.ipv4.own and subnets.of(side) for side in near + far):
        found.unanswered += near + far
        return
    near, far = (sorted(sides, key=lambda side: side.entry.cost) for sides in (near, far))
    found.pairs += zip(near, far, strict=False)
    found.unanswered += near[len(far) :] + far[len(near) :]
    if near and far and any(len({s.entry.cost for s in sides}) > 1 for sides in (near, far)):
        found.paired_by_order.append(near[0])
