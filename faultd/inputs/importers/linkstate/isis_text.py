"""IS-IS databases as routers print them. A line that says nothing about an LSP is passed over."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_address

from faultd.errors import InputError
from faultd.inputs.importers.linkstate.database import Subnet, number_of, subnet_around

SYSTEM_ID = r"[0-9a-f]{4}\.[0-9a-f]{4}\.[0-9a-f]{4}"
ISIS_TEXT = re.compile(
    r"^[ \t]*+(?:is-?is .{0,80}level.{1,4}link.state database"
    r"|\S{1,255}\.[0-9a-f]{2}-[0-9a-f]{2}[ *]+(?:\d+ +)?(?:0x|sequence:)"
    r"|(?:level +)?system id +(?:dynamic )?hostname)",
    re.IGNORECASE | re.MULTILINE,
)
# A router may list a neighbour in several ways. The highest of these that it uses counts.
IPV6_TOPOLOGY, SUMMARY, NARROW, WIDE = range(4)


@dataclass
class Neighbour:
    node: str  # as in `r2.00`
    metric: int
    own: list[str] = field(default_factory=list)  # addresses
    far: list[str] = field(default_factory=list)


@dataclass
class Lsp:
    """One fragment."""

    system: str  # a system id, or a host name that may be cut to 14 characters
    pseudonode: str
    fragment: str
    sequence: int
    is_purged: bool
    is_own: bool = False
    is_attached: bool = False
    is_overloaded: bool = False
    may_be_cut: bool = True
    hostname: str = ""
    system_id: str = ""
    areas: list[str] = field(default_factory=list)
    router_ids: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    neighbours: dict[int, list[Neighbour]] = field(default_factory=lambda: defaultdict(list))
    prefixes: list[tuple[Subnet, int]] = field(default_factory=list)  # with their metrics


@dataclass
class Listing:
    """What stands under one heading: one level of one process."""

    source: str
    process: str = ""
    vrf: str = ""
    level: str = ""
    lsps: list[Lsp] = field(default_factory=list)
    stated_count: int = 0  # of those that it should print in full


class _Reader:
    """A method for each sort of line, which takes the named groups of its patterns."""

    def __init__(self, source: str, hostnames: dict[str, str]) -> None:
        self.listings, self._hostnames = [Listing(source)], hostnames
        self._lsp = Lsp("", "", "", 0, False)  # what comes before the first is lost in this one
        self._neighbour: Neighbour | None = None
        self._neighbour_depth = self.depth = 0
        self._style = WIDE

    def process(self, process: str, vrf: str = "") -> None:
        self.end()
        self.listings.append(Listing(self.listings[-1].source, process, vrf))

    def heading(self, level: str, process: str = "", vrf: str = "") -> None:
        last = self.listings[-1]
        self.process(process or last.process, vrf or last.vrf)
        self.listings[-1].level = level

    def level(self, level: str, port: str) -> None:
        """Junos states it in each LSP, with the port by which that came."""
        self._lsp.is_own = port == "0"
        if (last := self.listings[-1]).level != level and last.lsps:
            self.listings.append(Listing(last.source, last.process, last.vrf, level))
            self.listings[-1].lsps.append(last.lsps.pop())

    def count(self, count: str) -> None:
        self.listings[-1].stated_count += int(count)
        self.end()

    def placeholder(self) -> None:
        """For an LSP that the router has heard of, but does not have."""
        self.listings[-1].stated_count -= 1

    def end(self) -> None:
        self._lsp.may_be_cut, self._neighbour = False, None

    def lsp(self, system: str, pseudonode: str, fragment: str, life: str, **rest: str) -> None:
        self.end()
        sequence = int(rest["sequence"], 16 if "x" in rest["sequence"] else 10)
        lsp = self._lsp = Lsp(system, pseudonode.lower(), fragment, sequence, life in ("0", "("))
        lsp.is_own, lsp.system_id = "own" in rest, rest.get("system_id", "").lower()
        lsp.is_attached, lsp.is_overloaded = rest.get("att") == "1", rest.get("overload") == "1"
        self.flags(rest.get("flags", ""))
        self.listings[-1].lsps.append(lsp)

    def flags(self, flags: str = "") -> None:
        self._lsp.is_overloaded |= "overload" in flags.casefold()
        self._lsp.is_attached |= "att" in flags.casefold()

    def own(self) -> None:
        self._lsp.is_own = True

    def hostname(self, name: str, system_id: str = "") -> None:
        if system_id:
            self._hostnames[system_id.lower()] = name
        else:
            self._lsp.hostname = name

    def areas(self, areas: str) -> None:
        self._lsp.areas += re.findall(r"(?<![\w(])[0-9a-f]{2}[0-9a-f.]*", areas.lower())

    def router_id(self, address: str) -> None:
        self._lsp.router_ids += filter(None, [_usable(address)])

    def address(self, address: str, far: str = "", near: str = "") -> None:
        """On EOS and Junos, only its depth tells a link's address from the router's."""
        if not (found := _usable(address)):
            return
        if self._neighbour and (far or near or self.depth > self._neighbour_depth):
            (self._neighbour.far if far else self._neighbour.own).append(found)
        elif not far:
            self._lsp.addresses.append(found)

    def neighbour(self, node: str, metric: str, nests: str = "", **style: str) -> None:
        """With no `style`, it is in a list that the line above began."""
        styles = {"ipv6": IPV6_TOPOLOGY, "wide": WIDE, "narrow": NARROW, "summary": SUMMARY}
        self._style = next((styles[name] for name in styles if name in style), self._style)
        self._neighbour = Neighbour(node, int(metric))
        self._neighbour_depth = self.depth if nests else _LONGEST_LINE
        self._lsp.neighbours[self._style].append(self._neighbour)

    def prefix(self, prefix: str, metric: str, notes: str = "", kind: str = "") -> None:
        self._neighbour = None
        address, length = re.split("[/ ]", prefix)
        bits = number_of(length).bit_count() if "." in length else int(length)
        if (host_bits := (128 if ":" in address else 32) - bits) < 0:
            raise ValueError(f"{prefix} is no prefix")
        # A loopback may be redistributed, and is then external.
        if address in self._lsp.addresses or not _NOT_ITS_OWN.search(kind + notes):
            self._lsp.prefixes.append((subnet_around(address, host_bits), int(metric)))


@lru_cache(2**16)
def _usable(address: str) -> str | None:
    parsed = ip_address(address)
    return None if parsed.is_link_local or parsed.is_unspecified else str(parsed)


_NOT_ITS_OWN = re.compile(r"interarea|external|down|\(D\b", re.IGNORECASE)
_ID = (
    r"(?P<system>\S+)\.(?P<pseudonode>[0-9a-f]{2})-(?P<fragment>[0-9a-f]{2}) ?(?P<own>\*)?[!#?]* ?"
)
_HEX = r"(?P<sequence>0x[0-9a-f]{1,8}) 0x\w+ (?P<life>\d+|\(|\*).*"
_BITS = r" (?P<att>[01])/[01]/(?P<overload>[01])"
_NODE = r"(?P<node>\S+\.[0-9a-f]{2})"
_METRIC = r"metric ?:? ?(?:default )?(?P<metric>\d{1,10})"
_ADDRESS = r"(?P<address>[0-9a-f]*[.:][0-9a-f.:]+)"
_PREFIX = r"(?P<prefix>[0-9a-f.:]+(?:/\d{1,3}| 255\.[\d.]+))"
_Lines = dict[str, Callable[..., None]]

# Each is matched at the start of a line in which all space is single.
_IOS_AND_XR: _Lines = {
    rf"{_METRIC} (?P<ipv6>mt \(ipv6 unicast\) )?is(?P<wide>-extended) {_NODE}": _Reader.neighbour,
    rf"{_METRIC} is(?P<ipv6> \(mt-ipv6\))?(?P<narrow> ){_NODE}": _Reader.neighbour,
    rf"{_METRIC} (?P<kind>(?:mt \(.*\) )?ip.*?) {_PREFIX}": _Reader.prefix,
    rf"{_ID}{_HEX}{_BITS}": _Reader.lsp,
    r"tag (?P<process>\S+):$": _Reader.process,
    r"is-is (?P<process>\S+) (?:vrf (?P<vrf>\S+) )?\(level-(?P<level>[12])\) link": _Reader.heading,
    r"total (?:level-[12] )?lsp count: (?P<count>\d{1,9})": _Reader.count,
}
_FRR: _Lines = {
    rf"(?:(?P<wide>extended)|(?P<narrow>is)) reachability: {_NODE} \({_METRIC}": _Reader.neighbour,
    rf"mt reachability: {_NODE} \({_METRIC}\) (?P<ipv6>ipv6-unicast)": _Reader.neighbour,
    rf"(?P<kind>[\w ]*)reachability: {_PREFIX} \({_METRIC}(?P<notes>.*)": _Reader.prefix,
    r"\S+-[0-9a-f]{2} \d+ 0x0{8} .* none$": _Reader.placeholder,
    rf"{_ID}\d+ {_HEX}{_BITS}": _Reader.lsp,
    r"area (?P<process>\S+):$": _Reader.process,
}
_NX_OS: _Lines = {
    rf"(?:(?:(?P<wide>extended) |(?P<ipv6>mtextend) )?(?P<narrow>is) ?: ?)?{_NODE} {_METRIC}": (
        _Reader.neighbour
    ),
    rf"(?P<kind>[\w -]* : ?)?{_PREFIX} {_METRIC}(?P<notes>.*)": _Reader.prefix,
    r"is-is process: (?P<process>\S+) lsp database vrf: (?P<vrf>\S+)": _Reader.process,
}
_EOS: _Lines = {
    rf"(?P<nests>is) neighbor ?(?P<ipv6>\(mt-ipv6\) ?)?(?P<summary>:) {_NODE} {_METRIC}": (
        _Reader.neighbour
    ),
    rf"reachability ?(?:\(mt-ipv6\) ?)?: {_PREFIX} {_METRIC}(?P<notes>.*)": _Reader.prefix,
    rf"{_ID}(?:[hu] )*(?P<sequence>\d{{1,10}}) \d+ (?P<life>\d+) (?:\d+ )?l[12]\S* "
    rf"(?:(?P<system_id>{SYSTEM_ID})\S* )?(?P<flags>.*)": _Reader.lsp,
    r"is-?is instance: (?P<process>\S+) vrf: (?P<vrf>\S+)": _Reader.process,
    r"lsp generation remaining": _Reader.own,
}
_JUNOS: _Lines = {
    rf"(?P<nests>is) (?P<wide>extended) neighbor: {_NODE}, {_METRIC}": _Reader.neighbour,
    rf"is neighbor: {_NODE}, (?P<narrow>\w+), {_METRIC}": _Reader.neighbour,
    rf"(?P<ipv6>ipv6[ -]unicast) is .*?neighbor: {_NODE},? {_METRIC}": _Reader.neighbour,
    rf"(?P<kind>[\w -]*)prefix: {_PREFIX},?(?: \w+,)? {_METRIC}(?P<notes>.*)": _Reader.prefix,
    rf"{_ID}sequence: (?P<sequence>0x[0-9a-f]{{1,8}}), .* lifetime: (?P<life>\d+)": _Reader.lsp,
    r"remaining lifetime: .* level: (?P<level>[12]), ?interface: (?P<port>\d+)": _Reader.level,
    r"checksum: .* attributes: \S+ (?P<flags>.*)": _Reader.flags,
}
_ALL: _Lines = {
    r"(?:(?P<far>(?:global )?(?:ip(?:v[46])? )?neighbor(?:'s)? |remote )|global "
    r"|(?P<near>local |interface ip(?:v6)? ))?(?:interface |ip(?:v[46])? ){0,2}"
    rf"address(?:\(es\))? ?: ?{_ADDRESS}": _Reader.address,
    r"hostname ?: ?(?P<name>\S+)": _Reader.hostname,
    r"area address(?:es|\(es\))? ?: ?(?P<areas>.+)": _Reader.areas,
    rf"(?:(?:te |ip )?router id|router cap\w*:(?: router id)?) ?:? ?{_ADDRESS}": _Reader.router_id,
    r"is-?is level[ -](?P<level>[12]) (?:link.state database|lsp )": _Reader.heading,
    r"(?P<count>\d{1,9}) lsps?$": _Reader.count,
    rf"(?:l?[12] )?(?:\* ?)?(?P<system_id>{SYSTEM_ID})\*? (?P<name>\S+)": _Reader.hostname,
    r"\S+ ?[#>$](?: ?[a-z].*)?$": _Reader.end,  # a prompt
}
_LINES = [
    (re.compile(pattern, re.IGNORECASE), method)
    for lines in (_IOS_AND_XR, _FRR, _ALL, _NX_OS, _EOS, _JUNOS)
    for pattern, method in lines.items()
]
# One search finds which pattern fits, much faster than trying each in turn.
_ANY_LINE = re.compile(
    "|".join("(" + re.sub(r"\(\?P<\w+>", "(?:", each.pattern) + ")" for each, _ in _LINES), re.I
)
_WRAPPED_HEAD = re.compile(r"(\.\w\w-\w\w[ *]*)\n(?=[ \t*]+\d)")  # after a long host name
_LONGEST_LINE = 400


def read_isis_text(text: str, source: str, hostnames: dict[str, str]) -> list[Listing]:
    """Adds to `hostnames`, by system id, those that `show isis hostname` gives."""
    reader = _Reader(source, hostnames)
    lines = _WRAPPED_HEAD.sub(r"\1 ", text).expandtabs().split("\n")
    for number, line in enumerate(lines, 1):
        words, reader.depth = " ".join(line.split())[:_LONGEST_LINE], len(line) - len(line.lstrip())
        if fitting := _ANY_LINE.match(words):
            pattern, method = _LINES[(fitting.lastindex or 0) - 1]
            groups = (pattern.match(words) or fitting).groupdict()
            try:
                method(reader, **{name: text for name, text in groups.items() if text})
            except ValueError as problem:
                raise InputError(f"{source}, line {number}: {problem}") from None
    return [listing for listing in reader.listings if listing.lsps or listing.level]
