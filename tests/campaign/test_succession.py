"""Each fault begins as the last one closes, while traces are yet to catch up with its repair."""

import random

import pytest

from faultd.simulation.forwarding import Timers
from faultd.simulation.harms import Harm
from tests.campaign.world import World
from tests.lab import plan
from tests.support.networks import addressed, leaf_spine

SLIGHT_LOSS = Harm("1% loss", loss=0.01)


def drain_and_return(world, draw, costs):
    world.hold(draw.uniform(20, 30))
    if draw.random() < 0.6:
        for link in costs:
            world.network.set_cost(link, 1000)
        world.hold(draw.uniform(16, 22))
        for link, cost in costs.items():
            world.network.set_cost(link, cost)
        world.hold(draw.uniform(0, 1))


def one_after_another(world, draw, *faults):
    for component, harm in faults:
        if draw.random() < 0.15:
            continue
        if harm is SLIGHT_LOSS:
            world.hold(draw.choice([2, 45]))
        cause = world.harm(component, harm)
        world.expect_named(cause, within_s=180 if harm is SLIGHT_LOSS else 30)
        world.hold(draw.uniform(3, 8))
        world.repair(cause)
        world.expect_closed(cause, within_s=60)
        world.hold(draw.uniform(0, 1))


@pytest.mark.parametrize("seed", range(5))
def test_in_an_unnumbered_fabric(seed):
    draw, document = random.Random(seed), leaf_spine(4, 2, flows=16) | {"routing": "bgp"}
    links = ["--".join(link["ends"]) for link in document["links"]]
    timers = Timers(draw.choice([0.05, 0.3]), 9, draw.choice([1, 3, 6]))
    world = World(addressed(document, unnumbered=links), seed=seed, say=print, timers=timers)
    world.routers.limits_errors = draw.random() < 0.7
    drain_and_return(world, draw, dict.fromkeys(links[::2], 1))
    faults = ("leaf0--spine0", "cut"), ("leaf1--spine0", "black_hole"), ("spine1", "cut")
    one_after_another(world, draw, *faults)


# Once wrong: a stale detour blamed a router; a router was first its link; loss closed late.
@pytest.mark.parametrize("seed", [5, 10, 12])
def test_among_dual_stack_linux_routers(seed):
    draw, document = random.Random(seed), plan.inventory()
    flows = {"kind": "udp", "flows": 8}
    large = flows | {"name": "large", "params": {"size_bytes": 1452}}
    document["mesh"] = [{"kind": "icmp"}, flows, large]
    for host in document["nodes"] + document["agents"]:
        host["address6"] = plan.ipv6(host["address"])
    for link in document["links"]:
        link["addresses6"] = list(map(plan.ipv6, link["addresses"]))
    timers = Timers(draw.choice([0.05, 1, 2]), 4, draw.choice([1, 3, 6]))
    world = World(document, seed=seed, say=print, timers=timers)
    world.routers.limits_errors = draw.random() < 0.8
    world.routers.answering_by_exit |= set(plan.ROUTERS)
    drain_and_return(world, draw, {k.id: k.cost for k in plan.links_at("ber", plan.LINKS)})
    faults = [("ber--fra", "cut"), ("lon--par", "black_hole"), ("vie", "cut")]
    faults += [("fra--par", SLIGHT_LOSS), ("ber--waw", Harm("IPv6", loss=1, is_ipv6=True))]
    one_after_another(world, draw, *faults)
