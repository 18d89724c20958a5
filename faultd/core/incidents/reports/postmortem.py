"""One incident as Markdown, with what a post-mortem starts from."""

from collections.abc import Iterator, Sequence

from faultd.core.incidents.incident import Incident
from faultd.core.incidents.record.chart import Chart, coarsened
from faultd.core.incidents.record.impact import Impact, Pair, summary
from faultd.core.incidents.record.record import Record, worst_severity
from faultd.core.incidents.reports.markdown import escaped, moment, table
from faultd.core.incidents.wording import (
    CRITICAL_LOSS_RATIO,
    broken_s,
    clause,
    clause_at,
    duration,
    is_direction_unknown,
    lasted_s,
    loss_with_interval,
    percent,
    probability,
    quotation,
)
from faultd.protocol.events import Event, RouteChange
from faultd.protocol.shared import Note

ENDINGS = {
    "repaired": "it was repaired",
    "superseded": "another fault explains it",
    "level_change": "it has not recovered, but its new level is accepted as normal",
    "maintenance": "it is now planned work",
    "removed": "it has left the topology",
    "expired": "its report has expired, since no probe could test it",
}
_CHART_ROWS = 20
_PAIRS_SHOWN = 10
_BAR_WIDTH = 10


def postmortem(record: Record, notes: Sequence[Note], now_unix_s: float) -> str:
    incident = record.incident
    story = sorted(_story(record, notes), key=lambda line: line[0])
    parts = [
        f"# Incident {escaped(incident.id)}: {escaped(clause(incident))}",
        table(("Fact", "Value"), _facts(record, notes, now_unix_s)),
        *_impact(record.impact),
        "## Timeline",
        table(("Time", "What happened"), ((moment(time), what) for time, what in story)),
        *_chart(record.chart),
    ]
    return "\n\n".join(parts) + "\n"


def _facts(record: Record, notes: Sequence[Note], now_s: float) -> Iterator[tuple[str, str]]:
    incident = record.incident
    is_open = incident.closed_unix_s is None
    yield "State", "open" if is_open else f"closed: {ending(incident)}"
    yield "Severity", worst_severity(record)
    yield "Component", " or ".join(sorted((incident.component, *incident.alternatives)))
    yield "Probability", probability(incident.probability)
    yield "Started", moment(incident.started_unix_s)
    yield "Lasted", duration(lasted_s(incident, now_s)) + " so far" * is_open
    if lasted_s(incident, now_s) - (really_s := broken_s(incident, now_s)) >= 1:
        yield "Broken for", f"{duration(really_s)}, in {len(incident.spells):,} spells"
    named_s = incident.declared_unix_s - incident.started_unix_s
    yield "Named after", f"{named_s:.1f} s" if named_s < 60 else duration(named_s)
    if first := next((note for note in notes if note.acknowledge), None):
        waited = duration(first.time - incident.declared_unix_s)
        yield "Acknowledged", f"{waited} later{f', by {first.by}' if first.by else ''}"
    yield from (("Look at", hint) for hint in incident.hints)
    if incident.first_failing_probe:
        yield "First failing probe", incident.first_failing_probe
    if incident.peak_failing_probes:
        yield "Probes failing at the peak", f"{incident.peak_failing_probes:,}"
    if incident.loss:
        yield "Loss", loss_with_interval(incident.loss)
    if is_direction_unknown(incident):
        yield "Direction", "unknown"
    for probe, lost, sent in incident.losing:
        yield f"Lost by {probe}", f"{lost:,} of {sent:,} packets"


def ending(incident: Incident) -> str:
    return ENDINGS.get(incident.close_reason or "", incident.close_reason or "")


def _impact(impact: Impact | None) -> Iterator[str]:
    if impact is None or not (lines := summary(impact)):
        return
    yield "## Impact"
    yield "\n".join(f"- {escaped(line)}" for line in lines)
    pairs = [("rerouted", pair) for pair in impact.rerouted[:_PAIRS_SHOWN]]
    pairs += [("crossing it", pair) for pair in impact.degraded[:_PAIRS_SHOWN]]
    if measured := [_pair(how, pair) for how, pair in pairs if pair.rtt_ms is not None]:
        yield table(("From", "To", "Path", "Normal", "During"), measured)


def _pair(how: str, pair: Pair) -> tuple[str, ...]:
    return pair.source, pair.target, how, _delay(pair.normal_ms), _delay(pair.rtt_ms)


def _story(record: Record, notes: Sequence[Note]) -> Iterator[tuple[float, str]]:
    incident = record.incident
    probe = f", from {incident.first_failing_probe}" if incident.first_failing_probe else ""
    if probe or not incident.reports:
        yield incident.started_unix_s, f"The first bad sample{probe}."
    yield from ((report.unix_s, f"{quotation(report)}.") for report in incident.reports)
    yield from ((event.time, _event(incident, event)) for event in incident.timeline)
    yield from ((move.time, _move(move)) for move in record.moves)
    if incident.ended_unix_s is not None and incident.closed_unix_s is not None:
        yield incident.ended_unix_s, "It ended."
    for note in notes:
        verb = "acknowledged it" if note.acknowledge else "wrote"
        yield (
            note.time,
            f"{note.by or 'An operator'} {verb}{f': {note.text}' if note.text else '.'}",
        )


def _event(incident: Incident, event: Event) -> str:
    if event.type == "closed":
        return f"Closed: {ending(incident)}."
    is_again = event.type == "opened" and event is not incident.timeline[0]
    return f"{'Reopened' if is_again else event.type.capitalize()}: {clause_at(incident, event)}."


def _move(move: RouteChange) -> str:
    probes = f"{move.probes:,} probe{'s' * (move.probes != 1)}"
    if move.type == "moved" or move.link is None:
        return f"{probes} took another route."
    verb = "left" if move.type == "bypassed" else "came back to"
    return f"Routing {verb} {move.link}, moving {probes}."


def _chart(chart: Chart | None) -> Iterator[str]:
    if chart is None or not chart.points:
        return
    chart = coarsened(chart, _CHART_ROWS)
    points, count = chart.plotted(), len(chart.probes)
    most_loss = max(CRITICAL_LOSS_RATIO, *(point.loss or 0 for point in points))
    most_ms = max(point.rtt_ms or 0 for point in points)
    normal = f"{percent(chart.normal_loss)} loss"
    normal += f" and {_delay(chart.normal_ms)}" if chart.normal_ms is not None else ""
    yield "## Loss and delay"
    yield (
        f"Means over {count} of its probes, in steps of {duration(chart.step_s)}. "
        f"Normal is {normal}."
    )
    rows = (
        (
            moment(time),
            "" if loss is None else f"{_bar(loss, most_loss)} {percent(loss)}",
            "" if rtt_ms is None else f"{_bar(rtt_ms, most_ms)} {_delay(rtt_ms)}",
        )
        for time, loss, rtt_ms in points
    )
    yield table(("Time", "Loss", "Round trip"), rows)


def _bar(value: float, most: float) -> str:
    filled = round(_BAR_WIDTH * value / most) if most else 0
    return "█" * filled + "░" * (_BAR_WIDTH - filled)


def _delay(value_ms: float | None) -> str:
    return "" if value_ms is None else f"{value_ms:,.{2 if value_ms < 10 else 1}f} ms"
