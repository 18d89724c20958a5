"""Finds the set of causes that best accounts for the counts, by adds, drops and swaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from faultd.arrays import Floats, Indices
from faultd.core.diagnosis.ranking import distinct_rows
from faultd.core.loss.inference.background import Background
from faultd.core.loss.inference.candidates import HALF, REACHES, Candidates
from faultd.core.loss.inference.counts import Counts
from faultd.core.loss.inference.likelihood import Tallies, either, log_sum
from faultd.core.loss.inference.model import LossModel

_LEAST_LOG_ODDS = np.log(0.3)  # twins share their odds, so one of them need not reach 1
_MOST_CAUSES, _MOST_PASSES, _SLOTS_KEPT = 16, 4, 6


@dataclass(frozen=True, eq=False)
class Slot:
    """The posterior over one cause or none, with the other causes held fixed."""

    otherwise: Floats  # for each row of counts, the loss without this cause
    log_odds: Floats  # (candidates, reaches, rates), against there being no such cause

    @cached_property
    def by_candidate(self) -> Floats:
        return log_sum(self.log_odds.reshape(len(self.log_odds), -1))

    @cached_property
    def log_total(self) -> float:
        """The odds of everything, with "nothing" as 1."""
        return float(np.logaddexp(0, log_sum(self.by_candidate)))


@dataclass(frozen=True, eq=False)
class Member:
    """A cause in the set."""

    candidate: int
    reach: int  # among REACHES
    rate: float
    rows: Indices
    touched: Floats  # the chance for each of those rows
    exposure: Floats  # the share of its packets that meet the cause, if it is touched


@dataclass(frozen=True, eq=False)
class Problem:
    model: LossModel
    counts: Counts
    weight: Floats  # how many probes each row of counts stands for
    tallies: Tallies
    background: Background
    candidates: Candidates
    shares: sparse.csr_array  # (candidates, rows)
    log_priors: Floats

    @cached_property
    def _pairs(self) -> tuple[Indices, Floats, sparse.csr_array]:
        """Each distinct row and share, and how much of it each candidate has."""
        shares = self.shares
        levels, level = np.unique(shares.data.round(3).clip(min=1e-3), return_inverse=True)
        keys, pair = np.unique(shares.indices * np.intp(len(levels)) + level, return_inverse=True)
        layout = self.weight[shares.indices], pair, shares.indptr
        matrix = sparse.csr_array(layout, (shares.shape[0], len(keys)))
        return keys // len(levels), levels[keys % len(levels)], matrix

    @cached_property
    def _log_erratic(self) -> Floats:
        return self.tallies.log_erratic()

    def due(self, members: Sequence[Member]) -> Floats:
        """For each row, the loss that these causes and the known ones account for."""
        loss = self.counts.explained.copy()
        for each in members:
            loss[each.rows] = either(loss[each.rows], each.touched * each.exposure * each.rate)
        return loss

    @cached_property
    def _slots(self) -> dict[tuple[Member, ...], Slot]:
        return {}

    def slot(self, others: Sequence[Member]) -> Slot:
        """The search comes back to the sets that it has just tried."""
        if (key := tuple(others)) not in self._slots:
            if len(self._slots) == _SLOTS_KEPT:
                del self._slots[next(iter(self._slots))]
            self._slots[key] = self._worked_out(others)
        return self._slots[key]

    def _worked_out(self, others: Sequence[Member]) -> Slot:
        otherwise = either(self.background.loss(self.counts.path), self.due(others))
        row, share, matrix = self._pairs
        tallies = self.tallies
        # Rows that are alike to within a percent are worked out once.
        rounded = np.exp(np.log(otherwise).round(2))[row]
        columns = tallies.sent[row], tallies.lost[row], tallies.log_own[row].round(2)
        first, kind = distinct_rows(np.column_stack([*columns, np.log(rounded), share]))
        alike = tallies.take((row[first], None, None))
        before, share = rounded[first, None, None], share[first, None, None]
        gains = alike.log_with(before, share, self.model.rates, REACHES.take((slice(None), None)))
        gains -= alike.log_without(before)
        by_kind = sparse.csr_array(
            (matrix.data, kind[matrix.indices], matrix.indptr), (matrix.shape[0], len(first))
        )
        pooled = (by_kind @ gains.reshape(len(first), -1)).reshape(self.log_priors.shape)
        agents = self.candidates.is_whole_agent
        erratic = self.weight * (self._log_erratic - tallies.log_without(otherwise))
        pooled[agents, HALF, -1] = (self.shares @ erratic)[agents]
        log_odds = self.log_priors + pooled
        log_odds[[other.candidate for other in others]] = -np.inf
        return Slot(otherwise, log_odds)

    def member(self, slot: Slot, candidate: int) -> Member:
        """The candidate at its likeliest reach, and at the rate that its probes show."""
        log_odds = slot.log_odds[candidate]
        reach = int(log_sum(log_odds).argmax())
        rate = self.model.rates[log_odds[reach].argmax()]
        span = slice(*self.shares.indptr[candidate : candidate + 2])
        rows, share = self.shares.indices[span].astype(np.intp), self.shares.data[span]
        tallies, otherwise = self.tallies.take(rows), slot.otherwise[rows]
        if reach == HALF and self.candidates.is_whole_agent[candidate]:
            return Member(candidate, reach, 1.0, rows, share, tallies.lost / tallies.sent)
        touched, exposure = tallies.exposure(otherwise, share, rate, REACHES.take(reach))
        weight = touched * self.weight[rows]
        excess = weight @ (tallies.lost - tallies.sent * otherwise)
        exposed = weight @ (tallies.sent * (1 - otherwise) * exposure) + 1e-9
        rate = np.clip(excess / exposed, rate / 1.5, min(rate * 1.5, self.model.rates[-1]))
        return Member(candidate, reach, float(rate), rows, touched, exposure)

    def refitted(self, members: Sequence[Member]) -> "Problem":
        new = replace(self, background=self.background.fitted(self.counts, self.due(members)))
        vars(new)["_pairs"] = self._pairs
        return new


def best_set(problem: Problem) -> tuple[Problem, list[Member]]:
    """The causes, and the problem with its background fitted to what they leave."""
    members = _grown(problem, [])
    if not members:
        return problem, []
    problem = problem.refitted(members)
    members = _settled(problem, members)
    # One router may stand in for two of its links, and then no single move improves on it.
    for member in members.copy():
        if member in members and _fits_loosely(problem, member):
            rest = [other for other in members if other is not member]
            component = problem.candidates.component
            barred = np.flatnonzero(component == component[member.candidate])
            rival = _settled(problem, _grown(problem, rest, barred))
            members = max(members, rival, key=lambda each: _log_odds(problem, each))
    return problem, members


def _grown(problem: Problem, members: list[Member], barred: Indices | None = None) -> list[Member]:
    members = members.copy()
    while len(members) < _MOST_CAUSES and (
        found := _leader(problem, problem.slot(members), barred)
    ):
        members.append(found)
    return members


def _leader(problem: Problem, slot: Slot, barred: Indices | None = None) -> Member | None:
    log_odds = slot.by_candidate.copy()
    if barred is not None:
        log_odds[barred] = -np.inf
    best = int(log_odds.argmax())
    return problem.member(slot, best) if log_odds[best] > _LEAST_LOG_ODDS else None


def _settled(problem: Problem, members: list[Member]) -> list[Member]:
    """Choose each cause again with the others fixed, and add more, until nothing changes."""
    for _ in range(_MOST_PASSES):
        before = {member.candidate for member in members}
        for _ in before:
            members = members[1:]
            if found := _leader(problem, problem.slot(members)):
                members.append(found)
        members = _grown(problem, members)
        if {member.candidate for member in members} == before:
            break
    return members


def _fits_loosely(problem: Problem, member: Member) -> bool:
    component = problem.candidates.component[member.candidate]
    is_fault = problem.candidates.is_fault[member.candidate]
    return bool(member.reach == HALF or (is_fault and not problem.model.is_link[component]))


def _log_odds(problem: Problem, members: Sequence[Member]) -> float:
    """Of the whole set against none, by the chain rule."""
    return sum(
        float(problem.slot(members[:place]).by_candidate[member.candidate])
        for place, member in enumerate(members)
    )
