"""Durations, outages and severity say what really happened."""

from dataclasses import replace

import pytest

from faultd.core.incidents.record.record import steady_severity
from faultd.protocol.events import LossRate
from faultd.service.notify.messages import news_of, told_in_full
from faultd.simulation.harms import Harm
from tests.oncall.incidents import NOW_S, record
from tests.support.served import Served
from tests.view.networks import ring


def row_of(served, component):
    return next(r for r in served.api("report")["components"] if r["component"] == component)


def test_the_lulls_of_a_flap_are_no_outage():
    with Served(ring()) as served:
        for _ in range(5):
            served.network.break_component("c--d")
            served.run(8)
            served.network.repair("c--d")
            served.run(16)
        served.run(60)
        last = served.api("incidents", limit=1)["incidents"][0]
        assert (last["flapping"], last["reason"]) == (True, "repaired")
        assert last["broken_s"] < 0.6 * last["duration_s"]
        assert row_of(served, "c--d")["outage_s"] == pytest.approx(5 * 8, abs=10)


@pytest.mark.parametrize("how", ["slow", Harm("grey", 0.05)], ids=["slow", "grey"])
def test_the_wait_to_close_is_no_part_of_how_long_it_lasted(how):
    with Served(ring()) as served:
        served.break_component("c--d", how)
        served.run(20)
        repaired_s = served.timeline.now.unix_s
        served.repair("c--d")
        (incident,) = served.api("incidents")["incidents"]
    assert -10 < incident["ended"] - repaired_s < 2  # the last packet lost may be a while before


def test_after_slight_loss_it_is_down_since_the_cut_and_only_that_is_an_outage():
    with Served(ring()) as served:
        served.network.break_component("c--d", Harm("grey", 0.002))
        while not served.api("status")["faults"]:
            served.run(30)
        assert served.api("status")["faults"][0]["severity"] == "warning"
        cut_s = served.timeline.now.unix_s
        served.network.break_component("c--d")
        served.run(20)
        (fault,), row = served.api("status")["faults"], row_of(served, "c--d")
    assert (fault["symptom"], fault["since"]) == ("down", pytest.approx(cut_s, abs=2))
    assert row["outage_s"] == pytest.approx(20, abs=2)
    assert row["degraded_s"] == pytest.approx(cut_s - fault["started"], abs=2)


def test_loss_about_one_percent_rises_to_critical_once_and_stays():
    known, severities, pages = record(symptom="loss"), [], []
    for ratio in (0.009, 0.011, 0.0095, 0.012, 0.008):
        known = replace(known, incident=replace(known.incident, loss=LossRate(ratio, 0.005, 0.02)))
        pages += (message.stage for message in news_of(known, [], NOW_S))
        severities.append(steady_severity(known := told_in_full(known)))
    assert (severities, pages) == (["warning", *["critical"] * 4], ["first", "graver"])
