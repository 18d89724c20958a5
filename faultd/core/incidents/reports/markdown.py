"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

# An underscore within a word is no mark-up, and is common in names.
_MARK_UP = re.compile(r"[\\`*\[\]<>|~&#$!]|(?<![^\W_])_|_(?![^\W_])")


def escaped(text: str) -> str:
    """On one line, and without the escape sequences that a terminal would obey."""
    return _MARK_UP.sub(r"\\\g<0>", one_line(text))


def one_line(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(text.split()))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([escaped(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def moment(unix_s: float) -> str:
    return f"{datetime.fromtimestamp(unix_s, UTC):%Y-%m-%d %H:%M:%S} UTC"
