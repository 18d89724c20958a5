"""A table of the addresses of nodes, or of their ports."""

import re
from collections.abc import Sequence

from faultd.errors import InputError
from faultd.formats.tables import read_table
from faultd.inputs.importers.inventories.draft import NO_VALUE, AddressRow, Draft, composed
from faultd.inputs.importers.network import without_label

_NODE_COLUMNS = ("node", "device", "router", "hostname", "host_name", "host", "parent", "name")
_ROUTER_ID_COLUMNS = ("router_id", "ospf_router_id", "routerid", "rid")
_ADDRESS_COLUMNS = (
    *("loopback", "address", "ip_address", "ip", "primary_ip", "primary_ip4", "primary_ipv4"),
    *("ipv4_address", "ip_addresses", *_ROUTER_ID_COLUMNS),
)
_PORT_COLUMNS = ("port", "interface", "intf", "name")


def is_address_header(columns: Sequence[str]) -> bool:
    return all(set(columns) & set(names) for names in (_NODE_COLUMNS, _ADDRESS_COLUMNS))


def read_address_table(text: str, draft: Draft) -> None:
    table = read_table(text, draft.source, is_address_header, "columns `node` and `address`")
    node_column = next(name for name in _NODE_COLUMNS if name in table.columns)
    port_column = next((n for n in _PORT_COLUMNS if n in table.columns and n != node_column), "")
    if not table.rows:
        raise InputError(f"{draft.source}: has a header but no addresses")
    for row in table.rows:
        cells = {column: cell for column, cell in row.cells.items() if cell not in NO_VALUE}
        if not (name := composed(cells.get(node_column, ""))):
            draft.note("skipped rows without a name", f"line {row.line}")
            continue
        site, port = cells.get("site", ""), without_label(cells.get(port_column, ""))
        addresses = [
            (address.partition("/")[0], column in _ROUTER_ID_COLUMNS)
            for column in _ADDRESS_COLUMNS
            for address in re.findall(r"[^\s,;]+", cells.get(column, ""))
        ]
        draft.address_rows += [
            AddressRow(draft.source, name, address, site, port, is_router_id)
            for address, is_router_id in addresses or [("", False)]
        ]
