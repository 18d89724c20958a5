"""The daemon on fat trees with routes followed: memory, CPU, and the time to name a dead link."""

import argparse
import random
import time

from benchmarks.report import print_table
from benchmarks.service.rig import cpu_s, peak_memory_mb, running
from tests.support.networks import addressed, fat_tree
from tests.support.site import Agents

PATIENCE_S = 120


def seconds_until(condition):
    began_s = time.monotonic()
    while not condition() and time.monotonic() < began_s + PATIENCE_S:
        time.sleep(0.05)
    return time.monotonic() - began_s


def time_to_name(agents, link, how):
    told = len(agents.events)

    def last_word():
        events = (e for e in agents.events[told:] if e["component"] == link)
        return [event["type"] for event in events if not event["alternatives"]][-1:]

    agents.network.break_component(link, how)
    took_s = seconds_until(last_word)
    agents.network.repair(link)
    seconds_until(lambda: last_word() in ([], ["closed"]))
    return f"{took_s:.1f}" if took_s < PATIENCE_S else "never"


def trial(ports, options):
    topology = addressed(fat_tree(ports, flows=8))
    began_s = time.monotonic()
    with running(topology) as daemon:
        start_s = time.monotonic() - began_s
        with Agents(daemon.broker, topology) as agents:
            time.sleep(options.settle)
            links = random.Random(1).sample(agents.network.topology.links, 2 * options.faults)
            began_s, began_cpu_s = time.monotonic(), cpu_s(daemon)
            named = [
                ", ".join(time_to_name(agents, link.id, how) for link in links[turn::2])
                for turn, how in enumerate(["black_hole", "cut"])
            ]
            busy = (cpu_s(daemon) - began_cpu_s) / (time.monotonic() - began_s)
            step = "faultd_step_duration_seconds"
            step_ms = 1000 * daemon.total(f"{step}_sum") / daemon.total(f"{step}_count")
            others = {name for _, name in agents.story} - {link.id for link in links}
            cells = [
                f"{start_s:.0f}",
                f"{peak_memory_mb(daemon):.0f}",
                f"{step_ms:.0f}",
                f"{busy:.0%}",
            ]
            return [ports, f"{agents.network.topology.probe_count:,}", *cells, *named, len(others)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ports", type=int, nargs="+", default=[8, 16, 24, 32], help="k")
    parser.add_argument("--settle", type=float, default=60, help="seconds before the first fault")
    parser.add_argument("--faults", type=int, default=3, help="of each kind")
    options = parser.parse_args()
    header = ["k", "Probes", "Start, s", "Peak MB", "A step, ms", "Of a core"]
    header += ["Black hole named, s", "Cut named, s", "Other faults"]
    print_table(header, [trial(ports, options) for ports in options.ports])


if __name__ == "__main__":
    main()
