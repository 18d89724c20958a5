"""Chooses the probes to ask next, by the expected rank of the true fault."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.diagnosis.posterior import Posterior
from faultd.core.diagnosis.questions import WORTH_NATS, Hypotheses
from faultd.core.diagnosis.ranking import TIE_NATS, log_rank_now

_TIED_RANKS = 0.01  # expected ranks that differ by less than this share are tied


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
    open_slots = [each for each in map(posterior.hypotheses, posterior.slots) if not each.settled]
    if not open_slots:
        return
    case = open_slots[0].slot.others.case
    asked = [] if pending is None or not len(pending) else case.unheard.holding(pending).tolist()
    rounds = [_Round(hypotheses, available, asked) for hypotheses in open_slots]
    tolerance = TIE_NATS if open_slots[0].exact else _TIED_RANKS
    while True:
        offers, best = [], -np.inf
        for each in sorted(rounds, key=lambda each: -each.greatest_gain):
            if each.greatest_gain >= best - tolerance and len(each.offers.gains):
                offers.append(each.offers)
                best = max(best, each.offers.gains.max())
        if not offers:
            return
        cohorts, probes, gains, told = map(np.concatenate, zip(*offers, strict=True))
        tied = np.flatnonzero(gains >= best - tolerance)
        nats = told[tied].round(12)
        telling = tied[nats == nats.max()]
        hops = case.crossings.lengths(case.unheard.path[cohorts[telling]])
        winner = telling[np.lexsort((probes[telling], hops))[0]]
        yield Choice(int(probes[winner]), bool(np.ptp(told[tied]) > TIE_NATS))
        asked = [*asked, int(cohorts[winner])]
        rounds = [each.after(asked) for each in rounds]


class _Offers(NamedTuple):
    """The questions that are worth asking about one slot."""

    cohorts: Indices
    probes: Indices
    gains: Floats  # the fall in expected rank
    told: Floats  # in nats


class _Round:
    """One slot's part in one choice.

    The probes already asked divide the hypotheses into blocks that they will tell apart. A further
    probe is worth what it does to the ranks within those blocks.
    """

    def __init__(self, hypotheses: Hypotheses, available: Mask | None, asked: list[int]) -> None:
        self._hypotheses, self._available = hypotheses, available
        self._blocks = np.zeros(len(hypotheses.weights), np.intp)
        self._asked = self._questions_among(asked)
        for question in self._asked:
            self._blocks = hypotheses.questions.split(self._blocks, question)
        self._rank_now = log_rank_now(hypotheses.weights, self._blocks)
        self.greatest_gain = np.inf if hypotheses.exact else self._rank_now

    def after(self, asked: list[int]) -> "_Round":
        concerned = self._questions_among(asked[-1:])
        return _Round(self._hypotheses, self._available, asked) if concerned else self

    @cached_property
    def offers(self) -> _Offers:
        questions = self._hypotheses.questions
        told = questions.information(self._blocks)
        told[self._asked] = 0
        worthy = np.flatnonzero(told >= WORTH_NATS)
        unheard = self._hypotheses.slot.others.case.unheard
        probes = unheard.first_of(questions.cohorts[worthy], self._available)
        worthy, probes = worthy[probes >= 0], probes[probes >= 0]
        ranks = questions.expected_ranks(worthy, self._blocks) if len(worthy) else told[:0]
        return _Offers(questions.cohorts[worthy], probes, self._rank_now - ranks, told[worthy])

    def _questions_among(self, cohorts: list[int]) -> list[int]:
        if not cohorts:
            return []
        return list(np.flatnonzero(np.isin(self._hypotheses.questions.cohorts, cohorts)))
