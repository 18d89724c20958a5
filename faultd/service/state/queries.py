"""Reads the history."""

import json
import math
import sqlite3
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

import pydantic
from pydantic import Field

from faultd.core.incidents.record.record import Record
from faultd.core.incidents.reports.availability import (
    Episode,
    Interval,
    PeriodReport,
    Span,
    report_period,
)
from faultd.core.incidents.wording import Severity
from faultd.protocol.results import UnixSeconds
from faultd.protocol.shared import Note
from faultd.service.state.history import RECORD

MOST_PAUSED = 200  # each has its chart, so together they take a few megabytes
_MOST_WORDS = 10
_SORTS = {
    "newest": "closed",
    "started": "started",
    "duration": "min(ended, :now) - started",
    "component": "component",
    "peak": "peak",
}
_CONDITIONS = {
    "state": "(closed = :forever) = (:state = 'open')",
    "component": "(component = :component OR instr(alternatives, :quoted_component))",
    "kind": "kind = :kind",
    "symptom": "symptom = :symptom",
    "severity": "severity = :severity",
    "reason": "reason = :reason",
    "acknowledged": "(id IN (SELECT incident FROM notes WHERE acknowledge)) = :acknowledged",
    "start": "ended >= :start",
    "end": "started <= :end",
}


class Selection(pydantic.BaseModel, extra="forbid", allow_inf_nan=False):
    """Which incidents to list, and in what order."""

    state: Literal["open", "closed"] | None = None
    component: str | None = None
    kind: str | None = None
    symptom: str | None = None
    severity: Severity | None = None
    reason: str | None = None
    acknowledged: bool | None = None
    search: Annotated[str, Field(max_length=2000)] = ""
    start: UnixSeconds | None = Field(None, alias="from")
    end: UnixSeconds | None = Field(None, alias="to")
    sort: Literal["newest", "started", "duration", "component", "peak"] = "newest"
    order: Literal["asc", "desc"] | None = None
    offset: Annotated[int, Field(ge=0)] = 0
    limit: Annotated[int, Field(ge=0, le=1000)] = 100


class Found(NamedTuple):
    record: Record
    notes: list[Note]  # oldest first


def find(database: sqlite3.Connection, incident: str) -> Found | None:
    """None too if its record is damaged, which costs the history no more than that."""
    row = database.execute(
        "SELECT component, alternatives, zlib_json FROM history JOIN records USING (id) "
        "WHERE id = ?",
        (incident,),
    ).fetchone()
    if row is None:
        return None
    try:
        record = RECORD.validate_json(zlib.decompress(row[2]))
        alternatives = tuple(json.loads(row[1]))
    except (zlib.error, ValueError, TypeError):
        return None
    named = replace(record.incident, component=row[0], alternatives=alternatives)  # if renamed
    notes = database.execute(
        "SELECT id, time, author, text, acknowledge FROM notes WHERE incident = ? ORDER BY 2, 1",
        (incident,),
    )
    keys = ("id", "time", "by", "text", "acknowledge")
    return Found(
        replace(record, incident=named),
        [Note(incident=incident, **dict(zip(keys, note, strict=True))) for note in notes],
    )


def still_open(database: sqlite3.Connection) -> list[Found]:
    """With the latest that a maintenance window closed, since they may open again."""
    ids = database.execute("SELECT id FROM history WHERE closed = ?", (math.inf,)).fetchall()
    paused = "SELECT id FROM history WHERE reason = 'maintenance' ORDER BY closed DESC LIMIT ?"
    ids += reversed(database.execute(paused, (MOST_PAUSED,)).fetchall())
    return [found for (incident,) in ids if (found := find(database, incident))]


def select(
    database: sqlite3.Connection, selection: Selection, now_unix_s: float
) -> tuple[int, list[Found]]:
    """How many incidents match, and the page of them that was asked for."""
    values = selection.model_dump() | {
        "now": now_unix_s,
        "forever": math.inf,
        "quoted_component": json.dumps(selection.component),
        "offset": min(selection.offset, 2**62),
    }
    conditions = [sql for name, sql in _CONDITIONS.items() if values[name] is not None]
    for number, word in enumerate(selection.search.casefold().split()[:_MOST_WORDS]):
        values[name := f"word{number}"] = word
        conditions.append(
            f"(instr(words, :{name}) OR instr(lower(component), :{name}) OR id = :{name} "
            f"OR id IN (SELECT incident FROM notes WHERE instr(notes.words, :{name})))"
        )
    matching = f"FROM history WHERE {' AND '.join(conditions) or 1}"
    order = selection.order or ("asc" if selection.sort == "component" else "desc")
    ties = "declared" if selection.sort == "newest" else "declared DESC"
    (total,) = database.execute(f"SELECT count(*) {matching}", values).fetchone()
    ids = database.execute(
        f"SELECT id {matching} ORDER BY {_SORTS[selection.sort]} {order}, {ties} "
        "LIMIT :limit OFFSET :offset",
        values,
    ).fetchall()
    return total, [found for (incident,) in ids if (found := find(database, incident))]


def history_begins(database: sqlite3.Connection, now_unix_s: float) -> float:
    (first,) = database.execute("SELECT min(began) FROM spans WHERE kind = 'watching'").fetchone()
    (forgotten,) = database.execute("SELECT until FROM forgotten").fetchone()
    return float(max(now_unix_s if first is None else first, forgotten))


def period_report(
    database: sqlite3.Connection, wanted: Interval, kinds: Mapping[str, str], now_unix_s: float
) -> PeriodReport:
    incidents = database.execute(
        "SELECT component, kind, spells, severity = 'critical', started, ended FROM history "
        "WHERE closed > ?1 AND ended > ?1 AND started < ?2",
        wanted,
    ).fetchall()
    episodes = [
        Episode(component, kind, *spell)
        for component, kind, spells, *whole in incidents
        for spell in (json.loads(spells) if spells else (whole,))
    ]
    spans = database.execute("SELECT * FROM spans WHERE ended > ? AND began < ?", wanted)
    covered = history_begins(database, now_unix_s), now_unix_s
    report = report_period(wanted, covered, kinds, episodes, map(Span._make, spans))
    return replace(report, incidents=len(incidents))
