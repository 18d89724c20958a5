"""The monitor's state in SQLite.

The probes are one whole array followed by the rows that changed in each later save, so that a save
costs what changed, in a few statements. Once the changes outweigh the array, it is written anew.
"""

import io
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
from numpy.typing import NDArray

from faultd.errors import InputError
from faultd.incidents.incident import Incident
from faultd.monitor.saved import SavedState

SCHEMA_VERSION = 1
_APPLICATION_ID = 0x666C7464  # "fltd"
_SCHEMA = f"""
BEGIN;
CREATE TABLE probe_saves (sequence INTEGER PRIMARY KEY, crc INTEGER NOT NULL, arrays BLOB NOT NULL);
CREATE TABLE incidents (id TEXT PRIMARY KEY, crc INTEGER NOT NULL, json TEXT NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_INCIDENT = pydantic.TypeAdapter(Incident)
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_SMALLEST_LOG_BYTES = 2**18  # a small network would otherwise be rewritten every few saves

Rows = NDArray[Any]


class CorruptStateError(Exception):
    pass


class StateFile:
    """Its methods raise CorruptStateError, or sqlite3.Error when the disk is at fault."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # What the file holds, as far as this process wrote it.
        self._probes: Rows | None = None
        self._incidents: dict[str, Incident] = {}
        self._sequence = self._log_bytes = 0

    def load(self) -> SavedState | None:
        if not self.path.exists():
            return None
        with self._connection() as database:
            if not self._has_schema(database):
                return None
            if (finding := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise CorruptStateError(finding)
            try:
                columns = "sequence, crc, CAST(arrays AS BLOB)"
                probes = _replay(database.execute(f"SELECT {columns} FROM probe_saves ORDER BY 1"))
                texts = database.execute("SELECT crc, CAST(json AS BLOB) FROM incidents")
                incidents = [_INCIDENT.validate_json(_verified(*row)) for row in texts]
            except (ValueError, TypeError, IndexError, EOFError) as problem:
                raise CorruptStateError("its contents cannot be read") from problem
        if probes is None:
            return None
        faults = [each for each in incidents if each.closed_unix_s is None]
        past = [each for each in incidents if each.closed_unix_s is not None]
        faults.sort(key=lambda fault: fault.declared_unix_s)
        past.sort(key=lambda incident: incident.closed_unix_s or 0, reverse=True)
        return SavedState(probes, tuple(faults), tuple(past))

    def save(self, state: SavedState) -> None:
        """One transaction: the file holds this state or the one before."""
        incidents = {each.id: each for each in (*state.past, *state.faults)}
        known, self._probes = self._probes, None  # after a failure, everything is written
        with self._connection() as database:
            if not self._has_schema(database):
                database.executescript(_SCHEMA)
                known = None
            with database:
                if known is None:
                    database.execute("DELETE FROM incidents")
                    self._incidents = {}
                self._write_probes(database, known, state.probes)
                self._write_incidents(database, incidents)
        self._probes, self._incidents = state.probes, incidents

    def set_aside(self) -> Path:
        """Move the file to a name that nothing has."""
        names = (self.path.with_name(f"{self.path.name}.corrupt-{n}") for n in count(1))
        aside = next(name for name in names if not name.exists())
        if (journal := Path(f"{self.path}-journal")).exists():
            journal.rename(f"{aside}-journal")
        return self.path.rename(aside)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """A new one each time, which copes with a file that was moved or a disk that was full."""
        try:
            with closing(sqlite3.connect(self.path, timeout=2)) as database:
                yield database
        except sqlite3.Error as problem:
            if getattr(problem, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                raise CorruptStateError(str(problem)) from problem
            raise
        except UnicodeDecodeError as problem:  # SQLite's message quotes a damaged schema
            raise CorruptStateError("its schema cannot be read") from problem

    def _has_schema(self, database: sqlite3.Connection) -> bool:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise InputError(
                f"{self.path}: has schema version {version}, which is newer than this faultd's "
                f"{SCHEMA_VERSION}; upgrade faultd, or move the file away to start afresh"
            )
        if database.execute("PRAGMA application_id").fetchone() == (_APPLICATION_ID,):
            return True
        if database.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise CorruptStateError("it is another program's database")
        return False

    def _write_probes(self, database: sqlite3.Connection, known: Rows | None, probes: Rows) -> None:
        changed = None if known is None else _changed_rows(known, probes)
        if changed is not None and not len(changed):
            return
        room_bytes = max(probes.nbytes, _SMALLEST_LOG_BYTES) - self._log_bytes
        if changed is None or 2 * len(changed) * probes.itemsize > room_bytes:
            database.execute("DELETE FROM probe_saves")
            arrays = _packed(np.empty(0, np.int32), probes)
            self._sequence = self._log_bytes = 0
        else:
            arrays = _packed(changed.astype(np.int32), probes[changed])
            self._sequence += 1
            self._log_bytes += len(arrays)
        # As a parameter, SQLite would copy the arrays twice more.
        row = (self._sequence, zlib.crc32(arrays), len(arrays))
        database.execute("INSERT OR REPLACE INTO probe_saves VALUES (?, ?, zeroblob(?))", row)
        with database.blobopen("probe_saves", "arrays", self._sequence) as blob:
            blob.write(arrays)

    def _write_incidents(self, database: sqlite3.Connection, wanted: dict[str, Incident]) -> None:
        for key in self._incidents.keys() - wanted.keys():
            database.execute("DELETE FROM incidents WHERE id = ?", (key,))
        for key, incident in wanted.items():
            if (known := self._incidents.get(key)) is not incident and known != incident:
                text = _INCIDENT.dump_json(incident)
                row = (key, zlib.crc32(text), text.decode())
                database.execute("INSERT OR REPLACE INTO incidents VALUES (?, ?, ?)", row)


def _changed_rows(known: Rows, probes: Rows) -> NDArray[np.intp] | None:
    """Compared as bytes, so that NaN equals NaN. None if the two cannot be compared."""
    if known.dtype != probes.dtype or known.shape != probes.shape:
        return None
    as_bytes = np.dtype((np.void, probes.itemsize))
    return np.flatnonzero(known.view(as_bytes) != probes.view(as_bytes))


def _packed(positions: Rows, rows: Rows) -> memoryview:
    """Two arrays in NumPy's .npy format, which names the rows' fields."""
    buffer = io.BytesIO()
    np.save(buffer, positions, allow_pickle=False)
    np.save(buffer, rows, allow_pickle=False)
    return buffer.getbuffer()


def _verified(crc: int, data: bytes) -> bytes:
    """SQLite checks its own structure, but not the values in it."""
    if zlib.crc32(data) != crc:
        raise CorruptStateError("a checksum is wrong")
    return data


def _replay(saves: Iterator[tuple[int, int, bytes]]) -> Rows | None:
    probes = None
    for expected, (sequence, crc, arrays) in enumerate(saves):
        if sequence != expected:
            raise CorruptStateError("a save is missing")
        buffer = io.BytesIO(_verified(crc, arrays))
        positions, rows = np.load(buffer), np.load(buffer)
        if probes is None:
            probes = rows
        else:
            probes[positions] = rows
    return probes
