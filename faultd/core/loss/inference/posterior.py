"""From packet counts to the causes of loss, each with its probability and rate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from faultd.arrays import Floats, Indices, Mask
from faultd.core.diagnosis.ranking import distinct_rows
from faultd.core.loss.inference.background import Background
from faultd.core.loss.inference.candidates import candidates_for, log_priors
from faultd.core.loss.inference.counts import Counts, sums
from faultd.core.loss.inference.likelihood import Tallies
from faultd.core.loss.inference.model import LossModel
from faultd.core.loss.inference.search import Member, Problem, Slot, best_set
from faultd.topology.paths import Paths

RIVAL_SHARE = 0.1  # of the leader's probability, which makes a component an alternative
_SURE_OF_CLASS = 0.9
_MOST_ROWS = 5000  # beyond them, clean probes that are alike are worked out as one


class Rate(NamedTuple):
    """A share of packets, with its 95% interval."""

    ratio: float
    lowest: float
    highest: float


@dataclass(frozen=True, eq=False)
class Cause:
    """One of `members` loses packets."""

    component: int
    members: Indices
    probability: float
    rate: Rate  # of the round trips that meet it, beyond any normal loss
    scope: int  # among the model's; 0 is every probe
    counts: Counts  # of the probes across it
    touched: Floats  # for each of those, the chance that it meets this loss
    exposure: Floats  # the share of its packets that do, if it does
    otherwise: Floats  # and what it would lose without this cause


@dataclass(frozen=True, eq=False)
class LossPosterior:
    paths: Paths
    problem: Problem | None  # None if no packet was lost
    members: tuple[Member, ...] = ()
    slots: tuple[Slot, ...] = ()  # one for each member, and the last for one more cause

    @cached_property
    def causes(self) -> list[Cause]:
        """The faults, most probable first, whatever their probabilities."""
        found = (self._cause(*pair) for pair in zip(self.members, self.slots, strict=False))
        causes = sorted(filter(None, found), key=lambda cause: -cause.probability)
        return list({cause.component: cause for cause in reversed(causes)}.values())[::-1]

    @cached_property
    def suspects(self) -> tuple[Indices, Floats]:
        """Components that lie on a probe which lost packets, and the chance that each is faulty."""
        if self.problem is None:
            return np.zeros(0, np.intp), np.zeros(0)
        chances = sum(self._by_component(slot) for slot in self.slots)
        return self._components[0], np.minimum(chances, 1)

    def losing(self, component: int) -> Indices:
        """The probes that lost packets across a component, if it is among a likely cause's."""
        causes = [c for c in self.causes if component in c.members and c.probability >= 0.5]
        lossy = [cause.counts.probe[cause.counts.lost > 0] for cause in causes]
        return np.unique(np.concatenate([np.zeros(0, np.intp), *lossy]))

    def excused(self) -> Indices:
        """The probes that lose packets through no fault of the network."""
        if (problem := self.problem) is None:
            return np.zeros(0, np.intp)
        tallies = problem.tallies
        own = tallies.log_own > tallies.log_at(self.slots[-1].otherwise) + np.log(9)
        for member, slot in zip(self.members, self.slots, strict=False):
            is_excuse = not problem.candidates.is_fault[member.candidate]
            if is_excuse and self._by_component(slot).sum() + np.exp(-slot.log_total) < 0.1:
                own[member.rows] |= member.touched > 0.5
        return np.compress(own, problem.counts.probe)

    @cached_property
    def _components(self) -> tuple[Indices, Indices]:
        assert self.problem is not None
        candidates = self.problem.candidates
        return np.unique(candidates.component[candidates.is_fault], return_inverse=True)

    def _faulty(self, slot: Slot) -> Floats:
        """The probability of each candidate that is a fault, at a rate that is worth one."""
        assert self.problem is not None
        logs = slot.log_odds[self.problem.candidates.is_fault]
        chances: Floats = np.exp(logs[..., self.problem.model.is_faulty_rate] - slot.log_total)
        return np.asarray(chances.sum((1, 2)))

    def _by_component(self, slot: Slot) -> Floats:
        return sums(self._components[1], self._faulty(slot), len(self._components[0]))

    def _cause(self, member: Member, slot: Slot) -> Cause | None:
        problem = self.problem
        assert problem is not None
        chances, (components, place) = self._by_component(slot), self._components
        if chances.sum() < 1e-3:
            return None
        in_group = chances >= RIVAL_SHARE * chances.max()
        leader = int(chances.round(9).argmax())
        faults = np.flatnonzero(problem.candidates.is_fault)
        scopes, own = problem.candidates.scope[faults], self._faulty(slot) * (place == leader)
        for_all = own[scopes == 0].sum() > (1 - _SURE_OF_CLASS) * own.sum()
        best = int(np.where(scopes == 0, own, 0).argmax() if for_all else own.argmax())
        member = problem.member(slot, int(faults[best]))
        rate = _rate(problem, member, slot.otherwise[member.rows])
        if rate.highest < problem.model.least_loss:
            return None
        return Cause(
            int(components[leader]),
            components[in_group],
            min(float(chances[in_group].sum()), 1.0),
            rate,
            int(scopes[best]),
            problem.counts.take(member.rows),
            member.touched,
            member.exposure,
            slot.otherwise[member.rows],
        )


