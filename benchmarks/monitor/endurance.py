"""A healthy network for a simulated month: false faults, and the monitor's memory over time."""

import argparse
import gc

import psutil
from tqdm import tqdm

from benchmarks.monitor.networks import DAY_S, NoisyNetwork, backbone
from benchmarks.report import print_table
from faultd.monitor.policy import Policy
from tests.support.timeline import Timeline


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--interval", type=float, default=Policy().interval_s)
    parser.add_argument("--network", default="sndlib/germany50")
    parser.add_argument("--agents", type=int, default=21)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    topology = backbone(arguments.network, arguments.agents, arguments.seed)
    network = NoisyNetwork(topology, arguments.seed)
    site = Timeline(topology, Policy(interval_s=arguments.interval), network=network)
    network.clock = lambda: site.elapsed_s
    rows = []
    for day in tqdm(range(1, arguments.days + 1), unit="day"):
        site.run(DAY_S)
        if day in (1, 2, 7, 14, arguments.days):
            gc.collect()
            requests = site.snapshot.requests_total
            rows.append(
                [
                    day,
                    f"{site.snapshot.results_total:,}",
                    f"{1 - requests['sweep'] / sum(requests.values()):.1%}",
                    sum(event.type == "opened" for event in site.events),
                    f"{psutil.Process().memory_info().rss / 1e6:.1f}",
                ]
            )
    print(f"{len(topology.probes):,} probes, a sweep every {arguments.interval:g} s\n")
    print_table(["Day", "Results", "Beyond the sweep", "Faults declared", "Memory, MB"], rows)
    for event in site.events:
        print(event)


if __name__ == "__main__":
    main()
