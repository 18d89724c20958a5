"""Solves the verdicts of one impairment, together with what no probe's path can say.

- A router's control plane is a component on every ping to it. Its failure is no fault.
- A device's report, or agents that vanish together, is one more failure on a path of its own.
"""

from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from faultd.arrays import Codes, Indices, Mask
from faultd.core.diagnosis.method import Method
from faultd.core.diagnosis.observations import FAILING, NO_CLASS, Observations, OpenFaults
from faultd.core.diagnosis.posterior import Posterior, Ranked, Testimony, solve
from faultd.core.diagnosis.selection import select
from faultd.core.evidence.evidence import Impairment
from faultd.topology.classes import Scope
from faultd.topology.model import Component, Topology
from faultd.topology.paths import Paths
from faultd.topology.shares import Shares

# Beside a router's own prior. Many are slow to answer at times, and few stop answering for good.
_CONTROL_PLANE_PRIORS = {Impairment.OUTAGE: 0.05, Impairment.LEVEL: 1.0}

Statements = tuple[frozenset[int], ...]  # each says that one of its components is down


class Solved(NamedTuple):
    component: int
    members: Indices
    probability: float
    probe_class: int | None
    witnesses: Indices
    statements: list[int]  # the positions of those that it accounts for


class Solution:
    """A posterior, in the topology's own probes and components."""

    def __init__(self, posterior: Posterior, probe_count: int, component_count: int) -> None:
        self._posterior, self._probes, self._components = posterior, probe_count, component_count

    @cached_property
    def explanations(self) -> list[Solved]:
        return [
            Solved(
                cause.component,
                cause.members[cause.members < self._components],
                float(cause.probability),
                cause.probe_class,
                cause.explained[cause.explained < self._probes],
                (cause.explained[cause.explained >= self._probes] - self._probes).tolist(),
            )
            for cause in self._posterior.explanations
            if cause.component < self._components and len(cause.explained)
        ]

    @cached_property
    def lying(self) -> Indices:
        """The failing probes whose paths are well, or which a control plane accounts for."""
        causes = self._posterior.explanations
        own = (cause.explained for cause in causes if cause.component >= self._components)
        lying = np.unique(np.concatenate([self._posterior.lying, *own]))
        return lying[lying < self._probes]

    def suspects(self, limit: int | None = None) -> list[Ranked]:
        ranked = self._posterior.suspects(None if limit is None else 2 * limit)
        real = np.array([each.component < self._components for each in ranked], bool)
        hidden = np.sort([each.rank for each, kept in zip(ranked, real, strict=True) if not kept])
        return [
            each._replace(rank=each.rank - int(hidden.searchsorted(each.rank, "right")))
            for each, kept in zip(ranked, real, strict=True)
            if kept
        ][:limit]

    def explain(self, component: int, available: Mask) -> Testimony:
        failing, passing, settling = self._posterior.explain(component, self._padded(available))
        return Testimony(failing[failing < self._probes], passing, settling)

    def select(self, count: int, available: Mask, pending: Indices | None = None) -> Indices:
        return select(self._posterior, count, self._padded(available), pending)

    def _padded(self, available: Mask) -> Mask:
        return np.pad(available, (0, len(self._posterior.observations.verdicts) - self._probes))


class Solver:
    """It solves again only when the observations change."""

    def __init__(
        self,
        topology: Topology,
        pinged: Indices,
        classes: Indices,
        scopes: tuple[Scope, ...],
        method: Method,
    ) -> None:
        """`pinged` has, for each probe, the router whose control plane answers it, or -1."""
        self._topology, self._classes, self._method = topology, classes, method
        self._scopes = scopes
        self._routers, self._plane = np.unique(np.append(pinged, -1), return_inverse=True)
        self._solved: dict[Impairment, tuple[tuple[object, ...], Codes, Solution]] = {}
        self._widened: tuple[Paths | None, Statements, Paths] = None, (), topology.paths

    def solve(
        self,
        impairment: Impairment,
        paths: Paths,
        verdicts: Codes,
        statements: Statements,
        open_faults: OpenFaults = (),
    ) -> Solution:
        known, given = self._solved.get(impairment), (paths, statements, open_faults)
        if known and known[0] == given and np.array_equal(known[1], verdicts):
            return known[2]
        classes, more = self._classes, len(statements)
        no_class = NO_CLASS if classes.any() else 0
        observations = Observations(
            self._components[impairment],
            self._with(paths, statements),
            np.pad(verdicts, (0, more), constant_values=FAILING),
            np.pad(classes, (0, more), constant_values=no_class),
            scopes=self._scopes,
            open_faults=open_faults,
        )
        counts = len(verdicts), len(self._topology.components)
        solution = Solution(solve(observations, self._method), *counts)
        self._solved[impairment] = given, verdicts, solution
        return solution

    @cached_property
    def _components(self) -> dict[Impairment, tuple[Component, ...]]:
        real, routers = self._topology.components, self._routers[1:].tolist()
        return {
            impairment: (
                *real,
                *(Component(f"{real[r].id} CPU", prior=prior * real[r].prior) for r in routers),
            )
            for impairment, prior in _CONTROL_PLANE_PRIORS.items()
        }

    def _with(self, paths: Paths, statements: Statements) -> Paths:
        """With a column for each control plane, and a row for each statement."""
        planes = len(self._routers) - 1
        if not (planes or statements):
            return paths
        if self._widened[:2] != (paths, statements):
            pairs = paths.of_probe * (planes + 1) + self._plane[:-1]
            pairs, of_probe = np.unique(pairs, return_inverse=True)
            row, plane = np.divmod(pairs, planes + 1)
            more, pieces = len(statements), paths.shares.pieces
            uses, width = paths.shares.uses[row], pieces.shape[1]
            rows = uses.data, uses.indices, np.pad(uses.indptr, (0, more), "edge")
            uses = sparse.csr_array(rows, (len(row) + more, uses.shape[1]))
            own = np.append(plane - 1, planes + np.arange(more))  # each row's further piece, or -1
            own_uses = _matrix(np.flatnonzero(own >= 0), own[own >= 0], len(own), planes + more)
            sizes = [1] * planes + list(map(len, statements))
            members = np.fromiter(chain(range(width, width + planes), *statements), np.intp)
            own_pieces = np.arange(len(sizes)).repeat(sizes), members, len(sizes), width + planes
            layout = pieces.data, pieces.indices, pieces.indptr
            wider = sparse.csr_array(layout, (pieces.shape[0], width + planes))
            shares = Shares(
                sparse.hstack([uses, own_uses], format="csr"),
                sparse.vstack([wider, _matrix(*own_pieces)], format="csr"),
            )
            of_probe = np.append(of_probe, len(pairs) + np.arange(more))
            self._widened = paths, statements, Paths(shares, of_probe)
        return self._widened[2]


def _matrix(rows: Indices, columns: Indices, height: int, width: int) -> sparse.csr_array:
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), bool), places), (height, width))
