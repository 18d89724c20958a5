"""What is refused is counted by reason, and costs nobody else."""

import json
import time
from typing import get_args

from faultd.protocol.results import MAX_PAYLOAD_BYTES, RejectionReason
from tests.support.daemon import DaemonProcess
from tests.support.processes import faultd
from tests.support.site import RING, Agents, Client

GOOD = {"probe": "a>b", "sent": 5, "received": 5, "rtt_ms": 1.0}
ACCEPTED, REJECTED = "faultd_results_total", "faultd_results_rejected_total"


def rejected(daemon):
    return {sample.labels["reason"]: sample.value for sample in daemon.series(REJECTED)}


def test_each_bad_message_is_counted_by_reason_and_logged_once(tmp_path, mosquitto):
    now_s = time.time()
    bad = {
        "not_json": b"ON",
        "not_utf8": b"\xff\xfe",
        "invalid": [GOOD | {"received": 9}, GOOD | {"received": -1}],  # duplicate replies pass
        "oversized": b" " * (MAX_PAYLOAD_BYTES + 1),
        "unknown_probe": [GOOD | {"probe": "\x1b[2J" * 1000}, GOOD],
        "wrong_agent": GOOD | {"probe": "b>a"},
    }
    with Client(mosquitto.url) as client:
        client.publish("faultd/results/a", [GOOD, GOOD], retain=True)
        client.publish("faultd/agents/b", {"state": "lost"}, retain=True)
        with DaemonProcess(tmp_path, RING, mosquitto.url) as daemon:
            daemon.wait_connected()
            assert rejected(daemon).keys() == set(get_args(RejectionReason))
            for payload in [*bad.values()] * 20:
                client.publish("faultd/results/a", payload)
            client.publish("faultd/replicas/x", b"[" * 50_000)
            client.publish("faultd/agents/a", b"\xff")
            stamps = [now_s, now_s, now_s - 600]
            client.publish("faultd/results/a", [GOOD | {"probe": "a>c", "time": t} for t in stamps])
            daemon.wait_for_total(ACCEPTED, 41)
            daemon.wait_for_total(REJECTED, 1, reason="late")

            counts = dict.fromkeys(bad, 20) | {"retained": 2, "duplicate": 1, "late": 1}
            assert rejected(daemon) == dict.fromkeys(get_args(RejectionReason), 0) | counts
            assert daemon.total(ACCEPTED) == 41
            assert [s.value for s in daemon.series("faultd_agent_up", agent="b")] == [0]
            assert sorted(e["reason"] for e in daemon.logged("refused a result")) == sorted(counts)
            assert "\x1b" not in daemon.log


def test_status_tells_of_results_on_a_wrong_topic_or_with_a_wrong_id(tmp_path, mosquitto):
    topology = {"version": 1, "probes": [{"id": "a>b", "path": ["link"]}]}
    with (
        DaemonProcess(tmp_path, topology, mosquitto.url) as daemon,
        Client(mosquitto.url) as client,
    ):
        daemon.wait_connected()
        assert json.loads(daemon.get("/api/v1/status"))["refused"] is None
        for topic in ("faultd/results", "faultd/results/", "faultd/results/a/b"):
            client.publish(topic, [GOOD, GOOD])
        daemon.wait_for_total(REJECTED, 6, reason="wrong_topic")
        assert "publish on faultd/results/AGENT" in daemon.logged("refused a result")[0]["detail"]

        client.publish("faultd/results/a", GOOD | {"probe": "a>v"})
        daemon.wait_for_total(REJECTED, 7)
        text = faultd("status", "--url", daemon.url).stdout
        assert text.startswith("Waiting for results. 7 were refused.")
        assert "on faultd/results/a\nunknown_probe: probe 'a>v'" in text
        assert daemon.total(ACCEPTED) == 0


