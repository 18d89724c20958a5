"""`faultd refresh`, alone and as the shipped unit under a running systemd."""

import os

import psutil
import pytest

from faultd import load_topology
from faultd.cli.main import main
from tests.support.booted import SOURCE, Machine
from tests.support.processes import program, wait_until

TOPOLOGY = """version: 1  # edited by hand
nodes: [{id: ams, probe: false}, {id: fra, address: 127.0.0.2}]
links:
  - {ends: [ams, fra], ports: [Gi0/1, Gi0/2]}
agents: [{id: ams-1, node: ams}]
"""
HEADER = "Port  Neighbor Device ID  Neighbor Port ID  TTL\n"
NEIGHBOURS = HEADER + "".join(
    f"Gi0/{n} fra                 Gi0/{n + 1}             120\n" for n in (1, 3)
)
FETCH = f"#!/bin/sh\necho fetching\ncat > ams.txt <<END\n{NEIGHBOURS}END\n"
NEW_LINK = "ams:Gi0/3--fra:Gi0/4"


@pytest.fixture
def topology(tmp_path):
    (path := tmp_path / "kept.yaml").write_text(TOPOLOGY)
    (tmp_path / "topology.yaml").symlink_to(path)
    return path


def refresh(topology, script, *flags):
    return main(["refresh", *flags, str(topology.with_name("topology.yaml")), "sh", "-c", script])


@pytest.mark.parametrize("script", [FETCH, f"echo 'ams#show lldp neighbors\n{NEIGHBOURS}'"])
def test_what_the_command_leaves_or_prints_is_merged_in_place(topology, script, capsys):
    topology.chmod(0o640)
    assert refresh(topology, script) == 0
    assert NEW_LINK in load_topology(topology).component_index
    assert "# edited by hand" in topology.read_text()
    assert f"added link {NEW_LINK}" in capsys.readouterr().err
    written = topology.stat()
    assert written.st_mode & 0o777 == 0o640
    assert refresh(topology, script) == 0
    assert topology.stat().st_ino == written.st_ino


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (FETCH + "exit 3", "failed with the status 3"),
        (FETCH + "touch fra.txt", "fra.txt: the file is empty"),
        (FETCH + "echo 'Permission denied' > fra.txt", "fra.txt: not GraphML"),
        ("true", "standard output: the file is empty"),
    ],
)
def test_a_failure_changes_nothing_and_is_on_record_until_a_success(topology, script, cause):
    assert refresh(topology, script) != 0
    assert topology.read_text() == TOPOLOGY
    assert cause in (record := topology.with_name("kept.yaml.refresh-failed")).read_text()
    assert refresh(topology, FETCH) == 0
    assert not record.exists()


def test_a_command_that_hangs_is_ended_with_its_children(topology, tmp_path, capsys):
    script = f"sleep 300 & echo $! > {tmp_path}/pid; wait"
    assert refresh(topology, script, "--timeout-s", "2") == 1
    assert "did not finish in 2 s" in capsys.readouterr().err

    def has_ended():
        try:
            return psutil.Process(int((tmp_path / "pid").read_text())).status() == "zombie"
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended, "end of the child")


def test_an_edit_made_while_the_command_runs_is_kept(topology):
    assert refresh(topology, f"{FETCH}echo '# meanwhile' >> {topology}") == 0
    assert "# meanwhile" in topology.read_text() and "Gi0/4" in topology.read_text()


def test_the_unit_reloads_the_daemon_and_a_failure_shows_in_its_metric(tmp_path):
    machine = Machine(tmp_path)
    for name in ("faultd.service", "faultd-refresh.service", "faultd-refresh.timer"):
        machine.write(f"etc/systemd/system/{name}", (SOURCE / "systemd" / name).read_text())
    for name, line in (("passwd", ":x:900:900::/:/bin/false"), ("group", ":x:900:")):
        machine.write(
            f"etc/{name}", f"{(machine.root / 'etc' / name).read_text()}faultd-refresh{line}\n"
        )
    machine.write("etc/faultd/faultd.yaml", "version: 1\ntopology: topology.yaml\n")
    machine.write("etc/sysctl.d/ping.conf", (SOURCE / "systemd/60-faultd-ping.conf").read_text())
    for folder in ("secrets", "refresh-secrets"):
        machine.write(f"etc/faultd/{folder}/key", "secret").parent.chmod(0o700)
    kept = machine.write("var/lib/faultd-refresh/topology.yaml", TOPOLOGY)
    os.utime(kept, (0, 0))
    (machine.root / "etc/faultd/topology.yaml").symlink_to("/var/lib/faultd-refresh/topology.yaml")
    fetch = machine.write("etc/faultd/fetch", "#!/bin/sh\nexit 1\n")
    fetch.chmod(0o755)

    def metric(name):
        text = machine.run(program("curl"), "-s", "http://127.0.0.1:21469/metrics").stdout
        return float(text.partition(f"\nfaultd_{name} ")[2].split()[0])

    with machine:
        started = machine.run("systemctl", "start", "faultd", "faultd-refresh.timer")
        assert started.returncode == 0, started.stderr + machine.logs()
        assert machine.run("systemctl", "start", "faultd-refresh").returncode != 0
        assert (metric("topology_last_refresh_successful"), kept.read_text()) == (0, TOPOLOGY)

        confined = '[ "$(id -u)" = 900 ] && '
        fetch.write_text(f'{FETCH}{confined}grep -q secret "$CREDENTIALS_DIRECTORY/secret_key"\n')
        assert machine.run("systemctl", "start", "faultd-refresh").returncode == 0, machine.logs()
        wait_until(lambda: '"reloaded"' in machine.logs(), "reload")
        assert "Gi0/4" in kept.read_text()
        assert metric("topology_last_refresh_successful") == 1
        assert metric("topology_last_refresh_success_timestamp_seconds") > 0

        os.utime(kept, (0, 0))
        assert machine.run("systemctl", "start", "faultd-refresh").returncode == 0
        assert machine.logs().count('"reloaded"') == 1
