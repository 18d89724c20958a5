"""When a fault opens, changes and closes. One cause is one fault.

- A finding is declared once it has stayed probable for a moment, one of its failures has been seen
  again on a path that is checked, and the probes that could narrow it have answered or cannot.
  A device's report needs none of that: see `reported`.
- A fault keeps its name while that component is in a probable finding. If the finding narrows to
  one of its alternatives, it is the same fault under that name.
- A component has one fault, with the symptom of its worst impairment.
- It closes only on evidence: see `endings`. One that comes back waits longer: see `flaps`.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.evidence.evidence import Evidence, Impairment
from faultd.core.incidents.casebook import Candidate, Casebook, OpenFault
from faultd.core.incidents.endings import endings
from faultd.core.incidents.finding import Finding, may_be_a_stopped_agent
from faultd.core.incidents.flaps import Spell, close_hold_s
from faultd.core.incidents.incident import TOTAL_LOSS, Incident
from faultd.core.incidents.telling import incident_id, told, with_quotes
from faultd.core.links.reports import Ending
from faultd.protocol.events import Event
from faultd.topology.model import Topology

_DECLARE_HOLD_S = 0.4
_PATIENCE_S = 60.0  # for probes that could narrow a finding
_KEEP_PROBABILITY = 0.5
_CHANGE_HOLD_S = 3.0  # of symptom or alternatives, which waver while a repair comes to light
_VERIFIERS = 3
_CONVERGED_S = 3.0


@dataclass(frozen=True, eq=False)
class Terms:
    """What stays the same from one step to the next."""

    topology: Topology
    classes: Indices  # of the probes
    class_names: tuple[str, ...]
    declare_probability: float
    interval_s: float
    incidents_kept: int


@dataclass(frozen=True, eq=False)
class Situation:
    now_s: float
    unix_s: float
    findings: Sequence[Finding]
    evidence: Evidence
    askable: Mask
    checked: Collection[int]  # the verifiers whose paths stand
    heard_s: Mapping[int, float]  # for each agent's component
    planned: Mask  # the components in planned work
    ended: Mapping[int, Ending]  # what has become of devices' reports
    largest_packet_bytes: Mapping[str, int]  # by a fault's id, where asking has found it


def advance(book: Casebook, now: Situation, terms: Terms) -> tuple[Casebook, list[Event]]:
    if not (book.open or book.candidates or now.findings):
        return book, []
    turn = _Turn(book, now, terms)
    turn.end_planned()
    declared = turn.ripe(turn.support())
    for finding in declared:
        turn.declare(finding)
    turn.close_ended(just_declared=bool(declared))
    return Casebook(tuple(turn.open.values()), turn.candidates, turn.past, turn.flaps), turn.events


def closed(incident: Incident, reason: str, unix_s: float) -> Incident:
    ended_unix_s = incident.ended_unix_s or unix_s
    incident = replace(
        incident, closed_unix_s=unix_s, close_reason=reason, ended_unix_s=ended_unix_s
    )
    return told("closed", incident, unix_s)


class _Turn:
    """The working copy of one `advance`."""

    def __init__(self, book: Casebook, now: Situation, terms: Terms) -> None:
        self._now, self._terms = now, terms
        self._components = terms.topology.components
        self.open = {fault.incident.id: fault for fault in book.open}
        self.candidates, self.past, self.flaps = book.candidates, book.past, book.flaps
        self.events: list[Event] = []

    def end_planned(self) -> None:
        evidence, planned = self._now.evidence, self._now.planned
        for fault in list(self.open.values()) if planned.any() else ():
            witnesses = fault.witnesses
            if planned[fault.component] or (len(witnesses) and evidence.excused[witnesses].all()):
                self._close(fault, "maintenance")

    def support(self) -> list[Finding]:
        """Match the open faults with their findings. Returns the others, worst first."""
        findings = sorted(self._now.findings, key=lambda finding: finding.impairment)
        unclaimed = list(findings)
        for key, fault in self.open.items():
            about = [f for f in findings if fault.component in f.members]
            own = next((f for f in about if f.impairment == fault.impairment), None)
            if own is None or own.probability < _KEEP_PROBABILITY:
                self.open[key] = replace(fault, standing=False, differs_since_s=None)
                claimed = [own]
            else:
                self.open[key] = self._refreshed(fault, own)
                claimed = [own, *(f for f in about if f.impairment > fault.impairment)]
            unclaimed = [finding for finding in unclaimed if finding not in claimed]
        return unclaimed

    def ripe(self, findings: list[Finding]) -> list[Finding]:
        """The findings to declare now. Those that are not yet ripe become candidates."""
        now, ripe, waiting = self._now, [], {}
        for finding in findings:
            before = self.candidates.get(key := (finding.impairment, finding.component))
            if finding.is_reported:
                if finding.settled:
                    ripe.append(finding)
                else:
                    waiting[key] = Candidate(now.now_s, (), verified=True)
                continue
            if finding.probability < self._terms.declare_probability:
                continue
            if may_be_a_stopped_agent(finding, now.heard_s):
                continue
            since_s = before.since_s if before else now.now_s
            askable = finding.witnesses[now.askable[finding.witnesses]]
            kept = [probe for probe in before.verifiers if probe in askable] if before else []
            verifiers = tuple(kept or askable[:_VERIFIERS].tolist())
            verified = not verifiers or finding.last_bad_s > since_s or finding.loss is not None
            settled = finding.settled and verified and all(p in now.checked for p in verifiers)
            if now.now_s - since_s >= (_DECLARE_HOLD_S if settled else _PATIENCE_S):
                ripe.append(finding)
            else:
                waiting[key] = Candidate(since_s, verifiers, verified)
        self.candidates = waiting
        return ripe

    def declare(self, finding: Finding) -> None:
        """Open a fault, unless an open one is this under another name or symptom."""
        named = self._components[finding.component]
        for key, fault in self.open.items():
            if fault.component in finding.members:
                if finding.impairment < fault.impairment or not fault.standing:
                    self.open[key] = self._refreshed(fault, finding, at_once=True)
                return
        for key, fault in self.open.items():
            is_it = named.id in fault.incident.alternatives or fault.component in finding.covers
            if is_it and not fault.standing and fault.impairment == finding.impairment:
                renamed = replace(fault, component=finding.component)
                self.open[key] = self._refreshed(renamed, finding, at_once=True)
                return
        now = self._now
        lull_s = self.flaps.longest_lull_s(finding.component, finding.impairment, finding.started_s)
        blank = Incident(
            id=incident_id(named.id, now.unix_s),
            component=named.id,
            kind=named.kind,
            alternatives=(),
            probability=finding.probability,
            symptom=finding.symptom,
            failing_probes=0,
            started_unix_s=self._unix_s(min(finding.started_s, now.now_s)),
            declared_unix_s=now.unix_s,
            timeline=(),
        )
        blank = self._counted(blank, finding, finding.witnesses)
        fault = OpenFault(
            blank,
            finding.component,
            finding.impairment,
            finding.witnesses,
            finding.last_bad_s,
            finding.probe_class,
            longest_lull_s=lull_s,
        )
        incident = self._tell(told("opened", self._described(fault, finding), now.unix_s))
        self.open[incident.id] = replace(fault, incident=incident)

    def close_ended(self, *, just_declared: bool) -> None:
        now, terms = self._now, self._terms
        faults = list(self.open.values())
        for fault, reason in endings(faults, now.evidence, terms.classes, now.ended):
            if reason is None:
                self.open[fault.incident.id] = replace(fault, closing_since_s=None)
                continue
            since_s, ended_s = fault.closing_since_s or now.now_s, fault.ended_s or now.now_s
            fault = replace(fault, closing_since_s=since_s, ended_s=ended_s)
            lull_s = fault.longest_lull_s if reason == "repaired" else 0.0
            is_over = now.now_s - since_s >= close_hold_s(lull_s, terms.interval_s)
            if is_over or (just_declared and reason == "superseded"):
                self._close(fault, reason)
            else:
                self.open[fault.incident.id] = fault

    def _refreshed(self, fault: OpenFault, finding: Finding, *, at_once: bool = False) -> OpenFault:
        now, before = self._now, fault.incident
        came_back = fault.ended_s is not None and finding.started_s > fault.ended_s
        lull_s = finding.started_s - (fault.ended_s or 0) if came_back else 0.0
        known = fault.witnesses if finding.impairment == fault.impairment else fault.witnesses[:0]
        witnesses = np.concatenate([known, finding.witnesses[~np.isin(finding.witnesses, known)]])
        showing = now.evidence.showings.get(finding.impairment)
        failing = witnesses[showing.shown[witnesses]] if showing else witnesses
        fault = replace(
            fault,
            incident=self._counted(before, finding, failing),
            impairment=finding.impairment,
            witnesses=witnesses,
            supported_s=finding.last_bad_s,
            standing=True,
            closing_since_s=None,
            ended_s=None,
            longest_lull_s=max(fault.longest_lull_s, lull_s),
        )
        if not (at_once or finding.is_reported) and 2 * len(finding.witnesses) < len(failing):
            # Most of its failures are in doubt; the few others do not speak for it.
            return replace(fault, differs_since_s=None)
        if not (finding.settled or at_once):
            return fault
        news = self._described(fault, finding)
        if _gist(news) == _gist(before) and not _has_another_rate(news):
            return replace(fault, incident=news, differs_since_s=None)
        since_s = fault.differs_since_s or now.now_s
        narrowed = set(news.alternatives) < set(before.alternatives)
        is_sure = (
            at_once or narrowed or (news.flapping, news.shut) != (before.flapping, before.shut)
        )
        if is_sure or news.shut or now.now_s - since_s >= _CHANGE_HOLD_S:
            incident = self._tell(told("changed", news, now.unix_s))
            return replace(
                fault, incident=incident, differs_since_s=None, probe_class=finding.probe_class
            )
        return replace(fault, differs_since_s=since_s)

    def _counted(self, incident: Incident, finding: Finding, failing: Indices) -> Incident:
        if finding.shut:  # its own pings are bound to fail, and others until routes have converged
            evidence = self._now.evidence
            is_late = evidence.last_s[failing] > finding.started_s + _CONVERGED_S
            failing = failing[~evidence.is_link_ping[failing] & is_late]
        first = self._terms.topology.probes[failing[0]].id if len(failing) else None
        return replace(
            incident,
            failing_probes=len(failing),
            peak_failing_probes=max(incident.peak_failing_probes, len(failing)),
            first_failing_probe=incident.first_failing_probe or first,
            reports=with_quotes(incident.reports, finding.reports),
        )

    def _described(self, fault: OpenFault, finding: Finding) -> Incident:
        named, names = self._components[fault.component], self._terms.class_names
        others = (self._components[member].id for member in finding.members.tolist())
        loss, probe_class = finding.loss, finding.loss.probe_class if finding.loss else None
        symptom, rate = finding.symptom, loss.rate if loss else None
        if finding.probe_class is not None:
            probe_class = names[finding.probe_class]
            if symptom == "down":  # it is up, since other packets get through
                symptom, rate = "loss", TOTAL_LOSS
        largest = self._now.largest_packet_bytes.get(fault.incident.id)
        return replace(
            fault.incident,
            component=named.id,
            kind=named.kind,
            alternatives=tuple(sorted(set(others) - {named.id})),
            probability=finding.probability,
            symptom=symptom,
            flapping=fault.longest_lull_s > 0 and finding.impairment == Impairment.OUTAGE,
            shut=finding.shut,
            probe_class=probe_class,
            loss=rate,
            direction=loss.direction if loss and loss.component == fault.component else None,
            largest_packet_bytes=(
                largest or fault.incident.largest_packet_bytes if probe_class else None
            ),
        )

    def _close(self, fault: OpenFault, reason: str) -> None:
        del self.open[fault.incident.id]
        ended_s = fault.ended_s or self._now.now_s
        incident = replace(fault.incident, ended_unix_s=self._unix_s(ended_s))
        ending = self._now.ended.get(fault.component)
        if ending and ending.quote and ending.quote.unix_s >= incident.started_unix_s:
            incident = replace(incident, reports=with_quotes(incident.reports, [ending.quote]))
        incident = self._tell(closed(incident, reason, self._now.unix_s))
        self.past = (incident, *self.past)[: self._terms.incidents_kept]
        if reason == "repaired":
            started_s = ended_s - max((incident.ended_unix_s or 0) - incident.started_unix_s, 0)
            self.flaps = self.flaps.after(
                Spell(fault.component, fault.impairment, started_s, ended_s)
            )

    def _tell(self, incident: Incident) -> Incident:
        self.events.append(incident.timeline[-1])
        return incident

    def _unix_s(self, time_s: float) -> float:
        return float(self._now.unix_s - (self._now.now_s - time_s))


def _gist(incident: Incident) -> tuple[object, ...]:
    """A change to any of this is announced."""
    named = incident.component, incident.alternatives
    shut = incident.shut, incident.shut and incident.failing_probes > 0
    traffic = incident.probe_class, incident.direction, incident.largest_packet_bytes
    return *named, *shut, *traffic, incident.symptom, incident.flapping


def _has_another_rate(incident: Incident) -> bool:
    """Whether its loss is surely over twice, or under half, what was last announced."""
    now, told = incident.loss, incident.timeline[-1].loss if incident.timeline else None
    return bool(now and told and (now.lowest > 2 * told.ratio or now.highest < told.ratio / 2))
