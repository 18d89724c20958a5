"""Maintenance windows: single, recurring and backdated. It has no clock or socket."""

import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import islice, pairwise, takewhile
from typing import Annotated, Any, NamedTuple

import numpy as np
import pydantic
from pydantic import Field

from faultd.core.incidents.reports.availability import Span
from faultd.core.incidents.wording import duration
from faultd.errors import InputError, did_you_mean
from faultd.protocol.results import UnixSeconds
from faultd.protocol.schedule import only_reading_unix_s, rule_of, zone_named
from faultd.protocol.shared import MAX_WINDOW_COMPONENTS, Name, Series, Text, Window
from faultd.service.replication.shared import Shared
from faultd.topology.model import Topology
from faultd.topology.planned import with_windows

MOST_WINDOWS = 1000  # that are not over
_DAY_S = 86_400
_LONGEST_BACKDATING_S = 300 * _DAY_S  # under a year, so that last year's number is caught as a slip
_LONGEST_RECURRENCE_DAYS = 366
_WALL_TIME = re.compile(r"[12]\d{3}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?")


class Plan(pydantic.BaseModel, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True):
    components: Annotated[list[str], Field(min_length=1, max_length=MAX_WINDOW_COMPONENTS)]
    zone: Name | None = None
    every: Name | None = None
    start: UnixSeconds | None = None
    end: UnixSeconds
    until: UnixSeconds | None = None
    note: Text | None = None
    by: Name | None = None

    @pydantic.field_validator("zone")
    @classmethod
    def _is_known(cls, zone: str | None) -> str | None:
        return None if zone is None else zone_named(zone).key

    @pydantic.field_validator("every")
    @classmethod
    def _is_a_rule(cls, every: str | None) -> str | None:
        if every is not None:
            rule_of(every)
        return every and " ".join(every.split())

    @pydantic.field_validator("start", "end", "until", mode="before")
    @classmethod
    def _in_its_zone(cls, given: Any, known: pydantic.ValidationInfo) -> Any:
        if not (known.data.get("zone") and _WALL_TIME.fullmatch(str(given))):
            return given
        wall, zone = datetime.fromisoformat(given), zone_named(known.data["zone"])
        if known.field_name == "end" and known.data.get("every") and known.data.get("start"):
            # A change of the clocks during the first night must not alter every later one.
            start = datetime.fromtimestamp(known.data["start"], zone)
            return start.timestamp() + (wall - start.replace(tzinfo=None)).total_seconds()
        return only_reading_unix_s(wall, zone)

    def moment(self, unix_s: float) -> str:
        zone = zone_named(self.zone) if self.zone else UTC
        return f"{datetime.fromtimestamp(unix_s, zone):%Y-%m-%d %H:%M %Z}"


class Booking(NamedTuple):
    """A single window, or a series with one of its occurrences."""

    window: Window
    series: Series | None = None


