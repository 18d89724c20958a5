"""A log-likelihood ratio learned as a sum of Gaussian kernels: Teng and Ertin's convex program.

With s(x) = b . phi(x), d0 = -mean0 s and d1 = mean1 s:

    minimise    log(w0 / d0 + w1 / d1) + ridge |b|^2
    subject to  log mean0 exp(s) <= 0,  log mean1 exp(-s) <= 0

The objective is the log of the test's expected length. Under the constraints exp(sum s) is a
supermartingale, so Wald's boundaries keep their error rates whatever the true densities are.
"""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.optimize import NonlinearConstraint, brentq, minimize
from scipy.spatial.distance import pdist

from faultd.arrays import Floats
from faultd.core.detection.kernels import Kernels
from faultd.errors import InputError

RIDGE = 1e-3
OVERLAP = 1e-3
_MOST_CLUSTERED = 2_000  # of each class; more moves the centres very little
_LEAST_DIVERGENCE = 1e-9


def place_kernels(h0: Floats, h1: Floats, count: int, rng: np.random.Generator) -> Kernels:
    """k-means centres, with the median distance between samples as their width."""
    size = min(len(h0), len(h1), _MOST_CLUSTERED)
    pooled = np.vstack([rng.choice(h0, size, replace=False), rng.choice(h1, size, replace=False)])
    # Units must not matter, but a feature that hardly varies must not be blown up into noise.
    spread = pooled.std(axis=0)
    spread = np.maximum(spread, 1e-9 * np.abs(pooled).max(axis=0))
    spread[spread == 0] = 1.0
    distinct = np.unique(pooled / spread, axis=0)
    if len(distinct) < 2:
        raise InputError("every sample is the same, so nothing tells the two classes apart")
    centres = distinct
    if len(distinct) > count:
        with warnings.catch_warnings(action="ignore"):  # an empty cluster only wastes a kernel
            centres, _ = kmeans2(pooled / spread, count, minit="++", seed=rng)
    distance = np.median(pdist(rng.permutation(distinct)[:500]))
    return Kernels(centres * spread, distance * spread)


def log_mean_exp(scores: Floats, shares: Floats) -> tuple[float, Floats]:
    """log sum(shares exp(scores)), and each term's part of that sum."""
    top = scores.max()
    terms = shares * np.exp(scores - top)
    total = terms.sum()
    return float(top + np.log(total)), terms / total


def class_shares(count_h0: int, count_h1: int, overlap: float) -> tuple[Floats, Floats]:
    """Each pooled sample's weight under H0 and under H1, H0's samples first.

    Separable classes have no minimiser. Lending each class `overlap` of the other bounds the score
    near log(1 / overlap).
    """
    counts = [count_h0, count_h1]
    return (
        np.repeat([(1 - overlap) / count_h0, overlap / count_h1], counts),
        np.repeat([overlap / count_h0, (1 - overlap) / count_h1], counts),
    )


def largest_safe_scale(scores: Floats, shares: tuple[Floats, Floats]) -> float:
    """The greatest c <= 1 at which c s meets both constraints; 0 if s points the wrong way."""

    def excess(scale: float) -> float:
        return max(
            log_mean_exp(scale * scores, shares[0])[0], log_mean_exp(-scale * scores, shares[1])[0]
        )

    if excess(1.0) <= 0:
        return 1.0
    least = 1e-6
    return float(brentq(excess, least, 1.0, xtol=1e-9)) if excess(least) < 0 else 0.0


def solve(
    design: Floats,
    shares: tuple[Floats, Floats],
    costs: tuple[float, float],
    ridge: float = RIDGE,
    rising: Floats | None = None,
) -> Floats:
    """The weights b. `design` is phi of the pooled samples, and `costs` is (w0, w1).

    `rising` (steps, kernels + 1) adds the linear constraints rising . b >= 0, which keep the
    program convex and can make the score monotone.
    """
    # Neighbouring kernels are nearly collinear. In whitened coordinates, b = basis . u, SLSQP
    # needs a fifth of the steps.
    pooled = (shares[0] + shares[1]) / 2
    moments, axes = np.linalg.eigh(design.T @ (design * pooled[:, None]))
    basis = axes / np.sqrt(np.maximum(moments, 0) + ridge)
    white = design @ basis
    penalty = ridge * (basis**2).sum(axis=0)  # |b|^2 is diagonal in u, as the axes are orthogonal
    mean0, mean1 = shares[0] @ white, shares[1] @ white
    w0, w1 = costs
    steps = np.empty((0, len(basis))) if rising is None else rising @ basis

    def objective(u: Floats) -> tuple[float, Floats]:
        d0, d1 = max(-mean0 @ u, _LEAST_DIVERGENCE), max(mean1 @ u, _LEAST_DIVERGENCE)
        length = w0 / d0 + w1 / d1
        slope = (w0 / d0**2 * mean0 - w1 / d1**2 * mean1) / length
        return float(np.log(length) + penalty @ u**2), slope + 2 * penalty * u

    def slack(u: Floats) -> Floats:
        s = white @ u
        means = [log_mean_exp(s, shares[0])[0], log_mean_exp(-s, shares[1])[0]]
        return np.concatenate([np.negative(means), steps @ u])

    def slack_slope(u: Floats) -> Floats:
        s = white @ u
        parts = np.vstack([-log_mean_exp(s, shares[0])[1], log_mean_exp(-s, shares[1])[1]])
        return np.vstack([parts @ white, steps])

    # b = 0 is feasible but singular. Start from the centred difference of the class means.
    constant = np.linalg.solve(basis, np.eye(len(basis))[-1])
    centre0, centre1 = mean0 / (mean0 @ constant), mean1 / (mean1 @ constant)  # a row may be a sum
    start = centre1 - centre0
    start = start - constant * ((centre0 + centre1) @ start / 2)
    start *= 0.9 * largest_safe_scale(white @ start, shares)
    if mean1 @ start <= _LEAST_DIVERGENCE:
        raise InputError("the two classes look the same, so no test can tell them apart")
    found = minimize(
        objective,
        start,
        jac=True,
        method="SLSQP",
        constraints=NonlinearConstraint(slack, 0, np.inf, jac=slack_slope),
        options={"maxiter": 300, "ftol": 1e-9},
    )
    # SLSQP often stops short of its tolerance at a good point, so judge the point itself.
    if np.isfinite(found.x).all():
        u = found.x * largest_safe_scale(white @ found.x, shares)
        if min(-mean0 @ u, mean1 @ u) > _LEAST_DIVERGENCE and slack(u).min() > -1e-3:
            return np.asarray(basis @ u)
    raise InputError(f"the solver failed ({found.message}); look for extreme values in the samples")
