"""A network that routes round its faults. The ring has chords, so every link has a detour."""

import random
from copy import deepcopy

import numpy as np
import pytest

from faultd.core.engine.policy import Policy
from faultd.protocol.traces import Trace
from faultd.simulation.harms import Harm
from faultd.simulation.network import SimulatedNetwork
from faultd.simulation.quirks import Quirks
from faultd.topology.build import topology_from
from tests.support.networks import addressed, fat_tree, leaf_spine, ring
from tests.support.routed import astray, bypassed, groups, links_taken, misplaced, settled
from tests.support.timeline import Timeline

RING = addressed(ring(8, chords=[(0, 4), (1, 5)], flows=1))
AGENTS = {f"at-r{n}" for n in range(0, 8, 2)}


@pytest.fixture
def site():
    return settled(RING)


@pytest.mark.parametrize("how", ["cut", "silent"])
def test_a_dead_link_stays_one_fault_however_well_routing_hides_it(site, how):
    site.network.break_component("r0--r1", how)
    site.expect("r0--r1", seconds=6)
    site.run(20)
    (fault,) = site.engine.faults
    assert (fault.symptom, fault.alternatives, site.story) == ("down", (), [("opened", "r0--r1")])
    assert (bypassed(site), misplaced(site)) == ({"r0--r1": "down"}, [])
    site.network.repair("r0--r1")
    site.expect(seconds=8)
    site.run(5)
    assert [event.reason for event in site.events] == [None, "repaired"]
    assert (bypassed(site), misplaced(site)) == ({}, [])
    assert [change.type for change in site.snapshot.routing.changes if change.link] == [
        "restored",
        "bypassed",
    ]


def test_a_raised_cost_is_news_and_no_fault_and_later_faults_follow_the_new_paths(site):
    site.network.set_cost("r0--r4", 10**6)
    site.run(15)
    assert (site.story, bypassed(site), misplaced(site)) == ([], {"r0--r4": "working"}, [])
    assert links_taken(site, "at-r0>r4", 1) == (("r0--r4",), ("r0--r4",))
    site.network.break_component("r1--r5", "slow")
    site.expect("r1--r5")


def test_a_second_fault_on_the_detour_is_named(site):
    site.network.break_component("r0--r4")
    site.expect("r0--r4")
    site.network.break_component("r1--r5", "lossy")
    site.expect("r0--r4", "r1--r5")
    assert [kind for kind, _ in site.story] == ["opened", "opened"]


def test_a_return_to_a_known_path_needs_no_learning(site):
    probe = site.topology.probe_index["at-r0>r4"]
    baseline_ms = site.snapshot.probes.baseline_ms[probe]
    site.network.set_cost("r0--r4", 10**6)
    site.run(15)
    assert site.snapshot.probes.baseline_ms[probe] > 1.5 * baseline_ms
    site.network.set_cost("r0--r4", 1000)
    site.wait(lambda: not bypassed(site))
    site.wait(lambda: not np.isnan(site.snapshot.probes.baseline_ms[probe]), seconds=1.5)
    assert site.snapshot.probes.baseline_ms[probe] == pytest.approx(baseline_ms, rel=0.1)


def test_a_backup_that_no_route_uses_is_watched():
    document = ring(6)
    document["links"].append({"ends": ["r0", "r3"], "cost": 10**6})
    site = settled(addressed(document))
    site.network.break_component("r0--r3")
    site.expect("r0--r3", seconds=6)


def test_a_dead_router_is_one_fault(site):
    site.network.break_component("r5")
    site.expect("r5")
    site.run(10)
    site.network.repair("r5")
    site.expect()
    site.run(5)
    # Its first link may name it, until a probe by another way has failed.
    assert all("r5" in (event.component, *event.alternatives) for event in site.events)
    assert len({event.fault for event in site.events}) == 1
    assert site.story[-1] == ("closed", "r5")


