"""What the daemon tells other programs about changes of route."""

import json
from dataclasses import asdict, dataclass
from typing import Literal

ROUTE_CHANGE_VERSION = 1


@dataclass(frozen=True)
class RouteChange:
    type: Literal["bypassed", "restored", "moved"]
    time: float  # Unix seconds
    link: str | None  # None for a move that no one link explains
    probes: int  # how many moved


def write_route_change(change: RouteChange) -> bytes:
    return json.dumps({"version": ROUTE_CHANGE_VERSION} | asdict(change)).encode()
