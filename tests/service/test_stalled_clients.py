"""HTTP clients that connect and then say nothing, or only half of a request."""

import resource
import socket
import ssl
from contextlib import ExitStack
from urllib.request import urlopen

import psutil
import pytest

from faultd.service.web.connections import MOST_CONNECTIONS
from tests.service.test_security import issue
from tests.support.daemon import DaemonProcess
from tests.support.site import RING

CLIENTS = 1100
HALVES = (b"", b"GET /metrics HTTP/1.1\r\nHo", b"GET /-/healthy HTTP/1.1\r\nHost: x\r\n\r\nGET /")


@pytest.fixture(autouse=True)
def _room_for_the_clients():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * CLIENTS), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.parametrize("with_tls", [False, True])
def test_scrapes_and_saves_go_on_and_the_log_stays_short(tmp_path, mosquitto, with_tls):
    daemon = DaemonProcess(tmp_path, RING, mosquitto.url, state_dir=tmp_path / "state")
    if with_tls:
        issue(tmp_path, "ca", by=None)
        issue(tmp_path, "http")
        daemon.configure(http_cert_file=tmp_path / "http.pem", http_key_file=tmp_path / "http.key")
        trust = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        url = f"https://{daemon.address}"
        daemon.get = lambda path: urlopen(url + path, timeout=30, context=trust).read().decode()
    with daemon, ExitStack() as clients:
        daemon.wait_connected()
        resource.prlimit(daemon.popen.pid, resource.RLIMIT_NOFILE, (1024, 1024))
        for number in range(CLIENTS):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
            client.sendall(b"" if with_tls else HALVES[number % len(HALVES)])
        assert daemon.total("faultd_http_connections") <= MOST_CONNECTIONS
        assert psutil.Process(daemon.popen.pid).num_fds() < MOST_CONNECTIONS + 100
        daemon.wait_for_save()
        assert daemon.total("faultd_state_last_save_successful") == 1
        client.settimeout(60)
        assert client.recv(100) == b""  # the last one, for which nobody made way, is timed out
    assert len(daemon.logged("too many HTTP clients")) == 1
    assert len(daemon.log.splitlines()) < 20
