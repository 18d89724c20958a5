"""The records of incidents that are open, just closed, or may reopen. It has no clock or socket."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from statistics import median

from faultd.core.engine.instant import Instant
from faultd.core.engine.reading import ReadableEngine
from faultd.core.incidents.incident import Incident
from faultd.core.incidents.record.chart import Chart, extended
from faultd.core.incidents.record.impact import Impact
from faultd.core.incidents.record.record import Record, steady_severity
from faultd.core.incidents.wording import Severity
from faultd.protocol.shared import Note
from faultd.service.oncall.survey import Surveyed
from faultd.service.state.history import Unsaved
from faultd.service.state.queries import MOST_PAUSED, Found

_SURVEYED_AT_ONCE = 10
_SETTLE_S = 1.0  # in which more probes answer, so that the first message has the fault's impact
_LONGEST_UNTOLD_S = 3.0
_AFTERMATH_S = 30.0  # of the chart, and for routes to come back

Scale = tuple[int, int, int]


@dataclass
class _Live:
    record: Record
    notes: list[Note]
    seen_s: float  # first, on the steady clock
    surveyed_s: float = -math.inf
    closed_s: float = math.inf
    # Impact ebbs as a repair comes to light, so the worst of the longest-held scale is kept.
    impacts: dict[Scale, Impact] = field(default_factory=dict)
    held_s: dict[Scale, float] = field(default_factory=dict)


class Records:
    def __init__(
        self,
        still_open: Iterable[Found],
        unsaved: Unsaved,
        announce: Callable[[Record, list[Note], float], Record],
        is_closed: Callable[[str], bool],
        shared_notes: Callable[[str], list[Note]],
    ) -> None:
        self._live = {f.record.incident.id: _Live(f.record, f.notes, -math.inf) for f in still_open}
        self._paused: dict[str, _Live] = {}  # closed by a window, which they may outlast
        for key in [key for key, live in self._live.items() if live.record.incident.close_reason]:
            self._put_away(key)
        self._unsaved, self._shared_notes = unsaved, shared_notes
        self._announce, self._is_closed = announce, is_closed
        self._faults: tuple[Incident, ...] | None = None

    def is_acknowledged(self, incident: str) -> bool:
        return incident in self._live and any(n.acknowledge for n in self._live[incident].notes)

    def severity(self, fault: Incident) -> Severity:
        live = self._live.get(fault.id)
        return steady_severity(replace(live.record, incident=fault) if live else Record(fault))

    def add_note(self, note: Note) -> None:
        self._unsaved.notes[note.id] = note
        if (live := self._find(note.incident)) and all(n.id != note.id for n in live.notes):
            live.notes = sorted([*live.notes, note], key=lambda each: each.time)

    def track(self, now: Instant, engine: ReadableEngine) -> None:
        """After each step. It is quick while no fault changes."""
        faults = tuple(fault for fault in engine.faults if not self._is_closed(fault.id))
        if faults == self._faults:
            return
        self._faults = faults
        for fault in faults:
            if paused := self._paused.pop(fault.id, None):
                self._live[fault.id], paused.surveyed_s = paused, now.steady_s
            if (live := self._live.get(fault.id)) is None:
                live = _Live(Record(fault), self._shared_notes(fault.id), now.steady_s)
                self._live[fault.id], self._unsaved.records[fault.id] = live, live.record
            live.closed_s = math.inf
            self._update(live, _following(live.record, fault))
        open_ids = {fault.id for fault in faults}
        ended = [
            v for key, v in self._live.items() if key not in open_ids and v.closed_s == math.inf
        ]
        past = {each.id: each for each in engine.snapshot().past_incidents} if ended else {}
        for live in ended:
            self._close(now, live, past.get(live.record.incident.id))

    def with_incident(self, incident: Incident) -> Record:
        """Its record as it would be with this news."""
        if (live := self._find(incident.id)) is None:
            return Record(incident)
        longest = max(live.held_s, key=live.held_s.__getitem__, default=None)
        impact = live.record.impact if longest is None else live.impacts[longest]
        return replace(live.record, incident=incident, impact=impact)

    def conclude(self, now: Instant, leaders: Record) -> None:
        """Takes the closing of an incident from the replica that led then."""
        name = leaders.incident.id
        if (live := self._find(name)) is None:  # it came and went while this one was away
            untold = replace(leaders, told_gravity=0, told_unix_s=0.0)
            live = _Live(untold, self._shared_notes(name), now.steady_s)
            self._unsaved.records[name] = untold
        live.closed_s = now.steady_s
        record = _following(live.record, leaders.incident)
        self._update(live, replace(record, impact=leaders.impact or record.impact))
        self._tell(now, live)

    def due(self) -> list[Record]:
        """Those that have waited longest for a survey."""
        waiting = sorted(self._live.values(), key=lambda live: live.surveyed_s)
        return [live.record for live in waiting[:_SURVEYED_AT_ONCE]]

    def take(self, now: Instant, engine: ReadableEngine, incident: str, finding: Surveyed) -> None:
        if (live := self._live.get(incident)) is None:
            return
        record = live.record
        if live.closed_s == math.inf and (impact := finding.impact) is not None:
            scale = (impact.cut_off_total, impact.rerouted_total, impact.single_links_total)
            held_s = now.steady_s - live.surveyed_s if live.impacts else 0
            live.held_s[scale] = live.held_s.get(scale, 0) + held_s
            if _harm(impact) >= _harm(live.impacts.get(scale, impact)):
                live.impacts[scale] = impact
            record = replace(record, impact=impact)
        chart = _brought_up_to_date(record.chart or finding.chart, engine)
        live.surveyed_s = now.steady_s
        self._update(live, replace(record, chart=chart, moves=finding.moves))

    def tell(self, now: Instant) -> None:
        """After each survey."""
        for key, live in list(self._live.items()):
            is_settled = live.surveyed_s >= live.seen_s + _SETTLE_S
            is_late = now.steady_s >= live.seen_s + _LONGEST_UNTOLD_S
            if now.steady_s - live.closed_s > _AFTERMATH_S:
                self._put_away(key)
            elif live.closed_s == math.inf and (is_settled or is_late):
                self._tell(now, live)

    def forget_closed(self) -> None:
        for key in [key for key, live in self._live.items() if live.closed_s < math.inf]:
            self._put_away(key)

    def _find(self, incident: str) -> _Live | None:
        return self._live.get(incident) or self._paused.get(incident)

    def _put_away(self, incident: str) -> None:
        if (live := self._live.pop(incident)).record.incident.close_reason == "maintenance":
            self._paused[incident] = live
            if len(self._paused) > MOST_PAUSED:
                del self._paused[next(iter(self._paused))]

    def _close(self, now: Instant, live: _Live, closed: Incident | None) -> None:
        """`closed` is None if more closed at once than the engine remembers."""
        record = live.record
        closed = closed or replace(
            record.incident, closed_unix_s=now.unix_s, close_reason="superseded"
        )
        live.closed_s = now.steady_s
        self._update(live, self.with_incident(closed))
        self._tell(now, live)

    def _tell(self, now: Instant, live: _Live) -> None:
        self._update(live, self._announce(live.record, live.notes, now.unix_s))

    def _update(self, live: _Live, record: Record) -> None:
        if record != live.record:
            live.record = self._unsaved.records[record.incident.id] = record


def _following(record: Record, incident: Incident) -> Record:
    """The time of its naming moves only with the daemon's clock, and then the chart starts anew."""
    if step_s := incident.declared_unix_s - record.incident.declared_unix_s:
        record = replace(record, told_unix_s=record.told_unix_s + step_s, chart=None, moves=())
    return replace(record, incident=incident)


def _harm(impact: Impact) -> tuple[int, float]:
    """A median, so that one slow reply does not choose the moment that is kept."""
    slower_ms = [pair.slower_ms for pair in (*impact.degraded, *impact.rerouted)]
    return impact.degraded_total, median(slower_ms or [0])


def _brought_up_to_date(chart: Chart | None, engine: ReadableEngine) -> Chart | None:
    if chart is None:
        return None
    index = engine.topology.probe_index
    known = (each.probe for each in chart.probes if each.probe in index)
    return extended(chart, {probe: engine.recent_samples(index[probe]) for probe in known})
