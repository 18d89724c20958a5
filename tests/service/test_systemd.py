import re
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.daemon import DaemonProcess
from tests.support.processes import faultd, free_port, program
from tests.support.site import RING

UNITS = Path(__file__).parents[2] / "systemd"


def analyze(*words):
    command = [program("systemd-analyze"), *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("name", sorted(unit.name for unit in UNITS.glob("*.service")))
def test_a_unit_is_valid_and_hardened(tmp_path, name):
    unit = tmp_path / name
    unit.write_text((UNITS / name).read_text().replace("/usr/local/bin/faultd", sys.executable))
    verdict = analyze("verify", "--recursive-errors=no", unit)
    assert verdict.returncode == 0, verdict.stderr
    exposure = analyze("security", "--offline=true", "--threshold=25", unit)
    assert exposure.returncode == 0, exposure.stdout


def test_the_units_check_passes_without_credentials_and_fails_on_a_wrong_file(tmp_path):
    command = re.search("ExecReload=(.* --check)", (UNITS / "faultd.service").read_text())[1]
    _, *words = shlex.split(command.replace("/etc/faultd", str(tmp_path)))
    (tmp_path / "faultd.yaml").write_text((UNITS / "faultd.yaml").read_text())
    (tmp_path / "topology.yaml").write_text("version: 1\nprobes: [{id: p, path: [c]}]")
    assert faultd(*words).returncode == 0
    (tmp_path / "topology.yaml").write_text("version: 1\nprobes: [{id: p, pth: [c]}]")
    assert faultd(*words).returncode == 2


def test_systemd_hears_of_readiness_progress_and_stopping_with_no_broker(tmp_path):
    def hear(word):
        while word not in supervisor.recv(4096).decode().split("\n"):
            pass

    name = f"faultd-test-{free_port()}"
    unit = {
        "NOTIFY_SOCKET": f"@{name}",
        "WATCHDOG_USEC": "1000000",
        "STATE_DIRECTORY": str(tmp_path),
    }
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
        supervisor.bind(f"\0{name}")
        supervisor.settimeout(120)
        with DaemonProcess(tmp_path, RING, f"mqtt://127.0.0.1:{free_port()}", env=unit) as daemon:
            hear("READY=1")
            assert "healthy" in daemon.get("/-/healthy")
            for _ in range(3):
                hear("WATCHDOG=1")
            daemon.popen.send_signal(signal.SIGTERM)
            hear("STOPPING=1")
            assert daemon.popen.wait(60) == 0
    assert (tmp_path / "state.db").exists()
