"""The networks that the localisation benchmarks run on."""

import itertools

import networkx as nx
import numpy as np
import topohub

from faultd.topology.build import topology_from


def erdos_renyi(rng, components=200, probes=300, density=0.2):
    return rng.random((probes, components)) < density


def preferential_attachment(rng, components=200, probes=300, density=0.2):
    """Each probe draws its components with chances that grow with the probes they have."""
    crosses = np.zeros((probes, components), bool)
    for row in crosses:
        weights = crosses.sum(0) + 5.0
        hops = max(1, rng.binomial(components, density))
        row[rng.choice(components, hops, replace=False, p=weights / weights.sum())] = True
    return crosses


def internet_like(rng, components=300, probes=350, stations=30):
    """Shortest paths in a Barabási-Albert graph, the model behind BRITE's AS-level topologies.

    Every node is the target of a probe, and the remaining probes have random targets.
    """
    graph = nx.barabasi_albert_graph(components, 2, seed=int(rng.integers(2**31)))
    sources = rng.choice(components, stations, replace=False)
    targets = [*range(components), *rng.integers(components, size=probes - components)]
    crosses = np.zeros((probes, components), bool)
    for row, target in zip(crosses, targets, strict=True):
        source = rng.choice(sources[sources != target])
        row[nx.shortest_path(graph, int(source), int(target))] = True
    return crosses


def backbone(key, agents, seed, cost_spread=0.0):
    """A real backbone routed by distance. With `cost_spread`, by costs that are somewhat off."""
    graph = nx.node_link_graph(topohub.get(key), edges="edges")
    rng = np.random.default_rng(seed)
    hosts = rng.choice(list(graph), agents, replace=False)
    links = [
        {"ends": [f"n{a}", f"n{b}"], "cost": (1 + km) * float(rng.lognormal(0, cost_spread))}
        for a, b, km in graph.edges(data="dist")
    ]
    return topology_from(
        {
            "version": 1,
            "nodes": [{"id": f"n{node}"} for node in graph],
            "links": links,
            "agents": [{"id": f"a{node}", "node": f"n{node}"} for node in hosts],
        }
    )


def fat_tree(ports=6):
    """A three-tier fat tree. One host on each edge switch probes every other switch."""
    half = range(ports // 2)
    links = []
    for pod, low, high in itertools.product(range(ports), half, half):
        links.append([f"edge{pod}.{low}", f"agg{pod}.{high}"])
        links.append([f"agg{pod}.{high}", f"core{high}.{low}"])
    nodes = sorted({node for ends in links for node in ends})
    return topology_from(
        {
            "version": 1,
            "nodes": [{"id": node} for node in nodes],
            "links": [{"ends": ends} for ends in links],
            "agents": [{"id": f"on-{n}", "node": n} for n in nodes if n.startswith("edge")],
        }
    )
