"""Several faults, as several of the paper's one-fault problems.

Each fault of the best set has a slot, in which the others are held fixed. Its hypotheses are the
components that could take the fault's place, alone or in pairs, and "nothing". One more slot is
open, for a fault that the set lacks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr

from faultd.arrays import Floats, Indices, Mask
from faultd.diagnosis.fault_sets import Case, FaultSet
from faultd.diagnosis.pairs import Pairs, no_pairs, pairs_instead_of
from faultd.diagnosis.search import MOST_FAULTS, most_probable_set

_INSEPARABLE_NATS = float(np.log(3))  # a smaller likelihood ratio is hardly evidence


@dataclass(frozen=True, eq=False)
class Slot:
    others: FaultSet
    candidates: Indices
    log_probabilities: Floats  # one for each candidate
    pairs: Pairs  # their scores are log-probabilities too
    log_nothing: float
    leader: int | None  # the position in `candidates` of the fault; None in the open slot

    @cached_property
    def probabilities(self) -> Floats:
        return np.exp(self.log_probabilities)

    @cached_property
    def components(self) -> Indices:
        return self.others.case.components[self.candidates]

    @cached_property
    def _evidence(self) -> Floats:
        evidence: Floats = self.log_probabilities - self.others.case.log_odds[self.candidates]
        return evidence

    @cached_property
    def doubt_nats(self) -> float:
        """The entropy of the hypotheses. No probe can tell more."""
        logs = np.concatenate([self.log_probabilities, self.pairs.scores, [self.log_nothing]])
        return float(entr(np.exp(logs)).sum())

    @cached_property
    def _pair_places(self) -> Indices:
        return np.searchsorted(self.candidates, self.pairs.candidates)

    def probability_of(self, members: Mask) -> float:
        """The chance that at least one of these candidates is broken."""
        paired = np.exp(self.pairs.scores[members[self._pair_places].any(1)])
        return min(1.0, float(self.probabilities[members].sum() + paired.sum()))

    def related(self, place: int) -> Mask:
        """The candidates that account for at least half of the failures that this one does."""
        shared = self.others.shared_failures(int(self.candidates[place]))[self.candidates]
        related: Mask = 2 * shared >= shared[place]
        return related

    def inseparable(self, place: int) -> Mask:
        """The candidates that the verdicts so far favour about as much as this one."""
        close: Mask = np.abs(self._evidence - self._evidence[place]) <= _INSEPARABLE_NATS
        return close & self.related(place)

    def best_supported(self, among: Mask) -> Indices:
        """The most probable of these, and all that have the very same evidence as it."""
        places = np.flatnonzero(among)
        evidence = self._evidence[places].round(6)
        best: Indices = places[evidence == evidence[self.probabilities[places].argmax()]]
        return best

    def widened(self, place: int, confidence: float) -> Mask:
        """Those inseparable from a candidate, and the next best if it takes them to be confident.

        Otherwise a certain fault with a few weak alternatives, which no probe can rule out, would
        never be declared.
        """
        members = self.inseparable(place)
        if self.probability_of(members) >= confidence:
            return members
        related = self.related(place)
        if self.probability_of(related) < confidence:
            return members
        chances = self.probabilities.copy()
        np.add.at(chances, self._pair_places, np.exp(self.pairs.scores)[:, None])
        chances = chances.round(12)
        for least in np.unique(chances[related & ~members])[::-1]:
            members |= related & (chances == least)
            if self.probability_of(members) >= confidence:
                break
        return members


def slots_for_any_faults(case: Case) -> list[Slot]:
    faults = most_probable_set(case)
    # A group can be more likely than not when none of its members is.
    while len(faults.members) < MOST_FAULTS and (member := _likely_group(faults)) is not None:
        faults = faults.toggled(member)
    slots = [_slot(faults.toggled(member), member) for member in faults.members]
    return [slot for slot in (*slots, _slot(faults, None)) if len(slot.candidates)]


def slot_for_one_fault(case: Case) -> Slot:
    nothing = case.no_faults()
    scores = case.log_likelihoods(nothing.shifts + nothing.tally) + case.log_odds
    scores -= np.logaddexp.reduce(scores)
    everyone = np.arange(len(scores))
    return Slot(nothing, everyone, scores, no_pairs(nothing), -np.inf, int(scores.argmax()))


def _slot(others: FaultSet, member: int | None) -> Slot:
    candidates, scores, nothing = others.additions
    leader, pairs = None, no_pairs(others)
    if member is not None:
        # A candidate for other failures is no rival: both could be broken.
        shared = others.shared_failures(member)
        pairs = pairs_instead_of(others, member, shared)
        rivals = shared[candidates] > 0
        candidates, scores = candidates[rivals], scores[rivals]
        leader = int(scores.argmax()) if len(scores) else None
    total = float(np.logaddexp.reduce(np.concatenate([scores, pairs.scores, [nothing]])))
    pairs = pairs._replace(scores=pairs.scores - total)
    return Slot(others, candidates, scores - total, pairs, nothing - total, leader)


def _likely_group(faults: FaultSet) -> int | None:
    slot = _slot(faults, None)
    left, nothing = slot.probabilities.copy(), np.exp(slot.log_nothing)
    for _ in range(10):
        if left.sum() <= nothing:
            break
        best = int(left.argmax())
        related = slot.related(best)
        if left[related].sum() > nothing:
            return int(slot.candidates[best])
        left[related] = 0
    return None
