"""Polls the operator's Prometheus for ports' state, beside the loop, which never waits for it."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import structlog

from faultd.core.links.ports import Ports
from faultd.core.routing.graph import Graph
from faultd.inputs.interfaces.client import PollError, Prometheus
from faultd.inputs.interfaces.queries import STALE_AFTER_S, Poll, read_poll
from faultd.protocol.devices import PortState
from faultd.service.clock import wait_at_most
from faultd.service.configuration import Configuration
from faultd.service.metrics.instruments import Instruments, PollState
from faultd.topology.model import Topology

_LEAST_TIMEOUT_S = 10.0
_MOST_NAMED = 3
_WORDS = {"down": "not usable", "slow": "too slow", "stale": "stale", "unmatched": "of no use"}

log = structlog.get_logger()


@dataclass(frozen=True)
class PollStatus:
    """How the latest poll went."""

    prometheus: str  # its address, without credentials
    state: PollState
    problem: str | None = None
    links_read: int = 0  # those with a fresh port at one end or both

    @property
    def description(self) -> str:
        effect = "Meanwhile faultd relies on probes and syslog."
        return f"Prometheus at {self.prometheus} is {_WORDS[self.state]}: {self.problem}. {effect}"


class PollReader:
    """Knows which of Prometheus's names are the topology's."""

    def __init__(self, topology: Topology) -> None:
        self.topology, self._ports = topology, Ports(Graph(topology))

    def read(self, answers: Mapping[str, bytes], place: str) -> tuple[list[PortState], PollStatus]:
        ports = self._ports
        poll = read_poll(answers, ports.node_id)
        arcs = {arc for each in poll.ports for arc in ports.arcs_of_port(each.node, each.port)}
        read_count = len({arc // 2 for arc in arcs})
        state, problem = self._judged(poll, read_count)
        return poll.ports, PollStatus(place, state, problem, read_count)

    def _judged(self, poll: Poll, links_read: int) -> tuple[PollState, str | None]:
        if stale := list(filter(self._ports.node_id, poll.stale_nodes)):
            return "stale", f"it has not scraped {_some(stale)} for over {STALE_AFTER_S:g} s"
        if links_read:
            return "ok", None
        if not poll.ports:
            return (
                "stale",
                "it has no recent ifOperStatus or node_network_carrier series",
            )
        nodes = sorted({each.node for each in poll.ports})
        if not any(map(self._ports.node_id, nodes)):
            return "unmatched", f"no node has a name or address like {_some(nodes)}; add `aliases`"
        return "unmatched", "none of its ports is among the `ports` of the topology's links"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(name[:100] for name in names[:_MOST_NAMED]) + f" and {more} more" * (more > 0)


class PortPoller:
    """Run `run()` as a task. A poll that fails delivers nothing."""

    def __init__(
        self,
        configuration: Configuration,
        instruments: Instruments,
        deliver: Callable[[Sequence[PortState]], None],
    ) -> None:
        self.status: PollStatus | None = None
        self._configuration, self._instruments, self._deliver = configuration, instruments, deliver
        self._reader: PollReader | None = None
        self._reconfigured = asyncio.Event()

    def configure(self, configuration: Configuration) -> None:
        self._configuration = configuration
        self._reconfigured.set()

    async def run(self) -> None:
        while True:
            self._reconfigured.clear()
            loaded, began_s = self._configuration, time.monotonic()
            interval_s = loaded.settings.prometheus_interval_s
            source, timeout_s = loaded.prometheus, max(interval_s, _LEAST_TIMEOUT_S)
            self._show(await self._poll(source, loaded.topology, timeout_s) if source else None)
            await wait_at_most(self._reconfigured, began_s + interval_s - time.monotonic())

    async def _poll(self, source: Prometheus, topology: Topology, timeout_s: float) -> PollStatus:
        if self._reader is None or self._reader.topology is not topology:
            self._reader = await asyncio.to_thread(PollReader, topology)
        try:
            with self._instruments.port_poll_seconds.time():
                answers = await source.ask(timeout_s)
                ports, status = await asyncio.to_thread(self._reader.read, answers, source.place)
        except (PollError, ValueError) as problem:
            state = problem.state if isinstance(problem, PollError) else "down"
            return PollStatus(source.place, state, str(problem))
        self._deliver(ports)
        return status

    def _show(self, status: PollStatus | None) -> None:
        before, self.status = self.status, status
        self._instruments.port_poll_links.set(status.links_read if status else 0)
        for state in get_args(PollState):
            is_present = state == (status.state if status else "off")
            self._instruments.port_poll_state.labels(state).set(is_present)
        if status is None or (before and before.problem == status.problem):
            return
        if status.problem:
            log.warning("ports' state is missing", prometheus=status.prometheus, why=status.problem)
        else:
            log.info("reading ports' state", prometheus=status.prometheus, links=status.links_read)
