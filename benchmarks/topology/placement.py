"""How many faults can be told apart with agents placed by `faultd import --agents`.

The rivals place the same number of agents on the same backbones. Each placement is scored by
routing it in full: the distinct, non-empty sets of probes among the nodes and links.
"""

import random
import statistics
import time

import networkx as nx
import topohub
from tqdm import tqdm

from benchmarks.report import print_table
from faultd.topology.build import topology_from
from faultd.topology.coverage import coverage_of
from faultd.topology.placement import place_agents

CASES = [
    ("topozoo/Geant2012", 3),
    ("sndlib/germany50", 3),
    ("topozoo/TataNld", 5),
    ("gabriel/500/0", 20),
]
RANDOM_DRAWS = 20


def document(graph, agents=()):
    return {
        "nodes": [{"id": node} for node in graph],
        "links": [{"ends": [u, v], "cost": max(km, 1)} for u, v, km in graph.edges(data="dist")],
        "agents": [{"id": node, "node": node} for node in agents],
    }


def told_apart(graph, agents):
    coverage = coverage_of(topology_from(document(graph, agents)))
    parts = len(graph) + len(graph.edges)  # the agents' own components come after these
    merged = sum(max(sum(member < parts for member in group) - 1, 0) for group in coverage.groups)
    return parts - sum(blind < parts for blind in coverage.blind_spots) - merged


def farthest_apart(graph, count):
    """Greedy k-centre: each agent as far as can be from those before it."""
    chosen = [next(iter(graph))]
    while len(chosen) <= count:
        km = nx.multi_source_dijkstra_path_length(graph, set(chosen[1:] or chosen), weight="dist")
        chosen.append(max(km, key=km.get))
    return chosen[1:]


def main():
    rows, rng = [], random.Random(1)
    for key, count in tqdm(CASES):
        graph = nx.relabel_nodes(nx.node_link_graph(topohub.get(key), edges="edges"), str)
        began = time.process_time()
        placed = place_agents(topology_from(document(graph)), count)
        cpu_s = time.process_time() - began
        draws = [told_apart(graph, rng.sample(list(graph), count)) for _ in range(RANDOM_DRAWS)]
        rows.append(
            [
                key,
                len(graph) + len(graph.edges),
                count,
                told_apart(graph, placed),
                told_apart(graph, sorted(graph, key=graph.degree)[-count:]),
                told_apart(graph, farthest_apart(graph, count)),
                f"{statistics.mean(draws):.0f} ({max(draws)})",
                f"{cpu_s:.1f}",
            ]
        )
    rivals = ["Most links", "Farthest apart", f"Random (best of {RANDOM_DRAWS})"]
    print_table(["Network", "Nodes and links", "Agents", "faultd", *rivals, "CPU, s"], rows)


if __name__ == "__main__":
    main()
