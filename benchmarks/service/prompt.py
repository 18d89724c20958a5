"""How long the event loop is held, and a cut goes unnamed, while the daemon has most to do."""

import argparse
import multiprocessing
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection

from benchmarks.report import print_table
from benchmarks.service.load import time_cuts, wait_for_intake
from benchmarks.service.rig import Senders, network_of, peak_memory_mb, running
from tests.support.networks import addressed

ASKED_EVERY_S = {"/-/healthy": 0.02, "/metrics": 1}
MAX_RATE = 1000  # as the manual advises for this size


def ask(address, path, every_s, slowest_s):
    connection = HTTPConnection(address, timeout=60)
    while True:
        began_s = time.monotonic()
        connection.request("GET", path)
        connection.getresponse().read()
        slowest_s.value = max(slowest_s.value, time.monotonic() - began_s)
        time.sleep(every_s)


@contextmanager
def timing(daemon, rows, name):
    """`/-/healthy` is answered on the loop, so its slowest answer bounds the longest hold.

    The askers are processes, or they would also time their own wait for the senders.
    """
    forking, notes = multiprocessing.get_context("fork"), []
    slowest_s = {path: forking.Value("d", 0) for path in ASKED_EVERY_S}
    askers = [
        forking.Process(
            target=ask, args=(daemon.address, path, every_s, slowest_s[path]), daemon=True
        )
        for path, every_s in ASKED_EVERY_S.items()
    ]
    for asker in askers:
        asker.start()
    yield notes
    held_ms, scrape_ms = (f"{1000 * each.value:.0f}" for each in slowest_s.values())
    for asker in askers:
        asker.kill()
    rows.append([name, held_ms, scrape_ms, ", ".join(notes), f"{peak_memory_mb(daemon):.0f}"])


def under_load(probes, rate_per_s, rows):
    topology = network_of(probes)
    with (
        running(topology, max_rate=MAX_RATE) as daemon,
        Senders(daemon.broker, topology) as senders,
    ):
        began_s = time.monotonic()
        senders.stream(10 * rate_per_s, probes / rate_per_s)  # more than it can take
        wait_for_intake(daemon, senders)
        most_per_s = daemon.total("faultd_results_total") / (time.monotonic() - began_s)
        with timing(daemon, rows, f"{rate_per_s:,} results a second") as notes:
            notes += (f"{s:.1f}" for s in time_cuts(senders, rate_per_s, 3))
        with timing(daemon, rows, "A reload") as notes:
            reloading = threading.Thread(target=daemon.reload)
            reloading.start()
            notes += (f"{s:.1f}" for s in time_cuts(senders, rate_per_s, 1, seed=2))
            reloading.join()
        with timing(daemon, rows, f"Twice the {most_per_s:,.0f} a second that it takes") as notes:
            senders.stream(2 * most_per_s, 15)
            notes += (f"{s:.1f}" for s in time_cuts(senders, 2 * most_per_s, 3, seed=3))
        wait_for_intake(daemon, senders)
        with timing(daemon, rows, "A blackout: every probe fails"):
            senders.black_out()
            senders.stream(rate_per_s, 4 * probes / rate_per_s)


def region_behind_two_links(probes):
    """A tenth of the routers hang on one link, and have a dearer one to spare."""
    document = network_of(probes, targets=900, agents=probes // 1000)
    document["nodes"] += [{"id": f"far{n}"} for n in range(100)]
    document["links"] += [{"ends": [f"far{n // 3}", f"far{n}"]} for n in range(1, 100)]
    document["links"] += [{"ends": ["r0", "far0"]}, {"ends": ["r450", "far0"], "cost": 10**5}]
    return addressed(document)


def rerouting(probes, rate_per_s, rows):
    topology = region_behind_two_links(probes)
    with (
        running(topology, max_rate=MAX_RATE) as daemon,
        Senders(daemon.broker, topology) as senders,
    ):
        filed = senders.network.topology
        moved = len(filed.paths.crossing(filed.component_index["far0--r0"]))
        senders.stream(rate_per_s, 30)
        with timing(daemon, rows, f"A cut that moves {moved:,} probes") as notes:
            senders.network.break_component("far0--r0")
            began_s = time.monotonic()
            senders.stream(rate_per_s, 60, until=lambda: senders.story)
            notes.append(f"{time.monotonic() - began_s:.1f}")
            senders.stream(rate_per_s, 15)
            notes.append(" and ".join(component for _, component in senders.story))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=100_000)
    parser.add_argument("--rate", type=int, default=10_000, help="results a second, as a rule")
    parser.add_argument("--only", choices=["load", "reroute"])
    options, rows = parser.parse_args(), []
    if options.only != "reroute":
        under_load(options.probes, options.rate, rows)
    if options.only != "load":
        rerouting(options.probes, options.rate // 10, rows)
    print_table(["While", "Loop held, ms", "/metrics, ms", "Cuts named, s", "Peak MB"], rows)


if __name__ == "__main__":
    main()
