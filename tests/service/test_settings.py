import argparse
import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultd.cli import run
from faultd.cli.main import main
from faultd.cli.setting_flags import Given, validated
from faultd.errors import InputError
from faultd.service.settings import NEED_RESTART, Settings

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def clean_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("FAULTD_") or name == "STATE_DIRECTORY":
            monkeypatch.delenv(name)


def settings_of(*words):
    parser = argparse.ArgumentParser()
    run.configure(parser)
    return run.read_settings(parser.parse_args(words))


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    Path("f.yaml").write_text("interval: 1\nmax_rate: 1\nsuspects_shown: 1\n")
    for name, value in {"CONFIG": "f.yaml", "INTERVAL": "2", "MAX_RATE": "2"}.items():
        monkeypatch.setenv(f"FAULTD_{name}", value)
    policy = settings_of("--interval", "3").policy
    assert (policy.interval_s, policy.max_rate_per_s, policy.suspects_shown) == (3, 2, 1)


def test_a_variable_holds_a_list_or_a_mapping(monkeypatch):
    monkeypatch.setenv("FAULTD_TELEGRAF_TOPICS", "a/#, b/+")
    monkeypatch.setenv("FAULTD_DIAGNOSIS", '{"likelihood": "bound"}')
    monkeypatch.setenv("FAULTD_VERSION", "0.1.0")  # as container images set it
    monkeypatch.setenv("FAULTD_LOG_LEVEL", "DEBUG")
    settings = settings_of()
    assert settings.log_level == "debug"
    assert settings.telegraf_topics == ("a/#", "b/+")
    assert settings.policy.method.likelihood == "bound"


def test_paths_in_the_file_start_at_the_file(monkeypatch):
    Path("etc").mkdir()
    Path("etc/f.yaml").write_text("topology: t.yaml\nmodels: {lan: lan.json}\nrecord_file: /r\n")
    settings = settings_of("--config", "etc/f.yaml", "--state-dir", "state")
    assert (settings.topology, settings.state_dir) == (Path("etc/t.yaml"), Path("state"))
    assert (settings.models, settings.record_file) == ({"lan": Path("etc/lan.json")}, Path("/r"))


def test_state_is_kept_only_where_someone_says(monkeypatch):
    assert settings_of().state_dir is None
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/faultd")
    assert settings_of().state_dir == Path("/var/lib/faultd")
    assert settings_of("--state-dir", "here").state_dir == Path("here")


@pytest.mark.parametrize(
    ("typed", "endpoint"),
    [
        ("broker.example", "mqtt://broker.example:1883"),
        ("MQTTS://Broker.Example/", "mqtts://broker.example:8883"),
        ("tcp://user:secret@[::1]:99", "mqtt://[::1]:99"),
    ],
)
def test_brokers_as_people_type_them(typed, endpoint):
    settings = settings_of("--broker", typed)
    assert str(settings.endpoint) == endpoint
    assert "secret" not in repr(settings)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("version: 2\nnovelty: 1\n", [], "f.yaml, line 1: version: 2 is newer"),
        ("interval: 1\nmaxrate: 5\n", [], "line 2: maxrate: unknown key 'maxrate'; did you mean"),
        ("version: 1\ninterval: 10s\n", [], "f.yaml, line 2: interval: should be a number"),
        ("interval: .nan", [], "interval: should be a"),
        ("listen: localhost", [], "listen: must be HOST:PORT"),
        ("prefix: a/#", [], "prefix: must be the start of a topic"),
        ("telegraf_topics: [a/#/b]", [], "telegraf_topics[0]: must be an MQTT topic filter"),
        ("telegraf_topics: ['#']", [], "also matches faultd's own topics"),
        ("telegraf_topics: [faultd/results/t/+]", [], "also matches faultd's own topics"),
        ("telegraf_topics: [+/traces/+]", [], "also matches faultd's own topics"),
        ("telegraf_topics: [+/devices/#]", [], "also matches faultd's own topics"),
        ("diagnosis: {likelihood: bund}", [], "did you mean 'bound'"),
        ("diagnosis: {likelyhood: bound}", [], "did you mean 'likelihood'"),
        ("broker: mqtt://user:secret@host:port", [], "broker: has a wrong host or port"),
        ("broker_password: secret", [], "did you mean 'broker_password_file'"),
        ("broker: mqtt://h\nbroker_ca_file: ca.pem", [], "need TLS"),
        ("http_username: ops", [], "http_username needs http_password_file"),
        ("- a list", [], "f.yaml: should be keys with values"),
        ("", [], "no topology is named"),
        ("", ["--interval", "0"], "--interval: should be greater than 0"),
        ("", ["--broker", "http://user:secret@h"], "--broker: must be mqtt://"),
        ("topology: absent.yaml", [], "absent.yaml: cannot be read"),
        ("topology: t.json", [], "probe 'p' names the model 'lan'"),
        ("topology: t.json\nmodels: {lan: t.json}", [], "t.json"),
    ],
)
def test_a_wrong_setting_exits_2_with_its_place(capsys, text, flags, message):
    Path("f.yaml").write_text(text)
    probe = {"id": "p", "path": ["c"], "model": "lan"}
    Path("t.json").write_text(json.dumps({"version": 1, "probes": [probe]}))
    assert main(["run", "--config", "f.yaml", "--check", *flags]) == 2
    said = capsys.readouterr().err
    assert message in said
    assert "secret" not in said


@given(
    st.sampled_from(["broker", "listen", "prefix", "telegraf_topics", "models", "diagnosis"]),
    st.lists(st.sampled_from(["mqtt://", "::1", "99999", "²", *'[]{}":/@.#+%, a1\0é'])).map(
        "".join
    ),
)
def test_any_text_is_a_usable_setting_or_a_message(name, text):
    try:
        settings = validated(Settings, {name: Given(text, "here")})
    except InputError as problem:
        assert name in str(problem) or str(problem).startswith("here: ")
    else:
        assert 0 < settings.endpoint.port < 2**16
        assert 0 <= settings.http_address.port < 2**16
        assert (settings.endpoint.host + settings.http_address.host).isprintable()


def reference_row(name, field):
    default = field.default
    shown = f"`{default:g}`" if isinstance(default, int | float) else f"`{default}`"
    shown = shown if isinstance(default, str | int | float) else ""
    applied = "restart" if name in NEED_RESTART else "reload"
    return f"| `{name}` | {shown} | {applied} | {field.description} |".replace("|  |", "| |")


def test_the_reference_has_every_setting_as_the_code_has_it():
    page = (ROOT / "docs/reference/settings.md").read_text()
    rows = re.findall(r"(?m)^\| `\w+` \|.*\| (?:reload|restart) \|.*$", page)
    assert sorted(rows) == sorted(reference_row(*item) for item in Settings.model_fields.items())


def test_the_shipped_example_is_valid():
    settings = settings_of("--config", str(ROOT / "systemd/faultd.yaml"))
    assert settings.endpoint.tls
