import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from faultd.core.engine.saved import SavedState
from faultd.core.incidents.reports.availability import Span
from faultd.protocol.shared import Note
from faultd.service.state import queries
from faultd.service.state.file import StateFile
from faultd.service.state.history import Retention, Unsaved
from tests.oncall.incidents import NOW_S, record

VERSION_1 = Path(__file__).parents[1] / "stored/version-1/state.db"
RECORDS = [
    record("open", "c--d", NOW_S - 50, peak_failing_probes=9),
    record("short", "a--b", NOW_S - 500, 10, symptom="latency"),
    record("long", "São", NOW_S - 9000, 4000, kind="node", alternatives=("a--b",)),
    record("old", "a--bb", NOW_S - 90_000, 30, close_reason="maintenance"),
]
NOTE = Note(id="n", incident="long", time=NOW_S, by="Kim", text="A DIGGER 100%", acknowledge=True)


def unsaved(records=RECORDS, **more):
    watching = Span("watching", "", NOW_S - 100_000, NOW_S)
    by_id = {each.incident.id: each for each in records}
    return Unsaved(by_id, {"n": NOTE}, {watching[:3]: watching}, **more)


def state(probes=10, **documents):
    return SavedState(np.zeros(probes, [("key", "u8"), ("window", "f4", 50)]), (), (), documents)


def listed(file, pending=None, **query):
    selection = queries.Selection.model_validate(query)
    total, page = file.read(lambda db: queries.select(db, selection, NOW_S), pending or Unsaved())
    assert total == len(page) or "limit" in query
    return " ".join(found.record.incident.id for found in page)


def begins(file):
    return file.read(lambda database: queries.history_begins(database, NOW_S), Unsaved())


@pytest.fixture(params=["disk", "memory"])
def file(request, tmp_path):
    with closing(StateFile(tmp_path / "db" if request.param == "disk" else None)) as file:
        file.save(state(), unsaved())
        yield file


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({}, "open short long old"),
        ({"order": "asc", "state": "closed"}, "old long short"),
        ({"state": "open"}, "open"),
        ({"component": "a--b"}, "short long"),
        ({"kind": "node"}, "long"),
        ({"symptom": "down", "reason": "repaired"}, "long"),
        ({"severity": "warning"}, "short"),
        ({"acknowledged": False}, "open short old"),
        ({"search": "SÃO digger"}, "long"),
        ({"search": "%"}, "long"),
        ({"search": "' OR 1 --"}, ""),
        ({"from": NOW_S - 6000, "to": NOW_S - 100}, "short long"),
        ({"sort": "duration"}, "long open old short"),
        ({"sort": "component"}, "long short old open"),
        ({"sort": "peak", "limit": 1}, "open"),
        ({"offset": 1, "limit": 2}, "short long"),
        ({"offset": 10**30, "limit": 2}, ""),
    ],
)
def test_incidents_are_filtered_and_sorted(file, query, ids):
    assert listed(file, **query) == ids


def test_what_is_unsaved_is_listed_and_not_written(file):
    assert listed(file, unsaved([record("new", lasted_s=1)])) == "open new short long old"
    assert listed(file) == "open short long old"


@pytest.mark.parametrize(
    ("retention", "since_s"),
    [(Retention(NOW_S - 1000), NOW_S - 1000), (Retention(0, 1), RECORDS[2].incident.closed_unix_s)],
)
def test_the_past_is_forgotten_by_age_or_number_and_the_history_begins_there(
    file, retention, since_s
):
    assert begins(file) == NOW_S - 100_000
    file.save(state(), Unsaved(retention=retention))
    assert (listed(file), begins(file)) == ("open short", since_s)
    notes = file.read(
        lambda database: database.execute("SELECT * FROM notes").fetchall(), Unsaved()
    )
    assert notes == []


def test_a_renamed_link_keeps_its_incidents(file):
    file.save(state(), Unsaved(renames=[{"a--b": "a:1--b:1"}]))
    assert (listed(file, component="a:1--b:1"), listed(file, component="a--b")) == (
        "short long",
        "",
    )
    found = file.read(lambda database: queries.find(database, "short"), Unsaved())
    assert found.record.incident.component == "a:1--b:1"


def test_documents_come_back_and_only_changed_ones_are_written(tmp_path):
    file = StateFile(tmp_path / "db")
    file.save(state(same=b"\0\xff", changed=b"1", dropped=b"x"))
    with closing(sqlite3.connect(file.path)) as database:
        database.execute(
            "CREATE TRIGGER untouched BEFORE INSERT ON documents WHEN new.name = 'same' "
            "BEGIN SELECT raise(FAIL, 'rewritten'); END"
        )
    file.save(state(same=b"\0\xff", changed=b"2", empty=b""))
    assert StateFile(file.path).load().documents == {
        "same": b"\0\xff",
        "changed": b"2",
        "empty": b"",
    }


def test_version_1_is_read_as_it_is_and_migrated_by_the_first_save(tmp_path):
    file = StateFile(Path(shutil.copy(VERSION_1, tmp_path)))
    before = file.load()
    ids = " ".join(each.id for each in (*before.faults, *before.past))
    assert len(ids.split()) == 2
    assert listed(file) == ids
    assert file.path.read_bytes() == VERSION_1.read_bytes()

    file.save(before)
    after = StateFile(file.path).load()
    assert (after.faults, after.past) == (before.faults, before.past)
    assert after.probes.tobytes() == before.probes.tobytes()
    assert (listed(file), begins(file)) == (ids, before.past[0].started_unix_s)
    (still_open,) = file.read(queries.still_open, Unsaved())
    assert still_open.record.told_gravity > 0  # so that an upgrade pages nobody again


@pytest.mark.parametrize("was_version_1", [False, True])
def test_the_file_shrinks_with_the_network_and_the_history(tmp_path, was_version_1):
    file = StateFile(tmp_path / "db")
    if was_version_1:
        shutil.copy(VERSION_1, file.path)
    many = [record(f"f{n}", started=NOW_S - 10 * n, lasted_s=1) for n in range(1, 3000)]
    file.save(state(probes=30_000), unsaved(many))
    assert file.path.stat().st_size > 7e6
    file.save(state(), Unsaved(retention=Retention(0, 10)))
    assert file.path.stat().st_size < 0.6e6


def test_a_damaged_record_costs_only_itself(tmp_path):
    file = StateFile(tmp_path / "db")
    file.save(replace(state(), past=(RECORDS[1].incident,)), unsaved())
    with closing(sqlite3.connect(file.path)) as database, database:
        database.execute("UPDATE records SET zlib_json = substr(zlib_json, 2) WHERE id = 'long'")
    assert listed(file, limit=9) == "open short old"
