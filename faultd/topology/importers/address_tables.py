"""A table of nodes and their addresses, which completes an inventory that has none."""

from collections.abc import Sequence

from faultd.errors import InputError
from faultd.formats.tables import read_table
from faultd.topology.importers.draft import Draft

_NODE_COLUMNS = ("node", "device", "router", "hostname", "host", "name")
_ADDRESS_COLUMNS = ("loopback", "address", "ip_address", "ip", "primary_ip")


def is_address_header(columns: Sequence[str]) -> bool:
    return all(set(columns) & set(names) for names in (_NODE_COLUMNS, _ADDRESS_COLUMNS))


def read_address_table(text: str, draft: Draft) -> None:
    if not draft.nodes:
        raise InputError(f"{draft.source}: has addresses but no links; give it after an inventory")
    table = read_table(text, draft.source, is_address_header, "columns `node` and `address`")
    node_column, address_column = (
        next(name for name in names if name in table.columns)
        for names in (_NODE_COLUMNS, _ADDRESS_COLUMNS)
    )
    for row in table.rows:
        if (node := draft.known(row.cells[node_column])) is None:
            draft.note("skipped names that are no node's", row.cells[node_column])
        else:
            draft.add_address(node, row.cells[address_column])
