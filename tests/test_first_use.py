"""The README's first screen. `.ci/try-wheel` runs this against an installed faultd as well."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.support.processes import FAULTD, Process, free_port, program, wait_until

ROOT = Path(__file__).parents[1]
COMMAND = [os.environ["FAULTD_UNDER_TEST"]] if "FAULTD_UNDER_TEST" in os.environ else FAULTD


def from_readme(start):
    (line,) = re.findall(rf"^{start} (.*)$", (ROOT / "README.md").read_text(), re.MULTILINE)
    return shlex.split(line)


def get(address, path):
    with urlopen(f"http://{address}{path}", timeout=30) as reply:
        return reply.read().decode()


def test_the_demo_names_a_cut_a_lossy_link_and_a_slow_router_and_serves_its_page(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    with Process([*COMMAND, "demo", "--listen", address], tmp_path / "log", cwd=tmp_path) as demo:
        wait_until(lambda: demo.log.count("\nfound") == 3, "three faults", 240)
        page = get(address, "/")
        for script in re.findall(r'(?:src|href)="([^"#:]+\.(?:js|css))"', page):
            assert get(address, "/" + script.lstrip("./"))
        assert "faultd_fault{" in get(address, "/metrics")
        assert demo.stop() == 0
    found = re.findall(r"^found .*: (\w+), .*; (\w+)", demo.log, re.MULTILINE)
    assert found == [("down", "right"), ("loss", "right"), ("latency", "right")]
    assert demo.log.count("\nclosed") == 2
    assert "<script" in page


def test_a_first_result_names_a_fault_in_the_users_own_topology(tmp_path):
    shutil.copytree(ROOT / "topologies", tmp_path / "topologies")
    address, broker_port = f"127.0.0.1:{free_port()}", str(free_port())
    ports = ["--listen", address, "--embedded-broker-port", broker_port]
    publish = [program("mosquitto_pub"), "-p", broker_port, *from_readme("mosquitto_pub")]
    run = [*COMMAND, "run", *from_readme("faultd run"), *ports]
    with Process(run, tmp_path / "log", cwd=tmp_path) as daemon:
        wait_until(lambda: get(address, "/-/ready"), "daemon")
        subprocess.run(publish, check=True)
        wait_until(lambda: "faultd_fault{" in get(address, "/metrics"), "fault")
        status = [*COMMAND, "status", "--json", "--url", f"http://{address}"]
        faults = json.loads(subprocess.check_output(status, cwd=tmp_path))["faults"]
        assert [fault["component"] for fault in faults] == ["database"]
        assert daemon.stop() == 0


def test_help_loads_no_numerical_library(tmp_path):
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(
        [*COMMAND, "--help"], env=env, capture_output=True, text=True, cwd=tmp_path
    )
    assert "diagnose" in done.stdout
    assert "argparse" in done.stderr
    assert not re.search(r"numpy|scipy|networkx|pydantic", done.stderr)


@pytest.mark.parametrize("flags", [["--topology", "absent.yaml"], ["--listen", "nowhere"]])
def test_the_demo_refuses_bad_input_in_one_line(tmp_path, flags):
    done = subprocess.run([*COMMAND, "demo", *flags], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
