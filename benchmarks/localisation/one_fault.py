"""Ways to choose probes when exactly one component is broken.

Each takes all trials at once and yields, after each further probe, every component's score in
each trial: (trials, components).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from faultd.core.diagnosis.likelihood import ROWS, likelihood_for
from faultd.core.diagnosis.method import Method
from faultd.core.diagnosis.ranking import expected_ranks

ONE_MORE = np.eye(4, 2 * ROWS).reshape(2, 2, ROWS, 2)  # by verdict and crossing


class Trials(NamedTuple):
    crosses: np.ndarray  # (probes, components), of 0 and 1
    priors: np.ndarray
    failed: np.ndarray  # (trials, probes)
    told: tuple[float, float]  # false alarm and miss, for those that need them


def by_rank(trials, **options):
    """The criterion alone, with faultd's likelihood and ranks: it never stops asking."""
    crosses, method = trials.crosses.astype(int), Method(single_fault=True, **options)
    likelihood = likelihood_for(method, np.array([0.0, 1.0]), len(trials.priors))
    log_priors, prior_kind = np.log(trials.priors), np.unique(trials.priors, return_inverse=True)[1]
    transposed = np.ascontiguousarray(crosses.T, np.float32)
    tallies = np.zeros((len(trials.failed), len(log_priors), ROWS, 2))

    def gains(tally):
        misses, false_alarms = tally[:, 0, 1], tally[:, 1, 0]
        errors = misses * (1 if method.noise == "constant" else 1000) + false_alarms
        _, first, kind, sizes = np.unique(errors * 1000 + prior_kind, True, True, True)
        scores = likelihood(tally[first] + ONE_MORE[:, :, None]) + log_priors[first]
        crossed = (np.arange(len(first))[:, None] == kind).astype(np.float32) @ transposed
        counts = np.concatenate([sizes[:, None] - crossed, crossed])
        return -expected_ranks(scores.reshape(2, -1) - scores.max(), counts)

    asking = _Asking(trials)
    while True:
        probes, failed = asking.best(np.array([gains(tally) for tally in tallies]))
        tallies += ONE_MORE[failed[:, None].astype(int), crosses[probes]]
        yield likelihood(tallies) + log_priors


def by_entropy(trials):
    """The greatest information gain (Rish et al., 2005)."""
    false_alarm, miss = trials.told

    def gains(scores, _):
        crossed = softmax(scores, 1) @ trials.crosses.T
        fails = crossed * (1 - miss) + (1 - crossed) * false_alarm
        return _entropy(fails) - crossed * (_entropy(miss) - _entropy(false_alarm))

    return _ranked_by_posterior(trials, gains)


def by_binary_search(trials):
    """The most even split of the components that contradict the fewest verdicts."""

    def gains(_, contradictions):
        weights = trials.priors * (contradictions == contradictions.min(1, keepdims=True))
        return -np.abs(weights @ trials.crosses.T / weights.sum(1, keepdims=True) - 0.5)

    return _ranked_by_posterior(trials, gains)


def at_random(trials):
    return _ranked_by_posterior(trials, lambda *_: 0)


class _Asking:
    """Asks no probe twice, and breaks ties at random."""

    def __init__(self, trials):
        self._failed = trials.failed
        self._preference = 1e-9 * np.random.default_rng(0).random(trials.failed.shape)

    def best(self, gains):
        trials, probes = np.arange(len(self._failed)), (gains + self._preference).argmax(1)
        self._preference[trials, probes] = -np.inf
        return probes, self._failed[trials, probes]


def _ranked_by_posterior(trials, gains):
    false_alarm, miss = trials.told
    scores = np.tile(np.log(trials.priors), (len(trials.failed), 1))
    asking, contradictions = _Asking(trials), np.zeros(scores.shape)
    while True:
        probes, failed = asking.best(gains(scores, contradictions))
        fails = np.where(trials.crosses[probes], 1 - miss, false_alarm)
        scores = scores + np.log(np.where(failed[:, None], fails, 1 - fails))
        contradictions += trials.crosses[probes] != failed[:, None]
        yield scores


def _entropy(chance):
    return -chance * np.log(chance) - (1 - chance) * np.log(1 - chance)
