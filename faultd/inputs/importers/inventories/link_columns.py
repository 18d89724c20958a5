"""Which columns of a table of links are about which side."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

# What the two sides of a link are called, and the patterns that make a column's name of a side.
_SIDES = [
    ("a", "b"),
    ("a", "z"),
    ("source", "target"),
    ("source", "destination"),
    ("source", "dest"),
    ("src", "dst"),
    ("from", "to"),
    ("local", "remote"),
    ("local", "neighbor"),
    ("local", "neighbour"),
    ("local", "peer"),
    ("start", "end"),
    ("near", "far"),
    ("left", "right"),
    ("1", "2"),
    ("local", "nbr"),
    ("", "neighbor"),
    ("", "neighbour"),
    ("", "nbr"),
    ("", "peer"),
    ("", "remote"),
]
_NODE_WORDS = ("device", "node", "router", "switch", "host", "system", "sys", "dev", "end", "side")
_PORT_WORDS = ("port", "interface", "termination", "intf", "iface", "int", "if", "portnumber")


def _patterns(words: Iterable[str]) -> list[str]:
    """Columns are compared without their spaces and underscores, as `StartPort` has none."""
    forms = ("{word}{{}}", "{{}}{word}", "side{{}}{word}", "{{}}end{word}", "{{}}side{word}")
    return [
        f.format(word=word) + end for end in ("", "name", "id") for word in words for f in forms
    ]


_NODE_PATTERNS = [*_patterns(_NODE_WORDS), "{}name", "name{}", "{}", "{}id"]
_PORT_PATTERNS = [*_patterns(_PORT_WORDS), "side{}name"]
_PORT_PATTERNS += [  # as in `Device A Port` and `source_device_port`
    node + port
    for word in _NODE_WORDS
    for node in (word + "{}", "{}" + word)
    for port in _PORT_WORDS
]
_ADDRESS_PATTERNS = _patterns(("address", "ip", "ipaddress"))
_SITE_PATTERNS = _patterns(("site",))
_TYPE_PATTERNS = ["side{}type", "termination{}type", "{}terminationtype", "type{}"]
_NOT_NODES = (["1", "2"], ["start", "end"])  # as in a title, or a range of dates or addresses


class SideColumns(NamedTuple):
    """Of one side. A column that the table lacks is ""."""

    node: str
    port: str
    site: str
    type: str
    address: str


def is_link_header(columns: Sequence[str]) -> bool:
    return any(_pair(columns, patterns) for patterns in (_NODE_PATTERNS, ["termination{}"]))


def is_title(cell: str) -> bool:
    return cell.casefold().replace(" ", "") in _names((*_NODE_PATTERNS, *_PORT_PATTERNS), ("",))


def side_columns(columns: Sequence[str]) -> list[SideColumns]:
    """Of the first side and the second, or none if the nodes have no columns."""
    others = (_PORT_PATTERNS, _SITE_PATTERNS, _TYPE_PATTERNS, _ADDRESS_PATTERNS)
    nodes = _pair(columns, _NODE_PATTERNS)
    return list(map(SideColumns, nodes, *(_each_side(columns, patterns) for patterns in others)))


def _squeezed(columns: Sequence[str]) -> dict[str, str]:
    return {column.replace("_", ""): column for column in columns if column}


def _pair(columns: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The first two columns that are the same thing on either side, or none."""
    present = _squeezed(columns)
    if len(present) < 2:
        return []
    for sides in _SIDES:  # each may have its own word, as in `device_name` and `peer`
        pair = [_first(present, patterns, [side]) for side in sides]
        if all(pair) and pair not in _NOT_NODES and pair[0] not in ("id", "name"):
            return pair
    return []


def _first(present: dict[str, str], patterns: Sequence[str], sides: Iterable[str]) -> str:
    names = _names(tuple(patterns), tuple(sides))
    return present[min(found, key=names.__getitem__)] if (found := present.keys() & names) else ""


@cache
def _names(patterns: tuple[str, ...], sides: tuple[str, ...]) -> dict[str, int]:
    """With their ranks."""
    names = dict.fromkeys(pattern.format(side) for pattern in patterns for side in sides)
    return {name: rank for rank, name in enumerate(names)}


def _each_side(columns: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The column of that thing for the first side and for the second, or "" where there is none."""
    present = _squeezed(columns)
    named = zip(*(sides for sides in _SIDES if all(sides)), strict=True)
    near, far = (_first(present, patterns, sides) for sides in named)
    # The first may have no word for its side, as in `Interface` and `Peer Interface`.
    return [near or (far and _first(present, patterns, [""])), far]
