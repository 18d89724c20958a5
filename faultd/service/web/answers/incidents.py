"""An incident as the API gives it."""

from dataclasses import asdict

from faultd.core.incidents.incident import Incident
from faultd.core.incidents.wording import (
    clause,
    clause_at,
    is_direction_unknown,
    is_of_level,
    predicate,
    quotation,
    severity,
    since_unix_s,
)
from faultd.protocol.devices import Quote
from faultd.service.web.replies import Json


def incident_answer(incident: Incident) -> Json:
    return incident_in_brief(incident) | {"timeline": _timeline(incident)}


def incident_in_brief(incident: Incident) -> Json:
    is_closed = incident.closed_unix_s is not None
    return {
        "id": incident.id,
        "component": incident.component,
        "kind": incident.kind,
        "alternatives": incident.alternatives,
        "probability": incident.probability,
        "symptom": incident.symptom,
        "description": clause(incident),
        "condition": predicate(incident),
        "severity": severity(incident),
        "loss": incident.loss and asdict(incident.loss),
        "direction": incident.direction and asdict(incident.direction),
        "direction_unknown": is_direction_unknown(incident),
        "losing": [
            dict(zip(("probe", "lost", "sent"), row, strict=True)) for row in incident.losing
        ],
        "can_accept": not is_closed and is_of_level(incident),
        "probe_class": incident.probe_class,
        "largest_packet_bytes": incident.largest_packet_bytes,
        "flapping": incident.flapping,
        "shut": incident.shut,
        "reports": [_report(report) for report in incident.reports],
        "hints": incident.hints,
        "failing_probes": incident.failing_probes,
        "peak_failing_probes": max(incident.peak_failing_probes, incident.failing_probes),
        "first_failing_probe": incident.first_failing_probe,
        "started": incident.started_unix_s,
        "since": since_unix_s(incident),
        "declared": incident.declared_unix_s,
        "ended": (incident.ended_unix_s or incident.closed_unix_s) if is_closed else None,
        "recovering": not is_closed and incident.ended_unix_s is not None,
        "closed": incident.closed_unix_s,
        "reason": incident.close_reason,
    }


def _report(report: Quote) -> Json:
    fields = asdict(report)
    return {"time": fields.pop("unix_s"), **fields, "description": quotation(report)}


def _timeline(incident: Incident) -> list[Json]:
    return [
        {
            "time": event.time,
            "type": event.type,
            "component": event.component,
            "alternatives": event.alternatives,
            "symptom": event.symptom,
            "probability": event.probability,
            "reason": event.reason,
            "description": clause_at(incident, event),
        }
        for event in incident.timeline
    ]
