"""A table with a row for each link: a plain one, or NetBox's cables."""

import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_interface

from faultd.errors import InputError
from faultd.formats.tables import Row, Table, read_table
from faultd.inputs.importers.inventories.cables import End, are_for_management
from faultd.inputs.importers.inventories.draft import NO_VALUE, Draft, usable_cost
from faultd.inputs.importers.inventories.link_columns import (
    SideColumns,
    is_link_header,
    is_title,
    side_columns,
)
from faultd.inputs.importers.inventories.netbox import (
    Side,
    cable_ends,
    carries_no_traffic,
    devices_on,
    without_asset_tags,
)
from faultd.inputs.importers.network import without_label
from faultd.topology.spelling import is_mac_address

_COST_COLUMNS = [
    prefix + word
    for prefix in ("igp_", "ospf_", "isis_", "is_is_", "", "link_")
    for word in ("cost", "metric", "weight")
]
_ID_COLUMNS = ("link_id", "link", "name", "id")
_RISK_COLUMNS = ("shared_risks", "shared_risk", "srlg")
_TYPE_COLUMNS = ("type", "cable_type")
_NOT_CABLED = ("planned", "decommissioned", "disconnected")
_COUNT = re.compile(r"\d+(?: [^\W\d]+)?")  # as in `12` and `12 links`

WANTED = "columns for the two ends of a link, such as `source` and `target`"


def read_link_table(text: str, draft: Draft) -> None:
    table = read_table(text, draft.source, is_link_header, WANTED)
    if not (columns := side_columns(table.columns)):
        raise InputError(
            f"{draft.source}: this export of NetBox's cables does not name the devices; add the "
            "columns Device A and Device B under Configure Table, and export the current view"
        )
    if not table.rows:
        raise InputError(f"{draft.source}: has a header but no links")
    _note_unused_columns(table, [*columns[0], *columns[1]], draft)
    is_netbox = columns[0].port in ("termination_a", "side_a_name")
    rows = [(row, [_side(row, each) for each in columns]) for row in table.rows]
    _check_outer_rows(table, rows[0][1], rows[-1][1], not (is_netbox or text.endswith("\n")))
    if _ends_in_a_total([sides for _, sides in rows]):
        draft.note("skipped a last row that seems to be a total", f"line {rows.pop()[0].line}")
    shown = (device for _, sides in rows for side in sides for device in devices_on(side))
    names = without_asset_tags(shown) if columns[0].port == "termination_a" else {}
    managing = are_for_management([[End(s.device, s.port) for s in sides] for _, sides in rows])
    unnamed: set[frozenset[str]] = set()
    for (row, sides), is_for_management in zip(rows, managing, strict=True):
        if what := _reason_to_skip(row, sides, is_for_management):
            draft.note(f"skipped {what}", f"line {row.line}")
        elif is_netbox:  # whose ids are database keys
            for ends in cable_ends(sides, names, row.line, draft):
                _add_link(table, row, ends, None, columns, draft)
        elif plain := _plain_ends(sides, row.line, draft):
            _add_link(table, row, plain, name := _cell(row, *_ID_COLUMNS), columns, draft)
            if not (name or any(side.port for side in sides)):
                if (pair := frozenset(end.node for end in plain)) in unnamed:
                    draft.note("took repeated pairs for parallel links", f"line {row.line}")
                unnamed.add(pair)


def _side(row: Row, columns: SideColumns) -> Side:
    wanted = (columns.node, columns.port, columns.site, columns.type)
    side = Side(*(_cell(row, column) for column in wanted))
    return side._replace(port=without_label(side.port))


def _check_outer_rows(
    table: Table, first: Sequence[Side], last: Sequence[Side], may_be_cut: bool
) -> None:
    if may_be_cut and sum(bool(side.device) for side in last) == 1:
        raise table.error(table.rows[-1], "the file ends in the middle of this row")
    if len(top := {side.device for side in first}) == 1 and all(top) and is_title(min(top)):
        raise table.error(table.rows[0], "a second row of titles; give each column one title")


def _ends_in_a_total(rows: Sequence[Sequence[Side]]) -> bool:
    """In any language, it alone pairs a word with a number, and the word is no other row's."""
    *above, last = ({side.device for side in sides} for sides in rows)
    counts, nodes = set(filter(_COUNT.fullmatch, last)), set[str]().union(*above)
    if not above or len(counts) != 1 or len(last - nodes - counts - {""}) != 1:
        return False
    is_mixed = any(len({not _COUNT.fullmatch(name) for name in row if name}) > 1 for row in above)
    is_a_node = counts <= nodes - {str(len(above))}
    return not (is_mixed or is_a_node or any(side.port for side in rows[-1]))


def _reason_to_skip(row: Row, sides: Sequence[Side], is_for_management: bool) -> str | None:
    if (status := _cell(row, "status").casefold()) in _NOT_CABLED:
        return f"{status} links"
    if carries_no_traffic(sides, _cell(row, *_TYPE_COLUMNS)):
        return "power and console cables"
    return "management ports" if is_for_management else None


def _plain_ends(sides: Sequence[Side], line: int, draft: Draft) -> tuple[End, End] | None:
    if not all(side.device for side in sides):
        draft.note("skipped rows without a node at each end", f"line {line}")
        return None
    if any(is_mac_address(side.port) for side in sides):
        draft.note("left out ports that are a bare MAC address", f"line {line}")
    near, far = (
        End(
            draft.device(side.device, side.site, is_host=bool(side.port)),
            None if is_mac_address(side.port) else side.port,
            is_hearsay=is_mac_address(side.port),
        )
        for side in sides
    )
    return near, far


def _add_link(
    table: Table,
    row: Row,
    ends: tuple[End, End],
    name: str | None,
    columns: Sequence[SideColumns],
    draft: Draft,
) -> None:
    cells = [_cell(row, side.address) for side in columns]
    addresses, cost = _on_one_subnet(cells), _cost(table, row)
    draft.add_link(*ends, name, addresses=addresses, cost=cost, shared_risks=_risks(row))
    for end, cell in zip(ends, cells, strict=True):
        if not end.is_circuit:
            draft.add_address(end.node, cell)


def _on_one_subnet(cells: Sequence[str]) -> list[str] | None:
    """Then they are the addresses of the link's ports, and not only of its nodes."""
    with suppress(ValueError):
        near, far = map(ip_interface, cells)
        if near.network == far.network and near.ip != far.ip and near.network.num_addresses <= 4:
            return [str(near.ip), str(far.ip)]
    return None


def _note_unused_columns(table: Table, of_sides: Sequence[str], draft: Draft) -> None:
    used = {*of_sides, *_COST_COLUMNS, *_RISK_COLUMNS, *_ID_COLUMNS, *_TYPE_COLUMNS, "status"}
    for column, title in zip(table.columns, table.titles, strict=True):
        if column not in used:
            draft.note("columns that are not used", title)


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
