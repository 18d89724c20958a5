"""Slight, one-way and one-class loss, from its start to its repair."""

import json

import numpy as np
import pytest

from faultd.core.engine.engine import Engine
from faultd.core.engine.policy import Policy
from faultd.core.incidents.wording import sentence, severity
from faultd.core.routing import assignment
from faultd.protocol.events import Direction, write_event
from faultd.simulation.harms import Harm
from tests.loss.sites import (
    LARGE_ONLY,
    LINK,
    ONE_WAY,
    alter_results,
    document,
    site_of,
)
from tests.support.networks import geant_with
from tests.support.timeline import Timeline, record_requests

ONCE = [("opened", LINK), ("closed", LINK)]


def openings_and_closings(site):
    return [(kind, component) for kind, component in site.story if kind != "changed"]


@pytest.mark.parametrize(("loss", "ends"), [(0.02, ("r0", "r4")), (0.005, ("r4", "r0"))])
def test_one_way_loss_is_named_with_its_rate_and_direction(site, loss, ends):
    site.network.break_component(LINK, Harm("grey", loss, leaving=ends[0]))
    site.expect(LINK, seconds=150)
    site.wait(lambda: site.events[-1].direction, 90)
    (fault,) = site.snapshot.faults
    assert (fault.symptom, fault.direction, fault.probe_class) == ("loss", Direction(*ends), None)
    assert loss / 2 < fault.loss.ratio < loss * 2
    assert fault.loss.lowest < fault.loss.ratio < fault.loss.highest
    assert severity(fault) == ("warning" if loss < 0.01 else "critical")
    assert site.snapshot.suspects[0].component == LINK
    told = json.loads(write_event(site.events[-1]))
    assert told["direction"] == {"source": ends[0], "target": ends[1]}
    assert set(told["loss"]) == {"ratio", "lowest", "highest"}

    site.network.repair(LINK)
    site.expect(seconds=150)
    assert openings_and_closings(site) == ONCE
    assert site.events[-1].reason == "repaired"


def test_loss_both_ways_has_no_direction_and_a_worse_rate_is_announced(site):
    site.network.break_component(LINK, Harm("grey", 0.04))
    site.expect(LINK)
    site.run(10)
    assert site.snapshot.faults[0].direction is None
    site.network.break_component(LINK, Harm("worse", 0.3))
    site.wait(lambda: site.events[-1].loss.ratio > 0.08)
    assert openings_and_closings(site) == [("opened", LINK)]


def test_the_largest_packet_is_found_by_asking_and_other_sizes_do_not_end_the_fault():
    site = site_of(document(addresses=False))
    asked = record_requests(site)
    site.network.break_component(LINK, LARGE_ONLY)
    site.wait(lambda: site.events and site.events[-1].largest_packet_bytes, 60)
    site.run(10)
    (fault,) = site.snapshot.faults
    assert sentence(fault) == f"Link {LINK} drops packets over 1,400 bytes."
    assert fault.probe_class == "large"
    assert openings_and_closings(site) == [("opened", LINK)]
    for _, request in asked:
        probe = site.topology.probes[site.topology.probe_index[request.probe]]
        unsized = {"size_bytes": None}
        assert (request.kind, request.target) == (probe.kind, probe.target)
        assert (request.params or {}) | unsized == dict(probe.params) | unsized


def test_slight_loss_of_one_protocol_says_which():
    site = site_of(document(flows=3))
    site.network.break_component(LINK, Harm("udp", 0.1, protocol="udp"))
    site.wait(lambda: site.named and site.snapshot.faults[0].probe_class, 60)
    (fault,) = site.snapshot.faults
    assert LINK in (fault.component, *fault.alternatives)
    assert (fault.symptom, fault.probe_class) == ("loss", "udp")


def test_loss_in_bursts_is_one_fault(site):
    site.network.break_component(LINK, Harm("bursts", 0.1, burst_s=0.1))
    site.expect(LINK, seconds=200)
    site.run(60)
    assert 0.03 < site.snapshot.faults[0].loss.ratio < 0.2
    site.network.repair(LINK)
    site.expect(seconds=100)
    assert openings_and_closings(site) == ONCE


