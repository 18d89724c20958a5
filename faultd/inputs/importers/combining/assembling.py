"""One network from all the sources: routing has the links, and the rest completes them."""

from collections import defaultdict
from itertools import product

from faultd.errors import InputError
from faultd.inputs.importers.combining.addressing import apply_addresses
from faultd.inputs.importers.combining.joining import join_cabling
from faultd.inputs.importers.linkstate.routed import routed_network
from faultd.inputs.importers.neighbours.fabric import Fabric
from faultd.inputs.importers.network import (
    ADDRESS_KEYS,
    Network,
    add_aliases,
    shared_addresses,
    with_whole_ports,
)
from faultd.inputs.importers.notes import Notes
from faultd.inputs.importers.sources import Sources


def assembled(sources: Sources, known: Network | None = None) -> Network:
    """Cabling and addresses complete the routed network, be it in the files or in `known`."""
    notes, rows, subnets = sources.notes, sources.draft.address_rows, None
    network = cabling = sources.draft.finish()
    used = apply_addresses(cabling, rows, notes)
    if sources.sessions:
        network = cabling = _from_bgp(sources, cabling)
        used |= apply_addresses(network, rows, notes, overrule=True)
    if sources.database:
        network, subnets = routed_network(sources.database, notes)
    elif known and (not cabling.nodes or any(link.get("area") for link in known.links)):
        network = known
    if network is not cabling:
        used |= apply_addresses(network, rows, notes, overrule=not sources.has_links)
        if cabling.nodes:
            protocol = sources.database.protocol.name if sources.database else "the topology"
            join_cabling(network, cabling, protocol, notes, subnets)
    network.links = list(map(with_whole_ports, network.links))
    for row in rows:
        if row not in used:
            notes.add(f"{row.source}: skipped names that are no node's", row.name)
    _unshare_addresses(network, notes)
    if not any(node.get("address") for node in network.nodes):  # IPv6 alone is no dual stack
        for entry, key in product([*network.nodes, *network.links], ("address", "addresses")):
            if f"{key}6" in entry and key not in entry:
                entry[key] = entry.pop(f"{key}6")
    return network


def _from_bgp(sources: Sources, cabling: Network) -> Network:
    notes = sources.notes
    fabric = Fabric(sources.sessions, cabling, notes)
    network, has_sessions = fabric.network, {e for k in fabric.network.links for e in k["ends"]}
    if cabling.nodes:
        kept = sources.cabled_devices | {n["id"] for n in cabling.nodes if n.get("address")}
        join_cabling(network, cabling, "BGP", notes, kept=kept)
    if sources.database:  # which has the links, and to which BGP adds names
        return network
    linked = {end for link in network.links for end in link["ends"]}
    if not linked or 2 * len(fabric.devices - linked) > len(fabric.devices):
        raise InputError(
            f"{sources.name}: these BGP sessions are between loopbacks, or down, and show no "
            "links; add each router's `show lldp neighbors`, or the OSPF or IS-IS database"
        )
    unlinked = [node["id"] for node in network.nodes if node["id"] not in linked]
    notes.add("left out BGP peers at loopbacks, to which no link is known", *unlinked)
    network.nodes = [node for node in network.nodes if node["id"] in linked]
    network.is_fabric = fabric.is_valley_free
    network.are_addresses_guessed = not sources.draft.address_rows
    if not fabric.is_valley_free and fabric.devices <= has_sessions:
        what = "no spines share an AS, so routes may pass through leaves; if policy forbids it, add"
        notes.add(what, "`routing: bgp`")
    if overlay := sorted(fabric.devices & linked - has_sessions):
        what = "took every cable for a routed link, until the OSPF or IS-IS database is given, at"
        notes.add(what, *overlay)
    return network


def _unshare_addresses(network: Network, notes: Notes) -> None:
    """An address that says nothing about a link may still say which node answers."""
    shared, nodes = shared_addresses(network.links), {node["id"]: node for node in network.nodes}
    owners = defaultdict(set)
    for link, key in product(network.links, ADDRESS_KEYS):
        for end, address in zip(link["ends"], link.get(key) or (), strict=False):
            owners[address].add(end)
        if not shared.isdisjoint(link.get(key) or ()):
            kept = [None if each in shared else each for each in link.pop(key)]
            link.update({key: kept} if any(kept) else {})
    for address in sorted(shared):
        notes.add("left off the links addresses that are on several, as on a hub's port", address)
        if len(owners[address]) == 1:
            add_aliases(nodes[min(owners[address])], [address])
