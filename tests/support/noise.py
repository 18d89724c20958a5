"""Persistent noise: the Y model in section 2 of Bellala, Bhavnani and Scott (2011)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from faultd.arrays import Floats, Indices, Mask
from faultd.errors import InputError


@dataclass(frozen=True, eq=False)
class Noise:
    """A probe perceives each component on its path, and reports whether any seems broken.

    Both steps can err. The first two rates are one number or one for each probe; the other two
    are one number or one for each stored entry of the matrix.
    """

    false_alarm: float | Floats = 0.0  # p0: nothing seems broken, and the probe fails
    miss: float | Floats = 0.0  # p1: something seems broken, and the probe passes
    imagined: float | Floats = 0.0  # gamma0: a working component seems broken
    overlooked: float | Floats = 0.0  # gamma1: a broken component seems to work

    def __post_init__(self) -> None:
        for name, rate in vars(self).items():
            if not np.all((rate >= 0) & (rate <= 1)):
                raise InputError(f"{name} must be from 0 to 1")

    @classmethod
    def constant(cls, rate: float) -> "Noise":
        """Section 5.1: any verdict is flipped with the same chance."""
        return cls(false_alarm=rate, miss=rate)

    @classmethod
    def qmr_dt(cls, inhibition: float, leak: float) -> "Noise":
        """Section 5.2. With one fault, v0 = leak and v1 = (1 - leak) x inhibition."""
        return cls(false_alarm=leak, overlooked=inhibition)

    def failure_chances(self, shares: sparse.csr_array, broken: Indices) -> Floats:
        """Pr(Z_j = 1 | X) for each probe.

        `shares` is (probes, components). A probe stays on one path, which holds a component with
        the chance that its share gives; pass ones for probes that spread over all their paths.
        """
        is_broken = np.isin(shares.indices, broken)
        seems_broken = shares.data * np.where(is_broken, 1 - self.overlooked, self.imagined)
        all_seem_well = np.ones(shares.shape[0])
        probes = np.arange(shares.shape[0]).repeat(np.diff(shares.indptr))
        np.multiply.at(all_seem_well, probes, 1 - seems_broken)
        return all_seem_well * self.false_alarm + (1 - all_seem_well) * (1 - self.miss)

    def verdicts(self, shares: sparse.csr_array, broken: Indices, rng: np.random.Generator) -> Mask:
        """Which probes fail. They are drawn once, since asking again gives the same answer."""
        return rng.random(shares.shape[0]) < self.failure_chances(shares, broken)
