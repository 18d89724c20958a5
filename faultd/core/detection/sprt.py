"""Wald's two-boundary sequential test, on a log-likelihood ratio learned from samples.

Teng and Ertin, "Learning to Aggregate Information for Sequential Inferences". With target errors
PF and PM, the test sums s(x) until it leaves (log A, log B), A = PM / (1 - PF), B = (1 - PM) / PF.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from faultd.arrays import Floats
from faultd.core.detection.kernels import Kernels, as_points
from faultd.errors import InputError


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
        from faultd.core.detection.sprt_fitting import fit  # the solver is slow to import

        basis, weights, boundaries, predicted = fit(
            h0, h1, false_alarm, miss, prior_h1, kernels, seed
        )
        return cls(basis, weights, boundaries, Prediction(*predicted))

    def log_ratio(self, samples: ArrayLike) -> Floats:
        """Each sample's evidence for H1 over H0, in nats."""
        points, features = as_points(samples, "samples"), self._kernels.centres.shape[1]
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
