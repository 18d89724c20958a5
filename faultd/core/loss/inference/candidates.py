"""The hypotheses: what may be losing packets, whose packets, and how likely that was beforehand.

Most are a component's fault, for all probes or for some classes. The others are excuses, which
account for loss and blame nothing: a host that polices pings, and an agent whose counts are wrong,
on all its probes or on those across one component.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from faultd.arrays import Floats, Indices, Mask
from faultd.core.loss.inference.counts import Counts
from faultd.core.loss.inference.likelihood import TURNS_BAD, Contact, log_history, policed_chances
from faultd.core.loss.inference.model import LossModel
from faultd.topology.paths import Paths

# A cause touches nearly all the probes across it, as an inventory has the odd wrong path, and those
# are mostly pinned or mostly spread. Or a link's fault lies in one direction, or in one member of a
# bundle, and half the flows miss it.
REACHES = Contact(np.array([0.98, 0.98, 0.5]), np.array([0.95, 0.05, 0.95]))
HALF = 2
_HALF_REACH = 0.2
_ERRATIC = 1e-7  # the chance that an agent's counts are anything at all; it takes the place of HALF
# Against the chance of a component's fault for all probes:
_ONE_CLASS, _TOO_SLIGHT, _EXCUSE = 0.2, 3.0, 0.02
_RARER_WITH_RATE = 0.3  # a fault that loses ten times as much is half as common
_MOST_COMPONENTS, _MOST_TARGETS, _MOST_ENTRIES = 300, 60, 400_000
ANY = -1


@dataclass(frozen=True, eq=False)
class Candidates:
    """Each touches the probes that match all four of its columns."""

    component: Indices
    scope: Indices
    agent: Indices
    target: Indices

    def __len__(self) -> int:
        return len(self.component)

    @property
    def is_fault(self) -> Mask:
        fault: Mask = (self.agent == ANY) & (self.target == ANY)
        return fault

    @property
    def is_whole_agent(self) -> Mask:
        whole: Mask = (self.agent != ANY) & (self.component == ANY)
        return whole

    def take(self, chosen: Indices | Mask) -> Self:
        columns = self.component, self.scope, self.agent, self.target
        return type(self)(*(column[chosen] for column in columns))

    def shares(
        self, model: LossModel, paths: Paths, probe: Indices, path: Indices
    ) -> sparse.csr_array:
        """(candidates, rows), for rows of these probes on these paths."""
        components, column = np.unique(self.component, return_inverse=True)
        crossed = sparse.csr_array(paths.shares[:, components[components != ANY]][path].T)
        column -= (components == ANY).sum()
        by_agent = _rows_of(model.agent[probe], self.agent.max(initial=0) + 1)
        by_target = _rows_of(model.target[probe], self.target.max(initial=0) + 1)
        column = np.select(
            [self.component != ANY, self.agent != ANY],
            [column, crossed.shape[0] + self.agent],
            crossed.shape[0] + by_agent.shape[0] + self.target,
        )
        shares = sparse.csr_array(sparse.vstack([crossed, by_agent, by_target], "csr")[column])
        owner, crosser = np.arange(len(self)).repeat(np.diff(shares.indptr)), probe[shares.indices]
        shares.data *= model.in_scope[self.scope[owner], model.probe_class[crosser]]
        shares.data *= (self.agent[owner] == ANY) | (self.agent[owner] == model.agent[crosser])
        shares.eliminate_zeros()
        return shares


def _rows_of(owners: Indices, count: int) -> sparse.csr_array:
    rows = np.flatnonzero((owners != ANY) & (owners < count))
    return sparse.csr_array((np.ones(len(rows)), (owners[rows], rows)), (count, len(owners)))


def candidates_for(model: LossModel, paths: Paths, counts: Counts, healthy: Floats) -> Candidates:
    """Those that lie on a probe which lost packets; the most striking, if there are too many."""
    lossy = counts.take(counts.lost > 0)
    surprise = _surprise(lossy.lost, lossy.sent * healthy[counts.lost > 0])
    components = _most_striking(paths, counts, lossy, surprise)
    crossed = sparse.csr_array(paths.shares[:, components][lossy.path].T)

    in_scope = model.in_scope[:, model.probe_class[lossy.probe]]
    place, scope = np.nonzero(crossed @ in_scope.T.astype(float))
    faults = components[place], scope, ANY, ANY

    agents = _rows_of(model.agent[lossy.probe], model.agent.max(initial=0) + 1)
    told = sparse.csr_array(crossed * (surprise + 1e-9) @ agents.T)
    seen = np.flatnonzero(np.diff(told.indptr))
    loudest = np.asarray(told[seen].argmax(1), np.intp) if len(seen) else seen
    views = components[seen], 0, loudest, ANY
    whole_agents = ANY, 0, np.unique(loudest), ANY

    pinged = model.target[lossy.probe]
    by_target = np.bincount(pinged[pinged != ANY], surprise[pinged != ANY] + 1e-9)
    targets = np.argsort(-by_target, kind="stable")[: np.count_nonzero(by_target)][:_MOST_TARGETS]
    policers = ANY, 0, ANY, targets

    kinds = [np.broadcast_arrays(*kind) for kind in (faults, views, whole_agents, policers)]
    return Candidates(*(np.concatenate(column) for column in zip(*kinds, strict=True)))


def _surprise(lost: Floats, expected: Floats) -> Floats:
    """A Poisson log-likelihood ratio, which no one probe may dominate."""
    nats = lost * np.log(np.maximum(lost / expected, 1)) - np.maximum(lost - expected, 0)
    capped: Floats = np.minimum(nats, 8)
    return capped


def _most_striking(paths: Paths, counts: Counts, lossy: Counts, surprise: Floats) -> Indices:
    shares = paths.shares
    told = shares.T @ np.bincount(lossy.path, surprise + 1e-9, shares.shape[0])
    components = np.flatnonzero(told)
    if len(components) * len(counts) <= _MOST_ENTRIES and len(components) <= _MOST_COMPONENTS:
        return components
    on_path = np.bincount(counts.path, minlength=shares.shape[0]).astype(float)
    crossers = (shares.T @ on_path)[components]
    order = np.argsort(-told[components] / np.sqrt(crossers), kind="stable")[:_MOST_COMPONENTS]
    entries = on_path @ (shares[:, components[order]] > 0)
    return np.sort(components[order[entries.cumsum() - entries < _MOST_ENTRIES]])


def log_priors(
    model: LossModel,
    candidates: Candidates,
    shares: sparse.csr_array,
    counts: Counts,
    healthy: Floats,
    sole_witnesses: Floats,
) -> Floats:
    """(candidates, reaches, rates). `sole_witnesses` gives each component its part of a probe's
    chance of turning bad, if that probe alone crosses it."""
    faulty, is_fault = model.is_faulty_rate, candidates.is_fault
    on_component = candidates.component != ANY
    chance = np.where(on_component, model.prior[candidates.component], model.prior.max())
    chance *= np.where(candidates.scope > 0, _ONE_CLASS / max(len(model.scopes) - 1, 1), 1)
    chance *= np.where(is_fault, 1, _EXCUSE)
    alone = TURNS_BAD * sole_witnesses[candidates.component] * (is_fault & (candidates.scope == 0))
    often = model.rates**-_RARER_WITH_RATE
    by_rate = np.outer(
        chance, np.where(faulty, often / often[faulty].sum(), _TOO_SLIGHT / (~faulty).sum())
    )
    by_rate += np.outer(alone, faulty / faulty.sum())

    policers = np.flatnonzero(candidates.target != ANY)
    if len(policers):
        rows = np.unique(shares[policers].indices).astype(np.intp)
        history = log_history(counts.take(rows), healthy[rows], model.rates)
        by_rate[policers] += policed_chances(shares[policers][:, rows] @ history, model.rates)
        by_rate[policers] = by_rate[policers] / (1 - by_rate[policers].sum(1, keepdims=True))

    half = np.where(on_component & is_fault & model.is_link[candidates.component], _HALF_REACH, 0)
    priors = np.column_stack([(1 - half) / 2, (1 - half) / 2, half])[..., None] * by_rate[:, None]
    if model.agent.max() > 0:
        priors[candidates.is_whole_agent, HALF, -1] = _ERRATIC
    with np.errstate(divide="ignore"):
        logs: Floats = np.log(priors)
    return logs
