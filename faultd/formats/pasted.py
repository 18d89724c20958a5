"""Text that was copied from a terminal, a session's log or a web page."""

import json
import re
from collections.abc import Iterator
from typing import Any

from faultd.errors import InputError

_ESCAPE = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]|\x1b[=>]")
_PAGER = re.compile(
    r"(?:<?-{2,4} ?\(?more(?: \d{1,3}%)?\)? ?-{2,4}>?|\(END\))(?:[ \x08]*\x08)?", re.IGNORECASE
)
CLOCK = r"(?<![:\d])\d?\d:\d\d:\d\d"
_DATE = r"(?:[A-Z][a-z]{2} {1,2}){1,2}\d\d? |\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T_]"
# A space must follow a bare one, so a table's first column and a MAC address are none.
_STAMP = (
    rf"(?:\[[\w ./-]{{0,30}}{CLOCK}[\w .,:+-]{{0,20}}\]:?|(?:{_DATE})?{CLOCK}(?:\.\d+)?"
    r"(?:Z|[-+]\d\d:?\d\d| [AP]M| UTC)?:?(?= |$))"
)
_STAMPED_LINES = re.compile(rf"^{_STAMP}.*\n+{_STAMP}", re.MULTILINE)
_JSON_OPENING = re.compile(r'^[ \t]*+(?=\{\s*+["}]|\[\s*+[\[{\]])', re.MULTILINE)


def as_it_looks(text: str) -> str:
    """Without colours, and with plain spaces for no-break ones."""
    return _ESCAPE.sub("", text).replace("\u00a0", " ")


def without_terminal_marks(text: str) -> str:
    """As it looks, and without a pager's prompts and the keys that rub those out."""
    return _PAGER.sub("", as_it_looks(text)).replace("\x08", "")


def without_time_stamps(text: str) -> str:
    """Those that a terminal's log puts before each line. The lines keep their indents."""
    if not _STAMPED_LINES.search(text):
        return text
    gap = min(map(len, re.findall(rf"(?m)^(?>{_STAMP})( *)\S", text)), default=0)
    return re.sub(rf"(?m)^{_STAMP} {{0,{gap}}}", "", text)


def has_json(text: str) -> bool:
    return bool(_JSON_OPENING.search(text))


def json_values(text: str, source: str) -> Iterator[Any]:
    """Each JSON object or array that starts a line, with prompts and commands between them."""
    position = 0
    while opening := _JSON_OPENING.search(text, position):
        value, position = json_at(text, opening.end(), source)
        yield value


def json_at(text: str, position: int, source: str) -> tuple[Any, int]:
    """The value that starts there, and where it ends."""
    try:
        return json.JSONDecoder().raw_decode(text, position)
    except RecursionError:
        raise InputError(f"{source}: the JSON is nested too deeply") from None
    except ValueError as problem:
        raise InputError(f"{source}: the JSON is cut short or broken: {problem}") from problem
