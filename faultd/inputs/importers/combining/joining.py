"""Cabling joined to a routed network, which alone says what carries traffic and at what cost."""

from collections import defaultdict
from ipaddress import IPv4Address, ip_address

from faultd.inputs.importers.combining.matching import facing, match_links, match_nodes
from faultd.inputs.importers.network import Entry, Network, add_aliases, link_name, rename_nodes
from faultd.inputs.importers.notes import Notes
from faultd.inputs.importers.ospf.adjacencies import Subnets
from faultd.topology.spelling import as_address


def join_cabling(routed: Network, cabling: Network, subnets: Subnets | None, notes: Notes) -> None:
    """Gives routers their names, and links their ports and labels."""
    matches = match_nodes(routed, cabling)
    routers = {node["id"]: node for node in routed.nodes}
    hosts = _hosts(routed, cabling, matches, subnets) if subnets else {}
    renames = {}
    for device in cabling.nodes:
        if (name := device["id"]) in matches:
            _complete_router(routers[matches[name]], device)
            if as_address(matches[name]) and name not in routers and not as_address(name):
                renames[matches[name]] = name
        elif name not in hosts:
            notes.add(
                "left out devices that no address shows to be a router of OSPF or a host on one; "
                "a CSV with the columns `node` and `address` joins them",
                name,
            )
    ids = matches | {name: name for name in hosts}
    cables = [link for link in cabling.links if all(end in ids for end in link["ends"])]
    translated = [link | {"ends": [ids[end] for end in link["ends"]]} for link in cables]
    found = match_links(routed.links, translated)
    for known, fresh in found.fresh_of.items():
        link = routed.links[known]
        link.update(facing(translated[fresh], link["ends"]) | link)
    for position in found.unsure:
        notes.add(
            "cannot tell which parallel link of OSPF these cables are, so they are left out; "
            "a CSV with the columns `node`, `port` and `address` tells",
            link_name(cables[position]),
        )
    for position in found.new:
        if hosts.keys() & cables[position]["ends"]:
            routed.links.append({"cost": 1} | translated[position])
        else:
            notes.add("left out cables that OSPF does not use", link_name(cables[position]))
    cabled = (routed.links[position] for position in found.missing if cabling.links)
    notes.add(
        "kept links whose cables are missing", *(link_name(k) for k in cabled if k.get("ports"))
    )
    routed.nodes += hosts.values()
    rename_nodes(routed, renames)


def _complete_router(router: Entry, device: Entry) -> None:
    details = {key: value for key, value in device.items() if key not in ("aliases", "probe")}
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
        if isinstance(parsed := ip_address(address), IPv4Address) and any(
            names.intersection(map(str, subnets.routers[each])) for each in subnets.around(parsed)
        ):
            hosts[name] = device
    return hosts
