"""Windows on real daemons."""

import json
import time
from urllib.request import Request, urlopen

from tests.oncall.test_delivery import daemon_in, wait_until_sent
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


def test_a_window_ends_by_itself_and_what_is_still_broken_is_a_new_fault():
    with Served(ring()) as served:
        served.break_component("c--d")
        plan = {"components": ["c--d"], "end": served.timeline.now.unix_s + 60}
        change(served.url, "POST", "maintenance", plan)
        served.run(55)
        status = served.api("status")
        assert status["summary"] == "Nothing is broken, apart from planned work."
        assert status["planned_work"] == [{"component": "c--d", "state": "maintenance"}]
        served.run(25)
        incidents = served.api("incidents", component="c--d")["incidents"]
        assert [each["reason"] for each in incidents] == [None, "maintenance"]
        worst = served.api("report")["components"][0]
    assert (worst["component"], round(worst["planned_s"], -1)) == ("c--d", 60)
    assert worst["outage_s"] < 30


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
