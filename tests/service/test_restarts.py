"""Nothing is lost across a restart, at the default settings."""

import resource
import socket
import time

import pytest
from playwright.sync_api import expect

from faultd.service.state.directory import usual_directory
from tests.support.broker import Cable
from tests.support.browser import chromium
from tests.support.checks import Checks, Replica
from tests.support.daemon import DaemonProcess
from tests.support.processes import FAULTD, Process, faultd, free_port
from tests.support.receiver import SECRET, Webhook


def test_each_topology_file_prefix_and_replica_has_a_directory_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", "relative/and/so/ignored")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    one, other = tmp_path / "a" / "net.yaml", tmp_path / "b" / "net.yaml"
    with (
        usual_directory(one, "faultd") as first,
        usual_directory(one, "faultd") as replica,
        usual_directory(one, "faultd/us") as region,
        usual_directory(other, "faultd") as elsewhere,
    ):
        folders = {first, replica, region, elsewhere}
    assert (len(folders), {f.parent for f in folders}) == (4, {tmp_path / ".local/state/faultd"})
    with usual_directory(one.relative_to(tmp_path), "faultd") as again:
        assert again == first


def test_a_result_a_window_and_a_note_outlive_a_kill_and_a_wrong_clock(tmp_path, mosquitto):
    daemon = Replica(tmp_path, mosquitto.url)
    with Checks(mosquitto.url) as checks:
        with daemon:
            daemon.wait_connected()
            checks.report("billing", ok=True)
            checks.report("mail", ok=False)
            daemon.wait_for_faults("mail")
            mail = daemon.api("status")["faults"][0]["id"]
            daemon.api(f"incident/notes?id={mail}", {"text": "Ticket 7", "acknowledge": True})
            window = daemon.api("maintenance", {"components": ["shop"], "end": time.time() + 3600})
            daemon.set_clock(2 * 365 * 86_400)
        checks.report("billing", ok=False)
        checks.report("mail", ok=True)
        with daemon:
            daemon.wait_for_faults("billing")
            assert daemon.api("maintenance")["windows"] == [window]
            past = daemon.api(f"incident?id={mail}")
            assert past["notes"][0]["text"] == "Ticket 7"
            assert 0 < past["closed"] - past["started"] < 600
            assert "ahead" in daemon.troubles()["clock_stepped"]


def test_an_event_that_the_broker_never_took_comes_after_the_crash(tmp_path, mosquitto):
    with Cable(mosquitto.port) as cable, Checks(mosquitto.url) as checks:
        daemon = Replica(tmp_path, cable.url)
        with daemon:
            daemon.wait_connected()
            cable.breaks_at = b"faultd/events"
            checks.report("mail", ok=False)
            daemon.wait(lambda: cable.is_cut, "event")
            daemon.wait_for_save()
        assert checks.events == []
        cable.is_cut, cable.breaks_at = False, None
        with daemon:
            (event, *_) = daemon.wait(lambda: checks.events, "event")
    assert (event["type"], event["component"]) == ("opened", "mail")


