"""The shipped Mosquitto files on a real broker, and HTTP behind TLS and a password."""

import base64
import re
import ssl
import subprocess
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import psutil
import pytest

from tests.support.broker import Mosquitto
from tests.support.daemon import DaemonProcess
from tests.support.processes import program, wait_until
from tests.support.site import RING, Client

SHIPPED = Path(__file__).parents[2] / "deploy" / "mosquitto"
PASSWORD = "correct horse ü"
RESULT = {"probe": "a>b", "ok": True}


def issue(folder, name, *, by="ca", host="127.0.0.1"):
    words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name}"
    words += f" -keyout {name}.key -out {name}.pem"
    if by:
        words += f" -CA {by}.pem -CAkey {by}.key -addext subjectAltName=IP:{host}"
        words += " -addext basicConstraints=CA:FALSE"
    subprocess.run(
        [program("openssl"), *words.split()], cwd=folder, check=True, capture_output=True
    )


@pytest.fixture
def keys(tmp_path):
    issue(tmp_path, "ca", by=None)
    for name in ("broker", "faultd"):
        issue(tmp_path, name)
    (tmp_path / "password").write_text(PASSWORD + "\r\n")
    (tmp_path / "faultd.passwords").touch()
    for user in ("faultd", "faultd-events", "faultd-syslog", "a", "b"):
        command = [program("mosquitto_passwd"), "-b", tmp_path / "faultd.passwords", user, PASSWORD]
        subprocess.run(command, check=True, capture_output=True)
    return tmp_path


def shipped_broker(keys, *, client_certificates=False):
    """Only the paths and the listener's address differ from the shipped file."""
    text = (SHIPPED / "faultd.conf").read_text().replace("listener 8883", "")
    text = text.replace("/etc/mosquitto/faultd.acl", str(SHIPPED / "faultd.acl"))
    text = re.sub(r"/etc/mosquitto/(\w+/)?", f"{keys}/", text)
    broker = Mosquitto(keys, re.sub(r"(?m)^#(?=\w)", "", text) if client_certificates else text)
    broker.url = broker.url.replace("mqtt:", "mqtts:")
    return broker


def client_as(user, keys, broker, *topics):
    def log_in(client):
        client.username_pw_set(user, PASSWORD)
        client.tls_set(str(keys / "ca.pem"))

    return Client(broker.url, *topics, prepare=log_in)


def daemon_with_password(keys, broker, **settings):
    usual = {
        "broker_ca_file": "ca.pem",
        "broker_username": "faultd",
        "broker_password_file": "password",
        "interval": 0.2,
        "request_timeout_s": 1,
        "log_level": "debug",
    }
    return DaemonProcess(keys, RING, broker.url, **usual | settings)


def test_under_the_shipped_acl_an_agent_has_only_its_own_topics(keys):
    with (
        shipped_broker(keys) as broker,
        client_as("a", keys, broker, "#") as agent,
        client_as("b", keys, broker, "faultd/requests/b") as other,
        client_as("faultd", keys, broker, "#") as witness,
        client_as("faultd-events", keys, broker, "#") as events,
        daemon_with_password(keys, broker) as daemon,
    ):
        daemon.wait_connected()
        forged = ["results/b", "agents/b", "traces/b", "requests/b", "requests/a", "events"]
        forged += ["devices/a", "routes"]
        for topic in [*forged, "replicas/a", "agents/a", "traces/a", "results/a"]:
            agent.publish(f"faultd/{topic}", RESULT)
        daemon.wait_for_total("faultd_results_total", 1)
        wait_until(lambda: any(m.topic == "faultd/results/a" for m in witness.messages), "result")
        got_through = {m.topic for m in witness.messages if b'"ok"' in m.payload}
        assert got_through == {"faultd/agents/a", "faultd/traces/a", "faultd/results/a"}

        other.publish("faultd/results/b", RESULT | {"probe": "b>a"})
        wait_until(lambda: other.messages and agent.messages, "requests")
        assert {message.topic for message in agent.messages} == {"faultd/requests/a"}
        for reader in (agent, other, events):
            assert not [message for message in reader.messages if b'"ok"' in message.payload]
        assert not daemon.logged("replicas cannot find each other")
        assert "horse" not in daemon.log + daemon.get("/metrics")


