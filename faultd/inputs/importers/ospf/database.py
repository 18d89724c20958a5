"""Router and network LSAs (RFC 2328, A.4), whichever router printed them and in whatever form."""

from dataclasses import dataclass, field
from enum import Enum
from ipaddress import IPv4Address
from typing import NamedTuple

BACKBONE = IPv4Address(0)
MAX_AGE_S = 3600  # an LSA of this age is being withdrawn
MAX_METRIC = 65535
BORDER_BIT = 1  # of a router LSA's flags
_NETWORK_HEADER_BYTES = 24


class EntryType(Enum):
    POINT_TO_POINT = 1
    TRANSIT = 2
    STUB = 3
    VIRTUAL = 4


class Entry(NamedTuple):
    """One link, as one router lists it."""

    type: EntryType
    id: IPv4Address  # the neighbour, the designated router's address, or the stub network
    data: IPv4Address  # the router's own address or interface index, or the stub's mask
    cost: int


@dataclass
class Lsa:
    source: str
    area: IPv4Address
    id: IPv4Address  # of the router, or the designated router's address
    is_router: bool
    age_s: int = 0
    sequence: int = 0
    is_border: bool = False  # between areas
    entry_count: int | None = None  # as the LSA states it
    entries: list[Entry] = field(default_factory=list)
    length_bytes: int = 0
    prefix_length: int | None = None
    attached: list[IPv4Address] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        if self.is_router:
            return len(self.entries) == self.entry_count
        listed_bytes = _NETWORK_HEADER_BYTES + 4 * len(self.attached)
        return bool(self.attached) and listed_bytes >= self.length_bytes


Key = tuple[IPv4Address, IPv4Address]  # an area, and an LSA's id in it


class Database:
    """The newest copy of each LSA in all the files."""

    def __init__(self) -> None:
        self.sources: list[str] = []
        self.printed_by: set[IPv4Address] = set()
        self._lsas: dict[tuple[bool, Key], Lsa] = {}

    def add(self, lsa: Lsa) -> None:
        key = (lsa.is_router, (lsa.area, lsa.id))
        self._lsas[key] = max(self._lsas.get(key, lsa), lsa, key=_rank)

    def routers(self) -> dict[Key, Lsa]:
        return self._current(is_router=True)

    def networks(self) -> dict[Key, Lsa]:
        return self._current(is_router=False)

    def withdrawn_routers(self) -> set[Key]:
        return {key for is_router, key in self._lsas if is_router} - set(self.routers())

    def _current(self, is_router: bool) -> dict[Key, Lsa]:
        lsas = (lsa for lsa in self._lsas.values() if lsa.is_router == is_router)
        ordered = sorted(lsas, key=lambda lsa: (int(lsa.area), int(lsa.id)))
        return {(lsa.area, lsa.id): lsa for lsa in ordered if lsa.age_s < MAX_AGE_S}


def _rank(lsa: Lsa) -> tuple[bool, int, bool, int]:
    # Sequence numbers are signed, and start at 0x80000001.
    return lsa.is_whole, lsa.sequence ^ 2**31, lsa.age_s >= MAX_AGE_S, len(lsa.attached)


def area_of(text: str) -> IPv4Address:
    return IPv4Address(int(text) if text.isdecimal() else text)


def entry_type(words: str) -> EntryType:
    """From `a Transit Network`, `another Router (point-to-point)`, `PointToPoint` and the like."""
    for word, kind in (
        ("stub", EntryType.STUB),
        ("transit", EntryType.TRANSIT),
        ("virtual", EntryType.VIRTUAL),
        ("point", EntryType.POINT_TO_POINT),
    ):
        if word in words.casefold():
            return kind
    raise ValueError(f"{words[:60]!r} is no type of link")
