"""Pr(verdicts | hypothesis), under each of the three ways to treat the noise.

A hypothesis is known here only by its tally, of shape (2, levels): how many probes passed (row 0)
and failed (row 1) at each level of crossing. Every likelihood maps tallies (..., 2, levels) to
log-likelihoods (...).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, xlog1py, xlogy

from faultd.arrays import Floats
from faultd.diagnosis.method import Method

Likelihood = Callable[[Floats], Floats]
PASSED, FAILED = 0, 1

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
        within: Floats = betaln(wrong - excess, right + excess) - betaln(self.wrong, self.right)
        return within + excess * float(np.log(self.limit / (1 - self.limit)))


FALSE_ALARMS = RatePrior(0.4, 20.0, 0.3)
MISSES = RatePrior(0.7, 9.0, 0.5)
CONSTANT_NOISE = RatePrior(1.0, 7.0, 0.45)
# A fault's prior shrinks as the network grows. Unless that of a false alarm shrinks with it, a
# first failing probe in a large network would not seem worth a second look.
_CLEAN_VERDICTS_PER_COMPONENT = 0.03
_PINNED_WEIGHT = 0.5
_PINNED_FIRMNESS = 20.0  # in verdicts: hashing spreads a few flows less evenly than their shares


def likelihood_for(method: Method, level_shares: Floats, component_count: int) -> Likelihood:
    constant = method.noise == "constant"
    if method.false_alarm is not None and method.miss is not None:
        return KnownNoise(method.false_alarm, method.miss, level_shares)
    if method.likelihood == "bound":
        return NoiseBound(*method.noise_limits, constant=constant)
    clean = max(FALSE_ALARMS.right, _CLEAN_VERDICTS_PER_COMPONENT * component_count)
    return IntegratedNoise(FALSE_ALARMS._replace(right=clean), level_shares, constant=constant)


class KnownNoise:
    """Section 2, with a share s as an unreliable connection: Pr(fail) = s(1 - v1) + (1 - s)v0."""

    def __init__(self, false_alarm: float, miss: float, level_shares: Floats) -> None:
        fails = level_shares * (1 - miss) + (1 - level_shares) * false_alarm
        self._log_chances = np.log(np.maximum([1 - fails, fails], _LEAST_RATE))

    def __call__(self, tallies: Floats) -> Floats:
        total: Floats = (tallies * self._log_chances).sum((-2, -1))
        return total


class NoiseBound:
    """The upper bounds of sections 5.1 and 5.2. A try that avoids the fault counts as a miss."""

    def __init__(self, lowest: float, highest: float, *, constant: bool) -> None:
        self._lowest = min(lowest, 1 - _LEAST_RATE)
        self._highest = max(highest, _LEAST_RATE)
        self._constant = constant

    def __call__(self, tallies: Floats) -> Floats:
        clear, crossed = tallies[..., 0], tallies[..., 1:].sum(-1)
        false_alarms, passes = clear[..., FAILED], clear[..., PASSED]
        misses, hits = crossed[..., PASSED], crossed[..., FAILED]
        if self._constant:
            return self._lemma_1(false_alarms + misses, passes + hits)
        return self._lemma_1(false_alarms, passes) + self._lemma_1(misses, hits)

    def _lemma_1(self, wrong: Floats, right: Floats) -> Floats:
        rate = np.clip(wrong / np.maximum(wrong + right, 1), self._lowest, self._highest)
        return np.asarray(xlogy(wrong, rate) + xlog1py(right, -rate), np.float64)


class IntegratedNoise:
    """The rates integrated out under Beta priors: a product of Beta functions.

    With equal-cost shares it is a mixture. Either each probe is pinned to one undisclosed path,
    and fails about as often as its share says; or probes spread over all paths, and those fail
    whose share is large enough for the diluted fault to show.
    """

    def __init__(self, false_alarms: RatePrior, level_shares: Floats, *, constant: bool) -> None:
        self._false_alarms = false_alarms
        self._constant = constant
        partial = level_shares[1:-1]
        fails = partial * 0.93 + (1 - partial) * 0.02
        self._pinned = _PINNED_FIRMNESS * np.array([1 - fails, fails])  # (2, partial levels)
        # By the lowest level that shows. Most faults show at every level.
        spread = np.array([max(len(partial), 1), *np.ones(len(partial))])
        self._log_spread = np.log((1 - _PINNED_WEIGHT) * spread / spread.sum())

    def __call__(self, tallies: Floats) -> Floats:
        if tallies.shape[-1] == 2:
            return self._two_pools(tallies[..., 0], tallies[..., 1])
        below = np.moveaxis(tallies.cumsum(-1), -1, -2)  # (..., levels, 2)
        hidden, shown = below[..., :-1, :], below[..., -1:, :] - below[..., :-1, :]
        spread = np.logaddexp.reduce(self._two_pools(hidden, shown) + self._log_spread, -1)

        partial = tallies[..., 1:-1] + self._pinned
        by_level = betaln(partial[..., 0, :], partial[..., 1, :]) - betaln(*self._pinned)
        pinned = self._two_pools(tallies[..., 0], tallies[..., -1]) + by_level.sum(-1)
        either: Floats = np.logaddexp(spread, pinned + np.log(_PINNED_WEIGHT))
        return either

    def _two_pools(self, clear: Floats, crossed: Floats) -> Floats:
        """Both have the shape (..., 2)."""
        false_alarms, passes = clear[..., FAILED], clear[..., PASSED]
        misses, hits = crossed[..., PASSED], crossed[..., FAILED]
        if self._constant:
            return CONSTANT_NOISE.log_evidence(false_alarms + misses, passes + hits)
        quiet = self._false_alarms.log_evidence(false_alarms, passes)
        return quiet + MISSES.log_evidence(misses, hits)
