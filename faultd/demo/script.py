"""The faults that the demo stages, on whatever topology it is given."""

import random
from collections.abc import Iterator

import numpy as np

from faultd.topology.model import Topology

_SCENES = (("cut", "link"), ("lossy", "link"), ("slow", "node"), ("grey", "link"))


def staged_faults(topology: Topology, seed: int) -> Iterator[tuple[str, str]]:
    """Without end: a component and how it breaks. Busy ones make the better show."""
    chance = random.Random(seed)
    traffic = np.diff(topology.shares_by_component.indptr)
    busiest_first = [
        topology.components[index]
        for index in np.argsort(-traffic, kind="stable")
        if traffic[index] and not topology.in_planned_work[index]
    ]
    # Only there can the direction of a loss be told.
    has_flows = topology.paths.crossed_by(
        np.array([p.kind == "udp" for p in topology.probes], bool)
    )
    while busiest_first:
        for how, kind in _SCENES:
            cast = [c for c in busiest_first if c.kind == kind] or busiest_first
            if how == "grey":
                if not (topology.links and cast[0].kind == kind):
                    continue
                cast = [c for c in cast if has_flows[topology.component_index[c.id]]] or cast
            yield chance.choice(cast[: -(-len(cast) // 3)]).id, how
