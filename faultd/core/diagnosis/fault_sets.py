"""Sets of simultaneous faults, scored against the verdicts.

A probe crosses a set at the highest level at which it crosses a member. That gives the set a
tally, so the likelihoods for one fault serve for several.
"""

from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Codes, Floats, Indices, Mask
from faultd.core.diagnosis.case import Case
from faultd.core.diagnosis.likelihood import FAILED, PASSED, ROWS, UNDISPUTED
from faultd.core.diagnosis.priors import log_odds_of_company

_MOST_VISITED_BYTES = 32 * 2**20


class Additions(NamedTuple):
    """Candidates, and the score of a set with each of them put in."""

    candidates: Indices
    scores: Floats
    as_it_is: float


class _Covers:
    """(levels - 1, cohorts heard): how many members each crosses at that level or above.

    It is another's with some columns changed. Most sets lead to no further one, and never need
    their own copy.
    """

    def __init__(self, other: Codes, cohorts: Indices, theirs: Codes) -> None:
        self._other, self._cohorts, self._theirs = other, cohorts, theirs

    @cached_property
    def whole(self) -> Codes:
        whole = self._other.copy()
        whole[:, self._cohorts] = self._theirs
        self._other = whole
        return whole

    def of(self, cohorts: Indices) -> Codes:
        return self._theirs.copy() if cohorts is self._cohorts else self.whole.take(cohorts, 1)


class FaultSet:
    """Some candidates taken as broken. A score is a log-posterior, up to a constant."""

    def __init__(
        self,
        case: Case,
        visited: dict[tuple[int, ...], "FaultSet"],
        members: tuple[int, ...],
        covers: _Covers,
        tally: Floats,
        shifts: NDArray[np.float32],
    ) -> None:
        self.case = case
        self.visited = visited  # shared by a search, which returns to many sets
        self.members = members  # sorted
        self._covers = covers
        self.tally = tally  # (rows, levels)
        self.shifts = shifts  # (candidates, rows, levels): how adding each would change the tally
        self._score: float | None = None
        self._shared: dict[int, Floats] = {}
        self._rivals: dict[int, Additions] = {}
        if len(visited) * (shifts.nbytes + len(case.heard) * tally.shape[1]) > _MOST_VISITED_BYTES:
            visited.clear()
        visited[members] = self

    @classmethod
    def empty(cls, case: Case) -> Self:
        tally = np.zeros(case.counts.shape[1:])
        tally[:, 0] = case.totals
        shifts = case.counts.astype(np.float32)  # exact, for as many probes as there can be
        shifts[:, :, 0] = -case.counts.sum(2)
        none = np.zeros((case.crossings.level_count - 1, len(case.heard)), np.int8)
        return cls(case, {}, (), _Covers(none, np.zeros(0, np.intp), none[:, :0]), tally, shifts)

    @cached_property
    def accusing(self) -> Mask:
        """The candidates that would account for one more failing probe."""
        accusing = np.zeros(len(self.shifts), bool)
        for level in range(1, self.shifts.shape[2]):  # faster than reducing along so short an axis
            accusing |= self.shifts[:, FAILED, level] + self.shifts[:, UNDISPUTED, level] > 0
        return accusing

    @cached_property
    def additions(self) -> Additions:
        return self.additions_of(np.flatnonzero(self.accusing))

    def additions_of(self, candidates: Indices) -> Additions:
        case, size = self.case, len(self.members)
        tallies = np.concatenate([self.shifts.take(candidates, 0) + self.tally, self.tally[None]])
        scores = case.log_likelihoods(tallies) + case.log_odds[list(self.members)].sum()
        added = scores[:-1] + case.log_odds[candidates] + log_odds_of_company(size + 1)
        self._score = float(scores[-1]) + log_odds_of_company(size)
        return Additions(candidates, added, self._score)

    def rivals_of(self, candidate: int) -> Additions:
        """The additions that would account for some of the same failures as this one."""
        if candidate not in self._rivals:
            rivals = np.flatnonzero(self.shared_failures(candidate))
            self._rivals[candidate] = self.additions_of(rivals)
        return self._rivals[candidate]

    @property
    def score(self) -> float:
        if self._score is None:
            return self.additions_of(np.zeros(0, np.intp)).as_it_is
        return self._score

    def toggled(self, candidate: int) -> "FaultSet":
        """This set with the candidate put in, or taken out. Only its probes are counted again."""
        members = tuple(sorted(set(self.members) ^ {candidate}))
        if members in self.visited:
            return self.visited[members]
        case, count = self.case, self.case.crossings.level_count
        cohorts, own = case.heard_across(candidate)
        theirs = self._covers.of(cohorts)
        before, reached = _levels(theirs), (own > np.arange(count - 1)[:, None]).view(np.int8)
        theirs += -reached if candidate in self.members else reached
        covers, after = _Covers(self._covers.whole, cohorts, theirs), _levels(theirs)
        changed = before != after
        moved = cohorts[changed]
        states = (case.tally_row[moved] * count + before[changed]) * count + after[changed]
        change = case.summed(moved, states, _shift_changes(count)).reshape(self.shifts.shape)
        shifts = np.add(self.shifts, change, dtype=np.float32)
        # Of the two sets, only the smaller has a shift for this candidate.
        tally = self.tally + self.shifts[candidate] - shifts[candidate]
        return FaultSet(case, self.visited, members, covers, tally, shifts)

    def shared_failures(self, candidate: int) -> Floats:
        """Of the failing probes that the candidate would add, how many each candidate would."""
        if candidate not in self._shared:
            case = self.case
            cohorts, own = case.heard_across(candidate)
            levels = _levels(self._covers.of(cohorts))
            added = (own > levels) & (case.tally_row[cohorts] != PASSED)
            cohorts, states = cohorts[added], levels[added]
            raised = _raises(case.crossings.level_count)
            self._shared[candidate] = case.summed(cohorts, states, raised)[:, 0]
        return self._shared[candidate]


def _levels(covers: Codes) -> Indices:
    levels: Indices = np.add.reduce(covers > 0, 0, np.intp)
    return levels


@cache
def _shift_changes(levels: int) -> Floats:
    """How a candidate's shift changes when a probe across it moves from one level to another."""
    before, after, own = np.ogrid[:levels, :levels, :levels]
    at = np.eye(levels)
    change = at[np.maximum(own, after)] - at[after] - at[np.maximum(own, before)] + at[before]
    by_row: Floats = np.einsum("rs,baol->rbaosl", np.eye(ROWS), change)
    return by_row.reshape(-1, levels, ROWS * levels)


@cache
def _raises(levels: int) -> Floats:
    """Whether a candidate is crossed at a higher level than the set is."""
    return np.triu(np.ones((levels, levels)), 1)[:, :, None]
