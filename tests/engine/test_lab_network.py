"""The lab's network, simulated: it has sites with few links, and link pings from one side only."""

import pytest

from faultd.core.engine.policy import Policy
from faultd.simulation.network import SimulatedNetwork
from faultd.topology.build import topology_from
from tests.lab import plan
from tests.support.routed import bypassed, settled
from tests.support.timeline import Timeline


@pytest.fixture
def site():
    return settled(plan.inventory(), seconds=4)


def test_a_dead_router_accounts_for_the_carrier_that_its_neighbours_lose(site):
    site.network.break_component("vie")
    site.run(10)
    assert site.story == [("opened", "vie")]


def test_a_site_that_is_cut_off_is_one_fault_and_its_agent_has_refused_nothing(site):
    site.network.silent_agents.add("waw-1")
    site.run(0.5)
    for link in plan.links_at("waw", plan.LINKS):
        site.network.break_component(link.id)
    site.run(15)
    assert (site.story, site.refusals) == ([("opened", "waw")], [])


@pytest.mark.parametrize("phase_s", [0.15, 0.85])
def test_a_raised_cost_is_put_down_to_its_link_and_not_to_the_router_beyond(phase_s):
    topology = topology_from(plan.inventory())
    site = Timeline(topology, Policy(interval_s=1), network=SimulatedNetwork(topology, 0, 0.0))
    site.run(6)
    site.run(phase_s)
    site.network.set_cost("mil--vie", 500)
    site.run(4)
    assert (site.story, bypassed(site)) == ([], {"mil--vie": "working"})


def test_the_detour_is_not_bypassed_once_traffic_has_gone_home():
    topology, policy = topology_from(plan.inventory()), Policy(interval_s=1, max_rate_per_s=100)
    site = Timeline(topology, policy, network=SimulatedNetwork(topology, 1, 0.0))
    site.run(5 + 1 / 3)
    site.network.break_component("vie")
    site.run(7)
    site.network.repair("vie")
    site.expect(seconds=15)
    site.run(3)
    assert bypassed(site) == {}
