"""Writes the history: every incident, its notes, and when faultd was watching."""

import json
import math
import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import pydantic

from faultd.core.incidents.record.record import Record, spells_of, worst_severity
from faultd.core.incidents.reports.availability import Span
from faultd.core.incidents.wording import clause
from faultd.protocol.shared import Note

RECORD = pydantic.TypeAdapter(Record)


class Retention(NamedTuple):
    since_unix_s: float = 0
    most_closed: int | None = None


@dataclass
class Unsaved:
    """What the history has gained since the last save that worked."""

    records: dict[str, Record] = field(default_factory=dict)
    notes: dict[str, Note] = field(default_factory=dict)
    spans: dict[tuple[str, str, float], Span] = field(default_factory=dict)
    renames: list[Mapping[str, str]] = field(default_factory=list)
    retention: Retention = field(default_factory=Retention)

    def add_span(self, span: Span) -> None:
        """It replaces the one of the same subject and start."""
        self.spans[span.kind, span.component, span.start] = span

    def copy(self) -> Self:
        return replace(
            self,
            records=dict(self.records),
            notes=dict(self.notes),
            spans=dict(self.spans),
            renames=list(self.renames),
        )

    def discard(self, saved: Self) -> None:
        """What has changed again since the copy was made stays."""
        _discard(self.records, saved.records)
        _discard(self.notes, saved.notes)
        _discard(self.spans, saved.spans)
        del self.renames[: len(saved.renames)]


def _discard(present: dict[Any, Any], saved: Mapping[Any, Any]) -> None:
    for key, value in saved.items():
        if present.get(key) is value:
            del present[key]


def write(database: sqlite3.Connection, unsaved: Unsaved) -> None:
    write_records(database, unsaved.records.values())
    write_spans(database, unsaved.spans.values())
    notes = (
        (n.id, n.incident, n.time, n.by, n.text, n.acknowledge, f"{n.by}\n{n.text}".casefold())
        for n in unsaved.notes.values()
    )
    database.executemany("INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?, ?, ?)", notes)
    for renames in unsaved.renames:
        _rename(database, renames)
    _forget(database, unsaved.retention)


def write_records(database: sqlite3.Connection, records: Iterable[Record]) -> None:
    for record in records:
        row = _row(record)
        database.execute(f"INSERT OR REPLACE INTO history VALUES (?{', ?' * (len(row) - 1)})", row)
        packed = zlib.compress(RECORD.dump_json(record))
        database.execute("INSERT OR REPLACE INTO records VALUES (?, ?)", (row[0], packed))


def write_spans(database: sqlite3.Connection, spans: Iterable[Span]) -> None:
    database.executemany("INSERT OR REPLACE INTO spans VALUES (?, ?, ?, ?)", spans)


def _row(record: Record) -> tuple[object, ...]:
    incident = record.incident
    closed = math.inf if incident.closed_unix_s is None else incident.closed_unix_s
    ended = incident.ended_unix_s or closed
    cut_off = record.impact.cut_off if record.impact else ()
    spells = spells_of(record)
    return (
        incident.id,
        incident.component,
        json.dumps(incident.alternatives),
        incident.kind,
        incident.symptom,
        worst_severity(record),
        incident.close_reason,
        incident.started_unix_s,
        incident.declared_unix_s,
        max(ended, incident.started_unix_s),
        closed,
        max(incident.peak_failing_probes, incident.failing_probes),
        "\n".join((clause(incident), *incident.alternatives, *cut_off)).casefold(),
        json.dumps(spells) if len(spells) > 1 else None,
    )


def _rename(database: sqlite3.Connection, renames: Mapping[str, str]) -> None:
    """One pass over each table, however many links a new inventory renames."""
    database.create_function("renamed", 1, renames.get)
    database.create_function(
        "all_renamed", 1, lambda ids: json.dumps([renames.get(i, i) for i in json.loads(ids)])
    )
    for table in ("history", "spans"):
        database.execute(
            f"UPDATE OR REPLACE {table} SET component = renamed(component) "
            "WHERE renamed(component) IS NOT NULL"
        )
    database.execute(
        "UPDATE history SET alternatives = all_renamed(alternatives) WHERE alternatives != '[]'"
    )


def _forget(database: sqlite3.Connection, retention: Retention) -> None:
    until = retention.since_unix_s
    if retention.most_closed is not None:
        query = "SELECT closed FROM history WHERE closed < ? ORDER BY closed DESC LIMIT 1 OFFSET ?"
        if surplus := database.execute(query, (math.inf, retention.most_closed)).fetchone():
            until = max(until, surplus[0])
    for table, column in (("records", "id"), ("notes", "incident"), ("history", "id")):
        old = "SELECT id FROM history WHERE closed <= ?"
        database.execute(f"DELETE FROM {table} WHERE {column} IN ({old})", (until,))
    database.execute("DELETE FROM spans WHERE ended < ?", (until,))
    database.execute("UPDATE forgotten SET until = ?1 WHERE until < ?1", (until,))
