"""One component with the evidence on it, and lists of components."""

import numpy as np

from faultd.arrays import Indices
from faultd.core.detection.samples import Verdict
from faultd.core.engine.snapshot import Snapshot
from faultd.service.web.answers.probes import probe_ids
from faultd.service.web.answers.search import matching_components
from faultd.service.web.replies import Json, listed
from faultd.topology.model import Component, Topology

_RIVALS = 5


def component_answer(snapshot: Snapshot, index: int, settling: int | None) -> Json:
    topology, paths = snapshot.topology, snapshot.paths
    crossing = paths.crossing(index)
    counted = snapshot.probes.evidence[crossing]
    failing, passing = crossing[counted == Verdict.FAILING], crossing[counted == Verdict.HEALTHY]
    accusers = paths.probe_counts(failing)
    return _component(topology.components[index]) | {
        "probes": len(crossing),
        "failing": _witnesses(topology, failing, accusers),
        "passing": _witnesses(topology, passing, paths.probe_counts(passing)),
        "rivals": _rivals(snapshot, index, accusers) if len(failing) else [],
        "settling_probe": None if settling is None else topology.probes[settling].id,
        "ends": _ends(topology, topology.components[index].id),
    }


def components_answer(snapshot: Snapshot, *, search: str, page: slice) -> Json:
    found = snapshot.topology.components
    if search:
        found = tuple(found[index] for index in matching_components(snapshot.topology, search))
    return {"total": len(found), "components": [_component(c) for c in found[page]]}


def _component(component: Component) -> Json:
    return {
        "id": component.id,
        "kind": component.kind,
        "state": component.state,
        "labels": dict(component.labels),
    }


def _ends(topology: Topology, component: str) -> list[Json]:
    """Where to log in to look at a link."""
    return [
        {"node": node, "port": port, "address": address}
        for link in topology.links
        if link.id == component
        for node, port, address in zip(
            link.ends, link.ports or (None, None), link.addresses, strict=True
        )
    ]


def _busiest(crossings: Indices) -> list[int]:
    return listed(np.argsort(-crossings, kind="stable")[: np.count_nonzero(crossings)])


def _rivals(snapshot: Snapshot, index: int, accusers: Indices) -> list[Json]:
    """The others that most of the same failing probes cross, and what speaks for them."""
    passing = snapshot.paths.probe_counts(snapshot.probes.evidence == Verdict.HEALTHY)
    others = [other for other in _busiest(accusers) if other != index]
    return [
        {
            "component": snapshot.topology.components[rival].id,
            "failing": int(accusers[rival]),
            "passing": int(passing[rival]),
        }
        for rival in sorted(others, key=lambda rival: (-accusers[rival], passing[rival]))[:_RIVALS]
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
