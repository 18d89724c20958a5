"""The likelihoods, tallies, search and information, each against a slow and obvious version."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from faultd import Diagnosis, Method
from faultd.core.diagnosis.fault_sets import FaultSet
from faultd.core.diagnosis.likelihood import MISSES, likelihood_for
from faultd.core.diagnosis.search import most_probable_set
from faultd.core.diagnosis.selection import select
from tests.diagnosis.cases import from_matrix, solved

seeds = st.integers(0, 2**32 - 1)
KNOWN = Method("known", false_alarm=0.03, miss=0.1)


def incident(seed, method=None, shares=(1, 1, 0.5, 0.25), probes=40, components=9):
    """Two faults, noise, and a third of the probes unobserved."""
    rng = np.random.default_rng(seed)
    shape = probes, components
    matrix = (rng.random(shape) < 0.25) * rng.choice(shares, shape)
    matrix[: len(shares), 0] = shares
    failed = rng.random(probes) < 0.03 + 0.87 * matrix[:, :2].max(1)
    codes = ((1 + failed) * (rng.random(probes) < 0.67)).astype(np.int8)
    codes[0] = 2
    return solved(from_matrix(matrix), codes, method), matrix, codes


def answers(posterior):
    faults = [(g.component, g.members.tolist(), g.probability) for g in posterior.explanations]
    return faults, posterior.suspects(), select(posterior, 4).tolist()


@pytest.mark.parametrize(("wrong", "right"), [(0, 0), (0, 30), (3, 4), (12, 200)])
def test_a_rate_is_integrated_out(wrong, right):
    prior = stats.beta(MISSES.wrong, MISSES.right)
    area, _ = integrate.quad(
        lambda rate: rate**wrong * (1 - rate) ** right * prior.pdf(rate), 0, 1, epsabs=0
    )
    assert MISSES.log_evidence(np.array(wrong), np.array(right)) == pytest.approx(
        np.log(area), abs=1e-5
    )


@pytest.mark.parametrize("method", [Method(), KNOWN])
def test_the_chances_of_all_outcomes_add_up_to_one(method):
    likelihood = likelihood_for(method, np.array([0, 0.25, 0.5, 1]), 50)
    levels, total = [0, 0, 1, 2, 2, 3], 0
    for outcome in product((0, 1), repeat=len(levels)):
        tally = np.zeros((3, 4))
        np.add.at(tally, (list(outcome), levels), 1)
        total += np.exp(likelihood(tally))
    assert total == pytest.approx(1)


@given(seeds)
def test_tallies_kept_step_by_step_equal_a_recount(seed):
    posterior, matrix, codes = incident(seed)
    case = posterior._case
    levels = np.searchsorted([0, 0.25, 0.5, 1], matrix)[:, case.components]

    def recount(members):
        tally = np.zeros((4, 4))
        np.add.at(tally, (codes, levels[:, list(members)].max(1, initial=0)), 1)
        return tally[1:]

    faults = FaultSet.empty(case)
    for candidate in np.random.default_rng(seed).integers(len(case.components), size=8):
        faults = faults.toggled(int(candidate))
        assert np.array_equal(faults.tally, recount(faults.members))
        for other, shift in enumerate(faults.shifts):
            assert np.array_equal(faults.tally + shift, recount([*faults.members, other]))


def test_the_search_nearly_always_finds_the_best_of_all_sets():
    found = 0
    for seed in range(40):
        case = incident(seed, components=7)[0]._case
        nothing, scores = FaultSet.empty(case), []
        for size in range(5):
            for members in combinations(range(len(case.components)), size):
                faults = nothing
                for member in members:
                    faults = faults.toggled(member)
                scores.append(faults.score)
        found += most_probable_set(case).score >= max(scores) - 1e-6
    assert found >= 38


@given(seeds)
def test_information_is_the_expected_fall_in_entropy(seed):
    method = Method("known", false_alarm=0.03, miss=0.1, single_fault=True)
    posterior, matrix, _ = incident(seed, method, probes=10)
    slot = posterior.slots[0]
    questions = posterior.questions(slot)
    probes = posterior.unheard.first_of(questions.cohorts, None)
    for probe, told in zip(
        probes,
        questions.information(np.zeros(len(posterior.hypotheses(slot).weights), np.intp)),
        strict=True,
    ):
        fails = 0.03 + 0.87 * matrix[probe, slot.components]
        joints = slot.probabilities * fails, slot.probabilities * (1 - fails)
        left = sum(joint.sum() * stats.entropy(joint) for joint in joints)
        assert told == pytest.approx(stats.entropy(slot.probabilities) - left, abs=1e-9)


@given(seeds)
def test_answers_depend_on_the_present_verdicts_alone(seed):
    _, matrix, codes = incident(seed)
    rng = np.random.default_rng(seed)
    direct, wandering = Diagnosis(from_matrix(matrix)), Diagnosis(from_matrix(matrix))
    for probe, code in zip(rng.integers(40, size=60), rng.integers(3, size=60), strict=True):
        wandering.observe(f"p{probe}", [None, False, True][code])
    wandering.faults()
    for diagnosis in direct, wandering:
        for probe in rng.permutation(40):
            diagnosis.observe(f"p{probe}", [None, False, True][codes[probe]])
    assert wandering.faults() == direct.faults()
    assert wandering.suspects() == direct.suspects()
    assert wandering.next_probes(4) == direct.next_probes(4)


@pytest.mark.parametrize(
    "method",
    [Method(), KNOWN, Method("bound"), Method(noise="constant"), Method(single_fault=True)],
)
@given(seeds, st.sampled_from([0, 0.1, 0.5, 1]))
def test_any_verdicts_give_a_coherent_answer(method, seed, failing_share):
    _, matrix, codes = incident(seed, method, probes=16)
    failed = np.random.default_rng(seed).random(16) < failing_share
    posterior = solved(from_matrix(matrix), (codes > 0) * (1 + failed), method)
    with np.errstate(invalid="raise", divide="raise", over="raise"):
        faults, suspects, chosen = answers(posterior)
        for suspect in suspects:
            assert 0 <= suspect.probability <= 1
            assert posterior.explain(suspect.component).settling_probe not in np.flatnonzero(codes)
    assert len({name for name, _, _ in faults}) == len(faults)
    assert all(name in members and 0 < chance <= 1 for name, members, chance in faults)
    assert len(set(chosen)) == len(chosen) and not codes[chosen].any()
    assert set(posterior.lying) <= set(posterior.unexplained)
