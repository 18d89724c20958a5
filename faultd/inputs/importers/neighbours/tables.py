"""Tables that routers print, whose cells may be empty, hold spaces, or overrun their columns."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from faultd.inputs.importers.neighbours.records import Record, squeezed

_WORD = re.compile(r"[^\s|]+")
_PORT = re.compile(r"[A-Z][A-Za-z]{1,22} ?\d")
_MOST_WORDS_IN_A_TITLE = 3
_LONGEST_LINE = 1000
_PAGER_SPACES = 8  # at least, before a header that was on the line of its prompt
_SLACK = 2  # a cell may start this much left of its title


class Column(NamedTuple):
    title: str  # squeezed
    start: int


class Row(NamedTuple):
    text: str
    cells: Record | None  # None if it does not fit the columns
    is_cut: bool = False  # whether its first cell fills the column


def columns_of(line: str, titles: Collection[str]) -> list[Column]:
    """One space may part two titles as well as two words of one, so known titles decide."""
    line = line.lstrip() if line.startswith(" " * _PAGER_SPACES) else line
    words, columns = list(_WORD.finditer(line[:_LONGEST_LINE].expandtabs())), []
    while words:
        for count in range(min(_MOST_WORDS_IN_A_TITLE, len(words)), 0, -1):
            text = words[0].string[words[0].start() : words[count - 1].end()]
            if count == 1 or (squeezed(text) in titles and not re.search(r"  |\|", text)):
                columns.append(Column(squeezed(text), words[0].start()))
                del words[:count]
                break
    return columns


def rows_under(
    header: str, lines: Sequence[str], columns: Sequence[Column], fits: Callable[[Record], bool]
) -> Iterator[Row]:
    wrapped = ""  # a first cell that was too long to share its line
    for line in (line[:_LONGEST_LINE].rstrip() for line in lines):
        if not re.search(r"\w", line):
            continue
        if len(words := line.split()) == 1:
            wrapped = words[0]
            continue
        # A pager's prompt leaves spaces before the line that it was on.
        indent, margin = len(line) - len(line.lstrip()), columns[0].start
        start = columns[bool(wrapped)].start
        is_moved = indent > start + _SLACK
        row = Row(line.strip(), None)
        for text in [" " * start + line.lstrip()] * is_moved + [line]:
            cells = _cells(text, header, columns)
            is_cut = len(cells[0]) >= columns[1].start - margin
            is_cut &= text.expandtabs()[margin:].startswith("".join(cells[:2]))
            cells[0] = cells[0] or wrapped
            if fits(record := {c.title: [cell] for c, cell in zip(columns, cells, strict=True)}):
                row = Row(line.strip(), record, is_cut)
                break
        wrapped = ""
        yield row


def _cells(line: str, header: str, columns: Sequence[Column]) -> list[str]:
    for separator in ("|", "\t", " "):
        cells = [cell.strip() for cell in line.strip(" |").split(separator)]
        if len(cells) == len(columns) and (separator != " " or "  " not in header.strip()):
            return cells
    line, cells = line.expandtabs(), [""] * len(columns)
    starts = [column.start for column in columns] + [2 * _LONGEST_LINE]
    place, shift, has_overrun = 0, 0, False
    for word in _WORD.finditer(line):
        text = word[0]
        if has_overrun:  # and pushed the rest of the row to the right
            place += 1
            shift = word.start() - starts[place]
        is_apart = line.endswith("  ", 0, word.start()) or _PORT.match(line, word.start())
        while word.start() - shift + _SLACK * bool(is_apart) >= starts[place + 1]:
            place += 1
        edge = starts[place + 1] + shift - word.start()
        if 0 < edge < len(text) and _PORT.match(line, word.start() + edge):
            cells[place] += f" {text[:edge]}"  # Cisco cuts a cell to its column, with no gap after
            place, text, edge = place + 1, text[edge:], len(text)
        cells[place] += f" {text}"
        has_overrun = edge < len(text) and place + 1 < len(columns)
    *spilt, last = cells[-1].split() or [""]
    if spilt and line.endswith(cells[-2][-1:] + cells[-1]) and columns[-2].title == "portinfo":
        cells[-2:] = " ".join([cells[-2], *spilt]), last  # after a long description, on Junos
    return [cell.strip() for cell in cells]
