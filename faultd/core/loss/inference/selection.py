"""Hunting: which probes should send more packets, by the expected rank of the true cause.

The criterion is the paper's equation (3). A hypothesis is a group of candidates that the probes
cannot tell apart, or "nothing", and the outcome of a question is how many packets it loses.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import entr, gammaln

from faultd.arrays import Floats, Indices, Mask
from faultd.core.diagnosis.ranking import distinct_rows
from faultd.core.loss.inference.candidates import REACHES
from faultd.core.loss.inference.counts import Counts, sums
from faultd.core.loss.inference.likelihood import Contact, Tallies, log_sum
from faultd.core.loss.inference.posterior import LossPosterior, sole_witnesses
from faultd.core.loss.inference.search import Problem, Slot

_MOST_HYPOTHESES, _MOST_QUESTIONS, _MOST_ALIKE = 24, 200, 16
_NEGLIGIBLE = 1e-3  # of all the probability that is not the leader's
_LOSSES_AHEAD = 2.0  # a question is as many packets as should lose this many, if the fault is there
_OUTCOMES = np.arange(8.0)
_FEWEST_PACKETS = 7
_WORTH_NATS = 2e-4
_RANK_TIE = 1e-6  # of the doubt that there is


class Picks(NamedTuple):
    """Probes to ask, best first."""

    probes: Indices
    rate: Floats  # the loss that each is to look for
    is_settled: bool  # no available probe would help


def select_loss(
    posterior: LossPosterior,
    count: int | Callable[[float], int],
    available: Mask,
    least_doubt: float = 0.01,
    busy: Mask | None = None,
) -> Picks:
    """Up to `count` probes, which may depend on the least rate that is sought.

    A cause is hunted while its likeliest answer leaves `least_doubt`. Probes that are `busy`
    cannot be asked just now.
    """
    active: list[_Hunt] = []
    if (problem := posterior.problem) is not None and available.any():
        hunts = (_Hunt.of(posterior, problem, s, available, least_doubt) for s in posterior.slots)
        active = [hunt for hunt in hunts if hunt is not None and hunt.is_open.any()]
    is_settled, rng = not active, np.random.default_rng(0)
    if callable(count):
        count = count(min(hunt.rate for hunt in active)) if active else 0
    taken = np.zeros(len(available), bool) if busy is None else busy.copy()
    picks: list[tuple[int, float]] = []
    while active and len(picks) < count:
        hunt = active.pop(0)
        if (pick := hunt.next_pick(rng, taken)) is not None:
            picks.append(pick)
            active.append(hunt)
            taken[pick[0]] = True
    probes, rates = np.array(picks).reshape(-1, 2).T
    return Picks(probes.astype(np.intp), rates, is_settled)


class _Hunt:
    """One slot's questions. Each pick imagines an answer, so that the next asks something else."""

    def __init__(self, chances: Floats, probes: Indices, outcomes: Floats, rate: float) -> None:
        self._first_chances = self._chances = chances
        self._probes, self._outcomes, self.rate = probes, outcomes, rate
        self.is_open = information(chances, outcomes) >= _WORTH_NATS * min(1, 10 * _doubt(chances))

    @classmethod
    def of(
        cls, posterior: LossPosterior, problem: Problem, slot: Slot, available: Mask, least: float
    ) -> "_Hunt | None":
        chances = np.exp(slot.by_candidate - slot.log_total)
        faulty = np.exp(slot.log_odds - slot.log_total)[..., problem.model.is_faulty_rate]
        faulty = faulty.sum((1, 2)) * problem.candidates.is_fault
        if faulty.sum() < least:
            return None
        best = np.argsort(-chances, kind="stable")[:_MOST_HYPOTHESES]
        best = best[chances[best] >= _NEGLIGIBLE * least]
        paths = posterior.paths
        everyone = np.arange(len(available))
        shares = problem.candidates.take(best).shares(
            problem.model, paths, everyone, paths.of_probe
        )
        # Twins are one hypothesis, which the likeliest of them stands for.
        marks = shares @ np.random.default_rng(0).random(len(available))
        _, first, twin = np.unique(marks.round(9), return_index=True, return_inverse=True)
        weights = np.append(sums(twin, chances[best]), np.exp(-slot.log_total))
        weights /= weights.sum()
        best, shares = best[first], shares[first]
        crossing = np.unique(shares.indices).astype(np.intp)
        crossing = crossing[available[crossing]]
        if _doubt(weights) < least or not len(crossing):
            return None
        counts, otherwise = _counts_of(posterior, problem, slot, crossing)
        asked = _varied(shares.T @ np.random.default_rng(0).random(len(best)), counts, otherwise)
        cells = np.exp(slot.log_odds[best] - slot.by_candidate[best, None, None])
        rates = np.exp(cells.sum(1) @ np.log(problem.model.rates))
        rate = float(np.exp(np.average(np.log(rates), weights=weights[:-1])))
        outcomes = _outcome_chances(
            counts.take(asked),
            otherwise[asked],
            sole_witnesses(problem.model, paths)[0][crossing[asked]],
            shares[:, crossing[asked]].toarray().T,
            rates,
            Contact(*(cells.sum(2) @ part for part in REACHES)),
            max(round(_LOSSES_AHEAD / rate), _FEWEST_PACKETS),
        )
        return cls(weights, crossing[asked], outcomes, rate)

    def next_pick(self, rng: np.random.Generator, taken: Mask) -> tuple[int, float] | None:
        self.is_open &= ~taken[self._probes]
        if not len(questions := np.flatnonzero(self.is_open)):
            return None
        if _doubt(self._chances) < 0.1 * _doubt(self._first_chances):
            self._chances = self._first_chances
        outcomes = self._outcomes[questions]
        ranks = expected_ranks(self._chances, outcomes)
        tied = np.flatnonzero(ranks <= ranks.min() + _RANK_TIE * _doubt(self._chances))
        told = information(self._chances, outcomes[tied])
        best = tied[told.argmax()]
        joint = outcomes[best] * self._chances
        imagined = joint[rng.choice(len(joint), p=joint.sum(1) / joint.sum())]
        self._chances = imagined / imagined.sum()
        return int(self._probes[questions[best]]), self.rate


