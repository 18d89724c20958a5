"""The fast selector against the paper's equations, written out as they stand, in fractions."""

from fractions import Fraction
from itertools import islice
from math import factorial, prod

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from benchmarks.localisation import one_fault
from faultd import Diagnosis, Method
from faultd.core.diagnosis.questions import WORTH_NATS
from faultd.core.diagnosis.ranking import worst_case_ranks
from faultd.core.diagnosis.selection import select
from tests.diagnosis.cases import from_matrix, solved

seeds = st.integers(0, 2**32 - 1)
HALF, QUARTER, TENTH = Fraction(1, 2), Fraction(1, 4), Fraction(1, 10)


def problem(seed, *, uniform=False, shares=(1,)):
    rng = np.random.default_rng(seed)
    matrix = (rng.random((14, 9)) < 0.4) * rng.choice(shares, (14, 9))
    matrix[0, matrix.sum(0) == 0] = 1
    priors = np.ones(9, int) if uniform else rng.choice([1, 2, 5], 9)
    asked = rng.choice(14, rng.integers(0, 9), replace=False)
    return matrix, priors.tolist(), {int(probe): int(rng.random() < 0.4) for probe in asked}


def known(false_alarm, miss):
    def likelihood(column, verdicts):
        shares = {j: Fraction(float(column[j])) for j in verdicts}
        fails = {j: s * (1 - miss) + (1 - s) * false_alarm for j, s in shares.items()}
        return prod(fails[j] if z else 1 - fails[j] for j, z in verdicts.items())

    return likelihood


def pooled(of_pool, constant):
    """`of_pool` takes h wrong verdicts of k."""

    def likelihood(column, verdicts):
        pools = [[j for j in verdicts if column[j] == b] for b in (0, 1)]
        return prod(
            of_pool(sum(int(column[j]) != verdicts[j] for j in pool), len(pool))
            for pool in ([list(verdicts)] if constant else pools)
        )

    return likelihood


def lemma_1(lowest, highest):
    def bound(h, k):
        epsilon = min(highest, max(lowest, Fraction(h, max(k, 1))))
        return epsilon**h * (1 - epsilon) ** (k - h)

    return bound


def weights(matrix, priors, verdicts, likelihood):
    return [
        prior * likelihood(column, verdicts) for prior, column in zip(priors, matrix.T, strict=True)
    ]


def ranks(values):
    return [sum(other >= value for other in values) for value in values]


def criterion(matrix, priors, verdicts, likelihood, probe):
    """Equations (3) and (6), divided by the evidence so far, which no probe changes."""
    total = 0
    for outcome in (0, 1):
        after = weights(matrix, priors, verdicts | {probe: outcome}, likelihood)
        total += sum(weight * rank for weight, rank in zip(after, ranks(after), strict=True))
    return float(total / sum(weights(matrix, priors, verdicts, likelihood)))


def posterior_for(matrix, priors, verdicts, **method):
    codes = [1 + verdicts.get(probe, -1) for probe in range(len(matrix))]
    return solved(from_matrix(matrix, priors), codes, Method(single_fault=True, **method))


def our_ranks(posterior):
    return [suspect.rank for suspect in sorted(posterior.suspects())]


TOLD = {"likelihood": "known", "false_alarm": 0.1, "miss": 0.25}
METHODS = {
    "known": (TOLD, known(TENTH, QUARTER), (1,)),
    "known, unreliable connections": (TOLD, known(TENTH, QUARTER), (1, 0.5, 0.25)),
    "constant": (
        {"likelihood": "bound", "noise": "constant"},
        pooled(lemma_1(0, HALF), True),
        (1,),
    ),
    "constant, no limits": (
        {"likelihood": "bound", "noise": "constant", "max_noise": 1},
        pooled(lemma_1(0, 1), True),
        (1,),
    ),
    "response-dependent, both limits": (
        {"likelihood": "bound", "min_noise": 0.1, "max_noise": 0.25},
        pooled(lemma_1(TENTH, QUARTER), False),
        (1,),
    ),
}


