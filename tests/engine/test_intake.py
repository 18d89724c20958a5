"""Who may send a result, how often, and when it is taken to have been measured."""

import tracemalloc

import pytest

from faultd.core.detection.samples import Verdict
from faultd.core.engine.policy import Policy
from faultd.protocol.results import Result
from tests.support.networks import with_paths
from tests.support.timeline import Timeline


@pytest.fixture
def site():
    return Timeline(
        with_paths({"p": "a", "q": "b"}, agent="one", passive=True), Policy(interval_s=1)
    )


def reasons(site, *results, agent="one"):
    return [rejection.reason for rejection in site.send(agent, list(results))]


def test_an_unknown_probe_or_another_agents_costs_no_other_result(site):
    assert reasons(site, Result("nope", ok=False), Result("p", ok=True)) == ["unknown_probe"]
    assert reasons(site, Result("p", ok=False), agent="two") == ["wrong_agent"]
    site.run(2)
    assert (site.snapshot.results_total, site.events) == (1, [])


@pytest.mark.parametrize(
    ("identity", "expected"),
    [({}, []), ({"request": "7"}, ["duplicate"]), ({"time": 1_767_225_600}, ["duplicate"])],
)
def test_only_a_result_with_a_time_or_request_can_be_a_duplicate(site, identity, expected):
    assert reasons(site, Result("p", ok=True, **identity), Result("q", ok=True, **identity)) == []
    assert reasons(site, Result("p", ok=True, **identity)) == expected


def test_answers_to_two_requests_within_one_stamped_second_both_count(site):
    answers = [Result("p", ok=True, time=site.now.unix_s, request=request) for request in "ab"]
    assert reasons(site, *answers) == []


def test_thirty_results_make_a_baseline_however_fast_they_come(site):
    site.send("one", [Result("p", rtt_ms=10 + n % 3 / 10) for n in range(30)])
    site.run(1)
    assert site.snapshot.probes.baseline_ms[0] == pytest.approx(10.1, abs=0.05)


@pytest.mark.parametrize("offset_s", [-3600, -20, 20, 3600])
def test_a_wrong_clock_is_harmless(site, offset_s):
    for second in range(20):
        assert reasons(site, Result("p", ok=second < 15, time=site.now.unix_s + offset_s)) == []
        site.run(1)
    assert site.named == ["a"]
    assert site.snapshot.faults[0].started_unix_s == pytest.approx(site.now.unix_s - 5, abs=1)


@pytest.mark.parametrize("step_s", [-3600, 3600])
def test_an_agents_clock_may_step(site, step_s):
    for second in range(30):
        stamp = site.now.unix_s + step_s * (second >= 10)
        site.send("one", [Result("p", ok=second < 20, time=stamp)])
        site.run(1)
    assert site.named == ["a"]
    assert site.snapshot.results_total >= 27


def test_one_wild_stamp_costs_only_a_few_results(site):
    site.send("one", [Result("p", ok=True, time=site.now.unix_s + 10**8)])
    for _ in range(8):
        site.run(1)
        site.send("one", [Result("p", ok=False, time=site.now.unix_s)])
    site.expect("a", seconds=2)


def test_a_result_older_than_the_probes_latest_is_late(site):
    site.send("one", [Result("p", ok=True, time=site.now.unix_s)])
    assert reasons(site, Result("p", ok=False, time=site.now.unix_s - 5)) == ["late"]


def test_a_backlog_is_history_and_not_fresh_evidence(site):
    for _ in range(30):
        site.send("one", [Result("p", ok=True, time=site.now.unix_s)])
        site.run(1)
    outage_unix_s = site.now.unix_s
    site.run(900)
    for second in range(0, 600, 10):  # it drains a hundred times as fast as it grew
        backlog = [Result("p", ok=False, time=outage_unix_s + second + n) for n in range(10)]
        assert reasons(site, *backlog) == []
        site.run(0.1)
    assert site.snapshot.probes.verdict[0] == Verdict.UNKNOWN
    site.run(5)
    assert site.events == []


def test_answers_that_were_held_up_for_minutes_accuse_nothing():
    site = Timeline(with_paths({"p": "a"}, agent="one"), Policy(interval_s=1))
    site.run(30)
    held = []
    site.network.answer = lambda _, requests: held.extend(requests) or []
    site.run(5)
    site.network.answer = lambda *_: []
    site.run(600)
    site.send("one", [Result("p", ok=False, request=request.request) for request in held])
    site.run(5)
    assert site.events == []


@pytest.mark.parametrize("step_s", [-86_400, 86_400])
def test_the_daemons_own_clock_may_step(geant, step_s):
    site = Timeline(geant).learned()
    site.network.break_component("DE--NL", "slow")
    site.expect("DE--NL")
    site.clock_step_s = step_s
    site.run(10)
    assert {agent.state for agent in site.snapshot.agents} == {"online"}
    assert site.snapshot.last_result_unix_s == pytest.approx(site.now.unix_s, abs=2)
    site.network.repair("DE--NL")
    site.expect()
    assert site.story == [("opened", "DE--NL"), ("closed", "DE--NL")]


def test_one_result_from_the_future_makes_no_other_probes_failure_late():
    site = Timeline(with_paths({"a": "x", "b": "y"}))
    site.send("cron", [Result("b", ok=True, time=site.now.unix_s)])
    site.run(60)
    site.send("cron", [Result("a", ok=True, time=site.now.unix_s + 86_400)])
    assert site.send("cron", [Result("b", ok=False, time=site.now.unix_s)]) == []
    site.expect("y")


def test_the_names_of_unknown_agents_are_not_kept():
    site = Timeline(with_paths({"a": "x"}))
    tracemalloc.start()
    for number in range(200):
        site.send(f"{number}" + "x" * 60_000, [Result("a", ok=True, time=site.now.unix_s + number)])
    site.run(1)
    kept_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept_bytes < 2_000_000


def test_a_result_that_a_later_one_overtook_in_the_queue_is_late():
    site = Timeline(with_paths({"a": "x"}))
    waiting = site.now
    site.run(5)
    site.send("cron", [Result("a", ok=False)])
    (rejection,) = site.engine.receive_results(waiting, "cron", [Result("a", ok=True)])
    assert rejection.reason == "late"
    site.expect("x")
