"""What stands before a message: who logged it, and when.

Few routers keep to RFC 3164 or 5424, and a relay puts a header of its own before theirs. So a
header is read by its time stamps, and the last one, which is the router's own, counts most.
"""

import contextlib
import re
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = r"\d?\d:\d\d:\d\d(?:[.,]\d{1,9})?"
STAMP = re.compile(
    r"\b(?=\d|(?ai:[adfjmnos]))(?:"  # spares most places a try at each form
    rf"(?<!:)(?P<iso>\d{{4}}[-/]\d\d[-/]\d\d[T ]{_CLOCK}(?:Z|[-+]\d\d:?\d\d)?)"
    rf"|(?:(?P<year_before>20\d\d) )?(?P<month>(?ai:{'|'.join(_MONTHS)})) {{1,2}}(?P<day>\d\d?) "
    rf"(?:(?P<year>\d{{4}}) )?(?P<clock>{_CLOCK})(?: (?P<year_after>20\d\d)(?= ))?"
    r"|(?<!:)(?:\d\d:\d\d:\d\d|\d{1,3}[ywd]\d\d?[wdh])(?=: ))"  # IOS's time since it started
)
_UTC = re.compile(r" (?:UTC|GMT)\b(?![-.])")
# Syslog's host follows the stamp. A word with a colon or a bracket is a zone or a program.
_HOST_AFTER = re.compile(
    r"(?: (?:UTC|GMT))? +(?!\d+ )(\w[\w.-]{0,254}|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]+)(?: |$)"
)
# Cisco's comes before it, between counters, or before IOS XR's name of the card.
_HOST_BEFORE = re.compile(
    r"(?:^|[> ]\d*: |^\d*: |>| - )(?!\d+[: ])(\w[\w.-]{0,254})"
    r"(?:: (?:\d+: )?|:? (?:\w+/)+\w+:)[*.]?$"
)
# Someone typed a message's words as a user name or in a command, and that was logged.
_ANOTHER_MESSAGE = re.compile(
    r"%[\w-]+-\d-\w+ ?:|\[junos@|\]: (?!Instance )[A-Za-z_]+:? [A-Za-z'\"]"
)
_CLOCKS_DIFFER_S = 2 * 86400  # a date that is later than this is last year's


class Header(NamedTuple):
    host: str | None
    stamp: re.Match[str] | None


def read_header(text: str) -> Header | None:
    """None if the text is no header, but another message that goes on to quote ours."""
    if _ANOTHER_MESSAGE.search(text):
        return None
    stamps = list(STAMP.finditer(text))
    if not stamps:
        host = _HOST_BEFORE.search(text)
        return Header(host[1] if host and host.start(1) else None, None)
    host = _HOST_AFTER.match(text, stamps[-1].end())
    host = host or _HOST_BEFORE.search(text, 0, stamps[-1].start())
    for earlier in reversed(stamps[:-1]):
        host = host or _HOST_AFTER.match(text, earlier.end())
    dated = [stamp for stamp in stamps if stamp["iso"] or stamp["month"]]
    # A relay's stamp with a year and a zone says more than the router's without them.
    best = next((stamp for stamp in reversed(dated) if stamp["iso"]), dated[-1] if dated else None)
    return Header(host[1] if host else None, best)


class Calendar:
    """Supplies the year and the zone that most stamps lack, and remembers that it had to."""

    def __init__(self, now_s: float, zone: tzinfo | None) -> None:
        self.now_s, self._zone = now_s, zone
        self.assumed_utc = self.assumed_year = False

    def unix_s(self, stamp: re.Match[str]) -> float | None:
        """None for a date that does not exist, or has not come yet."""
        for spelt in self._readings(stamp):
            with contextlib.suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(spelt)
                if moment.tzinfo is None:
                    zone = UTC if _UTC.match(stamp.string, stamp.end()) else self._zone
                    self.assumed_utc |= zone is None
                    moment = moment.replace(tzinfo=zone or UTC)
                if 0 <= (time_s := moment.timestamp()) <= self.now_s + _CLOCKS_DIFFER_S:
                    return time_s
        return None

    def _readings(self, stamp: re.Match[str]) -> list[str]:
        """As RFC 3339, the latest first."""
        if stamp["iso"]:
            return [stamp["iso"].replace("/", "-")]
        given = stamp["year"] or stamp["year_before"] or stamp["year_after"]
        self.assumed_year |= not given
        month, clock = _MONTHS.index(stamp["month"].casefold()) + 1, stamp["clock"]
        rest = f"{month:02}-{stamp['day']:0>2}T{'0' if clock[1] == ':' else ''}{clock}"
        if given:
            return [f"{given}-{rest}"]
        year = datetime.fromtimestamp(self.now_s + _CLOCKS_DIFFER_S, UTC).year
        return [f"{year}-{rest}", f"{year - 1}-{rest}"]
