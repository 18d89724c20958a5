"""When a finding opens a fault, changes it and closes it. What is broken is the judge's to say.

- A finding is declared once it has stayed probable for a moment, is settled, and one of its
  failures has been seen again. A device's report need only be settled.
- A fault keeps its name while that component is in a probable finding. If the finding narrows to
  one of its alternatives, it is the same fault under that name.
- A component has one fault, with the symptom of its worst impairment.
- It closes once the judge has held it to be over for a moment. One that has come back soon after
  its repair flaps, and has to outlast its lulls.
- One that planned work closed, and that is still there when the work ends, is opened again.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.evidence.evidence import Evidence, Impairment
from faultd.core.incidents.casebook import (
    Candidate,
    Casebook,
    OpenFault,
    Terms,
    closed,
    ended_at,
    impairment_of,
    incident_id,
    told,
    with_quotes,
)
from faultd.core.incidents.incident import TOTAL_LOSS, Incident, Spell
from faultd.core.judge.findings import LIKELY, Charge, Finding, Judgement
from faultd.core.links.reports import Ending
from faultd.protocol.events import Event

_DECLARE_HOLD_S, _CLOSE_HOLD_S = 0.4, 2.0
_CHANGE_HOLD_S = 3.0  # of symptom or alternatives, which waver while a repair comes to light
_PATIENCE_S = 60.0  # for probes that could narrow a finding, or find it once planned work has ended
_VERIFIERS = 3
_CONVERGED_S = 3.0
_FLAPS_WITHIN_S = 120.0  # for a second failure; a third may take twice as long, and so on
_CLEARLY_LONGER = 1.5
_MOST_SPELLS = 200


@dataclass(frozen=True, eq=False)
class Hearing:
    """One step's judgement, with what it takes to put that into an incident."""

    now_s: float
    unix_s: float
    judgement: Judgement
    evidence: Evidence
    askable: Mask
    largest_packet_bytes: Mapping[str, int]  # by a fault's id, where asking has found it
    last_work_s: Callable[[Finding], tuple[float, float]]  # the planned work that last hid it


def advance(book: Casebook, now: Hearing, terms: Terms) -> tuple[Casebook, list[Event]]:
    if not (book.open or book.candidates or now.judgement.findings):
        return book, []
    turn = _Turn(book, now, terms)
    unclaimed = turn.support()
    declared = turn.ripe(unclaimed)
    for finding in declared:
        turn.declare(finding)
    undeclared = (each for each in unclaimed if each.probability >= LIKELY and each not in declared)
    turn.close_ended({each.impairment for each in undeclared}, just_declared=bool(declared))
    return Casebook(tuple(turn.open.values()), turn.candidates, turn.past), turn.events


