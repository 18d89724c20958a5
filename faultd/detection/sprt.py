"""Wald's two-boundary sequential test, on a log-likelihood ratio learned from samples.

Teng and Ertin, "Learning to Aggregate Information for Sequential Inferences". With target errors
PF and PM, the test sums s(x) until it leaves (log A, log B), A = PM / (1 - PF), B = (1 - PM) / PF.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from faultd.arrays import Floats
from faultd.detection.kernels import Kernels
from faultd.detection.program import (
    OVERLAP,
    class_shares,
    place_kernels,
    solve,
)
from faultd.errors import InputError

LEAST_SAMPLES = 20  # of each class
_MOST_FITTED = 50_000  # of each class; the rest are only held out
_HELD_OUT_SHARE = 0.25
# Widths, in median distances between samples, and their handicaps. Held-out lengths are noisy, so
# an unusual width must win clearly.
_WIDTHS = {0.25: 1.15, 0.5: 1.05, 1.0: 1.0, 2.0: 1.05}
_SCALES = np.geomspace(1, 0.01, 400)
_MOST_EXPONENT = 10.0  # for classes that the held-out samples show as separable
_MARGIN = 0.5  # standard errors by which the constraints must hold on held-out samples


class Decision(NamedTuple):
    hypothesis: int | None  # 0 or 1; None if the samples ran out first
    samples: int  # how many it used
    log_ratio: float  # their sum


class Prediction(NamedTuple):
    """Wald's approximations, on the held-out samples. They ignore the last step's overshoot of a
    boundary, so real errors tend to be fewer and real tests a little longer."""

    false_alarm: float
    miss: float
    samples_h0: float
    samples_h1: float


def _distances(false_alarm: float, miss: float, lower: float, upper: float) -> tuple[float, float]:
    """N0 D01 and N1 D10: how far the sum travels, on average, under each hypothesis."""
    return -(false_alarm * upper + (1 - false_alarm) * lower), (1 - miss) * upper + miss * lower


@dataclass(frozen=True, eq=False)
class KernelSPRT:
    """Decides between two hypotheses in as few samples as it can. Make one with `fit`."""

    _kernels: Kernels
    _weights: Floats
    boundaries: tuple[float, float]  # log A and log B
    predicted: Prediction

    def __repr__(self) -> str:
        return f"<KernelSPRT of {self._kernels.centres.shape[1]} features, {self.predicted}>"

    @classmethod
    def fit(
        cls,
        h0: ArrayLike,
        h1: ArrayLike,
        *,
        false_alarm: float = 0.01,
        miss: float = 0.01,
        prior_h1: float = 0.5,
        kernels: int = 25,
        seed: int = 0,
    ) -> Self:
        """Learn from independent samples of each hypothesis, as (samples, features) or (samples,).

        A quarter of each class is held out. It chooses the kernels' width, and the score is shrunk
        until the error guarantee holds on it.
        """
        if not (min(false_alarm, miss) > 0 and false_alarm + miss < 1):
            raise InputError("false_alarm and miss must be above 0, and their sum below 1")
        if not 0 < prior_h1 < 1:
            raise InputError(f"prior_h1 must lie between 0 and 1, not {prior_h1}")
        if not 2 <= kernels <= 500:
            raise InputError(f"kernels must be from 2 to 500, not {kernels}")
        rng = np.random.default_rng(seed)
        (fit0, held0), (fit1, held1) = _split(h0, "h0", rng), _split(h1, "h1", rng)
        if fit0.shape[1] != fit1.shape[1]:
            raise InputError(f"h0 has {fit0.shape[1]} features and h1 has {fit1.shape[1]}")
        boundaries = math.log(miss / (1 - false_alarm)), math.log((1 - miss) / false_alarm)
        travel0, travel1 = _distances(false_alarm, miss, *boundaries)
        costs = (1 - prior_h1) * travel0, prior_h1 * travel1
        placed = place_kernels(fit0, fit1, kernels, rng)

        candidates = []
        problem = InputError("on held-out samples the two classes look the same; give more samples")
        for factor, handicap in _WIDTHS.items():
            basis = Kernels(placed.centres, placed.widths * factor)
            shares = class_shares(len(fit0), len(fit1), OVERLAP)
            try:
                weights = solve(basis(np.vstack([fit0, fit1])), shares, costs)
            except InputError as failure:
                problem = failure
                continue
            s0, s1 = basis(held0) @ weights, basis(held1) @ weights
            if scale := _held_out_scale(s0, s1):
                predicted = _predict(scale * s0, scale * s1, *boundaries)
                length = (costs[0] / -s0.mean() + costs[1] / s1.mean()) / scale
                test = cls(basis, scale * weights, boundaries, predicted)
                candidates.append((handicap * length, test))
        if not candidates:
            raise problem
        return min(candidates, key=lambda candidate: candidate[0])[1]

    def log_ratio(self, samples: ArrayLike) -> Floats:
        """Each sample's evidence for H1 over H0, in nats."""
        points, features = _points(samples, "samples"), self._kernels.centres.shape[1]
        if np.ndim(samples) == 1 and features > 1:
            points = points.T  # one sample
        if points.shape[1] != features:
            raise InputError(f"the test was fitted on {features} features, not {points.shape[1]}")
        return self._kernels(points) @ self._weights

    def decide(self, samples: Iterable[ArrayLike]) -> Decision:
        """Draw samples, from a sequence or a generator, only until the test decides."""
        (lower, upper), total, count = self.boundaries, 0.0, 0
        for count, sample in enumerate(samples, 1):
            total += float(self.log_ratio(np.reshape(sample, (1, -1)))[0])
            if not lower < total < upper:
                return Decision(int(total >= upper), count, total)
        return Decision(None, count, total)


