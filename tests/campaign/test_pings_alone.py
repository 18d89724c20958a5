"""Networks whose agents send only pings, so that no trace shows any way back."""

import pytest

from faultd.simulation.harms import Harm
from tests.campaign.test_cases import backbone, started
from tests.support.networks import addressed, network_document


def pinged(*, has_ecmp=False):
    document = backbone() | {"mesh": [{"kind": "icmp"}]}
    for link in document["links"] if has_ecmp else ():
        link["cost"] = 100
    return document


@pytest.mark.parametrize("has_ecmp", [False, True])
@pytest.mark.parametrize("leaving", [None, "b", "c"])
def test_a_link_that_is_slow_in_either_direction_is_named(leaving, has_ecmp):
    world = started(pinged(has_ecmp=has_ecmp), seconds=120)
    slow = world.harm("b--c", Harm("slow", delay_ms=25, leaving=leaving))
    world.expect_named(slow, within_s=40)
    world.hold(20)
    world.repair(slow)
    world.expect_closed(slow, within_s=40)


@pytest.mark.parametrize("seed", range(1, 9))
def test_rechecks_of_lossy_pings_leave_room_for_those_that_tell_a_link_from_its_router(seed):
    links = ["p-q", "p-t", "q-t", *(f"{a}-p" for a in "abcde"), *(f"{a}-q" for a in "fghij")]
    document = addressed(network_document(links, "abcdefghij")) | {"mesh": [{"kind": "icmp"}]}
    world = started(document, seed=seed)
    world.expect_named(world.harm("p--t", Harm("30% loss", loss=0.3)), within_s=15)
