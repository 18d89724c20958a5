"""From breakage to repair, with agents that answer requests."""

import pytest

from faultd import load_topology
from faultd.core.engine.policy import Policy
from faultd.simulation.network import Harm
from tests.support.networks import TOPOLOGIES, geant_with
from tests.support.timeline import Timeline


@pytest.mark.parametrize("component", ["DE--NL", "AT"])
@pytest.mark.parametrize(
    ("how", "symptom"), [("cut", "down"), ("lossy", "loss"), ("slow", "latency")]
)
def test_one_cause_is_one_fault_from_start_to_repair(site, component, how, symptom):
    broken_unix_s = site.now.unix_s
    site.network.break_component(component, how)
    site.expect(component, seconds=10)
    site.run(10)
    (fault,) = site.snapshot.faults
    assert fault.symptom == symptom
    assert 0 <= fault.started_unix_s - broken_unix_s <= 3
    assert fault.failing_probes > 5
    assert site.snapshot.suspects[0].component == component

    site.network.repair(component)
    site.expect()
    site.run(15)
    assert site.story == [("opened", component), ("closed", component)]
    (past,) = site.snapshot.past_incidents
    assert (past.id, past.close_reason) == (fault.id, "repaired")
    assert list(past.timeline) == site.events
    assert site.snapshot.suspects == ()


@pytest.mark.parametrize("component", ["AT", "DE", "UK"])
def test_mild_loss_is_not_cleared_by_a_few_lucky_packets(site, component):
    site.network.break_component(component, Harm("mild", loss=0.08))
    site.wait(lambda: site.named, 40)
    assert site.named == [component]


def test_a_healthy_network_with_a_little_loss_raises_nothing(site):
    site.run(120)
    assert site.events == []


def test_a_second_fault_does_not_hide_behind_the_first(site):
    site.network.break_component("DE--NL")
    site.expect("DE--NL")
    site.run(5)
    site.network.break_component("AT--SK", "lossy")
    site.expect("AT--SK", "DE--NL")
    site.network.repair("DE--NL")
    site.expect("AT--SK")
    site.run(10)
    assert site.story == [("opened", "DE--NL"), ("opened", "AT--SK"), ("closed", "DE--NL")]


def test_components_that_no_probe_separates_are_one_fault(site):
    site.network.break_component("MT")
    site.expect("IT--MT")
    assert site.snapshot.faults[0].alternatives == ("MT",)


def test_a_link_is_superseded_when_its_router_dies(site):
    site.network.break_component("AT--SK")
    site.expect("AT--SK")
    site.network.break_component("AT")
    site.expect("AT")
    assert site.snapshot.past_incidents[0].close_reason == "superseded"


def test_lying_probes_are_reported_and_hide_no_fault(site):
    topology = site.topology
    vouched = [
        probe.id
        for index, probe in enumerate(topology.probes)
        if all(len(topology.crossing(c)) >= 6 for c in topology.path(index))
    ]
    site.network.liars.update(vouched[::50])
    site.run(40)
    lying = site.snapshot.probes.lying.nonzero()[0]
    assert {topology.probes[probe].id for probe in lying} == site.network.liars
    assert not site.snapshot.probes.unexplained.any()

    site.network.break_component("DE--NL")
    site.expect("DE--NL")
    site.network.liars.clear()
    site.wait(lambda: not site.snapshot.probes.lying.any())
    assert site.story == [("opened", "DE--NL")]


def test_a_flapping_link_soon_stays_one_fault(site):
    for _ in range(10):
        site.network.break_component("DE--NL")
        site.run(4)
        site.network.repair("DE--NL")
        site.run(6)
    assert set(site.story) == {("opened", "DE--NL"), ("closed", "DE--NL")}
    assert site.story.count(("opened", "DE--NL")) <= 3


def test_a_worsening_fault_changes_its_symptom_and_keeps_its_id(site):
    site.network.break_component("DE--NL", "lossy")
    site.expect("DE--NL")
    site.network.break_component("DE--NL", "cut")
    site.run(10)
    assert [(e.type, e.symptom) for e in site.events] == [("opened", "loss"), ("changed", "down")]
    assert len({event.fault for event in site.events}) == 1


