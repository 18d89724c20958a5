"""Several faults, as several of the paper's one-fault problems.

Each fault of the best set has a slot, in which the others are held fixed. Its hypotheses are the
candidates that could take the fault's place, alone or in pairs, and "nothing". One more slot is
open, for a fault that the set lacks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.diagnosis.case import Case
from faultd.core.diagnosis.fault_sets import FaultSet
from faultd.core.diagnosis.pairs import Pairs, no_pairs, pairs_instead_of
from faultd.core.diagnosis.search import MOST_FAULTS, most_probable_set

_SEPARATING_NATS = float(np.log(10))  # the customary likelihood ratio for strong evidence
_MOST_FAULTS_WITH_PAIRS = 30  # beyond that it is a blackout, and a quick answer matters more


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

    def probability_of(self, components: Indices) -> float:
        """The chance that at least one of these components is broken."""
        among = np.zeros(self.others.case.crossings.component_count, bool)
        among[components] = True
        paired = among[self.others.case.components[self.pairs.candidates]].any(1)
        alone = self.probabilities[among[self.components]].sum()
        return min(1.0, float(alone + np.exp(self.pairs.scores[paired]).sum()))

    def related(self, place: int) -> Mask:
        """The candidates that account for at least half of the failures that this one does."""
        shared = self.others.shared_failures(int(self.candidates[place]))[self.candidates]
        related: Mask = 2 * shared >= shared[place]
        return related

    def inseparable(self, place: int) -> Mask:
        """The candidates that the verdicts so far favour about as much as this one."""
        close: Mask = np.abs(self._evidence - self._evidence[place]) < _SEPARATING_NATS
        return close & self.related(place)

    def equals(self, place: int) -> Mask:
        """The candidates that have the very same evidence as this one."""
        same: Mask = np.abs(self._evidence - self._evidence[place]) < 1e-6
        return same & self.related(place)


def slots_for_any_faults(case: Case) -> list[Slot]:
    faults = most_probable_set(case)
    # A group can be more likely than not when none of its members is.
    open_slot = _open_slot(faults)
    while len(faults.members) < MOST_FAULTS and (member := _likely_group(open_slot)) is not None:
        faults = faults.toggled(member)
        open_slot = _open_slot(faults)
    slots = [_slot_of(member, faults.toggled(member)) for member in faults.members]
    faults.visited.clear()  # a cycle of references would hold these arrays for long
    return [slot for slot in (*slots, open_slot) if len(slot.candidates)]


def slot_for_one_fault(case: Case) -> Slot:
    nothing = FaultSet.empty(case)
    nothing.visited.clear()
    everyone, scores, _ = nothing.additions_of(np.arange(len(case.components)))
    return _slot(nothing, everyone, scores, no_pairs(nothing), -np.inf, int(scores.argmax()))


def _open_slot(faults: FaultSet) -> Slot:
    candidates, scores, nothing = faults.additions
    return _slot(faults, candidates, scores, no_pairs(faults), nothing, None)


def _slot_of(member: int, others: FaultSet) -> Slot:
    """A candidate for other failures is no rival: both could be broken."""
    candidates, scores, nothing = others.rivals_of(member)
    few = len(others.members) < _MOST_FAULTS_WITH_PAIRS
    pairs = pairs_instead_of(others, member) if few else no_pairs(others)
    leader = int(scores.argmax()) if len(scores) else None
    return _slot(others, candidates, scores, pairs, nothing, leader)


def _slot(
    others: FaultSet,
    candidates: Indices,
    scores: Floats,
    pairs: Pairs,
    nothing: float,
    leader: int | None,
) -> Slot:
    total = float(np.logaddexp.reduce(np.concatenate([scores, pairs.scores, [nothing]])))
    pairs = pairs._replace(scores=pairs.scores - total)
    return Slot(others, candidates, scores - total, pairs, nothing - total, leader)


def _likely_group(slot: Slot) -> int | None:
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
