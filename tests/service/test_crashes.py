"""State, with real processes that are killed, and disks that fail."""

import random
import resource
import sqlite3
import time
from contextlib import closing

import pytest

from faultd.service.state.file import StateFile
from tests.support.daemon import DaemonProcess
from tests.support.processes import faultd
from tests.support.prometheus import Alerting
from tests.support.site import RING, Agents

SAVED = "faultd_state_last_save_successful"


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def daemon(tmp_path, mosquitto, state):
    return DaemonProcess(tmp_path, RING, mosquitto.url, interval=0.2, state_dir=state)


@pytest.mark.timeout(1200)
def test_a_slow_link_is_one_fault_and_one_page_through_fifty_kills(
    tmp_path, mosquitto, daemon, state
):
    chance = random.Random(1)
    with daemon, Agents(mosquitto.url) as agents, Alerting(tmp_path, [daemon.address]) as alerting:
        agents.teach(daemon)
        agents.network.break_component("a--b", "slow")
        daemon.wait(lambda: alerting.notifications("FaultdFault"), "page")
        started = daemon.total("faultd_fault_start_time_seconds")

        for kill in range(50):
            daemon.kill()
            daemon.start()
            if kill % 5 == 0:  # at any moment until its first save has ended
                daemon.wait_for_faults("a--b")
                time.sleep(chance.uniform(0, 2.5))
            elif kill % 5 == 1:  # inside a transaction, if a busy machine lets it be seen
                daemon.wait_for_faults("a--b")
                deadline = time.monotonic() + 3
                while time.monotonic() < deadline and not (state / "state.db-journal").exists():
                    time.sleep(0.0002)
            else:  # while it starts
                time.sleep(chance.uniform(0, 1.2))

        daemon.kill()
        daemon.start()
        daemon.wait_connected()
        agents.wait_for_requests(200)
        alerting.wait_for_evaluations(3)
        assert daemon.total("faultd_fault_start_time_seconds", component="a--b") == started
        assert [body["status"] for body in alerting.notifications("FaultdFault")] == ["firing"]
        assert not list(state.glob("*corrupt*"))

        agents.network.repair("a--b")
        daemon.wait(lambda: len(agents.story) > 1, "closing")
        assert agents.story == [("opened", "a--b"), ("closed", "a--b")]
        assert len({event["fault"] for event in agents.events}) == 1
        assert daemon.stop() == 0
    (past,) = StateFile(state / "state.db").load().past
    assert (past.id, past.close_reason) == (agents.events[0]["fault"], "repaired")


def test_baselines_survive_a_kill(mosquitto, daemon):
    daemon.configure(interval=100)  # or the verdicts go stale, and their series with them
    with daemon:
        with Agents(mosquitto.url) as agents:
            agents.teach(daemon)
        daemon.wait_for_save()
        baselines = daemon.series("faultd_probe_baseline_seconds")
    with daemon:
        daemon.wait_connected()
        assert len(baselines) == 20
        assert daemon.series("faultd_probe_baseline_seconds") == baselines


def test_a_corrupt_file_is_set_aside_and_never_overwritten(daemon, state):
    state.mkdir()
    (state / "state.db.corrupt-1").write_bytes(b"an earlier one")
    (state / "state.db").write_bytes(b"not a database" * 100)
    with daemon:
        daemon.wait_connected()
        assert daemon.total("faultd_state_set_aside_total") == 1
        assert daemon.stop() == 0
    assert (state / "state.db.corrupt-1").read_bytes() == b"an earlier one"
    assert (state / "state.db.corrupt-2").read_bytes() == b"not a database" * 100
    assert len(StateFile(state / "state.db").load().probes) == 20


def test_a_newer_file_is_refused_and_left_alone(daemon, state):
    state.mkdir()
    with closing(sqlite3.connect(state / "state.db")) as database:
        database.execute("PRAGMA user_version = 4")
    before = (state / "state.db").read_bytes()
    refusal = faultd("run", "--config", daemon.config_path)
    assert refusal.returncode == 2
    assert "state.db: has schema version 4, which is newer" in refusal.stderr
    assert (state / "state.db").read_bytes() == before


def test_two_daemons_cannot_share_a_directory(daemon):
    with daemon:
        daemon.wait_connected()
        refusal = faultd("run", "--config", daemon.config_path, "--listen", "127.0.0.1:0")
    assert refusal.returncode == 2
    assert "in use by another faultd" in refusal.stderr


def test_when_nothing_can_be_written_diagnosis_goes_on(tmp_path, mosquitto, daemon, state):
    daemon.configure(record_file=tmp_path / "record.jsonl")
    with daemon, Agents(mosquitto.url) as agents:
        agents.teach(daemon)
        usual = resource.prlimit(daemon.popen.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.popen.pid, resource.RLIMIT_FSIZE, (0, usual[1]))  # the log too
        daemon.wait(lambda: daemon.total(SAVED) == 0, "sign of the full disk")
        agents.network.break_component("c--d")
        daemon.wait_for_faults("c--d")
        daemon.wait_for_total("faultd_results_unrecorded_total", 1)

        resource.prlimit(daemon.popen.pid, resource.RLIMIT_FSIZE, usual)
        daemon.wait_for_total(SAVED, 1)
        daemon.wait_for_save()
    assert [fault.component for fault in StateFile(state / "state.db").load().faults] == ["c--d"]
