"""Windows of planned work. It has no clock or socket."""

import secrets
from collections.abc import Mapping
from typing import Annotated

import pydantic
from pydantic import Field

from faultd.core.incidents.reports.markdown import moment
from faultd.errors import InputError, did_you_mean
from faultd.protocol.results import UnixSeconds
from faultd.protocol.shared import MAX_WINDOW_COMPONENTS, Name, Text, Window
from faultd.service.replication.shared import Shared
from faultd.topology.model import Topology

MOST_WINDOWS = 1000  # that are not over


class Plan(pydantic.BaseModel, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True):
    components: Annotated[list[str], Field(min_length=1, max_length=MAX_WINDOW_COMPONENTS)]
    start: UnixSeconds | None = None
    end: UnixSeconds
    note: Text | None = None
    by: Name | None = None


class PlannedWork:
    def __init__(self, shared: Shared, renamed: Mapping[str, str]) -> None:
        """A window keeps the ids that it was given, as replicas reload at different times."""
        self._shared, self._renamed = shared, renamed

    def plan(self, plan: Plan, topology: Topology, unix_s: float) -> Window:
        known = topology.component_index
        for name in plan.components:
            if name not in known:
                hint = did_you_mean(name, known)
                raise InputError(f"components: unknown component {name[:200]!r}{hint}")
        start = unix_s if plan.start is None else plan.start
        if plan.end <= start:
            raise InputError(f"end: {moment(plan.end)} must be after the start, {moment(start)}")
        if plan.end <= unix_s:
            raise InputError(f"end: {moment(plan.end)} has passed; it is {moment(unix_s)}")
        if len(self.windows(unix_s)) >= MOST_WINDOWS:
            raise InputError(f"{MOST_WINDOWS:,} windows are planned already; end some")
        window = Window(
            id=secrets.token_hex(4),
            components=tuple(dict.fromkeys(plan.components)),
            start=start,
            end=plan.end,
            planned_end=plan.end,
            note=plan.note or "",
            by=plan.by or "",
        )
        self._shared.write(window)
        return window

    def end(self, window_id: str, unix_s: float) -> Window | None:
        """One that has not begun is cancelled."""
        if (window := self._shared.windows.get(window_id)) is not None:
            self._shared.write(window.model_copy(update={"end": max(unix_s, window.start)}))
        return self._shared.windows.get(window_id)

    def windows(self, unix_s: float, *, past: bool = False) -> list[Window]:
        every = sorted(self._shared.windows.values(), key=lambda window: (window.start, window.id))
        return [w for w in every if past or w.state(unix_s) in ("planned", "active")]

    def active(self, unix_s: float) -> list[Window]:
        return [w for w in self._shared.windows.values() if w.start <= unix_s < w.end]

    def components(self, window: Window) -> list[str]:
        return [self._renamed.get(name, name) for name in window.components]
