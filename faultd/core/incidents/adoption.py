"""Takes in open faults from elsewhere: those saved, those before a reload, or a leader's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from faultd.arrays import Mask
from faultd.core.evidence.evidence import Impairment
from faultd.core.incidents.casebook import Casebook, OpenFault
from faultd.core.incidents.incident import TOTAL_LOSS, Incident
from faultd.core.incidents.lifecycle import Terms, closed
from faultd.core.incidents.telling import told
from faultd.protocol.events import Event

_ASSUMED_LULL_S = 60.0  # of a flapping fault whose lulls another process timed


def adopt(
    book: Casebook,
    incidents: Sequence[Incident],
    failing: Mask,
    unix_s: float,
    terms: Terms,
    renames: Mapping[str, str] | None = None,
) -> tuple[Casebook, list[Event]]:
    """These become the open faults. `failing` has the probes whose last verdict was that."""
    before = {fault.incident.id: fault for fault in book.open}
    opened, ended, events = [], [], []
    for incident in incidents:
        if renames and not renames.keys().isdisjoint((incident.component, *incident.alternatives)):
            name, *others = (
                renames.get(c, c) for c in (incident.component, *incident.alternatives)
            )
            incident = replace(incident, component=name, alternatives=tuple(sorted(others)))
            events.append((incident := told("changed", incident, unix_s)).timeline[-1])
        known = before.pop(incident.id, None)
        if (fault := _as_open(incident, known, failing, terms)) is not None:
            opened.append(fault)
        elif all(past.id != incident.id for past in book.past):
            ended.append(closed(incident, "removed", unix_s))
    for fault in before.values():  # the leader has closed these, and only it knows why
        still_fails = failing[fault.witnesses].any() and opened
        ended.append(closed(fault.incident, "superseded" if still_fails else "repaired", unix_s))
    past = (*reversed(ended), *book.past)[: terms.incidents_kept]
    events += (incident.timeline[-1] for incident in ended)
    return Casebook(tuple(opened), {}, past, book.flaps), events


def _as_open(
    incident: Incident, known: OpenFault | None, failing: Mask, terms: Terms
) -> OpenFault | None:
    """None if the topology has lost the component, or every probe across it."""
    component = terms.topology.component_index.get(incident.component)
    if component is None:
        return None
    impairment, names = Impairment.of(incident.symptom), terms.class_names
    if incident.loss == TOTAL_LOSS:
        impairment = Impairment.OUTAGE
    probe_class = names.index(incident.probe_class) if incident.probe_class in names else None
    lull_s = _ASSUMED_LULL_S * incident.flapping
    if known is not None and (known.component, known.impairment) == (component, impairment):
        return replace(known, incident=incident, probe_class=probe_class, longest_lull_s=lull_s)
    crossing = terms.topology.paths.crossing(component)
    if not len(crossing) and not incident.reports and not terms.topology.in_planned_work[component]:
        return None
    if probe_class is not None:
        crossing = crossing[terms.classes[crossing] == probe_class]
    witnesses = crossing[failing[crossing]] if failing[crossing].any() else crossing[:0]
    return OpenFault(
        incident, component, impairment, witnesses, -np.inf, probe_class, longest_lull_s=lull_s
    )