def test_the_default_limits_take_a_burst_of_half_a_million(tmp_path, mosquitto):
    probes = [{"id": str(number), "path": [f"link-{number % 50}"]} for number in range(1000)]
    array = json.dumps([GOOD | {"probe": probe["id"]} for probe in probes]).encode()
    daemon = DaemonProcess(tmp_path, {"version": 1, "probes": probes}, mosquitto.url)
    with daemon, Client(mosquitto.url) as client:
        daemon.wait_connected()
        for _ in range(500):
            client.paho.publish("faultd/results/a", array, 1)
        daemon.wait(lambda: daemon.total(ACCEPTED) == 500_000, "whole burst", 240)
        assert daemon.total(REJECTED) == 0


def test_a_flood_is_shed_and_counted_while_others_are_heard(tmp_path, mosquitto):
    array = json.dumps([GOOD] * 100).encode()
    daemon = DaemonProcess(tmp_path, RING, mosquitto.url, max_queue_mb=2, max_result_rate=400)
    with daemon, Client(mosquitto.url) as client:
        daemon.wait_connected()
        for _ in range(1000):
            client.publish("faultd/results/a", array)
        client.publish("faultd/results/b", {"probe": "b>c", "ok": False})
        daemon.wait(lambda: daemon.total("faultd_probe_failing", probe="b>c"), "word from b")
        assert 1e5 < daemon.total("faultd_queue_bytes") <= 2e6
        assert daemon.total(REJECTED, reason="overload") > 0

        daemon.configure(max_result_rate=100_000)
        assert daemon.reload()
        daemon.wait(lambda: not daemon.total("faultd_queue_bytes"), "empty queue")
        daemon.wait_for_total(ACCEPTED, 100_001 - daemon.total(REJECTED))
        assert daemon.total(ACCEPTED) + daemon.total(REJECTED) == 100_001


def test_a_fault_is_found_through_duplicates_and_clocks_an_hour_out(tmp_path, mosquitto):
    daemon = DaemonProcess(tmp_path, RING, mosquitto.url, interval=0.2)
    with daemon, Agents(mosquitto.url) as agents:
        agents.clock_offsets_s = {"a": 3600, "b": -3600, "c": -3600, "d": 3600}
        agents.copies = 2
        agents.teach(daemon)
        agents.network.break_component("a--b", "slow")
        daemon.wait_for_faults("a--b")
        assert abs(daemon.total("faultd_fault_start_time_seconds") - time.time()) < 600
        agents.network.repair("a--b")
        daemon.wait_for_faults()
        assert {reason for reason, count in rejected(daemon).items() if count} == {"duplicate"}


def test_a_late_backlog_of_failures_accuses_nothing(tmp_path, mosquitto):
    daemon = DaemonProcess(tmp_path, RING, mosquitto.url, interval=0.2)
    with daemon, Agents(mosquitto.url) as agents:
        agents.clock_offsets_s = dict.fromkeys("abcde", 0)
        agents.teach(daemon)
        agents.wait_for_requests(50)
        for age_s in range(900, 600, -10):
            for agent, target in ["ab", "ba"]:
                lost = {"sent": 5, "received": 0, "time": time.time() - age_s}
                agents.publish(f"faultd/results/{agent}", lost | {"probe": f"{agent}>{target}"})
        daemon.wait_for_total(REJECTED, 60, reason="late")
        agents.wait_for_requests(100)
        assert agents.story == []


def test_telegraf_is_heard_on_the_topics_that_the_settings_name(tmp_path, mosquitto):
    probe = {"id": "p", "agent": "edge", "kind": "icmp", "target": "192.0.2.1", "passive": True}
    topology = {"version": 1, "probes": [probe | {"path": ["uplink"]}]}
    line = b"ping,host=edge,url=192.0.2.1 packets_transmitted=5i,packets_received=0i\n"
    daemon = DaemonProcess(tmp_path, topology, mosquitto.url, telegraf_topics=["telegraf/+/ping"])
    with daemon, Client(mosquitto.url) as client:
        daemon.wait_connected()
        for _ in range(10):
            client.publish("telegraf/edge/ping", line)
        daemon.wait_for_total(ACCEPTED, 10)
        assert daemon.total("faultd_probe_failing", probe="p") == 1
