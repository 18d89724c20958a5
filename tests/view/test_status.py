import json

import pytest

from faultd.protocol.results import Rejection
from faultd.service.intake.intake import Refusals
from tests.support.daemon import DaemonProcess
from tests.support.processes import FAULTD, Process, faultd, free_port, wait_until
from tests.support.served import Served
from tests.view.networks import BUSY_LINK, GEANT_FILE, HOSTILE, hostile, ring


def test_text_has_the_sentence_faults_suspects_and_agents(incident):
    done = faultd("status", "--url", f"{incident.url}/#component=DE")
    lines = [line.split() for line in done.stdout.splitlines()]
    assert (done.returncode, lines[0]) == (0, ["Link", BUSY_LINK, "is", "down."])
    assert [BUSY_LINK, "down", ">99%"] in [line[:3] for line in lines]
    assert [BUSY_LINK, "link", ">99%", "1"] in lines
    assert ["be-1", "online", "36"] in lines


def test_json_is_the_status_with_the_agents(incident):
    done = faultd("status", "--json", "--url", incident.address)
    assert json.loads(done.stdout) == incident.api("status") | incident.api("agents")


def test_hostile_ids_stay_text():
    with Served(hostile(graph=False)) as served:
        served.break_component(HOSTILE)
        first, *rest = faultd("status", "--url", served.url).stdout.split("\n")
    assert r"\n\x1b[2J" in first
    assert first.endswith("is down.")
    assert "".join(rest).isprintable()


def test_a_refusal_is_short_plain_text_without_a_target_s_secrets():
    target = "https://me:hunter2@shop.example:8443/hunter2?token='hunter2"
    detail = f"no probe to '{target}' \x1b[2J" + "x" * 10**6
    with Served(ring()) as served:
        assert "refused" not in faultd("status", "--url", served.url).stdout
        served.refusals = Refusals(1234, Rejection("unknown_probe", detail), "t/\x1b", 0)
        text = faultd("status", "--url", served.url).stdout
    assert "1,234 results refused" in text
    assert r"unknown_probe: no probe to 'https://shop.example:8443/...' \x1b[2Jxxx" in text
    assert ("hunter2" in text, "\x1b" in text, len(text) < 1000) == (False, False, True)


def test_watch_follows_changes_and_outlasts_the_daemon(tmp_path):
    with Served(ring()) as served:
        command = [*FAULTD, "status", "--watch", "--url", served.url]
        with Process(command, tmp_path / "watch.log") as watch:
            wait_until(lambda: "Nothing is broken." in watch.log, "first report")
            served.stop()
            wait_until(lambda: "no answer from" in watch.log, "word of the absence")
            served.break_component("a--b")
            served.start()
            wait_until(lambda: "Link a--b is down." in watch.log, "word of the fault")
            assert "Traceback" not in watch.log


def test_a_password_is_sent(tmp_path):
    password = tmp_path / "password"
    password.write_text("pässword\n", encoding="utf-8")
    with DaemonProcess(tmp_path, GEANT_FILE, http_password_file=password) as daemon:
        daemon.wait_connected()
        refused = faultd("status", "--url", daemon.url)
        assert (refused.returncode, "--password-file" in refused.stderr) == (1, True)
        assert (
            "components watched"
            in faultd("status", "--url", daemon.url, "--password-file", password).stdout
        )


def test_an_absent_daemon_or_another_server_is_one_line(incident):
    absent = faultd("status", "--url", f"127.0.0.1:{free_port()}")
    other = faultd("status", "--url", f"{incident.url}/elsewhere")
    assert [(done.returncode, done.stderr.count("\n")) for done in (absent, other)] == [(1, 1)] * 2
    assert "Is the daemon running?" in absent.stderr


@pytest.mark.parametrize(
    "url", ["mqtt://127.0.0.1", "http://", "127.0.0.1:port", "http://me:hunter2@127.0.0.1", "[::1"]
)
def test_a_wrong_url_is_bad_input(url):
    done = faultd("status", "--url", url)
    assert (done.returncode, done.stderr[:14]) == (2, "faultd: --url:")
    assert "hunter2" not in done.stderr
