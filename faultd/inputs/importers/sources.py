"""Recognises each file by what it holds, and reads it."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from faultd.errors import InputError
from faultd.formats.pasted import as_it_looks, without_terminal_marks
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
from faultd.inputs.importers.inventories.lldp import read_lldp
from faultd.inputs.importers.inventories.neighbours import looks_like_lldp
from faultd.inputs.importers.notes import Notes
from faultd.inputs.importers.ospf.database import Database
from faultd.inputs.importers.ospf.reading import looks_like_ospf, read_ospf
from faultd.inputs.importers.traced import Trace, agent_id
from faultd.inputs.importers.traces.reports import read_trace_reports
from faultd.inputs.importers.traces.traceroute import (
    PING,
    is_surely_a_trace,
    looks_like_traceroute,
    read_traceroute,
)

_TOPOLOGY = re.compile(r'^\{?[ \t]{0,8}"?(nodes|probes|components)"?[ \t]*:', re.MULTILINE)
_OTHER_LLDP = re.compile(
    r"^lldp\.\S+\.via=|<lldp\b|local in(?:tf|terface)\b.{0,80}\b(?:hold-?time|chassis id)"
    r"|neighbor device id",
    re.IGNORECASE | re.MULTILINE,
)


class Sources:
    """`origin` is the host where a trace or a list of LLDP neighbours was taken."""

    def __init__(self, files: Sequence[tuple[str, str]], origin: str | None) -> None:
        self.notes = Notes()
        self.draft = Draft(self.notes)
        self.database = Database()
        self.traces: list[Trace] = []
        self.trace_notes: list[str] = []
        self.name = files[-1][0] + " and the rest" * (len(files) > 1)
        self._origin = origin
        for source, text in files:
            self.draft.source = source
            self._read(re.sub(r"\r+\n?", "\n", text.removeprefix("\ufeff")), source)
            if self.traces and (self.has_links or self.draft.address_rows):
                raise InputError(
                    f"{source}: inventories name routers and traces name addresses, "
                    "so they cannot be joined; import each sort by itself"
                )

    @property
    def has_links(self) -> bool:
        return bool(self.draft.nodes or self.database.sources)

    def _read(self, text: str, source: str) -> None:
        shown = without_terminal_marks(text)
        if not text.strip():
            raise InputError(f"{source}: the file is empty")
        if re.search(r"^topology[ \t]*:", text, re.MULTILINE):
            read_containerlab(text, self.draft)
        elif looks_like_ospf(shown):
            read_ospf(shown, source, self.database, self.notes)
        elif looks_like_lldp(shown) or text.strip() == "{}":  # NAPALM, with no neighbours
            self._read_lldp(shown, source)
        elif _is_json(text) or is_surely_a_trace(shown) or not self._read_inventory(text):
            self._read_traces(shown, source)

    def _read_lldp(self, text: str, source: str) -> None:
        if self._origin and self.draft.lldp_files:
            raise InputError(f"{source}: --from names one device; name each file after its own")
        read_lldp(text, self.draft, self._origin)

    def _read_inventory(self, text: str) -> bool:
        if text.lstrip().startswith("<") and not _OTHER_LLDP.search(text):
            read_graphml(text, self.draft)
        elif GML_OPENING.search(text):
            read_gml(text, self.draft)
        elif has_header(table := as_it_looks(text), is_link_header):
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
        if _is_json(text):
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


def _is_json(text: str) -> bool:
    """A shell's prompt may start with a bracket too."""
    return bool(re.match(r"\s*+(\{|\[\s*+([\[{\]]|$))", text))


def _what_it_is(text: str) -> str:
    if PING.search(text):
        return "this is ping's output, which shows no path; import that of `traceroute -I`"
    if _OTHER_LLDP.search(text):
        return (
            "LLDP neighbours in a form that is not read; use `lldpcli -f json0 show neighbors`, "
            "or NAPALM's get_lldp_neighbors"
        )
    if opening := re.search(r"^[ \t]{0,8}(\{|\[[ \t]*(\{|$))", text, re.MULTILINE):
        line = text.count("\n", 0, opening.start()) + 1
        return f"JSON starts at line {line}; remove the text around it"
    return (
        "not GraphML, GML, a containerlab file, an OSPF database, LLDP neighbours, the text of "
        "traceroute or mtr, or JSON from mtr or RIPE Atlas; "
        f"as CSV it would need a header with {WANTED}"
    )
