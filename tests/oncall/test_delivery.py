"""Real daemons, a real broker and a real receiver."""

import json
import socket

from tests.support.daemon import DaemonProcess
from tests.support.receiver import SECRET, Webhook
from tests.support.site import RING, Agents

ONE_STORY = [("opened", "a--b"), ("closed", "a--b")]
QUEUED, SENT = "faultd_notifications_queued", "faultd_notifications_sent_total"


def daemon_in(folder, broker, *urls, **settings):
    folder.mkdir(exist_ok=True)
    usual = {"state_dir": folder / "state", "interval": 0.5, "blind_after_s": 600}
    return DaemonProcess(folder, RING, broker.url, notify=urls, **usual | settings)


def wait_until_sent(*daemons):
    for daemon in daemons:
        daemon.wait_for_save()
        daemon.wait(lambda daemon=daemon: not daemon.total(QUEUED), "empty queue")
        daemon.wait_for_save()


def test_one_story_through_a_dead_receiver_and_two_kills(tmp_path, mosquitto):
    webhook = Webhook()
    chat_url = f"mmost://127.0.0.1:{(chat := Webhook()).port}/{SECRET}"
    settings = {"log_level": "debug", "public_url": "https://noc.example.net/"}
    daemon = daemon_in(tmp_path, mosquitto, webhook.url, chat_url, **settings)
    with Agents(mosquitto.url) as agents:
        with daemon:
            agents.teach(daemon)
            agents.network.break_component("a--b")
            daemon.wait_for_total("faultd_notifications_failed_total", 2, receiver="webhook-1")
            daemon.wait_for_save()
            answers = daemon.get("/metrics") + daemon.get("/api/v1/status")
        with webhook, chat:
            with daemon:
                daemon.wait(lambda: webhook.story and chat.messages, "opening")
                wait_until_sent(daemon)
            with daemon:
                daemon.wait_connected()
                agents.network.repair("a--b")
                daemon.wait(lambda: len(webhook.story) > 1 and len(chat.messages) > 1, "closing")
                wait_until_sent(daemon)
    assert webhook.story == ONE_STORY
    link = f"https://noc.example.net/#incident={agents.events[0]['fault']}"
    assert [message["text"].endswith(link) for message in chat.messages] == [True, True]
    assert "cannot notify webhook-1" in daemon.log
    assert SECRET not in daemon.log + answers


def test_one_story_through_changes_of_leader(tmp_path, mosquitto):
    webhook = Webhook()
    first, second = (daemon_in(tmp_path / name, mosquitto, webhook.url) for name in "12")
    with first, Agents(mosquitto.url) as agents:
        first.wait_connected()
        with second:
            agents.teach(first, second)
            agents.network.break_component("a--b")
            second.wait_for_total(QUEUED, 1)
            first.wait_for_total(QUEUED, 1)
            first.wait_for_save()
            first.kill()  # with the opening still queued
            with webhook:
                second.wait(lambda: webhook.story, "opening")
                first.start()
                first.wait_connected()
                wait_until_sent(second, first)
                second.kill()  # after it has told
                first.wait_for_total("faultd_leader", 1)
                agents.network.repair("a--b")
                first.wait(lambda: len(webhook.story) > 1, "closing")
                second.start()  # it knows nothing of the repair
                second.wait_connected()
                second.wait_for_faults()
                wait_until_sent(first, second)
                first.kill()
                second.wait_for_total("faultd_leader", 1)
                wait_until_sent(second)
    assert webhook.story == ONE_STORY


def test_a_receiver_that_hangs_or_refuses_holds_up_nothing_else(tmp_path, mosquitto):
    with socket.create_server(("127.0.0.1", 0)) as mute, Webhook() as good, Webhook() as picky:
        picky.status = lambda message: 400 if message["type"] == "opened" else 200
        hanging = f"mmost://127.0.0.1:{mute.getsockname()[1]}/token?rto=600"
        daemon = daemon_in(tmp_path, mosquitto, hanging, good.url, picky.url, state_dir=None)
        with daemon, Agents(mosquitto.url) as agents:
            agents.teach(daemon)
            agents.network.break_component("a--b")
            daemon.wait(lambda: good.story, "opening")
            agents.network.repair("a--b")
            daemon.wait(lambda: good.story == ONE_STORY and picky.story, "closing")
            assert picky.story == ONE_STORY[1:]
            assert daemon.total("faultd_notifications_dropped_total", receiver="webhook-3") == 1
            assert json.loads(daemon.get("/api/v1/incidents"))["total"] == 1
            assert daemon.stop() == 0


def test_going_blind_and_seeing_again_are_told_once_by_two_replicas(tmp_path, mosquitto):
    with Webhook() as webhook:
        settings = {"blind_after_s": 3, "request_timeout_s": 2}
        first, second = (daemon_in(tmp_path / n, mosquitto, webhook.url, **settings) for n in "12")
        with first:
            first.wait(lambda: webhook.story, "word of blindness")
            with second, Agents(mosquitto.url) as agents:
                agents.teach(first, second)
                first.wait(lambda: len(webhook.story) > 1, "word of sight")
                wait_until_sent(first, second)
                assert webhook.story == [("blind", None), ("seeing", None)]
                second.kill()
                mosquitto.kill()
                first.wait(lambda: len(webhook.story) > 2, "word of the broker")
    assert "sees only 0 of" in webhook.messages[0]["text"]
    assert "has lost the broker" in webhook.messages[2]["text"]
