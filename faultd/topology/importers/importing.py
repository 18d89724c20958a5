"""Recognises each file by what it holds, and makes one topology of them all."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from faultd.errors import InputError
from faultd.formats.documents import read_document
from faultd.formats.pasted import without_terminal_marks
from faultd.formats.tables import has_header
from faultd.topology.build import topology_from
from faultd.topology.importers.address_tables import is_address_header, read_address_table
from faultd.topology.importers.containerlab import read_containerlab
from faultd.topology.importers.draft import Draft
from faultd.topology.importers.graphs import GML_OPENING, read_gml, read_graphml
from faultd.topology.importers.link_tables import WANTED, is_link_header, read_link_table
from faultd.topology.importers.merging import merged_document
from faultd.topology.importers.notes import Notes
from faultd.topology.importers.ospf.database import Database
from faultd.topology.importers.ospf.network import MESH, routed_network
from faultd.topology.importers.ospf.reading import looks_like_ospf, read_ospf
from faultd.topology.importers.trace_reports import read_trace_reports
from faultd.topology.importers.traced import Trace, agent_id
from faultd.topology.importers.traceroute import looks_like_traceroute, read_traceroute
from faultd.topology.importers.writing import Imported
from faultd.topology.placement import place_agents


def import_texts(
    files: Sequence[tuple[str, str]], agent_count: int = 0, traced_from: str | None = None
) -> Imported:
    """A valid topology from (name, text) pairs, all inventories or all traces."""
    draft, traces, notes = Draft(), list[Trace](), list[str]()
    database, remarks_on_ospf = Database(), Notes()
    for source, text in files:
        draft.source, text = source, re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        if looks_like_ospf(shown := without_terminal_marks(text)):
            read_ospf(shown, source, database, remarks_on_ospf)
        elif not _read_inventory(text, draft):
            found, remarks = _read_traces(text, source, traced_from)
            traces += found
            notes += remarks
            if not any(any(trace.hops) for trace in found):
                notes.append(f"{source}: has no hop that answered")
        if (draft.nodes or database.sources) and traces:
            raise InputError(
                f"{source}: inventories name routers and traces name addresses, "
                "so they cannot be joined; import each sort by itself"
            )
    made_from = f"the topology made from {draft.source}" + " and the rest" * (len(files) > 1)
    if database.sources:
        routed = routed_network(database, remarks_on_ospf)
        draft.nodes |= {node["id"]: node for node in routed.nodes}
        draft.links += routed.links
        document, notes = draft.finish()
        whole = Imported(document | {"mesh": MESH}, remarks_on_ospf.lines() + notes)
        return _with_agents(whole, agent_count, made_from)
    if draft.nodes:
        return _with_agents(draft.finish(), agent_count, made_from)
    imported = merged_document(traces)
    if not imported.document["probes"]:
        raise InputError("\n".join(["nothing to import:", *notes, *draft.finish().notes]))
    if agent_count:
        notes.append("placed no agents: a traced path starts where it was traced")
    topology_from(imported.document, made_from)
    return Imported(imported.document, notes + imported.notes)


def _read_inventory(text: str, draft: Draft) -> bool:
    if not (start := text.lstrip()[:1]):
        raise InputError(f"{draft.source}: the file is empty")
    if start == "<":
        read_graphml(text, draft)
    elif GML_OPENING.search(text):
        read_gml(text, draft)
    elif re.search(r"^topology[ \t]*:", text, re.MULTILINE):
        read_containerlab(read_document(text, draft.source), draft)
    elif not _is_json(text) and has_header(text, is_link_header):
        read_link_table(text, draft)
    elif not _is_json(text) and has_header(text, is_address_header):
        read_address_table(text, draft)
    else:
        return False
    return True


def _is_json(text: str) -> bool:
    """A shell's prompt may start with a bracket too."""
    return bool(re.match(r"\s*(\{|\[\s*([\[{\]]|$))", text))


def _read_traces(text: str, source: str, agent: str | None) -> tuple[list[Trace], list[str]]:
    if re.search(r'^\{?[ \t]{0,8}"?(nodes|probes|components)"?[ \t]*:', text, re.MULTILINE):
        raise InputError(f"{source}: looks like a faultd topology already; try `faultd check`")
    if _is_json(text):
        return read_trace_reports(text, source, agent)
    if looks_like_traceroute(text):
        named = agent or agent_id(PurePath(source).stem)
        traces, notes = read_traceroute(text, source, named)
        if agent is None:
            notes.append(f"{source}: the agent is called {named}, after the file; --from names it")
        return traces, notes
    if opening := re.search(r"^[ \t]{0,8}(\{|\[[ \t]*(\{|$))", text, re.MULTILINE):
        line = text.count("\n", 0, opening.start()) + 1
        raise InputError(f"{source}: JSON starts at line {line}; remove the text around it")
    raise InputError(
        f"{source}: not GraphML, GML, a containerlab file, the text of traceroute or mtr, "
        f"or JSON from mtr or RIPE Atlas; as CSV it would need a header with {WANTED}"
    )


def _with_agents(imported: Imported, count: int, source: str) -> Imported:
    topology = topology_from(imported.document, source)
    notes = list(imported.notes)
    agents: dict[str, str] = {}
    for node in place_agents(topology, count) if count else ():
        name = agent_id(node)
        while name in agents:
            name += "_"
        agents[name] = node
    if not count:
        notes.append("there are no agents yet: list them under `agents`, or use --agents N")
    elif len(agents) < count:
        notes.append(f"placed only {len(agents)} agents, one at each node")
    if bare := sum(node.probed and node.address is None for node in topology.nodes):
        notes.append(
            f"nodes without an `address`, which agents need in order to ping them: {bare:,}; "
            "a CSV with the columns `node` and `address`, after the inventory, adds them"
        )
    document = imported.document | {"agents": [{"id": a, "node": n} for a, n in agents.items()]}
    return Imported(document, notes)