def test_bursts_in_one_class_of_traffic_say_which():
    written = document()
    written["mesh"].append({"kind": "icmp", "name": "voice", "params": {"dscp": 46}})
    site = site_of(written)
    site.network.break_component(LINK, Harm("bursts", 0.1, burst_s=0.2, dscp=46))
    site.expect(LINK, seconds=300)
    site.wait(lambda: site.events[-1].probe_class, 200)
    (fault,) = site.snapshot.faults
    assert fault.probe_class == "voice" and 0.03 < fault.loss.ratio < 0.2
    site.network.repair(LINK)
    site.expect(seconds=300)
    assert openings_and_closings(site) == ONCE


def test_unrequested_results_name_loss_that_fails_no_probe():
    site = Timeline(geant_with(passive=True), Policy())
    for turn in range(25):
        if turn == 5:
            site.network.break_component("DE--NL", Harm("grey", 0.02))
        site.send_rounds()
        site.run(10)
    assert site.story[0] == ("opened", "DE--NL") and site.named == ["DE--NL"]
    assert 0.01 < site.snapshot.faults[0].loss.ratio < 0.03
    assert site.requests == 0


def restart(site):
    site.start(site.engine.save())


def reload(site):
    site.reload(site.topology)


def change_leader(site):
    follower = Engine(site.topology, site.now, site.policy)
    follower.set_connected(site.now, True)
    follower.follow(site.engine.faults)
    follower.step(site.now)
    follower.follow(None)
    site.engine = follower


@pytest.mark.parametrize("upheaval", [restart, reload, change_leader])
def test_a_loss_fault_outlasts(site, upheaval):
    site.network.break_component(LINK, ONE_WAY)
    site.wait(lambda: site.events and site.events[-1].direction, 60)
    told = len(site.events)
    upheaval(site)
    site.run(30)
    (fault,) = site.snapshot.faults
    assert (fault.id, fault.direction) == (site.events[0].fault, Direction("r0", "r4"))
    assert len(site.events) == told
    site.network.repair(LINK)
    site.expect(seconds=60)
    assert openings_and_closings(site) == ONCE
    assert site.events[-1].reason == "repaired"


def test_a_loss_fault_outlasts_a_renumbering_of_the_paths(site, monkeypatch):
    site.network.break_component(LINK, ONE_WAY)
    site.expect(LINK, seconds=60)
    monkeypatch.setattr(assignment, "_SPARE_ROWS", -(10**6))
    for cost in (10**6, 1000):
        site.network.set_cost("r2--r6", cost)
        site.run(20)
    assert site.engine._stages.routes.assignment.compactions
    site.network.repair(LINK)
    site.expect(seconds=60)
    assert openings_and_closings(site) == ONCE


def test_loss_on_a_detour_is_not_blamed_on_the_path_in_the_file(site):
    site.network.set_cost(LINK, 10**6)
    site.network.break_component("r1--r5", Harm("grey", 0.1))
    site.expect("r1--r5", seconds=60)
    assert {component for _, component in site.story} == {"r1--r5"}


def test_a_hunt_keeps_to_the_rate_and_the_budget():
    site = site_of(max_rate_per_s=20, loss_budget_per_s=100)
    asked = record_requests(site)
    site.network.break_component(LINK, ONE_WAY)
    site.run(60)
    assert site.named == [LINK]
    times_s = np.array([time_s for time_s, _ in asked])
    assert (np.searchsorted(times_s, times_s + 1) - np.arange(len(times_s))).max() <= 1.25 * 20 + 1
    counts = [request.count for _, request in asked if request.count > 5]
    assert max(counts) <= 100 and sum(counts) <= 100 * (60 + 20)


def test_an_agent_that_refuses_long_requests_is_well_and_is_asked_for_short_ones(site):
    def refuse(_, result):
        if result.sent > 5:
            result.error, result.sent, result.received = "over max_count", None, None

    alter_results(site, refuse)
    site.run(10)
    asked = record_requests(site)
    site.network.break_component(LINK, Harm("grey", 0.1))
    site.expect(LINK, seconds=60)
    assert max(request.count for _, request in asked) == 5
    assert not site.snapshot.probes.errored.any()


def test_a_larger_budget_promises_a_sooner_name():
    def promised_s(budget):
        site = site_of(loss_budget_per_s=budget)
        site.run(20)
        return {each.loss_ratio: each.typical_s for each in site.snapshot.sensitivity.times}

    small, large = promised_s(50), promised_s(1000)
    assert large[0.005] < small[0.005] / 2 and small[0.005] < small[0.001]
