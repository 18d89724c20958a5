"""All that a diagnosis rests on, as one frozen value."""

from dataclasses import dataclass

from faultd.arrays import Codes, Indices
from faultd.topology.classes import Scope
from faultd.topology.model import Component
from faultd.topology.paths import Paths

UNKNOWN, PASSING, FAILING = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Observations:
    """The verdicts of one moment, on one symptom. The arrays must not be changed afterwards."""

    components: tuple[Component, ...]
    paths: Paths
    verdicts: Codes  # for each probe; those across planned work are UNKNOWN
    classes: Indices | None = None  # for each probe, the number of its class of traffic
    confirmed: bool = True  # each failure was measured again and again
    scopes: tuple[Scope, ...] = ()  # from `scopes_of`; without them, each class stands alone
