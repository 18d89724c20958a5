from itertools import product

import numpy as np
import pytest
from scipy import sparse

from faultd import InputError
from tests.support.noise import Noise

SHARES = sparse.csr_array([[1.0, 1, 0], [0, 1, 1], [0.5, 0, 1]])


def test_chances_equal_a_sum_over_all_that_a_probe_could_perceive():
    rng = np.random.default_rng(0)
    noise = Noise(rng.random(3), rng.random(3), rng.random(6), rng.random(6))
    expected = np.zeros(3)
    for probe, perceived in product(range(3), product((0, 1), repeat=2)):
        chance = 1
        for entry, seems_broken in enumerate(perceived, start=2 * probe):
            is_broken = SHARES.indices[entry] == 0
            seen = 1 - noise.overlooked[entry] if is_broken else noise.imagined[entry]
            seen *= SHARES.data[entry]
            chance *= seen if seems_broken else 1 - seen
        fails = 1 - noise.miss[probe] if any(perceived) else noise.false_alarm[probe]
        expected[probe] += chance * fails
    assert noise.failure_chances(SHARES, np.array([0])) == pytest.approx(expected)


def test_the_special_cases_of_section_5():
    broken = np.array([1])
    assert Noise.constant(0.1).failure_chances(SHARES, broken) == pytest.approx([0.9, 0.9, 0.1])
    misses = (1 - 0.1) * 0.2
    chances = Noise.qmr_dt(inhibition=0.2, leak=0.1).failure_chances(SHARES, broken)
    assert chances == pytest.approx([1 - misses, 1 - misses, 0.1])


def test_without_noise_the_probes_across_a_fault_fail():
    failed = Noise().verdicts(SHARES, np.array([2]), np.random.default_rng(0))
    assert failed.tolist() == [False, True, True]


def test_a_rate_above_one_is_refused():
    with pytest.raises(InputError, match="miss must be from 0 to 1"):
        Noise(miss=np.array([0.1, 2]))
