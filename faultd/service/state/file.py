"""The state in SQLite: the engine's, and the history.

The probes are one whole array followed by the rows that changed in each later save, so that a save
costs what changed, in a few statements. Once the changes outweigh the array, it is written anew.
"""

import io
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from faultd.core.engine.saved import SavedState
from faultd.core.incidents.incident import Incident
from faultd.service.state import history
from faultd.service.state.history import Unsaved
from faultd.service.state.schema import (
    INCIDENT,
    CorruptStateError,
    bring_up_to_date,
    stored_incidents,
    verified,
    version_of,
)

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_SMALLEST_LOG_BYTES = 2**18  # a small network would otherwise be rewritten every few saves
_PAGES_FREED_A_SAVE = 4096
_INCREMENTAL = 2  # the value of auto_vacuum

Rows = NDArray[Any]
Answer = TypeVar("Answer")


class StateFile:
    """Without a path, it is in memory. For one thread at a time.

    Its methods raise CorruptStateError, or sqlite3.Error when the disk is at fault.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._memory = None if path else _connect(":memory:")
        # What the file holds, as far as this process wrote it.
        self._probes: Rows | None = None
        self._incidents: dict[str, Incident] = {}
        self._documents: Mapping[str, bytes] = {}
        self._sequence = self._log_bytes = 0

    def load(self) -> SavedState | None:
        """It writes nothing. The first save brings an earlier version up to date."""
        if self.path is None or not self.path.exists():
            return None
        with self._connection() as database:
            if not (version := version_of(database, self.path)):
                return None
            if (finding := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise CorruptStateError(finding)
            try:
                columns = "sequence, crc, CAST(arrays AS BLOB)"
                probes = _replay(database.execute(f"SELECT {columns} FROM probe_saves ORDER BY 1"))
                documents = _stored_documents(database) if version > 1 else {}
            except (ValueError, TypeError, IndexError, EOFError) as problem:
                raise CorruptStateError("its contents cannot be read") from problem
            incidents = list(stored_incidents(database))
        if probes is None:
            return None
        faults = [each for each in incidents if each.closed_unix_s is None]
        past = [each for each in incidents if each.closed_unix_s is not None]
        faults.sort(key=lambda fault: fault.declared_unix_s)
        past.sort(key=lambda incident: incident.closed_unix_s or 0, reverse=True)
        return SavedState(probes, tuple(faults), tuple(past), documents)

    def save(self, state: SavedState | None, unsaved: Unsaved | None = None) -> None:
        """One transaction: the file holds this state or the one before."""
        known, self._probes = self._probes, None  # after a failure, everything is written
        with self._connection() as database:
            if not version_of(database, self.path):
                database.execute(f"PRAGMA auto_vacuum = {_INCREMENTAL}")
                known = None
            with database:
                database.execute("BEGIN IMMEDIATE")
                found_version = bring_up_to_date(database, self.path)
                history.write(database, unsaved or Unsaved())
                if state is not None:
                    self._write_state(database, known, state)
            self._probes = state.probes if state else None
            with suppress(sqlite3.OperationalError):  # the save stands
                _shrink(database, state.probes.nbytes if state else 0, found_version == 1)

    def read(self, query: Callable[[sqlite3.Connection], Answer], unsaved: Unsaved) -> Answer:
        """The query sees `unsaved` too. That is undone before it can reach a disk that is full."""
        with self._connection() as database:
            for setting in ("journal_mode = MEMORY", "cache_spill = OFF"):
                database.execute(f"PRAGMA {setting}")
            database.execute("BEGIN")
            try:
                bring_up_to_date(database, self.path)
                history.write(database, unsaved)
                return query(database)
            finally:
                database.rollback()

    def set_aside(self) -> Path:
        """Move the file to a name that nothing has."""
        assert self.path is not None
        names = (self.path.with_name(f"{self.path.name}.corrupt-{n}") for n in count(1))
        aside = next(name for name in names if not name.exists())
        if (journal := Path(f"{self.path}-journal")).exists():
            journal.rename(f"{aside}-journal")
        return self.path.rename(aside)

    def close(self) -> None:
        if self._memory:
            self._memory.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """A new one each time, which copes with a file that was moved or a disk that was full."""
        if self._memory:
            yield self._memory
            return
        try:
            with closing(_connect(str(self.path))) as database:
                yield database
        except sqlite3.Error as problem:
            if getattr(problem, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                raise CorruptStateError(str(problem)) from problem
            raise
        except UnicodeDecodeError as problem:  # SQLite's message quotes a damaged schema
            raise CorruptStateError("its schema cannot be read") from problem

    def _write_state(
        self, database: sqlite3.Connection, known: Rows | None, state: SavedState
    ) -> None:
        if known is None:
            database.execute("DELETE FROM incidents")
            database.execute("DELETE FROM documents")
            self._incidents, self._documents = {}, {}
        self._write_probes(database, known, state.probes)
        self._write_incidents(database, {each.id: each for each in (*state.past, *state.faults)})
        self._write_documents(database, dict(state.documents))

    def _write_probes(self, database: sqlite3.Connection, known: Rows | None, probes: Rows) -> None:
        changed = None if known is None else _changed_rows(known, probes)
        if changed is not None and not len(changed):
            return
        room_bytes = max(probes.nbytes, _SMALLEST_LOG_BYTES) - self._log_bytes
        if changed is None or 2 * len(changed) * probes.itemsize > room_bytes:
            database.execute("DELETE FROM probe_saves")
            arrays = _Arrays(np.empty(0, np.int32), probes)
            self._sequence = self._log_bytes = 0
        else:
            arrays = _Arrays(changed.astype(np.int32), probes[changed])
            self._sequence += 1
            self._log_bytes += arrays.size_bytes
        # As a parameter, SQLite would copy the arrays twice more.
        row = (self._sequence, arrays.crc, arrays.size_bytes)
        database.execute("INSERT OR REPLACE INTO probe_saves VALUES (?, ?, zeroblob(?))", row)
        with database.blobopen("probe_saves", "arrays", self._sequence) as blob:
            arrays.write_to(blob)

    def _write_incidents(self, database: sqlite3.Connection, wanted: dict[str, Incident]) -> None:
        for key in self._incidents.keys() - wanted.keys():
            database.execute("DELETE FROM incidents WHERE id = ?", (key,))
        for key, incident in wanted.items():
            if (known := self._incidents.get(key)) is not incident and known != incident:
                text = INCIDENT.dump_json(incident)
                row = (key, zlib.crc32(text), text.decode())
                database.execute("INSERT OR REPLACE INTO incidents VALUES (?, ?, ?)", row)
        self._incidents = wanted

    def _write_documents(self, database: sqlite3.Connection, wanted: dict[str, bytes]) -> None:
        for name in self._documents.keys() - wanted.keys():
            database.execute("DELETE FROM documents WHERE name = ?", (name,))
        for name, data in wanted.items():
            if self._documents.get(name) != data:
                row = (name, zlib.crc32(data), data)
                database.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", row)
        self._documents = wanted


def _connect(name: str) -> sqlite3.Connection:
    database = sqlite3.connect(name, timeout=2, isolation_level=None, check_same_thread=False)
    database.execute("PRAGMA temp_store = MEMORY")  # a container may have nowhere else to write
    return database


def _shrink(database: sqlite3.Connection, probes_bytes: int, was_version_1: bool) -> None:
    """Gives free pages back to the disk, but for those that the probes' changes will fill again."""
    if was_version_1:
        database.executescript(f"PRAGMA auto_vacuum = {_INCREMENTAL}; VACUUM")
    (free_pages,) = database.execute("PRAGMA freelist_count").fetchone()
    (page_bytes,) = database.execute("PRAGMA page_size").fetchone()
    surplus = free_pages - max(probes_bytes, _SMALLEST_LOG_BYTES) // page_bytes
    if surplus > 0:
        database.executescript(f"PRAGMA incremental_vacuum({min(surplus, _PAGES_FREED_A_SAVE)})")


