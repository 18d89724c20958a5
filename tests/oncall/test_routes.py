import json
import re
from urllib.parse import urlencode

import pytest

from faultd.cli.main import main
from faultd.service.web.oncall.routes import GUARDED_BY_TOKEN, OnCallRoutes
from tests.support.served import Served
from tests.support.timeline import START_UNIX_S
from tests.view.networks import ROOT, ring
from tests.view.test_references import keys_of

TOKEN = {"Authorization": "Bearer operator-token"}
LATER_S = START_UNIX_S + 10**9


def call(served, method, route, body=None, headers=TOKEN, **query):
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    path = f"/api/v1/{route}?{urlencode(query)}"
    status, _, text = served.request(path, method=method, data=data, headers=headers)
    return status, json.loads(text)


@pytest.fixture(scope="module")
def served():
    with Served(ring()) as served:
        served.break_component("e--f")
        served.fault = served.api("status")["faults"][0]["id"]
        yield served


@pytest.mark.parametrize(("method", "path"), sorted(GUARDED_BY_TOKEN))
@pytest.mark.parametrize(
    "header", ["", "Bearer", "Bearer wrong", "Bearer ü", "Basic operator-token"]
)
def test_nothing_changes_without_the_token(served, method, path, header):
    plan, before = {"components": ["a"], "end": LATER_S}, served.desk.shared.digest
    body = {"acknowledge": True} if path.endswith("notes") else plan
    route, headers = path.removeprefix("/api/v1/"), {"Authorization": header}
    assert call(served, method, route, body, headers, id=served.fault)[0] == 403
    assert served.desk.shared.digest == before


def test_every_route_that_changes_something_is_among_those(served):
    routes = OnCallRoutes(served.desk, None).routes()
    assert {(r.method, r.path) for r in routes if r.method != "GET"} == GUARDED_BY_TOKEN


def test_without_a_token_set_it_is_read_only(served, monkeypatch):
    monkeypatch.setattr(served, "operator_token", None)
    status, answer = call(served, "POST", "maintenance", {}, {"Authorization": "Bearer None"})
    assert (status, "--operator-token-file" in answer["error"]) == (403, True)
    assert served.api("operator") == {"changes": "off", "allowed": False}


def test_the_demo_needs_no_token_but_refuses_another_sites_page():
    plan, own = {"components": ["a"], "end": LATER_S}, {"Content-Type": "application/json"}
    with Served(ring(), demo=True) as demo:
        for headers in ({"Content-Type": "text/plain"}, own | {"Sec-Fetch-Site": "cross-site"}):
            assert call(demo, "POST", "maintenance", plan, headers)[0] == 403
        assert call(demo, "POST", "maintenance", plan, own)[0] == 201


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"components": ["a--bb"]}, "unknown component 'a--bb'; did you mean 'a--b'"),
        ({"components": []}, "components: List should have at least 1"),
        ({"start": LATER_S + 1}, "must be after the start"),
        ({"start": 5, "end": 6}, "check the year"),
        ({"end": 6}, "must be after now"),
        ({"every": "sun"}, "needs a time zone"),
        ({"every": "blue moon", "zone": "UTC"}, "every: 'blue moon' should be"),
        ({"zone": "../../etc/passwd"}, "zone: there is no time zone"),
        ({"zone": "Europe/Oslo", "end": "2040-03-25T02:30"}, "end: 02:30 does not exist"),
        ({"end": "2040-01-01T00:00"}, "end: needs a time zone"),
        ({"end": LATER_S * 1000}, "end: Input should be less than"),
        ({"end": "nan"}, "end: "),
        ({"note": "x" * 2001}, "note: String should have at most 2000"),
        ({"note": "x" * 1_100_000}, "too long"),
        ({"ends": 1}, "The keys are: components, zone, every, start, end, until, note, by"),
    ],
)
def test_a_wrong_window_is_a_400_that_names_the_cause(served, change, cause):
    plan = {"components": ["a"], "end": LATER_S} | change
    status, answer = call(served, "POST", "maintenance", plan)
    assert status == 400
    assert cause in answer["error"]


@pytest.mark.parametrize(
    "body", [b"", b"[" * 9999, b'{"text": "\\ud800"}', {}, {"text": " "}, {"text": "x" * 2001}]
)
def test_a_wrong_note_is_a_400(served, body):
    assert call(served, "POST", "incident/notes", body, id=served.fault)[0] == 400


def test_a_note_that_is_retried_is_saved_once_and_an_incident_can_be_taken_back():
    with Served(ring()) as served:
        served.break_component("e--f")
        name = served.api("status")["faults"][0]["id"]
        kim, lee = ({"by": by, "acknowledge": True} for by in ("kim", "lee"))
        called, aside = {"by": "kim", "text": "Called"}, {"by": "sam", "text": "Seen"}
        for note in (called, aside, called, kim, kim, lee, kim):
            served.run(0.1)
            status, incident = call(served, "POST", "incident/notes", note, id=name)
            assert status == 201
    assert [note["by"] for note in incident["notes"]] == ["kim", "sam", "kim", "lee", "kim"]
    assert (incident["owner"], incident["last_note"]["text"]) == ("kim", "Seen")


