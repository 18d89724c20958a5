"""Times in a table's cells, as Unix seconds."""

import re
import warnings
from datetime import UTC, datetime

from dateutil import parser

from faultd.formats.tables import Row, Table

_UNIX_SECONDS = re.compile(r"[0-9]{6,11}(\.[0-9]+)?")
_NUMBER = re.compile(r"[-+]?[\d.,' \u00a0\u202f]+([eE][-+]?\d+)?")
_DATE_OF_NUMBERS = re.compile(r"(?<![\d./-])(\d{1,2})([./-])(\d{1,2})\2\d{2,4}\b")
_NO_DATE = datetime(1, 1, 1)
_DAY_NUMBER = re.compile(r"[45]\d{4}([.,]\d+)?")  # a spreadsheet's dates, from 2009 to 2064
_LATEST_S = 1e11  # the year 5138; a greater number counts milliseconds or less


class TimeColumn:
    """Unix time in any unit from seconds to nanoseconds, or a date in any usual spelling."""

    def __init__(self, table: Table, column: str) -> None:
        self._table, self._column = table, column
        self._known: dict[str, float] = {}
        self._orders: set[bool] | None = None
        cells = (row.cells.get(column) for row in table.rows)
        self._counts_days = all(map(_DAY_NUMBER.fullmatch, filter(None, cells)))
        self.assumed_utc = False

    def unix_s(self, row: Row) -> float | None:
        if not (cell := row.cells.get(self._column)):
            return None
        if _UNIX_SECONDS.fullmatch(cell):
            return float(cell)
        if cell not in self._known:
            self._known[cell] = self._read(row, cell)
        return self._known[cell]

    def _read(self, row: Row, cell: str) -> float:
        if _NUMBER.fullmatch(cell) and not _DATE_OF_NUMBERS.match(cell):
            if self._counts_days:
                raise self._table.error(
                    row,
                    f"{self._column} {cell!r} could be a spreadsheet's day number or seconds; "
                    "format the column as dates, or give Unix seconds",
                )
            if re.fullmatch(r"\d([.,]\d{1,6})?[eE]\+(09|1\d)", cell):
                raise self._table.error(
                    row,
                    f"{self._column} {cell!r} has lost digits; "
                    "format the column as a plain number and save it again",
                )
            number = self._table.number(row, self._column) or 0.0
            while number >= _LATEST_S:
                number /= 1000
            return number
        try:
            moment = datetime.fromisoformat(cell.upper())
        except ValueError:
            moment = self._spelt_date(row, cell)
        if moment.tzinfo is None:
            self.assumed_utc = True
            moment = moment.replace(tzinfo=UTC)
        return moment.timestamp()

    def _spelt_date(self, row: Row, cell: str) -> datetime:
        day_first = self._is_day_first(row, cell)
        try:
            # dateutil only warns of a zone that it does not know.
            with warnings.catch_warnings(action="error"):
                moment = parser.parse(cell[:100], default=_NO_DATE, dayfirst=day_first)
            if moment.year != _NO_DATE.year:
                moment.utcoffset()  # raises if it is a day or more
                return moment
        except (ValueError, ArithmeticError, Warning):
            pass
        raise self._table.error(
            row,
            f"{self._column} should be Unix seconds or a date such as 2026-01-31T14:05:00Z, "
            f"not {cell[:40]!r}",
        )

    def _is_day_first(self, row: Row, cell: str) -> bool:
        """Settle 01/02/2026 by the other dates in its column."""
        if not (date := _DATE_OF_NUMBERS.search(cell)):
            return False
        first, second = int(date[1]), int(date[3])
        if max(first, second) > 12 or first == second or date[2] == ".":
            return second <= 12
        if self._orders is None:
            dates = (_DATE_OF_NUMBERS.search(r.cells[self._column]) for r in self._table.rows)
            pairs = {(int(other[1]), int(other[3])) for other in dates if other}
            self._orders = {a > 12 for a, b in pairs if max(a, b) > 12}
        if len(self._orders) != 1:
            raise self._table.error(
                row,
                f"{self._column} {cell[:40]!r} could have the day or the month first; "
                "write dates as 2026-01-31 14:05:00",
            )
        return True in self._orders
