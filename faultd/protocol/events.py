"""What the daemon tells other programs about its faults, and about changes of route."""

import json
from dataclasses import asdict, dataclass
from typing import Literal

EVENT_VERSION = 1


@dataclass(frozen=True)
class LossRate:
    """The share of packets that a fault loses in its worse direction, with a 95% interval."""

    ratio: float
    lowest: float
    highest: float


@dataclass(frozen=True)
class Direction:
    """The nodes from and to which a one-way fault loses packets."""

    source: str
    target: str


@dataclass(frozen=True)
class Event:
    type: Literal["opened", "changed", "closed"]
    time: float  # Unix seconds
    fault: str
    component: str
    alternatives: tuple[str, ...]
    symptom: str
    probability: float
    reason: str | None = None  # why it closed
    flapping: bool | None = None
    shut: bool | None = None
    loss: LossRate | None = None
    direction: Direction | None = None
    probe_class: str | None = None
    largest_packet_bytes: int | None = None


def write_event(event: Event) -> bytes:
    fields = {key: value for key, value in asdict(event).items() if value is not None}
    return json.dumps({"version": EVENT_VERSION} | fields).encode()


ROUTE_CHANGE_VERSION = 1


@dataclass(frozen=True)
class RouteChange:
    type: Literal["bypassed", "restored", "moved"]
    time: float  # Unix seconds
    link: str | None  # None for a move that no one link explains
    probes: int  # how many moved


def write_route_change(change: RouteChange) -> bytes:
    return json.dumps({"version": ROUTE_CHANGE_VERSION} | asdict(change)).encode()
