"""What users stored with a release opens, whole, in every later one. Never edit these samples."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.daemon import DaemonProcess
from tests.support.processes import faultd

VERSION_1 = Path(__file__).with_name("version-1")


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
