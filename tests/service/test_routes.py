"""Traces, changes of route and devices' reports, through a real broker."""

import json
from urllib.parse import urlencode

from tests.support.daemon import DaemonProcess, leader_and_follower
from tests.support.networks import addressed, ring
from tests.support.site import Agents, Client

RING = addressed(ring(6, chords=[(0, 3)]))


def bypassed(daemon):
    return [each.labels["component"] for each in daemon.series("faultd_bypassed") if each.value]


def is_traced(daemon):
    return json.loads(daemon.get("/api/v1/routes"))["traced_probes"] >= 15


def paths(daemon, probe):
    answer = json.loads(daemon.get(f"/api/v1/probe?{urlencode({'id': probe})}"))
    return answer["routes"][0]["out"], answer["routes"][0]["back"]


def test_a_standby_that_takes_over_after_a_reroute_has_the_same_paths(tmp_path, mosquitto):
    one, two = (DaemonProcess(tmp_path, RING, mosquitto.url, interval=0.5) for _ in range(2))
    with (
        one,
        two,
        Agents(mosquitto.url, RING) as agents,
        Client(mosquitto.url, "faultd/routes") as news,
    ):
        leader, follower = leader_and_follower(one, two)
        leader.wait(lambda: is_traced(leader) and is_traced(follower), "traces")
        before = paths(follower, "at-r0>r3")
        agents.network.set_cost("r0--r3", 10**6)
        follower.wait(lambda: bypassed(follower) == ["r0--r3"], "bypass")
        follower.wait(
            lambda: before != paths(follower, "at-r0>r3") == paths(leader, "at-r0>r3"), "move"
        )
        published = [json.loads(message.payload) for message in news.messages]
        assert [(n["version"], n["type"]) for n in published if n["link"]] == [(1, "bypassed")]

        leader.kill()
        follower.wait_for_total("faultd_leader", 1)
        assert bypassed(follower) == ["r0--r3"]
        agents.network.break_component("r1--r2", "black_hole")
        follower.wait(lambda: agents.story, "fault")
        assert agents.story == [("opened", "r1--r2")]


def test_a_report_names_its_link_and_stray_messages_are_counted(tmp_path, mosquitto):
    with DaemonProcess(tmp_path, RING, mosquitto.url) as daemon, Client(mosquitto.url) as client:
        daemon.wait_connected()
        client.publish("faultd/traces/at-r0", {"request": "nobody-asked", "hops": ["198.19.0.1"]})
        client.publish("faultd/traces/at-r0", b"[")
        client.publish(
            "faultd/devices/log", [{"up": False}, {"address": "198.19.0.0", "up": False}]
        )
        daemon.wait_for_faults("r0--r1")
        refused = daemon.series("faultd_results_rejected_total")
        counted = {each.labels["reason"]: each.value for each in refused if each.value}
        assert counted == {"unrequested": 1, "invalid": 2}
