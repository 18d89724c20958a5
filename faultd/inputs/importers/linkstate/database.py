"""What routers advertise in a link-state protocol, whichever it is and whoever printed it."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import NamedTuple

from faultd.errors import InputError
from faultd.inputs.importers.network import of_one_vrf
from faultd.inputs.importers.notes import Notes, some
from faultd.topology.spelling import as_address


class Protocol(NamedTuple):
    name: str
    commands: str  # that print the whole database


class Subnet(NamedTuple):
    """Lighter than `ipaddress`'s networks, of which a large database would need 100,000."""

    is_ipv6: bool
    host_bits: int
    first: int

    def address(self, offset: int = 0) -> str:
        return str(self._network()[offset])

    def _network(self) -> IPv4Network | IPv6Network:
        if self.is_ipv6:
            return IPv6Network((self.first, 128 - self.host_bits))
        return IPv4Network((self.first, 32 - self.host_bits))

    def __str__(self) -> str:
        return str(self._network())


@lru_cache(2**16)
def number_of(address: str) -> int:
    return int(ip_address(address))


def subnet_around(address: str, host_bits: int) -> Subnet:
    return Subnet(":" in address, host_bits, number_of(address) >> host_bits << host_bits)


def sort_key(name: str) -> tuple[int, str]:
    """Router ids go by their numbers, and host names by the alphabet."""
    return number_of(name) if as_address(name) else 0, name


class EntryType(Enum):
    POINT_TO_POINT = 1
    TRANSIT = 2
    VIRTUAL = 4


class Family(NamedTuple):
    """As much as one router says of a link's addresses in IPv4, or in IPv6."""

    own: str | None = None
    far: str | None = None
    subnet: Subnet | None = None


class Entry(NamedTuple):
    """One link, as one router lists it."""

    type: EntryType
    to: str  # a router, or a LAN's advert
    cost: int
    ipv4: Family = Family()
    ipv6: Family = Family()
    port_index: int = 0


class Process(NamedTuple):
    """The routing process whose database was printed, as far as the output says."""

    router: str = ""
    name: str = ""
    vrf: str = ""


@dataclass
class Advert:
    """An OSPF router or network LSA, or all the fragments of an IS-IS LSP."""

    source: str
    process: Process
    area: str
    id: str
    is_router: bool  # or else a LAN
    sequence: int = 0
    is_withdrawn: bool = False
    is_whole: bool = True
    may_be_cut: bool = False  # it ends the file, and states no length
    is_border: bool = False  # between areas
    is_overloaded: bool | None = None  # None where the protocol has no such bit
    router_id: str | None = None  # which need not be an address of the router
    entries: list[Entry] = field(default_factory=list)
    subnets: list[Subnet] = field(default_factory=list)  # a router's stubs, or a LAN's own
    attached: list[str] = field(default_factory=list)  # a LAN's routers


Key = tuple[str, str]  # an area, and an advert's id in it


class Database:
    """The newest copy of each advert in all the files."""

    def __init__(
        self, protocol: Protocol, sources: list[str], adverts: list[Advert], notes: Notes
    ) -> None:
        self.protocol, self.sources = protocol, sources
        adverts = of_one_vrf(adverts, lambda each: each.process.vrf, some(sources), notes)
        self.printed_by = {advert.process.router for advert in adverts} - {""}
        self.processes: dict[str, set[str]] = defaultdict(set)  # in each file
        copies = defaultdict(list)
        for advert in sorted(adverts, key=lambda each: (each.area, sort_key(each.id))):
            copies[advert.is_router, advert.area, advert.id].append(advert)
            self.processes[advert.source].add(advert.process.name)
        newest = {key: _newest(each) for key, each in copies.items()}
        self.withdrawn = {key[1:] for key, each in newest.items() if each.is_withdrawn}
        current = [(key[1:], each) for key, each in newest.items() if not each.is_withdrawn]
        self.routers = {key: each for key, each in current if each.is_router}
        self.lans = {key: each for key, each in current if not each.is_router}

    def error(self, problem: str) -> InputError:
        return InputError(f"{some(self.sources)}: {problem}")


def _newest(copies: list[Advert]) -> Advert:
    """A router that is in two processes has an advert in each, and neither replaces the other."""
    newest, *older = sorted(copies, key=_rank, reverse=True)
    taken = [newest]
    for copy in older:
        if all(_are_of_two_processes(copy, each) for each in taken):
            taken.append(copy)
    if len(current := [each for each in taken if each.entries and not each.is_withdrawn]) < 2:
        return (current or taken)[0]
    entries = [entry for each in current for entry in each.entries]
    return replace(current[0], entries=entries, subnets=[s for c in current for s in c.subnets])


def _are_of_two_processes(one: Advert, other: Advert) -> bool:
    """A process's name means something only on the router that printed it, and few print one."""
    if one.process.router == other.process.router != "" and one.process.name != other.process.name:
        return True
    ours, theirs = ({(e.to, e.ipv4.own) for e in each.entries} for each in (one, other))
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _rank(advert: Advert) -> tuple[bool, int, bool, bool, int]:
    is_sure = not advert.may_be_cut
    return advert.is_whole, advert.sequence, advert.is_withdrawn, is_sure, len(advert.attached)
