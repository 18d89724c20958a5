"""Networks on which a release was wrong, at the default settings.

The judge watches every step, so that a healthy component's blame, a second incident for one cause
or a wrong closing fails a test wherever it happens.
"""

import pytest
import yaml

from faultd.simulation.forwarding import Timers
from faultd.simulation.harms import Harm
from tests.campaign.routers import Policer, nexus_policer
from tests.campaign.world import World
from tests.lab import plan
from tests.support.networks import TOPOLOGIES, addressed, leaf_spine, network_document

# a - b - c - d - stub
# |     X     |
# h - g - f - e
LINKS = ["a-b", "b-c", "c-d", "d-e", "e-f", "f-g", "g-h", "a-h", "b-f", "c-g", "d-stub"]
LARGE_PINGS = {"kind": "icmp", "name": "large", "params": {"size_bytes": 1472}}
TEN_PERCENT = Harm("10% loss", loss=0.1)


def backbone(*more_links, agents="aceg"):
    """No two ways cost the same, and each link has a delay of its own."""
    links = [{"ends": k.split("-"), "cost": 100 + 2**n / 100} for n, k in enumerate(LINKS)]
    document = network_document([*links, *more_links], agents, flows=2)
    for number, node in enumerate(document["nodes"]):
        node |= {"lat": 45 + number**2 % 7, "lon": 2 * number}
    return addressed(document)


def with_a_slow_detour():
    """From b to d by `far` takes as many hops as by c, and much longer."""
    links = ["a-b", "b-c", "c-d", "d-y", "y-z", {"ends": ["b", "far"], "cost": 2}, "far-d"]
    document = network_document(links, "az", flows=2)
    for number, node in enumerate(document["nodes"]):
        node |= {"lat": 50 if node["id"] == "far" else 45, "lon": 2 * number}
    return addressed(document)


def geant():
    return yaml.safe_load((TOPOLOGIES / "geant.yaml").read_text())


def started(*documents, seconds=60, **options):
    world = World(*documents, say=print, **options)
    world.hold(seconds)
    return world


@pytest.mark.parametrize("per_s", [10, 30])
def test_a_routers_that_limit_pings_are_well_and_a_cut_beside_them_is_named(per_s):
    world = started(backbone(), seconds=0)
    world.routers.policers = {router: Policer(per_s) for router in ("b", "d", "stub")}
    world.hold(180)
    world.expect_named(world.harm("b--c"), within_s=20)
    world.hold(30)


def test_a_a_limit_below_the_first_budget_is_learned():
    world = started(backbone(), seconds=0)
    world.routers.policers = {router: Policer(3) for router in ("b", "d", "stub")}
    world.hold(400)
    rationing = dict(world.engine.snapshot().rationing)
    assert rationing.keys() == {"b", "d", "stub"}
    assert max(rationing.values()) < 5


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_neighbours_with_such_a_limit_are_no_fault_of_the_router_before_them(seed):
    world = started(backbone(), seconds=0, seed=seed)
    world.routers.policers = {router: Policer(3) for router in ("d", "stub")}
    world.hold(45)


def test_a_large_pings_open_no_fault_on_routers_that_limit_bytes():
    document = backbone()
    document["mesh"].append(LARGE_PINGS)
    world = started(document, seconds=0)
    world.routers.policers = {router: nexus_policer() for router in ("b", "d", "stub")}
    world.hold(300)


def test_a_a_router_that_is_slow_to_answer_is_well():
    world = started(backbone(), seconds=90)
    world.routers.busy_ms = {"b": 30, "stub": 30}
    world.hold(90)


def test_b_loss_on_a_link_that_the_file_lacks_is_that_links_before_and_after_a_reload():
    real = backbone({"ends": ["a", "e"], "cost": 50})
    world = started(real, backbone())
    world.plug_in("a--e")
    world.hold(70)
    world.expect_named(world.harm("a--e", TEN_PERCENT), within_s=90)
    world.reload(real)
    world.hold(60)


