"""What each unobserved probe would tell about one fault."""

from functools import cache

import numpy as np
from scipy.special import entr

from faultd.arrays import Codes, Floats, Indices
from faultd.core.diagnosis.cohorts import Cohorts
from faultd.core.diagnosis.crossings import Entries
from faultd.core.diagnosis.likelihood import FAILED, PASSED, UNDISPUTED
from faultd.core.diagnosis.ranking import (
    distinct_rows,
    expected_log_ranks,
    expected_ranks,
    numbered,
)
from faultd.core.diagnosis.slots import Slot

WORTH_NATS = 3e-4  # a probe that is expected to tell less is not worth asking
_NEGLIGIBLE = 1e-7
_MOST_HYPOTHESES = 500
_CELLS_AT_ONCE = 500_000
_UNRELATED_ODDS = 0.02  # at most
_UNRELATED_LOG_RATIOS = np.log([0.35, 6.0])  # of a failure and of a pass across the leader


def _entropy(chance: Floats) -> Floats:
    nats: Floats = entr(chance) + entr(np.maximum(1 - chance, 0))
    return nats


@cache
def _marks(bits: int) -> Floats:
    """2**bits random whole numbers, small enough that their sums are exact."""
    return np.asarray(np.random.default_rng(0).integers(2**36, size=2**bits), np.float64)


@cache
def _one_more(rows: int, levels: int) -> Floats:
    """Tallies of one pass at each level, of one failure at each, and of nothing."""
    tallies = np.eye(2 * levels + 1, rows * levels).reshape(-1, rows, levels)
    tallies[-1] = 0
    return tallies


class Hypotheses:
    """A slot's plausible candidates, then its pairs, then "nothing".

    One pass can dispute a failure, so here no failure is taken as undisputed. Otherwise a probe
    that lies would leave no doubt, and nothing would be asked that could show it up.

    "Nothing" also stands for many unrelated faults. Verdicts that are not confirmed may have been
    given because they failed, and five such alarms across one hub are no test of the hub.
    """

    def __init__(self, slot: Slot, *, exact: bool) -> None:
        """`exact` is the paper's criterion: worst-case ranks, over every hypothesis."""
        self.slot, self.exact = slot, exact
        others, count = slot.others, len(slot.candidates)
        scores = np.concatenate([slot.log_probabilities, slot.pairs.scores, [slot.log_nothing]])
        alone = others.shifts[slot.candidates] + others.tally
        tallies = np.concatenate([alone, slot.pairs.tallies, others.tally[None]])
        if others.case.totals[UNDISPUTED]:
            scores -= others.case.log_likelihoods(tallies)
            tallies[:, FAILED] += tallies[:, UNDISPUTED]
            tallies[:, UNDISPUTED] = 0
            scores += others.case.log_likelihoods(tallies)
            scores -= np.logaddexp.reduce(scores)
        if slot.leader is not None and not (exact or others.case.observations.confirmed):
            unrelated = _log_odds_of_unrelated(slot, slot.leader)
            scores[-1] = max(scores[-1], scores[slot.leader] + unrelated)
        self.places = np.arange(count) if exact else _plausible(scores[:count])
        kept = np.append(self.places, np.arange(count, len(scores)))
        self.tallies = tallies[kept]
        self.scores: Floats = scores[kept] - np.logaddexp.reduce(scores[kept])
        self.weights: Floats = np.exp(self.scores)
        self.doubt_nats = float(entr(self.weights).sum())  # no probe can tell more than this
        self.settled = self.doubt_nats < WORTH_NATS

    @property
    def candidates(self) -> Indices:
        """Those that any of the hypotheses takes as broken."""
        return np.append(self.slot.candidates[self.places], self.slot.pairs.candidates)


