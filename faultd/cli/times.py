"""Times and durations as an operator types and reads them.

Without a zone, a time is local. One that is ambiguous, or does not exist, is refused.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from pathlib import Path
from typing import Self

from faultd.errors import InputError
from faultd.protocol.schedule import only_reading_unix_s, readings_unix_s, zone_named, zone_names

_UNITS_S = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_UNIT = "weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[wdhms]"
_PART = rf"(\d{{1,9}}(?:[.,]\d+)?)\s*({_UNIT})\s*"
_LONGEST_S = 36_500 * 86_400
_NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_TYPED = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d|\d{8}|yesterday|today|tomorrow)?[t ]?"
    r"(?:(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"
    r"|(?<=\d[t ])\d\d(?:\d\d){0,2}|\d\d?(?= ?[ap]m\b))"
    r"(?: ?(?P<half>[ap])m\b)?)? ?(?P<zone>[a-z+-][\w/:+-]*)?"
)
_OFFSET = re.compile(r"(?:utc|gmt)?([+-])(\d\d?)(?::?([0-5]\d))?")
JUST_BEGUN_S = 3600  # people often enter a window once the work has started


@dataclass(frozen=True)
class Typed:
    """A time as it was given. What it leaves out depends on what it is for."""

    flag: str
    day: date | None
    clock: time | None
    zone: tzinfo | None  # None is the host's
    abbreviation: str = ""  # such as CET, whose meaning depends on the day

    def on(self, day: date) -> Self:
        return replace(self, day=day)

    @property
    def wall(self) -> datetime:
        return datetime.combine(self.day or date.min, self.clock or time())

    def exact(self) -> datetime:
        """Naive if it is in the host's zone. A day alone starts when its clocks first show it."""
        with _naming(self.flag):
            if self.abbreviation:
                return _by_abbreviation(self.wall, self.abbreviation, self.zone)
            if self.clock is None:
                return self.wall.replace(tzinfo=self.zone)
            return datetime.fromtimestamp(only_reading_unix_s(self.wall, self.zone), self.zone)

    def after(self, unix_s: float, fits: Callable[[date], bool] = lambda _: True) -> Self:
        """A time of day alone is the next one."""
        if self.day is not None:
            return self
        today, zone = datetime.fromtimestamp(unix_s, self.zone).date(), self.zone
        if self.abbreviation:
            zone = self.on(today).exact().tzinfo
        days = (self.on(today + timedelta(n)) for n in range(-1, 400) if fits(today + timedelta(n)))
        return next(
            each
            for each in days
            if max(each.wall.replace(tzinfo=zone, fold=f).timestamp() for f in (0, 1)) > unix_s
        )


def read(text: str, flag: str, now_s: float, zone: tzinfo | None = None) -> Typed:
    """`zone` is the one to assume."""
    words = " ".join(text[:100].lower().split())
    if words == "now" or re.fullmatch(r"\d{9,11}(\.\d+)?", words):
        moment = datetime.fromtimestamp(now_s if words == "now" else float(words), zone)
        aware = moment if zone else moment.astimezone()
        if len(readings_unix_s(moment.replace(tzinfo=None), zone)) > 1:
            zone = timezone(aware.utcoffset() or timedelta())
        return Typed(flag, moment.date(), moment.time(), zone)
    with _naming(flag):
        if not (parts := _TYPED.fullmatch(words)) or not (parts["day"] or parts["clock"]):
            raise ValueError(words)
        zone, abbreviation = _zone(parts["zone"], zone)
        day = None
        if parts["day"] in _NEAR_DAYS:
            day = datetime.fromtimestamp(now_s, zone).date() + timedelta(_NEAR_DAYS[parts["day"]])
        elif parts["day"] and not 1970 <= (day := date.fromisoformat(parts["day"])).year < 5000:
            raise ValueError(words)
        clock = _clock(parts["clock"], parts["half"]) if parts["clock"] else None
        return Typed(flag, day, clock, zone, abbreviation)


def window_start(start: Typed, now_s: float, end_of: Callable[[datetime], float]) -> datetime:
    """A time of day alone has just passed, or else is the next. Earlier today, it may be either."""
    if start.day is not None:
        return start.exact()
    chosen = start.after(now_s - JUST_BEGUN_S).exact()
    earlier = chosen - timedelta(1)
    is_today = earlier.date() == datetime.fromtimestamp(now_s, chosen.tzinfo).date()
    if is_today and end_of(earlier) > now_s:
        raise InputError(
            f"{start.flag}: {earlier:%H:%M} could be today, with the work under way, or tomorrow; "
            f"give 'today {earlier:%H:%M}' or 'tomorrow {earlier:%H:%M}'"
        )
    return chosen