@pytest.mark.parametrize("broken", ["c--g", "c--g/new"])
def test_b_a_new_link_is_told_from_the_unnumbered_link_beside_it(broken):
    real, filed = backbone({"id": "c--g/new", "ends": ["c", "g"], "cost": 100}), backbone()
    for document in (real, filed):
        document["mesh"][1]["flows"] = 8
        link = document["links"][LINKS.index("c-g")]
        link |= {"id": "c--g", "cost": 100}
        del link["addresses"]
    world = started(real, filed)
    world.plug_in("c--g/new")
    world.hold(70)
    world.expect_named(world.harm(broken, TEN_PERCENT), within_s=90)
    world.hold(20)
    assert [fault.alternatives for fault in world.engine.faults] == [()]


@pytest.mark.parametrize("seed", range(3))
def test_b_loss_on_a_new_link_is_its_own_while_icmp_limits_slow_the_traces(seed):
    real, filed = backbone({"ends": ["a", "d"], "cost": 50}), backbone()
    for document in (real, filed):
        document["mesh"][1]["flows"] = 16
    world = started(real, filed, seconds=0, seed=seed)
    world.routers.limits_errors = True
    world.hold(5)
    world.plug_in("a--d")
    world.hold(10)
    world.expect_named(world.harm("a--d", TEN_PERCENT), within_s=90)
    world.hold(20)


@pytest.mark.parametrize("seed", range(4))
def test_b_stale_paths_stay_in_doubt_when_a_new_link_shows_its_second_address(seed):
    real = plan.OSPF.inventory() | {"mesh": [{"kind": "icmp"}, {"kind": "udp", "flows": 16}]}
    real["links"] = [link | {"addresses": list(link["addresses"])} for link in real["links"]]
    filed = real | {"links": [link for link in real["links"] if link["id"] != "fra--par"]}
    world = started(real, filed, seconds=0, seed=seed)
    world.routers.limits_errors = True
    world.routers.answering_by_exit |= set(plan.ROUTERS)
    world.hold(5)
    world.plug_in("fra--par")
    world.hold(10)
    world.expect_named(world.harm("fra--par", TEN_PERCENT), within_s=90)
    world.hold(10)


@pytest.mark.parametrize("router", ["c", "e", "g"])
def test_c_a_router_dies_with_its_agent_where_subnets_are_hidden(router):
    world = started(backbone(agents="acdeg"), hides_subnets=True)
    world.expect_named(world.harm(router), within_s=20)
    world.hold(40)


def test_c_a_link_that_no_ping_tests_is_not_left_unseen_for_a_detour_as_long():
    document = addressed(
        network_document(["a-b", "b-c", "c-d", "d-z", "b-x", "x-d"], "az", flows=8)
    )
    document["mesh"][0]["targets"] = ["a", "z"]
    at_once = Timers(carrier_s=0)  # so that no probe loses a packet, and no TTL changes
    world = started(document, hides_subnets=True, timers=at_once, background_loss=0)
    world.expect_noticed(world.harm("c--d"), within_s=90)


def test_d_two_cuts_at_one_router_are_two_faults():
    world = started(geant())
    world.expect_named(world.harm("ES--FR"), world.harm("ES--PT"), within_s=20)
    world.hold(20)


def test_e_a_move_onto_a_router_that_answers_no_trace_is_no_fault():
    world = started(with_a_slow_detour(), seconds=0)
    world.network.quirks.silent_routers.add("far")
    world.hold(60)
    world.network.set_cost("c--d", 100)
    world.hold(90)


def test_f_planned_work_on_a_sites_only_link_is_quiet():
    world = started(geant(), seconds=30)
    world.plan_work("IT--MT")
    world.harm("IT--MT").is_planned = True
    world.hold(40)


def test_f_planned_work_is_quiet_about_a_neighbour_that_no_probe_tells_from_it():
    paths = {"shop": ["wan", "balancer", "web"], "cart": ["wan", "balancer", "web"], "dns": ["wan"]}
    probes = [{"id": name, "agent": "office", "path": path} for name, path in paths.items()]
    world = started({"version": 1, "probes": probes})
    world.plan_work("web")
    world.harm("web").is_planned = True
    world.hold(60)


