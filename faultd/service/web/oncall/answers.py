"""Records, windows and reports as the API gives them."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from faultd.core.incidents.record.chart import Chart
from faultd.core.incidents.record.impact import summary
from faultd.core.incidents.record.record import worst_severity
from faultd.core.incidents.reports.availability import PeriodReport
from faultd.core.incidents.wording import broken_s, lasted_s
from faultd.protocol.shared import Note
from faultd.service.oncall.planned_work import Booking
from faultd.service.state.queries import Found
from faultd.service.web.answers.incidents import incident_answer, incident_in_brief
from faultd.service.web.answers.search import folded, matching_components
from faultd.service.web.replies import Json
from faultd.topology.model import Topology


def record_in_brief(found: Found, now_unix_s: float) -> Json:
    return incident_in_brief(found.record.incident) | _worked_on(found, now_unix_s)


def record_answer(found: Found, now_unix_s: float) -> Json:
    record = found.record
    return {
        **incident_answer(record.incident),
        **_worked_on(found, now_unix_s),
        "notes": [_note(note) for note in found.notes],
        "impact": record.impact and asdict(record.impact),
        "chart": record.chart and _chart(record.chart),
        "spells": [
            {"started": each.started_unix_s, "ended": each.ended_unix_s, "symptom": each.symptom}
            for each in record.incident.spells
        ],
        "moves": [asdict(move) for move in record.moves],
    }


def window_answer(booking: Booking, components: Sequence[str], now_unix_s: float) -> Json:
    window, series = booking
    state = window.state(now_unix_s)
    return {
        "id": (series or window).id,
        "components": components,
        "start": window.start,
        "end": window.planned_end if state == "cancelled" else window.end,
        "note": window.note,
        "by": window.by,
        "state": state,
        "backdated": window.start < window.entered,
        "every": series and series.every,
        "zone": series and series.zone,
        "until": series and series.until,
        "occurrence": series and window.id,
    }


def period_answer(report: PeriodReport) -> Json:
    return {
        "from": report.start,
        "to": report.end,
        "history_begins": report.history_begins,
        "unwatched_s": report.unwatched_s,
        "incidents": report.incidents,
        "components": [row._asdict() for row in report.components],
    }


def narrowed(report: PeriodReport, topology: Topology, search: str) -> PeriodReport:
    """A component that has left the topology has only its id to go by."""
    found = {topology.components[index].id for index in matching_components(topology, search)}
    wanted = folded(search).strip()
    rows = [r for r in report.components if r.component in found or wanted in folded(r.component)]
    return replace(report, components=rows)


def _worked_on(found: Found, now_unix_s: float) -> Json:
    incident = found.record.incident
    first: Note | None = next((note for note in found.notes if note.acknowledge), None)
    return {
        "severity": worst_severity(found.record),
        "acknowledged": first is not None,
        "acknowledged_by": first and (first.by or None),
        "acknowledged_at": first and first.time,
        "owner": next((note.by or None for note in found.notes[::-1] if note.acknowledge), None),
        "last_note": next((_note(note) for note in found.notes[::-1] if note.text), None),
        "duration_s": round(max(lasted_s(incident, now_unix_s), 0), 3),
        "broken_s": round(max(broken_s(incident, now_unix_s), 0), 3),
        "time_to_name_s": round(incident.declared_unix_s - incident.started_unix_s, 3),
        "impact_summary": summary(found.record.impact),
    }


def _note(note: Note) -> Json:
    return note.model_dump(include={"id", "time", "by", "text", "acknowledge"})


def _chart(chart: Chart) -> Json:
    return {
        "probes": [each.probe for each in chart.probes],
        "normal_ms": chart.normal_ms,
        "normal_loss": chart.normal_loss,
        "step_s": chart.step_s,
        "points": [point._asdict() for point in chart.plotted()],
    }
