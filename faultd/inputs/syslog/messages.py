"""One line of a log, as a change to a port or an adjacency."""

import re
from typing import NamedTuple

from faultd.inputs.syslog.header import Header, read_header
from faultd.inputs.syslog.vendors import FORMS

MAX_LINE_LENGTH = 8192  # rsyslog's own limit; the rest of a longer line is not read
_MAX_HEADER_LENGTH = 500

_TAG = re.compile(f"(?:{'|'.join(dict.fromkeys(form.tag for form in FORMS))})(?= ?:| \\[)")
_FORMS = [(re.compile(rf"{form.tag} ?:? +{form.text}"), form.state) for form in FORMS]
# What a terminal or a pager leaves in a pasted log.
_DEBRIS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|<?--+ ?\(?[Mm]ore[ 0-9%]{0,6}\)? ?--+>?")
_UP, _DOWN = ("up", "full"), ("down", "deleted", "shut")


class Change(NamedTuple):
    header: Header
    tag: str
    port: str | None
    address: str | None
    neighbor: str | None
    up: bool
    admin: bool
    text: str


def _is_up(state: str, was: str) -> bool | None:
    """None for a step on the way. A fall to Init means that the neighbour no longer hears us."""
    if state in _DOWN or (state.startswith("init") and was in _UP):
        return False
    return True if state in _UP else None


def _plain(line: str) -> str:
    if "ore" in line or not line.isprintable():
        line = _DEBRIS.sub("", line)
    if not line.isprintable():
        line = "".join(character if character.isprintable() else " " for character in line)
    return line.strip()


def read_change(line: str) -> Change | None:
    """None for a line that tells of anything else."""
    if not _TAG.search(line, 0, MAX_LINE_LENGTH):
        return None
    line = _plain(line[:MAX_LINE_LENGTH])
    if not (tag := _TAG.search(line)) or tag.start() > _MAX_HEADER_LENGTH:
        return None
    for pattern, fixed_state in _FORMS:
        if found := pattern.match(line, tag.start()):
            said = found.groupdict()
            state = fixed_state or said["state"].lower()
            up = _is_up(state, (said.get("was") or "").lower())
            if up is None or (header := read_header(line[: tag.start()])) is None:
                return None
            admin = not up and (state == "shut" or bool(said.get("admin")))
            subject = said.get("port"), said.get("address"), said.get("neighbor")
            return Change(header, tag[0], *subject, up, admin, line[tag.start() :])
    return None