class PlannedWork:
    def __init__(self, shared: Shared, renamed: Mapping[str, str]) -> None:
        """A window keeps the ids that it was given, as replicas reload at different times."""
        self._shared, self._renamed = shared, renamed

    def plan(self, plan: Plan, topology: Topology, unix_s: float) -> Booking:
        known = topology.component_index
        for name in plan.components:
            if name not in known:
                hint = did_you_mean(name, known)
                raise InputError(f"components: unknown component {name[:200]!r}{hint}")
        start = unix_s if plan.start is None else plan.start
        if plan.end <= start:
            after = "now" if plan.start is None else "the start"
            raise InputError(
                f"end: {plan.moment(plan.end)} must be after {after}, {plan.moment(start)}"
            )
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
            entered=unix_s,
        )
        if plan.every is not None:
            return self._plan_series(_series_of(plan, window), unix_s)
        if plan.until is not None:
            raise InputError("until: only a window that recurs has a last day")
        if start < unix_s - _LONGEST_BACKDATING_S:
            ago = duration(_LONGEST_BACKDATING_S)
            raise InputError(f"start: {plan.moment(start)} is over {ago} ago; check the year")
        self._shared.write(window)
        return Booking(window)

    def end(self, name: str, unix_s: float, *, withdraw: bool = False) -> Booking | None:
        """Ends a window, a series or one occurrence. What has not begun is cancelled.

        A window that is withdrawn also ceases to count for the time before it was entered.
        """
        if (series := self._shared.series.get(name)) is not None:
            window = self._present(series, unix_s)
            self._shared.write(series.model_copy(update={"stopped": unix_s}))
            series = self._shared.series[name]
        elif (found := self._shared.windows.get(name) or self._occurrence_named(name)) is not None:
            window = found
        else:
            return None
        end = window.start if withdraw else max(unix_s, window.start)
        self._shared.write(window.model_copy(update={"end": min(end, window.end)}))
        return Booking(self._shared.windows[window.id], series)

    def windows(self, unix_s: float, *, past: bool = False) -> list[Booking]:
        """A series is listed once, by the occurrence that is under way or next."""
        live = (series for series in self._shared.series.values() if series.stopped is None)
        every = {window.id: Booking(window) for window in self._shared.windows.values()}
        every |= {(w := self._present(series, unix_s)).id: Booking(w, series) for series in live}
        return sorted(
            (b for b in every.values() if past or b.window.state(unix_s) in ("planned", "active")),
            key=lambda booking: (booking.window.start, booking.window.id),
        )

    def active(self, unix_s: float) -> list[Window]:
        windows = self._shared.windows
        recurring = (
            window
            for series in self._shared.series.values()
            for window in _occurrences(series, unix_s, unix_s)
            if window.id not in windows
        )
        return [w for w in (*windows.values(), *recurring) if w.start <= unix_s < w.end]

    def components(self, window: Window) -> list[str]:
        return [self._renamed.get(name, name) for name in window.components]

    def backdated_spans(self, window: Window, topology: Topology) -> list[Span]:
        """The time before it was entered, which the log of spans could not know to be planned.

        A span is known by its component and start, so windows that start together share theirs.
        """
        ends: dict[str, float] = {}
        for each in self._shared.windows.values():
            if each.start == window.start < each.entered:
                covered = with_windows(topology, set(self.components(each)))
                for index in np.flatnonzero(covered & ~topology.in_planned_work):
                    name = topology.components[index].id
                    ends[name] = max(ends.get(name, 0), min(each.end, each.entered))
        return [Span("planned", name, window.start, end) for name, end in ends.items()]

    def _plan_series(self, series: Series, unix_s: float) -> Booking:
        if (first := next(_occurrences(series, unix_s), None)) is None:
            raise InputError("until: no occurrence is left before then")
        self._shared.write(series)
        if first.start < unix_s:
            self._shared.write(first := first.model_copy(update={"entered": unix_s}))
        return Booking(first, series)

    def _present(self, series: Series, unix_s: float) -> Window:
        """The occurrence that is under way, or else the next, or else the last."""
        since_s = min(unix_s, (series.until or unix_s) - _LONGEST_RECURRENCE_DAYS * _DAY_S)
        for after_s in (unix_s, since_s):
            last = None
            for window in _occurrences(series, after_s):
                last = self._shared.windows.get(window.id, window)
                if last.state(unix_s) in ("planned", "active"):
                    return last
        return last or _occurrence(series, datetime.fromtimestamp(series.start, UTC).date())

    def _occurrence_named(self, name: str) -> Window | None:
        series_id, _, day = name.partition("-")
        with suppress(KeyError, ValueError, OverflowError):
            series = self._shared.series[series_id]
            start = _occurrence(series, date.fromisoformat(day)).start
            return next((w for w in _occurrences(series, start, start) if w.id == name), None)
        return None


def _series_of(plan: Plan, first: Window) -> Series:
    if plan.zone is None or plan.every is None:
        raise InputError("zone: a window that recurs needs a time zone, such as Europe/Berlin")
    length_s, rule = first.end - first.start, rule_of(plan.every)
    anchor = datetime.fromtimestamp(first.start, zone_named(plan.zone)).date()
    days = (anchor + timedelta(n) for n in range(2 * _LONGEST_RECURRENCE_DAYS))
    chosen = islice((day for day in days if rule(day, anchor)), 15)
    gap_s = min((later - day).total_seconds() for day, later in pairwise(chosen))
    if length_s >= gap_s:
        raise InputError(
            f"end: a window of {duration(length_s)} would run into the next, "
            f"which starts {duration(gap_s)} later"
        )
    shared = first.model_dump(include={"id", "components", "start", "note", "by"})
    return Series(**shared, length_s=length_s, every=plan.every, zone=plan.zone, until=plan.until)


def _occurrences(series: Series, after_s: float, by_s: float = 10**11 - 1) -> Iterator[Window]:
    """Those that end after the one time and begin by the other, as they were first planned."""
    zone, rule = zone_named(series.zone), rule_of(series.every)
    by_s = min(limit for limit in (by_s, series.until, series.stopped) if limit is not None)
    anchor, first, last = (
        datetime.fromtimestamp(each, zone).date()
        for each in (series.start, max(series.start, after_s - series.length_s - 3600), by_s)
    )
    days = (first + timedelta(n) for n in range((last - first).days + 1))
    windows = (_occurrence(series, day) for day in days if rule(day, anchor))
    return (w for w in takewhile(lambda w: w.start <= by_s, windows) if w.end > after_s)


def _occurrence(series: Series, day: date) -> Window:
    """As in RFC 5545, a start that the clocks skip is as much later. Of two, it is the first."""
    anchor = datetime.fromtimestamp(series.start, zone_named(series.zone))
    start = datetime.combine(day, anchor.timetz().replace(fold=0)).timestamp()
    end = start + series.length_s
    return Window.model_construct(
        id=f"{series.id}-{day:%Y%m%d}",
        components=series.components,
        start=start,
        end=end,
        planned_end=end,
        note=series.note,
        by=series.by,
    )
