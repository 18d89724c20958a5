"""Sets of simultaneous faults, scored against the verdicts.

A probe crosses a set at the highest level at which it crosses a member. That gives the set a
tally, so the likelihoods for one fault serve for several.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from faultd.arrays import Codes, Floats, Indices, Mask
from faultd.diagnosis.likelihood import FAILED, Likelihood
from faultd.diagnosis.ranking import distinct_rows
from faultd.diagnosis.verdicts import FAILING, UNKNOWN, Verdicts

EXPECTED_FAULTS = 0.7
_FEW_WITNESSES = 3
_MOST_VISITED_BYTES = 32 * 2**20
_WORTH_MERGING = 500  # with more counts than this, finding the equal tallies saves time


class Overlap(NamedTuple):
    """Where the observed probes across one candidate cross any candidate, itself included."""

    probe: Indices
    candidate: Indices
    level: Codes
    cell: Indices  # of level 0, in a flattened (candidates, 2, levels) table


class Case:
    """The verdicts of one moment, and the components that could account for them.

    Candidates lie on a failing probe; finding faults that have failed no probe is the sweep's job.
    They are known by their positions in `components`.
    """

    def __init__(
        self, verdicts: Verdicts, likelihood: Likelihood, believable: Mask, single_fault: bool
    ) -> None:
        self.verdicts = verdicts
        self.crossings = crossings = verdicts.crossings
        self.likelihood = likelihood
        self.failing = verdicts.failing()
        if single_fault:
            accused = crossings.across.lengths > 0
        else:
            accused = np.zeros(crossings.component_count, bool)
            accused[crossings.paths.many(self.failing).other] = True
        self.components = np.flatnonzero(accused)
        self.position = np.full(crossings.component_count, -1, np.int32)
        self.position[self.components] = np.arange(len(self.components))
        self.counts = verdicts.counts[self.components]
        self.log_odds = crossings.log_priors[self.components] + np.log(EXPECTED_FAULTS)
        self._trusted = self.failing[:0] if single_fault else self._sole_witnesses(believable)
        self._overlaps: dict[int, Overlap] = {}
        self.visited: dict[tuple[int, ...], FaultSet] = {}  # the search returns to many sets

    def _sole_witnesses(self, believable: Mask) -> Indices:
        """The failing probes that are the only checks of one of the `believable` components.

        Nothing can outvote them, and an operator must look whether it is the thing or its check
        that broke, so they are believed.
        """
        witnesses = self.crossings.across.lengths[self.components]
        alone = (witnesses <= _FEW_WITNESSES) & believable[self.components]
        if not alone.any():
            return self.failing[:0]
        alone &= self.counts[:, FAILED].sum(1) == witnesses
        return np.unique(self.crossings.across.many(self.components[alone]).other)

    def trust(self, levels: Codes) -> tuple[float, Floats | float]:
        """What a set earns by covering trusted probes, and what each candidate would add."""
        if not len(self._trusted):
            return 0.0, 0.0
        nats = float(np.log(10 * self.crossings.component_count))  # outweighs a fault's prior
        left = self._trusted[levels[self._trusted] == 0]
        on_them = self.position[self.crossings.paths.many(left).other]
        added = np.bincount(on_them, minlength=len(self.components)).astype(np.float64)
        return nats * (len(self._trusted) - len(left)), nats * added

    def overlap(self, candidate: int) -> Overlap:
        if candidate not in self._overlaps:
            probes, _ = self.crossings.across.one(self.components[candidate])
            probes = probes[self.verdicts.codes[probes] != UNKNOWN]
            owner, components, levels = self.crossings.paths.many(probes)
            others = self.position[components].astype(np.intp)
            kept = np.flatnonzero(others >= 0)
            probes, others = probes[owner[kept]], others[kept]
            rows = others * 2 + (self.verdicts.codes[probes] == FAILING)
            cells = rows * self.crossings.level_count
            self._overlaps[candidate] = Overlap(probes, others, levels[kept], cells)
        return self._overlaps[candidate]

    def log_likelihoods(self, tallies: Floats) -> Floats:
        if tallies.size < _WORTH_MERGING:
            return self.likelihood(tallies)
        first, kind = distinct_rows(tallies)
        return self.likelihood(tallies[first])[kind]

    def no_faults(self) -> "FaultSet":
        tally = np.zeros((2, self.crossings.level_count))
        tally[:, 0] = self.verdicts.totals
        shifts = self.counts.copy()
        shifts[:, :, 0] = -self.counts.sum(2)
        return FaultSet(self, (), np.zeros(self.crossings.probe_count, np.int8), tally, shifts)


class Additions(NamedTuple):
    """Candidates, and the score of a set with each of them put in."""

    candidates: Indices
    scores: Floats
    as_it_is: float


class FaultSet:
    """Some candidates taken as broken. A score is a log-posterior, up to a constant."""

    def __init__(
        self,
        case: Case,
        members: tuple[int, ...],
        levels: Codes,
        tally: Floats,
        shifts: Floats,
    ) -> None:
        self.case = case
        self.members = members  # sorted
        self.levels = levels  # (probes,)
        self.tally = tally  # (2, levels)
        self.shifts = shifts  # (candidates, 2, levels): how adding each would change the tally
        if len(case.visited) * (shifts.nbytes + levels.nbytes) > _MOST_VISITED_BYTES:
            case.visited.clear()
        case.visited[members] = self

    @cached_property
    def accusing(self) -> Mask:
        """The candidates that would account for one more failing probe."""
        accusing: Mask = np.maximum.reduce(self.shifts[:, FAILED].T) > 0
        return accusing

    @cached_property
    def additions(self) -> Additions:
        return self.additions_of(np.flatnonzero(self.accusing))

    def additions_of(self, candidates: Indices) -> Additions:
        case = self.case
        tallies = np.concatenate([self.shifts[candidates] + self.tally, self.tally[None]])
        earned, added = case.trust(self.levels)
        scores = case.log_likelihoods(tallies) + earned + case.log_odds[list(self.members)].sum()
        gains = (case.log_odds + added)[candidates]
        return Additions(candidates, scores[:-1] + gains, float(scores[-1]))

    @property
    def score(self) -> float:
        return self.additions.as_it_is

    def toggled(self, candidate: int) -> "FaultSet":
        """This set with the candidate put in, or taken out. Only its probes are counted again."""
        members = tuple(sorted(set(self.members) ^ {candidate}))
        case = self.case
        if members in case.visited:
            return case.visited[members]
        levels = case.crossings.levels_under(case.components[list(members)])
        probes, _, own_levels, cells = case.overlap(candidate)
        before, after = self.levels[probes], levels[probes]
        gained = np.concatenate([cells + np.maximum(after, own_levels), cells + before])
        lost = np.concatenate([cells + np.maximum(before, own_levels), cells + after])
        size = self.shifts.size
        change = np.bincount(gained, minlength=size) - np.bincount(lost, minlength=size)
        shifts = self.shifts + change.reshape(self.shifts.shape)
        # Of the two sets, only the smaller has a shift for this candidate.
        tally = self.tally + self.shifts[candidate] - shifts[candidate]
        return FaultSet(case, members, levels, tally, shifts)

    def shared_failures(self, candidate: int) -> Indices:
        """Of the failing probes that the candidate would add, how many each candidate would."""
        probes, others, levels, _ = self.case.overlap(candidate)
        raised = (levels > self.levels[probes]) & (self.case.verdicts.codes[probes] == FAILING)
        own = np.zeros(len(self.levels), bool)
        own[probes[raised & (others == candidate)]] = True
        return np.bincount(others[raised & own[probes]], minlength=len(self.shifts))
