"""The campaign's first few worlds. `python -m benchmarks.campaign --first SEED -v` tells of one."""

import pytest

from tests.campaign.play import play


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_random_world_goes_right(seed):
    assert play(seed).mistakes == []