def test_a_site_cut_off_with_its_agent_is_one_fault_that_stays_open():
    site = settled(RING, quirks=Quirks(broker_node="r0"))
    for link in ("r1--r2", "r2--r3"):
        site.network.break_component(link)
    site.wait(lambda: site.named)
    site.run(60)
    assert site.story == [("opened", "r2")]
    assert {agent.id for agent in site.snapshot.agents if not agent.up} == {"at-r2"}


def test_a_flapping_link_is_one_fault_that_says_so_and_outlasts_its_lulls():
    site = settled(addressed(ring(4)))
    for _ in range(5):
        site.network.break_component("r0--r1")
        site.run(15)
        site.network.repair("r0--r1")
        site.run(45)
    assert [kind for kind, _ in site.story] == ["opened", "closed", "opened"]
    assert site.engine.faults[0].flapping
    assert site.expect(seconds=60) > 15


@pytest.mark.parametrize("how", ["cut", "black_hole"])
def test_traced_flows_name_the_member_among_equal_links(how):
    site = settled(addressed(leaf_spine(3, 2, parallel=2, flows=8)))
    site.network.break_component("leaf1--spine0/2", how)
    site.wait(lambda: site.named)
    site.run(8)
    assert (groups(site), len(site.events)) == ([["leaf1--spine0/2"]], 1)


def test_equal_links_that_nothing_tells_apart_are_a_group():
    site = settled(addressed(leaf_spine(3, 2, parallel=2, flows=8), bundles=True))
    site.network.break_component("leaf1--spine0/2", "black_hole")
    site.wait(lambda: site.named)
    site.run(8)
    (group,) = groups(site)
    assert {"leaf1--spine0/1", "leaf1--spine0/2"} <= set(group)


def test_an_inventory_without_costs_is_corrected_by_traces():
    real = deepcopy(RING)
    for link, cost in zip(real["links"], [1, 9, 2, 30, 4, 17, 5, 3, 50, 7], strict=True):
        link["cost"] = cost
    filed = deepcopy(real)
    for link in filed["links"]:
        del link["cost"]
    site = settled(real, filed=filed)
    assert misplaced(site) == []
    assert {each.kind for each in site.snapshot.routing.differences} == {"costs"}
    assert bypassed(site) == {}
    site.network.break_component("r1--r5", "slow")
    site.expect("r1--r5")


@pytest.mark.parametrize("seed", range(3))
def test_without_costs_a_link_pings_reply_comes_back_by_its_routers_own_way(seed):
    filed = addressed(ring(16, chords=[(0, 8), (3, 11), (1, 6), (5, 13)]))
    real = deepcopy(filed)
    for link, bare in zip(real["links"], filed["links"], strict=True):
        link["cost"] = 10 ** (3 * random.Random(f"{seed} {link['ends']}").random())
        del bare["cost"]
    site = settled(real, filed=filed, seconds=15)
    pings = [p for p in site.engine.topology.probes if p.link and p.agent != f"at-{p.to}"]
    taken = {ping.id: links_taken(site, ping.id) for ping in pings}
    assert any(back != out[::-1] for out, back in taken.values())
    for ping in pings:
        assert taken[ping.id][1] == site.network.ways(f"{ping.agent}>{ping.to}")[1].links, ping.id


def test_a_raised_cost_shows_as_a_bypass_also_where_the_file_has_no_costs():
    real = addressed(ring(12, chords=[(0, 6), (3, 9), (1, 7)]))
    filed = deepcopy(real)
    for number, (link, bare) in enumerate(zip(real["links"], filed["links"], strict=True)):
        link["cost"] = 400 + number if number in (2, 8, 10, 12, 13) else 10 + number
        del bare["cost"]
    site = settled(real, filed=filed)
    site.network.set_cost("r1--r7", 10**6)
    site.run(20)
    assert (site.story, bypassed(site), astray(site)) == ([], {"r1--r7": "working"}, [])
    site.network.set_cost("r1--r7", 24)
    site.run(20)
    assert (site.story, bypassed(site), astray(site)) == ([], {}, [])


