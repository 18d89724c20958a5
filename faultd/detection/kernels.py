"""Gaussian kernels. Using a model needs only these, and so no solver is imported."""

from dataclasses import dataclass

import numpy as np

from faultd.arrays import Floats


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
