"""One topology from all that the files hold: a new one, or an update of one that exists."""

from collections.abc import Sequence
from typing import NamedTuple

from faultd.errors import InputError
from faultd.formats.documents import Document, read_document
from faultd.formats.editing import REMOVED, edited
from faultd.inputs.importers.combining.assembling import assembled
from faultd.inputs.importers.combining.updating import Update
from faultd.inputs.importers.merging import merged_document
from faultd.inputs.importers.network import (
    Entry,
    Network,
    in_order,
    with_ids,
)
from faultd.inputs.importers.notes import Notes
from faultd.inputs.importers.sources import Sources
from faultd.inputs.importers.traced import agent_id
from faultd.inputs.importers.traces.sites import with_own_private_hops
from faultd.inputs.importers.writing import Imported
from faultd.topology.build import build_topology, topology_from
from faultd.topology.inventory import Inventory
from faultd.topology.names import default_link_id, lookalikes
from faultd.topology.placement import place_agents
from faultd.topology.schema import VERSION, TopologyFile

Files = Sequence[tuple[str, str]]  # each one's name and text
_MTU_BYTES, _FLOWS = 1500, 8


class Updated(NamedTuple):
    text: str
    changes: list[str]
    notes: list[str]
    document: Entry


def import_texts(files: Files, agent_count: int = 0, origin: str | None = None) -> Imported:
    """A valid topology from inventories, or from traces."""
    sources = Sources(files, origin)
    made_from = f"the topology made from {sources.name}"
    if not sources.has_links:
        return _from_traces(sources, agent_count, made_from)
    network, notes = assembled(sources), sources.notes
    links = with_ids(network.links, (node["id"] for node in network.nodes))
    document: Entry = {"version": VERSION} | ({"routing": "bgp"} if network.is_fabric else {})
    document |= {"nodes": list(map(in_order, network.nodes)), "links": links}
    if sources.database or sources.sessions:
        document["mesh"] = _mesh(network)
    topology = topology_from(document, made_from)
    nodes = place_agents(topology, agent_count) if agent_count else []
    document["agents"] = _agents_at(nodes)
    _note_gaps(document, notes)
    return Imported(document, notes.lines() + _advice_on_agents(document, agent_count))


def update_text(
    topology: tuple[str, str], files: Files, origin: str | None = None, prune: bool = False
) -> Updated:
    source, text = topology
    if not text.strip():
        raise InputError(f"{source}: the file is empty; the shell's `>` must name another file")
    document = read_document(text, source)
    file = document.validate(TopologyFile)
    old = file.model_dump(exclude_unset=True, warnings=False)
    sources = Sources(files, origin)
    if not (sources.has_links or sources.draft.address_rows):
        problem = "--update takes inventories; `faultd discover` renews traced paths"
        raise InputError("\n".join([f"{sources.name}: {problem}", *sources.notes.lines()]))
    update = Update(old, [link.id for link in Inventory(file, document).links], sources.notes)
    new = update.merged(assembled(sources, update.known()), prune)
    meant = _without_removed(new)
    result = edited(text, source, old, new)
    _check_edit(result, Document(meant, f"{source}, updated from {sources.name}"))
    _note_gaps(meant, sources.notes)
    return Updated(result, update.changes, sources.notes.lines(), meant)


def _mesh(network: Network) -> list[Entry]:
    """Large packets go between agents, since routers rate-limit the bytes that they answer."""
    has_ipv6 = any(":" in str(n.get("address6", n.get("address"))) for n in network.nodes)
    large = {"size_bytes": _MTU_BYTES - (48 if has_ipv6 else 28)}  # less the headers of IP and UDP
    flows = {"kind": "udp", "flows": _FLOWS}
    return [{"kind": "icmp"}, flows, flows | {"name": "large", "params": large}]


def _from_traces(sources: Sources, agent_count: int, made_from: str) -> Imported:
    if rows := sources.draft.address_rows:
        raise InputError(f"{rows[0].source}: has addresses but no links; give it with an inventory")
    traces = with_own_private_hops(sources.traces, sources.notes)
    document, remarks = merged_document(traces)
    notes = sources.trace_notes + sources.notes.lines()
    if not document["probes"]:
        raise InputError("\n".join(["nothing to import:", *notes]))
    if agent_count:
        notes.append("placed no agents: a traced path starts where it was traced")
    topology_from(document, made_from)
    return Imported(document, notes + remarks)


def _agents_at(nodes: Sequence[str]) -> list[Entry]:
    agents: dict[str, str] = {}
    for node in nodes:
        name = agent_id(node)
        while name in agents:
            name += "_"
        agents[name] = node
    return [{"id": name, "node": node} for name, node in agents.items()]


def _note_gaps(document: Entry, notes: Notes) -> None:
    nodes, links = document.get("nodes", []), document.get("links", [])
    costless = [default_link_id(link["ends"]) for link in links if "cost" not in link]
    if len(costless) < len(links):
        notes.add("links without a cost get 1, which may draw routes", *costless)
    notes.add("kept apart nodes whose names look alike", *lookalikes(n["id"] for n in nodes))
    notes.add(
        "nodes without an `address`, which agents need in order to ping them; "
        "a CSV with the columns `node` and `address` adds them",
        *(node["id"] for node in nodes if node.get("probe", True) and not node.get("address")),
    )


def _advice_on_agents(document: Entry, wanted: int) -> list[str]:
    advice, agents = Notes(), [agent["id"] for agent in document["agents"]]
    need = "the `address` of its own host, to which the others send UDP flows"
    if not wanted:
        each = f"; each needs {need}" if "mesh" in document else ""
        return [f"there are no agents yet: list them under `agents`, or use --agents N{each}"]
    if "mesh" in document:
        advice.add(f"each agent still needs {need}", *agents)
    few = [f"placed only {len(agents)} agents, one at each node"] if len(agents) < wanted else []
    return few + advice.lines()


def _without_removed(document: Entry) -> Entry:
    lists = {key: document[key] for key in ("nodes", "links") if key in document}
    return document | {key: [e for e in each if e is not REMOVED] for key, each in lists.items()}


def _check_edit(text: str, meant: Document) -> None:
    """The text must say what is meant, and that must be a topology that loads."""
    build_topology(meant)
    try:
        is_right = read_document(text, "").validate(TopologyFile) == meant.validate(TopologyFile)
    except InputError:
        is_right = False
    if not is_right:
        raise InputError(
            f"{meant.source}: a change falls on a value that a YAML anchor (&) shares with other "
            "entries; write it out in each"
        )
