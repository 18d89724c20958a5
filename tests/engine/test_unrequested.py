"""Results that come unasked, from Telegraf, cron jobs and checks that report only changes."""

import pytest

from faultd.core.detection.samples import Verdict
from faultd.core.engine.policy import Policy
from faultd.protocol.results import Result
from tests.support.networks import geant_with, with_paths
from tests.support.timeline import Timeline

SHOP = {"dns": "dns", "db": "db", "site": "dns lb db", "static": "dns lb"}


def report(site, /, **verdicts):
    site.send("script", [Result(probe, ok=ok) for probe, ok in verdicts.items()])


@pytest.mark.parametrize("declared_passive", [True, False])
@pytest.mark.parametrize(("how", "rounds"), [("cut", 2), ("lossy", 10), ("slow", 10)])
def test_rounds_every_ten_seconds_name_the_fault_and_close_it(declared_passive, how, rounds):
    site = Timeline(geant_with(passive=declared_passive), Policy())
    site.network.answer = lambda *_: []

    def tick(count):
        for _ in range(count):
            site.send_rounds()
            site.run(10)

    tick(35)
    assert {agent.state for agent in site.snapshot.agents} == {"online"}
    site.network.break_component("DE--NL", how)
    tick(rounds)
    assert site.named == ["DE--NL"]
    site.network.repair("DE--NL")
    tick(25)
    assert site.story == [("opened", "DE--NL"), ("closed", "DE--NL")]
    assert (site.requests == 0) == declared_passive


def test_a_cut_between_two_agents_reports_in_one_round_is_not_blamed_on_the_second():
    site = Timeline(geant_with(passive=True), Policy())
    agents = {agent.id for agent in site.topology.agents}
    crossing = site.topology.crossing(site.topology.component_index["DE--NL"])
    last = site.topology.probes[crossing[0]].agent
    for _ in range(10):
        site.run(10)
        site.send_rounds()
    site.run(0.5)
    site.network.break_component("DE--NL")
    site.network.silent_agents = agents - {last}
    site.send_rounds(2)
    site.run(9.5)
    assert site.events == []
    site.network.silent_agents = set()
    site.send_rounds(2)
    site.run(10)
    assert site.story == [("opened", "DE--NL")]


def test_the_first_failure_of_a_lone_check_is_a_fault():
    site = Timeline(with_paths({"dns": "dns-1", "web": "web-1"}), Policy())
    report(site, dns=False)
    site.expect("dns-1", seconds=2)
    assert site.snapshot.faults[0].symptom == "reported"
    report(site, dns=True)
    site.expect(seconds=5)


@pytest.mark.parametrize("others_report", [False, True])
def test_a_lone_report_is_a_fault_unless_other_probes_contest_it(others_report):
    site = Timeline(geant_with(passive=True), Policy())
    probe = site.topology.probes[5]
    site.network.liars.add(probe.id)
    for _ in range(3):
        if others_report:
            site.send_rounds()
        site.send(probe.agent, [Result(probe.id, ok=False)])
        site.run(10)
    assert len(site.events) == (not others_report)
    assert site.snapshot.probes.lying[5] == others_report


def test_a_failure_is_declared_when_the_agent_turns_out_to_ignore_requests():
    site = Timeline(with_paths(SHOP, agent="script"), Policy())
    site.network.answer = lambda *_: []
    report(site, dns=True, db=True, site=False, static=False)
    site.expect("lb", seconds=5)
    site.run(60)
    assert site.story == [("opened", "lb")]


def test_a_pass_from_before_the_onset_clears_nothing_and_the_wanted_probe_is_shown():
    site = Timeline(with_paths(SHOP), Policy())
    report(site, dns=True, db=True, site=True, static=True)
    site.run(30)
    report(site, site=False, static=False)
    site.run(5)
    (fault,) = site.snapshot.faults
    assert {fault.component, *fault.alternatives} == {"dns", "lb"}
    assert site.snapshot.wanted_probe == "dns"

    report(site, dns=True)
    site.expect("lb")
    assert [event.type for event in site.events] == ["opened", "changed"]
    assert site.snapshot.faults[0].id == fault.id


@pytest.mark.parametrize("later_s", [0.3, 0.7, 1.5])
def test_a_pass_from_the_round_before_clears_nothing_however_soon_the_next_comes(later_s):
    site = Timeline(with_paths({"backup": "db disk", "replication": "db"}), Policy())
    report(site, backup=True, replication=True)
    site.run(later_s)
    report(site, replication=False)
    site.expect("db", seconds=5)


def test_a_group_that_narrows_to_its_name_drops_its_alternatives_at_once():
    site = Timeline(with_paths(SHOP), Policy())
    report(site, site=False, static=False)
    site.expect("dns")
    assert site.snapshot.faults[0].alternatives == ("lb",)
    report(site, dns=False)
    site.run(0.5)
    assert [event.alternatives for event in site.events] == [("lb",), ()]


def test_checks_that_report_only_changes_keep_their_verdicts():
    site = Timeline(with_paths(SHOP, valid_for_s="forever"), Policy(interval_s=3600))
    report(site, dns=True, db=True, site=True, static=True)
    site.run(7 * 86_400)
    report(site, site=False, static=False)
    site.expect("lb", seconds=2)
    site.run(86_400)
    site.start(site.engine.save())
    site.run(10)
    assert site.snapshot.suspects[0].component == "lb"
    assert site.snapshot.probes.evidence.all()
    report(site, site=True, static=True)
    site.expect(seconds=5)
    assert site.story == [("opened", "lb"), ("closed", "lb")]


def test_a_verdict_lasts_as_long_as_stated():
    site = Timeline(with_paths(SHOP, valid_for_s=20), Policy(interval_s=1))
    report(site, dns=True)
    site.run(18)
    assert site.snapshot.probes.verdict[0] == Verdict.HEALTHY
    site.run(4)
    assert site.snapshot.probes.verdict[0] == Verdict.UNKNOWN


@pytest.mark.parametrize("period_s", [10, 300, 1200])
def test_otherwise_it_lasts_a_few_of_its_own_periods(period_s):
    site = Timeline(with_paths(SHOP, agent="script", passive=True), Policy())
    for _ in range(15):
        report(site, dns=True)
        site.run(period_s)
    site.run(period_s)
    assert site.snapshot.probes.verdict[0] == Verdict.HEALTHY
    assert site.snapshot.agents[0].up
    site.run(2 * period_s + 20)
    assert site.snapshot.probes.verdict[0] == Verdict.UNKNOWN
    assert site.snapshot.agents[0].state == "silent"
