"""/metrics and the page at 100,000 probes, during a fault and while results stream in."""

import argparse
import threading
import time
from contextlib import contextmanager

import networkx as nx
import numpy as np
from tqdm import tqdm

from benchmarks.report import OUT, print_table
from benchmarks.service.load import wait_for_intake
from benchmarks.service.rig import Senders, running
from tests.support.browser import chromium

PHASE_S = 15


def network_of(probes, routers):
    """A small world without coordinates, which takes the slowest of the layouts."""
    graph = nx.connected_watts_strogatz_graph(routers + 1, 4, 0.2, seed=1)
    places = np.linspace(0, routers, -(-probes // routers), endpoint=False).astype(int)
    return {
        "version": 1,
        "nodes": [{"id": f"r{node}"} for node in graph],
        "links": [
            {"ends": [f"r{a}", f"r{b}"], "cost": 1000 + (a * 7919 + b * 104729) % 997}
            for a, b in graph.edges
        ],
        "agents": [{"id": f"agent-{node}", "node": f"r{node}"} for node in places],
    }


def timed(action):
    began_s = time.perf_counter()
    action()
    return time.perf_counter() - began_s


@contextmanager
def meanwhile(work):
    """Runs `work(is_over)` in a thread."""
    over = threading.Event()
    thread = threading.Thread(target=work, args=[over.is_set])
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def watch_loop(daemon, action, pause_s):
    """Repeats the action. Returns its times, and those of a health check, which waits for the
    same loop as the results do."""
    times_s, waits_s = [], []

    def check(is_over):
        while not is_over():
            waits_s.append(timed(lambda: daemon.get("/-/healthy")))
            time.sleep(0.01)

    with meanwhile(check):
        end_s = time.monotonic() + PHASE_S
        while time.monotonic() < end_s:
            times_s.append(action())
            time.sleep(pause_s)
    return times_s, waits_s


def open_page(browser, daemon, picture):
    """With an empty cache, until the fault is lit on the map. The page stays open a while."""
    page = browser.new_page(viewport={"width": 1360, "height": 820})

    def load():
        page.goto(daemon.url, wait_until="commit")
        page.wait_for_function("() => document.querySelector('#surface .mark.fault *')")

    took_s = timed(load)
    page.screenshot(path=picture)
    page.wait_for_timeout(2000)
    page.close()
    return took_s


def measure(probes, routers, rate_per_s):
    document = network_of(probes, routers)
    with running(document) as daemon, Senders(daemon.broker, document) as senders:
        topology = senders.network.topology
        crossings = np.diff(topology.shares_by_component.indptr)
        busiest = max(topology.links, key=lambda link: crossings[topology.component_index[link.id]])
        senders.network.break_component(busiest.id)
        senders.stream(5 * rate_per_s, 3 * probes / (5 * rate_per_s))
        with meanwhile(lambda over: senders.stream(rate_per_s, 1e9, over)), chromium() as browser:
            daemon.wait_for_faults(busiest.id)
            picture = OUT / f"page-{routers}.png"
            phases = {
                "Nobody looks": (lambda: 0, 1),
                "Scrapes": (lambda: timed(lambda: daemon.get("/metrics")), 0.5),
                "The page": (lambda: open_page(browser, daemon, picture), 0),
            }
            found = {name: watch_loop(daemon, *phases[name]) for name in tqdm(phases, leave=False)}
            lines = daemon.get("/metrics").splitlines()
        missing = wait_for_intake(daemon, senders)
        failing = daemon.total("faultd_probes", verdict="failing")
    scrapes_ms, opens_s = np.array(found["Scrapes"][0]) * 1000, found["The page"][0]
    return {
        "Probes, and those failing": f"{len(topology.probes):,}; {failing:,.0f}",
        "Components": f"{len(topology.components):,}",
        "Series": f"{sum(not line.startswith('#') for line in lines):,}",
        "Scrape, median and worst": f"{np.median(scrapes_ms):.0f}, {scrapes_ms.max():.0f} ms",
        "Page, first time, with the layout": f"{opens_s[0]:.2f} s",
        "Page, later, median": f"{np.median(opens_s[1:] or np.nan):.2f} s",
        **{
            f"Wait for the loop, p99 and worst: {name.lower()}": (
                f"{np.quantile(waits_s, 0.99) * 1000:.0f}, {max(waits_s) * 1000:.0f} ms"
            )
            for name, (_, waits_s) in found.items()
        },
        "Results not counted": f"{missing:,.0f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=100_000)
    parser.add_argument("--routers", type=int, nargs="+", default=[1000, 6667])
    parser.add_argument("--rate", type=int, default=10_000, help="results a second")
    options = parser.parse_args()
    columns = [measure(options.probes, routers, options.rate) for routers in tqdm(options.routers)]
    header = ["Measure", *(f"{routers:,} routers" for routers in options.routers)]
    print_table(header, [[name, *(column[name] for column in columns)] for name in columns[0]])


if __name__ == "__main__":
    main()
