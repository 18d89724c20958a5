"""Nodes and links as the entries of a topology file, on their way there."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from faultd.topology.names import default_link_id

Entry = dict[str, Any]


@dataclass
class Network:
    nodes: list[Entry] = field(default_factory=list)
    links: list[Entry] = field(default_factory=list)


def given(keys: Mapping[str, Any]) -> Entry:
    return {key: value for key, value in keys.items() if value not in (None, "", {}, [])}


def link_name(link: Entry) -> str:
    return str(link.get("id") or default_link_id(link["ends"], link.get("ports")))


def add_aliases(node: Entry, names: Iterable[str | None]) -> None:
    known = {node["id"], node.get("address"), *node.get("aliases", ())}
    if others := [name for name in dict.fromkeys(names) if name and name not in known]:
        node["aliases"] = [*node.get("aliases", ()), *others]


def rename_nodes(network: Network, renames: Mapping[str, str]) -> None:
    for node in network.nodes:
        if (old := node["id"]) in renames:
            node["id"] = renames[old]
            add_aliases(node, [*node.pop("aliases", ()), old])
    for link in network.links:
        link["ends"] = [renames.get(end, end) for end in link["ends"]]


def shared_addresses(links: Iterable[Entry]) -> set[str]:
    """Those on links with different ends. In a topology, an address means one port or bundle."""
    places = defaultdict(set)
    for link in links:
        for side, address in enumerate(link.get("addresses") or ()):
            places[address].add((link["ends"][side], link["ends"][1 - side]))
    return {address for address, ends in places.items() if address and len(ends) > 1}


def with_ids(links: Iterable[Entry], taken: Iterable[str]) -> list[Entry]:
    """Write out the id of each parallel link, so that it does not depend on the order."""
    taken, copies, named = set(taken), Counter[str](), []
    for link in links:
        name = wanted = link_name(link)
        while name in taken:
            copies[wanted] += 1
            name = f"{wanted}#{copies[wanted] + 1}"
        taken.add(name)
        is_default = name == default_link_id(link["ends"], link.get("ports"))
        named.append(in_order(link if is_default else link | {"id": name}))
    return named


def in_order(entry: Entry) -> Entry:
    """With the keys that say what it is first."""
    first = ("id", "address", "ends", "ports", "addresses")
    return {key: entry[key] for key in first if key in entry} | entry
