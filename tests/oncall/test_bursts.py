"""A burst on an access link pages nobody, at the default settings. What lasts or recurs does."""

import random

import pytest

from faultd.core.engine.policy import Policy
from faultd.service.notify.messages import is_held
from faultd.simulation.harms import Harm
from tests.support.networks import addressed, network_document
from tests.support.routed import settled

NETWORK = addressed(network_document(["a-b", "b-c", "c-d", "d-a", "b-d", "a-s"], "bcds"))
BLACK_HOLE = Harm("black hole", loss=1.0)


def paging(site):
    incidents = (*site.engine.faults, *site.snapshot.past_incidents)
    return {each.id for each in incidents if not is_held(each, site.now.unix_s)}


def burst(site, length_s, then_s):
    """Returns the incidents that paged."""
    paged = set()
    site.network.break_component("a--s", BLACK_HOLE)
    site.run(length_s)
    site.network.repair("a--s")
    for _ in range(4 * then_s):
        site.run(0.25)
        paged |= paging(site)
    return paged


@pytest.fixture(params=range(4))
def site(request):
    warm_up_s = random.Random(request.param).uniform(10, 20)
    return settled(NETWORK, policy=Policy(), seed=request.param, seconds=warm_up_s)


def test_a_single_burst_pages_nobody(site):
    assert burst(site, 5, 12) == set()


def test_a_hard_fault_pages_in_about_ten_seconds(site):
    site.network.break_component("a--s", BLACK_HOLE)
    site.run(12)
    assert len(paging(site)) == 1


def test_bursts_that_recur_page_once():
    site = settled(NETWORK, policy=Policy(), seconds=15)
    assert len(set().union(*(burst(site, 5, 15) for _ in range(4)))) == 1
