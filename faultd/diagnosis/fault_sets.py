"""Sets of simultaneous faults, scored against the verdicts.

A probe crosses a set at the highest level at which it crosses a member. That gives the set a
tally, so the likelihoods for one fault serve for several.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from faultd.arrays import Codes, Floats, Indices, Mask
from faultd.diagnosis.crossings import crossings_of
from faultd.diagnosis.likelihood import FAILED, likelihood_for
from faultd.diagnosis.method import Method
from faultd.diagnosis.observations import FAILING, UNKNOWN, Observations
from faultd.diagnosis.priors import priors_of
from faultd.diagnosis.ranking import distinct_rows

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

    def __init__(self, observations: Observations, method: Method) -> None:
        self.verdicts = verdicts = observations.verdicts
        self.crossings = crossings = crossings_of(observations.paths)
        self.likelihood = likelihood_for(method, crossings.level_shares, crossings.component_count)
        self.failing = np.flatnonzero(verdicts == FAILING)
        self.totals = int(np.count_nonzero(verdicts)) - len(self.failing), len(self.failing)
        self.components = np.flatnonzero(
            observations.paths.crossed_by(np.arange(len(verdicts)))
            if method.single_fault
            else np.bincount(crossings.along(self.failing).other)
        )
        self.position = np.full(crossings.component_count, -1, np.int32)
        self.position[self.components] = np.arange(len(self.components))
        owner, probes, levels = crossings.across(self.components)
        shape = len(self.components), 3, crossings.level_count
        cells = (owner * 3 + verdicts[probes]) * crossings.level_count + levels
        counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        self.counts = counts[:, 1:].astype(float)
        priors = priors_of(observations.components)
        self.log_odds = priors.log_odds[self.components]
        believable = (~priors.is_link[self.components] | observations.confirmed) & (
            not method.single_fault
        )
        self._trusted = self._sole_witnesses(believable, counts.sum((1, 2)))
        self._overlaps: dict[int, Overlap] = {}
        self.visited: dict[tuple[int, ...], FaultSet] = {}  # the search returns to many sets

    def _sole_witnesses(self, believable: Mask, witnesses: Indices) -> Indices:
        """The failing probes that are the only checks of one of the `believable` candidates.

        Nothing can outvote them, and an operator must look whether it is the thing or its check
        that broke, so they are believed.
        """
        alone = (witnesses <= _FEW_WITNESSES) & believable
        if not alone.any():
            return self.failing[:0]
        alone &= self.counts[:, FAILED].sum(1) == witnesses
        return np.unique(self.crossings.across(self.components[alone]).other)

    def trust(self, levels: Codes) -> tuple[float, Floats | float]:
        """What a set earns by covering trusted probes, and what each candidate would add."""
        if not len(self._trusted):
            return 0.0, 0.0
        nats = float(np.log(10 * self.crossings.component_count))  # outweighs a fault's prior
        left = self._trusted[levels[self._trusted] == 0]
        on_them = self.position[self.crossings.along(left).other]
        added = np.bincount(on_them, minlength=len(self.components)).astype(np.float64)
        return nats * (len(self._trusted) - len(left)), nats * added

    def overlap(self, candidate: int) -> Overlap:
        if candidate not in self._overlaps:
            probes = self.crossings.across(self.components[[candidate]]).other
            probes = probes[self.verdicts[probes] != UNKNOWN]
            owner, components, levels = self.crossings.along(probes)
            others = self.position[components].astype(np.intp)
            kept = np.flatnonzero(others >= 0)
            probes, others = probes[owner[kept]], others[kept]
            rows = others * 2 + (self.verdicts[probes] == FAILING)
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
        tally[:, 0] = self.totals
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
        raised = (levels > self.levels[probes]) & (self.case.verdicts[probes] == FAILING)
        own = np.zeros(len(self.levels), bool)
        own[probes[raised & (others == candidate)]] = True
        return np.bincount(others[raised & own[probes]], minlength=len(self.shifts))
