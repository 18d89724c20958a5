"""Gaussian kernels. Using a model needs only these, and so no solver is imported."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from faultd.arrays import Floats
from faultd.errors import InputError


@dataclass(frozen=True)
class Kernels:
    """phi(x): one Gaussian at each centre, and a constant."""

    centres: Floats  # (kernels, dimensions)
    widths: Floats  # (dimensions,)

    def __call__(self, points: Floats) -> Floats:
        """(points, dimensions) -> (points, kernels + 1)"""
        origin = self.centres[0]  # |x - c|^2 is expanded, which would lose digits far from zero
        x, c = (points - origin) / self.widths, (self.centres - origin) / self.widths
        squared = (x**2).sum(axis=1)[:, None] - 2 * x @ c.T + (c**2).sum(axis=1)
        return np.column_stack([np.exp(-0.5 * squared), np.ones(len(points))])


def as_points(samples: ArrayLike, name: str) -> Floats:
    try:
        points = np.asarray(samples, np.float64)
    except (TypeError, ValueError) as problem:
        raise InputError(f"{name} should be numbers, as (samples, features)") from problem
    if points.ndim > 2 or points.shape[1:] == (0,):
        raise InputError(f"{name} should be (samples, features), not {points.shape}")
    if not (np.abs(points) < 1e150).all():  # their squares must be finite too
        raise InputError(f"{name} holds NaN, infinity or a number beyond 1e150")
    return points if points.ndim == 2 else points.reshape(-1, 1)
