"""Lists and reports from a real daemon that has 100,000 past incidents."""

import argparse
import json
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import psutil
from tqdm import tqdm

from benchmarks.report import print_table
from benchmarks.service.rig import cpu_s, network_of
from faultd.core.incidents.incident import Incident
from faultd.core.incidents.record.chart import Chart, Charted, Point
from faultd.core.incidents.record.impact import Impact, Pair
from faultd.core.incidents.record.record import Record
from faultd.core.incidents.reports.availability import Span
from faultd.protocol.events import Event
from faultd.protocol.shared import Note
from faultd.service.notify.messages import told_in_full
from faultd.service.state.file import StateFile
from faultd.service.state.history import Unsaved
from faultd.topology.build import topology_from
from tests.support.daemon import DaemonProcess

DAY_S = 86_400
REPEATS = 5
SAVED_AT_ONCE = 5000


def evidence(topology, rng, now_s):
    """A chart and an impact of the usual size, which every incident gets."""
    probes = [Charted(probe.id, 20.0, now_s) for probe in topology.probes[:20]]
    points = [Point(now_s + 8 * n, 20, rng.random(), 20, rng.random()) for n in range(90)]
    pairs = [Pair("r0", node.id, 20.0, round(20 + rng.random(), 3)) for node in topology.nodes[:30]]
    return Impact((), 0, tuple(pairs), len(pairs)), Chart(tuple(probes), 0, 8, tuple(points))


def past_incident(name, link, symptom, start_s, end_s):
    events = tuple(
        Event(kind, unix_s, name, link, (), symptom, 0.99)
        for kind, unix_s in (("opened", start_s + 2), ("closed", end_s + 5))
    )
    times = (start_s, start_s + 2, events, end_s + 5, "repaired", end_s)
    return Incident(name, link, "link", (), 0.99, symptom, 1, *times, "agent-0>r1", 66)


def fill(path, topology, count, days, now_s):
    """Every tenth incident has a note, and every tenth is followed by planned work. The daemon
    was restarted once a day."""
    rng = np.random.default_rng(1)
    impact, chart = evidence(topology, rng, now_s)
    starts_s = np.sort(rng.uniform(now_s - days * DAY_S, now_s - 3600, count)).tolist()
    with closing(StateFile(path)) as file:
        unsaved = Unsaved()
        for day in range(days):
            start_s = now_s - (day + 1) * DAY_S
            unsaved.spans[day] = Span("watching", "", start_s, start_s + DAY_S - 20)
        for number, start_s in enumerate(tqdm(starts_s, "incidents", leave=False), 1):
            name, link = f"{number:012x}", topology.links[rng.integers(len(topology.links))].id
            symptom, end_s = ("down", "loss", "latency")[number % 3], start_s + rng.uniform(5, 1800)
            incident = past_incident(name, link, symptom, start_s, end_s)
            unsaved.records[name] = told_in_full(Record(incident, impact, chart))
            if number % 10 == 0:
                text = f"Carrier's ticket {number}"
                unsaved.notes[name] = Note(id=name, incident=name, time=end_s, text=text)
                unsaved.spans[name] = Span("planned", link, end_s, end_s + 3600)
            if number % SAVED_AT_ONCE == 0 or number == count:
                file.save(None, unsaved)
                unsaved = Unsaved()


def timed(daemon, route, query):
    """The incidents that it covers, the median and worst time, and the daemon's CPU time."""
    times_ms, before_s = [], cpu_s(daemon)
    for _ in range(REPEATS):
        began_s = time.perf_counter()
        text = daemon.get(f"/api/v1/{route}?{urlencode(query)}")
        times_ms.append((time.perf_counter() - began_s) * 1000)
    used_ms = (cpu_s(daemon) - before_s) / REPEATS * 1000
    answer = {} if "format" in query else json.loads(text)
    count = answer.get("total", answer.get("incidents"))
    waits = f"{np.median(times_ms):,.0f}, {max(times_ms):,.0f} ms"
    return ["" if count is None else f"{count:,}", waits, f"{used_ms:,.0f} ms"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--incidents", type=int, default=100_000)
    parser.add_argument("--days", type=int, default=365, help="over which they are spread")
    options = parser.parse_args()
    document, now_s = network_of(10_000, 1000), time.time()
    topology = topology_from(document)
    requests = {
        "The list": ("incidents", {}),
        "Its last page": ("incidents", {"offset": options.incidents - 100}),
        "Sorted by duration": ("incidents", {"sort": "duration"}),
        "One component's": ("incidents", {"component": topology.links[7].id}),
        "Searched for two words": ("incidents", {"search": "down ticket"}),
        "A month's report": ("report", {}),
        "The same as CSV": ("report", {"format": "csv"}),
        "The same as Markdown": ("report", {"format": "markdown"}),
        "A report of all of them": ("report", {"from": now_s - options.days * DAY_S}),
    }
    with tempfile.TemporaryDirectory() as name:
        (state := Path(name) / "state").mkdir()
        fill(state / "state.db", topology, options.incidents, options.days, now_s)
        with DaemonProcess(Path(name), document, state_dir=state) as daemon:
            daemon.wait_connected()
            daemon.wait_for_save()
            rows = [[title, *timed(daemon, *request)] for title, request in requests.items()]
        size_mb = (state / "state.db").stat().st_size / 1e6
    print_table(["Request", "Incidents", "Median and worst", "The daemon's CPU time"], rows)
    print(f"{len(topology.components):,} components; state.db has {size_mb:,.0f} MB.")
    print(f"The machine's load average was {psutil.getloadavg()[0]:.1f}.")


if __name__ == "__main__":
    main()