def _changed_rows(known: Rows, probes: Rows) -> NDArray[np.intp] | None:
    """Compared as bytes, so that NaN equals NaN. None if the two cannot be compared."""
    if known.dtype != probes.dtype or known.shape != probes.shape:
        return None
    as_bytes = np.dtype((np.void, probes.itemsize))
    return np.flatnonzero(known.view(as_bytes) != probes.view(as_bytes))


class _Arrays:
    """In NumPy's .npy format, which names the rows' fields. They are never copied whole."""

    def __init__(self, *arrays: Rows) -> None:
        self._arrays, self.crc, self.size_bytes = arrays, 0, 0
        self.write_to(self)

    def write(self, part: bytes) -> None:
        self.crc, self.size_bytes = zlib.crc32(part, self.crc), self.size_bytes + len(part)

    def write_to(self, file: Any) -> None:
        for array in self._arrays:
            np.save(file, array, allow_pickle=False)


def _stored_documents(database: sqlite3.Connection) -> dict[str, bytes]:
    rows = database.execute("SELECT name, crc, CAST(data AS BLOB) FROM documents")
    return {name: verified(crc, data) for name, crc, data in rows}


def _replay(saves: Iterator[tuple[int, int, bytes]]) -> Rows | None:
    probes = None
    for expected, (sequence, crc, arrays) in enumerate(saves):
        if sequence != expected:
            raise CorruptStateError("a save is missing")
        buffer = io.BytesIO(verified(crc, arrays))
        positions, rows = np.load(buffer), np.load(buffer)
        if probes is None:
            probes = rows
        else:
            probes[positions] = rows
    return probes
