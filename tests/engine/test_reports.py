"""Devices' reports as evidence."""

from copy import deepcopy

import pytest

from faultd.core.engine.policy import Policy
from faultd.simulation.quirks import Quirks
from tests.support.networks import addressed, ring, with_lan
from tests.support.routed import misplaced, report, settled

AGENTS = {f"at-r{n}" for n in range(0, 8, 2)}
FROM_OSPF = addressed(ring(8, chords=[(0, 4), (1, 5)]))
WITH_PORTS = deepcopy(FROM_OSPF)
for entry in WITH_PORTS["links"]:
    entry["id"] = "--".join(sorted(entry["ends"]))
    entry["ports"] = [f"GigabitEthernet0/{end[1]}" for end in entry["ends"][::-1]]
WITH_PORTS["nodes"][0]["aliases"] = ["core-1.example.net"]


def unexplored(policy=None):
    """Its agents may neither trace nor ping links, so only the reports tell."""
    quirks = Quirks(refusing_traces=AGENTS, refusing_link_pings=AGENTS)
    return settled(WITH_PORTS, quirks=quirks, policy=policy, seconds=3)


def port(site, node, far, up=False, **fields):
    report(site, node=node, port=f"Gi0/{far[1]}", up=up, **fields)


def test_a_port_names_its_link_at_once_and_takes_it_out_of_the_paths():
    site = unexplored()
    site.network.break_component("r0--r4")
    port(site, "r0", "r4", detail="link failure")
    site.expect("r0--r4", seconds=1.3)
    site.run(2)
    assert misplaced(site) == []
    site.network.break_component("r1--r5", "lossy")
    site.expect("r0--r4", "r1--r5")
    site.network.repair("r0--r4")
    site.run(1)
    port(site, "r0", "r4", up=True)
    site.expect("r1--r5", seconds=3)
    (past,) = site.snapshot.past_incidents
    assert [(quote.up, quote.detail) for quote in past.reports] == [
        (False, "link failure"),
        (True, None),
    ]


def test_both_ends_and_the_failing_probes_make_one_fault():
    site = settled(WITH_PORTS)
    site.network.break_component("r0--r4", "silent")
    port(site, "r0", "r4")
    port(site, "r4", "r0")
    site.expect("r0--r4", seconds=0.1)
    site.run(15)
    (fault,) = site.engine.faults
    assert ({quote.node for quote in fault.reports}, len(site.events)) == ({"r0", "r4"}, 1)
    assert fault.failing_probes > 0


@pytest.mark.parametrize("apart_s", [0.5, 5])
@pytest.mark.parametrize("explored", [False, True])
def test_all_the_ports_of_a_router_make_one_fault(apart_s, explored):
    site = settled(WITH_PORTS) if explored else unexplored()
    site.network.break_component("r5")
    for neighbour in ("r4", "r6", "r1"):
        port(site, neighbour, "r5")
        site.run(apart_s)
    site.run(5)
    assert site.named == ["r5"] and len(site.engine.faults[0].reports) == 3
    site.network.repair("r5")
    for neighbour in ("r4", "r6", "r1"):
        site.run(apart_s)
        port(site, neighbour, "r5", up=True)
    site.run(10)
    assert site.named == [] and site.story[-1] == ("closed", "r5")
    if apart_s < 1:
        assert len(site.events) == 2


def test_probes_overrule_a_false_report():
    site = settled(WITH_PORTS, policy=Policy(), seconds=20)
    port(site, "r0", "r4")
    site.expect("r0--r4")
    site.expect(seconds=6)
    site.run(30)
    assert (misplaced(site), len(site.events)) == ([], 2)


def test_probes_close_a_fault_whose_up_was_lost_and_keep_one_whose_up_was_false():
    site = settled(WITH_PORTS)
    site.network.break_component("r0--r4")
    port(site, "r0", "r4")
    site.run(5)
    port(site, "r0", "r4", up=True)
    site.run(15)
    assert site.story == [("opened", "r0--r4")]
    port(site, "r0", "r4")
    site.network.repair("r0--r4")
    site.expect(seconds=10)


def test_a_report_that_nothing_can_test_outlasts_a_restart_and_expires():
    site = unexplored(Policy(interval_s=120))
    site.network.break_component("r0--r4")
    port(site, "r0", "r4")
    site.run(5)
    site.start(site.engine.save())
    site.run(3500)
    assert site.named == ["r0--r4"]
    site.wait(lambda: site.snapshot.past_incidents, seconds=300)
    assert site.snapshot.past_incidents[0].close_reason == "expired"


def test_a_shut_port_is_shown_as_such_though_its_far_end_logs_a_failure():
    site = settled(WITH_PORTS)
    site.network.break_component("r0--r4")
    port(site, "r0", "r4", admin=True)
    port(site, "r4", "r0")
    site.run(10)
    (fault,) = site.engine.faults
    assert (fault.shut, fault.failing_probes) == (True, 0)
    assert [event.shut for event in site.events] == [True]


@pytest.mark.parametrize(
    ("document", "fields"),
    [
        (WITH_PORTS, {"node": "CORE-1", "port": "gi 0/4"}),
        (WITH_PORTS, {"node": "198.18.0.1", "port": "GigabitEthernet0/4"}),
        (WITH_PORTS, {"component": "r0--r4"}),
        (FROM_OSPF, {"node": "unheard-of", "port": "eth3", "address": "198.19.0.16"}),
        (FROM_OSPF, {"node": "unheard-of", "port": "eth3", "neighbor": "198.19.0.17"}),
        (FROM_OSPF, {"node": "198.19.0.0", "port": "eth3", "neighbor": "198.18.0.5"}),
    ],
)
def test_a_report_finds_its_link_by_port_address_or_neighbour(document, fields):
    site = settled(document, seconds=0)
    report(site, up=False, **fields)
    site.expect("r0--r4", seconds=1.3)


def test_a_port_is_learned_from_an_adjacency():
    site = settled(FROM_OSPF, seconds=0)
    report(site, node="edge", port="Ethernet3", address="198.19.0.16", up=True)
    report(site, node="edge", port="Et3", up=False)
    site.expect("r0--r4", seconds=1.3)


def test_on_a_lan_the_router_that_others_have_lost_is_named():
    site = settled(with_lan(), seconds=0)
    site.network.break_component("lan--r2")
    for node in ("r0", "r4"):
        report(site, node=node, neighbor="r2", up=False)
    site.expect("lan--r2", seconds=1.3)


def test_reports_that_fit_nothing_are_counted_and_shown_with_the_nearest_name():
    site = settled(WITH_PORTS, seconds=0)
    report(site, node="r0", port="Gi0/4", up=False, time=site.now.unix_s - 7200)
    for number in range(500):
        report(site, node=f"stranger-{number}", port="eth0", up=False)
    site.run(2)
    report(site, node="core-l.example.net", port="Gi0/4", up=False)
    site.run(2)
    report(site, node="r0", port="GigabitEthernet0/44", up=False)
    site.run(2)
    devices = site.snapshot.devices
    assert [(each.node, each.nearest) for each in devices.unmatched[:2]] == [
        ("r0", "GigabitEthernet0/4"),
        (None, "core-1.example.net"),
    ]
    counted = {fate: total for fate, total in devices.totals.items() if total}
    assert counted == {"late": 1, "unknown_node": 501, "unknown_port": 1}
    assert (len(devices.unmatched), site.story) == (50, [])
