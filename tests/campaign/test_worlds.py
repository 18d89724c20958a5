"""The campaign's first few worlds. `python -m benchmarks.campaign --first SEED -v` tells of one."""

import pytest

from tests.campaign.acts import TROUBLES, Stage, Trouble
from tests.campaign.judge import WrongError
from tests.campaign.networks import random_world
from tests.campaign.play import play, play_healthy

ONCE_WRONG = [5, 7, 24, 32, 33, 35, 40, 45, 58, 65, 67, 199, 592, 626, 768, 770]
ONCE_BLAMED = [9, 215, 333, 1047, 1178, 1187, 2010, 2037, 2126, 3001, 3040, 4119, 7075, 8196]
AS_DRAWN = [10099, 10117, 10157, 12077, 12087, 12094, 12106, 12108, 12178, 12182, 12189]
AS_DRAWN += [12193, 13009, 13030, 13031, 13120, 13225, 13226, 13237, 15014]
WITH_FLOWS = {"pings_only": False}


@pytest.mark.timeout(900)  # one takes up to a minute of CPU, which the other tests share
@pytest.mark.parametrize("seed", [1, 2, 3, 4, *ONCE_WRONG])
def test_a_random_world_goes_right(seed):
    assert play(seed, WITH_FLOWS | {"haste": False}).mistakes == []


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", [15, 201, 246, 416, 425, 435, 438, 446, 539, 555, 571, 719])
def test_a_hasty_world_goes_right(seed):
    assert play(seed, WITH_FLOWS | {"haste": True}).mistakes == []


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", AS_DRAWN)
def test_a_world_goes_right_with_the_habits_that_it_draws(seed):
    assert play(seed).mistakes == []


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", [752, 768, 779, 797])
def test_a_world_with_unlisted_links_beside_hidden_routers_goes_right(seed):
    assert play(seed, {"mpls": True, "unlisted_links": True, "fabric": False}).mistakes == []


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", [304, 327, 329, 360])
def test_a_world_of_pings_alone_goes_right(seed):
    assert play(seed, {"pings_only": True, "fabric": False}).mistakes == []


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("seed", "pings_only"), [(21, False), (24, True)])
def test_loss_in_bursts_is_named_and_stays_open(seed, pings_only):
    world, blueprint = random_world(seed, {"pings_only": pings_only})
    world.hold(60)
    assert Stage(world, blueprint).trouble("bursty_loss")


@pytest.mark.timeout(900)
def test_pings_alone_name_most_loss_in_bursts_and_blame_nothing_else():
    """Where only pings to one router cross the link, five minutes may hold too few bursts."""
    kinds = []
    for seed in range(31, 41):
        world, blueprint = random_world(seed, {"pings_only": True})
        world.hold(60)
        try:
            assert Stage(world, blueprint).trouble("bursty_loss")
        except WrongError as mistake:
            kinds.append(mistake.kind)
    assert kinds in ([], ["missed"])


@pytest.mark.timeout(900)
def test_bursts_that_were_seldom_seen_close_late_but_do_close(monkeypatch):
    """It waits out twelve of their gaps, which in this world is past the campaign's limit."""
    monkeypatch.setitem(TROUBLES, "bursty_loss", Trouble(TROUBLES["bursty_loss"].harm, 300, 900))
    assert play(79, WITH_FLOWS | {"haste": True}).mistakes == []


@pytest.mark.timeout(900)
def test_one_agents_pings_open_no_second_fault():
    """One of its two cuts goes unnamed: the detour's link is unlisted, between unseen routers."""
    mistakes = play(733, WITH_FLOWS | {"haste": False}).mistakes
    assert {(act, kind) for act, kind, _ in mistakes} <= {("two_cuts", "missed")}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", ONCE_BLAMED)
def test_a_healthy_world_has_no_fault(seed):
    assert play_healthy(seed, WITH_FLOWS).mistakes == []
