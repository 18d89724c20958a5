"""Text for a person at a terminal."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Users' text with line breaks and escape sequences spelt out, so that it stays text."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def table(rows: Sequence[Sequence[str]], indent: str = "") -> str:
    """Rows in aligned columns."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)) for row in cells)
    return "\n".join(indent + line.rstrip() for line in lines)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
