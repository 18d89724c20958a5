"""One line of a log, as a change to a port, an adjacency or a session."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from faultd.formats.pasted import without_terminal_marks
from faultd.inputs.syslog.forms import FORMS, Form
from faultd.inputs.syslog.header import Header, read_header

MAX_LINE_LENGTH = 8192  # rsyslog's own limit; the rest of a longer line is not read
_MAX_HEADER_LENGTH = 500

_TAG = re.compile(f"(?:{'|'.join(dict.fromkeys(form.tag for form in FORMS))})(?=[ :])")
_FORMS = [(re.compile(rf"{form.tag} ?:? +{form.text}"), form) for form in FORMS]
_UP = ("up", "full", "established")
_SHUT = ("shut", "admindown")
_DOWN = ("down", "deleted", "lowerlayerdown", "notpresent", *_SHUT)
_DEFAULT_VRFS = ("default", "master")

Cause = Literal["shut", "link", "other"]
# Why a session fell; the first that fits. NX-OS gives "other configuration change" also for a
# lost carrier, and BFD is "administratively" down whenever its client leaves, so neither is
# "shut", which would silence the port's own report.
_CAUSES: dict[Cause, re.Pattern[str]] = {
    "shut": re.compile(
        r"admin|user (?:reset|clear)|cleared|(?:de|un)-?configured|(?:neighbor|peer) deleted", re.I
    ),
    "link": re.compile(r"interface (?:down|flap|change)|hold ?tim|expir|bfd|echo|timeout", re.I),
    "other": re.compile(
        r"config|change|prefix|closed|closing|capabilit|family|peer-group|collision|rejected|"
        r"signal|n\w*bo?r.?down|removed|(?:update|open|header) (?:message )?error|malformed",
        re.I,
    ),
}


class Change(NamedTuple):
    header: Header
    tag: str
    port: str | None
    address: str | None
    neighbor: str | None
    up: bool
    admin: bool
    text: str
    protocol: str | None = None  # of a session
    cause: Cause | None = None  # of its fall, if this message gives one


def read_change(line: str) -> Change | None:
    """None for a line that tells of anything else."""
    if not _TAG.search(line, 0, MAX_LINE_LENGTH):
        return None
    line = _plain(line[:MAX_LINE_LENGTH])
    if not (tag := _TAG.search(line)) or tag.start() > _MAX_HEADER_LENGTH:
        return None
    for pattern, form in _forms_of(tag[0]):
        if found := pattern.match(line, tag.start()):
            return _change(tag[0], form, found)
    return None


@lru_cache(1024)
def _forms_of(tag: str) -> list[tuple[re.Pattern[str], Form]]:
    return [(pattern, form) for pattern, form in _FORMS if re.fullmatch(form.tag, tag)]


def _change(tag: str, form: Form, found: re.Match[str]) -> Change | None:
    said, line = found.groupdict(), found.string
    state, was = form.state or said["state"].lower(), (said.get("was") or "").lower()
    up = _is_up(state, was, form)
    if up is None or (header := read_header(line[: found.start()])) is None:
        return None
    port, neighbor = said.get("port"), said.get("neighbor")
    if (said.get("vrf") or "default").lower() not in _DEFAULT_VRFS:
        neighbor = None  # another VRF may use a link's address again
        if not port:
            return None
    change = Change(
        header, tag, port, said.get("address"), neighbor, up, False, line[found.start() :]
    )
    if form.protocol:
        cause = None if up else _cause(state + line[found.end() :], form)
        return change._replace(protocol=form.protocol, cause=cause)
    return change._replace(admin=not up and (state in _SHUT or bool(said.get("admin"))))


def _is_up(state: str, was: str, form: Form) -> bool | None:
    """None for a step on the way. A fall to Init means that the neighbour no longer hears us."""
    if state in _UP:
        return True
    if form.protocol and was:
        return False if was in _UP else None
    return False if state in _DOWN or (state.startswith("init") and was in _UP) else None


def _cause(reason: str, form: Form) -> Cause | None:
    cause = next((cause for cause, words in _CAUSES.items() if words.search(reason)), None)
    if form.protocol == "bfd" and (cause == "shut" or reason.startswith("adm")):
        return "other"
    return cause


def _plain(line: str) -> str:
    if "ore" in line or not line.isprintable():
        line = without_terminal_marks(line)
    if not line.isprintable():
        line = "".join(character if character.isprintable() else " " for character in line)
    return line.strip()
