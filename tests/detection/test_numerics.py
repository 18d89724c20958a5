"""The vectorised code, against slow and obvious versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from faultd.core.detection.baselines import level_and_spread
from faultd.core.detection.cusum import Progress, Steps, advance
from faultd.core.detection.program import RIDGE, class_shares, place_kernels, solve
from faultd.core.detection.scoring import Windows


def test_the_program_matches_a_general_solver():
    rng = np.random.default_rng(0)
    h0, h1 = rng.normal(0, 1, (300, 1)), rng.normal(1, 1.5, (300, 1))
    kernels = place_kernels(h0, h1, 4, rng)
    phi0, phi1 = kernels(h0), kernels(h1)

    def objective(b):
        d0, d1 = max(-np.mean(phi0 @ b), 1e-9), max(np.mean(phi1 @ b), 1e-9)
        return np.log(2 / d0 + 1 / d1) + RIDGE * b @ b

    def slack(b):
        return [1 - np.mean(np.exp(phi0 @ b)), 1 - np.mean(np.exp(-phi1 @ b))]

    found = solve(np.vstack([phi0, phi1]), class_shares(300, 300, 0), (2, 1))
    other = minimize(
        objective,
        0.5 * found,
        method="COBYLA",
        constraints={"type": "ineq", "fun": slack},
        options={"rhobeg": 0.05, "maxiter": 600},
    )
    assert min(slack(found)) > -1e-7
    assert objective(found) < other.fun + 1e-3 < objective(found) + 0.05


@given(st.lists(st.sampled_from([-0.4, -0.05, 0, 0.1, 0.3, 1]), min_size=1, max_size=60))
def test_the_restarted_test_matches_its_definition(steps):
    total, failing, run, after_bad, expected = 0, False, 0, True, []
    for step in steps:
        towards = -step / 2 * (5 if step < 0 and run >= 8 else 1) if failing else step
        if step > 0:
            run = 1 + max(4 if total < 0.2 and not failing else 0, run * after_bad)
        if step:
            after_bad = step > 0
        total = max(total + towards, 0)
        if total >= 1 - 1e-9:
            total, failing = 0, not failing
        expected.append((total, failing))

    column = np.array(steps, float)[:, None, None]
    zero = np.zeros((1, 1))
    path = advance(Progress(zero, zero > 0, zero, zero), Steps(column, -column / 2, column * 0 + 1))
    assert path.total.ravel() == pytest.approx([total for total, _ in expected])
    assert list(path.failing.ravel()) == [failing for _, failing in expected]


@pytest.mark.parametrize(("sign", "side"), [(1, np.positive), (-1, np.negative), (0, np.abs)])
def test_baselines_match_numpy(sign, side):
    rng = np.random.default_rng(0)
    windows = np.where(rng.random((50, 120)) < 0.3, np.nan, rng.lognormal(size=(50, 120)))
    level, spread = level_and_spread(windows, windows[:, -40:], np.full(50, sign))
    usual, lately = np.nanmedian(windows, axis=1), np.nanmedian(windows[:, -40:], axis=1)
    assert level == pytest.approx(np.where(side(lately - usual) > 0, lately, usual))
    deviations = side(windows - usual[:, None])
    assert spread == pytest.approx(np.nanquantile(deviations, 0.97, axis=1, method="lower"))


def test_training_windows_hold_only_the_probes_earlier_healthy_samples():
    rng = np.random.default_rng(0)
    probe = np.repeat([0, 3, 4], [200, 20, 90])
    values, healthy = rng.normal(size=310), rng.random(310) < 0.8
    expected = []
    for i in range(310):
        earlier = values[:i][healthy[:i] & (probe[:i] == probe[i])]
        if len(earlier) >= 30:
            taught = earlier[: len(earlier) // 15 * 15]
            expected.append(max(np.median(taught[-120:]), np.median(taught[-15:])))
    assert Windows(probe, values, healthy).measure("high")[0] == pytest.approx(expected)
