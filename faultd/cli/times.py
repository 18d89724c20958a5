"""Times and durations as an operator types and reads them. Without a zone, a time is local."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta

from faultd.errors import InputError

_UNITS_S = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_UNIT = "weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[wdhms]"
_PART = rf"(\d{{1,9}}(?:[.,]\d+)?)\s*({_UNIT})\s*"


def duration_s(text: str, flag: str) -> float:
    words = text.strip().lower()[:100]
    if not re.fullmatch(f"(?:{_PART})+", words):
        raise InputError(f"{flag}: {text[:40]!r} should have its unit, as 90m, 1h30m or 7d have")
    parts = re.findall(_PART, words)
    return sum(float(count.replace(",", ".")) * _UNITS_S[unit[0]] for count, unit in parts)


def unix_s(text: str, flag: str, after_unix_s: float) -> float:
    """A time of day alone is the next one after `after_unix_s`."""
    words = re.sub(r"\s*(UTC|GMT|Z)$", "Z", text.strip().upper())
    words = re.sub(r"(?<![\d:+-])(\d:\d\d)", r"0\1", words)
    if re.fullmatch(r"\d{9,11}(\.\d+)?", words):
        return float(words)
    with suppress(ValueError, OverflowError):
        if not re.match(r"\d\d:", words):
            return datetime.fromisoformat(words).timestamp()
        of_day = time.fromisoformat(words)
        moment = datetime.combine(datetime.fromtimestamp(after_unix_s, of_day.tzinfo), of_day)
        return (moment + timedelta(days=moment.timestamp() <= after_unix_s)).timestamp()
    raise InputError(
        f"{flag}: {text[:40]!r} should be such as 2026-01-31, '2026-01-31 22:00', "
        "2026-01-31T22:00Z or 22:00"
    )


def month(text: str, flag: str) -> tuple[float, float]:
    try:
        first = datetime.strptime(text.strip(), "%Y-%m")
        return first.timestamp(), (first + timedelta(days=31)).replace(day=1).timestamp()
    except (ValueError, OverflowError):
        raise InputError(f"{flag}: {text[:40]!r} should be such as 2026-01") from None


def local(unix_s: float) -> str:
    return f"{datetime.fromtimestamp(unix_s).astimezone():%Y-%m-%d %H:%M:%S %Z}"
