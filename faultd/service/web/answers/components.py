"""One component with the evidence on it, and lists of components."""

import numpy as np

from faultd.arrays import Indices
from faultd.detection.samples import Verdict
from faultd.diagnosis.posterior import Testimony
from faultd.monitor.snapshot import Snapshot
from faultd.service.web.answers.probes import probe_ids
from faultd.service.web.replies import Json, listed
from faultd.topology.model import Component, Topology

_RIVALS = 5


def component_answer(snapshot: Snapshot, index: int, evidence: Testimony) -> Json:
    topology, settling = snapshot.topology, evidence.settling_probe
    accusers = _crossings(topology, evidence.failing)
    return _component(topology.components[index]) | {
        "probes": len(topology.crossing(index)),
        "failing": _witnesses(topology, evidence.failing, accusers),
        "passing": _witnesses(topology, evidence.passing, _crossings(topology, evidence.passing)),
        "rivals": _rivals(snapshot, index, accusers),
        "settling_probe": None if settling is None else topology.probes[settling].id,
    }


def components_answer(snapshot: Snapshot, *, search: str, page: slice) -> Json:
    """A search puts matching ids before matching labels, and a node before its links."""
    found = list(snapshot.topology.components)
    if wanted := search.casefold():
        found = [component for component in found if _matches(component, wanted)]
        found.sort(key=lambda component: (wanted not in component.id.casefold(), len(component.id)))
    return {"total": len(found), "components": [_component(c) for c in found[page]]}


def _matches(component: Component, wanted: str) -> bool:
    return any(wanted in text.casefold() for text in (component.id, *component.labels.values()))


def _component(component: Component) -> Json:
    return {
        "id": component.id,
        "kind": component.kind,
        "state": component.state,
        "labels": dict(component.labels),
    }


def _crossings(topology: Topology, probes: Indices) -> Indices:
    """For each component, how many of these probes cross it."""
    return np.bincount(topology.shares[probes].indices, minlength=len(topology.components))


def _busiest(crossings: Indices) -> list[int]:
    return listed(np.argsort(-crossings, kind="stable")[: np.count_nonzero(crossings)])


def _rivals(snapshot: Snapshot, index: int, accusers: Indices) -> list[Json]:
    """The others that most of the same failing probes cross, and what speaks for them."""
    topology, counted = snapshot.topology, snapshot.probes.evidence
    passing = {
        rival: int((counted[topology.crossing(rival)] == Verdict.HEALTHY.value).sum())
        for rival in [other for other in _busiest(accusers) if other != index][: 10 * _RIVALS]
    }
    closest = sorted(passing, key=lambda rival: (-accusers[rival], passing[rival]))[:_RIVALS]
    return [
        {"component": topology.components[i].id, "failing": int(accusers[i]), "passing": passing[i]}
        for i in closest
    ]


def _witnesses(topology: Topology, probes: Indices, crossings: Indices) -> Json:
    return {
        "total": len(probes),
        "probes": probe_ids(topology, probes),
        "paths": [
            {"component": topology.components[i].id, "probes": int(crossings[i])}
            for i in _busiest(crossings)
        ],
    }