def duration_s(text: str, flag: str) -> float:
    words = text.strip().lower()[:100]
    if not re.fullmatch(f"(?:{_PART})+", words):
        raise InputError(f"{flag}: {text[:40]!r} should have its unit, as 90m, 1h30m or 7d have")
    parts = re.findall(_PART, words)
    total_s = sum(float(count.replace(",", ".")) * _UNITS_S[unit[0]] for count, unit in parts)
    if not 0 < total_s < _LONGEST_S:
        raise InputError(f"{flag}: {text[:40]!r} should be more than nothing, and under 100 years")
    return total_s


def month(text: str, flag: str) -> tuple[float, float]:
    try:
        first = datetime.strptime(text.strip(), "%Y-%m")
        return first.timestamp(), (first + timedelta(days=31)).replace(day=1).timestamp()
    except (ValueError, OverflowError):
        raise InputError(f"{flag}: {text[:40]!r} should be such as 2026-01") from None


def shown(unix_s: float, zone: tzinfo | None = None) -> str:
    return f"{datetime.fromtimestamp(unix_s, UTC).astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"


def host_zone_name() -> str | None:
    setting = os.environ.get("TZ", "").lstrip(":") or "/etc/localtime"
    name = str(Path(setting).resolve()) if setting.startswith("/") else setting
    return zone_names().get(name.rpartition("zoneinfo/")[2].lower())


@contextmanager
def _naming(flag: str) -> Iterator[None]:
    try:
        yield
    except InputError as problem:
        raise InputError(f"{flag}: {problem}") from None
    except (ValueError, OverflowError):
        raise InputError(
            f"{flag}: the time should be such as 22:00, 'tomorrow 22:00', 2026-01-31, "
            "'2026-01-31 22:00 Europe/Berlin' or 2026-01-31T22:00Z"
        ) from None


def _clock(digits: str, half: str | None) -> time:
    clock = time.fromisoformat(re.sub(r"^\d\b", r"0\g<0>", digits))
    if half and not 1 <= clock.hour <= 12:
        raise ValueError(digits)
    return clock.replace(hour=clock.hour % 12 + 12 * (half == "p")) if half else clock


def _zone(name: str | None, assumed: tzinfo | None) -> tuple[tzinfo | None, str]:
    """With its abbreviation, if that is all that was given."""
    if name is None:
        return assumed, ""
    if name in ("z", "utc", "gmt"):
        return UTC, ""
    if offset := _OFFSET.fullmatch(name):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-ahead if offset[1] == "-" else ahead), ""
    if name.isalpha() and len(name) <= 4:
        return assumed, name.upper()
    return zone_named(name), ""


def _by_abbreviation(wall: datetime, abbreviation: str, assumed: tzinfo | None) -> datetime:
    """It is the assumed zone's if that uses it. Otherwise all zones that do must agree."""

    def name_at(unix_s: float, zone: tzinfo | None) -> str | None:
        return datetime.fromtimestamp(unix_s, UTC).astimezone(zone).tzname()

    def uses_it(zone: tzinfo | None) -> bool:
        seasons = (datetime(wall.year, month, 15, tzinfo=UTC).timestamp() for month in (1, 7))
        return any(name_at(each, zone) == abbreviation for each in seasons)

    is_own = uses_it(assumed)
    zones = [assumed] if is_own else list(filter(uses_it, map(zone_named, zone_names())))
    if not zones:
        raise InputError(f"there is no time zone {abbreviation}; give one such as Europe/Berlin")
    meanings = set()
    for zone in zones:
        readings = readings_unix_s(wall, zone) or [only_reading_unix_s(wall, zone)]
        if not (named := [s for s in readings if name_at(s, zone) == abbreviation]):
            raise InputError(
                f"on {wall:%Y-%m-%d}, clocks that use {abbreviation} are on "
                f"{name_at(readings[0], zone)}; give that, or a zone such as Europe/Berlin"
            )
        meanings.update(named)
    if len(meanings) > 1:
        raise InputError(
            f"{abbreviation} is the name of several time zones; give one such as America/Chicago, "
            "or an offset such as -06:00"
        )
    unix_s = meanings.pop()
    ahead = timedelta(seconds=round(wall.replace(tzinfo=UTC).timestamp() - unix_s))
    return datetime.fromtimestamp(unix_s, assumed if is_own else timezone(ahead, abbreviation))
