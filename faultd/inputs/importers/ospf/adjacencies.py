"""Pairs what each router says of a link with what its neighbour says."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from typing import NamedTuple

from faultd.inputs.importers.ospf.database import Entry, EntryType, Key, Lsa

HOST_MASK = 2**32 - 1
Subnet = tuple[int, int]  # its address and mask


class Side(NamedTuple):
    """One router's end of a link or transit network."""

    area: IPv4Address
    router: IPv4Address
    entry: Entry

    @property
    def address(self) -> IPv4Address | None:
        """An unnumbered link has an interface's index here, or the address that it borrows."""
        data = self.entry.data
        return None if int(data) < 2**24 else data


@dataclass
class Adjacencies:
    pairs: list[tuple[Side, Side]] = field(default_factory=list)  # with the virtual links
    transits: dict[Key, list[Side]] = field(default_factory=dict)  # by the designated address
    unanswered: list[Side] = field(default_factory=list)  # no other end lists these
    paired_by_order: list[Side] = field(default_factory=list)  # of unequal cost, so perhaps wrongly


class Subnets:
    """Which routers announce each stub network."""

    def __init__(self, routers: Mapping[Key, Lsa]) -> None:
        self.routers: dict[Subnet, set[IPv4Address]] = defaultdict(set)
        for lsa in routers.values():
            for entry in lsa.entries:
                if entry.type is EntryType.STUB:
                    self.routers[int(entry.id) & int(entry.data), int(entry.data)].add(lsa.id)
        masks = {mask for _, mask in self.routers}
        self._masks = [
            mask for bits in range(1, 32) if (mask := HOST_MASK >> bits << bits) in masks
        ]

    def around(self, address: IPv4Address | None) -> Iterator[Subnet]:
        """Those of more than one address that hold it, the smallest first."""
        for mask in self._masks if address else ():
            if (subnet := (int(address or 0) & mask, mask)) in self.routers:
                yield subnet

    def of(self, side: Side) -> Subnet | None:
        return next((s for s in self.around(side.address) if side.router in self.routers[s]), None)


def find_adjacencies(
    routers: Mapping[Key, Lsa], networks: Mapping[Key, Lsa], subnets: Subnets
) -> Adjacencies:
    found = Adjacencies()
    between: dict[Hashable, tuple[list[Side], list[Side]]] = defaultdict(lambda: ([], []))
    attached = {key: set(lsa.attached) for key, lsa in networks.items() if lsa.is_whole}
    for (area, router), lsa in routers.items():
        for entry in dict.fromkeys(lsa.entries):
            side = Side(area, router, entry)
            if entry.type is EntryType.TRANSIT:
                if router in attached.get((area, entry.id), [router]):
                    found.transits.setdefault((area, entry.id), []).append(side)
                else:
                    found.unanswered.append(side)
            elif entry.type is not EntryType.STUB:
                ends = frozenset((router, entry.id))
                between[area, entry.type, ends][router > entry.id].append(side)
    for near, far in between.values():
        _pair(sorted(near, key=_by_data), sorted(far, key=_by_data), subnets, found)
    for key, sides in list(found.transits.items()):
        if len({side.router for side in sides}) < 2:
            found.unanswered += found.transits.pop(key)
    return found


def _by_data(side: Side) -> IPv4Address:
    return side.entry.data


def _pair(near: list[Side], far: list[Side], subnets: Subnets, found: Adjacencies) -> None:
    """Parallel links are told apart by subnet: the announced one, or else the smallest likely."""

    def block(bits: int) -> Callable[[Side], Hashable]:
        return lambda side: side.address and int(side.address) >> bits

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
        near, far = rest, sorted((s for sides in waiting.values() for s in sides), key=_by_data)
    if all(map(subnets.of, near + far)):  # each is in a subnet that the other end is not in
        found.unanswered += near + far
        return
    near, far = (sorted(sides, key=lambda side: side.entry.cost) for sides in (near, far))
    found.pairs += zip(near, far, strict=False)
    found.unanswered += near[len(far) :] + far[len(near) :]
    if near and far and any(len({s.entry.cost for s in sides}) > 1 for sides in (near, far)):
        found.paired_by_order.append(near[0])
