"""Mosquitto, the daemon with a state directory, and agents that can send at a set rate."""

import tempfile
import time
from contextlib import contextmanager
from itertools import count, groupby
from pathlib import Path

import networkx as nx
import psutil

from faultd.protocol.results import Result, write_results
from tests.support.broker import Mosquitto
from tests.support.daemon import DaemonProcess
from tests.support.site import Agents

BATCH = 100
_RECORDINGS = 3  # of each batch; making every result afresh would take the daemon's cores
_STAMP = b"12345.5"


def network_of(probes, targets=None, agents=None):
    """A small world of routers. Each agent probes every other router."""
    targets = targets or min(1000, probes // 10)
    graph = nx.connected_watts_strogatz_graph(targets + 1, 4, 0.2, seed=1)
    places = range(0, targets, targets // agents if agents else targets * targets // probes)
    return {
        "version": 1,
        "nodes": [{"id": f"r{node}"} for node in graph],
        "links": [
            {"ends": [f"r{a}", f"r{b}"], "cost": 1000 + (a * 7919 + b * 104729) % 997}
            for a, b in graph.edges
        ],
        "agents": [{"id": f"agent-{node}", "node": f"r{node}"} for node in places],
    }


class Senders(Agents):
    """They answer requests, and also go round all probes unasked, in stamped batches."""

    def __init__(self, url, topology):
        super().__init__(url, topology)
        self.sent, self._turns = 0, count()
        self._batches = []
        for agent, probes in groupby(self.network.topology.probes, lambda probe: probe.agent):
            ids = [probe.id for probe in probes]
            self._batches += [(agent, ids[n : n + BATCH]) for n in range(0, len(ids), BATCH)]
        self._recorded = [
            [self._measure(ids) for _ in range(_RECORDINGS)] for _, ids in self._batches
        ]

    def _measure(self, ids):
        results = list(map(self.network.measure, ids))
        for result in results:
            result.time = float(_STAMP)
        return write_results(results)

    def black_out(self):
        self.network.liars.update(probe.id for probe in self.network.topology.probes)
        lost = (
            write_results([Result(i, sent=5, received=0, time=float(_STAMP)) for i in ids])
            for _, ids in self._batches
        )
        self._recorded = [[payload] * _RECORDINGS for payload in lost]

    def stream(self, rate_per_s, seconds, until=lambda: False):
        topology, began_s, before = self.network.topology, time.monotonic(), self.sent
        harmed = {
            topology.probes[probe].id
            for component in self.network.broken()
            for probe in topology.paths.crossing(topology.component_index[component])
        }
        while self.sent - before < rate_per_s * seconds and not until():
            time.sleep(max(0, began_s + (self.sent - before) / rate_per_s - time.monotonic()))
            lap, position = divmod(next(self._turns), len(self._batches))
            agent, ids = self._batches[position]
            recorded = self._recorded[position][lap % _RECORDINGS]
            payload = recorded if harmed.isdisjoint(ids) else self._measure(ids)
            stamped = payload.replace(_STAMP, b"%.6f" % time.time())
            self.paho.publish(f"faultd/results/{agent}", stamped, 1)
            self.sent += len(ids)


@contextmanager
def running(topology, **settings):
    with tempfile.TemporaryDirectory() as name, Mosquitto(folder := Path(name)) as broker:
        daemon = DaemonProcess(folder, topology, broker.url, state_dir=folder / "state", **settings)
        with daemon:
            daemon.wait_connected()
            yield daemon


def cpu_s(process):
    return sum(psutil.Process(process.popen.pid).cpu_times()[:2])


def peak_memory_mb(process):
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
