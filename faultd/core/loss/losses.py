"""What the packet counts say at one moment, as frozen values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.protocol.events import Direction, LossRate


@dataclass(frozen=True, eq=False)
class Loss:
    """One of `members` loses packets, and fresh packets have confirmed it."""

    component: int
    members: Indices
    probability: float
    rate: LossRate
    direction: Direction | None
    probe_class: str | None
    witnesses: Indices  # the probes that have lost packets to it, those that lost most first
    started_s: float
    seen_s: float  # when nothing last spoke against it
    found_s: float = -np.inf
    both_ways: bool = False
    spares_many: bool = False  # of the probes that are thought to cross it
    calm_s: float = 0.0  # of bursts: how long without one would show a repair
    losing: tuple[tuple[str, int, int], ...] = ()  # the worst probes: id, lost, sent


class Ask(NamedTuple):
    purpose: Literal["hunt", "recheck", "patrol"]
    probes: Indices
    packets: Indices  # for each


@dataclass(frozen=True, eq=False)
class Losses:
    own: Mask  # the probes that lose packets through no fault of the network
    confirmed: tuple[Loss, ...] = ()
    repaired_s: Mapping[str, float] = field(default_factory=dict)  # by a fault's id: its last loss
    superseded: frozenset[str] = frozenset()  # faults whose loss has proved to be another's
    # For loss that only one router's pings meet: a probe of each such case on trial, with its rate,
    # and of each that has just been dismissed.
    to_ease: Mapping[int, float] = field(default_factory=dict)
    policed: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # by their hosts
    cured: tuple[int, ...] = ()
    suspects: Mapping[int, float] = field(default_factory=dict)  # probabilities, by component
    asks: tuple[Ask, ...] | None = None  # most urgent first; None leaves the last ones standing
    next_s: float = np.inf  # when it has more to do, even if nothing arrives
    is_urgent: bool = False  # that is more than the patrol
