"""What a daemon costs while all is well, at the default settings."""

import argparse
import time

from tqdm import trange

from benchmarks.report import print_table
from benchmarks.service.rig import cpu_s, network_of, peak_memory_mb, running
from tests.support.site import Agents

SCRAPE_EVERY_S = 15


def watch(daemon, situation, seconds):
    time.sleep(5)
    requests = daemon.total("faultd_requests_total")
    began_s, began_cpu_s = time.monotonic(), cpu_s(daemon)
    for second in trange(seconds, desc=situation):
        time.sleep(1)
        if second % SCRAPE_EVERY_S == 0:
            daemon.get("/metrics")
    elapsed_s, used_s = time.monotonic() - began_s, cpu_s(daemon) - began_cpu_s
    rate_per_s = (daemon.total("faultd_requests_total") - requests) / elapsed_s
    memory = f"{peak_memory_mb(daemon):.0f}"
    return [situation, f"{rate_per_s:.0f}", f"{used_s / elapsed_s:.1%}", memory]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    topology = network_of(options.probes)
    with running(topology) as daemon:
        rows = [watch(daemon, "No agent answers", options.seconds)]
        with Agents(daemon.broker, topology) as agents:
            agents.teach(daemon)
            rows.append(watch(daemon, "Sweeping a healthy network", options.seconds))
    print_table([f"{options.probes:,} probes", "Requests a second", "Of a core", "Peak MB"], rows)


if __name__ == "__main__":
    main()
