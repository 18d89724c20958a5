"""A table with a row for each link: a plain one, or NetBox's cables."""

import re
from collections.abc import Iterable, Sequence

from faultd.errors import InputError
from faultd.formats.tables import Row, Table, read_table
from faultd.topology.importers.draft import NO_VALUE, Draft, End, usable_cost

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
    ("1", "2"),
]
_NODE_WORDS = ("device", "node", "router", "switch", "host", "hostname", "end", "side")
_PORT_WORDS = ("port", "interface", "termination", "intf")


def _patterns(words: Iterable[str]) -> list[str]:
    forms = ("{word}_{{}}", "{{}}_{word}", "{word}{{}}", "side_{{}}_{word}")
    return [form.format(word=word) for word in words for form in forms]


_NODE_PATTERNS = [*_patterns(_NODE_WORDS), "{}"]
_PORT_PATTERNS = [*_patterns(_PORT_WORDS), "side_{}_name"]
_ADDRESS_PATTERNS = _patterns(("address", "ip"))
_COST_COLUMNS = [
    prefix + word
    for prefix in ("igp_", "ospf_", "isis_", "is_is_", "", "link_")
    for word in ("cost", "metric", "weight")
]
_ID_COLUMNS = ("link_id", "link", "name", "id")
_RISK_COLUMNS = ("shared_risks", "shared_risk", "srlg")
_NOT_CABLED = ("planned", "decommissioned", "disconnected")

WANTED = "columns for the two ends of a link, such as `source` and `target`"


def is_link_header(columns: Sequence[str]) -> bool:
    return any(_pair(columns, patterns) for patterns in (_NODE_PATTERNS, ["termination_{}"]))


def read_link_table(text: str, draft: Draft) -> None:
    table = read_table(text, draft.source, is_link_header, WANTED)
    if not (nodes := _pair(table.columns, _NODE_PATTERNS)):
        raise InputError(
            f"{draft.source}: this export of NetBox's cables does not name the devices; add the "
            "columns Device A and Device B under Configure Table, and export the current view"
        )
    if not table.rows:
        raise InputError(f"{draft.source}: has a header but no links")
    ports = _each_side(table.columns, _PORT_PATTERNS)
    addresses = _each_side(table.columns, _ADDRESS_PATTERNS)
    # In NetBox a cable may end at a circuit or a power feed, and its id is a database key.
    from_netbox = ports[0] in ("termination_a", "side_a_name")
    _note_unused_columns(table, [*nodes, *ports, *addresses], draft)
    unnamed: set[tuple[str, ...]] = set()
    for row in table.rows:
        names = [_cell(row, column) for column in nodes]
        if (status := _cell(row, "status").casefold()) in _NOT_CABLED:
            draft.note(f"skipped {status} links", f"line {row.line}")
        elif all(names):
            port_names = [_cell(row, column) for column in ports]
            names = [draft.device(name) for name in names]
            first, second = map(End, names, port_names)
            name = _cell(row, *_ID_COLUMNS) if not from_netbox else None
            draft.add_link(first, second, name, cost=_cost(table, row), shared_risks=_risks(row))
            for node, column in zip(names, addresses, strict=True):
                draft.add_address(node, _cell(row, column))
            if not (name or any(port_names)):
                if (ends := tuple(sorted(names))) in unnamed:
                    draft.note("took repeated pairs for parallel links", f"line {row.line}")
                unnamed.add(ends)
        elif from_netbox:
            draft.note("skipped cables without a device at each end", f"line {row.line}")
        elif any(names) and row is table.rows[-1] and not text.endswith("\n"):
            raise table.error(row, "the file ends in the middle of this row")
        else:
            draft.note("skipped rows without a node at each end", f"line {row.line}")


def _note_unused_columns(table: Table, of_sides: Sequence[str], draft: Draft) -> None:
    used = {*of_sides, *_COST_COLUMNS, *_RISK_COLUMNS, *_ID_COLUMNS, "status"}
    for column, title in zip(table.columns, table.titles, strict=True):
        if column not in used:
            draft.note("columns that are not used", title)


def _pair(columns: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The first two columns that are the same thing on either side, or none."""
    present = set(columns)
    pairs = ([pattern.format(side) for side in sides] for pattern in patterns for sides in _SIDES)
    return next((pair for pair in pairs if present.issuperset(pair) and pair != ["1", "2"]), [])


def _each_side(columns: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The column of that thing for the first side and for the second, or "" where there is none."""
    found = []
    for sides in zip(*_SIDES, strict=True):
        names = (pattern.format(side) for pattern in patterns for side in sides)
        found.append(next((name for name in names if name in columns), ""))
    return found


def _cell(row: Row, *columns: str) -> str:
    cells = (row.cells.get(column, "") for column in columns)
    return next((cell for cell in cells if cell not in NO_VALUE), "")


def _cost(table: Table, row: Row) -> float | None:
    for column in _COST_COLUMNS:
        if _cell(row, column):
            if (cost := usable_cost(table.number(row, column))) is None:
                raise table.error(row, f"{column} should be above 0 and at most 10^12")
            return cost
    return None


def _risks(row: Row) -> list[str]:
    return [
        risk for part in re.split("[,;|]", _cell(row, *_RISK_COLUMNS)) if (risk := part.strip())
    ]
