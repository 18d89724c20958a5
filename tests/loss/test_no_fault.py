"""Lost packets that are no loss fault."""

import json
import random

import pytest

from faultd.protocol.results import read_results
from faultd.simulation.harms import Harm
from tests.loss.sites import LINK, ONE_WAY, alter_results, document, site_of
from tests.support.networks import addressed, ring


def cut_within_requests(site, link):
    """Real requests take time, so those under way at a cut or a repair lose a part."""
    edges_s, chance = [], random.Random(0)
    index = site.topology.component_index[link]
    across = {site.topology.probes[probe].id for probe in site.topology.crossing(index)}

    def straddle(_, result):
        if result.probe in across and any(0 <= site.elapsed_s - at_s < 0.6 for at_s in edges_s):
            result.received, result.delivered = chance.randint(1, result.sent), None

    alter_results(site, straddle)
    return lambda: edges_s.append(site.elapsed_s)


@pytest.mark.parametrize("how", ["black_hole", "silent"])
@pytest.mark.parametrize("lasts_s", [2.5, 12])
def test_an_outage_never_becomes_loss(how, lasts_s):
    site = site_of(loss_budget_per_s=2000, interval_s=2)
    edge = cut_within_requests(site, LINK)
    site.network.break_component(LINK, how)
    edge()
    site.run(lasts_s)
    site.network.repair(LINK)
    edge()
    site.run(20)
    assert {event.symptom for event in site.events} <= {"down"}
    assert site.events or lasts_s < 10


def test_a_moment_of_loss_as_routes_change_raises_nothing():
    site = site_of(loss_budget_per_s=2000)
    site.network.break_component(LINK, Harm("loop", 0.5))
    site.run(1.2)
    site.network.repair(LINK)
    site.network.set_cost(LINK, 10**6)
    site.run(30)
    assert site.events == []


@pytest.mark.parametrize(("quirk", "value"), [("ignored_pings", 0.08), ("pings_per_s", 20)])
def test_a_router_that_polices_pings_raises_nothing_and_hides_nothing(site, quirk, value):
    getattr(site.network.quirks, quirk)["r3"] = value
    site.run(120)
    assert site.events == []
    site.network.break_component(LINK, ONE_WAY)
    site.expect(LINK, seconds=90)


def test_a_burst_within_one_request_raises_nothing(site):
    chance = random.Random(0)

    def burst(_, result):
        if result.sent > 5 and chance.random() < 0.01:
            result.received, result.delivered = result.sent // 3, None

    alter_results(site, burst)
    site.run(200)
    assert site.events == []


def test_normal_loss_raises_nothing_and_more_than_that_does():
    written = document()
    next(link for link in written["links"] if link["ends"] == ["r0", "r4"])["normal_loss"] = 0.02
    site = site_of(written)
    site.network.break_component(LINK, Harm("radio", 0.035))
    site.run(90)
    assert site.events == []
    site.network.break_component(LINK, Harm("rain", 0.2))
    site.expect(LINK, seconds=60)


def test_loss_below_the_least_that_is_set_raises_nothing():
    site = site_of(least_loss=0.05)
    site.network.break_component(LINK, Harm("grey", 0.015))
    site.run(120)
    assert site.events == []


def test_planned_work_ends_a_loss_fault_for_good(site):
    site.network.break_component(LINK, Harm("grey", 0.1))
    site.expect(LINK)
    site.engine.set_planned_work(frozenset([LINK]))
    site.run(30)
    assert site.named == [] and site.events[-1].reason == "maintenance"
    assert site.story.count(("opened", LINK)) == 1


@pytest.mark.parametrize("everywhere", [True, False])
def test_one_agents_nonsense_cannot_convict_a_link_that_others_clear(everywhere):
    site, chance = site_of(addressed(ring(8, [(0, 4), (2, 6), (1, 5)], flows=1))), random.Random(0)
    topology = site.topology
    crossers = [topology.probes[p] for p in topology.crossing(topology.component_index["r1--r2"])]
    assert len({probe.agent for probe in crossers}) > 1
    across = {probe.id for probe in crossers}

    def invent(agent, result):
        if agent == "at-r0" and (everywhere or result.probe in across):
            result.received, result.delivered = chance.randint(1, result.sent), None

    alter_results(site, invent)
    site.run(60)
    assert {component for _, component in site.story} <= {"agent:at-r0"}


@pytest.mark.parametrize(
    "counts",
    [
        {"sent": -5, "received": 0},
        {"sent": 5, "received": -1},
        {"sent": 5, "received": 4, "delivered": 3},
        {"sent": 5, "received": 4, "delivered": 6},
        {"sent": 5, "received": 0, "delivered": -1},
    ],
)
def test_impossible_counts_are_refused_and_cost_only_themselves(counts):
    batch = [{"probe": "bad"} | counts, {"probe": "good", "sent": 5, "received": 5}]
    results, rejections = read_results(json.dumps(batch).encode())
    assert [result.probe for result in results] == ["good"]
    assert [rejection.reason for rejection in rejections] == ["invalid"]
