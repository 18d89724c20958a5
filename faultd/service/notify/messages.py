"""What is said, and when.

A fault is told once it has outlasted a burst, each time that it gets graver than it has been, and
when it closes. Its other changes are for programs alone.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from faultd.core.incidents.casebook import told
from faultd.core.incidents.incident import Incident
from faultd.core.incidents.record.impact import summary
from faultd.core.incidents.record.record import Record, gravity, steady_severity
from faultd.core.incidents.reports.markdown import moment, one_line
from faultd.core.incidents.reports.postmortem import ending
from faultd.core.incidents.wording import (
    clause,
    duration,
    lasted_s,
    past_clause,
    probability,
    quotation,
    sentence,
    since_unix_s,
)
from faultd.protocol.events import EVENT_VERSION, Event
from faultd.protocol.shared import BlindSpell, Note

Tone = Literal["failure", "warning", "success", "info"]
Stage = Literal["first", "graver", "detail", "last"]

# A burst of 5 s is seen to have ended up to 3 s later, as a lost probe has to time out first.
HOLD_S = 8.0
_MAX_TITLE_LENGTH = 200
_MAX_LINE_LENGTH = 400
# So that a program which reads the keys of a fault's event finds them in every message.
_NO_FAULT: dict[str, Any] = {
    **dict.fromkeys(("fault", "component", "symptom", "probability")),
    "alternatives": [],
    "version": EVENT_VERSION,
}


@dataclass(frozen=True)
class Message:
    """Its fields are stored."""

    story: str  # an incident's id, or a blind spell's
    stage: Stage
    time: float
    gravity: int
    tone: Tone
    title: str
    lines: tuple[str, ...]
    place: str  # on the page
    fields: dict[str, Any]  # for programs
    opening: int = 1  # an incident that outlasts a maintenance window opens again

    @property
    def id(self) -> str:
        """The same on every replica, so that a program can tell a repeat."""
        steps = {"graver": f"-{self.gravity}", "detail": f"-{self.time:.3f}"}
        again = f"-{self.opening}" * (self.opening > 1)
        return f"{self.story}{again}-{self.stage}{steps.get(self.stage, '')}"


def is_held(incident: Incident, unix_s: float) -> bool:
    """Whether it may be a single burst, which is history and pages nobody."""
    ended_unix_s = incident.ended_unix_s or unix_s
    return not incident.flapping and ended_unix_s - incident.started_unix_s < HOLD_S


def told_in_full(record: Record) -> Record:
    incident = record.incident
    latest_s = max((event.time for event in incident.timeline), default=incident.declared_unix_s)
    worst = max(record.told_gravity, gravity(record))
    if (worst, latest_s) == (record.told_gravity, record.told_unix_s):
        return record
    return replace(record, told_gravity=worst, told_unix_s=latest_s)


def news_of(record: Record, notes: Sequence[Note], unix_s: float) -> list[Message]:
    """What has happened since it was last `told_in_full`."""
    incident, news = record.incident, []
    unheard = [event for event in incident.timeline if event.time > record.told_unix_s]
    changes = [event for event in unheard if event.type == "changed"]
    openings_s = [event.time for event in unheard if event.type == "opened"]
    if openings_s or not record.told_gravity:
        opened = _event(incident, "opened", max(openings_s, default=incident.declared_unix_s))
        news.append(_about(record, notes, "first", opened, sentence(incident)))
        changes = []  # the first message has the outcome of those before it
    elif incident.closed_unix_s is None and gravity(record) > record.told_gravity:
        worse = changes.pop() if changes else _event(incident, "changed", unix_s)
        news.append(_about(record, notes, "graver", worse, f"Worse: {clause(incident)}."))
    news += (_about(record, notes, "detail", event, sentence(incident)) for event in changes)
    if incident.closed_unix_s is not None:
        closed = _event(incident, "closed", incident.closed_unix_s)
        word = "Resolved" if incident.close_reason == "repaired" else "Closed"
        title = f"{word}: {past_clause(incident)}."
        if incident.close_reason == "level_change":
            title = f"Accepted as normal: {clause(incident)}."
        news.append(_about(record, notes, "last", closed, title))
    return sorted(news, key=lambda message: (message.stage == "last", message.time))


def about_sight(spell: BlindSpell) -> Message:
    if spell.link:
        return _about_doubt(spell)
    fields = _NO_FAULT | {"started": spell.start}
    if spell.end is None:
        lines = (f"{spell.cause}.", f"A fault may go unnoticed, since {moment(spell.start)}.")
        fields |= {"type": "blind", "time": spell.start}
        title = "faultd has gone blind."
        return Message(spell.id, "first", spell.start, 1, "warning", title, lines, "agents", fields)
    line = f"It was blind for {duration(spell.end - spell.start)}, from {moment(spell.start)}."
    fields |= {"type": "seeing", "time": spell.end}
    title = "faultd sees the network again."
    return Message(spell.id, "last", spell.end, 1, "success", title, (line,), "agents", fields)


def trial(unix_s: float) -> Message:
    fields = _NO_FAULT | {"type": "test", "time": unix_s}
    lines = (
        "Nothing is broken. On a pager, close this by hand.",
        f"Sent at {moment(unix_s)}.",
    )
    title, story = "A test message from faultd.", f"test-{unix_s:.3f}"
    return Message(story, "first", unix_s, 0, "info", title, lines, "", fields)


def _about_doubt(spell: BlindSpell) -> Message:
    link, since = _cut(spell.link, _MAX_TITLE_LENGTH // 2), moment(spell.start)
    fields = _NO_FAULT | {"component": spell.link, "started": spell.start}
    if spell.end is None:
        title = f"Link {link} may be down."
        lines = (
            f"Routing has avoided it since {since}.",
            "No ping or router says whether it works.",
        )
        fields |= {"type": "doubt", "time": spell.start}
        return Message(spell.id, "first", spell.start, 1, "warning", title, lines, "routes", fields)
    title = f"Link {link} is no longer in doubt."
    line = f"Its state was unknown for {duration(spell.end - spell.start)}, from {since}."
    fields |= {"type": "doubt_ended", "time": spell.end}
    return Message(spell.id, "last", spell.end, 1, "success", title, (line,), "routes", fields)


def _event(
    incident: Incident, kind: Literal["opened", "changed", "closed"], unix_s: float
) -> Event:
    event = told(kind, incident, unix_s).timeline[-1]
    return event if kind == "closed" else replace(event, reason=None)


def _about(
    record: Record, notes: Sequence[Note], stage: Stage, event: Event, title: str
) -> Message:
    incident, is_last = record.incident, stage == "last"
    if is_last:
        lasted = duration(lasted_s(incident, event.time))
        lines = [f"It lasted {lasted} from {moment(incident.started_unix_s)}; {ending(incident)}."]
    else:
        sure = f"{probability(incident.probability)} sure"
        lines = [*summary(record.impact), *(f"{quotation(q)}." for q in incident.reports[:1])]
        lines += (f"{hint}." for hint in incident.hints)
        lines.append(f"Since {moment(since_unix_s(incident))}; {sure}.")
    if taken := next((note for note in reversed(notes) if note.acknowledge), None):
        text = f": {taken.text}" if taken.text else "."
        lines.append(f"Acknowledged by {taken.by or 'an operator'}{text}")
    fields = {key: value for key, value in asdict(event).items() if value is not None} | {
        "version": EVENT_VERSION,
        "kind": incident.kind,
        "severity": steady_severity(record),
        "worsened": stage == "graver",
        "started": incident.started_unix_s,
        "duration_s": round(lasted_s(incident, event.time), 3),
        "acknowledged": taken is not None,
        "impact": record.impact and asdict(record.impact),
    }
    is_critical = steady_severity(record) == "critical"
    return Message(
        story=incident.id,
        stage=stage,
        time=event.time,
        gravity=0 if stage == "detail" else gravity(record),
        tone="success" if is_last else "failure" if is_critical else "warning",
        title=_cut(title, _MAX_TITLE_LENGTH),
        lines=tuple(_cut(line, _MAX_LINE_LENGTH) for line in lines),
        place=f"incident={incident.id}",
        fields=fields,
    )


def _cut(text: str, most: int) -> str:
    line = one_line(text)
    return line if len(line) <= most else f"{line[: most - 1]}…"
