"""One fault, from its opening to its closing. Its fields are stored, and sent to replicas."""

from dataclasses import dataclass

from faultd.protocol.devices import Quote
from faultd.protocol.events import Direction, Event, LossRate

TOTAL_LOSS = LossRate(1.0, 1.0, 1.0)  # of one class of probes, which is diagnosed as an outage


@dataclass(frozen=True)
class Spell:
    """A time for which it was really broken, in one way."""

    started_unix_s: float
    ended_unix_s: float | None
    symptom: str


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
    # repaired, superseded, level_change, maintenance, removed, or expired (nothing could test it)
    close_reason: str | None = None
    ended_unix_s: float | None = None  # when it ended; set while it waits to close, too
    first_failing_probe: str | None = None
    peak_failing_probes: int = 0
    flapping: bool = False
    loss: LossRate | None = None
    direction: Direction | None = None
    probe_class: str | None = None  # the only class of probes that it touches
    largest_packet_bytes: int | None = None  # the largest IP packet that still gets through
    reports: tuple[Quote, ...] = ()  # devices' own words, oldest first
    shut: bool = False  # on purpose; then `failing_probes` leaves out the link's own pings
    both_ways: bool = False  # it has no `direction` since both lose, rather than none is known
    losing: tuple[tuple[str, int, int], ...] = ()  # a grey fault's worst probes: id, lost, sent
    hints: tuple[str, ...] = ()  # what to go and look at
    spells: tuple[Spell, ...] = ()  # oldest first, without lulls; none if stored by release 0.1
    longest_lull_s: float = 0.0  # between its spells; a repair has to outlast that
    calm_s: float = 0.0  # of loss in bursts: how long without one would show a repair
