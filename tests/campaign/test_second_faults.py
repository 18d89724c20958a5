"""One fault must not get a healthy component blamed for the next."""

import pytest

from tests.campaign.test_cases import backbone, started
from tests.support.networks import addressed, leaf_spine, network_document


def fabric(leaves=5, spines=4):
    return addressed(leaf_spine(leaves, spines, flows=8) | {"routing": "bgp"})


@pytest.mark.parametrize("how", ["cut", "black_hole"])
def test_a_router_that_outlived_one_link_is_not_blamed_when_its_other_link_fails(how):
    world = started(backbone({"ends": ["d", "h"], "cost": 10_000}, agents="aceh"))
    world.expect_named(world.harm("a--h", how), within_s=20)
    world.hold(70)
    world.expect_named(world.harm("g--h", "black_hole"), within_s=20)
    world.hold(30)


@pytest.mark.parametrize("seed", range(3))
def test_a_black_hole_in_a_fabric_stays_one_fault_while_a_cut_moves_the_flows(seed):
    world = started(fabric(), hides_subnets=True, seed=seed)
    cut = world.harm("leaf3--spine1")
    world.expect_named(cut, within_s=20)
    world.hold(20)
    world.expect_named(world.harm("leaf1--spine3", "black_hole"), within_s=20)
    world.hold(20)
    world.repair(cut)
    world.expect_closed(cut, within_s=40)
    world.hold(40)


def test_a_black_hole_on_the_way_back_is_not_put_on_a_link_that_routing_avoids():
    world = started(backbone())
    world.network.set_cost("b--c", 10_000)
    world.hold(5)
    world.expect_named(world.harm("c--g", "black_hole"), within_s=20)
    world.hold(40)


def test_a_repair_is_seen_though_a_later_fault_keeps_some_witnesses_failing():
    world = started(backbone())
    first = world.harm("c--d", "black_hole")
    world.expect_named(first, within_s=20)
    world.hold(20)
    world.expect_named(world.harm("stub"), within_s=30)
    world.repair(first)
    world.expect_closed(first, within_s=30)


@pytest.mark.parametrize("seed", range(3))
def test_loss_on_a_detour_does_not_flap_as_the_traffic_goes_home(seed):
    world = started(backbone(), seed=seed)
    cut = world.harm("b--c")
    world.expect_named(cut, within_s=20)
    loss = world.harm("g--h", "lossy")
    world.expect_named(loss, within_s=30)
    world.repair(cut)
    world.run(world.timers.adjacency_s - 2)
    world.repair(loss)
    world.expect_closed(loss, within_s=30)
    world.expect_closed(cut, within_s=30)
    assert [len(each.spells) for each in world.engine.snapshot().past_incidents] == [1, 1]


def test_a_dead_router_behind_a_lag_is_one_fault():
    members = [{"id": f"c--d/{n}", "ends": ["c", "d"], "ports": [f"et{n}"] * 2} for n in (1, 2)]
    document = network_document(["a-b", "b-c", *members, "d-e", "e-f", "f-a"], "abe", flows=4)
    world = started(addressed(document, bundles=True))
    router = world.harm("d")
    for member in members:
        world.report(member["id"], "c", up=False)
    world.expect_named(router, within_s=20)
    world.hold(20)


def test_delay_on_a_fresh_detour_is_not_cleared_by_the_baselines_that_take_it_in():
    document = backbone()
    document["mesh"][1]["flows"] = 8
    world = started(document, seconds=70)
    world.network.set_cost("c--d", 10_000)
    world.hold(8)
    world.expect_named(world.harm("d--e", "slow"), within_s=330)  # every probe has had its turn
    world.hold(30)


def test_a_link_whose_log_line_is_lost_as_its_far_router_boots_is_no_fault():
    document = backbone({"ends": ["b", "h"], "cost": 1000})
    for number, link in enumerate(document["links"]):
        link |= {"id": "--".join(sorted(link["ends"])), "ports": [f"et{number}"] * 2}
    world = started(document, hides_subnets=True)
    router, ends = world.harm("b"), {"a--b": "a", "b--c": "c", "b--f": "f", "b--h": "h"}
    for link, end in ends.items():
        world.report(link, end, up=False)
    world.expect_named(router, within_s=20)
    world.hold(70)
    world.repair(router)
    for link, end in list(ends.items())[:-1]:
        world.report(link, end, up=True)
    world.expect_closed(router, within_s=40)
    world.hold(90)


@pytest.mark.parametrize("seed", range(3))
def test_a_black_hole_behind_a_silent_spine_is_not_put_on_another_ecmp_member(seed):
    world = started(fabric(leaves=6), seconds=0, hides_subnets=True, seed=seed)
    world.network.quirks.silent_routers |= {"spine3", "leaf0"}
    world.hold(60)
    world.network.set_cost("leaf0--spine0", 100)
    world.hold(60)
    world.expect_named(world.harm("leaf5--spine0"), within_s=20)
    world.hold(20)
    world.expect_named(world.harm("leaf0--spine3", "black_hole"), within_s=20)
    world.hold(30)
