"""Which columns of a table of links are about which side."""

from collections.abc import Iterable, Sequence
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
    ("", "neighbor"),
    ("", "neighbour"),
    ("", "peer"),
    ("", "remote"),
]
_NODE_WORDS = ("device", "node", "router", "switch", "host", "hostname", "system", "end", "side")
_PORT_WORDS = ("port", "interface", "termination", "intf", "iface", "int", "if", "portid")


def _patterns(words: Iterable[str]) -> list[str]:
    """Columns are compared without their spaces and underscores, as `StartPort` has none."""
    forms = ("{word}{{}}", "{{}}{word}", "side{{}}{word}", "{{}}end{word}", "{{}}side{word}")
    return [f.format(word=word) + end for end in ("", "name") for word in words for f in forms]


_NODE_PATTERNS = [*_patterns(_NODE_WORDS), "{}"]
_PORT_PATTERNS = [*_patterns(_PORT_WORDS), "side{}name"]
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
    pairs = [[pattern.format(side) for side in sides] for pattern in patterns for sides in _SIDES]
    pairs += [[word, side] for own, side in _SIDES if not own for word in _NODE_WORDS]
    found = (pair for pair in pairs if set(pair) <= present.keys() and pair not in _NOT_NODES)
    return [present[name] for name in next(found, [])]


def _each_side(columns: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The column of that thing for the first side and for the second, or "" where there is none."""
    present, found = _squeezed(columns), []
    named = [sides for sides in _SIDES if all(sides)]
    for sides in zip(*named, strict=True):
        names = (pattern.format(side) for pattern in patterns for side in sides)
        found.append(next((present[name] for name in names if name in present), ""))
    if found[1] and not found[0]:  # as in `Interface` and `Peer Interface`
        found[0] = next(filter(None, (present.get(each.format("")) for each in patterns)), "")
    return found
