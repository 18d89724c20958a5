"""CSV as people and spreadsheets save it: any usual separator, a title above the header, empty
rows, any letter case in the header, and decimal commas."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from faultd.errors import InputError

_SEPARATORS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 50

_SPACERS = str.maketrans("\u2212", "-", " '\u00a0\u202f\u2019")  # as in 1 000 and 1'000
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 and 1.234
_NUMBER_BY_MARK = {
    ".": re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+|(?=,\d))(,\d*)?([eE][-+]?\d+)?"),
}


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # for every column, without surrounding space


@dataclass
class Table:
    source: str
    columns: tuple[str, ...]  # as `column_name` folds them
    titles: tuple[str, ...]  # as typed
    rows: list[Row]
    _marks: dict[str, set[str]] = field(default_factory=dict, repr=False)

    def error(self, row: Row, message: str) -> InputError:
        return InputError(f"{self.source}, line {row.line}: {message}")

    def number(self, row: Row, column: str) -> float | None:
        """A cell as a finite number, or None if it is empty or the column is absent."""
        if not (cell := row.cells.get(column)):
            return None
        text = cell.translate(_SPACERS)
        marks = [mark for mark, pattern in _NUMBER_BY_MARK.items() if pattern.fullmatch(text)]
        if _EITHER_MARK.fullmatch(text):
            marks = [self._decimal_mark(row, column, text)]
        if marks:
            thousands = "," if marks[0] == "." else "."
            value = float(text.replace(thousands, "").replace(",", "."))
            if math.isfinite(value):
                return value
        raise self.error(row, f"{column} should be a number, not {cell[:40]!r}")

    def _decimal_mark(self, row: Row, column: str, text: str) -> str:
        """Settle `1,234` by the other numbers in its column."""
        if column not in self._marks:
            cells = {other.cells[column].translate(_SPACERS) for other in self.rows}
            point, comma = (set(filter(p.fullmatch, cells)) for p in _NUMBER_BY_MARK.values())
            self._marks[column] = {
                m for m, only in ((".", point - comma), (",", comma - point)) if only
            }
        shown = self._marks[column]
        if len(shown) == 1:
            return next(iter(shown))
        if "." in text and not shown:
            return "."
        whole, fraction = re.split("[.,]", text)
        raise self.error(
            row,
            f"{column} {text!r} could be {whole}{fraction} or {whole}.{fraction}; "
            "save numbers with a decimal point and no thousands mark",
        )


def column_name(title: str) -> str:
    """`RTT (ms)` is `rtt_ms`."""
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


def has_header(text: str, is_header: Callable[[Sequence[str]], bool]) -> bool:
    return any(any(_header_rows(text, "", separator, is_header)) for separator in _SEPARATORS)


def read_table(
    text: str, source: str, is_header: Callable[[Sequence[str]], bool], wanted: str
) -> Table:
    """Read the rows under the first row whose column names satisfy `is_header`.

    `wanted` describes that header to someone whose file has none.
    """
    text = text.replace("\ufeff", "")  # each of several files that were joined may have one
    found = [
        (-len(cells), line, separator)
        for separator in _SEPARATORS
        for line, cells in islice(_header_rows(text, source, separator, is_header), 1)
    ]
    if not found:
        raise InputError(f"{source}: found no header row with {wanted}")
    _, header_line, separator = min(found)
    records = (record for record in _records(text, source, separator) if record[0] >= header_line)
    titles = next(records)[1]
    names = [column_name(title) for title in titles]
    kept = {name: position for position, name in enumerate(names) if name}
    for position, name in enumerate(names):
        if name and kept[name] != position:
            raise InputError(f"{source}, line {header_line}: two columns are called {name!r}")
    table = Table(source, tuple(kept), tuple(titles[position] for position in kept.values()), [])
    width = max(kept.values()) + 1
    # A letter, as in a header `a,b`, may as well be a name.
    words = {word.casefold() for word in (*titles, *names) if len(word) > 1}
    for line, cells in records:
        if cells == titles:  # files joined end to end repeat their header
            continue
        if len(shared := words.intersection(map(str.casefold, cells))) > 1:
            if list(map(column_name, cells)) == names:
                continue
            if is_header(list(map(column_name, shared))):
                problem = "a second header, with other columns; give each table a file of its own"
                raise InputError(f"{source}, line {line}: {problem}")
        cells += [""] * (width - len(cells))
        row = Row(line, {name: cells[position] for name, position in kept.items()})
        if any(cells[len(titles) :]):
            raise table.error(
                row, f"more cells than the header has; quote a cell that holds {separator!r}"
            )
        table.rows.append(row)
    return table


def _header_rows(
    text: str, source: str, separator: str, is_header: Callable[[Sequence[str]], bool]
) -> Iterator[tuple[int, list[str]]]:
    try:
        for line, cells in islice(
            _records(text[: 2**20], source, separator), _MOST_ROWS_ABOVE_HEADER
        ):
            if is_header([column_name(cell) for cell in cells]):
                yield line, cells
    except InputError:
        return  # quotes make no sense with the wrong separator


def _records(text: str, source: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line on which it starts."""
    # Strict, or a quote that is never closed would swallow the rest of the file in silence.
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as problem:
        raise InputError(
            f"{source}, line {line}: not valid CSV ({problem}); check the quotes in this row"
        ) from problem
