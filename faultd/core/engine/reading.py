"""What the page, the API and the on-call desk may ask of an engine."""

from typing import Protocol

from faultd.core.detection.recent import RecentSample
from faultd.core.diagnosis.posterior import Testimony
from faultd.core.engine.snapshot import Snapshot
from faultd.core.incidents.incident import Incident
from faultd.core.routing.findings import TakenPath
from faultd.topology.model import Topology


class ReadableEngine(Protocol):
    @property
    def topology(self) -> Topology: ...

    @property
    def faults(self) -> tuple[Incident, ...]: ...

    def snapshot(self) -> Snapshot: ...

    def set_planned_work(self, components: frozenset[str]) -> None: ...

    def accept_level(self, incident_id: str) -> bool: ...

    # These three may wait for a step to end, so the event loop must not call them during one.

    def explain(self, component: int) -> Testimony: ...

    def recent_samples(self, probe: int) -> list[RecentSample]: ...

    def taken_paths(self, probe: int) -> list[TakenPath]: ...
