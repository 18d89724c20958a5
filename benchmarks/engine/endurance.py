"""A healthy network at the default settings: false faults, and the engine's memory over time."""

import argparse
import gc
import random

import psutil
from tqdm import tqdm

from benchmarks.engine.networks import NoisyNetwork, backbone
from benchmarks.report import print_table
from faultd.core.engine.policy import Policy
from tests.support.timeline import Timeline

POLICED_ROUTERS, POLICED_SHARE = 3, 0.05


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=30 * 24)
    parser.add_argument("--network", default="sndlib/germany50")
    parser.add_argument("--agents", type=int, default=12)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    topology = backbone(arguments.network, arguments.agents, arguments.seed)
    network, chance = NoisyNetwork(topology, arguments.seed), random.Random(arguments.seed)
    for router in chance.sample(topology.nodes, POLICED_ROUTERS):
        network.quirks.ignored_pings[router.id] = POLICED_SHARE
    site, rows = Timeline(topology, Policy(), network=network, answer_s=0.25), []
    for hour in tqdm(range(1, arguments.hours + 1), unit="h"):
        link = chance.choice(topology.links)
        site.run(1800)
        network.set_cost(link.id, 10**6)
        site.run(1800)
        network.set_cost(link.id, link.cost[0])
        if hour.bit_count() == 1 or hour == arguments.hours:
            gc.collect()
            faults = sum(event.type == "opened" for event in site.events)
            memory_mb = psutil.Process().memory_info().rss / 1e6
            rows.append([hour, f"{site.snapshot.results_total:,}", faults, f"{memory_mb:.0f}"])
            tqdm.write(str(rows[-1]))
    print(f"{len(topology.probes):,} probes\n")
    print_table(["Hour", "Results", "Faults declared", "Memory, MB"], rows)
    for event in site.events:
        print(event)


if __name__ == "__main__":
    main()
