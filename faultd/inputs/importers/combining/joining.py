"""Cabling joined to a routed network, which alone says what carries traffic and at what cost."""

from collections import defaultdict
from collections.abc import Collection

import networkx as nx

from faultd.inputs.importers.combining.matching import facing, match_links, match_nodes
from faultd.inputs.importers.linkstate.adjacencies import Subnets
from faultd.inputs.importers.network import (
    Entry,
    Network,
    add_aliases,
    link_name,
    rename_nodes,
    with_whole_ports,
)
from faultd.inputs.importers.notes import Notes
from faultd.topology.spelling import as_address


def join_cabling(
    routed: Network,
    cabling: Network,
    protocol: str,
    notes: Notes,
    subnets: Subnets | None = None,
    kept: Collection[str] = (),
) -> None:
    """Gives routers their names, and links their ports and labels. Of the other devices, it adds
    those in `kept`, and hosts in the routers' `subnets`."""
    matches = match_nodes(routed, cabling)
    routers = {node["id"]: node for node in routed.nodes}
    hosts = _hosts(routed, cabling, matches, subnets) if subnets else {}
    hosts |= {n["id"]: n for n in cabling.nodes if n["id"] in kept and n["id"] not in matches}
    renames = {}
    for device in cabling.nodes:
        if (name := device["id"]) in matches:
            _complete_router(routers[matches[name]], device)
            if as_address(matches[name]) and name not in routers and not as_address(name):
                renames[matches[name]] = name
        elif name not in hosts:
            notes.add(
                f"left out devices that no address shows to be a router of {protocol} or a host on "
                "one; a CSV with the columns `node` and `address` joins them",
                name,
            )
    ids = matches | {name: name for name in hosts}
    cables = [link for link in cabling.links if all(end in ids for end in link["ends"])]
    translated = [link | {"ends": [ids[end] for end in link["ends"]]} for link in cables]
    found = match_links(routed.links, translated)
    for known, fresh in found.fresh_of.items():
        link = routed.links[known]
        cable = facing(translated[fresh], link["ends"])
        if ports := link.get("ports"):  # of which BGP may know only one
            link["ports"] = [
                a or b for a, b in zip(ports, cable.get("ports") or ports, strict=True)
            ]
        link.update(cable | link)
    for position in found.unsure:
        notes.add(
            f"cannot tell which parallel link of {protocol} these cables are, so they are "
            "left out; "
            "a CSV with the columns `node`, `port` and `address` tells",
            _name(cables[position]),
        )
    graph = nx.Graph(link["ends"] for link in routed.links) if found.new else nx.Graph()
    parts = {node: n for n, part in enumerate(nx.connected_components(graph)) for node in part}
    cost = {"cost": 1} if any("cost" in link for link in routed.links) else {}
    for position in found.new:
        near, far = translated[position]["ends"]
        # Routers that BGP does not join, as in an overlay, are joined by a protocol not given.
        if hosts.keys() & {near, far} or (not cost and parts.get(near, near) != parts.get(far)):
            routed.links.append(cost | translated[position])
        else:
            notes.add(f"left out cables that {protocol} does not use", _name(cables[position]))
    cabled = (routed.links[position] for position in found.missing if cabling.links)
    named = (link_name(link) for link in cabled if all(link.get("ports") or [None]))
    notes.add("kept links whose cables are missing", *named)
    routed.nodes += hosts.values()
    rename_nodes(routed, renames)


def _name(link: Entry) -> str:
    return link_name(with_whole_ports(link))


def _complete_router(router: Entry, device: Entry) -> None:
    details = {
        key: value for key, value in device.items() if key not in ("aliases", "probe", "transit")
    }
    router.update(details | router)
    add_aliases(router, [device["id"], device.get("address"), *device.get("aliases", ())])


def _hosts(
    routed: Network, cabling: Network, matches: dict[str, str], subnets: Subnets
) -> dict[str, Entry]:
    """Devices with an address in a subnet of the one router that they are cabled to. One with
    more neighbours would draw routes that it does not carry."""
    routers = {node["id"]: node for node in routed.nodes}
    neighbours = defaultdict(set)
    for first, second in (link["ends"] for link in cabling.links):
        neighbours[first].add(second)
        neighbours[second].add(first)
    hosts = {}
    for device in cabling.nodes:
        name, address = device["id"], as_address(device.get("address"))
        if name in matches or name in routers or len(neighbours[name]) != 1 or not address:
            continue
        router = routers.get(matches.get(min(neighbours[name]), ""), {})
        names = {router.get("id"), router.get("address"), *router.get("aliases", ())}
        if any(names & subnets.routers[each] for each in subnets.around(address)):
            hosts[name] = device
    return hosts
