"""What following routes has found, in ids that people and other programs read."""

from dataclasses import dataclass
from typing import Literal

from faultd.protocol.events import RouteChange

# `down`: a fault or planned work accounts for it. `working`: it answers across itself, or both its
# ports are polled as up. `unknown`: it may be dead, and nothing tells.
LinkHealth = Literal["working", "down", "unknown"]


@dataclass(frozen=True)
class BypassedLink:
    """A link that routing avoids, and used to use."""

    link: str
    since_unix_s: float
    health: LinkHealth


@dataclass(frozen=True)
class Difference:
    """A place where the network is not as the topology file says."""

    # `unknown_hop`: an address that the file lacks. `unknown_link`: a link that it lacks, which is
    # then a component. `costs`: a route that the file's costs do not give.
    kind: Literal["unknown_hop", "unknown_link", "costs"]
    subject: str  # the address, the two routers, or the first link off the file's route
    probe: str  # the latest to show it
    probes: int  # how many show it
    seen_unix_s: float


@dataclass(frozen=True)
class Hop:
    link: str
    source: str
    target: str
    share: float  # below 1 among equal-cost links that no trace has told apart


@dataclass(frozen=True)
class Way:
    """One direction of a path. Each stage has the hops that lie side by side."""

    stages: tuple[tuple[Hop, ...], ...]
    traced: bool  # or else computed from the file's costs


@dataclass(frozen=True)
class TakenPath:
    out: Way
    back: Way
    since_unix_s: float | None  # None from before the daemon started
    until_unix_s: float | None  # None for the present path


@dataclass(frozen=True)
class Routing:
    followed: bool = False
    bypassed: tuple[BypassedLink, ...] = ()
    differences: tuple[Difference, ...] = ()
    changes: tuple[RouteChange, ...] = ()  # the latest, newest first
    cannot_trace: tuple[str, ...] = ()  # agents that refuse traces
    traced_probes: int = 0
    unlisted: tuple[str, ...] = ()  # the links and routers that only traces have shown
    unwatched: tuple[str, ...] = ()  # links whose death would look like a change of cost
