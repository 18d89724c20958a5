"""Restarts, reloads and replicas."""

import numpy as np
import pytest

from faultd import InputError
from faultd.core.engine.engine import Engine
from faultd.core.engine.policy import Policy
from faultd.protocol.results import Result
from tests.support.networks import geant_with, with_paths
from tests.support.timeline import Timeline


@pytest.fixture
def slow_site(site):
    site.network.break_component("DE--NL", "slow")
    site.expect("DE--NL")
    site.run(3)
    return site


def reload(site, topology):
    site.reload(topology)


@pytest.mark.parametrize("clock_step_s", [0, -86_400, 86_400])
def test_a_fault_survives_a_restart_and_its_delay_is_not_relearned(slow_site, clock_step_s):
    site = slow_site
    (before,) = site.snapshot.faults
    site.clock_step_s = clock_step_s
    site.start(site.engine.save())
    assert site.snapshot.faults == (before,)
    site.run(60)
    (after,) = site.snapshot.faults
    assert (after.id, after.started_unix_s) == (before.id, before.started_unix_s)

    site.network.repair("DE--NL")
    site.expect()
    assert site.story == [("opened", "DE--NL"), ("closed", "DE--NL")]


def test_a_fault_repaired_while_the_daemon_was_down_closes(slow_site):
    saved = slow_site.engine.save()
    slow_site.network.repair("DE--NL")
    slow_site.elapsed_s += 3600
    slow_site.start(saved)
    slow_site.expect()
    slow_site.run(20)
    assert [event.reason for event in slow_site.events] == [None, "repaired"]


def test_a_reload_keeps_faults_counts_and_baselines(slow_site):
    slow_site.engine.step(slow_site.now)  # so that no result is left for the reload to take
    before = slow_site.snapshot
    reload(slow_site, geant_with())
    after = slow_site.snapshot
    assert (after.faults, after.results_total) == (before.faults, before.results_total)
    # A baseline is refreshed every few samples, and at a reload.
    np.testing.assert_allclose(after.probes.baseline_ms, before.probes.baseline_ms, rtol=0.01)
    np.testing.assert_array_equal(after.probes.verdict, before.probes.verdict)
    slow_site.run(10)
    assert slow_site.story == [("opened", "DE--NL")]


@pytest.mark.parametrize("state", ["maintenance", "drained"])
def test_planned_work_on_a_faulty_link_closes_its_fault(slow_site, state):
    reload(slow_site, geant_with({"DE--NL": state}))
    slow_site.run(1)
    assert [event.reason for event in slow_site.events] == [None, "maintenance"]


def test_only_probes_whose_route_changed_lose_their_baseline(site):
    rerouted = site.topology.crossing(site.topology.component_index["DE--NL"])
    reload(site, geant_with({"DE--NL": "drained"}))
    assert set(np.isnan(site.snapshot.probes.baseline_ms).nonzero()[0]) == set(rerouted)


def test_a_note_stays_with_its_probe_when_a_reload_moves_it():
    site = Timeline(with_paths({"gone": "a", "plain": "b", "kept": "c"}))
    site.send("me", [Result("gone", error="no route"), Result("kept", error="no permission")])
    site.run(1)
    reload(site, with_paths({"kept": "c", "new": "d", "plain": "b"}))
    assert site.snapshot.probes.notes == {0: "no permission"}


def test_a_fault_whose_component_is_gone_closes_as_removed(slow_site):
    reload(slow_site, with_paths({"p": "a"}))
    slow_site.run(1)
    assert [event.reason for event in slow_site.events] == [None, "removed"]


def test_a_failed_reload_leaves_the_engine_working(slow_site):
    with pytest.raises(InputError, match="'radio'"):
        reload(slow_site, with_paths({"p": "a"}, model="radio"))
    slow_site.network.repair("DE--NL")
    slow_site.expect()


def test_a_follower_shows_the_leaders_faults_and_takes_over_without_a_new_one(slow_site):
    leader = slow_site
    follower = Engine(leader.topology, leader.now, leader.policy, saved=leader.engine.save())
    follower.set_connected(leader.now, True)
    follower.follow(leader.engine.faults)
    step = follower.step(leader.now)
    assert (step.requests, step.events) == ({}, [])
    assert follower.snapshot().faults == leader.snapshot.faults
    assert not follower.snapshot().leading

    follower.follow(None)
    leader.engine = follower
    leader.run(10)
    leader.network.repair("DE--NL")
    leader.expect()
    assert len({event.fault for event in leader.events}) == 1


def test_only_so_many_past_incidents_are_kept(geant):
    site = Timeline(geant, Policy(interval_s=1, incidents_kept=2)).learned()
    for component in ("DE--NL", "AT--SK", "NL--UK"):
        site.network.break_component(component)
        site.expect(component)
        site.network.repair(component)
        site.expect()
    assert [past.component for past in site.snapshot.past_incidents] == ["NL--UK", "AT--SK"]


def test_after_a_restart_a_cut_keeps_its_symptom_and_count_and_a_dead_agent_stays_dead(site):
    site.network.silent_agents.add("mk-1")
    site.network.break_component("DE--NL")
    site.expect("DE--NL")
    site.run(15)
    (before,), agents = site.engine.faults, site.snapshot.agents
    site.start(site.engine.save())
    for _ in range(20):
        site.run(0.25)
        (fault,) = site.engine.faults
        assert (fault.symptom, fault.failing_probes) == ("down", before.failing_probes)
        assert [a for a in site.snapshot.agents if not a.up] == [
            a for a in agents if a.id == "mk-1"
        ]
