"""The tables of the state file, and the way from each earlier version to this one."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

import pydantic

from faultd.core.incidents.incident import Incident
from faultd.core.incidents.record.record import Record
from faultd.core.incidents.reports.availability import Span
from faultd.errors import InputError
from faultd.service.notify.messages import told_in_full
from faultd.service.state import history

SCHEMA_VERSION = 3
INCIDENT = pydantic.TypeAdapter(Incident)
_APPLICATION_ID = 0x666C7464  # "fltd"

# The engine's own state. `incidents` has the open ones and the latest closed.
_VERSION_1 = (
    """CREATE TABLE probe_saves (
        sequence INTEGER PRIMARY KEY, crc INTEGER NOT NULL, arrays BLOB NOT NULL)""",
    "CREATE TABLE incidents (id TEXT PRIMARY KEY, crc INTEGER NOT NULL, json TEXT NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
)
_VERSION_2 = (
    "CREATE TABLE documents (name TEXT PRIMARY KEY, crc INTEGER NOT NULL, data BLOB NOT NULL)",
    # What lists and reports read is kept narrow, apart from the bulk in `records`.
    # While an incident is open, it ends and closes at infinity.
    """CREATE TABLE history (
        id TEXT PRIMARY KEY, component TEXT NOT NULL, alternatives TEXT NOT NULL,
        kind TEXT NOT NULL, symptom TEXT NOT NULL, severity TEXT NOT NULL, reason TEXT,
        started REAL NOT NULL, declared REAL NOT NULL, ended REAL NOT NULL, closed REAL NOT NULL,
        peak INTEGER NOT NULL, words TEXT NOT NULL)""",
    "CREATE INDEX history_by_closing ON history (closed DESC, declared)",
    "CREATE INDEX history_by_component ON history (component)",
    "CREATE TABLE records (id TEXT PRIMARY KEY, zlib_json BLOB NOT NULL)",
    """CREATE TABLE notes (
        id TEXT PRIMARY KEY, incident TEXT NOT NULL, time REAL NOT NULL, author TEXT NOT NULL,
        text TEXT NOT NULL, acknowledge INTEGER NOT NULL, words TEXT NOT NULL)""",
    "CREATE INDEX notes_by_incident ON notes (incident)",
    """CREATE TABLE spans (
        kind TEXT, component TEXT, began REAL, ended REAL NOT NULL,
        PRIMARY KEY (kind, component, began)) WITHOUT ROWID""",
    "CREATE INDEX spans_by_end ON spans (ended)",
    "CREATE TABLE forgotten (until REAL NOT NULL)",
    "INSERT INTO forgotten VALUES (0)",
)
# Its documents also hold kinds of entry that the release of version 2 cannot read.
_VERSION_3 = (
    # JSON: each time for which it was really broken. NULL if that was from `started` to `ended`.
    "ALTER TABLE history ADD COLUMN spells TEXT",
    "PRAGMA user_version = 3",
)


class CorruptStateError(Exception):
    pass


def version_of(database: sqlite3.Connection, path: Path | None) -> int:
    """0 for an empty file."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > SCHEMA_VERSION:
        raise InputError(
            f"{path}: has schema version {version}, which is newer than this faultd's "
            f"{SCHEMA_VERSION}; upgrade faultd, or move the file away to start afresh"
        )
    if database.execute("PRAGMA application_id").fetchone() == (_APPLICATION_ID,):
        return max(int(version), 1)
    if database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise CorruptStateError("it is another program's database")
    return 0


def bring_up_to_date(database: sqlite3.Connection, path: Path | None) -> int:
    """Within the caller's transaction. Returns the version that it found."""
    found = version_of(database, path)
    for statements in (_VERSION_1, _VERSION_2, _VERSION_3)[found:]:
        for statement in statements:
            database.execute(statement)
    if found == 1 and path:
        _begin_history(database, path.stat().st_mtime)
    return found


def stored_incidents(database: sqlite3.Connection) -> Iterator[Incident]:
    for crc, text in database.execute("SELECT crc, CAST(json AS BLOB) FROM incidents").fetchall():
        try:
            yield INCIDENT.validate_json(verified(crc, text))
        except (ValueError, TypeError) as problem:
            raise CorruptStateError("an incident cannot be read") from problem


def verified(crc: int, data: bytes) -> bytes:
    """SQLite checks its own structure, but not the values in it."""
    if crc32(data) != crc:
        raise CorruptStateError("a checksum is wrong")
    return data


def _begin_history(database: sqlite3.Connection, last_save_unix_s: float) -> None:
    """Version 1 does not say when it watched. It is taken to have, from its oldest incident on."""
    if incidents := list(stored_incidents(database)):
        history.write_records(database, [told_in_full(Record(each)) for each in incidents])
        began = min(each.started_unix_s for each in incidents)
        history.write_spans(database, [Span("watching", "", began, max(began, last_save_unix_s))])
