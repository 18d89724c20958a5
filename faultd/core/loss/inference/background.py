"""What a healthy path loses: a little at its ends, a little on each link, and any normal loss."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from faultd.arrays import Floats, Indices
from faultd.core.loss.inference.counts import Counts
from faultd.core.loss.inference.likelihood import either
from faultd.core.loss.inference.model import LossModel
from faultd.topology.paths import Paths

# At a path's ends and on each link, as shares of the least loss. The limits keep a fault that
# every probe crosses from passing as the background.
_FIRST_GUESS, _MOST = np.array([0.1, 0.05]), np.array([1.2, 0.25])
_GUESS_LOSSES = 0.5  # what the first guess weighs, in lost packets
_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Background:
    links: Floats  # for each path, how many it crosses
    normal: Floats  # for each path, what the topology allows it
    ends_and_link: Floats
    least_loss: float

    @classmethod
    def guessed(cls, model: LossModel, paths: Paths) -> Self:
        links = paths.shares @ model.is_link.astype(float)
        normal = np.zeros(len(links))
        if model.normal_loss.any():
            normal = -np.expm1(paths.shares @ np.log1p(-np.minimum(model.normal_loss, 0.99)))
        return cls(links, normal, _FIRST_GUESS * model.least_loss, model.least_loss)

    def loss(self, path: Indices) -> Floats:
        ends, link = self.ends_and_link
        return either(np.minimum(ends + link * self.links[path], 0.5), self.normal[path])

    def fitted(self, counts: Counts, due: Floats) -> Self:
        """Poisson regression by EM, without the probes that lose far more than the rest.

        `due` is the loss that causes account for. The earlier counts are from before those.
        """
        plain = self.normal[counts.path] + counts.explained == 0
        rows = np.tile(plain, 2) & (np.append(counts.sent, counts.sent_before) > 0)
        sent = np.append(counts.sent, counts.sent_before)[rows]
        lost = np.append(counts.lost, counts.lost_before)[rows]
        due = np.append(due, np.zeros(len(due)))[rows]
        parts = np.array([np.ones(len(sent)), np.tile(self.links[counts.path], 2)[rows]])
        guess, most = _FIRST_GUESS * self.least_loss, _MOST * self.least_loss
        rates = self.ends_and_link
        for _ in range(_ROUNDS):
            loss = rates @ parts + due
            usual = (lost <= 1 + sent * loss + 4 * np.sqrt(sent * loss)) & (due < most[0])
            blamed = rates * (parts @ (usual * lost / loss))
            exposed = parts @ (usual * sent)
            rates = (blamed + _GUESS_LOSSES) / (exposed + _GUESS_LOSSES / guess)
            rates = np.minimum(rates, most)
        return type(self)(self.links, self.normal, rates, self.least_loss)
