"""The campaign's first few worlds. `python -m benchmarks.campaign --first SEED -v` tells of one."""

import pytest

from tests.campaign.play import play, play_healthy

ONCE_WRONG = [5, 7, 24, 32, 33, 35, 40, 45, 58, 65, 67]


@pytest.mark.timeout(900)  # one takes up to a minute of CPU, which the other tests share
@pytest.mark.parametrize("seed", [1, 2, 3, 4, *ONCE_WRONG])
def test_a_random_world_goes_right(seed):
    assert play(seed, {"haste": False}).mistakes == []


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", [15, 79, 201, 246])
def test_a_hasty_world_goes_right(seed):
    assert play(seed, {"haste": True}).mistakes == []


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", [9, 215, 333, 1047, 1178, 1187, 2010, 2037, 2126])
def test_a_healthy_world_has_no_fault(seed):
    assert play_healthy(seed).mistakes == []
