"""A healthy lab in which an OSPF cost changes every minute must declare nothing."""

import argparse
import sys
import time
from itertools import cycle, islice

import psutil
from tqdm import tqdm

from benchmarks.lab import running_lab
from benchmarks.report import print_table
from tests.lab import plan
from tests.support.asker import Asker

# Each moves traffic: off a link, onto the slow backup, off one of two equal links, and back.
COST_CHANGES = [
    ("ber--fra", 100),
    ("mil--vie", 500),
    (plan.PAIR[0], 11),
    ("ber--fra", 10),
    ("lon--par", 60),
    ("mil--vie", 10),
    ("mil--par", 5),
    (plan.PAIR[0], 10),
    ("lon--par", 12),
    ("mil--par", 100),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--icmp-limit", action="store_true", help="keep Linux's, on errors")
    options = parser.parse_args()
    with running_lab() as lab, Asker(lab.broker_url, ["faultd/routes"]) as listener:
        lab.network.limit_icmp_errors(options.icmp_limit)
        with lab.daemon(lab.write_topology()) as daemon:
            daemon.wait_for_baselines()
            for link, cost in tqdm(list(islice(cycle(COST_CHANGES), options.minutes)), unit="min"):
                lab.network.set_cost(link, cost)
                time.sleep(60)
            opened = [component for step, component in daemon.story() if step == "opened"]
            results = daemon.total("faultd_results_total")
            traces = daemon.total("faultd_requests_total", purpose="trace")
        agents = (psutil.Process(agent.popen.pid) for agent in lab.agents.values())
        largest_mb = max(agent.memory_info().rss for agent in agents) / 1e6
        changes = len(listener.heard("faultd/routes"))
    counts = options.minutes, results, traces, changes, len(opened), largest_mb
    print_table(
        ["Minutes", "Results", "Traces", "Route changes told", "Faults", "Largest agent, MB"],
        [[f"{count:,.0f}" for count in counts]],
    )
    sys.exit(f"declared: {', '.join(opened)}" if opened else 0)


if __name__ == "__main__":
    main()
