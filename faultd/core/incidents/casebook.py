"""The faults that are open or about to be, as one frozen value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Literal

from faultd.arrays import Mask
from faultd.core.evidence.evidence import Impairment, KnownFault
from faultd.core.incidents.incident import TOTAL_LOSS, Incident
from faultd.core.judge.findings import Charge
from faultd.protocol.devices import Quote
from faultd.protocol.events import Event
from faultd.topology.model import Topology

_FAILING_LOSS = 0.05  # less fails no probe, so it must not hide what else the probes show
_LONGEST_TIMELINE, _MOST_QUOTES = 50, 20


@dataclass(frozen=True, eq=False)
class Terms:
    """What stays the same from one step to the next."""

    topology: Topology
    in_scope: Mask  # (scopes, probes): the classes of traffic that one fault may touch alone
    class_names: tuple[str, ...]  # of those
    declare_probability: float
    interval_s: float
    incidents_kept: int


@dataclass(frozen=True, eq=False)
class OpenFault:
    incident: Incident
    charge: Charge
    differs_since_s: float | None = None  # from what was last announced
    closing_since_s: float | None = None

    @property
    def is_standing(self) -> bool:
        return self.charge.unsupported_since_s is None


@dataclass(frozen=True)
class Candidate:
    """A finding that is probable enough, and waits to be declared."""

    since_s: float
    verifiers: tuple[int, ...] = ()  # its failures that are yet to be seen again


@dataclass(frozen=True, eq=False)
class Casebook:
    open: tuple[OpenFault, ...] = ()
    candidates: Mapping[tuple[Impairment, int], Candidate] = field(default_factory=dict)
    past: tuple[Incident, ...] = ()  # the latest, newest first

    @property
    def faults(self) -> tuple[Incident, ...]:
        return tuple(fault.incident for fault in self.open)

    @property
    def charges(self) -> tuple[Charge, ...]:
        return tuple(fault.charge for fault in self.open)

    @property
    def known(self) -> tuple[KnownFault, ...]:
        return tuple(
            KnownFault(f.charge.component, f.charge.impairment, f.is_standing, f.charge.probe_class)
            for f in self.open
            if f.incident.loss is None or f.incident.loss.ratio >= _FAILING_LOSS
        )

    @property
    def standing(self) -> dict[str, bool]:
        return {fault.incident.id: fault.is_standing for fault in self.open}

    @property
    def to_verify(self) -> list[int]:
        return [probe for candidate in self.candidates.values() for probe in candidate.verifiers]

    @property
    def is_waiting(self) -> bool:
        """Whether time alone may soon change something."""
        holds = (
            f.differs_since_s or (f.closing_since_s and not f.incident.flapping) for f in self.open
        )
        return any(holds) or bool(self.candidates)

    def with_faults(
        self,
        incidents: Sequence[Incident],
        failing: Mask,
        now_s: float,
        unix_s: float,
        terms: Terms,
        renames: Mapping[str, str],
    ) -> tuple["Casebook", list[Event]]:
        """Takes the open faults from elsewhere: those saved, those before a reload, or a leader's.

        `failing` has the probes whose last verdict was that.
        """
        before = {fault.incident.id: fault for fault in self.open}
        opened, ended, events = [], [], []
        for incident in incidents:
            if not renames.keys().isdisjoint(names := (incident.component, *incident.alternatives)):
                name, *others = (renames.get(each, each) for each in names)
                incident = replace(incident, component=name, alternatives=tuple(sorted(others)))
                events.append((incident := told("changed", incident, unix_s)).timeline[-1])
            known = before.pop(incident.id, None)
            declared_s = now_s - max(unix_s - incident.declared_unix_s, 0)
            if (fault := _as_open(incident, known, failing, declared_s, terms)) is not None:
                opened.append(fault)
            elif all(past.id != incident.id for past in self.past):
                ended.append(closed(incident, "removed", unix_s))
        for fault in before.values():  # the leader has closed these, and only it knows why
            still_fails = failing[fault.charge.witnesses].any() and opened
            ended.append(
                closed(fault.incident, "superseded" if still_fails else "repaired", unix_s)
            )
        ids = {fault.incident.id for fault in opened}
        past = (*reversed(ended), *(each for each in self.past if each.id not in ids))
        events += (incident.timeline[-1] for incident in ended)
        return Casebook(tuple(opened), {}, past[: terms.incidents_kept]), events


def impairment_of(incident: Incident) -> Impairment:
    return Impairment.OUTAGE if incident.loss == TOTAL_LOSS else Impairment.of(incident.symptom)


def _as_open(
    incident: Incident, known: OpenFault | None, failing: Mask, declared_s: float, terms: Terms
) -> OpenFault | None:
    """None if the topology has lost the component, or every probe across it."""
    topology, index, names = terms.topology, terms.topology.component_index, terms.class_names
    if (component := index.get(incident.component)) is None:
        return None
    members = (component, *(index[name] for name in incident.alternatives if name in index))
    probe_class = names.index(incident.probe_class) if incident.probe_class in names else None
    named = incident.id, component, members, impairment_of(incident), probe_class
    if known and (known.charge.component, known.charge.impairment) == (component, named[3]):
        charge = replace(known.charge, members=members, probe_class=probe_class)
        return replace(known, incident=incident, charge=charge)
    crossing = topology.paths.crossing(component)
    is_kept = incident.reports or topology.in_planned_work[component]
    if not (len(crossing) or is_kept or topology.components[component].labels.get("unlisted")):
        return None
    if probe_class is not None:
        crossing = crossing[terms.in_scope[probe_class, crossing]]
    # No result from before it was declared may close it.
    charge = Charge(*named, crossing[failing[crossing]], declared_s, supported_s=declared_s)
    return OpenFault(incident, replace(charge, was_reported=bool(incident.reports)))


def incident_id(component: str, declared_unix_s: float) -> str:
    return blake2b(f"{declared_unix_s:.3f} {component}".encode(), digest_size=6).hexdigest()


def with_quotes(known: tuple[Quote, ...], heard: Iterable[Quote]) -> tuple[Quote, ...]:
    """The first and the latest, oldest first."""
    quotes = sorted({*known, *heard}, key=lambda quote: (quote.unix_s, quote.node or ""))
    return (*quotes[:1], *quotes[1:][1 - _MOST_QUOTES :])


def ended_at(incident: Incident, unix_s: float | None) -> Incident:
    """With its last spell ended then. None takes the end back."""
    last = [replace(spell, ended_unix_s=unix_s) for spell in incident.spells[-1:]]
    return replace(incident, ended_unix_s=unix_s, spells=(*incident.spells[:-1], *last))


def closed(incident: Incident, reason: str, unix_s: float) -> Incident:
    incident = ended_at(incident, incident.ended_unix_s or unix_s)
    return told("closed", replace(incident, closed_unix_s=unix_s, close_reason=reason), unix_s)


def told(
    kind: Literal["opened", "changed", "closed"], incident: Incident, unix_s: float
) -> Incident:
    """The incident with an event of how it now stands at the end of its timeline."""
    event = Event(
        type=kind,
        time=round(unix_s, 3),
        fault=incident.id,
        component=incident.component,
        alternatives=incident.alternatives,
        symptom=incident.symptom,
        probability=incident.probability,
        reason=incident.close_reason,
        flapping=incident.flapping or None,
        shut=incident.shut or None,
        loss=incident.loss,
        direction=incident.direction,
        probe_class=incident.probe_class,
        largest_packet_bytes=incident.largest_packet_bytes,
    )
    opening, later = incident.timeline[:1], incident.timeline[1:]
    return replace(incident, timeline=(*opening, *later[2 - _LONGEST_TIMELINE :], event))
