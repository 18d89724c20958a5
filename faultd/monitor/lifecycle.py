"""When a fault opens, changes and closes. One cause is one fault, which does not flap.

- A group is declared once it has stayed probable for a moment, one of its failures has been seen
  again, and the probes that could narrow it have answered or cannot.
- A fault keeps its name while that component is in a probable group. If the group narrows to one
  of its alternatives, it is the same fault under that name.
- It closes only on evidence: probes across it have ruled out its symptom (`repaired`) or taken it
  as their new level (`level_change`), or another fault explains all of them (`superseded`).
  Silence closes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.detection.samples import Verdict
from faultd.diagnosis.posterior import Cause
from faultd.incidents.incident import Incident
from faultd.monitor.incident_log import IncidentLog, incident_id
from faultd.monitor.watch import Watch

_DECLARE_HOLD_S = 0.4
_PATIENCE_S = 60.0  # for probes that could narrow a group
_KEEP_PROBABILITY = 0.5
_CHANGE_HOLD_S = 3.0  # of symptom or alternatives, which waver while a repair comes to light
_CLOSE_HOLD_S = 2.0  # doubled for each recent repair, so that a flapping link stays one fault
_LONGEST_CLOSE_HOLD_S = 120.0
_FLAP_MEMORY_S = 600.0
_ENOUGH_RECOVERIES = 8  # to close before every probe that failed has been measured again
_VERIFIERS = 3
_NONE: Indices = np.empty(0, np.intp)


@dataclass
class _Fault:
    incident: Incident
    component: int
    witnesses: Indices  # the probes that have failed for it
    supported_s: float = -np.inf  # its latest bad sample
    differs_since_s: float | None = None  # from what was last announced
    closing_since_s: float | None = None


class Lifecycle:
    def __init__(self, watch: Watch, log: IncidentLog) -> None:
        self._watch, self._log = watch, log
        self._open: list[_Fault] = []
        self._probable_since_s: dict[int, float] = {}  # undeclared groups, by name
        self._causes = _NONE  # for each failing probe, how many groups account for it
        self.to_verify = _NONE  # failures that must be seen again before a declaration

    @property
    def faults(self) -> tuple[Incident, ...]:
        return tuple(fault.incident for fault in self._open)

    @property
    def on_hold(self) -> bool:
        """Whether time alone may soon change something."""
        changing = any(fault.closing_since_s or fault.differs_since_s for fault in self._open)
        return changing or bool(self._probable_since_s)

    def update(self, now_s: float, unix_s: float, in_question: Mask, askable: Mask) -> None:
        watch = self._watch
        groups = list(watch.posterior.explanations)
        self._causes = np.bincount(np.concatenate([_NONE, *(group.explained for group in groups)]))
        doubted, unclaimed = [], list(groups)
        for fault in self._open:
            group = next((g for g in groups if fault.component in g.members), None)
            unclaimed = [other for other in unclaimed if other is not group]
            if group is None or group.probability < _KEEP_PROBABILITY:
                doubted.append(fault)
                fault.differs_since_s = None
            else:
                self._refresh(fault, group, not in_question[group.members].any(), now_s, unix_s)
        declared = self._ripe(unclaimed, in_question, askable, now_s)
        for group in declared:
            if (renamed := self._declare(group, doubted, now_s, unix_s)) is not None:
                doubted = [fault for fault in doubted if fault is not renamed]
        self._close_ended(doubted, bool(declared), now_s, unix_s)
        opened = {fault.component for fault in self._open}
        watch.set_faults(opened, opened - {fault.component for fault in doubted})

    def adopt(self, incidents: Sequence[Incident], unix_s: float) -> None:
        """Make these the open faults: those saved, those before a reload, or a leader's."""
        watch = self._watch
        before, self._open = {fault.incident.id: fault for fault in self._open}, []
        self._probable_since_s, self.to_verify = {}, _NONE
        for incident in incidents:
            component = watch.topology.component_index.get(incident.component)
            known = before.pop(incident.id, None)
            crossing = _NONE if component is None else watch.topology.crossing(component)
            planned = component is not None and watch.topology.in_planned_work[component]
            if planned or (len(crossing) and watch.excused[crossing].all()):
                self._end_unseen(incident, "maintenance", unix_s)
            elif component is None or not len(crossing):
                self._end_unseen(incident, "removed", unix_s)
            else:
                failing = crossing[watch.detector.verdict[crossing] == Verdict.FAILING]
                witnesses = np.union1d(failing, known.witnesses if known else _NONE)
                supported_s = watch.streams.last_bad_s[failing].max(initial=-np.inf)
                self._open.append(
                    _Fault(
                        incident, component, witnesses if len(witnesses) else crossing, supported_s
                    )
                )
        for fault in before.values():
            reason = self._ending(fault, np.zeros_like(watch.excused)) or "superseded"
            self._log.close(fault.incident, reason, unix_s)
        opened = {fault.component for fault in self._open}
        watch.set_faults(opened, opened)

    def _end_unseen(self, incident: Incident, reason: str, unix_s: float) -> None:
        if all(past.id != incident.id for past in self._log.past):
            self._log.close(incident, reason, unix_s)

    def _ripe(
        self, groups: list[Cause], in_question: Mask, askable: Mask, now_s: float
    ) -> list[Cause]:
        """The groups to declare now. Those that are not yet ripe are remembered."""
        watch, ripe, since_s, to_verify = self._watch, [], {}, [_NONE]
        for group in groups:
            if not len(group.explained) or group.probability < watch.policy.declare_probability:
                continue
            failed_s = watch.streams.doubt_since_s[group.explained].min()
            if watch.presence.any_unheard(group.members, min(failed_s, now_s)):
                continue
            began_s = self._probable_since_s.get(group.component, now_s)
            last_bad_s = watch.streams.last_bad_s[group.explained]
            verifiers = group.explained[askable[group.explained]][:_VERIFIERS]
            verified = not len(verifiers) or last_bad_s.max() > began_s
            settled = verified and not in_question[group.members].any()
            if now_s - began_s >= (_DECLARE_HOLD_S if settled else _PATIENCE_S):
                ripe.append(group)
            else:
                since_s[group.component] = began_s
                to_verify.append(_NONE if verified else verifiers)
        self._probable_since_s, self.to_verify = since_s, np.unique(np.concatenate(to_verify))
        return ripe

    def _declare(
        self, group: Cause, doubted: list[_Fault], now_s: float, unix_s: float
    ) -> _Fault | None:
        """Open a fault, or rename and return one that had this group among its alternatives."""
        watch = self._watch
        named = watch.topology.components[group.component]
        for fault in doubted:
            if named.id in fault.incident.alternatives:
                fault.component = group.component
                self._refresh(fault, group, True, now_s, unix_s)
                return fault
        began_s = min(watch.streams.doubt_since_s[group.explained].min(), now_s)
        incident = Incident(
            id=incident_id(named.id, unix_s),
            component=named.id,
            kind=named.kind,
            alternatives=self._alternatives(group, group.component),
            probability=float(group.probability),
            symptom=self._symptom(group),
            failing_probes=len(group.explained),
            started_unix_s=float(unix_s - (now_s - began_s)),
            declared_unix_s=unix_s,
            timeline=(),
        )
        incident = self._log.tell("opened", incident, unix_s)
        supported_s = watch.streams.last_bad_s[group.explained].max()
        self._open.append(_Fault(incident, group.component, group.explained, supported_s))
        return None

    def _refresh(
        self, fault: _Fault, group: Cause, settled: bool, now_s: float, unix_s: float
    ) -> None:
        watch, before = self._watch, fault.incident
        fault.closing_since_s = None
        if not len(group.explained):
            return
        newcomers = group.explained[~np.isin(group.explained, fault.witnesses)]
        fault.witnesses = np.concatenate([fault.witnesses, newcomers])
        fault.supported_s = watch.streams.last_bad_s[group.explained].max()
        failing = int((watch.evidence.verdict[fault.witnesses] == Verdict.FAILING).sum())
        fault.incident = replace(before, failing_probes=failing)
        named = watch.topology.components[fault.component]
        in_sight = np.count_nonzero(watch.evidence.verdict[fault.witnesses])
        if named.id == before.component and 2 * len(group.explained) < in_sight:
            fault.differs_since_s = None
            return  # most of its probes are in doubt or well; the few others do not speak for it
        alternatives = (
            self._alternatives(group, fault.component) if settled else before.alternatives
        )
        news = named.id, alternatives, self._symptom(group)
        if news == (before.component, before.alternatives, before.symptom):
            fault.differs_since_s = None
            if settled:
                fault.incident = replace(fault.incident, probability=float(group.probability))
            return
        if fault.differs_since_s is None:
            fault.differs_since_s = now_s
        narrowed = named.id != before.component or set(alternatives) < set(before.alternatives)
        if narrowed or now_s - fault.differs_since_s >= _CHANGE_HOLD_S:
            changed = replace(
                fault.incident,
                component=named.id,
                kind=named.kind,
                alternatives=alternatives,
                symptom=news[2],
                probability=float(group.probability),
            )
            fault.incident, fault.differs_since_s = self._log.tell("changed", changed, unix_s), None

    def _close_ended(
        self, doubted: list[_Fault], just_declared: bool, now_s: float, unix_s: float
    ) -> None:
        if not doubted:
            return
        explained = np.zeros_like(self._watch.excused)
        for fault in self._open:
            if all(fault is not other for other in doubted):
                explained[self._watch.topology.crossing(fault.component)] = True
        for fault in doubted:
            if (reason := self._ending(fault, explained)) is None:
                fault.closing_since_s = None
                continue
            if fault.closing_since_s is None:
                fault.closing_since_s = now_s
            repairs = self._log.repairs_since(fault.incident.component, unix_s - _FLAP_MEMORY_S)
            hold_s = min(_CLOSE_HOLD_S * 2**repairs, _LONGEST_CLOSE_HOLD_S)
            replaced = just_declared and reason == "superseded"
            if replaced or now_s - fault.closing_since_s >= hold_s:
                self._open = [other for other in self._open if other is not fault]
                self._log.close(fault.incident, reason, unix_s)

    def _ending(self, fault: _Fault, explained: Mask) -> str | None:
        """Why a fault that the localiser has dropped is over, or None if nothing shows that."""
        watch, evidence = self._watch, self._watch.evidence
        failing = fault.witnesses[evidence.verdict[fault.witnesses] == Verdict.FAILING]
        accusing = failing[~explained[failing] & ~evidence.lying[failing] & ~watch.excused[failing]]
        if (evidence.counted[accusing] == Verdict.FAILING).any():
            return None
        across = np.union1d(fault.witnesses, watch.surely_crossing(fault.component))
        cleared = across[evidence.rule_out(across, fault.incident.symptom)]
        cleared = cleared[watch.streams.last_s[cleared] >= fault.supported_s]
        adopted = evidence.adopted_level[fault.witnesses]
        if not len(accusing) and adopted.any():
            return "level_change"
        if len(cleared) >= np.clip(len(accusing), 1, _ENOUGH_RECOVERIES):
            recovered = np.isin(fault.witnesses, cleared).any()
            return "repaired" if recovered or not len(failing) else "superseded"
        return "superseded" if not len(accusing) and explained[failing].any() else None

    def _alternatives(self, group: Cause, name: int) -> tuple[str, ...]:
        components = self._watch.topology.components
        return tuple(sorted(components[member].id for member in group.members if member != name))

    def _symptom(self, group: Cause) -> str:
        """What most of its probes show, but for those that another fault touches too."""
        own = group.explained[self._causes[group.explained] == 1]
        return self._watch.evidence.symptom(own if len(own) else group.explained)
