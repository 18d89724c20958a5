"""Observations in; causes and suspects out. Everything is known by its position."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.diagnosis.case import EVERY_CLASS, Case
from faultd.core.diagnosis.cohorts import Cohorts
from faultd.core.diagnosis.likelihood import FAILED, PASSED
from faultd.core.diagnosis.method import Method
from faultd.core.diagnosis.observations import FAILING, PASSING, Observations
from faultd.core.diagnosis.questions import WORTH_NATS, Hypotheses, Questions
from faultd.core.diagnosis.ranking import worst_case_ranks
from faultd.core.diagnosis.slots import Slot, slot_for_one_fault, slots_for_any_faults

_OUTVOTED = 0.05  # the most probability that a lying probe's path may have left
_NO_PROBES = np.zeros(0, np.intp)


@dataclass(frozen=True, eq=False)
class Cause:
    """One of some components, which the evidence so far cannot separate, is broken."""

    component: int  # the member that gives the cause its name
    members: Indices
    probability: float
    explained: Indices  # the failing probes that it accounts for
    probe_class: int | None = None  # the only class of probes that it touches, or wider scope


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
    if not method.single_fault and observations.verdicts.max(initial=0) < FAILING:
        return Posterior(observations, method, None, [])
    case = Case(observations, method)
    if not len(case.components):
        return Posterior(observations, method, case, [])
    slots = [slot_for_one_fault(case)] if method.single_fault else slots_for_any_faults(case)
    return Posterior(observations, method, case, slots)


class Posterior:
    """What follows from one `Observations`. Each part is worked out when first asked for."""

    def __init__(
        self, observations: Observations, method: Method, case: Case | None, slots: list[Slot]
    ) -> None:
        self.observations, self.slots = observations, slots
        self._method, self._case = method, case
        self._hypotheses: dict[Slot, Hypotheses] = {}
        self._questions: dict[Slot, Questions] = {}

    @cached_property
    def explanations(self) -> tuple[Cause, ...]:
        """The best set of causes, most probable first, whatever the probabilities."""
        causes = [
            self._cause(slot, slot.leader)
            for slot in self.slots
            if slot.leader is not None and len(slot.others.case.failing)
        ]
        causes.sort(key=lambda cause: (-round(cause.probability, 9), -len(cause.explained)))
        return tuple(causes)

    def suspects(self, limit: int | None = None) -> list[Ranked]:
        """Best first. Ties take the worst rank."""
        if self._case is None:
            return []
        accused, logs = self._case.accused, np.full(len(self._case.accused), -np.inf)
        places = np.searchsorted(accused, self._case.components)
        np.logaddexp.at(logs, places, self._log_probabilities)
        logs = logs.clip(max=0)
        ranks = worst_case_ranks(logs)
        order = np.argsort(ranks, kind="stable")[: np.isfinite(logs).sum()][:limit]
        columns = accused[order], np.exp(logs[order]), ranks[order]
        return list(map(Ranked, *(column.tolist() for column in columns)))

    def explain(self, component: int, available: Mask | None = None) -> Testimony:
        """The settling probe is one of those `available`."""
        case, verdicts = self._case, self.observations.verdicts
        if case is not None and component in case.accused:
            cohorts, _ = case.heard_across(int(np.searchsorted(case.accused, component)))
            probes = np.sort(case.heard.members(cohorts))
        else:
            probes = self.observations.paths.crossing(component)
        failing, passing = (probes[verdicts[probes] == code] for code in (FAILING, PASSING))
        return Testimony(failing, passing, self._settling_probe(component, available))

    @cached_property
    def unexplained(self) -> Indices:
        """The failing probes that no cause accounts for, lying ones included."""
        if self._case is None:
            return _NO_PROBES
        left = self.observations.verdicts == FAILING
        for cause in self.explanations:
            left[cause.explained] = False
        return np.flatnonzero(left)

    @cached_property
    def lying(self) -> Indices:
        """The failing probes whose whole path other probes show to be well."""
        case = self._case
        if case is None or not len(self.unexplained):
            return _NO_PROBES
        cohorts = case.heard.holding(self.unexplained)
        cohorts = cohorts[case.tally_row[cohorts] == FAILED]
        chances, whole = np.exp(self._log_probabilities), len(case.accused)
        doubt = np.zeros((len(case.classes) + 1, case.crossings.component_count))
        narrow, touched = case.in_scope[case.scope[whole:]].nonzero()
        np.add.at(doubt, (touched, case.components[whole + narrow]), chances[whole + narrow])
        doubt[:, case.accused] += np.where(case.counts[:whole, PASSED].any(1), chances[:whole], 1)
        left, classes = np.empty(len(cohorts)), case.heard.probe_class[cohorts]
        for number in np.unique(classes):
            paths = case.heard.path[cohorts[classes == number]]
            left[classes == number] = case.crossings.summed_along(paths, doubt[number])
        return np.sort(case.heard.members(cohorts[left < _OUTVOTED]))

    def hypotheses(self, slot: Slot) -> Hypotheses:
        if slot not in self._hypotheses:
            self._hypotheses[slot] = Hypotheses(slot, exact=self._method.single_fault)
        return self._hypotheses[slot]

    def questions(self, slot: Slot) -> Questions:
        if slot not in self._questions:
            self._questions[slot] = Questions(self.hypotheses(slot), self.unheard)
        return self._questions[slot]

    @cached_property
    def unsettled(self) -> list[Slot]:
        return [slot for slot in self.slots if not self.hypotheses(slot).settled]

    @cached_property
    def unheard(self) -> Cohorts:
        """The probes without a verdict that could bear on an unsettled slot."""
        assert self._case is not None
        in_doubt = [self.hypotheses(slot).candidates for slot in self.unsettled]
        return self._case.unheard_across(np.concatenate([_NO_PROBES, *in_doubt]))

    @cached_property
    def _log_probabilities(self) -> Floats:
        """For each candidate, over all slots."""
        assert self._case is not None
        logs = np.full(len(self._case.components), -np.inf)
        for slot in self.slots:
            logs[slot.candidates] = np.logaddexp(logs[slot.candidates], slot.log_probabilities)
            np.logaddexp.at(logs, slot.pairs.candidates.ravel(), slot.pairs.scores.repeat(2))
        return logs

    def _settling_probe(self, component: int, available: Mask | None) -> int | None:
        """It is asked for in the slot where the component is most probable."""
        homes = [(s, int(p)) for s in self.slots for p in np.flatnonzero(s.components == component)]
        if not homes:
            return None
        slot, _ = max(homes, key=lambda home: home[0].log_probabilities[home[1]])
        if (hypotheses := self.hypotheses(slot)).settled or not len(self.unheard):
            return None
        own = np.flatnonzero(slot.components[hypotheses.places] == component)
        probes = self.unheard.first_of(self.questions(slot).cohorts, available)
        told = self.questions(slot).information_on(own) * (probes >= 0)
        return int(probes[told.argmax()]) if told.max(initial=0) >= WORTH_NATS else None

    def _cause(self, slot: Slot, leader: int) -> Cause:
        case = slot.others.case

        def precedence(candidate: int) -> tuple[int, bool, float, bool, str]:
            component = self.observations.components[case.components[candidate]]
            return (
                -int(case.in_scope[case.scope[candidate]].sum()),
                component.state != "active",
                -component.prior,
                component.kind != "link",
                component.id,
            )

        named = min(slot.candidates[slot.equals(leader)].tolist(), key=precedence)
        members = np.unique(slot.components[slot.inseparable(leader)])
        cohorts, _ = case.heard_across(named)
        explained = np.sort(case.heard.members(cohorts[case.tally_row[cohorts] != PASSED]))
        touched = case.scope[named]
        return Cause(
            int(case.components[named]),
            members,
            slot.probability_of(members),
            explained,
            None if touched == EVERY_CLASS else case.scope_numbers[touched],
        )
