import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from faultd.core.engine.sight import sight
from faultd.protocol.results import Result
from faultd.service.web import api
from faultd.service.web.answers.summary import summarise
from faultd.topology.build import topology_from
from tests.support.served import Served
from tests.view.networks import BUSY_LINK, HOSTILE, hostile, ring


def test_status_names_the_fault(incident):
    status = incident.api("status")
    assert (status["state"], status["summary"]) == ("fault", f"Link {BUSY_LINK} is down.")
    assert status["suspects"][0]["component"] == status["faults"][0]["component"] == BUSY_LINK
    counts = status["counts"]
    assert counts["healthy"] + counts["failing"] + counts["unknown"] == counts["probes"]


def test_the_sentence_for_each_state(incident):
    now = incident.timeline.snapshot
    (fault,) = now.faults
    none, first = np.zeros_like(now.probes.lying), np.arange(len(now.probes.lying)) == 0
    calm = replace(now, faults=(), probes=replace(now.probes, unexplained=none, lying=none))

    def with_probes(**columns):
        return replace(calm, probes=replace(calm.probes, **columns))

    def with_faults(*changes):
        return replace(now, faults=tuple(replace(fault, **change) for change in changes))

    slow = {"component": "r1", "kind": "node", "symptom": "latency", "failing_probes": 999}
    cases = {
        "Nothing is broken.": with_probes(unexplained=first, lying=first),
        "Waiting for results.": with_probes(verdict=np.zeros_like(now.probes.verdict)),
        "1 probe is failing, and the cause is not yet clear.": with_probes(unexplained=first),
        "No fault is known, but 1 agent is not answering.": replace(
            calm, agents=(replace(now.agents[0], up=False),)
        ),
        "Either DE--NL or NL is down.": with_faults({"alternatives": ("NL",)}),
        "dns has abnormal snr_db.": with_faults(
            {"component": "dns", "kind": "component", "symptom": "snr_db"}
        ),
        "2 faults: link DE--NL is down, and node r1 is slow.": with_faults({}, slow),
        "4 faults: link DE--NL is down, link DE--NL is down, and 2 more.": with_faults(
            {}, {}, {}, slow
        ),
    }
    assert [summarise(s, sight(s), 0)[1] for s in cases.values()] == list(cases)
    assert summarise(replace(now, connected=False), sight(now), 0)[0] == "disconnected"


def test_a_component_has_its_evidence_and_its_rivals(incident):
    found = incident.api("component", id=BUSY_LINK)
    failing = incident.api("probes", component=BUSY_LINK, only="failing")["probes"]
    assert sorted(found["failing"]["probes"]) == sorted(probe["id"] for probe in failing) != []
    hops = [hop["component"] for probe in failing for hop in probe["path"]]
    paths = {entry["component"]: entry["probes"] for entry in found["failing"]["paths"]}
    assert paths == {component: hops.count(component) for component in hops}
    assert found["passing"]["total"] == 0
    for rival in found["rivals"][:2]:
        assert (rival["component"] in ("DE", "NL"), rival["failing"]) == (True, len(failing))
        assert (
            rival["passing"] == incident.api("component", id=rival["component"])["passing"]["total"]
        )


def test_a_probe_has_its_samples(incident):
    (listed,) = incident.api("probes", limit=1)["probes"]
    found = incident.api("probe", id=listed["id"])
    assert (found["verdict"], found["reason"], found["rtt_ms"]) == ("failing", "loss", None)
    assert found["baseline_ms"] > 0
    assert (found["samples"][0]["loss"], found["samples"][-1]["loss"]) == (0, 1)


def test_lists_are_filtered_and_paged(incident):
    def ids(route, **query):
        return [entry["id"] for entry in incident.api(route, **query)[route]]

    assert ids("probes", offset=2, limit=3) == ids("probes")[2:5]
    assert ids("probes", agent="be-1", search=">pt") == ["be-1>PT"]
    assert ids("probes", search="no such") == []
    probes = incident.api("probes", limit=1000)["probes"]
    assert len(probes) == incident.api("status")["counts"]["probes"]
    for flag in ("lying", "unexplained"):
        assert set(ids("probes", only=flag)) == {probe["id"] for probe in probes if probe[flag]}
    assert ids("components", search="germany") == ["DE"]
    assert ids("components", search="nl")[0] == "NL"


def test_probes_that_cannot_be_run_are_listed():
    with Served(ring()) as served:
        timeline, probe = served.timeline, ring().probes[1]
        assert served.api("probes", only="errored")["probes"] == []
        refusal = Result(probe=probe.id, error="no route")
        served.between_requests(lambda: timeline.send(probe.agent, [refusal]))
        served.run(0.2)
        assert [each["id"] for each in served.api("probes", only="errored")["probes"]] == [probe.id]


