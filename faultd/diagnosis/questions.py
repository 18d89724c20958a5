"""What each unobserved probe would tell about one fault."""

from functools import cached_property

import numpy as np
from scipy.special import entr

from faultd.arrays import Floats, Indices, Mask
from faultd.diagnosis.crossings import Entries
from faultd.diagnosis.observations import UNKNOWN
from faultd.diagnosis.ranking import distinct_rows, expected_ranks
from faultd.diagnosis.slots import Slot

WORTH_NATS = 3e-4  # a probe that is expected to tell less is not worth asking
_NEGLIGIBLE = 1e-7
_MOST_HYPOTHESES = 500
# Ranks choose among the most informative probes. Left to itself, the criterion spends probes on
# ordering the unlikely suspects, and avoids one that might tie the two likeliest.
_NEARLY_AS_TELLING = 0.8
_MOST_RANKED = 64
_MOST_CELLS = 4_000_000


def _entropy(chance: Floats) -> Floats:
    nats: Floats = entr(chance) + entr(np.maximum(1 - chance, 0))
    return nats


class Questions:
    """The unobserved probes that bear on one slot, against its hypotheses.

    The hypotheses are the slot's plausible candidates, then its pairs, then "nothing". An entry is
    a probe that crosses a hypothesis at a higher level than it crosses the other faults.
    """

    def __init__(self, slot: Slot, *, exact: bool) -> None:
        """`exact` is the paper's criterion: plain ranks, over every hypothesis."""
        self.slot, self._exact = slot, exact
        case = slot.others.case
        self.places = np.arange(len(slot.candidates)) if exact else _plausible(slot)
        self._scores = np.concatenate(
            [slot.log_probabilities[self.places], slot.pairs.scores, [slot.log_nothing]]
        )
        self._scores -= np.logaddexp.reduce(self._scores)
        self._weights = np.exp(self._scores)

        hypothesis, probe, level = _entries(slot, self.places)
        kept = (case.verdicts[probe] == UNKNOWN) & (level > slot.others.levels[probe])
        self._hypothesis, self._level = hypothesis[kept], level[kept]
        self.probes, self._question = _numbered(probe[kept], case.crossings.probe_count)
        self._floor = slot.others.levels[self.probes]  # the level under every other hypothesis

        shifts = slot.others.shifts[slot.candidates[self.places]]
        tallies = np.concatenate(
            [shifts + slot.others.tally, slot.pairs.tallies, slot.others.tally[None]]
        )
        flat = np.column_stack([tallies.reshape(len(tallies), -1), np.maximum(self._scores, -1e4)])
        first, self._class = distinct_rows(flat)
        self._after = self._scores_after(tallies[first], self._scores[first])
        # One chance for each level: a probe that all hypotheses cross alike then tells nothing.
        joint = np.exp(self._after - self._after.max((0, 1))) * np.bincount(self._class)[:, None]
        self._fails = joint[1].sum(0) / joint.sum((0, 1))

    def _scores_after(self, tallies: Floats, scores: Floats) -> Floats:
        """(2, classes, levels): the score after one more probe passes or fails at each level."""
        levels = tallies.shape[-1]
        one_more = np.eye(2 * levels + 1, 2 * levels).reshape(-1, 2, levels)  # the last adds none
        further = (tallies[:, None] + one_more).reshape(-1, 2, levels)
        logs = self.slot.others.case.log_likelihoods(further).reshape(len(tallies), -1)
        after = logs[:, :-1] - logs[:, -1:] + scores[:, None]
        return after.reshape(-1, 2, levels).swapaxes(0, 1)

    @cached_property
    def information(self) -> Floats:
        """For each probe, the nats that its verdict is expected to tell."""
        return self.information_within(np.zeros(len(self._weights), np.intp))

    def information_within(self, blocks: Indices) -> Floats:
        """The same, were it already known which block of hypotheses holds the truth."""
        count, floors = len(self.probes), self._floor[self._question]
        weights, doubt = self._weights[self._hypothesis], _entropy(self._fails)
        noise = np.bincount(self._question, weights * (doubt[self._level] - doubt[floors]), count)
        lifts = weights * (self._fails[self._level] - self._fails[floors])
        if blocks.any():
            width = blocks.max() + 1
            pairs = self._question * width + blocks[self._hypothesis]
            pairs, pair = np.unique(pairs, return_inverse=True)
            question, block = np.divmod(pairs, width)
        else:
            pair, question, block = self._question, np.arange(count), np.zeros(count, np.intp)
        mass = np.bincount(blocks, self._weights)[block] + 1e-300
        floor = self._floor[question]
        fails = self._fails[floor] + np.bincount(pair, lifts, len(question)) / mass
        spread = np.bincount(question, mass * (_entropy(fails) - doubt[floor]), count)
        return np.asarray(spread - noise, np.float64)

    def information_on(self, place: int) -> Floats:
        """For each probe, the nats that it tells on whether one candidate is the fault."""
        hypothesis = np.flatnonzero(self.places == place)
        if not len(hypothesis) or (weight := self._weights[hypothesis[0]]) >= 1:
            return np.zeros(len(self.probes))
        floor = self._fails[self._floor]
        lifts = self._fails[self._level] - floor[self._question]
        own = self._hypothesis == hypothesis[0]
        if_so = floor + np.bincount(self._question[own], lifts[own], len(floor))
        rest = np.where(own, 0, lifts * self._weights[self._hypothesis])
        if_not = floor + np.bincount(self._question, rest, len(floor)) / (1 - weight)
        either = _entropy(weight * if_so + (1 - weight) * if_not)
        told: Floats = either - weight * _entropy(if_so) - (1 - weight) * _entropy(if_not)
        return told

    def expected_ranks(self, questions: Indices) -> Floats:
        """Criterion (3), or (6) under the bound, for some of the probes."""
        _, classes, levels = self._after.shape
        column = np.full(len(self.probes), -1)
        column[questions] = np.arange(len(questions))
        kept = np.flatnonzero(column[self._question] >= 0)
        rows = self._class[self._hypothesis[kept]] * levels + self._level[kept]
        cells = rows * len(questions) + column[self._question[kept]]
        counts = np.bincount(cells, minlength=classes * levels * len(questions)).astype(float)
        counts = counts.reshape(classes, levels, -1)
        uncrossed = np.bincount(self._class)[:, None] - counts.sum(1)
        counts[:, self._floor[questions], np.arange(len(questions))] = uncrossed
        return expected_ranks(
            self._after.reshape(2, -1),
            counts.reshape(classes * levels, -1),
            logarithmic=not self._exact,
        )

    def best(self, allowed: Mask) -> int:
        """The probe with the lowest expected rank; then the most informative, then the shortest."""
        questions = np.flatnonzero(allowed)
        hops = self.slot.others.case.crossings.hops(self.probes[questions])
        told = self.information[questions].round(12)
        order = np.lexsort((hops, -told))
        if self._exact:
            order = order[: max(1, _MOST_CELLS // self._after[0].size)]
        else:
            order = order[told[order] >= _NEARLY_AS_TELLING * told.max()][:_MOST_RANKED]
        ranks = self.expected_ranks(questions[order])
        return int(questions[order[np.argmax(ranks <= ranks.min() + 1e-9)]])

    def split(self, blocks: Indices, probe: int) -> Indices:
        """The blocks, divided by what each hypothesis expects of a probe."""
        question = np.searchsorted(self.probes, probe)
        if question == len(self.probes) or self.probes[question] != probe:
            return blocks
        entries = self._question == question
        keys = blocks * len(self._fails)
        keys[self._hypothesis[entries]] += self._level[entries]
        return np.unique(keys, return_inverse=True)[1]

    def one_block(self) -> Indices:
        return np.zeros(len(self._weights), np.intp)


def is_settled(slot: Slot) -> bool:
    return slot.doubt_nats < WORTH_NATS


def _numbered(values: Indices, limit: int) -> tuple[Indices, Indices]:
    """The distinct values below a limit, and where each value is among them, without a sort."""
    present, places = np.zeros(limit, bool), np.empty(limit, np.intp)
    present[values] = True
    distinct = np.flatnonzero(present)
    places[distinct] = np.arange(len(distinct))
    return distinct, places[values]


def _entries(slot: Slot, places: Indices) -> Entries:
    """The probes across each hypothesis. A probe crosses a pair at the higher of two levels."""
    case = slot.others.case
    alone = case.crossings.across(slot.components[places])
    if not len(slot.pairs.scores):
        return alone
    half, probe, level = case.crossings.across(case.components[slot.pairs.candidates.ravel()])
    keys, key = np.unique(half // 2 * case.crossings.probe_count + probe, return_inverse=True)
    highest = np.zeros(len(keys), np.int8)
    np.maximum.at(highest, key, level)
    pair, probe = np.divmod(keys, case.crossings.probe_count)
    return Entries(
        np.append(alone.owner, pair + len(places)),
        np.append(alone.other, probe),
        np.append(alone.level, highest),
    )


def _plausible(slot: Slot) -> Indices:
    places = np.flatnonzero(slot.probabilities >= _NEGLIGIBLE)
    if len(places) > _MOST_HYPOTHESES:
        places = places[np.argsort(-slot.probabilities[places], kind="stable")[:_MOST_HYPOTHESES]]
    return places
