"""Fitting a `KernelSPRT`, and checking its error guarantee on held-out samples."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from faultd.arrays import Floats
from faultd.core.detection.kernels import Kernels, as_points
from faultd.core.detection.program import OVERLAP, class_shares, place_kernels, solve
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


Figures = tuple[float, float, float, float]  # those of a `Prediction`


def fit(
    h0: ArrayLike,
    h1: ArrayLike,
    false_alarm: float,
    miss: float,
    prior_h1: float,
    kernels: int,
    seed: int,
) -> tuple[Kernels, Floats, tuple[float, float], Figures]:
    """The kernels, their weights, the boundaries, and what they predict."""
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
            test = basis, scale * weights, boundaries, predicted
            candidates.append((handicap * length, test))
    if not candidates:
        raise problem
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _distances(false_alarm: float, miss: float, lower: float, upper: float) -> tuple[float, float]:
    """N0 D01 and N1 D10: how far the sum travels, on average, under each hypothesis."""
    return -(false_alarm * upper + (1 - false_alarm) * lower), (1 - miss) * upper + miss * lower


def _split(samples: ArrayLike, name: str, rng: np.random.Generator) -> tuple[Floats, Floats]:
    points = rng.permutation(as_points(samples, name))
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


def _predict(s0: Floats, s1: Floats, lower: float, upper: float) -> Figures:
    false_alarm = _chance_of_crossing(s0, upper, lower)
    miss = _chance_of_crossing(-s1, -lower, -upper)
    travel0, travel1 = _distances(false_alarm, miss, lower, upper)
    samples_h0, samples_h1 = travel0 / -float(s0.mean()), travel1 / float(s1.mean())
    return false_alarm, miss, max(samples_h0, 1.0), max(samples_h1, 1.0)
