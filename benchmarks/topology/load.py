"""Time and memory of loading a topology and choosing the probes that the daemon uses.

Each load runs in a new process. The yardstick is the usual library's parse of the same file,
which validates nothing and builds no matrix.
"""

import argparse
import json
import multiprocessing
import random
import tempfile
import time
from itertools import product
from pathlib import Path

import networkx as nx
import yaml
from tqdm import tqdm

from benchmarks.report import print_table
from faultd.inputs.importers.writing import to_yaml
from faultd.loading import load_topology


def listed_paths(probes):
    rng = random.Random(1)
    names = [f"c{number}" for number in range(probes // 5)]
    return {"probes": [{"id": f"p{n}", "path": rng.sample(names, 10)} for n in range(probes)]}


def network(probes, highest_cost):
    """Preferential attachment, with two links a node and 15 agents."""
    rng = random.Random(1)
    graph = nx.barabasi_albert_graph(probes // 15 + 1, 2, seed=1)
    return {
        "nodes": [{"id": f"n{node}"} for node in graph],
        "links": [
            {"ends": [f"n{u}", f"n{v}"], "cost": rng.randint(1, highest_cost)}
            for u, v in graph.edges
        ],
        "agents": [{"id": f"a{n}", "node": f"n{n}"} for n in rng.sample(list(graph), 15)],
    }


def fat_tree(k):
    """An agent on every leaf, with pings and eight UDP flows."""
    triples = list(product(range(k), range(k // 2), range(k // 2)))
    links = [[f"leaf{pod}-{i}", f"agg{pod}-{j}"] for pod, i, j in triples]
    leaves = dict.fromkeys(leaf for leaf, _ in links)
    links += [[f"agg{pod}-{i}", f"core{i}-{j}"] for pod, i, j in triples]
    return {
        "routing": "bgp",
        "nodes": [{"id": node} for node in dict.fromkeys(end for ends in links for end in ends)],
        "links": [{"ends": ends} for ends in links],
        "agents": [{"id": f"at-{leaf}", "node": leaf} for leaf in leaves],
        "mesh": [{"kind": "icmp"}, {"kind": "udp", "flows": 8}],
    }


def load(path):
    began = time.process_time()
    in_use = (topology := load_topology(path)).in_use()
    cpu_s = time.process_time() - began
    # getrusage would report the parent's peak, which a new process inherits.
    peak_kb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return topology.probe_count, len(in_use.probes), cpu_s, peak_kb / 1000


def parse(path):
    began = time.process_time()
    text = path.read_text()
    json.loads(text) if path.suffix == ".json" else yaml.load(text, yaml.CSafeLoader)
    return time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=100_000)
    probes = parser.parse_args().probes
    paths = listed_paths(probes)
    cases = [
        ("Listed paths, JSON", ".json", json.dumps, paths),
        ("Network with varied costs, YAML", ".yaml", to_yaml, network(probes, 1000)),
        *((f"Fat tree, k = {k}, YAML", ".yaml", to_yaml, fat_tree(k)) for k in (8, 16, 24, 32)),
    ]
    rows = []
    processes = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, processes.Pool(1, maxtasksperchild=1) as pool:
        for name, suffix, write, document in tqdm(cases):
            path = Path(folder, "topology" + suffix)
            path.write_text(write(document))
            count, in_use, cpu_s, peak_mb = pool.apply(load, [path])
            ratio = cpu_s / pool.apply(parse, [path])
            figures = f"{count:,}", f"{in_use:,}", f"{cpu_s:.2f}", f"{peak_mb:.0f}"
            rows.append([name, *figures, f"{ratio:.2f}"])
    print_table(["File", "Probes", "In use", "CPU, s", "Peak, MB", "Times a bare parse"], rows)


if __name__ == "__main__":
    main()
