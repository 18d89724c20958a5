"""Whom a fault affects, on simulated networks."""

import pytest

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
