"""Nodes and links as the entries of a topology file, on their way there."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network, collapse_addresses, ip_address
from typing import Any, TypeVar

from faultd.errors import InputError
from faultd.inputs.importers.notes import Notes, some
from faultd.topology.names import default_link_id
from faultd.topology.spelling import as_address

Entry = dict[str, Any]
T = TypeVar("T")
ADDRESS_KEYS = ("addresses", "addresses6")  # of a link
BRACKETED = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"  # to a depth of three
_MOST_PREFIXES = 16  # that a person would read through
_DEFAULT_VRFS = ("", "default", "master", "global")


@dataclass
class Network:
    nodes: list[Entry] = field(default_factory=list)
    links: list[Entry] = field(default_factory=list)
    are_addresses_guessed: bool = False  # nodes' addresses, from their router ids
    is_fabric: bool = False  # in which no route passes through a leaf


def given(keys: Mapping[str, Any]) -> Entry:
    return {key: value for key, value in keys.items() if value not in (None, "", {}, [])}


def link_name(link: Entry) -> str:
    return str(link.get("id") or default_link_id(link["ends"], link.get("ports")))


def with_whole_ports(link: Entry) -> Entry:
    """`ports` takes two, so a lone one is kept in the id."""
    if all(ports := link.get("ports", ())):
        return link
    ends = sorted(zip(link["ends"], ports, strict=True), key=lambda end: end[0])
    name = "--".join(f"{node}:{port}" if port else node for node, port in ends)
    return given(({"id": name} if any(ports) else {}) | link | {"ports": None})


def without_label(name: str) -> str:
    """NetBox displays a port as `Gi0/1 (uplink)`, and a cell may list several."""
    return re.sub(rf"(?<=\S) {BRACKETED}(?=,|$)", "", name)


def port_addresses(link: Entry) -> list[str]:
    return [address for key in ADDRESS_KEYS for address in link.get(key) or () if address]


def routable(text: str) -> str | None:
    """The address, unless it is of a sort that no agent could ping from afar."""
    if not (address := as_address(text)):
        return None
    parsed = ip_address(address)
    is_local = parsed.is_link_local or parsed.is_loopback or address.startswith("0.")
    return None if is_local or parsed.is_multicast or parsed.is_unspecified else address


def prefixes_of(document: Entry) -> list[str]:
    """Those that hold all its addresses, with room for more: each /24, and each /48."""
    hosts = [*document.get("nodes", ()), *document.get("agents", ())]
    texts = [host.get(key) or "" for host in hosts for key in ("address", "address6")]
    texts += [address for link in document.get("links", ()) for address in port_addresses(link)]
    samples = {text.rpartition(".")[0] or text: text for text in texts}  # one from each /24
    addresses = set(filter(None, map(routable, samples.values())))
    ipv4 = {IPv4Network((each, 24), strict=False) for each in addresses if ":" not in each}
    ipv6 = {IPv6Network((each, 48), strict=False) for each in addresses if ":" in each}
    if len(list(collapse_addresses(ipv4))) > _MOST_PREFIXES:  # but a public /16 is partly others'
        ipv4 = {each if each.is_global else each.supernet(new_prefix=16) for each in ipv4}
    return [*map(str, collapse_addresses(ipv4)), *map(str, collapse_addresses(ipv6))]


def of_one_vrf(found: Sequence[T], vrf: Callable[[T], str], sources: str, notes: Notes) -> list[T]:
    """The default VRF's, or else the only one's. Another may use the same addresses."""
    kept = [each for each in found if vrf(each).casefold() in _DEFAULT_VRFS]
    others = sorted({vrf(each) for each in found if vrf(each).casefold() not in _DEFAULT_VRFS})
    if not kept and len(others) > 1:
        raise InputError(f"{sources}: has the VRFs {some(others)}; give the output for one")
    notes.add("left out the VRFs other than the default", *(others if kept else ()))
    return kept or list(found)


def add_aliases(node: Entry, names: Iterable[str | None]) -> None:
    known = {node["id"], node.get("address"), node.get("address6"), *node.get("aliases", ())}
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
        for key in ADDRESS_KEYS:
            for side, address in enumerate(link.get(key) or ()):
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
    """With the keys that say what it is first, and without one that goes without saying."""
    entry = {key: value for key, value in entry.items() if (key, value) != ("transit", True)}
    first = ("id", "address", "address6", "ends", "ports", *ADDRESS_KEYS)
    return {key: entry[key] for key in first if key in entry} | entry
