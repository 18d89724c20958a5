"""Tables of addresses, applied to a network: addresses for names, and names for addresses."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from faultd.inputs.importers.combining.matching import match_nodes
from faultd.inputs.importers.inventories.draft import AddressRow, at_site
from faultd.inputs.importers.inventories.hosts import one_name_a_host
from faultd.inputs.importers.inventories.netbox import without_asset_tags
from faultd.inputs.importers.network import (
    ADDRESS_KEYS,
    Entry,
    Network,
    add_aliases,
    port_addresses,
    rename_nodes,
    routable,
)
from faultd.inputs.importers.notes import Notes
from faultd.topology.spelling import as_address, port_key

_LOOPBACK = re.compile(r"(?:loopback|system|dummy)[\d.]*|lo|")


def apply_addresses(
    network: Network, rows: Sequence[AddressRow], notes: Notes, overrule: bool = False
) -> set[AddressRow]:
    """Returns the rows that are about its nodes. `overrule` replaces nodes' addresses."""
    if not rows:
        return set()
    nodes = {node["id"]: node for node in network.nodes}
    of_name = _by_host(rows, nodes, notes)
    listed = [{"id": n, "aliases": [row.address for row in each]} for n, each in of_name.items()]
    matches = match_nodes(network, Network(listed))
    of_node = {node: of_name[name] for name, node in matches.items()}
    _complete_links(network.links, of_node, notes)
    on_links = {address for link in network.links for address in port_addresses(link)}
    in_use = on_links.union(*([n["id"], n.get("address")] for n in network.nodes))
    unsure = [
        row
        for name in of_name
        if name not in matches
        for row in of_name[name]
        if row.address in in_use
    ]
    for row in unsure:
        notes.add(
            f"{row.source}: skipped names that share a node with another name, or are of several",
            row.name,
        )
    renames = {}
    for name, node in matches.items():
        own = [row for row in of_name[name] if as_address(row.address) not in on_links]
        _complete_node(nodes[node], own, overrule, notes)
        if as_address(node) and name not in nodes and not as_address(name):
            renames[node] = name
        else:
            add_aliases(nodes[node], [name])
    rename_nodes(network, renames)
    return {*unsure, *(row for each in of_node.values() for row in each)}


def _by_host(
    rows: Sequence[AddressRow], nodes: Collection[str], notes: Notes
) -> dict[str, list[AddressRow]]:
    plain = without_asset_tags((row.site, row.name) for row in rows)
    names = [row.name if row.name in nodes else plain[row.site, row.name] for row in rows]
    sited = (at_site(name, row.site) for name, row in zip(names, rows, strict=True))
    names = [each if each in nodes else name for each, name in zip(sited, names, strict=True)]
    distinct = dict.fromkeys(names)
    renames = one_name_a_host(distinct, nodes, distinct, [], notes)
    of_name = defaultdict(list)
    for name, row in zip(names, rows, strict=True):
        of_name[renames.get(name, name)].append(row)
    return of_name


def _complete_node(node: Entry, rows: Sequence[AddressRow], overrule: bool, notes: Notes) -> None:
    probed = [row for row in rows if row.address and not row.is_router_id]
    probed.sort(key=lambda row: not _LOOPBACK.fullmatch(port_key(row.port)))
    ipv6 = [row for row in probed if ":" in row.address and routable(row.address)]
    others = [row for row in probed if ":" not in row.address]
    is_dual_stack = others or ":" not in node.get("address", ":")
    for key, own in (
        {"address": others, "address6": ipv6}.items() if is_dual_stack else [("address", ipv6)]
    ):
        if own and node.get(key) not in {row.address for row in rows}:
            is_loopback = _LOOPBACK.fullmatch(port_key(own[0].port))
            if not node.get(key) or (overrule and is_loopback):
                node[key] = own[0].address
    for row in probed:
        if not row.port and row.address not in (node.get("address"), node.get("address6")):
            notes.add(f"{row.source}: a node is probed at its first address, and not", row.address)
    add_aliases(node, (row.address for row in rows))


def _complete_links(
    links: Sequence[Entry], of_node: dict[str, list[AddressRow]], notes: Notes
) -> None:
    ports: dict[tuple[str, str | None], str] = {}
    addresses: dict[tuple[str, str, bool], str] = {}
    for node, rows in of_node.items():
        for row in rows:
            if row.port and (address := as_address(row.address)):
                ports.setdefault((node, address), row.port)
                if ":" not in address or routable(address):
                    addresses.setdefault((node, port_key(row.port), ":" in address), address)
    for link in links:
        if link.get("addresses") and not link.get("ports"):
            found = [ports.get(end) for end in zip(link["ends"], link["addresses"], strict=True)]
            if all(found):
                link["ports"] = found
            elif any(found) and all(link["addresses"]):
                notes.add("links with a port's name at one end only", "--".join(link["ends"]))
        for is_ipv6, key in zip((False, True), ADDRESS_KEYS, strict=True):
            ends = zip(link["ends"], link.get("ports") or (), strict=False)
            found = [addresses.get((end, port_key(port or ""), is_ipv6)) for end, port in ends]
            if any(found) and not link.get(key) and not set(found) & set(port_addresses(link)):
                link[key] = found