def test_a_link_whose_addresses_never_answer_is_in_doubt_and_no_fault():
    site = settled(RING, quirks=Quirks(filtered_links={"r0--r4"}))
    site.network.break_component("r0--r4")
    site.run(20)
    assert (site.story, bypassed(site)) == ([], {"r0--r4": "unknown"})


def test_agents_that_neither_trace_nor_ping_links_are_well_and_seldom_asked():
    quirks = Quirks(refusing_traces=AGENTS, refusing_link_pings=AGENTS, without_ttl=AGENTS)
    site = settled(RING, quirks=quirks)
    traces = site.snapshot.requests_total["trace"]
    assert set(site.snapshot.routing.cannot_trace) == AGENTS
    assert (
        all(agent.up for agent in site.snapshot.agents) and not site.snapshot.probes.errored.any()
    )
    site.network.break_component("r0--r4", "black_hole")
    site.expect("r0--r4", seconds=6)
    assert site.snapshot.requests_total["trace"] == traces
    assert sorted(site.refusals) == sorted({*site.refusals}) and len(site.refusals) == 8


def test_without_addresses_agents_get_nothing_new():
    site = settled(ring(6))
    assert site.engine.topology.probes == site.topology.probes
    assert site.snapshot.requests_total["trace"] == 0


def test_a_link_that_is_dead_one_way_is_named(site):
    site.network.break_component("r0--r4", Harm("dark", 1.0, leaving="r0", noticed_by="hellos"))
    site.expect("r0--r4")
    site.run(30)
    assert [kind for kind, _ in site.story if kind != "changed"] == ["opened"]


def test_a_restart_keeps_the_paths_the_fault_and_its_count(site):
    site.network.break_component("r0--r4")
    site.expect("r0--r4")
    site.run(10)
    (before,) = site.engine.faults
    site.start(site.engine.save())
    assert (misplaced(site), bypassed(site)) == ([], {"r0--r4": "down"})
    assert not np.isnan(site.snapshot.probes.baseline_ms[: len(site.topology.probes)]).any()
    site.run(10)
    (after,) = site.engine.faults
    assert (after.id, after.symptom, len(site.events)) == (before.id, "down", 1)
    assert after.failing_probes == before.failing_probes > 0
    site.network.repair("r0--r4")
    site.expect()


@pytest.mark.parametrize("restart", [False, True])
def test_a_slow_link_that_gains_ports_and_addresses_keeps_its_fault(restart):
    site = settled(bare := addressed(ring(6), unnumbered=["r0--r1"]))
    site.network.break_component("r0--r1", "slow")
    site.expect("r0--r1")
    (before,) = site.engine.faults
    bare["links"][0] |= {"ports": ["e1", "e2"]}
    site.topology = topology_from(bare)
    if restart:
        site.start(site.engine.save())
    else:
        site.reload(site.topology)
    site.run(10)
    (after,) = site.engine.faults
    assert (after.id, after.component, after.symptom) == (before.id, "r0:e1--r1:e2", "latency")
    assert after.failing_probes > 0


def test_traces_that_loop_or_that_nobody_asked_for_move_nothing(site):
    stray = Trace(request="0-0-0-0", hops=["198.19.0.1"], reached=True)
    assert site.engine.receive_trace(site.now, "at-r0", stray).reason == "unrequested"
    asked = []
    while not asked:
        site.elapsed_s += 0.5
        requests = site.engine.step(site.now).requests
        asked = [(a, r) for a, lot in requests.items() for r in lot if r.kind == "trace"]
    agent, request = asked[0]
    hops = ["198.19.0.1", "198.19.0.3", "198.19.0.1", request.target]
    looped = Trace(request=request.request, hops=hops, reached=True)
    other = min(AGENTS - {agent})
    assert site.engine.receive_trace(site.now, other, looped).reason == "unrequested"
    assert site.engine.receive_trace(site.now, agent, looped).reason == "loop"
    site.engine.step(site.now)
    assert misplaced(site) == []


