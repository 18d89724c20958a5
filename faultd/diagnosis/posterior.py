"""Observations in; causes and suspects out. Everything is known by its position."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.diagnosis.crossings import crossings_of
from faultd.diagnosis.fault_sets import Case
from faultd.diagnosis.likelihood import PASSED
from faultd.diagnosis.method import Method
from faultd.diagnosis.observations import FAILING, PASSING, Observations
from faultd.diagnosis.questions import WORTH_NATS, Questions, is_settled
from faultd.diagnosis.ranking import worst_case_ranks
from faultd.diagnosis.slots import Slot, slot_for_one_fault, slots_for_any_faults

_OUTVOTED = 0.05  # the most probability that a lying probe's path may have left
_NO_PROBES = np.zeros(0, np.intp)


@dataclass(frozen=True, eq=False)
class Cause:
    """One of some components, which the evidence so far cannot separate, is broken."""

    component: int  # the member that gives the cause its name
    members: Indices
    probability: float
    explained: Indices  # the failing probes that it accounts for
    probe_class: int | None = None  # the only class of probes that it touches


class Ranked(NamedTuple):
    component: int
    probability: float
    rank: int


class Testimony(NamedTuple):
    """What the probes across one component say."""

    failing: Indices
    passing: Indices
    settling_probe: int | None


def solve(observations: Observations, method: Method | None = None) -> "Posterior":
    method = method or Method()
    if not method.single_fault and FAILING not in observations.verdicts:
        return Posterior(observations, method, None, [])
    case = Case(observations, method)
    if not len(case.components):
        return Posterior(observations, method, case, [])
    slots = [slot_for_one_fault(case)] if method.single_fault else slots_for_any_faults(case)
    case.visited.clear()  # a cycle of references would hold these arrays for long
    return Posterior(observations, method, case, slots)


class Posterior:
    """What follows from one `Observations`. Each part is worked out when first asked for."""

    def __init__(
        self, observations: Observations, method: Method, case: Case | None, slots: list[Slot]
    ) -> None:
        self.observations, self.slots = observations, slots
        self._method, self._case = method, case
        self._questions: dict[Slot, Questions] = {}

    @cached_property
    def explanations(self) -> tuple[Cause, ...]:
        """The best set of causes, most probable first, whatever the probabilities."""
        causes = [
            self._cause(slot, slot.widened(slot.leader, 0.9))
            for slot in self.slots
            if slot.leader is not None and len(slot.others.case.failing)
        ]
        causes.sort(key=lambda cause: (-round(cause.probability, 9), -len(cause.explained)))
        return tuple(causes)

    def suspects(self, limit: int | None = None) -> list[Ranked]:
        """Best first. Ties take the worst rank."""
        if self._case is None:
            return []
        logs = self._log_probabilities
        ranks = worst_case_ranks(logs)
        order = np.argsort(ranks, kind="stable")[: np.isfinite(logs).sum()][:limit]
        columns = self._case.components[order], np.exp(logs[order]), ranks[order]
        return list(map(Ranked, *(column.tolist() for column in columns)))

    def explain(self, component: int, available: Mask | None = None) -> Testimony:
        """The settling probe is one of those `available`."""
        failing, passing = self._across(component, FAILING), self._across(component, PASSING)
        homes = [(s, int(p)) for s in self.slots for p in np.flatnonzero(s.components == component)]
        home = max(homes, key=lambda home: home[0].log_probabilities[home[1]], default=None)
        if home is None or is_settled(home[0]):
            return Testimony(failing, passing, None)
        questions = self.questions(home[0])
        told = questions.information_on(home[1])
        if available is not None:
            told = told * available[questions.probes]
        helps = told.max(initial=0) >= WORTH_NATS
        return Testimony(failing, passing, int(questions.probes[told.argmax()]) if helps else None)

    @cached_property
    def unexplained(self) -> Indices:
        """The failing probes that no cause accounts for, lying ones included."""
        if self._case is None:
            return _NO_PROBES
        failing = self._case.failing
        names = np.array([cause.component for cause in self.explanations], np.intp)
        return np.compress(self._case.crossings.levels_under(names)[failing] == 0, failing)

    @cached_property
    def lying(self) -> Indices:
        """The failing probes whose whole path other probes show to be well."""
        probes, case = self.unexplained, self._case
        if case is None:
            return _NO_PROBES
        owner, components, _ = case.crossings.along(probes)
        candidates = case.position[components]
        doubt = np.exp(self._log_probabilities[candidates])
        doubt[~case.counts[candidates, PASSED].any(1)] = 1
        return probes[np.bincount(owner, doubt, len(probes)) < _OUTVOTED]

    def questions(self, slot: Slot) -> Questions:
        if slot not in self._questions:
            self._questions[slot] = Questions(slot, exact=self._method.single_fault)
        return self._questions[slot]

    @cached_property
    def _log_probabilities(self) -> Floats:
        """For each candidate, over all slots."""
        assert self._case is not None
        logs = np.full(len(self._case.components), -np.inf)
        for slot in self.slots:
            logs[slot.candidates] = np.logaddexp(logs[slot.candidates], slot.log_probabilities)
            np.logaddexp.at(logs, slot.pairs.candidates.ravel(), slot.pairs.scores.repeat(2))
        return logs.clip(max=0)

    def _cause(self, slot: Slot, members: Mask) -> Cause:
        def precedence(index: int) -> tuple[bool, float, bool, str]:
            component = self.observations.components[index]
            return (
                component.state != "active",
                -component.prior,
                component.kind != "link",
                component.id,
            )

        name = min(slot.components[slot.best_supported(members)].tolist(), key=precedence)
        probability = slot.probability_of(members)
        return Cause(name, slot.components[members], probability, self._across(name, FAILING))

    def _across(self, component: int, verdict: int) -> Indices:
        probes = crossings_of(self.observations.paths).across(np.array([component])).other
        return np.sort(np.compress(self.observations.verdicts[probes] == verdict, probes))
