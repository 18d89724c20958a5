"""What replicas share: incidents, maintenance windows, notes, and what has been told to whom.

Any replica may write an entry. Two versions of one entry merge to the same value in either order,
so replicas agree once each has heard the other, and none has to lead.
"""

from hashlib import blake2b
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import ConfigDict, Field

from faultd.protocol.results import UnixSeconds
from faultd.protocol.schedule import rule_of, zone_named

MAX_TEXT_LENGTH = 2000
MAX_WINDOW_COMPONENTS = 1000
_DAY_S = 86_400

Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
Name = Annotated[str, Field(max_length=100)]
WindowState = Literal["planned", "active", "ended", "cancelled"]


def _short_id(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=8).hexdigest()


class _Entry(pydantic.BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    id: Name


class Window(_Entry):
    """Planned work. It can only be cut short."""

    type: Literal["window"] = "window"
    components: Annotated[tuple[str, ...], Field(max_length=MAX_WINDOW_COMPONENTS)]
    start: UnixSeconds
    end: UnixSeconds
    planned_end: UnixSeconds
    note: Text = ""
    by: Name = ""
    entered: UnixSeconds = 0  # if this is after its start, it is backdated

    @property
    def expires_unix_s(self) -> float:
        """Not before its planned end, or a replica that was away could bring it back."""
        return max(self.planned_end, self.entered) + 30 * _DAY_S

    def merged(self, other: Self) -> Self:
        return min(self, other, key=lambda window: window.end)

    def state(self, unix_s: float) -> WindowState:
        if self.end <= self.start:
            return "cancelled"
        return "planned" if unix_s < self.start else "active" if unix_s < self.end else "ended"


class Series(_Entry):
    """A window that recurs at one time of day. It can only be cut short.

    To end or skip one occurrence, a `Window` is written under that occurrence's id.
    """

    type: Literal["series"] = "series"
    components: Annotated[tuple[str, ...], Field(max_length=MAX_WINDOW_COMPONENTS)]
    start: UnixSeconds  # of its first occurrence
    length_s: Annotated[float, Field(gt=0, le=366 * _DAY_S)]
    every: Name
    zone: Name
    until: UnixSeconds | None = None  # no occurrence begins after it
    stopped: UnixSeconds | None = None
    note: Text = ""
    by: Name = ""

    @pydantic.model_validator(mode="after")
    def _has_a_schedule(self) -> Self:
        rule_of(self.every)
        zone_named(self.zone)
        return self

    @property
    def expires_unix_s(self) -> float:
        """A stopped one stays, or a replica that was away could bring it back."""
        return float("inf") if self.until is None else self.until + self.length_s + 30 * _DAY_S

    def merged(self, other: Self) -> Self:
        return min(self, other, key=lambda series: (series.stopped is None, series.stopped))


class Note(_Entry):
    """It never changes. The history keeps it after replicas have stopped sharing it."""

    type: Literal["note"] = "note"
    incident: Name
    time: UnixSeconds
    by: Name = ""
    text: Text = ""
    acknowledge: bool = False
    accepts_level: bool = False  # it tells the engine to take a slow link's delay as normal

    @property
    def expires_unix_s(self) -> float:
        return self.time + 30 * _DAY_S

    def merged(self, _: Self) -> Self:
        return self


class Receipt(_Entry):
    """How far one receiver has been told one story. Its id names both."""

    type: Literal["receipt"] = "receipt"
    opening: int = Field(1, ge=1)  # of its incident
    time: UnixSeconds  # of the latest thing told
    gravity: int = Field(ge=0, le=100)  # the worst told
    is_final: bool

    @property
    def expires_unix_s(self) -> float:
        return self.time + 35 * _DAY_S  # after its incident, which would otherwise be told again

    def merged(self, other: Self) -> Self:
        if self.opening != other.opening:
            return max(self, other, key=lambda receipt: receipt.opening)
        fields = ("time", "gravity", "is_final")
        return self.model_copy(update={f: max(getattr(self, f), getattr(other, f)) for f in fields})


class BlindSpell(_Entry):
    """A time in which faultd saw too little of the network, or could not tell one link's state."""

    type: Literal["blind"] = "blind"
    start: UnixSeconds
    end: UnixSeconds | None = None
    cause: Text = ""
    link: str = ""  # which routing avoided, and which may have been down

    @property
    def expires_unix_s(self) -> float:
        return float("inf") if self.end is None else self.end + 7 * _DAY_S

    def merged(self, other: Self) -> Self:
        return min(self, other, key=lambda spell: spell.expires_unix_s)


class IncidentEntry(_Entry):
    """How an incident stands. A later opening beats a closing, and the first closing counts."""

    type: Literal["incident"] = "incident"
    opening: int = Field(1, ge=1)  # it opens again if it outlasts a maintenance window
    changed: UnixSeconds
    closed: UnixSeconds | None = None
    twin_of: Name = ""  # the incident that another replica had opened for the same fault
    record: dict[str, Any]

    @property
    def expires_unix_s(self) -> float:
        return float("inf") if self.closed is None else self.closed + 30 * _DAY_S

    def merged(self, other: Self) -> Self:
        def rank(entry: Self) -> tuple[int, bool, float, str]:
            recency = entry.changed if entry.closed is None else -entry.closed
            return entry.opening, entry.closed is not None, recency, entry.model_dump_json()

        return max(self, other, key=rank)


class SpanEntry(_Entry):
    """A time in which a leader was watching, was blind, or had a component in maintenance."""

    type: Literal["span"] = "span"
    kind: Literal["watching", "blind", "planned"]
    component: str
    start: UnixSeconds
    end: UnixSeconds

    @classmethod
    def of(
        cls, kind: Literal["watching", "blind", "planned"], component: str, start: float, end: float
    ) -> Self:
        name = _short_id(kind, component, start)
        return cls(id=name, kind=kind, component=component, start=start, end=end)

    @property
    def expires_unix_s(self) -> float:
        return self.end + 30 * _DAY_S

    def merged(self, other: Self) -> Self:
        return max(self, other, key=lambda span: span.end)


class CheckEntry(_Entry):
    """The latest change that a probe with `valid_for_s: forever` has reported."""

    type: Literal["check"] = "check"
    probe: str
    ok: bool
    time: UnixSeconds

    @classmethod
    def of(cls, probe: str, ok: bool, time: float) -> Self:
        return cls(id=_short_id(probe), probe=probe, ok=ok, time=time)

    @property
    def expires_unix_s(self) -> float:
        return self.time + 400 * _DAY_S

    def merged(self, other: Self) -> Self:
        return max(self, other, key=lambda check: (check.time, check.ok))


Entry = Annotated[
    Window | Series | Note | Receipt | BlindSpell | IncidentEntry | SpanEntry | CheckEntry,
    Field(discriminator="type"),
]
