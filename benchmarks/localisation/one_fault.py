"""Ways to choose probes when exactly one component is broken.

Each is a generator: given a trial, it yields every component's score after each further probe,
and may stop once it has nothing more to ask.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr, softmax

from faultd.diagnosis.localiser import Localiser
from faultd.diagnosis.method import Method
from faultd.topology.model import Topology


class Trial(NamedTuple):
    topology: Topology
    crosses: np.ndarray  # (probes, components), of 0 and 1
    priors: np.ndarray
    failed: np.ndarray
    told: tuple[float, float]  # false alarm and miss, for those that need them
    rng: np.random.Generator


def by_rank(trial, **method):
    localiser = Localiser(trial.topology, Method(single_fault=True, **method))
    while len(probe := localiser.next_probes(1)):
        localiser.set_verdicts(probe, 1 + trial.failed[probe])
        components, logs = localiser.log_probabilities()
        scores = np.full(len(trial.priors), -np.inf)
        scores[components] = logs
        yield scores


def by_entropy(trial):
    """The greatest information gain (Rish et al., 2005)."""
    false_alarm, miss = trial.told

    def gains(scores, _):
        crossed = trial.crosses @ softmax(scores)
        fails = crossed * (1 - miss) + (1 - crossed) * false_alarm
        return _entropy(fails) - crossed * _entropy(miss) - (1 - crossed) * _entropy(false_alarm)

    return _ranked_by_posterior(trial, gains)


def by_binary_search(trial):
    """The most even split of the components that contradict the fewest verdicts."""

    def gains(_, contradictions):
        weights = trial.priors * (contradictions == contradictions.min())
        return -np.abs(trial.crosses @ weights / weights.sum() - 0.5)

    return _ranked_by_posterior(trial, gains)


def at_random(trial):
    return _ranked_by_posterior(trial, lambda *_: np.zeros(len(trial.failed)))


def _ranked_by_posterior(trial, gains):
    false_alarm, miss = trial.told
    scores, contradictions = np.log(trial.priors), np.zeros(len(trial.priors))
    preference = 1e-12 * trial.rng.random(len(trial.failed))  # breaks ties
    for _ in trial.failed:
        probe = (gains(scores, contradictions) + preference).argmax()
        preference[probe] = -np.inf
        fails = np.where(trial.crosses[probe], 1 - miss, false_alarm)
        scores = scores + np.log(fails if trial.failed[probe] else 1 - fails)
        contradictions += trial.crosses[probe] != trial.failed[probe]
        yield scores


def _entropy(chance):
    return entr(chance) + entr(1 - chance)
