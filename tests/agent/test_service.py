"""`faultd agent` as a process, on a real broker."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from faultd.agent.runner import PROBERS
from faultd.agent.settings import AgentSettings
from faultd.transport.settings import VersionedSettings
from tests.support.asker import Asker
from tests.support.processes import FAULTD, Process, faultd, wait_until


@pytest.fixture
def asker(mosquitto):
    with Asker(mosquitto.url) as asker:
        yield asker


@pytest.fixture
def target():
    with socket.create_server(("127.0.0.1", 0), backlog=1000) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def config(tmp_path, mosquitto):
    path = tmp_path / "agent.yaml"
    path.write_text(f"version: 1\nid: 010\nbroker: {mosquitto.url}\nallow: [127.0.0.1]\n")
    return path


def agent_with(config, **options):
    return Process([*FAULTD, "agent", "--config", config], config.with_suffix(".log"), **options)


def test_it_announces_itself_and_leaves_a_will_or_a_farewell(config, asker):
    with agent_with(config) as agent:
        asker.wait_for_state("010", "online")
        agent.kill()
        asker.wait_for_state("010", "lost")
        agent.start()
        asker.wait_for_state("010", "online")
        assert agent.stop() == 0
        asker.wait_for_state("010", "offline")


def test_it_comes_back_with_the_broker(config, mosquitto, target):
    mosquitto.kill()
    with agent_with(config) as agent:
        wait_until(lambda: "waiting for the broker" in agent.log, "attempt to connect")
        for _ in range(2):
            mosquitto.start()
            with Asker(mosquitto.url) as asker:
                asker.wait_for_state("010", "online")
                assert asker.ask("010", "tcp", target, timeout_s=20)["received"] == 5
            mosquitto.kill()


def test_bad_requests_get_errors_and_cost_no_other(config, asker, target):
    good = {"kind": "tcp", "target": target, "params": {"timeout_s": 20}}
    retained = good | {"request": "old", "probe": "p", "count": 1}
    asker.publish("faultd/requests/010", json.dumps([retained]), retain=True)
    with agent_with(config) as agent:
        asker.wait_for_state("010", "online")
        for payload in (b"\xff", b"[" * 5000, b"[7]"):
            asker.publish("faultd/requests/010", payload)
        wrong = [{"count": 0}, {"count": "many"}, {"params": []}, {"target": "127.0.0.2:9"}]
        *errors, result = asker.ask_all("010", [*(good | each for each in wrong), good])
        assert [set(error) - {"time"} for error in errors] == [{"probe", "request", "error"}] * 4
        assert result["received"] == 5
        answers = asker.heard("faultd/results/010")
        assert [a["error"][:9] for a in answers if "request" not in a] == ["malformed"] * 3
        assert "old" not in [answer.get("request") for answer in answers]
        assert "Traceback" not in agent.log


def test_a_slow_probe_holds_back_neither_a_quick_one_nor_the_exit(config, asker, target):
    slow = {"request": "slow", "probe": "p", "count": 1, "kind": "http", "target": target}
    with agent_with(config) as agent:
        asker.wait_for_state("010", "online")
        asker.publish("faultd/requests/010", json.dumps([slow | {"params": {"timeout_s": 30}}]))
        asker.ask("010", "tcp", target)
        assert len(asker.heard("faultd/results/010")) == 1
        assert agent.stop() == 0


def test_sighup_reloads_the_allow_list_or_nothing(config, asker, target):
    text = config.read_text()
    config.write_text(text.replace("[127.0.0.1]", "[127.0.0.2]"))
    with agent_with(config) as agent:
        asker.wait_for_state("010", "online")
        for wanted, logged, is_refused in [
            (text + "alow: []", "did you mean 'allow'", True),
            (text + "prefix: other", "prefix needs a restart", True),
            (text, '"reloaded"', False),
        ]:
            config.write_text(wanted)
            agent.popen.send_signal(signal.SIGHUP)
            wait_until(lambda logged=logged: logged in agent.log, logged)
            assert ("error" in asker.ask("010", "tcp", target)) == is_refused


def test_it_tells_systemd_that_it_is_ready_and_alive_without_a_broker(config, mosquitto):
    mosquitto.kill()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")  # an abstract address of the kernel's choosing
        systemd.settimeout(60)
        address = "@" + systemd.getsockname()[1:].decode()
        variables = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "1000000"}
        with agent_with(config, env=os.environ | variables):
            said = [systemd.recv(100) for _ in range(3)]
    assert said == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]


@pytest.mark.parametrize(
    ("settings", "flags", "words"),
    [
        ("", [], "may probe nothing; pass --allow"),
        ("", ["--allow", "127.0.0.1/8"], "--allow"),
        ("allow: [127.0.0.1]\nmax_cont: 3", [], "line 2"),
        ("version: 2", [], "upgrade faultd"),
        ("allow: '::1'", ["--id", "a/b"], "cannot hold '/'"),
        ("allow: '::1'\necho_listen: here", [], "must be an address of this host"),
        ("allow: '::1'\nprobe_ca_file: agent.yaml", [], "cannot be read as PEM"),
        ("topology: topology.yaml", ["--id", "ams1"], "did you mean 'ams-1'"),
    ],
)
def test_wrong_settings_exit_2_with_the_cause(tmp_path, settings, flags, words):
    (tmp_path / "agent.yaml").write_text(settings)
    (tmp_path / "topology.yaml").write_text("probes: [{id: p, agent: ams-1, path: [x]}]")
    done = faultd("agent", "--config", tmp_path / "agent.yaml", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_it_imports_no_numerical_library():
    code = "import sys, faultd.cli.agent; print({'scipy', 'numpy', 'networkx'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_check_lists_what_is_allowed():
    done = faultd("agent", "--check", "--allow", "127.0.0.0/30, a.test:443", "--allow", "a.test:80")
    assert [" ".join(line.split()) for line in done.stdout.splitlines()[1:]] == [
        "127.0.0.0/30 ICMP, any port",
        "a.test ICMP, port 80, port 443",
    ]


def test_the_manual_lists_every_setting_and_kind():
    manual = (Path(__file__).parents[2] / "docs" / "agent.md").read_text()
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", manual, re.M))
    own = AgentSettings.model_fields.keys() - VersionedSettings.model_fields.keys()
    assert {*own, *PROBERS} <= set(re.findall(r"`(\w+)`", first_cells))