def expected_ranks(chances: Floats, outcomes: Floats) -> Floats:
    """Equation (3) for each question. `outcomes` is (questions, outcomes, hypotheses)."""
    falling = -np.sort(-outcomes * chances, axis=2)
    ranks: Floats = falling.sum(1) @ np.arange(1.0, len(chances) + 1)
    return ranks


def information(chances: Floats, outcomes: Floats) -> Floats:
    nats: Floats = entr(outcomes @ chances).sum(1) - entr(outcomes).sum(1) @ chances
    return nats


def _doubt(chances: Floats) -> float:
    return float(np.sort(chances)[:-1].sum())


def _counts_of(
    posterior: LossPosterior, problem: Problem, slot: Slot, probes: Indices
) -> tuple[Counts, Floats]:
    """What each probe has sent on its present path, and what it would lose without the cause."""
    path, known = posterior.paths.of_probe[probes], problem.counts
    row = np.full(len(posterior.paths.of_probe), -1)
    present = np.flatnonzero(known.path == posterior.paths.of_probe[known.probe])
    row[known.probe[present]] = present
    row = row[probes]
    found = known.take(row)
    columns = {name: np.where(row >= 0, column, 0) for name, column in vars(found).items()}
    counts = replace(Counts(**columns), probe=probes, path=path)
    return counts, np.where(row >= 0, slot.otherwise[row], problem.background.loss(path))


def _varied(marks: Floats, counts: Counts, otherwise: Floats) -> Indices:
    """A few probes from each set that crosses the hypotheses alike: those that sent least."""
    _, alike = distinct_rows(np.column_stack([marks[counts.probe].round(9), counts.lost > 0]))
    order = np.lexsort((otherwise, counts.sent, alike))
    turn = np.arange(len(order)) - np.searchsorted(alike[order], alike[order])
    return order[
        np.argsort(turn, kind="stable")[: min((turn < _MOST_ALIKE).sum(), _MOST_QUESTIONS)]
    ]


def _outcome_chances(
    counts: Counts,
    otherwise: Floats,
    sole_witness: Mask,
    shares: Floats,
    rates: Floats,
    reaches: Contact,
    packets: int,
) -> Floats:
    """(questions, outcomes, hypotheses): L(counts and outcome) / L(counts). "Nothing" is last.

    So a probe that may be policed, or pinned to another path, is known to tell less.
    """
    rows = np.arange(len(counts)).repeat(len(_OUTCOMES))
    lost = np.tile(_OUTCOMES, len(counts))
    # Beyond a few losses, one more says next to nothing that the tempering would not distort.
    weight = 1 / np.hypot(1, counts.lost / 10)[rows]
    after = counts.take(rows)
    after = replace(after, sent=after.sent * weight + packets, lost=after.lost * weight + lost)
    tallies = Tallies.of(after, otherwise[rows], sole_witness[rows]).take((slice(None), None))
    before, share = otherwise[rows, None], shares[rows]
    without = tallies.log_without(before)
    logs = np.where(share > 0, tallies.log_with(before, share + 1e-12, rates, reaches), without)
    logs = np.hstack([logs, without]) - (gammaln(lost + 1) + gammaln(packets - lost + 1))[:, None]
    logs = logs.reshape(len(counts), len(_OUTCOMES), -1)
    chances: Floats = np.exp(logs - log_sum(logs, 1)[:, None])
    return chances