class _Turn:
    """The working copy of one `advance`."""

    def __init__(self, book: Casebook, now: Hearing, terms: Terms) -> None:
        self._now, self._terms = now, terms
        self._components = terms.topology.components
        self.open = {fault.incident.id: fault for fault in book.open}
        self.candidates, self.past = book.candidates, book.past
        self.events: list[Event] = []

    def support(self) -> list[Finding]:
        """Match the open faults with their findings. Returns the others, worst first."""
        findings = sorted(self._now.judgement.findings, key=lambda finding: finding.impairment)
        unclaimed = list(findings)
        for key, fault in self.open.items():
            charge = fault.charge
            about = [each for each in findings if charge.component in each.members]
            if own := next(filter(charge.is_supported_by, about), None):
                self.open[key] = self._refreshed(fault, own)
                claimed = [own, *(each for each in about if each.impairment > charge.impairment)]
                unclaimed = [finding for finding in unclaimed if finding not in claimed]
            elif fault.is_standing:
                charge = replace(charge, unsupported_since_s=self._now.now_s)
                self.open[key] = replace(fault, charge=charge, differs_since_s=None)
        return unclaimed

    def ripe(self, findings: list[Finding]) -> list[Finding]:
        """The findings to declare now. Those that are not yet ripe become candidates."""
        now, ripe, waiting = self._now, [], {}
        for finding in findings:
            if finding.probability < self._terms.declare_probability:
                continue
            before = self.candidates.get(key := (finding.impairment, finding.component))
            since_s = before.since_s if before else now.now_s
            is_verified = finding.is_reported or finding.loss or finding.last_bad_s > since_s
            askable = finding.witnesses[now.askable[finding.witnesses] & (not is_verified)]
            verifiers = tuple(map(int, askable[:_VERIFIERS]))
            hold_s = _DECLARE_HOLD_S * (not finding.is_reported)
            if now.now_s - since_s >= (
                hold_s if finding.settled and not verifiers else _PATIENCE_S
            ):
                ripe.append(finding)
            else:
                waiting[key] = Candidate(since_s, verifiers)
        self.candidates = waiting
        return ripe

    def declare(self, finding: Finding) -> None:
        """Open a fault, unless an open one is this under another name or symptom."""
        for key, fault in self.open.items():
            if fault.charge.component in finding.members:
                if finding.impairment < fault.charge.impairment or not fault.is_standing:
                    self.open[key] = self._refreshed(fault, finding, at_once=True)
                return
        for key, fault in self.open.items():
            charge = fault.charge
            is_it = finding.component in charge.members or charge.component in finding.covers
            if is_it and not fault.is_standing and charge.impairment == finding.impairment:
                renamed = replace(fault, charge=replace(charge, component=finding.component))
                self.open[key] = self._refreshed(renamed, finding, at_once=True)
                return
        incident = self._counted(self._begun(finding), finding, finding.witnesses)
        incident = self._described(incident, finding.component, finding)
        incident = self._tell(told("opened", incident, self._now.unix_s))
        charge = Charge(
            incident.id,
            finding.component,
            tuple(finding.members.tolist()),
            finding.impairment,
            finding.probe_class,
            finding.witnesses,
            declared_s=self._now.now_s,
            supported_s=finding.last_bad_s,
            was_reported=bool(finding.reports),
        )
        self.open[incident.id] = OpenFault(incident, charge)

    def close_ended(self, pending: set[Impairment], *, just_declared: bool) -> None:
        """`pending` are those of the probable findings that are yet to be declared."""
        now = self._now
        for key, fault in list(self.open.items()):
            ending, incident = now.judgement.endings.get(key), fault.incident
            if ending and ending.reason == "superseded" and fault.charge.impairment in pending:
                ending = ending if just_declared else None  # or nothing would seem to be broken
            if ending is None or (fault.is_standing and ending.reason != "maintenance"):
                # A flap's long hold would never pass if each probe that moves home began it anew.
                if fault.is_standing or not incident.longest_lull_s:
                    self.open[key] = replace(fault, closing_since_s=None)
                continue
            if incident.ended_unix_s is None and ending.reason == "repaired":
                began_unix_s = _spell_start_unix_s(incident)
                incident = ended_at(incident, max(self._unix_s(ending.at_s), began_unix_s))
            since_s = fault.closing_since_s or now.now_s
            if now.now_s - since_s >= self._close_hold_s(incident, ending, just_declared):
                self._close(incident, ending)
            else:
                self.open[key] = replace(fault, incident=incident, closing_since_s=since_s)

    def _close_hold_s(self, incident: Incident, ending: Ending, just_declared: bool) -> float:
        if ending.reason == "maintenance" or (ending.reason == "superseded" and just_declared):
            return 0.0
        if ending.reason == "repaired" and incident.longest_lull_s:
            # Either end of a lull may be seen an interval late.
            return _CLEARLY_LONGER * incident.longest_lull_s + 2 * self._terms.interval_s
        return _CLOSE_HOLD_S

    def _begun(self, finding: Finding) -> Incident:
        """A new incident, or the one that planned work interrupted."""
        now, named = self._now, self._components[finding.component]
        work_began_s, work_ended_s = now.last_work_s(finding)
        outlasts_work = finding.started_s <= work_ended_s + _PATIENCE_S
        started_unix_s = self._unix_s(min(max(finding.started_s, work_ended_s), now.now_s))
        spell = Spell(started_unix_s, None, finding.symptom)
        members = {self._components[member].id for member in finding.members.tolist()}
        earlier = [each for each in self.past if each.component in members]
        last = earlier[0] if earlier and earlier[0].close_reason == "maintenance" else None
        if last and outlasts_work and (last.closed_unix_s or 0) >= self._unix_s(work_began_s) - 1:
            self.past = tuple(each for each in self.past if each is not last)
            last = replace(last, closed_unix_s=None, close_reason=None, ended_unix_s=None)
            return replace(last, spells=(*last.spells, spell))
        repaired = [each for each in earlier if each.close_reason == "repaired"]
        alike = [each for each in repaired if impairment_of(each) == finding.impairment]
        return Incident(
            id=incident_id(named.id, now.unix_s),
            component=named.id,
            kind=named.kind,
            alternatives=(),
            probability=finding.probability,
            symptom=finding.symptom,
            failing_probes=0,
            started_unix_s=started_unix_s,
            declared_unix_s=now.unix_s,
            timeline=(),
            spells=(spell,),
            longest_lull_s=_longest_lull_s(started_unix_s, alike),
        )

    def _refreshed(self, fault: OpenFault, finding: Finding, *, at_once: bool = False) -> OpenFault:
        now, before, charge = self._now, fault.incident, fault.charge
        is_alike = finding.impairment == charge.impairment
        if is_alike and set(finding.members.tolist()) > set(charge.members):
            # What ruled the others out still holds, though those probes may since have been lost.
            finding = replace(finding, members=np.array(charge.members, np.intp))
        known = charge.witnesses if is_alike else charge.witnesses[:0]
        witnesses = np.concatenate([known, finding.witnesses[~np.isin(finding.witnesses, known)]])
        showing = now.evidence.showings.get(finding.impairment)
        failing = witnesses[showing.shown[witnesses]] if showing else finding.witnesses
        incident = self._counted(self._resumed(before, finding, is_alike), finding, failing)
        charge = replace(
            charge,
            impairment=finding.impairment,
            witnesses=witnesses,
            supported_s=finding.last_bad_s,
            unsupported_since_s=None,
            was_reported=bool(incident.reports),
        )
        fault = OpenFault(incident, charge, fault.differs_since_s)
        if not (at_once or finding.is_reported) and 2 * len(finding.witnesses) < len(failing):
            # Most of its failures are in doubt; the few others do not speak for it.
            return replace(fault, differs_since_s=None)
        if finding.is_in_doubt or not (finding.settled or at_once):
            return fault
        news = self._described(incident, charge.component, finding)
        if _gist(news) == _gist(before) and not _has_another_rate(news):
            return OpenFault(news, charge)
        since_s = fault.differs_since_s or now.now_s
        narrowed = set(news.alternatives) < set(before.alternatives)
        is_sure = narrowed or (news.flapping, news.shut) != (before.flapping, before.shut)
        # A repair spares a class of probes, too, until the others have been sent again.
        is_verified = finding.probe_class == charge.probe_class or finding.last_bad_s > since_s
        hold_s = _CHANGE_HOLD_S if is_verified else _PATIENCE_S
        if at_once or is_sure or news.shut or now.now_s - since_s >= hold_s:
            members = tuple(finding.members.tolist())
            charge = replace(charge, members=members, probe_class=finding.probe_class)
            return OpenFault(self._tell(told("changed", news, now.unix_s)), charge)
        return replace(fault, differs_since_s=since_s)

    def _resumed(self, incident: Incident, finding: Finding, is_alike: bool) -> Incident:
        """With a new spell if it has come back, or has another impairment."""
        started_unix_s, ended_unix_s = self._unix_s(finding.started_s), incident.ended_unix_s
        if not is_alike:
            was_worse = finding.impairment > impairment_of(incident)
            since_unix_s = _spell_start_unix_s(incident)
            started_unix_s = max(started_unix_s, since_unix_s, ended_unix_s or 0)
            started_unix_s = ended_unix_s or self._now.unix_s if was_worse else started_unix_s
            incident = ended_at(incident, ended_unix_s or started_unix_s)
        elif ended_unix_s is None or started_unix_s <= ended_unix_s:
            return incident if ended_unix_s is None else ended_at(incident, None)
        else:
            lull_s = max(incident.longest_lull_s, started_unix_s - ended_unix_s)
            incident = replace(incident, longest_lull_s=lull_s)
        spells = [*incident.spells, Spell(started_unix_s, None, finding.symptom)]
        if len(spells) > _MOST_SPELLS:
            spells[:2] = [replace(spells[0], ended_unix_s=spells[1].ended_unix_s)]
        return replace(incident, ended_unix_s=None, spells=tuple(spells))

    def _counted(self, incident: Incident, finding: Finding, failing: Indices) -> Incident:
        if finding.shut:  # its own pings are bound to fail, and others until routes have converged
            evidence = self._now.evidence
            is_late = evidence.last_s[failing] > finding.started_s + _CONVERGED_S
            failing = failing[~evidence.is_link_ping[failing] & is_late]
        probes, loss = self._terms.topology.probes, finding.loss
        return replace(
            incident,
            failing_probes=len(failing),
            peak_failing_probes=max(incident.peak_failing_probes, len(failing)),
            first_failing_probe=incident.first_failing_probe
            or (probes[failing[0]].id if len(failing) else None),
            reports=with_quotes(incident.reports, finding.reports),
            hints=finding.hints,
            losing=(loss.losing or incident.losing) if loss else (),
            calm_s=loss.calm_s if loss else 0.0,
        )

    def _described(self, incident: Incident, component: int, finding: Finding) -> Incident:
        named, names = self._components[component], self._terms.class_names
        others = (self._components[member].id for member in finding.members.tolist())
        loss, probe_class = finding.loss, finding.loss.probe_class if finding.loss else None
        symptom, rate = finding.symptom, loss.rate if loss else None
        if finding.probe_class is not None:
            probe_class = names[finding.probe_class]
            if symptom == "down":  # it is up, since other packets get through
                symptom, rate = "loss", TOTAL_LOSS
        largest = self._now.largest_packet_bytes.get(incident.id) or incident.largest_packet_bytes
        own_loss = loss if loss and loss.component == component else None
        last = [replace(spell, symptom=symptom) for spell in incident.spells[-1:]]
        return replace(
            incident,
            component=named.id,
            kind=named.kind,
            alternatives=tuple(sorted(set(others) - {named.id})),
            probability=finding.probability,
            symptom=symptom,
            flapping=incident.longest_lull_s > 0 and finding.impairment == Impairment.OUTAGE,
            shut=finding.shut,
            probe_class=probe_class,
            loss=rate,
            direction=own_loss.direction if own_loss else None,
            both_ways=bool(own_loss and own_loss.both_ways),
            largest_packet_bytes=largest if probe_class else None,
            spells=(*incident.spells[:-1], *last),
        )

    def _close(self, incident: Incident, ending: Ending) -> None:
        del self.open[incident.id]
        if ending.quote and ending.quote.unix_s >= incident.started_unix_s:
            incident = replace(incident, reports=with_quotes(incident.reports, [ending.quote]))
        incident = self._tell(closed(incident, ending.reason, self._now.unix_s))
        self.past = (incident, *self.past)[: self._terms.incidents_kept]

    def _tell(self, incident: Incident) -> Incident:
        self.events.append(incident.timeline[-1])
        return incident

    def _unix_s(self, time_s: float) -> float:
        return float(self._now.unix_s - (self._now.now_s - time_s))


def _spell_start_unix_s(incident: Incident) -> float:
    return incident.spells[-1].started_unix_s if incident.spells else incident.started_unix_s


def _longest_lull_s(started_unix_s: float, earlier: list[Incident]) -> float:
    """Between the incidents that led up to a new one, newest first; 0 unless they are flaps."""
    spans = [(started_unix_s, 0.0), *((i.started_unix_s, i.ended_unix_s or 0) for i in earlier)]
    lulls_s = [began_s - ended_s for (began_s, _), (_, ended_s) in pairwise(spans)]
    for count in range(len(lulls_s), 0, -1):
        if (longest_s := max(lulls_s[:count])) <= _FLAPS_WITHIN_S * min(count, 15):
            return max(longest_s, _CLOSE_HOLD_S)
    return 0.0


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
