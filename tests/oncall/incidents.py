"""Incidents made to order."""

from dataclasses import replace

from faultd.core.incidents.incident import Incident
from faultd.core.incidents.record.record import Record

NOW_S = 1_800_000_000.0


def record(name="f1", component="a--b", started=NOW_S - 100, lasted_s=None, **changes):
    incident = Incident(name, component, "link", (), 0.99, "down", 3, started, started + 2, ())
    if lasted_s is not None:
        ended_s = started + lasted_s
        incident = replace(
            incident, ended_unix_s=ended_s, closed_unix_s=ended_s + 2, close_reason="repaired"
        )
    return Record(replace(incident, **changes))
