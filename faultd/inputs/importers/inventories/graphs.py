"""GraphML and GML, as the Internet Topology Zoo, yEd, Gephi and networkx write them."""

import re
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any, NamedTuple
from xml.etree import ElementTree

import networkx as nx

from faultd.errors import InputError
from faultd.formats.tables import column_name
from faultd.inputs.importers.inventories.cables import End
from faultd.inputs.importers.inventories.draft import Draft, number_in, usable_cost

GML_OPENING = re.compile(r"^[ \t]*graph\s*\[", re.MULTILINE)

Attributes = dict[str, str]  # by folded name


class _Edge(NamedTuple):
    source: str
    target: str
    directed: bool
    attributes: Attributes


def read_graphml(text: str, draft: Draft) -> None:
    """networkx's reader would keep only one of the parallel edges that share an id or a key."""
    if "<!ENTITY" in text:
        raise InputError(f"{draft.source}: XML entities are not accepted; export it without them")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as problem:
        raise InputError(f"{draft.source}: the XML is cut short or broken: {problem}") from problem
    if (graph := root.find("{*}graph")) is None:
        raise InputError(f"{draft.source}: XML, but not GraphML: it has no <graph>")
    keys = {key.get("id"): key for key in root.iterfind("{*}key")}
    names = {name: column_name(key.get("attr.name", name or "")) for name, key in keys.items()}
    defaults: dict[str, Attributes] = defaultdict(dict)
    for name, key in keys.items():
        if default := key.findtext("{*}default", "").strip():
            defaults[key.get("for", "all")][names[name]] = default

    def attributes(element: ElementTree.Element, sort: str) -> Attributes:
        found = defaults["all"] | defaults[sort]
        for data in element.iterfind("{*}data"):
            if drawn := data.findtext(".//{*}NodeLabel", "").strip():  # yEd
                found["label"] = drawn
            elif value := (data.text or "").strip():
                found[names.get(data.get("key")) or column_name(data.get("key", ""))] = value
        return found

    directed = graph.get("edgedefault") == "directed"
    edges = [
        _Edge(
            edge.get("source", ""),
            edge.get("target", ""),
            edge.get("directed", str(directed).lower()) == "true",
            attributes(edge, "edge")
            | {
                f"{end}_port": port
                for end in ("source", "target")
                if (port := edge.get(f"{end}port"))
            },
        )
        for edge in root.iterfind(".//{*}edge")
    ]
    for position, hyperedge in enumerate(root.iterfind(".//{*}hyperedge"), 1):
        draft.note("skipped hyperedges", hyperedge.get("id", f"number {position}"))
    joined = {end for edge in edges for end in (edge.source, edge.target)}
    nodes = [
        (node.get("id", ""), attributes(node, "node"))
        for node in root.iterfind(".//{*}node")
        if node.find("{*}graph") is None or node.get("id") in joined  # not a box round others
    ]
    _add_graph(nodes, edges, draft)


def read_gml(text: str, draft: Draft) -> None:
    # Many files have parallel edges without saying so. Directed, edges keep their ends in order.
    declared = GML_OPENING.sub("graph [ multigraph 1 directed 1 ", text, count=1)
    try:
        graph = nx.parse_gml(declared, label="id")
    except RecursionError:
        raise InputError(f"{draft.source}: the GML is nested too deeply") from None
    except (nx.NetworkXError, AttributeError, LookupError, TypeError, ValueError) as problem:
        cause = str(problem).splitlines()[0][:200]
        raise InputError(f"{draft.source}: the GML is cut short or broken: {cause}") from problem
    directed = bool(re.search(r"(?:^|\[)[ \t]*directed[ \t]+1\b", text, re.MULTILINE))
    nodes = [(str(node), _flat(data)) for node, data in graph.nodes(data=True)]
    edges = [_Edge(str(u), str(v), directed, _flat(data)) for u, v, data in graph.edges(data=True)]
    _add_graph(nodes, edges, draft)


def _flat(data: Mapping[str, Any]) -> Attributes:
    simple = {key: value for key, value in data.items() if isinstance(value, str | int | float)}
    return {column_name(key): text for key, value in simple.items() if (text := str(value).strip())}


def _first(attributes: Attributes, *names: str) -> str | None:
    return next((attributes[name] for name in names if name in attributes), None)


def _add_graph(nodes: list[tuple[str, Attributes]], edges: list[_Edge], draft: Draft) -> None:
    if not nodes:
        raise InputError(f"{draft.source}: the graph has no nodes")
    ids: dict[str, str] = {}
    labels = [" ".join((_first(data, "label", "name") or key).split()) for key, data in nodes]
    # A repeated label gets a suffix, which must not take the label of a node further down.
    first_use = {label: position for position, label in reversed(list(enumerate(labels)))}
    for position in sorted(range(len(nodes)), key=lambda i: first_use[labels[i]] != i):
        key, data = nodes[position]
        if not key or key in ids:
            raise InputError(f"{draft.source}: a node's id is missing or given twice: {key!r}")
        ids[key] = _add_node(labels[position], data, draft)
    for edge in edges:
        for end in (edge.source, edge.target):
            if end not in ids:
                raise InputError(f"{draft.source}: an edge ends at {end!r}, which is not a node")
    for edge, back in _paired(edges):
        ends = [
            End(ids[edge.source], _port(edge, "source")),
            End(ids[edge.target], _port(edge, "target")),
        ]
        there = _cost(edge, draft)
        home = _cost(back, draft) if back else there
        cost = there if there == home else [there or 1, home or 1]
        draft.add_link(ends[0], ends[1], cost=cost)


def _add_node(label: str, data: Attributes, draft: Draft) -> str:
    lat = number_in(_first(data, "latitude", "lat"), -90, 90)
    lon = number_in(_first(data, "longitude", "lon", "lng"), -180, 180)
    if lat is None or lon is None:
        lat = lon = None
    labels = {name: data[name] for name in ("site", "country", "role") if name in data}
    address = _first(data, "address", "ip", "ip_address", "loopback") or ""
    return draft.add_node(label, address=address.partition("/")[0], lat=lat, lon=lon, labels=labels)


def _port(edge: _Edge, end: str) -> str | None:
    short = {"source": "src", "target": "dst"}[end]
    return _first(edge.attributes, f"{end}_port", f"{end}port", f"{end}_interface", f"{short}_port")


def _cost(edge: _Edge, draft: Draft) -> float | None:
    given = _first(edge.attributes, "cost", "metric", "weight")
    cost = usable_cost(given)
    if given is not None and cost is None:
        draft.note("left out costs that are not numbers above 0", given)
    return cost


def _paired(edges: list[_Edge]) -> list[tuple[_Edge, _Edge | None]]:
    """Each link as an edge and, in a directed graph that has one, the edge back."""
    links: list[tuple[_Edge, _Edge | None]] = []
    unpaired: dict[tuple[str | None, ...], deque[int]] = defaultdict(deque)
    for edge in edges:
        start, end = (edge.source, _port(edge, "source")), (edge.target, _port(edge, "target"))
        if edge.directed and unpaired[*end, *start]:
            position = unpaired[*end, *start].popleft()
            links[position] = (links[position][0], edge)
            continue
        if edge.directed:
            unpaired[*start, *end].append(len(links))
        links.append((edge, None))
    return links
