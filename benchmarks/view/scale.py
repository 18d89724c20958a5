"""/metrics and the page at 100,000 probes, during a fault and while results stream in."""

import argparse
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
from tqdm import tqdm

from benchmarks.report import OUT, print_table
from benchmarks.service.load import wait_for_intake
from benchmarks.service.rig import Senders, cpu_s, network_of, running
from tests.support.browser import chromium

SCRAPES = 20
OPENINGS = 4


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


@contextmanager
def loop_waits(daemon, rows, name):
    """Times health checks, which wait for the same event loop as the results do."""
    waits_ms = []

    def check(is_over):
        while not is_over():
            waits_ms.append(timed(lambda: daemon.get("/-/healthy")) * 1000)
            time.sleep(0.01)

    with meanwhile(check):
        yield
    cell = f"{np.mean(waits_ms):.0f}, {max(waits_ms):.0f} ms"
    rows[f"Wait for the loop, mean and worst: {name}"] = cell


def scrapes(daemon):
    times_ms = []
    for _ in tqdm(range(SCRAPES), "scrapes", leave=False):
        times_ms.append(timed(lambda: daemon.get("/metrics")) * 1000)
        time.sleep(0.5)
    series = sum(not line.startswith("#") for line in daemon.get("/metrics").splitlines())
    return {
        "Series": f"{series:,}",
        "Scrape, median and worst": f"{np.median(times_ms):.0f}, {max(times_ms):.0f} ms",
    }


def scrape_cpu(daemon):
    """Back to back, so that the daemon's other work adds little."""
    before_s = cpu_s(daemon)
    for _ in range(SCRAPES):
        daemon.get("/metrics")
    return {
        "Scrape, the daemon's CPU time": f"{(cpu_s(daemon) - before_s) / SCRAPES * 1000:.0f} ms"
    }


def browser_cpu_s():
    total_s = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total_s += sum(process.cpu_times()[:2]) if "chrom" in process.name() else 0
    return total_s


def openings(browser, daemon, picture):
    """Each with an empty cache, until the fault is lit on the map."""
    times_s, used_s = [], []
    for _ in tqdm(range(OPENINGS), "openings", leave=False):
        with browser.new_page(viewport={"width": 1360, "height": 820}) as page:
            time.sleep(1)  # the new tab's own start
            before_s, began_s = browser_cpu_s(), time.perf_counter()
            page.goto(daemon.url, wait_until="commit")
            page.wait_for_function("() => document.querySelector('#surface .mark.fault *')")
            times_s.append(time.perf_counter() - began_s)
            used_s.append(browser_cpu_s() - before_s)
            page.screenshot(path=picture)
    return {
        "Page, first time, with the layout": f"{times_s[0]:.2f} s",
        "Page, later, median": f"{np.median(times_s[1:]):.2f} s",
        "Page, the browser's CPU time": f"{np.median(used_s):.2f} s",
    }


def measure(probes, routers, rate_per_s):
    document, rows, waits = network_of(probes, routers), {}, {}
    with running(document) as daemon, Senders(daemon.broker, document) as senders:
        topology = senders.network.topology
        crossings = np.diff(topology.shares_by_component.indptr)
        busiest = max(topology.links, key=lambda link: crossings[topology.component_index[link.id]])
        senders.network.break_component(busiest.id)
        senders.stream(probes / 2, 4)  # two results for every probe
        wait_for_intake(daemon, senders)
        daemon.wait_for_faults(busiest.id)
        failing = daemon.total("faultd_probes", verdict="failing")
        rows["Probes, and those failing"] = f"{len(topology.probes):,}; {failing:,.0f}"
        rows["Components"] = f"{len(topology.components):,}"
        rows |= scrape_cpu(daemon)
        with chromium() as browser, meanwhile(lambda over: senders.stream(rate_per_s, 1e9, over)):
            with loop_waits(daemon, waits, "nobody looks"):
                time.sleep(10)
            with loop_waits(daemon, waits, "scraped"):
                rows |= scrapes(daemon)
            with loop_waits(daemon, waits, "page opened"):
                rows |= openings(browser, daemon, OUT / f"page-{routers}.png")
        waits["Results not counted"] = f"{wait_for_intake(daemon, senders):,.0f}"
    return rows | waits | {"The machine's load average": f"{psutil.getloadavg()[0]:.1f}"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=100_000)
    parser.add_argument("--routers", type=int, nargs="+", default=[1000, 5000])
    parser.add_argument("--rate", type=int, default=10_000, help="results a second")
    options = parser.parse_args()
    columns = [measure(options.probes, routers, options.rate) for routers in tqdm(options.routers)]
    header = ["Measure", *(f"{routers:,} routers" for routers in options.routers)]
    print_table(header, [[name, *(column[name] for column in columns)] for name in columns[0]])


if __name__ == "__main__":
    main()
