"""One fault, from its opening to its closing. Its fields are stored, and sent to replicas."""

from dataclasses import dataclass

from faultd.protocol.devices import Quote
from faultd.protocol.events import Direction as Direction
from faultd.protocol.events import Event
from faultd.protocol.events import LossRate as LossRate

TOTAL_LOSS = LossRate(1.0, 1.0, 1.0)  # of one class of probes, which is diagnosed as an outage


@dataclass(frozen=True)
class Incident:
    id: str
    component: str
    kind: str
    alternatives: tuple[str, ...]
    probability: float
    symptom: str  # down, loss, latency, jitter, limit, reported, or a metric's name
    failing_probes: int
    started_unix_s: float  # its first bad sample
    declared_unix_s: float
    timeline: tuple[Event, ...]
    closed_unix_s: float | None = None
    # repaired, superseded, level_change, maintenance, removed, or expired (a report nothing tested)
    close_reason: str | None = None
    ended_unix_s: float | None = None  # when it was last seen to end; closing waits a while
    first_failing_probe: str | None = None
    peak_failing_probes: int = 0
    flapping: bool = False
    loss: LossRate | None = None
    direction: Direction | None = None
    probe_class: str | None = None  # the only class of probes that it touches
    largest_packet_bytes: int | None = None  # the largest IP packet that still gets through
    reports: tuple[Quote, ...] = ()  # devices' own words, oldest first
    shut: bool = False  # on purpose; then `failing_probes` leaves out the link's own pings
