"""More messages than one connection can read."""

import json
import signal

from tests.support.daemon import DaemonProcess
from tests.support.site import RING, Client

FLOODED, ACCEPTED = "faultd_mqtt_flooded_topics", "faultd_results_total"
GOOD = json.dumps({"probe": "a>b", "sent": 5, "received": 5, "rtt_ms": 1.0})
QUEUED_BYTES = 250  # of each, roughly


def burst(client, count, payload=GOOD):
    for _ in range(count):
        sending = client.paho.publish("faultd/results/a", payload)
    sending.wait_for_publish(60)


def test_others_overtake_a_flood_and_nobody_loses_a_result(tmp_path, mosquitto):
    topology = RING | {"probes": [{"id": "check", "path": ["e"]}]}
    daemon = DaemonProcess(tmp_path, topology, mosquitto.url, broker_keepalive_s=60)

    def publish_while_stopped(flood, agent, result):
        """However fast the machine, the flood is waiting at the broker."""
        daemon.popen.send_signal(signal.SIGSTOP)
        burst(client, flood)
        client.publish(f"faultd/results/{agent}", result)
        daemon.popen.send_signal(signal.SIGCONT)

    def has_caught_up():
        burst(client, 100, "[]")  # however slow the machine, the flood is not over meanwhile
        return daemon.total(ACCEPTED) == 60_002

    with daemon, Client(mosquitto.url) as client:
        daemon.wait_connected()
        client.publish("faultd/results/b", {"probe": "b>c", "ok": True})
        publish_while_stopped(60_000, "b", {"probe": "b>c", "ok": True})
        daemon.wait(lambda: daemon.total(FLOODED) == 1, "flood", 60)
        daemon.wait(has_caught_up, "end of the backlog", 120)

        publish_while_stopped(60_000, "b", {"probe": "b>c", "ok": False})
        daemon.wait(lambda: daemon.total("faultd_probe_failing", probe="b>c"), "word from b")
        read = daemon.total(ACCEPTED) + daemon.total("faultd_queue_bytes") / QUEUED_BYTES
        assert read < 110_000
        client.publish("faultd/results/newcomer", {"probe": "check", "ok": True})
        daemon.wait(lambda: daemon.total(ACCEPTED) == 120_004, "whole flood", 120)

        daemon.wait(lambda: not daemon.total(FLOODED), "end of the flood")
        client.publish("faultd/results/a", {"probe": "a>c", "ok": False})
        daemon.wait(lambda: daemon.total("faultd_probe_failing", probe="a>c"), "word from a")
