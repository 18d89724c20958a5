"""Batches through Mosquitto: is every result counted, at what cost, and is a cut still named?"""

import argparse
import random
import re
import threading
import time

from tqdm import tqdm

from benchmarks.report import print_table
from benchmarks.service.rig import BATCH, Senders, cpu_s, network_of, peak_memory_mb, running
from tests.support.processes import wait_until

SCRAPE_EVERY_S = 2.3  # out of step with the saves


def wait_for_intake(daemon, senders):
    """Returns how many results were not accepted: refused, shed, or lost on the way."""

    def is_drained():
        time.sleep(0.3)
        page = daemon.get("/metrics")
        queued, lag_s, counted = (
            float(re.search(rf"(?m)^faultd_{name} (.*)", page)[1])
            for name in ("queue_bytes", "mqtt_lag_seconds", "results_total")
        )
        return counted >= expected or (not queued and lag_s < 0.1 and time.monotonic() > patience_s)

    expected = senders.sent + senders.network.answered
    senders.publish("benchmark/end", b"")  # behind all else, so the broker has everything
    patience_s = time.monotonic() + 5
    wait_until(is_drained, "end of the backlog", 600)
    return max(0, expected - daemon.total("faultd_results_total"))


def sustain(daemon, senders, rate_per_s, seconds):
    ages_s, done = [], threading.Event()

    def scrape():
        while not done.wait(SCRAPE_EVERY_S):
            saved_s = daemon.total("faultd_state_last_save_success_timestamp_seconds")
            ages_s.append(time.time() - saved_s)
            progress.update()

    with tqdm(total=int(seconds / SCRAPE_EVERY_S), desc=f"{rate_per_s:,} a second") as progress:
        scraper = threading.Thread(target=scrape)
        scraper.start()
        began_s, began_cpu_s, before = time.monotonic(), cpu_s(daemon), senders.sent
        refused = -daemon.total("faultd_results_rejected_total")
        senders.stream(rate_per_s, seconds)
        missing = wait_for_intake(daemon, senders)
        # Answers to later requests can make up the total, so a refusal counts by itself.
        missing = max(missing, refused + daemon.total("faultd_results_rejected_total"))
        elapsed_s, used_s = time.monotonic() - began_s, cpu_s(daemon) - began_cpu_s
        done.set()
        scraper.join()
    sent = senders.sent - before
    return [
        f"{rate_per_s:,}",
        f"{sent / elapsed_s:,.0f}",
        f"{missing:,.0f}",
        f"{used_s / elapsed_s:.0%}",
        f"{used_s / sent * 1e6:.1f}",
        f"{max(ages_s):.1f}",
    ]


def time_cuts(senders, rate_per_s, cuts, seed=1):
    """Seconds from each cut to the event that names it; infinity if none did in a minute."""
    topology, delays_s = senders.network.topology, []
    crossings = topology.paths.probe_counts()
    links = [k.id for k in topology.links if crossings[topology.component_index[k.id]]]

    def told(kind, link):
        events = (e for e in senders.events if e["type"] == kind)
        return any(link in (e["component"], *e["alternatives"]) for e in events)

    for link in tqdm(random.Random(seed).sample(links, cuts), desc="cuts"):
        senders.network.break_component(link)
        began_s = time.monotonic()
        senders.stream(rate_per_s, 60, until=lambda link=link: told("opened", link))
        delays_s.append(time.monotonic() - began_s if told("opened", link) else float("inf"))
        senders.network.repair(link)
        senders.stream(rate_per_s, 90, until=lambda link=link: told("closed", link))
    return delays_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=100_000)
    parser.add_argument("--rate", type=int, default=50_000, help="results a second")
    parser.add_argument("--seconds", type=int, default=70, help="enough to learn the baselines")
    parser.add_argument("--cuts", type=int, default=5)
    parser.add_argument("--reloads", type=int, default=5)
    options = parser.parse_args()
    topology = network_of(options.probes)
    with running(topology) as daemon, Senders(daemon.broker, topology) as senders:
        rows = [sustain(daemon, senders, options.rate, options.seconds)]
        delays_s = time_cuts(senders, options.rate / 2, options.cuts)
        refused = daemon.series("faultd_results_rejected_total")
        facts = {
            f"Cuts named at {options.rate // 2:,} a second, s": ", ".join(
                f"{d:.1f}" for d in delays_s
            ),
            "Faults opened": sum(kind == "opened" for kind, _ in senders.story),
            "Refused": ", ".join(
                f"{s.value:,.0f} {s.labels['reason']}" for s in refused if s.value
            ),
            "Peak memory, MB": round(peak_memory_mb(daemon)),
        }
        rows.append(sustain(daemon, senders, 2 * options.rate, options.seconds / 6))
        facts["Peak with the backlog of twice the rate, MB"] = round(peak_memory_mb(daemon))
        reloads_s, peaks_mb = [], []
        for _ in range(options.reloads):
            began_s = time.monotonic()
            daemon.reload()
            reloads_s.append(f"{time.monotonic() - began_s:.1f}")
            senders.stream(options.rate / 2, 5)
            peaks_mb.append(f"{peak_memory_mb(daemon):.0f}")
        facts["Reloads, s"] = ", ".join(reloads_s)
        facts["Peak after each reload, MB"] = ", ".join(peaks_mb)
        state_bytes = (daemon.settings["state_dir"] / "state.db").stat().st_size
        facts["State file, MB"] = round(state_bytes / 1e6)
    print(f"{len(senders.network.topology.probes):,} probes, in batches of {BATCH}\n")
    header = ["Offered a second", "Taken a second", "Not taken", "Of a core", "CPU µs a result"]
    print_table([*header, "Oldest save, s"], rows)
    print_table(["Measure", "Value"], facts.items())


if __name__ == "__main__":
    main()
