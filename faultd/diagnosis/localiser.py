"""Verdicts in; faults, suspects and the next probes out. Everything is known by its position."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from faultd.arrays import Codes, Floats, Indices, Mask
from faultd.diagnosis import selection
from faultd.diagnosis.crossings import crossings_of
from faultd.diagnosis.fault_sets import Case
from faultd.diagnosis.likelihood import FAILED, PASSED, likelihood_for
from faultd.diagnosis.method import Method
from faultd.diagnosis.ranking import worst_case_ranks
from faultd.diagnosis.slots import Slot, slot_for_one_fault, slots_for_any_faults
from faultd.diagnosis.verdicts import FAILING, PASSING, Verdicts
from faultd.topology.model import Topology

_OUTVOTED = 0.05  # the most probability that a lying probe's path may have left
_NO_PROBES = np.zeros(0, np.intp)


class Group(NamedTuple):
    """Components that the evidence so far cannot separate."""

    name: int
    members: Indices
    probability: float
    explained: Indices  # the failing probes that it accounts for


class Ranked(NamedTuple):
    component: int
    probability: float
    rank: int


class Evidence(NamedTuple):
    failing: Indices
    passing: Indices
    settling_probe: int | None


class _Belief:
    """What follows from the verdicts of one moment, each part worked out when first asked for."""

    def __init__(self, case: Case, single_fault: bool) -> None:
        self.case = case
        self._single_fault = single_fault
        self._questions: dict[Slot, selection.Questions] = {}
        self.groups: list[Group] | None = None
        self.slots: list[Slot] = []
        if len(case.components):
            self.slots = [slot_for_one_fault(case)] if single_fault else slots_for_any_faults(case)
            case.visited.clear()  # a cycle of references would hold these arrays for long

    def questions(self, slot: Slot) -> selection.Questions:
        if slot not in self._questions:
            self._questions[slot] = selection.Questions(slot, exact=self._single_fault)
        return self._questions[slot]

    @cached_property
    def log_probabilities(self) -> Floats:
        """For each candidate, over all slots."""
        logs = np.full(len(self.case.components), -np.inf)
        for slot in self.slots:
            logs[slot.candidates] = np.logaddexp(logs[slot.candidates], slot.log_probabilities)
            np.logaddexp.at(logs, slot.pairs.candidates.ravel(), slot.pairs.scores.repeat(2))
        return logs.clip(max=0)

    def home_of(self, component: int) -> tuple[Slot, int] | None:
        """The slot in which a component is most probable, and its place there."""
        homes = [(s, int(p)) for s in self.slots for p in np.flatnonzero(s.components == component)]
        return max(homes, key=lambda home: home[0].log_probabilities[home[1]], default=None)


class Localiser:
    """The answers depend on the present verdicts alone, and are kept until one changes.

    `confidence` is the probability at which the caller declares a fault. A group that falls short
    of it takes in its next best alternatives, if they make up the difference.

    `confirmed` says that failures have been measured again and again. Then a probe is believed
    about any component that it alone checks. Otherwise links are excepted, since a large mesh has
    many that one probe happens to cross, and its false alarms would blame them.
    """

    def __init__(
        self,
        topology: Topology,
        method: Method | None = None,
        confidence: float = 0.9,
        *,
        confirmed: bool = True,
    ) -> None:
        self._topology = topology
        self._method = method or Method()
        self._confidence = confidence
        self._crossings = crossings = crossings_of(topology)
        self._verdicts = Verdicts(crossings)
        self._believable = ~crossings.is_link | confirmed
        self._likelihood = likelihood_for(
            self._method, crossings.level_shares, crossings.component_count
        )
        self._kept: _Belief | None = None

    def set_verdicts(self, probes: Indices, verdicts: Codes) -> None:
        """0 withdraws a verdict, 1 is a pass and 2 a failure. Planned work's probes are ignored."""
        failed_before = self._verdicts.totals[FAILED]
        changed = self._verdicts.update(np.asarray(probes, np.intp), np.asarray(verdicts, np.int8))
        if changed and (
            failed_before or self._verdicts.totals[FAILED] or self._method.single_fault
        ):
            self._kept = None

    @property
    def _belief(self) -> _Belief:
        if self._kept is None:
            single_fault = self._method.single_fault
            case = Case(self._verdicts, self._likelihood, self._believable, single_fault)
            self._kept = _Belief(case, single_fault)
        return self._kept

    def faults(self) -> list[Group]:
        """The best set, most probable first, whatever the probabilities."""
        belief = self._belief
        if belief.groups is None:
            groups = [
                self._group(slot, slot.widened(slot.leader, self._confidence))
                for slot in belief.slots
                if slot.leader is not None and len(belief.case.failing)
            ]
            groups.sort(key=lambda group: (-round(group.probability, 9), -len(group.explained)))
            belief.groups = groups
        return list(belief.groups)

    def _group(self, slot: Slot, members: Mask) -> Group:
        def precedence(index: int) -> tuple[bool, float, bool, str]:
            component = self._topology.components[index]
            return (
                component.state != "active",
                -component.prior,
                component.kind != "link",
                component.id,
            )

        name = min(slot.components[slot.best_supported(members)].tolist(), key=precedence)
        probability = slot.probability_of(members)
        return Group(name, slot.components[members], probability, self._across(name, FAILING))

    def suspects(self, limit: int | None = None) -> list[Ranked]:
        """Best first. Ties take the worst rank."""
        logs = self._belief.log_probabilities
        ranks = worst_case_ranks(logs)
        order = np.argsort(ranks, kind="stable")[: np.isfinite(logs).sum()][:limit]
        columns = self._belief.case.components[order], np.exp(logs[order]), ranks[order]
        return list(map(Ranked, *(column.tolist() for column in columns)))

    def next_probes(
        self, count: int, available: Mask | None = None, pending: Indices | None = None
    ) -> Indices:
        """Unobserved probes that would help, none asking what another or a pending one asks."""
        belief = self._belief
        slots = [belief.questions(slot) for slot in belief.slots if not selection.is_settled(slot)]
        asked = _NO_PROBES if pending is None else np.asarray(pending, np.intp)
        return selection.choose(slots, count, available, asked)

    def explain(self, component: int) -> Evidence:
        failing, passing = self._across(component, FAILING), self._across(component, PASSING)
        home = self._belief.home_of(component)
        if home is None or selection.is_settled(home[0]):
            return Evidence(failing, passing, None)
        questions = self._belief.questions(home[0])
        told = questions.information_on(home[1])
        helps = told.max(initial=0) >= selection.WORTH_NATS
        return Evidence(failing, passing, int(questions.probes[told.argmax()]) if helps else None)

    def unexplained(self) -> Indices:
        """The failing probes that no fault of the best set accounts for, lying ones included."""
        failing = self._belief.case.failing
        names = np.array([group.name for group in self.faults()], np.intp)
        return np.compress(self._crossings.levels_under(names)[failing] == 0, failing)

    def lying(self) -> Indices:
        """The failing probes whose whole path other probes show to be well."""
        probes, case = self.unexplained(), self._belief.case
        owner, components, _ = self._crossings.paths.many(probes)
        candidates = case.position[components]
        doubt = np.exp(self._belief.log_probabilities[candidates])
        doubt[~case.counts[candidates, PASSED].any(1)] = 1
        return probes[np.bincount(owner, doubt, len(probes)) < _OUTVOTED]

    def _across(self, component: int, verdict: int) -> Indices:
        probes, _ = self._crossings.across.one(component)
        return np.compress(self._verdicts.codes[probes] == verdict, probes)
