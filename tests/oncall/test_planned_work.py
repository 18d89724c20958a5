"""Windows on real daemons."""

import json
import time
from urllib.request import Request, urlopen

import pytest

from faultd.cli.main import main
from faultd.topology.build import topology_from
from tests.oncall.test_delivery import daemon_in, wait_until_sent
from tests.support.networks import addressed
from tests.support.networks import ring as routers
from tests.support.receiver import Webhook
from tests.support.served import Served
from tests.support.site import Agents
from tests.view.networks import ring

IN_WORK = "faultd_components_in_planned_work"


def change(url, method, route, body=None):
    data = body and json.dumps(body).encode()
    headers = {"Authorization": "Bearer operator-token"}
    with urlopen(Request(f"{url}/api/v1/{route}", data, headers, method=method)) as reply:
        return json.load(reply)


def test_windows_and_notes_survive_a_crash_and_reach_the_other_replica(tmp_path, mosquitto):
    (token := tmp_path / "token").write_text("operator-token")
    with Webhook() as webhook, Agents(mosquitto.url) as agents:
        first, second = (
            daemon_in(tmp_path / name, mosquitto, webhook.url, operator_token_file=token)
            for name in "12"
        )
        with first:
            first.wait_connected()
            plan = {"components": ["a--b"], "end": time.time() + 3600}
            window = change(first.url, "POST", "maintenance", plan)
        with first, second:  # the first was killed as soon as it had answered
            second.wait_connected()
            second.wait_for_total(IN_WORK, 1)
            agents.teach(first, second)
            agents.network.break_component("a--b")
            agents.wait_for_requests(200)
            assert (first.faults(), webhook.story) == ([], [])

            change(second.url, "DELETE", f"maintenance?id={window['id']}")
            for daemon in (first, second):
                daemon.wait_for_faults("a--b")
            first.wait(lambda: webhook.story, "opening")
            route = f"incident/notes?id={webhook.messages[0]['fault']}"
            change(second.url, "POST", route, {"by": "kim", "acknowledge": True})
            first.wait_for_total("faultd_fault_acknowledged", 1)
            wait_until_sent(first, second)
        with first:
            first.wait_for_total("faultd_fault_acknowledged", 1)
    assert webhook.story == [("opened", "a--b")]


def test_a_fault_that_outlasts_a_window_is_the_same_incident():
    document = addressed(routers(6, [(0, 3)], agents=["r0", "r2", "r4"]))
    with Served(topology_from(document)) as served:
        served.run(20)
        served.break_component("r0--r1")
        served.run(10)
        name = served.api("status")["faults"][0]["id"]
        note = {"by": "kim", "acknowledge": True}
        before = change(served.url, "POST", f"incident/notes?id={name}", note)
        plan = {"components": ["r0--r1"], "end": served.timeline.now.unix_s + 120}
        change(served.url, "POST", "maintenance", plan)
        served.run(115)
        status = served.api("status")
        assert status["summary"] == "Nothing is broken, apart from planned work."
        assert status["planned_work"] == [{"component": "r0--r1", "state": "maintenance"}]
        served.run(25)
        assert [(f["id"], f["acknowledged"]) for f in served.api("status")["faults"]] == [
            (name, True)
        ]
        after, report = served.api("incident", id=name), served.api("report")
    assert (after["notes"], after["time_to_name_s"]) == (before["notes"], before["time_to_name_s"])
    normals = [{p["normal_ms"] for p in each["impact"]["rerouted"]} for each in (before, after)]
    assert normals[0] and sorted(normals[1]) == pytest.approx(sorted(normals[0]), rel=0.01)
    assert after["chart"]["points"][0]["time"] <= before["chart"]["points"][0]["time"]
    worst = report["components"][0]
    assert (report["incidents"], round(worst["planned_s"], -1)) == (1, 120)
    assert worst["outage_s"] == pytest.approx(after["duration_s"] - 120, abs=3)


def test_a_standby_replica_accepts_a_new_level(tmp_path, mosquitto):
    (token := tmp_path / "token").write_text("operator-token")
    with Webhook() as webhook, Agents(mosquitto.url) as agents:
        first, second = (
            daemon_in(tmp_path / name, mosquitto, webhook.url, operator_token_file=token)
            for name in "12"
        )
        with first, second:
            for daemon in (first, second):
                daemon.wait_connected()
            agents.teach(first, second)
            agents.network.break_component("a--b", "slow")
            for daemon in (first, second):
                daemon.wait_for_faults("a--b")
            first.wait(lambda: webhook.story, "opening")
            (standby,) = (
                d for d in (first, second) if not json.loads(d.get("/api/v1/status"))["leading"]
            )
            flags = ["--url", standby.url, "--operator-token-file", str(token)]
            assert main(["ack", "--accept", *flags]) == 0
            for daemon in (first, second):
                daemon.wait_for_faults()
            first.wait(lambda: webhook.story[-1][0] == "closed", "closing")
    assert webhook.messages[-1]["reason"] == "level_change"
    assert "not recovered" in webhook.messages[-1]["text"]


def test_work_on_a_router_quiets_its_agent():
    with Served(ring()) as served:
        plan = {"components": ["c"], "end": served.timeline.now.unix_s + 3600}
        change(served.url, "POST", "maintenance", plan)
        served.network.break_component("c")
        served.network.silent_agents.add("c")
        served.run(60)
        assert served.api("status")["summary"] == "Nothing is broken, apart from planned work."
        assert 'faultd_agent_in_planned_work{agent="c"} 1' in served.request("/metrics")[2]


def test_a_window_entered_afterwards_counts_in_availability_until_it_is_withdrawn():
    def row():
        return next(r for r in served.api("report")["components"] if r["component"] == "c--d")

    with Served(ring()) as served:
        served.run(10)
        start_s = served.timeline.now.unix_s - 1
        served.break_component("c--d")
        served.repair("c--d")
        served.run(5)
        outage_s = row()["outage_s"]
        plan = {"components": ["c"], "start": start_s, "end": served.timeline.now.unix_s - 1}
        window = change(served.url, "POST", "maintenance", plan)
        change(served.url, "POST", "maintenance", plan | {"end": start_s + 0.5})
        assert (window["state"], window["backdated"], outage_s > 3) == ("ended", True, True)
        assert (row()["outage_s"], row()["availability"]) == (0, 1)
        change(served.url, "DELETE", f"maintenance?id={window['id']}&withdraw=true")
        assert (row()["outage_s"], row()["planned_s"]) == (outage_s, 0.5)