def test_under_the_shipped_acl_the_daemon_hears_devices_and_tells_of_routes(keys):
    with (
        shipped_broker(keys) as broker,
        client_as("faultd", keys, broker, "#") as daemon,
        client_as("faultd-events", keys, broker, "#") as events,
        client_as("faultd-syslog", keys, broker) as syslog,
    ):
        daemon.publish("faultd/requests/a", {})
        daemon.publish("faultd/routes", {})
        wait_until(lambda: events.messages, "route")
        syslog.publish("faultd/results/a", RESULT)
        syslog.publish("faultd/devices/syslog", {})
        wait_until(lambda: daemon.messages, "report")
        assert [message.topic for message in daemon.messages] == ["faultd/devices/syslog"]
        assert [message.topic for message in events.messages] == ["faultd/routes"]


def test_a_client_certificate_is_the_identity(keys):
    with shipped_broker(keys, client_certificates=True) as broker:
        with daemon_with_password(keys, broker, broker_keepalive_s=2) as daemon:
            daemon.wait(lambda: daemon.logged("waiting for the broker"), "refusal")
            assert daemon.total("faultd_mqtt_connected") == 0
        certificate = {"broker_cert_file": "faultd.pem", "broker_key_file": "faultd.key"}
        with DaemonProcess(
            keys, RING, broker.url, broker_ca_file="ca.pem", **certificate
        ) as daemon:
            daemon.wait_connected()
            assert not daemon.logged("replicas cannot find each other")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda keys: issue(keys, "ca", by=None), "certificate verify failed"),
        (lambda keys: issue(keys, "broker", host="127.0.0.2"), "IP address mismatch"),
        (lambda keys: (keys / "password").write_text("wrong horse"), "Not authorized"),
    ],
)
def test_a_refusal_is_logged_with_its_cause(keys, spoil, cause):
    spoil(keys)
    with shipped_broker(keys) as broker, daemon_with_password(keys, broker) as daemon:
        (entry, *_) = daemon.wait(lambda: daemon.logged("waiting for the broker"), "refusal")
        assert cause in entry["problem"]
        assert daemon.total("faultd_mqtt_connected") == 0
        assert "horse" not in daemon.log


def test_a_password_in_the_url_works_and_is_not_logged(keys):
    with shipped_broker(keys) as broker:
        url = broker.url.replace("//", "//faultd:correct%20horse%20%C3%BC@")
        with DaemonProcess(keys, RING, url, broker_ca_file="ca.pem", log_level="debug") as daemon:
            daemon.wait_connected()
            assert "horse" not in daemon.log


def test_http_behind_tls_and_a_password_that_a_reload_renews(keys, mosquitto):
    def status(path, pair=None):
        headers = {"Authorization": b"Basic " + base64.b64encode(pair.encode())} if pair else {}
        request = Request(f"https://{daemon.address}{path}", headers=headers)
        context = ssl.create_default_context(cafile=keys / "ca.pem")
        try:
            with urlopen(request, context=context, timeout=30) as reply:
                return reply.status
        except HTTPError as refusal:
            return refusal.code

    tls = {"http_cert_file": "faultd.pem", "http_key_file": "faultd.key"}
    with DaemonProcess(keys, RING, mosquitto.url, http_password_file="password", **tls) as daemon:
        daemon.wait(lambda: status("/-/ready") == 200, "readiness")
        for path in ("/", "/metrics", "/api/v1/faults", "/-/ready/../metrics"):
            pairs = (None, "faultd:", "faultd:wrong", f"other:{PASSWORD}")
            assert {status(path, pair) for pair in pairs} == {401}
        assert status("/metrics", f"faultd:{PASSWORD}") == 200

        issue(keys, "ca", by=None)
        issue(keys, "faultd")
        (keys / "password").write_text("renewed")
        assert daemon.reload()
        assert status("/metrics", f"faultd:{PASSWORD}") == 401
        assert status("/metrics", "faultd:renewed") == 200


def test_everything_listens_on_loopback_unless_told_otherwise(tmp_path):
    with DaemonProcess(tmp_path, RING, listen=":0") as daemon:
        daemon.wait(lambda: daemon.logged("started"), "start")
        sockets = psutil.Process(daemon.popen.pid).net_connections()
        assert [s.laddr.ip for s in sockets if s.status == "LISTEN"] == ["127.0.0.1"] * 2
