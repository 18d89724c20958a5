"""A healthy lab at a 1 s interval must declare nothing."""

import argparse
import sys
import time

import psutil
from tqdm import trange

from benchmarks.lab import running_lab
from benchmarks.report import print_table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    seconds = round(60 * parser.parse_args().minutes)
    with running_lab() as lab, lab.daemon(lab.write_topology()) as daemon:
        agents = [psutil.Process(agent.popen.pid) for agent in lab.agents.values()]
        before_mb = max(agent.memory_info().rss for agent in agents) / 1e6
        ever_failing = set()
        for _ in trange(seconds, unit="s"):
            time.sleep(1)
            ever_failing |= daemon.failing_probes()
        after_mb = max(agent.memory_info().rss for agent in agents) / 1e6
        opened = [event["component"] for event in daemon.events() if event["type"] == "opened"]
        results = daemon.total("faultd_results_total")
    print_table(
        ["Seconds", "Results", "Probes ever failing", "Faults declared", "Largest agent, MB"],
        [
            [
                seconds,
                f"{results:,.0f}",
                len(ever_failing),
                len(opened),
                f"{before_mb:.0f} to {after_mb:.0f}",
            ]
        ],
    )
    sys.exit(f"declared: {', '.join(opened)}" if opened else 0)


if __name__ == "__main__":
    main()
