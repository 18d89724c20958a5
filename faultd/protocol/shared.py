"""What replicas share beside their faults: planned work, notes, and what has been told to whom.

Any replica may write an entry. Two versions of one entry merge to the same value in either order,
so replicas agree once each has heard the other, and none has to lead.
"""

from typing import Annotated, Literal, Self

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
    time: UnixSeconds  # of the latest thing told
    gravity: int = Field(ge=0, le=100)  # the worst told
    is_final: bool

    @property
    def expires_unix_s(self) -> float:
        return self.time + 7 * _DAY_S

    def merged(self, other: Self) -> Self:
        fields = ("time", "gravity", "is_final")
        return self.model_copy(update={f: max(getattr(self, f), getattr(other, f)) for f in fields})


class BlindSpell(_Entry):
    """A time in which faultd saw too little of the network."""

    type: Literal["blind"] = "blind"
    start: UnixSeconds
    end: UnixSeconds | None = None
    cause: Text

    @property
    def expires_unix_s(self) -> float:
        return float("inf") if self.end is None else self.end + 7 * _DAY_S

    def merged(self, other: Self) -> Self:
        return min(self, other, key=lambda spell: spell.expires_unix_s)


Entry = Annotated[Window | Series | Note | Receipt | BlindSpell, Field(discriminator="type")]
