"""What faultd cannot see is unknown: nothing is blamed on it, and nothing is closed."""

import pytest

from faultd import load_topology
from faultd.core.detection.samples import Verdict
from faultd.protocol.results import Result
from tests.support.networks import TOPOLOGIES
from tests.support.timeline import Timeline


def states(site):
    return {agent.id: agent.state for agent in site.snapshot.agents}


def test_a_silent_agent_is_down_and_no_fault_and_comes_back(site):
    agent = site.topology.agents[0].id
    site.network.silent_agents.add(agent)
    site.run(15)
    assert [name for name, state in states(site).items() if state != "online"] == [agent]
    own = [probe.agent == agent for probe in site.topology.probes]
    assert (site.snapshot.probes.verdict[own] == Verdict.UNKNOWN).all()

    site.network.silent_agents.clear()
    site.wait(lambda: states(site)[agent] == "online", 3)
    assert site.events == []


def test_a_cut_is_named_at_once_though_an_agent_has_just_died(site):
    site.network.silent_agents.add(site.topology.agents[0].id)
    site.network.break_component("DE--NL")
    site.expect("DE--NL", seconds=8)


def test_silence_closes_nothing(site):
    site.network.break_component("DE--NL")
    site.expect("DE--NL")
    site.network.silent_agents.update(states(site))
    site.network.repair("DE--NL")
    site.run(300)
    assert site.named == ["DE--NL"]
    assert site.snapshot.suspects[0].component == "DE--NL"

    site.network.silent_agents.clear()
    site.expect()
    assert [event.reason for event in site.events] == [None, "repaired"]


def test_a_lost_broker_blames_no_agent_and_closes_nothing(site):
    site.network.break_component("DE--NL")
    site.expect("DE--NL")
    site.engine.set_connected(site.now, False)
    requests = site.requests
    site.run(600)
    assert site.requests == requests
    assert set(states(site).values()) == {"unknown"}

    site.engine.set_connected(site.now, True)
    site.run(10)
    assert site.story == [("opened", "DE--NL")]
    assert set(states(site).values()) == {"online"}


def test_an_error_says_nothing_about_the_network(site):
    def refuse(agent, requests):
        return [
            (0, Result(r.probe, request=r.request, error="permission denied")) for r in requests
        ]

    site.network.answer = refuse
    site.run(40)
    assert site.events == []
    assert (site.snapshot.probes.verdict == Verdict.UNKNOWN).all()
    assert set(site.snapshot.probes.notes.values()) == {"permission denied"}
    assert set(states(site).values()) == {"online"}


@pytest.mark.parametrize("last_will", [True, False])
def test_peers_that_get_no_echo_from_a_dead_agent_blame_nothing(last_will):
    site = Timeline(load_topology(TOPOLOGIES / "leaf-spine.yaml")).learned()
    agent = site.topology.agents[0].id
    site.network.silent_agents.add(agent)
    site.network.break_component(f"agent:{agent}")
    if last_will:
        site.engine.agent_announced(site.now, agent, "lost")
    site.run(30)
    assert site.events == []
    assert states(site)[agent] == ("lost" if last_will else "silent")
    assert not site.snapshot.probes.unexplained.any()


def test_an_agent_that_reports_but_reaches_nothing_is_a_fault(site):
    component = f"agent:{site.topology.agents[0].id}"
    site.network.break_component(component)
    site.expect(component)
