import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultd.core.engine.saved import SavedState
from faultd.core.incidents.incident import Incident
from faultd.errors import InputError
from faultd.protocol.events import Event
from faultd.service.state.file import StateFile
from faultd.service.state.schema import CorruptStateError

OPENED = Event("opened", 2.0, "f1", "São Paulo", ("x",), "loss", 0.95)
FAULT = Incident("f1", "São Paulo", "node", ("x",), 0.95, "loss", 3, 1.0, 2.0, (OPENED,))


def rows(count):
    probes = np.zeros(count, [("key", "u8"), ("baseline", "f4", (30,)), ("verdict", "i1")])
    probes["key"], probes["baseline"] = np.arange(count), np.nan
    return probes


def closed(number):
    return replace(FAULT, id=f"past-{number}", closed_unix_s=float(number), close_reason="repaired")


def assert_holds(path, state):
    loaded = StateFile(path).load()
    assert loaded.probes.dtype == state.probes.dtype
    assert loaded.probes.tobytes() == state.probes.tobytes()
    assert (loaded.faults, loaded.past) == (state.faults, state.past)


def test_it_holds_the_latest_state_in_bounded_space(tmp_path):
    file, probes, chance = StateFile(tmp_path / "db"), rows(5000), np.random.default_rng(1)
    for save in range(80):
        probes = rows(4000) if save == 40 else probes.copy()
        probes["baseline"][chance.integers(len(probes), size=chance.choice([0, 3, 400]))] = save
        past = tuple(map(closed, range(save, save - 5, -1)))
        state = SavedState(probes, (FAULT,) * (save % 2), past)
        file.save(state)
        assert_holds(file.path, state)
    assert file.path.stat().st_size < 2.2 * rows(5000).nbytes


def test_a_save_costs_what_changed(tmp_path):
    file, probes = StateFile(tmp_path / "db"), rows(5000)
    file.save(SavedState(probes.copy(), (), ()))
    probes["verdict"][7] = 2
    file.save(SavedState(probes, (), ()))
    with closing(sqlite3.connect(file.path)) as database:
        whole, change = database.execute("SELECT length(arrays) FROM probe_saves ORDER BY sequence")
    assert change[0] < 1000 < probes.nbytes < whole[0]


def test_a_file_that_was_deleted_is_written_whole(tmp_path):
    file, state = StateFile(tmp_path / "db"), SavedState(rows(10), (FAULT,), (closed(1),))
    file.save(state)
    file.path.unlink()
    file.save(state)
    assert_holds(file.path, state)


def test_another_programs_database_is_not_ours_to_write(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.execute("CREATE TABLE photos (name)")
    with pytest.raises(CorruptStateError, match="another program"):
        StateFile(tmp_path / "db").load()


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path, state = tmp_path_factory.mktemp("sound") / "db", SavedState(rows(100), (FAULT,), ())
    StateFile(path).save(state)
    return path, path.read_bytes(), state


def test_one_changed_letter_is_noticed(sound):
    path, data, _ = sound
    path.write_bytes(data.replace(b"Paulo", b"Paula"))
    with pytest.raises(CorruptStateError, match="checksum"):
        StateFile(path).load()


@given(
    page=st.integers(0, 6),
    offset=st.integers(0, 120) | st.integers(3600, 4095),
    noise=st.binary(min_size=1, max_size=8),
    is_cut=st.booleans(),
)
def test_damage_is_noticed_or_harmless(sound, page, offset, noise, is_cut):
    path, data, state = sound
    place = (4096 * page + offset) % len(data)
    path.write_bytes(data[:place] + noise + (b"" if is_cut else data[place + len(noise) :]))
    try:
        loaded = StateFile(path).load()
    except (CorruptStateError, InputError):  # the version too can be hit
        return
    if loaded is not None:
        assert_holds(path, state)
