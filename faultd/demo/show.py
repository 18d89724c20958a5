"""Runs the daemon, the simulated agents and the script side by side."""

import asyncio
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from faultd.demo.commentary import Commentary
from faultd.demo.controls import Controls
from faultd.loading import load_topology
from faultd.service.daemon import Daemon
from faultd.service.settings import Settings
from faultd.simulation.agents import answer_requests
from faultd.simulation.network import SimulatedNetwork
from faultd.topology.model import Topology

_GEANT = Path(__file__).with_name("geant.yaml")

# A ping cannot say on which leg it was lost. A UDP flow between two agents can.
_WITH_FLOWS = "\nmesh: [{kind: icmp}, {kind: udp, flows: 1}]\n"
_SCENES = (("cut", "link"), ("lossy", "link"), ("slow", "node"), ("grey", "link"))
_POLL_S = 0.1
_LONGEST_LEARNING_S = 15.0
_LONGEST_SEARCH_S = 60.0
_ON_SHOW_S = 10.0  # long enough to read the page, and for Prometheus to scrape it
_BETWEEN_SCENES_S = 3.0


@contextmanager
def backbone() -> Iterator[Path]:
    """A topology file of GEANT, with UDP flows beside its pings."""
    with TemporaryDirectory(prefix="faultd-demo-") as folder:
        path = Path(folder, _GEANT.name)
        path.write_text(_GEANT.read_text("utf-8") + _WITH_FLOWS, "utf-8")
        yield path


async def run_show(
    topology: Path, listen: str, scripted: bool, seed: int, say: Callable[[str], None]
) -> None:
    """Run until cancelled. The broker is always its own, so that no real agent is ever asked."""
    network = SimulatedNetwork(load_topology(topology).in_use(), seed)
    settings = Settings(
        topology=topology, listen=listen, embedded_broker_port=0, interval=1, max_rate=1000
    )
    controls = Controls(network)
    async with Daemon(settings, demo=controls) as daemon, asyncio.TaskGroup() as tasks:
        tasks.create_task(answer_requests(network, daemon.broker))
        shape = daemon.engine.topology  # with the pings to links, as the page counts them
        say(f"Simulating {len(shape.components):,} components and {len(shape.probes):,} probes.")
        say(f"Open {daemon.http_url} to watch, and click a link to break it. Ctrl-C ends the demo.")
        if scripted:
            tasks.create_task(_play(daemon, network, controls, seed))
        commentary = Commentary()
        while True:
            snapshot = daemon.engine.snapshot()
            for line in commentary.lines(time.monotonic(), controls.broken(), snapshot):
                say(line)
            await asyncio.sleep(_POLL_S)


async def _play(daemon: Daemon, network: SimulatedNetwork, controls: Controls, seed: int) -> None:
    """Stage one fault after another, until the viewer breaks or repairs something."""

    def has_learned() -> bool:
        baselines_ms = daemon.engine.snapshot().probes.baseline_ms
        return not np.isnan(baselines_ms[: len(network.topology.probes)]).any()

    def has_faults() -> bool:
        return bool(daemon.engine.snapshot().faults)

    await _wait(has_learned, _LONGEST_LEARNING_S)
    for component, how in _staged_faults(network.topology, seed):
        if network.broken():
            return
        controls.break_component(component, how)
        await _wait(has_faults, _LONGEST_SEARCH_S)
        await asyncio.sleep(_ON_SHOW_S)
        if network.broken() != {component: how}:
            return
        network.repair(component)
        await _wait(lambda: not has_faults(), _LONGEST_SEARCH_S)
        await asyncio.sleep(_BETWEEN_SCENES_S)


def _staged_faults(topology: Topology, seed: int) -> Iterator[tuple[str, str]]:
    """Without end: a component and how it breaks. Busy ones make the better show."""
    chance = random.Random(seed)
    traffic = np.diff(topology.shares_by_component.indptr)
    busiest_first = [
        topology.components[index]
        for index in np.argsort(-traffic, kind="stable")
        if traffic[index] and not topology.in_planned_work[index]
    ]
    # Only there can the direction of a loss be told.
    has_flows = topology.paths.crossed_by(
        np.array([p.kind == "udp" for p in topology.probes], bool)
    )
    while busiest_first:
        for how, kind in _SCENES:
            cast = [c for c in busiest_first if c.kind == kind] or busiest_first
            if how == "grey":
                if not (topology.links and cast[0].kind == kind):
                    continue
                cast = [c for c in cast if has_flows[topology.component_index[c.id]]] or cast
            yield chance.choice(cast[: -(-len(cast) // 3)]).id, how


async def _wait(condition: Callable[[], bool], longest_s: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(longest_s):
            while not condition():  # noqa: ASYNC110 - snapshots are read, not signalled
                await asyncio.sleep(_POLL_S)
