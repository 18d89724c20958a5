"""An incident's id, and the events that tell of each change to it."""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import blake2b
from typing import Literal

from faultd.core.incidents.incident import Incident
from faultd.protocol.devices import Quote
from faultd.protocol.events import Event

_LONGEST_TIMELINE = 50
_MOST_QUOTES = 20


def incident_id(component: str, declared_unix_s: float) -> str:
    return blake2b(f"{declared_unix_s:.3f} {component}".encode(), digest_size=6).hexdigest()


def with_quotes(known: tuple[Quote, ...], heard: Iterable[Quote]) -> tuple[Quote, ...]:
    """The first and the latest, oldest first."""
    quotes = sorted({*known, *heard}, key=lambda quote: (quote.unix_s, quote.node or ""))
    return (*quotes[:1], *quotes[1:][1 - _MOST_QUOTES :])


def told(
    kind: Literal["opened", "changed", "closed"], incident: Incident, unix_s: float
) -> Incident:
    """The incident with an event of how it now stands at the end of its timeline."""
    event = Event(
        type=kind,
        time=round(unix_s, 3),
        fault=incident.id,
        component=incident.component,
        alternatives=incident.alternatives,
        symptom=incident.symptom,
        probability=incident.probability,
        reason=incident.close_reason,
        flapping=incident.flapping or None,
        shut=incident.shut or None,
        loss=incident.loss,
        direction=incident.direction,
        probe_class=incident.probe_class,
        largest_packet_bytes=incident.largest_packet_bytes,
    )
    opening, later = incident.timeline[:1], incident.timeline[1:]
    return replace(incident, timeline=(*opening, *later[2 - _LONGEST_TIMELINE :], event))