def _points(samples: ArrayLike, name: str) -> Floats:
    try:
        points = np.asarray(samples, np.float64)
    except (TypeError, ValueError) as problem:
        raise InputError(f"{name} should be numbers, as (samples, features)") from problem
    if points.ndim > 2 or points.shape[1:] == (0,):
        raise InputError(f"{name} should be (samples, features), not {points.shape}")
    if not (np.abs(points) < 1e150).all():  # their squares must be finite too
        raise InputError(f"{name} holds NaN, infinity or a number beyond 1e150")
    return points if points.ndim == 2 else points.reshape(-1, 1)


def _split(samples: ArrayLike, name: str, rng: np.random.Generator) -> tuple[Floats, Floats]:
    points = rng.permutation(_points(samples, name))
    if len(points) < LEAST_SAMPLES:
        raise InputError(f"{name} has {len(points)} samples; each class needs {LEAST_SAMPLES}")
    fitted = min(round(len(points) * (1 - _HELD_OUT_SHARE)), _MOST_FITTED)
    return points[:fitted], points[fitted : fitted + _MOST_FITTED]


def _mean_exp(scores: Floats, margin: float = 0.0) -> float:
    ratios = np.exp(np.minimum(scores, 50))
    return float(ratios.mean() + margin * ratios.std() / math.sqrt(len(ratios)))


def _held_out_scale(s0: Floats, s1: Floats) -> float:
    """The factor on the score that meets the constraints out of sample; 0 if none does."""
    # The classes must differ by more than chance, or the drifts are noise.
    if s1.mean() - s0.mean() > 3 * math.sqrt(s0.var() / len(s0) + s1.var() / len(s1)):
        for scale in _SCALES.tolist():
            if max(_mean_exp(scale * s0, _MARGIN), _mean_exp(-scale * s1, _MARGIN)) <= 1:
                return float(scale)
    return 0.0


def _chance_of_crossing(steps: Floats, wrong: float, right: float) -> float:
    """That a falling sum reaches `wrong` > 0 before `right` < 0.

    exp(t sum) is a martingale at the t where mean exp(t step) = 1, which is 1 for a true log ratio.
    """
    t = _MOST_EXPONENT
    if _mean_exp(t * steps) > 1:
        t = brentq(lambda t: _mean_exp(t * steps) - 1, 0.5, _MOST_EXPONENT)
    return math.exp(-t * wrong) * math.expm1(t * right) / math.expm1(t * (right - wrong))


def _predict(s0: Floats, s1: Floats, lower: float, upper: float) -> Prediction:
    false_alarm = _chance_of_crossing(s0, upper, lower)
    miss = _chance_of_crossing(-s1, -lower, -upper)
    travel0, travel1 = _distances(false_alarm, miss, lower, upper)
    samples_h0, samples_h1 = travel0 / -float(s0.mean()), travel1 / float(s1.mean())
    return Prediction(false_alarm, miss, max(samples_h0, 1.0), max(samples_h1, 1.0))