def _rate(problem: Problem, member: Member, otherwise: Floats) -> Rate:
    """Jeffreys' interval, widened if the probes disagree by more than chance."""
    counts, weight = problem.counts.take(member.rows), member.touched * problem.weight[member.rows]
    exposed = counts.sent * (1 - otherwise) * member.exposure
    excess = counts.lost - counts.sent * otherwise
    total = float(weight @ exposed) + 1e-9
    ratio = float(np.clip(weight @ excess / total, 1e-9, 1))
    variance = exposed * ratio * (1 - ratio * member.exposure) + counts.sent * otherwise + 1e-9
    scatter = (weight @ ((excess - exposed * ratio) ** 2 / variance) + 1) / max(weight.sum(), 1)
    packets = total * min(total * ratio * (1 - ratio) / float(weight @ variance) + ratio, 1)
    packets /= max(float(scatter), 1)
    ends = betaincinv(packets * ratio + 0.5, packets * (1 - ratio) + 0.5, [0.025, 0.975])
    highest = 1.0 if packets * (1 - ratio) < 1 else max(float(ends[1]), ratio)
    return Rate(ratio, min(float(ends[0]), ratio), highest)


def solve_loss(model: LossModel, paths: Paths, counts: Counts) -> LossPosterior:
    if not counts.lost.any():
        return LossPosterior(paths, None)
    background = Background.guessed(model, paths).fitted(counts, counts.explained)
    counts, weight = _merged(model, counts.take(counts.sent > 0))
    healthy = background.loss(counts.path) + counts.explained
    candidates = candidates_for(model, paths, counts, healthy)
    shares = candidates.shares(model, paths, counts.probe, counts.path)
    sole_witness, parts = sole_witnesses(model, paths)
    problem = Problem(
        model,
        counts,
        weight,
        Tallies.of(counts, healthy, sole_witness[counts.probe]),
        background,
        candidates,
        shares,
        log_priors(model, candidates, shares, counts, healthy, parts),
    )
    problem, members = best_set(problem)
    return LossPosterior(paths, problem, tuple(members), tuple(_slots(problem, members)))


def _slots(problem: Problem, members: list[Member]) -> Iterator[Slot]:
    for member in members:
        yield problem.slot([other for other in members if other is not member])
    yield problem.slot(members)


def sole_witnesses(model: LossModel, paths: Paths) -> tuple[Mask, Floats]:
    """The probes that alone cross some component, and each such component's part of its probe."""
    on_path = np.bincount(paths.of_probe, minlength=paths.shares.shape[0]).astype(float)
    lone_paths = paths.shares[np.flatnonzero(on_path == 1)]
    crossings = paths.shares.T @ on_path
    lone = np.where((crossings > 0.999) & (crossings < 1.001), model.prior, 0)
    lone[np.setdiff1d(np.flatnonzero(lone), lone_paths.indices[lone_paths.data > 0.999])] = 0
    totals = np.zeros(len(on_path))
    totals[on_path == 1] = lone_paths @ lone
    shared_among = lone_paths.T @ totals[on_path == 1]
    return totals[paths.of_probe] > 0, lone / np.maximum(shared_among, 1e-300)


def _merged(model: LossModel, counts: Counts) -> tuple[Counts, Floats]:
    if len(counts) <= _MOST_ROWS:
        return counts, np.ones(len(counts))
    apart = np.where(counts.lost + counts.lost_before > 0, np.arange(len(counts)) + 1, 0)
    traits = counts.path, model.probe_class[counts.probe], model.agent[counts.probe], apart
    first, kind = distinct_rows(np.column_stack([*traits, counts.explained]))
    weight = np.bincount(kind).astype(float)
    return replace(counts.take(first), sent=np.bincount(kind, counts.sent) / weight), weight
