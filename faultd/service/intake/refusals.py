"""What has been refused since the start, for a person who wonders why nothing happens."""

from typing import NamedTuple

from faultd.protocol.results import Rejection


class Refusals(NamedTuple):
    total: int
    latest: Rejection
    topic: str
    unix_s: float
