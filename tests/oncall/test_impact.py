"""Whom a fault affects, on simulated networks."""

import pytest

from faultd.topology.build import topology_from
from tests.support.networks import addressed, network_document
from tests.support.networks import ring as routers
from tests.support.served import Served
from tests.view.networks import geant, ring


def latest(served):
    return served.api("incident", id=served.api("incidents", sort="started")["incidents"][0]["id"])


def test_a_cut_says_who_is_cut_off_and_what_hangs_on_one_link():
    with Served(ring()) as served:
        served.break_component("e--f")
        assert latest(served)["impact_summary"] == ["Cut off: f."]
        served.repair("e--f")
        served.break_component("c--d")
        assert latest(served)["impact"]["single_links"] == []
        served.break_component("d--e")
        singles = latest(served)["impact_summary"][-1]
        assert singles == "Now on a single link: e and f on a--e; d on b--d."


def test_a_closed_incident_keeps_the_delay_from_during_it_and_not_from_its_repair():
    with Served(geant()) as served:
        served.run(30)
        served.break_component("AT--IT", "slow")
        served.run(30)
        served.repair("AT--IT")
        pairs = latest(served)["impact"]["degraded"]
    slower_ms = [pair["rtt_ms"] - pair["normal_ms"] for pair in pairs]
    assert slower_ms == pytest.approx([25] * 10, abs=5)


def test_a_healed_cut_reroutes_and_a_second_one_moves_the_detour():
    """The only probes from r0 to r1 go round by r2, and then by r3."""
    links = [("r0-r1", 10), ("r0-r2", 100), ("r2-r1", 100), ("r0-r3", 900), ("r3-r1", 900)]
    entries = [{"ends": ends.split("-"), "cost": cost} for ends, cost in links]
    with Served(topology_from(addressed(network_document(entries, ["r0", "r1"])))) as served:
        served.run(20)
        served.break_component("r0--r1")
        served.run(45)
        first = latest(served)
        assert (first["impact"]["degraded"], first["impact"]["cut_off"]) == ([], [])
        assert not any(probe.endswith("/link") for probe in first["chart"]["probes"])
        assert served.api("probes", search="r0 to r1")["between"]["failing"] == 0
        served.break_component("r1--r2")
        served.run(5)
        moved = latest(served)["impact"]["rerouted"]
    (pair,) = (each for each in moved if {each["source"], each["target"]} == {"r0", "r1"})
    assert pair["normal_ms"] == pytest.approx(first["impact"]["rerouted"][0]["rtt_ms"], rel=0.3)


@pytest.mark.parametrize("first", ["slow", "cut"])
def test_a_later_cut_adds_nothing_to_the_reroutes_of_an_earlier_fault(first):
    def rerouted(component):
        (fault,) = served.api("incidents", component=component)["incidents"]
        pairs = served.api("incident", id=fault["id"])["impact"]["rerouted"]
        return {frozenset((p["source"], p["target"])): p["rtt_ms"] for p in pairs}

    document = routers(8, [(0, 2), (0, 4), (2, 6)], agents=["r0", "r1", "r3", "r5"])
    with Served(topology_from(addressed(document))) as served:
        served.run(20)
        served.break_component("r0--r1", first)
        served.run(40)
        before = rerouted("r0--r1")
        served.break_component("r0--r2" if first == "cut" else "r0--r7")
        served.run(40)
        assert bool(before) == (first == "cut")
        assert rerouted("r0--r1") == pytest.approx(before, rel=0.15)
