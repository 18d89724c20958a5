from types import SimpleNamespace

import numpy as np
import pytest

from faultd import InputError, KernelSPRT


def draw(hypothesis, count, rng):
    """The poster's experiment: a mixture of two Gaussians, against one between them."""
    centre = 1.0 if hypothesis else 1.5 * rng.integers(2, size=(count, 1))
    return centre + rng.normal(0, 0.5**0.5, (count, 2))


def outcomes(test, hypothesis, runs, rng):
    """The share of wrong decisions, and the mean number of samples."""
    sums = test.log_ratio(draw(hypothesis, runs * 80, rng)).reshape(runs, 80).cumsum(axis=1)
    stop = ((sums <= test.boundaries[0]) | (sums >= test.boundaries[1])).argmax(axis=1)
    return np.mean((sums[np.arange(runs), stop] > 0) != hypothesis), stop.mean() + 1


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def classes(rng):
    return draw(0, 2_000, rng), draw(1, 2_000, rng)


@pytest.mark.parametrize(("false_alarm", "miss"), [(0.1, 0.1), (0.01, 0.01), (0.001, 0.05)])
def test_errors_are_kept_and_lengths_predicted(classes, rng, false_alarm, miss):
    test = KernelSPRT.fit(*classes, false_alarm=false_alarm, miss=miss)
    predicted = test.predicted
    assert 0.01 * false_alarm < predicted.false_alarm < false_alarm
    assert 0.01 * miss < predicted.miss < miss
    for hypothesis, error, samples in (
        (0, false_alarm, predicted.samples_h0),
        (1, miss, predicted.samples_h1),
    ):
        wrong, length = outcomes(test, hypothesis, 4_000, rng)
        assert wrong <= error
        assert 0.8 * samples < length < 1.3 * samples + 3


def test_it_learns_the_true_log_ratio(rng):
    test = KernelSPRT.fit(rng.normal(0, 1, 20_000), rng.normal(1, 1, 20_000))
    x = np.linspace(-1, 2, 7)
    assert test.log_ratio(x) == pytest.approx(x - 0.5, abs=0.2)


def test_the_likelier_hypothesis_is_decided_sooner(classes):
    rare, common = (KernelSPRT.fit(*classes, prior_h1=p).predicted for p in (0.01, 0.99))
    assert common.samples_h1 / common.samples_h0 < rare.samples_h1 / rare.samples_h0


def test_deciding_draws_no_more_than_it_needs(classes):
    test, stream = KernelSPRT.fit(*classes), iter([[-1, -1]] * 50)
    decision = test.decide(stream)
    assert decision.hypothesis == 0
    assert decision.samples + len(list(stream)) == 50
    assert decision.log_ratio == pytest.approx(decision.samples * test.log_ratio([-1, -1])[0])
    assert test.decide([[1, 1]] * 50).hypothesis == 1
    assert test.decide([[1, 1]]).hypothesis is None
    assert test.decide([]) == (None, 0, 0)


def test_units_and_a_constant_feature_do_not_matter(classes):
    plain = KernelSPRT.fit(*classes).predicted
    odd = [np.column_stack([c * [1e6, 1e-6], np.full(len(c), 0.1)]) for c in classes]
    assert KernelSPRT.fit(*odd).predicted == pytest.approx(plain, rel=0.1)


def test_separable_classes_give_a_bounded_score(rng):
    test = KernelSPRT.fit(rng.normal(0, 1, (200, 8)), rng.normal(30, 1, (200, 8)))
    low, high = test.log_ratio([[0] * 8, [30] * 8])
    assert -10 < low < -4 < 4 < high < 10


def test_discrete_samples(rng):
    test = KernelSPRT.fit(rng.random(5_000) < 0.1, rng.random(5_000) < 0.5)
    assert test.log_ratio([0, 1]) == pytest.approx(np.log([0.5 / 0.9, 5]), abs=0.25)


NOISE = np.random.default_rng(1).normal(size=(2, 400))


@pytest.mark.parametrize(
    ("h0", "h1", "options", "words"),
    [
        (NOISE[0], [], {}, "h1 has 0 samples"),
        (NOISE[0, :5], NOISE[1], {}, "h0 has 5 samples"),
        (*NOISE, {}, "look the same"),
        ([1] * 50, [1] * 50, {}, "every sample is the same"),
        (NOISE[0], [np.nan] * 50, {}, "NaN"),
        (NOISE[0], ["a"] * 50, {}, "should be numbers"),
        (NOISE[0], NOISE.T, {}, "1 features and h1 has 2"),
        (*NOISE, {"miss": 0}, "above 0"),
        (*NOISE, {"prior_h1": 1}, "between 0 and 1"),
    ],
)
def test_bad_input_names_its_cause(h0, h1, options, words):
    with pytest.raises(InputError, match=words):
        KernelSPRT.fit(h0, h1, **options)


def test_other_features_are_refused(classes):
    with pytest.raises(InputError, match="fitted on 2 features, not 3"):
        KernelSPRT.fit(*classes).log_ratio([[1, 2, 3]])


def test_a_failed_solver_is_reported(classes, monkeypatch):
    def give_up(objective, start, **options):
        return SimpleNamespace(x=start * np.nan, message="Singular matrix")

    monkeypatch.setattr("faultd.core.detection.program.minimize", give_up)
    with pytest.raises(InputError, match=r"solver failed \(Singular matrix\)"):
        KernelSPRT.fit(*classes)
