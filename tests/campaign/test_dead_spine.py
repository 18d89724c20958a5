import pytest

from tests.campaign.world import World
from tests.support.networks import addressed, leaf_spine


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