def test_what_cannot_be_saved_is_refused_and_the_status_says_why(tmp_path):
    with Replica(tmp_path, None, f"http://127.0.0.1:{free_port()}/{SECRET}") as daemon:
        daemon.wait_connected()
        with Checks(daemon.broker) as checks:
            checks.report("mail", ok=False)
        daemon.wait_for_faults("mail")
        daemon.config_path.write_text(f"notify: [https://example.net/{SECRET}\nlisten: :")
        assert not daemon.reload()
        client = ("--url", daemon.url, "--operator-token-file", daemon.token_file)
        usual = resource.prlimit(daemon.popen.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.popen.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
        for command in (("maintenance", "shop", "--for", "1h"), ("ack", "mail")):
            done = faultd(*command, *client)
            assert (done.returncode, "nothing has changed" in done.stderr) == (1, True)
        daemon.wait(lambda: len(daemon.troubles()) == 3, "every trouble")
        status = faultd("status", "--url", daemon.url).stdout
        for words in ("cannot save its state", "last reload failed", "webhook-1 are waiting"):
            assert words in status

        with chromium() as browser:
            (page := browser.new_page()).goto(daemon.url)
            expect(page.locator(".trouble")).to_have_text(
                list(daemon.troubles().values()), timeout=60_000
            )

        resource.prlimit(daemon.popen.pid, resource.RLIMIT_FSIZE, usual)
        daemon.wait(lambda: "saves_fail" not in daemon.troubles(), "save")
        assert daemon.api("maintenance?past=1")["windows"] == []
        assert not daemon.api("status")["faults"][0]["acknowledged"]
        with socket.create_connection(("127.0.0.1", daemon.port)) as garbled:
            garbled.sendall(f"GET / HTTP/1.1\r\nAuthorization: Bearer {SECRET}\0\r\n\r\n".encode())
            assert b" 400 " in garbled.recv(100)
    assert SECRET not in daemon.log + status


def test_without_a_home_it_runs_and_says_that_it_keeps_nothing(tmp_path):
    with Replica(tmp_path, None, env={"XDG_STATE_HOME": "", "HOME": "/dev/null"}) as daemon:
        daemon.wait_connected()
        assert "name a folder with --state-dir" in daemon.troubles()["saves_fail"]
        plan = {"components": ["shop"], "end": time.time() + 3600}
        assert daemon.api("maintenance", plan)["status"] == 507


@pytest.mark.parametrize("broker", ["embedded", "mosquitto"])
def test_the_real_agent_goes_on_across_a_restart_of_the_daemon(tmp_path, request, broker):
    url = request.getfixturevalue(broker).url if broker == "mosquitto" else None
    with socket.create_server(("127.0.0.1", 0), backlog=1000) as service:
        target = f"127.0.0.1:{service.getsockname()[1]}"
        probe = {"id": "p", "agent": "a", "kind": "tcp", "target": target, "path": ["shop"]}
        topology = {"version": 1, "components": [{"id": "shop"}], "probes": [probe]}
        daemon = DaemonProcess(tmp_path, topology, url, interval=1)
        words = ("agent", "--id", "a", "--broker", daemon.broker, "--allow", "127.0.0.1")
        with Process([*FAULTD, *words], tmp_path / "agent.log"):
            with daemon:
                daemon.wait_for_total("faultd_results_total", 2)
                daemon.wait_for_save()
            with daemon:
                daemon.wait_for_total("faultd_results_total", 2)
                assert (daemon.faults(), daemon.total("faultd_agent_up")) == ([], 1)
                service.close()
                daemon.wait_for_faults("shop")


def test_a_replica_that_starts_first_knows_what_it_has_missed(tmp_path, mosquitto):
    with Webhook() as webhook, Checks(mosquitto.url) as checks:
        a, b = (Replica(tmp_path / name, mosquitto.url, webhook.url) for name in "ab")
        with a:
            a.wait_connected()
            for service in ("mail", "wiki"):
                checks.report(service, ok=False)
            a.wait(lambda: len(webhook.story) == 2, "pages")
            checks.report("wiki", ok=True)
            a.wait(lambda: len(webhook.story) == 3, "resolution")
            mail = a.api("status")["faults"][0]["id"]
            a.api(f"incident/notes?id={mail}", {"acknowledge": True})
            history = a.history()
            assert a.stop() == 0
        with b:
            b.wait_for_faults("mail")
            assert b.history() == history
            with a:
                a.wait_for_total("faultd_replicas", 2)
                b.kill()
                a.wait_for_total("faultd_leader", 1)
                assert (a.history(), len(webhook.story)) == (history, 3)
                checks.report("mail", ok=True)
                a.wait(lambda: len(webhook.story) == 4, "resolution")
    assert [m["type"] for m in webhook.messages if m["fault"] == mail] == ["opened", "closed"]


def test_two_replicas_that_each_opened_a_fault_make_one_of_them(tmp_path, mosquitto):
    with Webhook() as webhook, Checks(mosquitto.url) as checks:
        a, b = (Replica(tmp_path / name, mosquitto.url, webhook.url) for name in "ab")
        for pages, daemon in enumerate((a, b), 1):
            checks.publish("faultd/replicas/@handover", b"", retain=True)  # as a new broker has it
            with daemon:
                daemon.wait_connected()
                checks.report("mail", ok=False)
                daemon.wait(lambda pages=pages: len(webhook.story) == pages, "page")
                fault = webhook.messages[-1]["fault"]
                daemon.api(f"incident/notes?id={fault}", {"text": f"Seen {pages}"})
                assert daemon.stop() == 0
        older, twin = (message["fault"] for message in webhook.messages)
        with b:
            b.wait_connected()
            with a:
                b.wait(lambda: [f["id"] for f in b.api("status")["faults"]] == [older], "merging")
                a.wait(lambda: a.history() == b.history(), "agreement")
                notes = a.api(f"incident?id={older}")["notes"]
                assert [note["text"] for note in notes] == ["Seen 1", "Seen 2"]
                assert len(webhook.messages) == 2
                checks.report("mail", ok=True)
                b.wait(lambda: len(webhook.story) == 4, "resolutions")
                b.wait(lambda: len(checks.events) == 4, "events")
        for told in (webhook.messages, checks.events):
            assert {each["fault"] for each in told if each["type"] == "closed"} == {older, twin}


def test_a_burst_is_history_and_a_refused_page_holds_up_no_other(tmp_path):
    with Webhook() as chat, Replica(tmp_path, None, f"mmost://127.0.0.1:{chat.port}/t") as daemon:
        chat.status = lambda message: 400 if "billing" in message["text"] else 200
        daemon.wait_connected()
        with Checks(daemon.broker) as checks:
            checks.report("wiki", ok=False)
            daemon.wait(lambda: daemon.total("faultd_fault_held"), "burst")
            checks.report("wiki", ok=True)
            checks.report("billing", ok=False)
            checks.report("mail", ok=False)
        daemon.wait_for_total("faultd_notifications_dropped_total", 1)
        assert [m["text"].splitlines()[0] for m in chat.messages] == ["mail is failing."]
        assert (chat.attempts, len(daemon.history())) == (4, 3)