def test_incidents_have_timelines(incident):
    present, past = incident.api("incidents")["incidents"]
    assert (present["closed"], past["component"], past["reason"]) == (None, "AT--IT", "repaired")
    timeline = incident.api("incident", id=past["id"])["timeline"]
    assert (timeline[0]["type"], timeline[-1]["type"]) == ("opened", "closed")


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("component?id=nowhere", 404, "no component 'nowhere'"),
        ("probe?id=%0A%3Cb%3E", 404, r"no probe '\n<b>'"),
        ("incident?id=0", 404, "no incident"),
        ("probes?agent=nobody", 404, "no agent"),
        ("probes?component=%FF", 404, "no component"),
        ("nothing", 404, "Not Found"),
        ("component", 400, "id: "),
        ("probes?limit=1001", 400, "1000"),
        ("probes?offset=-1", 400, "offset"),
        ("probes?only=red", 400, "'failing'"),
        ("probes?verdict=failing", 400, "only, agent"),
    ],
)
def test_a_wrong_request_gets_a_json_message(incident, path, status, words):
    code, headers, body = incident.request(f"/api/v1/{path}")
    assert (code, headers["Content-Type"]) == (status, "application/json")
    assert words in json.loads(body)["error"]


def test_any_id_can_be_asked_for():
    with Served(hostile(graph=False)) as served:
        assert served.api("component", id=HOSTILE)["labels"] == {HOSTILE: HOSTILE}
        assert served.api("probe", id=f"{HOSTILE}0")["path"] == [{"component": HOSTILE, "share": 1}]


def test_targets_and_params_are_not_served():
    probe = {"id": "p", "agent": "a", "kind": "http", "path": ["x"]}
    probe |= {"target": "http://127.0.0.1/?token=hunter2", "params": {"key": "hunter2"}}
    with Served(topology_from({"version": 1, "probes": [probe]})) as served:
        assert "hunter2" not in json.dumps([served.api("probe", id="p"), served.api("probes")])


def test_a_reload_replaces_the_map_and_the_coverage():
    with Served(ring()) as served:
        revision = served.api("status")["topology_revision"]
        assert served.api("coverage")["blind_spots"] == ["a--c"]
        assert len(served.api("map")["nodes"]) == 6
        assert served.api("status")["topology_revision"] == revision
        timeline = served.timeline
        timeline.reload(hostile(graph=False))
        assert served.api("status")["topology_revision"] != revision
        assert served.api("map")["layout"] is None
        assert served.api("coverage")["blind_spots"] == [HOSTILE]  # its agent is yet to speak


def test_coverage_counts_only_agents_that_work_and_advises_none_where_one_stands():
    with Served(ring()) as served:
        assert served.api("coverage")["probes_left_out"] == 0
        served.network.silent_agents.update("abcd")
        served.run(60)
        found, status = served.api("coverage"), served.api("status")
    assert {"a--c", "b--c"} <= set(found["blind_spots"])
    assert (found["probes_left_out"], found["further_agent"]) == (20, None)
    assert (status["state"], "b--c" in status["sight"]["unseen"]) == ("partial", True)


def test_a_slow_layout_is_made_once_and_holds_up_nothing(monkeypatch):
    calls, started, finish = [], threading.Event(), threading.Event()

    def slow(topology):
        calls.append(topology)
        started.set()
        return {"finished": finish.wait(60)}

    monkeypatch.setattr(api, "map_answer", slow)
    with Served(ring()) as served, ThreadPoolExecutor() as pool:
        maps = [pool.submit(served.api, "map") for _ in range(3)]
        assert started.wait(60)
        assert served.api("status")["state"] == "ok"
        assert served.request("/metrics")[0] == 200
        finish.set()
        assert [each.result() for each in maps] == [{"finished": True}] * 3
    assert len(calls) == 1


def click(served, body, **headers):
    headers = {"Content-Type": "application/json"} | headers
    return served.request("/demo", data=json.dumps(body).encode(), headers=headers)[0]


def test_only_the_demo_can_be_broken(incident):
    assert click(incident, {"component": "DE", "action": "cut"}) == 404
    assert "demo" not in incident.api("status")
    assert incident.request("/api/v1/status", data=b"{}")[0] == 405


def test_the_demo_refuses_other_sites_and_wrong_clicks():
    cut = {"component": "a--b", "action": "cut"}
    with Served(ring(), demo=True) as served:
        assert click(served, cut, **{"Content-Type": "text/plain"}) == 415
        assert click(served, cut, **{"Sec-Fetch-Site": "cross-site"}) == 403
        assert click(served, cut | {"action": "melt"}) == click(served, []) == 400
        assert click(served, cut | {"component": "nowhere"}) == 404
        assert served.api("status")["demo"] == []
        assert click(served, cut) == 200
        assert served.api("status")["demo"] == [{"component": "a--b", "how": "cut"}]