def test_unknown_ids_and_parameters(served):
    assert call(served, "POST", "incident/notes", {"text": "x"}, id="nope")[0] == 404
    status, answer = call(served, "POST", "incident/accept", {}, id=served.fault)
    assert (status, "only a change of delay" in answer["error"]) == (400, True)
    assert call(served, "DELETE", "maintenance", id="nope")[0] == 404
    assert call(served, "GET", "incidents", sort="size")[0] == 400
    assert call(served, "GET", "report", **{"from": 9, "to": 8})[0] == 400


def test_a_window_is_planned_then_active_then_over():
    def states(**query):
        return [window["state"] for window in served.api("maintenance", **query)["windows"]]

    with Served(ring()) as served:
        now_s = served.timeline.now.unix_s
        plan = {"components": ["a"], "start": now_s + 2, "end": now_s + 4}
        call(served, "POST", "maintenance", plan)
        _, later = call(served, "POST", "maintenance", plan | {"start": now_s + 3})
        assert call(served, "DELETE", "maintenance", id=later["id"])[1]["state"] == "cancelled"
        assert states() == ["planned"]
        served.run(3)
        assert states() == ["active"]
        served.run(2)
        assert (states(), states(past=True)) == ([], ["ended", "cancelled"])


def test_an_incident_from_the_page_to_the_post_mortem(tmp_path, capsys, monkeypatch):
    def command(*words, code=0):
        assert main(words) == code
        return "".join(capsys.readouterr())

    def metric():
        return re.search(
            r"^faultd_fault_acknowledged{.*} (\d)", served.request("/metrics")[2], re.M
        )[1]

    (tmp_path / "token").write_text("operator-token\r\n")
    with Served(ring()) as served:
        monkeypatch.setenv("FAULTD_URL", served.url)
        served.run(20)
        assert "0 faults are open" in command("ack", code=2)
        served.break_component("e--f")
        assert "check --operator-token-file" in command("ack", code=1)
        monkeypatch.setenv("FAULTD_OPERATOR_TOKEN_FILE", str(tmp_path / "token"))
        command("ack", "e--f", "--note-only", "--note", "Called <the> carrier", "--by", "lee")
        assert metric() == "0"
        assert command("ack", "--by", "kim").startswith("Acknowledged ")
        assert (metric(), served.api("status")["faults"][0]["acknowledged"]) == ("1", True)
        served.run(20)
        served.repair("e--f")
        name = command("report", "--list").splitlines()[1].split()[0]
        text = command("report", f"{served.url}/#incident={name}")
        for line in (
            "Cut off: f.",
            r"lee wrote: Called \<the\> carrier",
            "later, by kim",
            "█ 100%",
        ):
            assert line in text
        incident = served.api("incident", id=name)
        losses = [point["loss"] for point in incident["chart"]["points"]]
        assert (losses[0] < 0.1, max(losses), losses[-1] < 0.1) == (True, 1, True)
        worst = json.loads(command("report", "--json"))["components"][0]
        assert worst["component"] in ("e--f", "f")
        assert worst["outage_s"] == pytest.approx(incident["duration_s"], abs=0.01)
        assert command("report", "--csv").splitlines()[1].startswith(f"{worst['component']},")

        window = json.loads(command("maintenance", "a", "b", "--for", "1h 30m", "--json"))
        assert "a, b" in command("maintenance")
        served.run(1)
        assert "ended" in command("maintenance", "--stop", window["id"])
        said = command(
            "maintenance",
            "a",
            "--start",
            "2040-03-06 22:00 Asia/Tokyo",
            "--end",
            "23:30",
            "--every",
            "tue",
            "--until",
            "2040-05-01",
        )
        assert re.search("22:00:00 JST .* 23:30:00 JST +1 h 30 min +every tue .* 2040-05-01", said)
        assert "cancelled" in command("maintenance", "--stop", said.split()[-1])
        assert "2040-03-13 22:00:00 JST" in command("maintenance")
        assert "unknown component 'z'" in command("maintenance", "z", "--for", "1h", code=2)


def test_the_reference_has_every_route_and_key(served):
    text = (ROOT / "docs/reference/on-call-api.md").read_text()
    routes = {(route.method, route.path) for route in OnCallRoutes(None, None).routes()}
    assert set(re.findall(r"^\| ([A-Z]+) \| `([/\w]+)", text, re.MULTILINE)) == routes
    call(served, "POST", "maintenance", {"components": ["c"], "start": LATER_S, "end": LATER_S + 1})
    answers = [served.api(route) for route in ("operator", "maintenance", "incidents", "report")]
    answers.append(call(served, "POST", "incident/notes", {"text": "x"}, id=served.fault)[1])
    both = text + (ROOT / "docs/reference/api.md").read_text()
    assert keys_of(answers) - set(re.findall(r"`(\w+)`", both)) == set()
