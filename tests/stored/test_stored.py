"""What users stored with a release opens, whole, in every later one. Never edit these samples."""

import json
import shutil
from pathlib import Path

import pytest

from faultd.service.notify.outbox import Outbox
from faultd.service.notify.receivers import make_receivers
from faultd.service.replication.shared import Shared
from faultd.service.state.file import StateFile
from tests.support.daemon import DaemonProcess
from tests.support.processes import faultd

VERSION_1 = Path(__file__).with_name("version-1")
STATE_2 = Path(__file__).with_name("state-version-2")
STATE_3 = Path(__file__).with_name("state-version-3")


@pytest.mark.parametrize(("command", "settings"), [("run", "faultd.yaml"), ("agent", "agent.yaml")])
def test_version_1_settings_with_their_topology_and_model(command, settings):
    done = faultd(command, "--config", VERSION_1 / settings, "--check")
    assert done.returncode == 0, done.stderr


def test_version_1_state_has_its_baselines_its_open_fault_and_its_past(tmp_path):
    (tmp_path / "state").mkdir()
    shutil.copy(VERSION_1 / "state.db", tmp_path / "state")
    settings = {"state_dir": tmp_path / "state", "models": {"own": VERSION_1 / "model.json"}}
    with DaemonProcess(tmp_path, VERSION_1 / "topology.yaml", **settings) as daemon:
        daemon.wait_connected()
        assert daemon.faults() == ["fra:et-1--par:et-7"]
        incidents = json.loads(daemon.get("/api/v1/incidents"))["incidents"]
        assert [each["component"] for each in incidents] == ["fra:et-1--par:et-7", "ams--par"]
        probes = json.loads(daemon.get("/api/v1/probes"))["probes"]
        assert [0.5 < probe["baseline_ms"] < 2 for probe in probes] == [True] * 7


def test_version_2_state_also_has_its_routes_notes_evidence_and_planned_work(tmp_path):
    (tmp_path / "state").mkdir()
    shutil.copy(STATE_2 / "state.db", tmp_path / "state")
    with DaemonProcess(tmp_path, STATE_2 / "topology.yaml", state_dir=tmp_path / "state") as daemon:

        def api(route):
            return json.loads(daemon.get(f"/api/v1/{route}"))

        daemon.wait_connected()
        assert daemon.faults() == ["fra--par"]
        assert [link["component"] for link in api("routes")["bypassed"]] == ["fra--par"]
        assert api("probe?id=ams-1>fra")["baseline_ms"] > 0
        assert [window["note"] for window in api("maintenance?past=1")["windows"]] == [
            "New line card"
        ]
        past = api("incident?id=4f1e726da532")
    assert (past["component"], past["acknowledged_by"]) == ("ams--par", "noc")
    assert (past["notes"][0]["text"], past["reports"][0]["detail"]) == (
        "Ticket 4711",
        "link failure",
    )
    assert (past["impact"]["single_links_total"], len(past["chart"]["points"]) > 10) == (2, True)


def test_version_3_state_also_has_its_waiting_messages_and_recurring_windows(tmp_path):
    (tmp_path / "state").mkdir()
    shutil.copy(STATE_3 / "state.db", tmp_path / "state")
    outbox = StateFile(tmp_path / "state/state.db").load().documents["outbox"]
    waiting = Outbox(Shared(), outbox).waiting_for(*make_receivers(["http://127.0.0.1:9/hook"]))
    assert sorted(message.stage for message in waiting) == ["first", "first", "last"]
    with DaemonProcess(tmp_path, STATE_3 / "topology.yaml", state_dir=tmp_path / "state") as daemon:
        daemon.wait_connected()
        assert daemon.faults() == ["mail"]
        incidents = json.loads(daemon.get("/api/v1/incidents"))["incidents"]
        (window, *_) = json.loads(daemon.get("/api/v1/maintenance"))["windows"]
    assert [(each["id"], each["reason"], each["acknowledged"]) for each in incidents] == [
        ("54bfee3c664b", None, True),
        ("4d97bd89a2b2", "repaired", False),
    ]
    assert (window["note"], window["zone"]) == ("Weekly deployment", "Europe/Berlin")