@pytest.mark.parametrize("name", METHODS)
@settings(max_examples=40)
@given(seeds)
def test_the_selector_follows_the_equations(name, seed):
    method, likelihood, shares = METHODS[name]
    matrix, priors, verdicts = problem(seed, shares=shares)
    posterior = posterior_for(matrix, priors, verdicts, **method)
    assert our_ranks(posterior) == ranks(weights(matrix, priors, verdicts, likelihood))

    questions = posterior.questions(slot := posterior.slots[0])
    probes, block = (
        posterior.unheard.first_of(questions.cohorts, None),
        np.zeros(len(posterior.hypotheses(slot).weights), np.intp),
    )
    slow = [criterion(matrix, priors, verdicts, likelihood, probe) for probe in probes]
    assert questions.expected_ranks(np.arange(len(slow)), block) == pytest.approx(slow)

    helpful = np.compress(questions.information(block) >= WORTH_NATS, slow)
    for probe in select(posterior, 1):
        assert slow[list(probes).index(probe)] == pytest.approx(helpful.min())


def test_ties_take_the_worst_rank_as_in_figure_3():
    assert worst_case_ranks(np.log([0.2, 0.2, 0.3, 0.2, 0.1])).tolist() == [4, 4, 1, 4, 5]


@given(seeds, st.booleans(), st.booleans(), st.fractions(TENTH, 1, max_denominator=20))
def test_proposition_1_the_bound_gives_the_true_ranks(seed, uniform, mostly_wrong, part):
    matrix, priors, verdicts = problem(seed, uniform=uniform)
    rho = Fraction(min(priors), max(priors))
    limit = rho / (1 + rho) * Fraction(99, 100)
    if mostly_wrong:
        rate, limits = 1 - part * limit, {"min_noise": float(1 - limit), "max_noise": 1}
    else:
        rate, limits = part * limit, {"max_noise": float(limit)}
    bound = posterior_for(matrix, priors, verdicts, likelihood="bound", noise="constant", **limits)
    assert our_ranks(bound) == ranks(weights(matrix, priors, verdicts, known(rate, rate)))


@given(seeds)
def test_without_noise_it_is_generalised_binary_search(seed):
    matrix, _, _ = problem(seed)
    assume(len(np.unique(matrix, axis=1).T) == 9)
    fault, left = seed % 9, np.ones(9, bool)
    method = Method("known", false_alarm=0, miss=0, single_fault=True)
    diagnosis = Diagnosis(from_matrix(matrix), method)
    while (name := diagnosis.next_probe()) is not None:
        probe, imbalance = int(name[1:]), np.abs(2 * matrix[:, left].sum(1) - left.sum())
        assert imbalance[probe] == imbalance.min()
        diagnosis.observe(name, failed=bool(matrix[probe, fault]))
        left &= matrix[probe] == matrix[probe, fault]
    assert np.flatnonzero(left).tolist() == [fault]
    assert diagnosis.suspects()[0].component == f"c{fault}"


@given(seeds)
def test_integrated_constant_noise_is_a_beta_function(seed):
    def beta_1_7(h, k):
        return Fraction(factorial(h) * factorial(k - h + 6), factorial(k + 7))

    matrix, priors, verdicts = problem(seed)
    expected = weights(matrix, priors, verdicts, pooled(beta_1_7, True))
    wrong = np.abs(matrix[list(verdicts)] - np.array([*verdicts.values()])[:, None]).sum(0)
    assume((1 + wrong.max()) / (8 + len(verdicts)) <= 0.45)  # within the prior's limit
    suspects = sorted(posterior_for(matrix, priors, verdicts, noise="constant").suspects())
    shares = [float(weight / sum(expected)) for weight in expected]
    assert [suspect.probability for suspect in suspects] == pytest.approx(shares)


def test_the_benchmarks_rank_selector_finds_a_fault_without_noise():
    crosses = np.random.default_rng(0).random((40, 20)) < 0.3
    trials = one_fault.Trials(crosses, np.ones(20), crosses.T[:5], (0.1, 0.1))
    *_, scores = islice(one_fault.by_rank(trials), 15)
    assert scores.argmax(1).tolist() == [0, 1, 2, 3, 4]
