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
    while busiest_first:
        for how, kind in _SCENES:
            cast = [c for c in busiest_first if c.kind == kind] or busiest_first
            if how == "grey" and not (topology.links and cast[0].kind == kind):
                continue
            yield chance.choice(cast[: -(-len(cast) // 3)]).id, how
