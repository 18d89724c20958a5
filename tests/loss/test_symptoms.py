"""A fault has a symptom, and explains only that symptom."""

import pytest

from faultd import load_topology
from faultd.core.engine.policy import Policy
from faultd.simulation.harms import Harm
from tests.loss.sites import LINK, ONE_WAY, document, site_of
from tests.support.networks import TOPOLOGIES
from tests.support.timeline import Timeline


def symptoms(site):
    return {fault.component: fault.symptom for fault in site.snapshot.faults}


def test_a_slow_link_and_a_cut_beside_it_are_two_faults_each_with_its_start():
    geant = load_topology(TOPOLOGIES / "geant.yaml")
    site, broken_unix_s = Timeline(geant, Policy(interval_s=2), answer_s=0.2).learned(), {}
    site.run(8)
    for link, how in (("DK--IS", "slow"), ("IS--UK", "cut")):
        broken_unix_s[link] = site.now.unix_s
        site.network.break_component(link, how)
        site.expect(*broken_unix_s)
        site.run(6)
    assert symptoms(site) == {"DK--IS": "latency", "IS--UK": "down"}
    assert {component for _, component in site.story} == set(broken_unix_s)
    for fault in site.snapshot.faults:
        assert 0 <= fault.started_unix_s - broken_unix_s[fault.component] < 5


@pytest.mark.parametrize("addresses", [True, False])
def test_a_slow_router_does_not_hide_a_cut_of_its_link(addresses):
    site = site_of(document(addresses))
    site.network.break_component("r5", "slow")
    site.expect("r5")
    site.network.break_component("r4--r5")
    site.expect("r4--r5", "r5")
    assert symptoms(site) == {"r5": "latency", "r4--r5": "down"}


def test_a_link_that_is_slow_again_after_its_level_was_adopted_is_the_one_named():
    site = site_of(document(addresses=False), adopt_level_after_s=120, loss_budget_per_s=0)
    slower = Harm("slower", delay_ms=5)
    site.network.break_component(LINK, slower)
    site.expect(LINK)
    site.run(240)
    assert site.events[-1].reason == "level_change"
    site.network.repair(LINK)
    site.run(60)
    site.network.break_component(LINK, slower)
    site.run(100)
    assert {component for _, component in site.story} == {LINK}


def test_slight_loss_does_not_hide_a_delay_on_the_same_paths(site):
    site.network.break_component(LINK, ONE_WAY)
    site.expect(LINK, seconds=60)
    site.network.break_component("r3--r4", "slow")
    site.expect(LINK, "r3--r4")
    assert symptoms(site) == {LINK: "loss", "r3--r4": "latency"}


def test_a_lossy_link_that_is_cut_and_mended_is_one_fault(site):
    site.network.break_component(LINK, Harm("grey", 0.1))
    site.expect(LINK)
    site.network.break_component(LINK, "cut")
    site.wait(lambda: symptoms(site) == {LINK: "down"})
    assert site.snapshot.faults[0].loss is None
    site.run(10)
    site.network.repair(LINK)
    site.expect()
    site.run(15)
    assert len({event.fault for event in site.events}) == 1
    assert site.events[-2].symptom == "down"
