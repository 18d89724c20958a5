"""Pr(verdicts | hypothesis), under each of the three ways to treat the noise.

A hypothesis is known here only by its tally, of shape (rows, levels): how many probes passed,
failed, and failed undisputed, at each level of crossing. Every likelihood maps tallies
(..., rows, levels) to log-likelihoods (...).

A false alarm is a failure peculiar to one probe, while others get through. Where no probe gets
through a component, a fault of its checks is, to the operator, a fault of the component. So an
undisputed failure has next to no chance of being false, however many others are.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, xlog1py, xlogy

from faultd.arrays import Floats
from faultd.core.diagnosis.method import Method
from faultd.core.diagnosis.priors import UNSEEN_COMPONENTS, usual_odds

Likelihood = Callable[[Floats], Floats]
PASSED, FAILED, UNDISPUTED = 0, 1, 2
ROWS = 3

_LEAST_RATE = 1e-12  # a rate of zero would leave no hypothesis once two verdicts conflict


class RatePrior(NamedTuple):
    """Beta(wrong, right) for the rate of wrong verdicts, held below `limit`."""

    wrong: float
    right: float
    limit: float

    def log_evidence(self, wrong: Floats, right: Floats) -> Floats:
        """The log of the integral of rate^wrong (1 - rate)^right over this prior.

        Past the limit, each further wrong verdict costs what it would at the limit. Without that,
        an outage that fails most probes would be put down to a very high rate of false alarms.
        """
        wrong, right = wrong + self.wrong, right + self.right
        excess = np.maximum(wrong - self.limit * (wrong + right), 0)
        within: Floats = betaln(wrong - excess, right + excess) - _log_beta(self.wrong, self.right)
        return within + excess * math.log(self.limit / (1 - self.limit))


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


FALSE_ALARMS = RatePrior(0.4, 20.0, 0.3)
MISSES = RatePrior(0.7, 9.0, 0.5)
# A sequential test seldom passes a probe across a fault. Once it has, it may well do so again.
CONFIRMED_MISSES = RatePrior(0.07, 9.0, 0.5)
CONSTANT_NOISE = RatePrior(1.0, 7.0, 0.45)
# A fault's prior shrinks as the network grows. Unless that of a false alarm shrinks with it, a
# first failing probe in a large network would not seem worth a second look.
_CLEAN_VERDICTS_PER_COMPONENT = 0.1
_UNDISPUTED_ALARMS_PER_FAULT = 3e-4
_PINNED, _SPREAD, _ROUTED_ROUND = 0.4, 0.25, 0.35  # the chances of each way to meet equal costs
_PINNED_FIRMNESS = 20.0  # in verdicts: hashing spreads a few flows less evenly than their shares


def likelihood_for(
    method: Method, level_shares: Floats, component_count: int, *, confirmed: bool = False
) -> Likelihood:
    undisputed = _UNDISPUTED_ALARMS_PER_FAULT * usual_odds(component_count)
    if method.false_alarm is not None and method.miss is not None:
        return KnownNoise(method.false_alarm, method.miss, undisputed, level_shares)
    constant = method.noise == "constant"
    if method.likelihood == "bound":
        bound = partial(_lemma_1, *method.noise_limits)
        return NoiseBound(Pools(bound, None if constant else bound, undisputed))
    if constant:
        return IntegratedNoise(Pools(CONSTANT_NOISE.log_evidence, None, undisputed), level_shares)
    false_alarms = FALSE_ALARMS._replace(
        # A small network has fewer faults, and in the same measure fewer probes that lie.
        wrong=FALSE_ALARMS.wrong * component_count / (component_count + UNSEEN_COMPONENTS),
        right=max(FALSE_ALARMS.right, _CLEAN_VERDICTS_PER_COMPONENT * component_count),
    )
    misses = CONFIRMED_MISSES if confirmed else MISSES
    pools = Pools(false_alarms.log_evidence, misses.log_evidence, undisputed)
    return IntegratedNoise(pools, level_shares)


class KnownNoise:
    """Section 2, with a share s as an unreliable connection: Pr(fail) = s(1 - v1) + (1 - s)v0."""

    def __init__(self, false_alarm: float, miss: float, undisputed: float, shares: Floats) -> None:
        fails = shares * (1 - miss) + (1 - shares) * false_alarm
        fails_undisputed = shares * (1 - miss) + (1 - shares) * min(false_alarm, undisputed)
        self._log_chances = np.log(np.maximum([1 - fails, fails, fails_undisputed], _LEAST_RATE))

    def __call__(self, tallies: Floats) -> Floats:
        total: Floats = (tallies * self._log_chances).sum((-2, -1))
        return total


@dataclass(frozen=True)
class Pools:
    """Weighs the probes that are clear of faults and those across one, by (wrong, right)."""

    false_alarms: Callable[[Floats, Floats], Floats]
    misses: Callable[[Floats, Floats], Floats] | None  # None if they share the false alarms' rate
    undisputed: float  # the chance of a false alarm that nothing disputes

    def __call__(self, clear: Floats, crossed: Floats) -> Floats:
        """Both have the shape (..., rows)."""
        false_alarms, passes = clear[..., FAILED], clear[..., PASSED]
        misses, hits = crossed[..., PASSED], crossed[..., FAILED] + crossed[..., UNDISPUTED]
        undisputed: Floats = clear[..., UNDISPUTED] * math.log(self.undisputed)
        if self.misses is None:
            return undisputed + self.false_alarms(false_alarms + misses, passes + hits)
        return undisputed + self.false_alarms(false_alarms, passes) + self.misses(misses, hits)


@dataclass(frozen=True)
class NoiseBound:
    """The upper bounds of sections 5.1 and 5.2. A try that avoids the fault counts as a miss."""

    pools: Pools

    def __call__(self, tallies: Floats) -> Floats:
        return self.pools(tallies[..., 0], tallies[..., 1:].sum(-1))


def _lemma_1(lowest: float, highest: float, wrong: Floats, right: Floats) -> Floats:
    limits = min(lowest, 1 - _LEAST_RATE), max(highest, _LEAST_RATE)
    rate = np.clip(wrong / np.maximum(wrong + right, 1), *limits)
    return np.asarray(xlogy(wrong, rate) + xlog1py(right, -rate), np.float64)


class IntegratedNoise:
    """The rates integrated out under Beta priors: a product of Beta functions.

    With equal-cost shares it is a mixture of three cases. Each probe is pinned to one undisclosed
    path, and fails about as often as its share says. Or probes spread over all paths, and those
    fail whose share is large enough for the diluted fault to show. Or routing has dropped the dead
    member, and only the probes with no other way fail.
    """

    def __init__(self, pools: Pools, level_shares: Floats) -> None:
        self._pools = pools
        if not len(shares := level_shares[1:-1]):
            return
        fails = shares * 0.93 + (1 - shares) * 0.02
        self._pinned = _PINNED_FIRMNESS * (1 - fails), _PINNED_FIRMNESS * fails
        # By the lowest level that shows. Most faults that are spread show at every level.
        spread = np.ones(len(shares))
        spread[:1] = len(shares)
        self._log_lowest = np.log([*(_SPREAD * spread / spread.sum()), _ROUTED_ROUND])

    def __call__(self, tallies: Floats) -> Floats:
        if tallies.shape[-1] == 2:
            return self._pools(tallies[..., 0], tallies[..., 1])
        below = tallies.cumsum(-1).swapaxes(-1, -2)  # (..., levels, rows)
        hidden, shown = below[..., :-1, :], below[..., -1:, :] - below[..., :-1, :]
        unpinned = np.logaddexp.reduce(self._pools(hidden, shown) + self._log_lowest, -1)

        passes = tallies[..., PASSED, 1:-1] + self._pinned[0]
        failures = tallies[..., FAILED, 1:-1] + tallies[..., UNDISPUTED, 1:-1] + self._pinned[1]
        by_level = betaln(passes, failures) - betaln(*self._pinned)
        pinned = self._pools(tallies[..., 0], tallies[..., -1]) + by_level.sum(-1)
        either: Floats = np.logaddexp(unpinned, pinned + math.log(_PINNED))
        return either
