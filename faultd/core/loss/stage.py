"""The loss stage: packet counts and paths in; `Losses` out, with the packets that it wants next.

It works at most once in `LossWatch.step_s`, on all that has come since.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.loss.case import Case
from faultd.core.loss.describing import describe
from faultd.core.loss.hunter import QUIET_STEPS, Hunter
from faultd.core.loss.inference.posterior import Cause, Rate
from faultd.core.loss.losses import Loss, Losses
from faultd.core.loss.packets import PacketSamples
from faultd.core.loss.sensitivity import Sensitivity, sensitivity
from faultd.core.loss.silences import Silences
from faultd.core.loss.watch import LossWatch
from faultd.core.routing.assignment import Assignment

_LEAST_SUSPECTED = 0.2
_SENSITIVITY_S = 5.0  # between estimates
_LEAST_LOSSES = 20  # packets, for new counts to replace what an earlier process made of a fault


@dataclass(frozen=True, eq=False)
class LossInputs:
    """Arrays have one entry a probe."""

    now_s: float
    moved: Indices
    counts: Mask  # it takes the path that it has, and no planned work excuses it
    askable: Mask
    idle: Mask  # no request for it is open
    faults: Mapping[str, Loss]  # the open ones with this symptom, by id
    policed: Mask  # its losses may be its router's, so it counts only where no other probe does
    erring: Collection[int] = ()  # links whose ports count errors
    refused_packets: int = 0  # of those that it last asked for


class LossStage:
    def __init__(
        self,
        assignment: Assignment,
        hunter: Hunter,
        least_loss: float,
        declare: float,
        now_s: float,
    ) -> None:
        self._assignment, self._hunter = assignment, hunter
        self._least_loss, self._declare = least_loss, declare
        self._askable: Mask = np.zeros(len(assignment.own_link), bool)
        self._begin(now_s)

    def _begin(self, now_s: float) -> None:
        topology = replace(self._assignment.topology, paths=self._assignment.paths)
        self._watch = LossWatch(topology, self._least_loss, self._declare, now_s)
        links = self._assignment.graph.arcs_from
        stubs = [node for node, arcs in enumerate(links) if len(arcs) == 1]
        self._watch.ease(np.isin(self._assignment.target, stubs))
        self._compactions = self._assignment.compactions
        self._silences = Silences(len(topology.probes))
        # False for a policed probe, where others watch all that it crosses.
        self._counts: Mask = np.ones(len(topology.probes), bool)
        self._arrived: list[PacketSamples] = []
        self._moved: list[Indices] = []
        self._told: dict[Case, tuple[Cause, Loss]] = {}
        self._case_of_fault: dict[str, Case] = {}
        self._worked_s, self._erring = -np.inf, frozenset[int]()
        self._sensitivity = -np.inf, Sensitivity(self._least_loss, self._hunter.budget_per_s)
        self._losses = Losses(np.zeros(len(topology.probes), bool))

    @property
    def sensitivity(self) -> Sensitivity:
        if self._worked_s - self._sensitivity[0] >= _SENSITIVITY_S:
            found = sensitivity(self._watch, self._hunter.budget_per_s, self._askable)
            self._sensitivity = self._worked_s, found
        return self._sensitivity[1]

    def advance(self, samples: PacketSamples, now: LossInputs) -> Losses:
        if self._compactions != self._assignment.compactions:  # the counts' paths are renumbered
            self._begin(now.now_s)
        watch, self._askable = self._watch, now.askable
        if len(now.moved):
            self._silences.forget(now.moved)
            self._moved.append(now.moved)
        if len(samples := samples.take((self._counts & now.counts)[samples.probe])):
            self._arrived.append(self._silences.counted(samples, watch.expected))
        has_news = bool(self._arrived) and (
            watch.is_busy or any(each.lost.any() for each in self._arrived)
        )
        due_s = self._worked_s + watch.step_s * (1 if has_news or watch.is_busy else QUIET_STEPS)
        if now.now_s >= due_s - 0.01 or now.faults.keys() - self._case_of_fault.keys():
            self._worked_s = now.now_s
            self._losses = self._work(now)
            return self._losses
        next_s = due_s if has_news else self._losses.next_s
        return replace(self._losses, asks=None, cured=(), next_s=next_s)

    def _work(self, now: LossInputs) -> Losses:
        watch, now_s = self._watch, now.now_s
        watch.follow(self._assignment.paths)
        if self._erring != (erring := frozenset(now.erring)):
            watch.suspect(erring)
            self._erring = erring
        moved = np.concatenate([np.zeros(0, np.intp), *self._moved])
        self._match(now.faults, moved, now_s)
        declared = set(self._case_of_fault.values())
        if self._arrived:
            watch.add(now_s, PacketSamples.joined(self._arrived))
        if len(moved):
            watch.reconsider(moved, declared)
        self._arrived, self._moved = [], []
        self._counts = ~now.policed | watch.paths.filling_in(
            now.counts & now.policed, now.counts & ~now.policed
        )
        heard = now.counts & self._counts & ~self._silences.silent(watch.expected)
        watch.step(now_s, heard, declared, self._hunter.least_doubt)
        self._hunter.take_back(now.refused_packets)
        asks = self._hunter.asks(now_s, watch, now.askable, heard, now.idle)

        self._told = {case: (case.cause, self._described(case)) for case in watch.confirmed}
        cases = self._case_of_fault.items()
        over = {name: case.trial.seen_s for name, case in cases if case.trial.is_over}
        others = (
            name for name, case in cases if now.faults[name].component not in case.cause.members
        )
        on_trial = (case for case in watch.cases if not case.trial.is_confirmed)
        to_ease = {p: c.cause.rate.ratio for c in on_trial for p in c.pings_to_ease(now.policed)}
        return Losses(
            own=(own := watch.excuse >= watch.model.least_loss),
            policed=np.flatnonzero(own & (watch.model.target >= 0)),
            confirmed=tuple(loss for _, loss in self._told.values()),
            repaired_s=over,
            superseded=frozenset(others),
            to_ease=to_ease,
            cured=tuple(p for case in watch.dismissed for p in case.pings_to_ease(now.policed)),
            suspects=self._suspects(),
            asks=tuple(asks),
            next_s=now_s + self._hunter.wait_s(watch, now.askable),
            is_urgent=watch.is_busy,
        )

    def _match(self, faults: Mapping[str, Loss], moved: Indices, now_s: float) -> None:
        """Give each fault its case. One from before a restart, or from a leader, gets a new one.
        So does one whose repair was shown by probes that had left it."""
        watch, known, self._case_of_fault = self._watch, self._case_of_fault.items(), {}
        before = {
            name: case
            for name, case in known
            if not (case.trial.is_over and np.isin(moved, case.heard_from).any())
        }
        for name, fault in faults.items():
            case = next((c for c in watch.cases if fault.component in c.cause.members), None)
            if case is None and name not in before:
                scopes = [scope.name for scope in watch.model.scopes]
                scope = scopes.index(fault.probe_class) if fault.probe_class in scopes else 0
                rate = Rate(fault.rate.ratio, fault.rate.lowest, fault.rate.highest)
                case = watch.adopt(fault.members, scope, rate, fault.calm_s, now_s)
                self._told[case] = case.cause, replace(fault, witnesses=case.witnesses)
            elif case is not None and name not in before:
                case.confirm()
            self._case_of_fault[name] = case or before[name]

    def _described(self, case: Case) -> Loss:
        cause, before = self._told.get(case, (None, None))
        is_thin = case.is_adopted and case.cause.counts.lost.sum() < _LEAST_LOSSES
        if before is not None and (cause is case.cause or is_thin):
            witnesses = before.witnesses[case.touched[before.witnesses] > 0]
            calm_s = case.trial.least_calm_s if case.bursts else 0.0
            return replace(before, witnesses=witnesses, seen_s=case.trial.seen_s, calm_s=calm_s)
        return describe(case, self._watch, self._assignment, before)

    def _suspects(self) -> dict[int, float]:
        watch, chances = self._watch, dict[int, float]()
        if watch.posterior is not None:
            components, odds = watch.posterior.suspects
            likely = odds >= _LEAST_SUSPECTED
            chances |= zip(components[likely].tolist(), odds[likely].tolist(), strict=True)
        for cause in (case.cause for case in watch.cases):
            chances |= dict.fromkeys(cause.members.tolist(), cause.probability / len(cause.members))
        return chances
