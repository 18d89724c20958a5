"""Traced flows as a topology."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from faultd.inputs.discovery.branches import Flow
from faultd.inputs.discovery.graph import Graph
from faultd.inputs.importers.writing import Imported, to_yaml
from faultd.protocol.targets import Address
from faultd.topology.model import NOTHING
from faultd.topology.names import agent_component
from faultd.topology.schema import VERSION

WHERE_IT_STARTS = (
    "These are today's forward paths, from which the daemon follows the routes. A link that no "
    "flow crossed, such as a backup, is missing."
)
_HOSTS_SHOWN = 8

Entry = dict[str, Any]


def discovered_document(
    flows: Sequence[Flow], targeted_at: Mapping[str, Address] = NOTHING
) -> Imported:
    """`targeted_at` has, by agent, the target that was its own host."""
    own: dict[str, set[Address]] = defaultdict(set)
    for flow in flows:
        own[flow.agent].update(filter(None, [flow.trace.source]))
    address_of = {agent: min(addresses, key=int) for agent, addresses in own.items() if addresses}
    for agent in own.keys() & targeted_at.keys():
        address_of[agent] = targeted_at[agent]
        own[agent].add(address_of[agent])
    graph = Graph(flows, own)
    agent_at = {address: agent for agent, addresses in own.items() for address in addresses}
    document = {
        "version": VERSION,
        "nodes": list(_nodes(graph, flows, address_of)),
        "links": list(_links(graph)),
        "agents": [
            {"id": agent, "node": graph.host_of(agent)}
            | ({"address": str(address_of[agent])} if agent in address_of else {})
            for agent in own
        ],
        "probes": [_probe(*each, agent_at) for each in zip(flows, graph.paths, strict=True)],
    }
    one_sided = sum(len(link.ports) < 2 for link in graph.links.values())
    note = f"{one_sided:,} of {len(graph.links):,} links lack the address of an end or of both"
    reached = {agent_at.get(end) for flow in flows if (end := flow.trace.hops[-1])}
    hosts = [str(address) for agent, address in address_of.items() if agent not in reached]
    if hosts and len(address_of) > 1:
        some = ",".join(hosts[:_HOSTS_SHOWN]) + ",..." * (len(hosts) > _HOSTS_SHOWN)
        note += f"; to see them from both sides, add the agents' hosts to --targets: {some}"
    return Imported(document, [note] if one_sided else [])


def discovered_yaml(discovered: Imported) -> str:
    comments = ["Traced by `faultd discover`.", WHERE_IT_STARTS, *discovered.notes]
    # Without it, every agent would also ping every node, along routes computed with no costs.
    return to_yaml(discovered.document, comments) + "\nmesh: []\n"


def _nodes(graph: Graph, flows: Sequence[Flow], hosts: Mapping[str, Address]) -> Iterator[Entry]:
    targets = {flow.target: end for flow in flows if (end := flow.trace.hops[-1])}
    main = {graph.node_at(address): address for address in (*targets.values(), *hosts.values())}
    names = defaultdict(list)
    for target, address in targets.items():
        if target != str(address):
            names[graph.node_at(address)].append(target)
    on_links = {port for link in graph.links.values() for port in link.ports.values()}
    for node, addresses in graph.addresses().items():
        entry: Entry = {"id": node} | ({"address": str(main[node])} if node in main else {})
        others = [str(a) for a in addresses if a not in on_links and a != main.get(node)]
        if aliases := others + names[node]:
            entry["aliases"] = aliases
        yield entry if addresses else entry | {"probe": False}


def _links(graph: Graph) -> Iterator[Entry]:
    for name, link in graph.links.items():
        ports = [str(link.ports[end]) if end in link.ports else None for end in link.ends]
        yield {"id": name, "ends": list(link.ends)} | ({"addresses": ports} if link.ports else {})


def _probe(flow: Flow, crossed: dict[str, float], agent_at: Mapping[Address, str]) -> Entry:
    port, end = flow.source_port, flow.trace.hops[-1]
    path = {agent_component(flow.agent): 1.0} | crossed
    if port and end and end in agent_at:
        path[agent_component(agent_at[end])] = 1
    shares = {name: 1 if share == 1 else round(share, 3) for name, share in path.items()}
    return {
        "id": f"{flow.agent}>{flow.target}" + (f"/udp-{port}" if port else ""),
        "agent": flow.agent,
        "kind": "udp" if port else "icmp",
        "target": flow.target,
        **({"params": {"source_port": port}} if port else {}),
        "path": list(shares) if min(shares.values()) == 1 else shares,
    }
