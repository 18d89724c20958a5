"""What stands before a message: who logged it, and when.

Few routers keep to RFC 3164 or 5424, and a relay or collector puts a header of its own before
theirs. So a header is cut at its time stamps, and the words nearest the message count most.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from faultd.inputs.syslog.stamps import STAMP, most_telling
from faultd.topology.spelling import as_address

_SEVERITY = (
    "emerg(?:ency)?|alert|crit(?:ical)?|err(?:or)?|warn(?:ing)?|notice|info(?:rmational)?|debug"
)
_FACILITY = r"local[0-7]|kern(?:el)?|user|daemon|auth(?:priv)?|system\d?|syslog|cron|mail"
# As a collector spells them out: `Local7.Error`, `<daemon.info>`, `local7 err` or `[NOTICE]`.
_PRIORITY = re.compile(
    rf"<\d{{1,3}}>|[<\[]?(?:(?:(?:{_FACILITY})[.:])?(?:{_SEVERITY})(?:[.:](?:{_FACILITY}))?"
    r"|local[0-7]|daemon)[>\]]?",
    re.IGNORECASE,
)
_WORD = re.compile(r"<\d{1,3}>|[^\s,;|\"]+")
_HOST = re.compile(r"(?!\d+$)\w[\w.-]{0,254}")
_RFC_5424 = re.compile(r"(?:<\d{1,3}>)?1 \d{4}-")  # whose fields have fixed places
_COUNTER = re.compile(r"\d*:")
_CARD = re.compile(r"(?:\w+/)+\w+:")  # IOS XR's, as in RP/0/RP0/CPU0:
_RELAYED_FOR = re.compile(r"(?:Original Address=|[Ff]orwarded from )([\w.:-]{1,254}\w)")
# Of a collector that writes JSON or logfmt.
_KEY = re.compile(r'"[\w@.-]{1,64}" ?:')
_HOST_FIELD = re.compile(r'\b_?host(?:name)?(?:" ?: ?|=)"?([\w.:-]{1,254}\w)', re.IGNORECASE)
# Someone typed a message's words as a user name or in a command, and that was logged.
_ANOTHER_MESSAGE = re.compile(
    r"%[\w-]+-\d-\w+ ?:|\[junos@|\]: (?!Instance )[A-Za-z_]+:? [A-Za-z'\"]"
)


class Header(NamedTuple):
    host: str | None
    stamp: re.Match[str] | None


def read_header(text: str) -> Header | None:
    """None if the text is no header, but another message that goes on to quote ours."""
    if _ANOTHER_MESSAGE.search(text):
        return None
    stamps = list(STAMP.finditer(text))
    return Header(next(filter(None, _hosts(text, stamps)), None), most_telling(stamps))


def rival_of(header: Header) -> str | None:
    """Another word that may as well name the router. A collector's columns come in any order, and
    nothing tells a protocol or a zone from a host's name."""
    if not header.stamp or _RFC_5424.match(text := header.stamp.string):
        return None
    before, *parts = _parts(text, list(STAMP.finditer(text)))
    for words in parts:
        if header.host and _syslog_host(words) == header.host:
            bare = takewhile(lambda word: not word.endswith(":"), words[1:])
            addresses = () if as_address(header.host) else filter(as_address, before)
            others = (*filter(_as_host, bare), *addresses)
            return next((word for word in others if word != header.host), None)
    return None


def _parts(text: str, stamps: list[re.Match[str]]) -> list[list[str]]:
    edges = [0, *(edge for stamp in stamps for edge in stamp.span()), len(text)]
    return [_words(text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _hosts(text: str, stamps: list[re.Match[str]]) -> Iterator[str | None]:
    """The words that may name the router, the surest first."""
    parts = _parts(text, stamps)
    yield _origin(parts[-1], needs_counter=True)
    # FRR dates its lines too, and the word before that date is a program's name.
    if stamps and not stamps[-1]["date"] and not _syslog_host(parts[-1]):
        yield _origin(parts[-2], needs_counter=False)
    if relayed := _RELAYED_FOR.search(text):
        yield relayed[1]
    yield from map(_syslog_host, reversed(parts[1:]))
    if field := _HOST_FIELD.search(text):
        yield field[1]
    yield from filter(as_address, parts[0] if stamps else ())


def _words(text: str) -> list[str]:
    text = _KEY.sub(" = ", text.rstrip("*."))  # neither a key nor its value follows the stamp
    return [word for word in _WORD.findall(text) if not _is_priority(word)]


@lru_cache(2**12)
def _is_priority(word: str) -> bool:
    return bool(_PRIORITY.fullmatch(word))


def _as_host(word: str) -> str | None:
    return word if _HOST.fullmatch(word) or as_address(word) else None


def _syslog_host(words: list[str]) -> str | None:
    """It follows the stamp. syslog-ng may chain it, as `source@name` or `name/relay`."""
    if not words or words[0].endswith(":"):  # a program
        return None
    return _as_host(words[0].rpartition("@")[2].partition("/")[0])


def _origin(words: list[str], *, needs_counter: bool) -> str | None:
    """Cisco's origin-id stands between its counters, or before IOS XR's name of the card."""
    words = [":" if _CARD.fullmatch(word) else word for word in words]
    is_followed = False
    while words and _COUNTER.fullmatch(words[-1]):
        is_followed = bool(words.pop())
    if not words:
        return None
    name, has_counter = words[-1], len(words) > 1 and bool(_COUNTER.fullmatch(words[-2]))
    if name.endswith(":"):
        return _as_host(name[:-1]) if has_counter or not needs_counter else None
    is_first = len(words) == 1 and not needs_counter
    return _as_host(name) if is_followed and (has_counter or is_first) else None
