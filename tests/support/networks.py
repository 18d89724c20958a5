"""Topologies for tests that need a particular shape."""

from copy import deepcopy
from ipaddress import ip_address
from pathlib import Path

import yaml

from faultd.topology.build import topology_from

TOPOLOGIES = Path(__file__).parents[2] / "topologies"


def geant_with(states=(), **probe_keys):
    """GEANT, with the state of some nodes or links set, or as explicit probes with further keys."""
    document = geant_document()
    states = dict(states)
    for entry in document["nodes"] + document["links"]:
        name = entry.get("id") or "--".join(sorted(entry["ends"]))
        if name in states:
            entry["state"] = states[name]
    topology = topology_from(document)
    if not probe_keys:
        return topology
    components = [{"id": c.id, "kind": c.kind} for c in topology.components]
    probes = [
        {"id": probe.id, "agent": probe.agent, **probe_keys}
        | {"path": [topology.components[c].id for c in topology.path(index)]}
        for index, probe in enumerate(topology.probes)
    ]
    return topology_from({"version": 1, "components": components, "probes": probes})


def with_paths(paths, **probe_keys):
    """One probe for each entry, whose path is the words of its value."""
    probes = [{"id": name, "path": path.split(), **probe_keys} for name, path in paths.items()]
    return topology_from({"version": 1, "probes": probes})


def geant_document():
    """Without its links' addresses, so that its routes are fixed."""
    document = yaml.safe_load((TOPOLOGIES / "geant.yaml").read_text())
    for link in document["links"]:
        del link["addresses"]
    return document


def addressed(document, switches=(), unnumbered=(), bundles=False):
    """A copy in which nodes, links and agents have addresses, from the range kept for benchmarks.

    `switches` get no address and are not probed. `unnumbered` are links' ids or `a--b`. With
    `bundles`, links with the same ends share their addresses.
    """
    document = deepcopy(document)
    hosts, ports, shared = ip_address("198.18.0.1"), ip_address("198.19.0.0"), {}
    for number, entry in enumerate(document["nodes"] + document.get("agents", [])):
        if "node" not in entry and entry["id"] in switches:
            entry["probe"] = False
        else:
            entry.setdefault("address", str(hosts + number))
    for number, link in enumerate(document["links"]):
        ends = sorted(link["ends"])
        if link.get("id", "--".join(ends)) not in unnumbered:
            first = ports + 2 * (shared.setdefault(tuple(ends), number) if bundles else number)
            pair = [
                None if end in switches else str(first + ends.index(end)) for end in link["ends"]
            ]
            link.setdefault("addresses", pair)
    return document


def network_document(links, agents, flows=0):
    """`links` are entries, or words such as `a-b`. An agent `at-NODE` stands at each of `agents`.

    With `flows`, agents send each other so many UDP flows, besides their pings to nodes.
    """
    links = [{"ends": link.split("-")} if isinstance(link, str) else link for link in links]
    nodes = dict.fromkeys(end for link in links for end in link["ends"])
    return {
        "version": 1,
        "nodes": [{"id": node} for node in nodes],
        "links": links,
        "agents": [{"id": f"at-{node}", "node": node} for node in agents],
        "mesh": [{"kind": "icmp"}] + ([{"kind": "udp", "flows": flows}] if flows else []),
    }


def ring(size=8, chords=(), agents=None, flows=0):
    """Routers r0, r1... with `chords` such as (0, 4). No two ways cost the same, up to 20 links."""
    pairs = [(i, (i + 1) % size) for i in range(size)] + list(chords)
    links = [
        {"ends": [f"r{a}", f"r{b}"], "cost": 1000 + 2 ** (number % 20) / 1000}
        for number, (a, b) in enumerate(pairs)
    ]
    return network_document(links, agents or [f"r{i}" for i in range(0, size, 2)], flows)


def leaf_spine(leaves=4, spines=2, parallel=1, flows=4):
    """An agent at each leaf. Links are `leaf0--spine0`, or `leaf0--spine0/1` where parallel."""
    links = [
        {"ends": [f"leaf{leaf}", f"spine{spine}"]}
        | ({"id": f"leaf{leaf}--spine{spine}/{member + 1}"} if parallel > 1 else {})
        for leaf in range(leaves)
        for spine in range(spines)
        for member in range(parallel)
    ]
    return network_document(links, [f"leaf{leaf}" for leaf in range(leaves)], flows)


def fat_tree(ports=4, flows=4):
    """Al-Fares's, of switches with so many ports, and an agent at each edge switch."""
    pods, half = range(ports), range(ports // 2)
    triples = [(pod, i, j) for pod in pods for i in half for j in half]
    links = [f"edge{pod}.{i}-agg{pod}.{j}" for pod, i, j in triples]
    links += [f"agg{pod}.{i}-core{i}.{j}" for pod, i, j in triples]
    return network_document(links, [f"edge{pod}.{i}" for pod in pods for i in half], flows)


def with_lan():
    """Three routers of a ring also share a LAN, which is their shortest way to each other."""
    document = ring(6, agents=[f"r{n}" for n in range(6)])
    document["nodes"].append({"id": "lan"})
    document["links"] += [{"ends": [f"r{n}", "lan"], "cost": 400} for n in (0, 2, 4)]
    return addressed(document, switches=["lan"])
