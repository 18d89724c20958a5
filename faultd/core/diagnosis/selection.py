"""Chooses the probes to ask next, by the expected rank of the true fault."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from faultd.arrays import Floats, Indices, Mask
from faultd.core.diagnosis.posterior import Posterior
from faultd.core.diagnosis.questions import WORTH_NATS
from faultd.core.diagnosis.ranking import TIE_NATS, log_rank_now
from faultd.core.diagnosis.slots import Slot

_TIED_RANKS = 0.01  # expected ranks that differ by less than this share are tied
# Slots are searched in order of doubt. One noisy verdict seldom settles more than this share of a
# slot's, so a probe that tells as much ends the search.
_TELLING_SHARE = 0.2


class Choice(NamedTuple):
    probe: int
    tied: bool  # a probe that tells more or less had the same expected rank


def select(
    posterior: Posterior, count: int, available: Mask | None = None, pending: Indices | None = None
) -> Indices:
    """Up to `count` unobserved probes, none asking what another or a pending one asks."""
    chosen = islice(choices(posterior, available, pending), max(count, 0))
    return np.array([choice.probe for choice in chosen], np.intp)


def choices(
    posterior: Posterior, available: Mask | None = None, pending: Indices | None = None
) -> Iterator[Choice]:
    """Each is the probe that lowers a slot's expected rank most, given those before it.

    Of tied probes the most informative wins, and then the shortest. They end when no probe is
    expected to tell anything.
    """
    if not posterior.unsettled or not len(unheard := posterior.unheard):
        return
    first = posterior.hypotheses(posterior.unsettled[0])
    case, tolerance = first.slot.others.case, TIE_NATS if first.exact else _TIED_RANKS
    asked = [] if pending is None or not len(pending) else unheard.holding(pending).tolist()
    rounds = [_Round(posterior, slot, available, asked) for slot in posterior.unsettled]
    while True:
        offering, most_nats = [], 0.0
        for each in sorted(rounds, key=lambda each: -each.doubt_nats):
            if most_nats >= _TELLING_SHARE * each.doubt_nats > 0:
                break
            if len(each.offers.told):
                offering.append(each)
                most_nats = max(most_nats, each.offers.told.max())
        if not offering:
            return
        _, cohorts, probes, told = map(
            np.concatenate, zip(*(e.offers for e in offering), strict=True)
        )
        gains = np.zeros(len(told))  # where no rank can fall by much, all are tied
        if first.exact or any(each.rank_now > tolerance for each in offering):
            gains = np.concatenate([each.gains for each in offering])
        tied = np.flatnonzero(gains >= gains.max() - tolerance)
        nats = told[tied].round(12)
        telling = tied[nats == nats.max()]
        hops = case.crossings.lengths(unheard.path[cohorts[telling]])
        winner = telling[np.lexsort((probes[telling], hops))[0]]
        yield Choice(int(probes[winner]), bool(np.ptp(told[tied]) > TIE_NATS))
        asked = [*asked, int(cohorts[winner])]
        rounds = [each.after(asked) for each in rounds]


class _Offers(NamedTuple):
    """The questions that are worth asking about one slot."""

    questions: Indices
    cohorts: Indices
    probes: Indices
    told: Floats  # in nats


class _Round:
    """One slot's part in one choice.

    The probes already asked divide the hypotheses into blocks that they will tell apart. A further
    probe is worth what it does to the ranks within those blocks.
    """

    def __init__(
        self, posterior: Posterior, slot: Slot, available: Mask | None, asked: list[int]
    ) -> None:
        self._posterior, self._slot, self._available = posterior, slot, available
        hypotheses = posterior.hypotheses(slot)
        self._blocks = np.zeros(len(hypotheses.weights), np.intp)
        self._asked = self._questions_among(asked)
        for question in self._asked:
            self._blocks = posterior.questions(slot).split(self._blocks, question)
        self._weights = hypotheses.weights
        self.doubt_nats = hypotheses.doubt_nats
        if self._asked:
            self.doubt_nats -= entr(np.bincount(self._blocks, self._weights)).sum()

    @cached_property
    def rank_now(self) -> float:
        return log_rank_now(self._weights, self._blocks)

    def after(self, asked: list[int]) -> "_Round":
        concerned = self._questions_among(asked[-1:])
        return _Round(self._posterior, self._slot, self._available, asked) if concerned else self

    @cached_property
    def offers(self) -> _Offers:
        questions = self._posterior.questions(self._slot)
        told = questions.information(self._blocks)
        told[self._asked] = 0
        worthy = np.flatnonzero(told >= WORTH_NATS)
        probes = self._posterior.unheard.first_of(questions.cohorts[worthy], self._available)
        worthy, probes = worthy[probes >= 0], probes[probes >= 0]
        return _Offers(worthy, questions.cohorts[worthy], probes, told[worthy])

    @cached_property
    def gains(self) -> Floats:
        """For each offer, the fall in expected rank."""
        questions = self._posterior.questions(self._slot)
        return self.rank_now - questions.expected_ranks(self.offers.questions, self._blocks)

    def _questions_among(self, cohorts: list[int]) -> list[int]:
        if not cohorts:
            return []
        return list(np.flatnonzero(np.isin(self._posterior.questions(self._slot).cohorts, cohorts)))
