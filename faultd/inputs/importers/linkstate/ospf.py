"""OSPFv2's router and network LSAs (RFC 2328, A.4), as adverts."""

from dataclasses import dataclass, field
from ipaddress import IPv4Address

from faultd.inputs.importers.linkstate.database import (
    Advert,
    Entry,
    EntryType,
    Family,
    Process,
    Protocol,
    number_of,
    subnet_around,
)

OSPF = Protocol(
    "OSPF",
    "`show ip ospf database router` (add `detail` on NX-OS), "
    "or on Junos `show ospf database router extensive`",
)
MAX_METRIC = 65535
BORDER_BIT = 1  # of a router LSA's flags
_MAX_AGE_S = 3600  # an LSA of this age is being withdrawn
_NETWORK_HEADER_BYTES = 24


@dataclass
class Lsa:
    source: str
    process: Process
    area: str
    id: str  # of the router, or the designated router's address
    is_router: bool
    age_s: int = 0
    sequence: int = 0
    is_border: bool = False
    link_count: int | None = None  # as the LSA states it
    links: list[tuple[EntryType | None, str, str, int]] = field(default_factory=list)
    length_bytes: int = 0
    prefix_length: int | None = None
    attached: list[str] = field(default_factory=list)

    def advert(self) -> Advert:
        advert = Advert(self.source, self.process, self.area, self.id, self.is_router)
        advert.sequence = self.sequence ^ 2**31  # they are signed, and start at 0x80000001
        advert.is_withdrawn, advert.is_border = self.age_s >= _MAX_AGE_S, self.is_border
        if not self.is_router:
            listed_bytes = _NETWORK_HEADER_BYTES + 4 * len(self.attached)
            advert.is_whole = bool(self.attached) and listed_bytes >= self.length_bytes
            advert.attached = self.attached
            if self.prefix_length is not None:
                advert.subnets = [subnet_around(self.id, 32 - self.prefix_length)]
            return advert
        advert.is_whole, advert.router_id = len(self.links) == self.link_count, self.id
        for kind, link_id, data, cost in self.links:
            if kind is None:  # a stub network and its mask
                advert.subnets.append(subnet_around(link_id, 32 - number_of(data).bit_count()))
            elif (index := number_of(data)) < 2**24:  # of an unnumbered port
                advert.entries.append(Entry(kind, link_id, cost, port_index=index))
            else:
                advert.entries.append(Entry(kind, link_id, cost, Family(data)))
        return advert


def area_of(text: str) -> str:
    return str(IPv4Address(int(text) if text.isdecimal() else text))


def link_type(words: str) -> EntryType | None:
    """From `a Transit Network`, `another Router (point-to-point)`, `PointToPoint` and the like."""
    for word, kind in (
        ("stub", None),
        ("transit", EntryType.TRANSIT),
        ("virtual", EntryType.VIRTUAL),
        ("point", EntryType.POINT_TO_POINT),
    ):
        if word in words.casefold():
            return kind
    raise ValueError(f"{words[:60]!r} is no type of link")