def test_a_lasting_delay_closes_as_a_level_change_and_blames_nothing_else(geant):
    policy = Policy(interval_s=1, max_rate_per_s=400, adopt_level_after_s=40)
    site = Timeline(geant, policy).learned()
    site.network.break_component("AT--SK", "slow")
    site.expect("AT--SK")
    site.expect(seconds=150)
    site.run(40)
    assert site.story == [("opened", "AT--SK"), ("closed", "AT--SK")]
    assert site.events[-1].reason == "level_change"


def test_loss_is_never_adopted(geant):
    site = Timeline(geant, Policy(interval_s=1, adopt_level_after_s=10)).learned()
    site.network.break_component("AT--SK", "lossy")
    site.run(30)
    assert site.story == [("opened", "AT--SK")]


def test_planned_work_pages_no_one_and_a_fault_elsewhere_is_named():
    site = Timeline(geant_with({"AT": "maintenance"})).learned()
    site.network.break_component("AT")
    site.run(35)
    assert site.events == []
    assert not site.snapshot.probes.unexplained.any()
    site.network.break_component("NL--UK")
    site.expect("NL--UK")


@pytest.mark.parametrize("harm", ["cut", Harm("half", loss=0.5)])
@pytest.mark.parametrize("component", ["leaf2:et-50--spine2:et-2", "spine3"])
def test_one_bad_member_of_equal_cost_paths(component, harm):
    site = Timeline(load_topology(TOPOLOGIES / "leaf-spine.yaml")).learned()
    site.network.break_component(component, harm)
    site.expect(component)
    site.run(10)
    site.network.repair(component)
    site.expect()
    assert {name for _, name in site.story} == {component}
    assert site.story.count(("opened", component)) == 1


def test_a_slow_link_stays_open_until_it_is_accepted_and_then_stays_closed(geant):
    site = Timeline(geant, Policy(interval_s=2, loss_budget_per_s=0)).learned()
    site.network.break_component("AT--SK", "slow")
    site.expect("AT--SK")
    site.network.break_component("DE--NL")
    site.expect("AT--SK", "DE--NL")
    slow, cut = site.engine.faults
    assert (site.engine.accept_level(cut.id), site.engine.accept_level(slow.id)) == (False, True)
    site.network.repair("DE--NL")
    site.expect(seconds=10)
    site.run(70)
    assert {event.reason for event in site.events if event.fault == slow.id} == {
        None,
        "level_change",
    }
    assert len(site.events) == 4 and not site.snapshot.probes.unexplained.any()


def test_spells_leave_out_lulls_and_a_cut_after_loss_starts_its_own(site):
    site.network.break_component("DE--NL", "lossy")
    site.expect("DE--NL")
    site.run(5)
    site.network.break_component("DE--NL", "cut")
    cut_unix_s = site.now.unix_s
    site.run(8)
    site.network.repair("DE--NL")
    repaired_unix_s = site.now.unix_s
    site.expect()
    lossy, cut = site.snapshot.past_incidents[0].spells
    assert (lossy.symptom, cut.symptom, lossy.ended_unix_s) == ("loss", "down", cut.started_unix_s)
    assert cut.started_unix_s == pytest.approx(cut_unix_s, abs=1.5)
    assert cut.ended_unix_s == pytest.approx(repaired_unix_s, abs=1.5)


@pytest.mark.parametrize("breaks_first", [True, False])
def test_a_fault_that_outlasts_planned_work_is_one_incident_without_the_window(site, breaks_first):
    site.network.break_component("DE--NL")
    if breaks_first:
        site.expect("DE--NL")
    site.engine.set_planned_work(frozenset(["DE--NL"]))
    site.run(20)
    assert site.named == []
    site.engine.set_planned_work(frozenset())
    ended_unix_s = site.now.unix_s
    site.expect("DE--NL")
    (fault,) = site.engine.faults
    assert {event.fault for event in site.events} == {fault.id}
    assert (len(fault.spells), site.snapshot.past_incidents) == (1 + breaks_first, ())
    assert fault.spells[-1].started_unix_s == pytest.approx(ended_unix_s, abs=1.5)
