"""The text of Cisco's and FRR's `show ip ospf database router` and `network`, and Junos's
`show ospf database extensive`. A line that says nothing about an LSA, such as a prompt, is passed
over; an LSA states how many links it has, so a line that was lost shows later.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network

from faultd.errors import InputError
from faultd.inputs.importers.linkstate.database import Advert, EntryType, Process
from faultd.inputs.importers.linkstate.ospf import BORDER_BIT, MAX_METRIC, Lsa, area_of, link_type
from faultd.inputs.importers.notes import Notes
from faultd.topology.schema import OSPF_BACKBONE

OSPF_TEXT = re.compile(
    r"^[ \t]*+(?:ospf router with id|ospf (?:link state )?database, +area"
    r"|link state id: *\d|(?:router|net) link states \(area|bits 0x\w+, link count)",
    re.IGNORECASE | re.MULTILINE,
)
_ADDRESS = r"(\d[\d.]{0,20})"
_NUMBER = r"(\d{1,9})"


@lru_cache(2**16)
def _address(text: str) -> str:
    return str(IPv4Address(text))


class _Reader:
    """A method for each sort of line, which takes the groups of its pattern in `_LINES`."""

    def __init__(self, source: str) -> None:
        self.source, self._process = source, Process()
        self.lsas: list[Lsa] = []
        self.lacks_area = False
        self._area: str | None = None
        self._age_s = 0
        self._type = ""
        self._is_border = False
        self._lsa: Lsa | None = None  # None within an LSA of another type
        self._entry: tuple[EntryType | None, list[str]] | None = None  # until its metric comes
        self._vrf = ""

    def printer(self, router: str, process: str | None, vrf: str | None) -> None:
        self._process = Process(_address(router), process or "", vrf or self._vrf)
        self._vrf = ""

    def vrf(self, name: str) -> None:
        self._process, self._vrf = Process(vrf=name), name

    def area(self, area: str) -> None:
        self._area, self._lsa = area_of(area), None

    def age(self, age_s: str) -> None:
        self._age_s, self._type, self._lsa = int(age_s), "", None
        self._is_border = False

    def lsa_type(self, name: str) -> None:
        self._type, self._lsa = name.casefold(), None

    def lsa_id(self, lsa_id: str) -> None:
        self._lsa = self._entry = None
        if self._type in ("router", "network"):
            self.lacks_area |= self._area is None
            area, is_router = self._area or OSPF_BACKBONE, self._type == "router"
            self._lsa = Lsa(self.source, self._process, area, _address(lsa_id), is_router)
            self._lsa.age_s = self._age_s
            self._lsa.is_border = self._is_border
            self.lsas.append(self._lsa)

    def sequence(self, digits: str) -> None:
        if self._lsa:
            self._lsa.sequence = int(digits, 16)

    def length(self, length_bytes: str | None) -> None:
        if self._lsa and length_bytes:
            self._lsa.length_bytes = int(length_bytes)

    def flags(self, digits: str | None) -> None:
        """FRR prints them above the LSA's id. Cisco prints no number, but a line for each."""
        self._is_border = digits is None or bool(int(digits, 16) & BORDER_BIT)
        if self._lsa:
            self._lsa.is_border = self._is_border

    def entry_count(self, count: str) -> None:
        if self._lsa and self._lsa.link_count is None:
            self._lsa.link_count = int(count)

    def entry(self, words: str) -> None:
        self._entry = (link_type(words), []) if self._lsa else None

    def entry_address(self, address: str) -> None:
        if self._entry:
            self._entry[1].append(_address(address))

    def metric(self, cost: str) -> None:
        if self._lsa and self._entry and len(self._entry[1]) == 2:
            if int(cost) > MAX_METRIC:
                raise ValueError(f"a link's metric is at most {MAX_METRIC}")
            kind, (link_id, data) = self._entry
            self._lsa.links.append((kind, link_id, data, int(cost)))
        self._entry = None

    def mask(self, mask: str) -> None:
        if self._lsa:
            self._lsa.prefix_length = IPv4Network(f"0.0.0.0/{mask}").prefixlen

    def attached(self, router: str) -> None:
        if self._lsa:
            self._lsa.attached.append(_address(router))

    def junos_lsa(
        self, name: str, own: str, lsa_id: str, sequence: str, age_s: str, length: str | None
    ) -> None:
        self.age(age_s)
        self.lsa_type(name)
        self.lsa_id(lsa_id)
        self.sequence(sequence)
        self.length(length)
        if own and self._lsa and self._lsa.is_router:
            self._lsa.process = self._process._replace(router=self._lsa.id)

    def junos_bits(self, flags: str, entry_count: str) -> None:
        self.flags(flags)
        self.entry_count(entry_count)

    def junos_entry(self, link_id: str, data: str, words: str) -> None:
        self.entry(words)
        self.entry_address(link_id)
        self.entry_address(data)


