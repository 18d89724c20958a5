"""All that a diagnosis rests on, as one frozen value."""

from dataclasses import dataclass

import numpy as np

from faultd.arrays import Codes, Indices, Mask
from faultd.topology.classes import Scope
from faultd.topology.model import Component
from faultd.topology.paths import Paths

UNKNOWN, PASSING, FAILING = 0, 1, 2
NO_CLASS = -1  # of what only a fault for all traffic accounts for

OpenFaults = tuple[tuple[int, ...], ...]  # of each, the components of which one was found broken


def excused_probes(paths: Paths, planned: Mask) -> Mask:
    """The probes across planned work, whose verdicts neither accuse nor clear anything.

    Its failure is expected, so it accounts for theirs, also where a neighbour would do as well.
    """
    if not planned.any():
        return np.zeros(len(paths.of_probe), bool)
    excused: Mask = (paths.shares @ planned.astype(float) > 0)[paths.of_probe]
    return excused


@dataclass(frozen=True, eq=False)
class Observations:
    """The verdicts of one moment, on one symptom. The arrays must not be changed afterwards."""

    components: tuple[Component, ...]
    paths: Paths
    verdicts: Codes  # for each probe; those across planned work are UNKNOWN
    classes: Indices | None = None  # for each probe, the number of its class of traffic
    confirmed: bool = True  # each failure was measured again and again
    scopes: tuple[Scope, ...] = ()  # from `scopes_of`; without them, each class stands alone
    open_faults: OpenFaults = ()
