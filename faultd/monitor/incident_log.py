"""The record of faults, open and past, and the events that tell of each change to it."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from hashlib import blake2b
from typing import Literal

from faultd.incidents.incident import Incident
from faultd.protocol.events import Event

_LONGEST_TIMELINE = 50


def incident_id(component: str, declared_unix_s: float) -> str:
    return blake2b(f"{declared_unix_s:.3f} {component}".encode(), digest_size=6).hexdigest()


class IncidentLog:
    def __init__(self, kept: int, past: Iterable[Incident] = ()) -> None:
        self.past = deque(list(past)[:kept], kept)  # newest first
        self._events: list[Event] = []

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def take_over(self, other: "IncidentLog") -> None:
        self.past.extendleft(reversed(other.past))
        self._events = other.take_events()

    def tell(
        self, kind: Literal["opened", "changed", "closed"], incident: Incident, unix_s: float
    ) -> Incident:
        """Announce the incident as it now stands, and return it with that on its timeline."""
        event = Event(
            type=kind,
            time=round(unix_s, 3),
            fault=incident.id,
            component=incident.component,
            alternatives=incident.alternatives,
            symptom=incident.symptom,
            probability=incident.probability,
            reason=incident.close_reason,
        )
        self._events.append(event)
        opening, later = incident.timeline[:1], incident.timeline[1:]
        return replace(incident, timeline=(*opening, *later[2 - _LONGEST_TIMELINE :], event))

    def close(self, incident: Incident, reason: str, unix_s: float) -> None:
        closed = replace(incident, closed_unix_s=unix_s, close_reason=reason)
        self.past.appendleft(self.tell("closed", closed, unix_s))

    def repairs_since(self, component: str, unix_s: float) -> int:
        return sum(
            past.component == component and (past.closed_unix_s or 0) >= unix_s
            for past in self.past
            if past.close_reason == "repaired"
        )
