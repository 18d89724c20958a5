"""Wall-clock times in a named zone, and the days on which a maintenance window recurs."""

import re
from calendar import monthrange
from collections.abc import Callable
from datetime import UTC, date, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from faultd.errors import InputError, did_you_mean

Rule = Callable[[date, date], bool]  # of a day, and the day from which the series runs

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_ORDINALS = ("first", "second", "third", "fourth", "1st", "2nd", "3rd", "4th")
_SYNONYMS = {"week": "1 weeks", "weekday": "mon-fri", "weekdays": "mon-fri"}


@cache
def zone_names() -> dict[str, str]:
    """By their lower case. `localtime` would mean another zone on each host."""
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def zone_named(name: str) -> ZoneInfo:
    if (known := zone_names().get(name.strip().lower())) is None:
        hint = did_you_mean(name, zone_names().values()) or "; give one such as Europe/Berlin"
        raise InputError(f"there is no time zone {name[:60]!r}{hint}")
    return ZoneInfo(known)


def readings_unix_s(wall: datetime, zone: tzinfo | None) -> list[float]:
    """When the zone's clocks show it: once, twice or never. Without a zone, the host's clocks."""
    both = {wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)}
    return sorted(s for s in both if datetime.fromtimestamp(s, zone).replace(tzinfo=None) == wall)


def only_reading_unix_s(wall: datetime, zone: tzinfo | None) -> float:
    readings = readings_unix_s(wall, zone)
    day = f"on {wall:%Y-%m-%d} in {zone or 'your time zone'}"
    if not readings:
        raise InputError(f"{wall:%H:%M} does not exist {day}, because the clocks go forward")
    if len(readings) > 1:
        either = " or ".join(f"{datetime.fromtimestamp(s, UTC):%Y-%m-%d %H:%M}" for s in readings)
        raise InputError(
            f"{wall:%H:%M} comes twice {day}, because the clocks go back; give it in UTC, "
            f"as {either}"
        )
    return readings[0]


def rule_of(every: str) -> Rule:
    """From words such as `day`, `sun`, `mon-fri`, `2 weeks`, `month` or `last fri`."""
    words = " ".join(every.lower().split())
    words = _SYNONYMS.get(words, words)
    if words == "day":
        return lambda day, first: True
    if words == "month":  # the 31st is the last day of a shorter month
        return lambda day, first: day.day == min(first.day, _days_in_month(day))
    if weeks := re.fullmatch(r"([1-9]|[1-4]\d|5[0-2]) ?weeks?", words):
        return lambda day, first: (day - first).days % (7 * int(weeks[1])) == 0
    ordinal, _, rest = words.partition(" ")
    is_monthly = ordinal in (*_ORDINALS, "last")
    if not (weekdays := _weekdays(rest if is_monthly else words)):
        raise InputError(
            f"{every[:40]!r} should be such as day, sun, mon-fri, 'tue,thu', '2 weeks', month, "
            "'second tue' or 'last fri'"
        )
    if ordinal == "last":
        return lambda day, first: day.weekday() in weekdays and day.day + 7 > _days_in_month(day)
    if is_monthly:
        week = _ORDINALS.index(ordinal) % 4
        return lambda day, first: day.weekday() in weekdays and (day.day - 1) // 7 == week
    return lambda day, first: day.weekday() in weekdays


def _weekdays(words: str) -> set[int]:
    """Empty unless all of the words are days, or ranges of them."""
    chosen: set[int] = set()
    for part in re.split(" and |[, ]+", re.sub(" ?- ?| to ", "-", words)):
        ends = [n for name in part.split("-") if (n := _weekday(name)) is not None]
        if len(ends) != part.count("-") + 1 or len(ends) > 2:
            return set()
        chosen |= {(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)}
    return chosen


def _weekday(name: str) -> int | None:
    named = (n for n, day in enumerate(_WEEKDAYS) if len(name) > 2 and f"{day}s".startswith(name))
    return next(named, None)


def _days_in_month(day: date) -> int:
    return monthrange(day.year, day.month)[1]