def test_g_two_branches_that_vanish_together_are_one_fault_on_what_they_share():
    links = ["hq-core", "core-east", "east-one", "east-two", "core-west", "west-three"]
    document = addressed(network_document(links, ["one", "two", "three"]))
    document["mesh"] = [{"kind": "icmp", "targets": ["hq"]}]  # nothing probes towards a branch
    world = started(document, broker_node="hq", hides_subnets=True)
    cause = world.harm("east")
    cause.behind = {"east--one", "east--two"}
    world.expect_named(cause, within_s=60)
    world.hold(30)


def test_h_a_repair_is_seen_after_a_restart_at_which_agents_come_late_and_unannounced():
    world = started(backbone({"ends": ["b", "h"], "cost": 1000}), announces=False)
    backup = world.harm("b--h")
    world.expect_named(backup, within_s=30)
    for session in world.sessions.values():
        session.stop()
        world.later(5 + 3, session.start)
    world.restart(away_s=5)
    world.hold(40)
    world.repair(backup)
    world.expect_closed(backup, within_s=40)


def test_i_slight_loss_stays_open_while_routing_leaves_its_link_for_moments():
    world = started(backbone())
    world.expect_named(world.harm("b--c", Harm("1% loss", loss=0.01)), within_s=180)
    for _ in range(4):  # as when an overloaded router's hellos come late
        world.network.set_cost("b--c", 1000)
        world.run(15)
        world.network.set_cost("b--c", world.links["b--c"].cost[0])
        world.hold(15)


def test_i_bursty_loss_stays_open_over_a_restart():
    world = started(backbone())
    bursts = world.harm("b--c", Harm("bursts", loss=0.02, burst_s=0.2))
    world.expect_named(bursts, within_s=400)
    world.restart()
    world.hold(120)


def test_i_a_repaired_router_closes_as_repaired_while_another_cut_is_open():
    world = started(backbone())
    world.expect_named(world.harm("d--stub"), within_s=20)
    router = world.harm("b")
    world.expect_named(router, within_s=20)
    world.hold(20)
    world.repair(router)
    world.expect_closed(router, within_s=40)


def test_k_a_stub_link_that_has_lost_packets_from_the_start_is_named():
    world = started(backbone(), seconds=0)
    world.expect_named(world.harm("d--stub", TEN_PERCENT), within_s=240)
    world.hold(30)


def test_k_a_cut_inside_an_mpls_tunnel_is_named_and_nothing_else():
    world = started(with_a_slow_detour(), seconds=0)
    world.network.quirks.hidden_routers |= {"c", "d", "far"}
    world.hold(60)
    world.expect_named(world.harm("c--d"), within_s=20)
    world.hold(60)


def test_k_a_move_inside_an_mpls_tunnel_is_no_fault_and_becomes_the_baseline():
    world = started(with_a_slow_detour(), seconds=0)
    world.network.quirks.hidden_routers |= {"c", "d", "far"}
    world.hold(120)
    world.network.set_cost("b--c", 100)
    world.hold(60)
    assert 0 < max(each.probability for each in world.engine.snapshot().suspects) <= 0.5
    world.hold(800)
    assert world.engine.snapshot().suspects == ()
    world.expect_named(world.harm("y--z", Harm("slow", delay_ms=12)), within_s=30)


@pytest.mark.parametrize("limits_errors", [False, True])
def test_a_dead_spine_is_named_though_flows_were_last_traced_across_it(limits_errors):
    document = leaf_spine(4, 2, flows=16) | {"routing": "bgp"}
    links = ["--".join(link["ends"]) for link in document["links"]]
    world = World(addressed(document, unnumbered=links), say=print)
    world.routers.limits_errors = limits_errors
    world.hold(40)
    for cost in (100, 1):  # spine0 is drained, and comes back
        for link in links[::2]:
            world.network.set_cost(link, cost)
        world.hold(50)
    world.expect_named(world.harm("spine1"), within_s=20)


def test_a_drained_spines_links_are_known_to_work_though_they_have_no_addresses():
    document = leaf_spine(4, 2, flows=4) | {"routing": "bgp"}
    links = ["--".join(link["ends"]) for link in document["links"]]
    world = started(addressed(document, unnumbered=links), seconds=30)
    for link in links[::2]:
        world.network.set_cost(link, 100)
    world.hold(90)
    assert {each.health for each in world.engine.snapshot().routing.bypassed} == {"working"}