def test_a_hop_that_the_file_lacks_is_a_difference():
    filed = deepcopy(RING)
    filed["links"][1]["addresses"] = ["203.0.113.0", "203.0.113.1"]
    differences = settled(RING, filed=filed).snapshot.routing.differences
    assert {(each.kind, each.subject) for each in differences} == {
        ("unknown_hop", address) for address in RING["links"][1]["addresses"]
    }


def test_remembered_paths_have_a_limit():
    site = settled(addressed(ring(4)))
    for turn in range(8):
        site.network.set_cost("r0--r1", 1000 if turn % 2 else 10**6)
        site.wait(lambda turn=turn: bool(bypassed(site)) != turn % 2)
        site.run(2)
    assert len(site.engine.taken_paths(site.topology.probe_index["at-r0>r1"])) == 6
    assert site.story == []


def test_links_of_a_detour_and_of_a_router_left_with_one_link_are_not_called_bypassed():
    site = settled(addressed(ring(6, [(0, 3)], agents=["r0", "r2", "r4"])))
    site.network.break_component("r0--r1")
    site.expect("r0--r1")
    site.network.set_cost("r4--r5", 10**6)
    site.run(15)
    assert bypassed(site) == {"r0--r1": "down", "r4--r5": "working"}
    site.network.repair("r0--r1")
    site.run(15)
    assert (bypassed(site), misplaced(site)) == ({"r4--r5": "working"}, [])


def test_a_router_that_dies_with_its_agent_is_named_without_waiting_for_flows_to_it():
    site = settled(addressed(ring(8, chords=[(0, 4), (1, 5), (2, 6)], flows=2)))
    site.network.break_component("r2")
    site.network.silent_agents.add("at-r2")
    site.engine.agent_announced(site.now, "at-r2", "lost")
    site.expect("r2", seconds=8)


def test_a_link_that_drops_large_packets_is_not_down_also_after_a_restart():
    document = deepcopy(RING)
    document["mesh"].append({"kind": "icmp", "name": "large", "params": {"size_bytes": 1472}})
    site = settled(document)
    site.network.break_component("r0--r4", Harm("large", 1, over_bytes=1372))
    site.wait(lambda: any(fault.largest_packet_bytes for fault in site.engine.faults), 60)
    told = len(site.events)
    site.start(site.engine.save())
    site.run(15)
    (fault,) = site.engine.faults
    assert (fault.symptom, fault.loss.ratio, fault.largest_packet_bytes) == ("loss", 1, 1400)
    assert (len(site.events), bypassed(site)) == (told, {})
    site.network.repair("r0--r4")
    site.expect()


def fabric_site(ports, policy):
    topology = topology_from(addressed(fat_tree(ports, flows=1)))
    return Timeline(topology, policy, network=SimulatedNetwork(topology, 0, 0.0))


def test_the_usual_rate_grows_with_the_links_so_that_each_is_pinged_in_every_interval():
    site = fabric_site(16, Policy(loss_budget_per_s=0))
    site.run(30)
    for link in random.Random(0).sample(site.network.topology.links, 2):
        site.network.break_component(link.id)
        site.expect(link.id, seconds=15)
        site.network.repair(link.id)
        site.expect(seconds=30)


def test_a_repair_is_seen_where_the_sweep_could_take_the_whole_rate():
    site = fabric_site(8, Policy(max_rate_per_s=12, loss_budget_per_s=0))
    site.run(90)
    site.network.break_component("agg0.0--edge0.0", "black_hole")
    site.expect("agg0.0--edge0.0", seconds=90)
    site.run(20)
    site.network.repair("agg0.0--edge0.0")
    site.expect(seconds=30)
