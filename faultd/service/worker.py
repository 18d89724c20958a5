"""Gives the engine a thread of its own, so that no step, reload or save holds the event loop.

The loop reads what the last job left, and its orders wait for the next. A thread costs nothing to
hand over to, where a process would need every step's arrays copied.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from faultd.core.detection.recent import RecentSample
from faultd.core.diagnosis.posterior import Testimony
from faultd.core.engine.engine import Engine
from faultd.core.engine.instant import Instant
from faultd.core.engine.snapshot import Snapshot
from faultd.core.evidence.evidence import Impairment
from faultd.core.incidents.casebook import impairment_of
from faultd.core.incidents.incident import Incident
from faultd.core.routing.findings import TakenPath
from faultd.protocol.devices import PortState
from faultd.protocol.replicas import AvoidedArc

Outcome = TypeVar("Outcome")
_NONE = np.empty(0, np.intp)


class Worker:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._thread = ThreadPoolExecutor(1, "engine")
        self._in_use = threading.Lock()
        self._orders: deque[Callable[[Engine], object]] = deque()
        self._jobs = 0
        self._idle = asyncio.Event()
        self._idle.set()
        self._show(engine.snapshot(), engine.avoided_arcs())

    async def run(self, job: Callable[[Engine], Outcome]) -> Outcome:
        """Jobs run one at a time. What they change shows once they have ended."""

        def work() -> tuple[Outcome, Snapshot, list[AvoidedArc]]:
            with self._in_use:
                while self._orders:
                    self._orders.popleft()(self._engine)
                return job(self._engine), self._engine.snapshot(), self._engine.avoided_arcs()

        self._jobs += 1
        self._idle.clear()
        try:
            outcome, snapshot, avoided = await asyncio.wrap_future(self._thread.submit(work))
        finally:
            self._jobs -= 1
            if not self._jobs:
                self._idle.set()
        self._show(snapshot, avoided)
        return outcome

    async def replace(self, build: Callable[[Engine], Engine], then: Callable[[], object]) -> None:
        """The old engine goes on stepping while its successor is built."""
        new = await asyncio.to_thread(build, self._engine)

        def swap(old: Engine) -> None:
            new.take_over(old)
            self._engine = new
            then()

        await self.run(swap)

    async def between_jobs(self) -> None:
        """Until the caller next awaits, lookups do not have to wait."""
        while self._jobs:
            await self._idle.wait()

    def close(self) -> None:
        self._thread.shutdown()

    def snapshot(self) -> Snapshot:
        return self._snapshot

    def avoided_arcs(self) -> list[AvoidedArc]:
        return self._avoided

    def set_connected(self, now: Instant, connected: bool) -> None:
        self._orders.append(lambda engine: engine.set_connected(now, connected))

    def set_planned_work(self, components: frozenset[str]) -> None:
        self._orders.append(lambda engine: engine.set_planned_work(components))

    def accept_level(self, incident_id: str) -> bool:
        self._orders.append(lambda engine: engine.accept_level(incident_id))
        levels = (fault for fault in self.faults if impairment_of(fault) == Impairment.LEVEL)
        return any(fault.id == incident_id for fault in levels)

    def receive_ports(self, now: Instant, ports: Sequence[PortState]) -> None:
        self._orders.append(lambda engine: engine.receive_ports(now, ports))

    def set_replicas(self, names: Collection[str]) -> None:
        self._orders.append(lambda engine: engine.set_replicas(names))

    def follow(
        self, faults: Sequence[Incident] | None, avoided: Sequence[AvoidedArc] | None = None
    ) -> None:
        self._orders.append(lambda engine: engine.follow(faults, avoided))

    # Lookups wait for the present job. A reload may have changed what their positions mean.

    def explain(self, component: int) -> Testimony:
        return self._look_up(lambda m: m.explain(component), Testimony(_NONE, _NONE, None))

    def recent_samples(self, probe: int) -> list[RecentSample]:
        return self._look_up(lambda engine: engine.recent_samples(probe), [])

    def taken_paths(self, probe: int) -> list[TakenPath]:
        return self._look_up(lambda engine: engine.taken_paths(probe), [])

    def _look_up(self, question: Callable[[Engine], Outcome], nothing: Outcome) -> Outcome:
        asked_of = self.topology
        with self._in_use:
            return question(self._engine) if self._engine.topology is asked_of else nothing

    def _show(self, snapshot: Snapshot, avoided: list[AvoidedArc]) -> None:
        self._snapshot, self._avoided = snapshot, avoided
        self.topology, self.faults, self.name = (
            snapshot.topology,
            snapshot.faults,
            self._engine.name,
        )
