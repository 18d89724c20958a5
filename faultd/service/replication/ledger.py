"""What has become of each incident, as all replicas know it. It has no clock or socket.

The leader writes an entry whenever an incident opens, changes or closes. So a fault is open if its
entry says so, whichever replica leads and whatever that one has missed:

- An open fault that the engine lacks is handed to it, and one that has closed is taken from it.
- Two faults on one component were opened by replicas that knew nothing of each other. The older
  goes on and takes the notes of its twin, whose pages are resolved when the older one closes.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pydantic

from faultd.core.engine.snapshot import Snapshot
from faultd.core.incidents.casebook import told
from faultd.core.incidents.incident import Incident
from faultd.core.incidents.record.record import Record
from faultd.core.incidents.reports.availability import Span
from faultd.protocol.events import Event
from faultd.protocol.shared import IncidentEntry, SpanEntry
from faultd.service.replication.shared import Shared

_RECORD, _INCIDENT = pydantic.TypeAdapter(Record), pydantic.TypeAdapter(Incident)
_SHARE_SPAN_EVERY_S = 60.0
_TO_LEARN_S = 120.0  # for traces to show an unlisted link, or a reload to bring a new one


class Ledger:
    def __init__(self, shared: Shared, record_of: Callable[[Incident], Record]) -> None:
        self._shared, self._record_of = shared, record_of
        self._own_events: list[Event] = []
        self._unknown_since_s: dict[str, float] = {}  # of open faults, by their id

    def opening(self, incident: str) -> int:
        entry = self._shared.incidents.get(incident)
        return entry.opening if entry else 1

    def is_closed(self, incident: str) -> bool:
        entry = self._shared.incidents.get(incident)
        return entry is not None and entry.closed is not None

    def twins_of(self, incident: str) -> list[str]:
        twins = [e.id for e in self._shared.incidents.values() if e.twin_of == incident]
        return [each for twin in twins for each in (twin, *self.twins_of(twin))]

    def enter(self, events: Sequence[Event], look: Callable[[], Snapshot]) -> list[Event]:
        """After each step. Returns the events to publish: not those that another replica has."""
        news, self._own_events = self._own_events, []
        if not events:
            return news
        snapshot = look()
        incidents = {each.id: each for each in (*snapshot.past_incidents[::-1], *snapshot.faults)}
        closed_before = {event.fault for event in events if self.is_closed(event.fault)}
        reopened = {event.fault for event in events if event.type == "opened"} & closed_before
        for event in events:
            if event.fault in closed_before - reopened:
                continue
            news.append(event)
            if event.type == "closed":
                news += (replace(event, fault=twin) for twin in self.twins_of(event.fault))
        for name in dict.fromkeys(event.fault for event in events):
            if name not in closed_before - reopened and (incident := incidents.get(name)):
                self._write(incident, self.opening(name) + (name in reopened))
            elif (record := self._open_record(name)) is not None:  # too many closed at once
                self._write(_closed(record.incident, "superseded", snapshot.unix_s))
        return news

    def open_faults(self, faults: Iterable[Incident]) -> list[Incident]:
        """These without the ones that have closed, and with the open ones that they lack."""
        merged = {fault.id: fault for fault in faults if not self.is_closed(fault.id)}
        for name in self._shared.open_incidents - merged.keys():
            if (record := self._open_record(name)) is not None:
                merged[name] = record.incident
        return sorted(merged.values(), key=lambda fault: (fault.declared_unix_s, fault.id))

    def settle(
        self, faults: Sequence[Incident], components: Container[str], unix_s: float
    ) -> list[Incident]:
        """`open_faults` for the leader, who alone may close one."""
        own = {fault.id for fault in faults}
        kept: dict[str, Incident] = {}  # by component
        waiting: dict[str, float] = {}
        for fault in self.open_faults(faults):
            members = (fault.component, *fault.alternatives)
            alike = (kept[member] for member in members if member in kept)
            if older := next((each for each in alike if not {each.id, fault.id} <= own), None):
                self._join(fault, older, unix_s)
            elif fault.id in own or fault.component in components:
                kept |= {member: fault for member in members if member not in kept}
                if fault.id not in self._shared.incidents:
                    self._write(fault)
            elif unix_s - (since_s := self._unknown_since_s.get(fault.id, unix_s)) < _TO_LEARN_S:
                waiting[fault.id] = since_s
            else:
                self._write(removed := _closed(fault, "removed", unix_s))
                self._own_events.append(removed.timeline[-1])
        self._unknown_since_s = waiting
        return [fault for fault in self.open_faults(faults) if fault.id not in waiting]

    def enter_span(self, span: Span, is_over: bool) -> None:
        """So that a replica does not count as unwatched the time in which another was watching."""
        if span.kind == "unseen" or (span.component and not is_over):
            return  # they can be very many
        entry = SpanEntry.of(span.kind, span.component, span.start, span.end)
        known = self._shared.spans.get(entry.id)
        if is_over or span.end - (known.end if known else span.start) >= _SHARE_SPAN_EVERY_S:
            self._shared.write(entry)

    def _open_record(self, incident: str) -> Record | None:
        entry = self._shared.incidents.get(incident)
        return record_in(entry) if entry and entry.closed is None else None

    def _join(self, twin: Incident, older: Incident, unix_s: float) -> None:
        for note in [note for note in self._shared.notes.values() if note.incident == twin.id]:
            copy = {"id": f"{older.id}-{note.id}"[:100], "incident": older.id}
            self._shared.write(note.model_copy(update=copy))
        self._write(_closed(twin, "superseded", unix_s), twin_of=older.id)

    def _write(self, incident: Incident, opening: int | None = None, twin_of: str = "") -> None:
        record = replace(self._record_of(incident), chart=None)  # which would outweigh the rest
        entry = IncidentEntry(
            id=incident.id,
            opening=opening or self.opening(incident.id),
            changed=max((event.time for event in incident.timeline), default=0),
            closed=incident.closed_unix_s,
            twin_of=twin_of,
            record=_RECORD.dump_python(record, mode="json"),
        )
        self._shared.write(entry)


def record_in(entry: IncidentEntry) -> Record | None:
    """None if it is not one: anyone with the daemon's account can publish an entry."""
    with suppress(pydantic.ValidationError):
        if (record := _RECORD.validate_python(entry.record)).incident.id == entry.id:
            return record
    return None


def shifted(incident: Incident, step_s: float) -> Incident:
    """With each of its times moved, so that a step of the clock changes no duration."""

    def shift(value: Any, is_time: bool) -> Any:
        if isinstance(value, dict):
            return {
                key: shift(each, key == "time" or key.endswith("unix_s"))
                for key, each in value.items()
            }
        if isinstance(value, list):
            return [shift(each, is_time) for each in value]
        return max(value + step_s, 0) if is_time and value is not None else value

    return _INCIDENT.validate_python(shift(_INCIDENT.dump_python(incident, mode="json"), False))


def _closed(incident: Incident, reason: str, unix_s: float) -> Incident:
    ended = replace(incident, ended_unix_s=unix_s, closed_unix_s=unix_s, close_reason=reason)
    return told("closed", ended, unix_s)
