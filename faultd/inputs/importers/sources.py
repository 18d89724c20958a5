"""Recognises each file by what it holds, and reads it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

from faultd.errors import InputError
from faultd.formats.pasted import as_it_looks, json_at, without_terminal_marks, without_time_stamps
from faultd.formats.tables import has_header
from faultd.inputs.importers.inventories.address_tables import (
    is_address_header,
    read_address_table,
)
from faultd.inputs.importers.inventories.containerlab import read_containerlab
from faultd.inputs.importers.inventories.draft import Draft
from faultd.inputs.importers.inventories.graphs import GML_OPENING, read_gml, read_graphml
from faultd.inputs.importers.inventories.link_columns import is_link_header
from faultd.inputs.importers.inventories.link_tables import WANTED, read_link_table
from faultd.inputs.importers.linkstate.database import Advert, Database
from faultd.inputs.importers.linkstate.isis import ISIS, isis_adverts
from faultd.inputs.importers.linkstate.isis_text import ISIS_TEXT, Listing, read_isis_text
from faultd.inputs.importers.linkstate.ospf import OSPF
from faultd.inputs.importers.linkstate.ospf_json import OSPF_JSON, read_ospf_json
from faultd.inputs.importers.linkstate.ospf_text import OSPF_TEXT, read_ospf_text
from faultd.inputs.importers.neighbours import bgp, lldp
from faultd.inputs.importers.neighbours.cabling import add_cables
from faultd.inputs.importers.neighbours.records import Output, outputs_in
from faultd.inputs.importers.notes import Notes
from faultd.inputs.importers.traced import Trace, agent_id
from faultd.inputs.importers.traces.reports import read_trace_reports
from faultd.inputs.importers.traces.traceroute import (
    PING,
    is_surely_a_trace,
    looks_like_traceroute,
    read_traceroute,
)
from faultd.topology.spelling import as_address, host_labels

_TOPOLOGY = re.compile(r'^\{?[ \t]{0,8}"?(nodes|probes|components)"?[ \t]*:', re.MULTILINE)
_OSPF_3 = re.compile(r"ospfv3 router with id|ospf3 database|area scoped link state", re.I)
_BORDER = re.compile(r"^(?=.*[-=~\u2500-\u257f]{2})[-=~+|:,;\t \u2500-\u257f]+$", re.MULTILINE)
_BARS = str.maketrans("\u2502\u2503\u2551", "|||")
_WRAPPED_TEXT = re.compile(r'\{\s*+"output"\s*+:\s*+"')  # as EOS's API gives a command's text
_OF_NEIGHBOURS = re.compile(r".{1,300}[#>] ?\w+ (ip )?(lldp|cdp|bgp) .{0,80}")
# Output that is not read: how to know it, what it is, and what to import in its place.
_OTHER_OUTPUT = [
    (r"^lldp\.\S+\.via=|<lldp\b|lldp[ -]neighbors?\b", "LLDP neighbours", lldp.COMMANDS),
    (r'"lsps?"\s*:|"isis-database|<isis-database|"lspid|\blsp ?id\b', "IS-IS", ISIS.commands),
    (r"\bis-?is\b|system id +(type +)?interface", "IS-IS", ISIS.commands),
    (r"neighbor id +(pri|instance)|\bospf\b", "OSPF", OSPF.commands),
    (r"\bbgp\b|remote_as", "BGP", bgp.COMMANDS),
]


class Sources:
    """`origin` is the host where a trace or a list of neighbours was taken."""

    def __init__(self, files: Sequence[tuple[str, str]], origin: str | None) -> None:
        self.notes = Notes()
        self.draft = Draft(self.notes)
        self.sessions: list[bgp.Session] = []
        self.traces: list[Trace] = []
        self.trace_notes: list[str] = []
        self.name = files[-1][0] + " and the rest" * (len(files) > 1)
        self._origin = origin
        self._files: dict[str, list[str]] = defaultdict(list)  # by protocol
        self._lsas: list[Advert] = []
        self._listings: list[Listing] = []
        self._hostnames: dict[str, str] = {}
        self._seen: list[tuple[Output, list[lldp.Neighbour]]] = []
        for source, text in files:
            self.draft.source = source
            self._read(_plain(text, source), source)
            if self.traces and (self.has_links or self.draft.address_rows):
                raise InputError(
                    f"{source}: inventories name routers and traces name addresses, "
                    "so they cannot be joined; import each sort by itself"
                )
        add_cables(self._seen, self.draft, self.notes)
        self.cabled_devices = {e.device or o.device for o, found in self._seen for e in found}
        self.database = self._database()

    @property
    def has_links(self) -> bool:
        return bool(self.draft.nodes or self._files)

    def _database(self) -> Database | None:
        ospf, isis = (self._files.get(protocol.name) for protocol in (OSPF, ISIS))
        if ospf and isis:
            raise InputError(
                f"{ospf[0]} is OSPF's database and {isis[0]} is IS-IS's; "
                "import the one whose routes the routers use"
            )
        if not isis:
            return Database(OSPF, ospf, self._lsas, self.notes) if ospf else None
        addresses: dict[str, list[str]] = defaultdict(list)
        for row in self.draft.address_rows:
            addresses[host_labels(row.name)[0]] += filter(None, [as_address(row.address)])
        adverts = isis_adverts(self._listings, self._hostnames, addresses, self.notes)
        return Database(ISIS, isis, adverts, self.notes)

    def _read(self, text: str, source: str) -> None:
        shown = without_terminal_marks(text)
        if not text.strip():
            raise InputError(f"{source}: the file is empty")
        if _OSPF_3.search(shown):
            raise InputError(f"{source}: OSPFv3 does not give links' addresses; import OSPFv2's")
        if re.search(r"^topology[ \t]*:", text, re.MULTILINE):
            read_containerlab(text, self.draft)
            return
        # One session's log may hold the output of several commands.
        is_read = self._read_database(shown, source) | self._read_neighbours(shown, source)
        if not is_read and (
            _is_json(text) or is_surely_a_trace(shown) or not self._read_inventory(text)
        ):
            self._read_traces(shown, source)

    def _read_database(self, text: str, source: str) -> bool:
        is_json, is_text, is_isis = (p.search(text) for p in (OSPF_JSON, OSPF_TEXT, ISIS_TEXT))
        if is_json or is_text:
            self._files[OSPF.name].append(source)
            found = read_ospf_json(text, source) if is_json else []
            found += read_ospf_text(text, source, self.notes) if is_text else []
            self._lsas += found
            if not found:  # as a network without transit networks prints for `network`
                self.notes.add("has no router or network LSA in full", source)
        if is_isis:
            self._files[ISIS.name].append(source)
            self._listings += read_isis_text(text, source, self._hostnames)
        return bool(is_json or is_text or is_isis)

    def _read_neighbours(self, text: str, source: str) -> bool:
        protocols = set()
        for output in outputs_in(text, source, self._origin):
            if is_bgp := bgp.looks_like_bgp(output.text):
                protocols.add("BGP")
                self.sessions += bgp.read_sessions(output)
            # NAPALM prints `{}` where there are no neighbours.
            if lldp.looks_like_lldp(output.text) or text.strip() == "{}":
                protocols.add("LLDP")
                self._seen.append((output, lldp.read_neighbours(output)))
            elif not is_bgp and (command := _OF_NEIGHBOURS.match(output.text)):
                self.notes.add(
                    f"{source}: found no neighbours in the output of", command[0].strip()
                )
        for protocol in protocols:
            if self._origin and self._files.get(protocol):
                raise InputError(f"{source}: --from names one device; name each file after its own")
            self._files[protocol].append(source)
        return bool(protocols)

    def _read_inventory(self, text: str) -> bool:
        if text.lstrip().startswith("<") and not re.search(r"<(lldp|rpc-reply)\b", text):
            read_graphml(text, self.draft)
        elif GML_OPENING.search(text):
            read_gml(text, self.draft)
        elif has_header(table := _without_borders(as_it_looks(text)), is_link_header):
            read_link_table(table, self.draft)
        elif has_header(table, is_address_header):
            read_address_table(table, self.draft)
        else:
            return False
        return True

    def _read_traces(self, text: str, source: str) -> None:
        if _TOPOLOGY.search(text):
            raise InputError(
                f"{source}: looks like a faultd topology already; "
                "try `faultd check`, or give it to --update"
            )
        if _is_json(text) and not _other_output(text):
            traces, notes = read_trace_reports(text, source, self._origin)
        elif looks_like_traceroute(text):
            agent = self._origin or agent_id(PurePath(source).stem)
            traces, notes = read_traceroute(text, source, agent)
            if self._origin is None:
                notes.append(
                    f"{source}: the agent is called {agent}, after the file; --from names it"
                )
        else:
            raise InputError(f"{source}: {_what_it_is(text)}")
        self.traces += traces
        self.trace_notes += notes
        if not any(any(trace.hops) for trace in traces):
            self.trace_notes.append(f"{source}: has no hop that answered")


def _plain(text: str, source: str) -> str:
    """Files that were joined have a byte-order mark each."""
    text = without_time_stamps(_with_newlines(text.replace("\ufeff", "")))
    return _with_newlines(_unwrapped(text, source))


def _with_newlines(text: str) -> str:
    """A terminal's log may double its CRs."""
    return re.sub(r"(?<!\r)\r++\n", "\n", text).replace("\r", "\n")


