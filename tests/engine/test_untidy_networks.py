"""Networks with parts that no trace or TTL shows."""

import pytest

from faultd.simulation.quirks import Quirks
from tests.support.networks import addressed, network_document, ring, with_lan
from tests.support.routed import bypassed, groups, misplaced, settled


@pytest.mark.parametrize("component", ["lan", "lan--r2"])
@pytest.mark.parametrize("how", ["cut", "slow"])
def test_a_shared_lan_and_its_ports_are_named(component, how):
    site = settled(with_lan())
    assert site.snapshot.routing.differences == ()
    site.network.break_component(component, how)
    site.expect(component)
    site.run(10)
    site.network.repair(component)
    site.expect()
    assert site.story == [("opened", component), ("closed", component)]


def test_a_bundle_that_dies_whole_is_one_fault():
    links = ["a-b", "b-c", "c-d", "d-a", "a-c"]
    links += [{"ends": ["b", "d"], "id": f"b--d/{n}"} for n in (1, 2)]
    site = settled(addressed(network_document(links, "abcd", flows=4), bundles=True))
    for member in (1, 2):
        site.network.break_component(f"b--d/{member}")
    site.wait(lambda: site.named)
    site.run(10)
    (group,) = groups(site)
    assert "bundle:b--d" in group


def test_an_unnumbered_link_is_followed_and_named_while_it_carries_traffic():
    site = settled(addressed(ring(6), unnumbered=["r0--r1"]))
    assert misplaced(site) == []
    site.network.break_component("r0--r1", "black_hole")
    site.expect("r0--r1")


def test_an_unnumbered_link_that_routing_leaves_is_in_doubt():
    site = settled(addressed(ring(6), unnumbered=["r0--r1"]))
    site.network.break_component("r0--r1")
    site.run(20)
    assert (site.story, bypassed(site), misplaced(site)) == ([], {"r0--r1": "unknown"}, [])


@pytest.mark.parametrize("quirk", ["hidden_routers", "silent_routers"])
def test_where_hops_are_hidden_the_computed_path_stands(quirk):
    site = settled(addressed(ring(8)), quirks=Quirks(**{quirk: {"r1", "r3"}}))
    assert (misplaced(site), site.snapshot.routing.differences, bypassed(site)) == ([], (), {})
    site.network.break_component("r1--r2", "slow")
    site.expect("r1--r2")
