"""What the daemon tells other programs about its faults."""

import json
from dataclasses import asdict, dataclass
from typing import Literal

EVENT_VERSION = 1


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


def write_event(event: Event) -> bytes:
    fields = {key: value for key, value in asdict(event).items() if value is not None}
    return json.dumps({"version": EVENT_VERSION} | fields).encode()