def _unwrapped(text: str, source: str) -> str:
    if found := _WRAPPED_TEXT.search(text):
        value, end = json_at(text, found.start(), source)
        inner = str(value["output"]).encode(errors="replace").decode()
        return text[: found.start()] + inner + text[end:]
    return text


def _is_json(text: str) -> bool:
    """A shell's prompt may start with a bracket too."""
    return bool(re.match(r"\s*+(\{|\[\s*+([\[{\]]|$))", text))


def _without_borders(text: str) -> str:
    """Of a table that is drawn, as by a wiki, a database's client or a router."""
    return _BORDER.sub("", text.translate(_BARS))


def _other_output(text: str) -> str | None:
    if bgp.SUMMARY.search(text):
        return bgp.WHY_NO_SUMMARY
    if not re.search(r'"(hubs|prb_id)"', text):
        for pattern, what, commands in _OTHER_OUTPUT:
            if re.search(pattern, text, re.IGNORECASE | re.MULTILINE):
                return (
                    f"seems to be {what} in a form that is not read; import the text of {commands}"
                )
    return None


def _what_it_is(text: str) -> str:
    if PING.search(text):
        return "this is ping's output, which shows no path; import that of `traceroute -I`"
    if other := _other_output(text):
        return other
    if opening := re.search(r"^[ \t]{0,8}(\{|\[[ \t]*(\{|$))", text, re.MULTILINE):
        line = text.count("\n", 0, opening.start()) + 1
        return f"JSON starts at line {line}; remove the text around it"
    return (
        "not GraphML, GML, a containerlab file, an OSPF or IS-IS database, BGP, LLDP or CDP "
        "neighbours, the text of traceroute or mtr, or JSON from mtr or RIPE Atlas; "
        f"as CSV it would need a header with {WANTED}"
    )