# Each is matched at the start of a line in which all space is single. The commonest come first.
_PATTERNS: dict[str, Callable[..., None]] = {
    rf"\(link (?:id|data)\)\D*{_ADDRESS}": _Reader.entry_address,
    r"link connected to: ?(.+)": _Reader.entry,
    rf"(?:tos 0 |(?:topology|tos) count:? \d+, (?:default|tos 0) )metrics?:? ?{_NUMBER}": (
        _Reader.metric
    ),
    rf"id {_ADDRESS}, data {_ADDRESS}, type (.+)": _Reader.junos_entry,
    rf"ls age: ?(?:maxage ?\()?{_NUMBER}": _Reader.age,
    r"ls type: ?([a-z]*)": _Reader.lsa_type,
    rf"link state id: ?{_ADDRESS}": _Reader.lsa_id,
    r"ls seq(?:uence)? number: ?(?:0x)?([0-9a-f]{1,8})": _Reader.sequence,
    rf"number of links: ?{_NUMBER}": _Reader.entry_count,
    rf"bits 0x([0-9a-f]{{1,4}}), link count {_NUMBER}": _Reader.junos_bits,
    r"area border router|flags: ?0x([0-9a-f]{1,4})": _Reader.flags,
    rf"(?:network )?mask:? ?/?{_ADDRESS}": _Reader.mask,
    rf"attached router:? ?{_ADDRESS}": _Reader.attached,
    rf"(\w+) ?(\*?) ?{_ADDRESS} \S+ 0x([0-9a-f]{{8}}) {_NUMBER}(?: \S+ \S+ {_NUMBER})?": (
        _Reader.junos_lsa
    ),
    rf"length: ?{_NUMBER}": _Reader.length,
    rf"(?:[\w -]{{1,30}} link states \(|ospf (?:link state )?database, )area {_ADDRESS}": (
        _Reader.area
    ),
    rf"ospf router with id ?\({_ADDRESS}\)(?: \((?:process|instance) id ([^\s,)]+)"
    r"(?:,? vrf ([^\s)]+))?)?": _Reader.printer,
    r"(?:vrf name|(?:ospf )?instance): ?([^\d\s]\S*)$": _Reader.vrf,
}
_LINES = [(re.compile(pattern, re.IGNORECASE), method) for pattern, method in _PATTERNS.items()]


def read_ospf_text(text: str, source: str, notes: Notes) -> list[Advert]:
    reader = _Reader(source)
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        try:
            method = _read_line(" ".join(line.split()), reader)
        except ValueError as problem:
            if number < len(lines):
                raise InputError(f"{source}, line {number}: {problem}") from None
            break  # cut within a line; what that costs is told with the rest of what is missing
        if number == len(lines) and method is _Reader.metric:
            notes.add(f"{source}: ends in a cost, which may have been cut", " ".join(line.split()))
    if reader.lacks_area:
        notes.add("took the backbone for the area of LSAs that have no heading", source)
    return [lsa.advert() for lsa in reader.lsas]


def _read_line(line: str, reader: _Reader) -> Callable[..., None] | None:
    for pattern, method in _LINES if line else ():
        if found := pattern.match(line):
            method(reader, *found.groups())
            return method
    return None
