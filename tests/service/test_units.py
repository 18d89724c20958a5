"""The shipped units, settings and broker's files, started by a running systemd."""

import subprocess

import pytest

from tests.support.booted import SOURCE, Machine
from tests.support.processes import program, wait_until

SECRETS = {"faultd": "secrets", "ams-1": "agent-secrets", "faultd-syslog": "syslog-secrets"}
UNITS = ["faultd", "faultd-agent", "faultd-syslog"]
TOPOLOGY = """version: 1
nodes: [{id: ams, probe: false}, {id: fra, address: 127.0.0.2}]
links: [{ends: [ams, fra], ports: [Gi0/1, Gi0/2]}]
agents: [{id: ams-1, node: ams}]
"""


def install(machine):
    """As docs/operating.md says, with all on one host."""
    etc = machine.root / "etc"
    for path in (SOURCE / "systemd").glob("*.service"):
        machine.write(f"etc/systemd/system/{path.name}", path.read_text())
    for path in (SOURCE / "systemd").glob("*.yaml"):
        text = path.read_text().replace("broker.example.net", "localhost")
        machine.write(f"etc/faultd/{path.name}", text.replace("192.0.2.0/24", "127.0.0.0/8"))
    machine.write("etc/faultd/topology.yaml", TOPOLOGY)
    machine.write("etc/sysctl.d/ping.conf", (SOURCE / "systemd/60-faultd-ping.conf").read_text())
    for user, folder in SECRETS.items():
        machine.write(f"etc/faultd/{folder}/broker-password", f"{user}-secret").parent.chmod(0o700)

    for path in (SOURCE / "deploy/mosquitto").iterdir():
        machine.write(f"etc/mosquitto/{path.name}", path.read_text())
    with (etc / "mosquitto/faultd.conf").open("a") as settings:
        settings.write("user root\nlog_type all\n")
    unit = f"[Service]\nExecStart={program('mosquitto')} -c /etc/mosquitto/faultd.conf\n"
    machine.write("etc/systemd/system/mosquitto.service", unit)
    passwords = "".join(f"{user}:{user}-secret\n" for user in SECRETS)
    path = machine.write("etc/mosquitto/faultd.passwords", passwords)
    subprocess.run([program("mosquitto_passwd"), "-U", path], check=True, capture_output=True)
    (certs := etc / "mosquitto/certs").mkdir()
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout broker.key"
    request += " -addext subjectAltName=DNS:localhost -out broker.pem"
    subprocess.run(
        [program("openssl"), *request.split()], cwd=certs, check=True, capture_output=True
    )
    machine.write("etc/faultd/ca.pem", (certs / "broker.pem").read_text())


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("machine"))
    install(machine)
    with machine:
        started = machine.run("systemctl", "start", "mosquitto", *UNITS)
        assert started.returncode == 0, started.stderr + machine.logs()
        yield machine


def metrics(machine):
    return machine.run(program("curl"), "-s", "http://127.0.0.1:21469/metrics").stdout


def shown(machine, unit, name):
    return machine.run("systemctl", "show", "--value", "-p", name, unit).stdout.strip()


def test_confined_and_with_their_credentials_all_three_do_their_work(machine):
    wait_until(lambda: "\nfaultd_probe_rtt_seconds{" in metrics(machine), "round trip")
    line = "<189>7: ams: %LINK-3-UPDOWN: Interface Gi0/1, changed state to up"
    machine.run("bash", "-c", "cat > /dev/udp/127.0.0.1/5514", input=line)
    wait_until(lambda: "'faultd/devices/syslog'" in machine.logs(), "report")
    assert "Denied" not in machine.logs()
    for unit in UNITS:
        status = machine.run("cat", f"/proc/{shown(machine, unit, 'MainPID')}/status").stdout
        assert "Uid:\t0\t" not in status
        assert "CapBnd:\t0000000000000000" in status and "Seccomp:\t2" in status
        assert shown(machine, unit, "NRestarts") == "0"


def test_a_wrong_file_fails_the_reload_and_shows_in_the_metric(machine):
    process = shown(machine, "faultd", "MainPID")
    machine.write("etc/faultd/topology.yaml", TOPOLOGY.replace("ends", "end"))
    assert machine.run("systemctl", "reload", "faultd").returncode != 0
    wait_until(
        lambda: "\nfaultd_config_last_reload_successful 0" in metrics(machine), "failed reload"
    )
    machine.write("etc/faultd/topology.yaml", TOPOLOGY)
    assert machine.run("systemctl", "reload", "faultd", "faultd-agent").returncode == 0
    wait_until(lambda: "\nfaultd_config_last_reload_successful 1" in metrics(machine), "reload")
    assert shown(machine, "faultd", "MainPID") == process


def test_they_stop_cleanly_and_the_daemon_leaves_its_state(machine):
    try:
        assert machine.run("systemctl", "stop", *UNITS).returncode == 0
        assert [shown(machine, unit, "Result") for unit in UNITS] == ["success"] * 3
        assert (machine.root / "var/lib/faultd/state.db").exists()
    finally:
        assert machine.run("systemctl", "start", *UNITS).returncode == 0


def test_with_one_capability_syslog_takes_port_514(machine):
    settings = "[Service]\nEnvironment=FAULTD_LISTEN=514\n"
    for key in ("CapabilityBoundingSet", "AmbientCapabilities"):
        settings += f"{key}=CAP_NET_BIND_SERVICE\n"
    edit = machine.write(
        "etc/systemd/system/faultd-syslog.service.d/a.conf", f"[Service]\n{settings}"
    )
    try:
        machine.run("systemctl", "daemon-reload")
        assert machine.run("systemctl", "restart", "faultd-syslog").returncode == 0
        assert '"127.0.0.1:514"' in machine.logs()
    finally:
        edit.unlink()
        machine.run("systemctl", "daemon-reload")
        machine.run("systemctl", "restart", "faultd-syslog")