class Questions:
    """The cohorts of unobserved probes that bear on some hypotheses. Each is one question.

    An entry is a question that crosses a hypothesis at a higher level than it crosses the other
    faults. Blocks divide the hypotheses by what they expect of the probes already under way.
    """

    def __init__(self, hypotheses: Hypotheses, unheard: Cohorts) -> None:
        others, scores = hypotheses.slot.others, hypotheses.scores
        self._case = others.case
        self._exact, self._weights = hypotheses.exact, hypotheses.weights
        floors, (hypothesis, cohort, level) = _entries(hypotheses, unheard)
        kept = level > floors[cohort]
        self._hypothesis, self._level = hypothesis[kept], level[kept].astype(np.intp)
        self.cohorts, self._question = numbered(cohort[kept], len(floors))
        self._floor = floors[self.cohorts].astype(np.intp)  # the level under other hypotheses

        tallies = hypotheses.tallies
        flat = np.hstack([tallies.reshape(len(tallies), -1), np.maximum(scores, -1e4)[:, None]])
        first, self._kind = distinct_rows(flat)
        self._after = self._scores_after(tallies[first], scores[first])
        # One chance for each level: a probe that all hypotheses cross alike then tells nothing.
        joint = np.exp(self._after - self._after.max((0, 1))) * np.bincount(self._kind)[:, None]
        self._fails = joint[1].sum(0) / joint.sum((0, 1))

    def _scores_after(self, tallies: Floats, scores: Floats) -> Floats:
        """(2, kinds, levels): the score after one more probe passes or fails at each level."""
        _, rows, levels = tallies.shape
        further = (tallies[:, None] + _one_more(rows, levels)).reshape(-1, rows, levels)
        logs = self._case.log_likelihoods(further).reshape(len(tallies), -1)
        after = logs[:, :-1] - logs[:, -1:] + scores[:, None]
        return after.reshape(-1, 2, levels).swapaxes(0, 1)

    def split(self, blocks: Indices, question: int) -> Indices:
        """The blocks, divided by what each hypothesis expects of a question."""
        entries = self._question == question
        keys = blocks * len(self._fails)
        keys[self._hypothesis[entries]] += self._level[entries]
        return np.unique(keys, return_inverse=True)[1]

    def information(self, blocks: Indices) -> Floats:
        """For each question, the nats that it is expected to tell once the true block is known."""
        count, floors = len(self.cohorts), self._floor[self._question]
        weights, doubt = self._weights[self._hypothesis], _entropy(self._fails)
        noise = np.bincount(self._question, weights * (doubt[self._level] - doubt[floors]), count)
        lifts = weights * (self._fails[self._level] - self._fails[floors])
        if blocks.any():
            width = int(blocks.max()) + 1
            pairs, pair = numbered(self._question * width + blocks[self._hypothesis], count * width)
            question, block = np.divmod(pairs, width)
        else:
            pair, question, block = self._question, np.arange(count), np.zeros(count, np.intp)
        mass = np.bincount(blocks, self._weights)[block] + 1e-300
        floor = self._floor[question]
        fails = self._fails[floor] + np.bincount(pair, lifts, len(question)) / mass
        spread = np.bincount(question, mass * (_entropy(fails) - doubt[floor]), count)
        return np.asarray(spread - noise, np.float64)

    def information_on(self, hypotheses: Indices) -> Floats:
        """For each question, the nats that it tells on whether one of these is the fault."""
        weight, floor = self._weights[hypotheses].sum(), self._fails[self._floor]
        if not 0 < weight < 1:
            return np.zeros(len(floor))
        lifts = (self._fails[self._level] - floor[self._question]) * self._weights[self._hypothesis]
        own = np.isin(self._hypothesis, hypotheses)
        if_so = floor + np.bincount(self._question, lifts * own, len(floor)) / weight
        if_not = floor + np.bincount(self._question, lifts * ~own, len(floor)) / (1 - weight)
        either = _entropy(weight * if_so + (1 - weight) * if_not)
        told: Floats = either - weight * _entropy(if_so) - (1 - weight) * _entropy(if_not)
        return told

    def expected_ranks(self, questions: Indices, blocks: Indices) -> Floats:
        """Criterion (3), or (6) under the bound: the truth's rank in its block once answered."""
        _, kinds, levels = self._after.shape
        pairs, alike = numbered(blocks * kinds + self._kind, (int(blocks.max()) + 1) * kinds)
        block, kind = np.divmod(pairs, kinds)
        cell = alike[self._hypothesis] * levels + self._level
        # Questions that cross as many hypotheses of each kind, at each level, have one answer.
        marks = _marks((len(pairs) * levels).bit_length())
        prints = np.bincount(self._question, marks[cell], len(self.cohorts)) + self._floor
        first, same = distinct_rows(np.asarray(prints[questions], np.float64))
        after, ranks = self._after[:, kind].reshape(2, -1), np.zeros(len(first))
        criterion = expected_ranks if self._exact else expected_log_ranks
        step = 1 + _CELLS_AT_ONCE // (len(pairs) * levels)
        for start in range(0, len(first), step):
            counts = self._counts(questions[first[start : start + step]], cell, np.bincount(alike))
            used = np.flatnonzero(counts.any(1))
            ranks[start : start + step] = criterion(
                after[:, used], counts[used], block[used // levels]
            )
        return ranks[same]

    def _counts(self, questions: Indices, cell: Indices, sizes: Indices) -> Indices:
        """(cells, questions): how many hypotheses of each kind are crossed at each level."""
        count, levels = len(questions), len(self._fails)
        column = np.full(len(self.cohorts), -1)
        column[questions] = np.arange(count)
        columns = column[self._question]
        places = (cell * count + columns)[columns >= 0]
        counts = np.bincount(places, minlength=len(sizes) * levels * count)
        counts = counts.reshape(len(sizes), levels, count)
        counts[:, self._floor[questions], np.arange(count)] = sizes[:, None] - counts.sum(1)
        return counts.reshape(-1, count)


def _log_odds_of_unrelated(slot: Slot, leader: int) -> float:
    """That the leader's failures have a cause each, if other candidates could divide them."""
    shared = slot.others.shared_failures(int(slot.candidates[leader]))[slot.candidates]
    if shared.min() == shared[leader]:
        return -np.inf
    shift = slot.others.shifts[slot.candidates[leader]]
    failures, passes = np.maximum(shift[FAILED:, 1:], 0).sum(), shift[PASSED, -1]
    return float(min(_UNRELATED_LOG_RATIOS @ [failures, passes], np.log(_UNRELATED_ODDS)))


def _entries(hypotheses: Hypotheses, unheard: Cohorts) -> tuple[Codes, Entries]:
    """The level at which each cohort crosses the other faults, and those across each hypothesis.

    One crosses a pair at the higher of two levels.
    """
    others, candidates, count = (
        hypotheses.slot.others,
        hypotheses.candidates,
        len(hypotheses.places),
    )
    asked = np.concatenate([candidates, np.array(others.members, np.intp)])
    owner, cohort, level = others.case.across(asked, unheard)
    alone, paired = owner.searchsorted([count, len(candidates)]).tolist()
    floors = np.zeros(len(unheard), np.int8)
    np.maximum.at(floors, cohort[paired:], level[paired:])
    if alone == paired:
        return floors, Entries(owner[:alone], cohort[:alone], level[:alone])
    pair = count + (owner[alone:paired] - count) // 2
    keys, key = np.unique(pair * len(unheard) + cohort[alone:paired], return_inverse=True)
    highest = np.zeros(len(keys), np.int8)
    np.maximum.at(highest, key, level[alone:paired])
    pair, crossing = np.divmod(keys, len(unheard))
    return floors, Entries(
        np.append(owner[:alone], pair),
        np.append(cohort[:alone], crossing),
        np.append(level[:alone], highest),
    )


def _plausible(scores: Floats) -> Indices:
    places = np.flatnonzero(scores >= np.log(_NEGLIGIBLE))
    if len(places) > _MOST_HYPOTHESES:
        places = places[np.argsort(-scores[places], kind="stable")[:_MOST_HYPOTHESES]]
    return places
