"""Time stamps as routers and collectors write them, and the moments that they mean."""

import contextlib
import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMES_BY_OFFSET_H = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "MDT", -5: "EST CDT", -4: "EDT",
    -3: "BRT ADT", 0: "UTC GMT WET Z", 1: "CET MET MEZ BST WEST WAT",
    2: "CEST MEST MESZ EET SAST CAT", 3: "EEST MSK EAT", 7: "WIB ICT", 8: "SGT HKT AWST",
    9: "JST KST", 9.5: "ACST", 10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
}  # fmt: skip
_ZONES = {
    name: timezone(timedelta(hours=hours))
    for hours, names in _NAMES_BY_OFFSET_H.items()
    for name in names.split()
}
_AMBIGUOUS = ("CST", "IST", "AST")  # Chicago or China; India, Ireland or Israel; and so on
_CLOCKS_DIFFER_S = 2 * 86400  # a date that is later than this is last year's

_NAMES = "|".join((*_ZONES, *_AMBIGUOUS))
_ZONE = (
    r"(?:(?: ?(?:UTC|GMT))? ?(?P<sign>[-+])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?"
    # Syslog's host stands here too, and may be called WEST. Then no colon or other host follows.
    r"| ?(?P<zone>Z|UTC|GMT"
    rf"|(?(weekday)[A-Z]{{2,5}}(?= )|(?!))|(?(month)[A-Z]{{2,7}}(?= ?:)|(?!))"
    # Cisco prints whatever the zone was called, before the message or IOS XR's program.
    r"|(?(month)[A-Za-z][\w/]{1,31}(?= ?: (?:\w+\[\d+\]: )?$)|(?!))"
    rf"|(?(is_rfc3339)(?!)|(?:{_NAMES})(?(month)(?= +(?![A-Z]+ )[\w.-]+ )))))(?![\w.-])"
)
STAMP = re.compile(
    r"\b(?=\d|(?ai:[adfjmnostw]))(?:(?:"  # spares most places a try at each form
    r"(?:(?P<weekday>[MTWFS][a-z]{2}) )?(?<!:)(?P<date>\d{4}[-/]\d\d[-/]\d\d)"
    r"(?:(?P<is_rfc3339>T)| )"
    r"|(?<![:.])(?P<year_last>\d\d?[-/.]\d\d?[-/.]\d{4}),?[ \t]"
    rf"|(?:(?P<year_before>20\d\d) )?(?P<month>(?ai:{'|'.join(_MONTHS)})) {{1,2}}(?P<day>\d\d?) "
    r"(?:(?P<year>\d{4}) )?)"
    rf"(?P<clock>\d?\d:\d\d:\d\d(?:[.,]\d{{1,9}}(?![\d.]))?)"
    # A host may be called PM too, and then a program follows it, or the message.
    r"(?: (?P<half>[AP]M)(?=[:,;|\"\t]| +[-+\w][\w.:-]*(?<!:)\s))?"
    rf"(?:{_ZONE})?"
    r"(?(month)(?: (?P<year_after>20\d\d)(?= ))?)"
    r"|(?<!:)(?:\d\d:\d\d:\d\d|\d{1,3}[ywd]\d\d?[wdh])(?=: ))"  # IOS's time since it started
)


def most_telling(stamps: list[re.Match[str]]) -> re.Match[str] | None:
    """The router's own, which is the last, unless a relay's says more. IOS stars a free clock."""
    if len(stamps) == 1:
        return stamps[0] if stamps[0]["clock"] else None

    def worth(stamp: re.Match[str]) -> tuple[bool, ...]:
        is_set = not stamp.string.endswith("*", 0, stamp.start())
        has_zone = bool(stamp["sign"] or (stamp["zone"] or "").upper() in _ZONES)
        is_dated, is_clear = bool(stamp["date"]), not has_two_readings(stamp)
        return is_clear, has_zone and is_dated, has_zone and is_set, is_dated

    return max((stamp for stamp in reversed(stamps) if stamp["clock"]), key=worth, default=None)


def has_two_readings(stamp: re.Match[str]) -> bool:
    return bool(stamp["year_last"]) and len(_either_way(stamp["year_last"])) > 1


def _either_way(date: str) -> list[str]:
    """As RFC 3339. Nothing says whether the day or the month comes first."""
    one, other, year = map(int, re.split("[-/.]", date))
    return [f"{year}-{m:02}-{d:02}" for m, d in {(one, other), (other, one)} if m <= 12]


class Calendar:
    """Supplies the year and the zone that most stamps lack, and remembers that it had to."""

    def __init__(self, now_s: float, zone: tzinfo | None) -> None:
        self.now_s, self._zone = now_s, zone
        self.assumed_utc = self.assumed_year = False
        self.unknown_zone: str | None = None

    def unix_s(self, stamp: re.Match[str]) -> float | None:
        """None for a date that does not exist, or has not come yet."""
        for day in self._days(stamp):
            with contextlib.suppress(ValueError, OverflowError):
                clock = stamp["clock"]
                moment = datetime.fromisoformat(f"{day}T{'0' * (clock[1] == ':')}{clock}")
                if stamp["half"] and moment.hour <= 12:
                    moment = moment.replace(hour=moment.hour % 12 + 12 * (stamp["half"] == "PM"))
                time_s = self._in_its_zone(moment, stamp).timestamp()
                if 0 <= time_s <= self.now_s + _CLOCKS_DIFFER_S:
                    return time_s
        return None

    def _in_its_zone(self, moment: datetime, stamp: re.Match[str]) -> datetime:
        if stamp["sign"]:
            offset = timedelta(hours=int(stamp["hours"]), minutes=int(stamp["minutes"] or 0))
            return moment.replace(tzinfo=timezone(-offset if stamp["sign"] == "-" else offset))
        name = (stamp["zone"] or "").upper()
        if name and self._zone and moment.replace(tzinfo=self._zone).tzname() == name:
            return moment.replace(tzinfo=self._zone)  # PST is Manila's too
        if not (zone := _ZONES.get(name) or self._zone):
            self.unknown_zone = stamp["zone"] or self.unknown_zone
            self.assumed_utc |= not name
        return moment.replace(tzinfo=zone or UTC)

    def _days(self, stamp: re.Match[str]) -> list[str]:
        """As RFC 3339, the latest first."""
        if stamp["date"]:
            return [stamp["date"].replace("/", "-")]
        if stamp["year_last"]:
            return _either_way(stamp["year_last"])
        rest = f"{_MONTHS.index(stamp['month'].casefold()) + 1:02}-{stamp['day']:0>2}"
        if given := stamp["year"] or stamp["year_before"] or stamp["year_after"]:
            return [f"{given}-{rest}"]
        self.assumed_year = True
        year = datetime.fromtimestamp(self.now_s + _CLOCKS_DIFFER_S, UTC).year
        return [f"{year}-{rest}", f"{year - 1}-{rest}"]
