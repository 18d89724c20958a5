"""The nodes and links that an OSPF database describes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import IPv4Address, IPv4Network
from typing import Any

from faultd.inputs.importers.network import Network, given
from faultd.inputs.importers.notes import Notes
from faultd.inputs.importers.ospf.adjacencies import (
    HOST_MASK,
    Adjacencies,
    Side,
    Subnets,
    find_adjacencies,
)
from faultd.inputs.importers.ospf.completeness import live_routers, refuse_if_cut_short
from faultd.inputs.importers.ospf.database import Database, EntryType, Key, Lsa

MESH: list[dict[str, Any]] = [
    {"kind": "icmp"},
    {"kind": "udp", "flows": 8},
    {"kind": "icmp", "name": "large", "params": {"size_bytes": 1472}},  # fills an MTU of 1500
]


def routed_network(database: Database, notes: Notes) -> tuple[Network, Subnets]:
    routers, networks = database.routers(), database.networks()
    subnets = Subnets(routers)
    adjacencies = find_adjacencies(routers, networks, subnets)
    live = live_routers(routers, adjacencies, database.printed_by)
    refuse_if_cut_short(database, adjacencies, subnets, live)
    _note_doubts(routers, adjacencies, live, notes)
    lans, links = _links(adjacencies, networks, live, notes)
    nodes = list(_routers(sorted({router for _, router in live}), links, subnets))
    _drop_borrowed_addresses(nodes, links)
    if not any("addresses" in link for link in links):
        notes.add("no link has addresses, so routes are followed only with", "--follow-routes")
    return Network(nodes + lans, links), subnets


def _note_doubts(
    routers: Mapping[Key, Lsa], adjacencies: Adjacencies, live: set[Key], notes: Notes
) -> None:
    alive = Counter(router for _, router in live)  # in how many areas
    for (_, router), lsa in routers.items():
        if router not in alive:
            notes.add("left out routers that nothing leads to, which may be down", str(router))
        elif not lsa.is_whole:
            notes.add(
                f"{lsa.source}: routers that list another number of links than they state, "
                "so the file may be cut short or edited",
                str(router),
            )
        elif lsa.is_border and alive[router] == 1:
            notes.add(
                "routers that border an area that is not in the files; their databases have it",
                str(router),
            )
    for what, sides in (
        ("left out links that only one end lists, as OSPF does", adjacencies.unanswered),
        ("paired unnumbered parallel links by the order of cost", adjacencies.paired_by_order),
    ):
        notes.add(what, *(_spell(side) for side in sides if (side.area, side.router) in live))


def _spell(side: Side) -> str:
    return f"{side.router} to {side.entry.id}"


def _links(
    adjacencies: Adjacencies, networks: Mapping[Key, Lsa], live: set[Key], notes: Notes
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The nodes that stand for transit networks, and all the links."""
    pairs: list[Sequence[Side]] = list(adjacencies.pairs)
    lans: dict[str, dict[str, Any]] = {}
    spokes = []
    for key, sides in adjacencies.transits.items():
        if len(sides) == 2:
            pairs.append(sides)
        elif (sides[0].area, sides[0].router) in live:
            lan = _lan_id(key, networks.get(key))
            lans[lan] = {"id": lan, "probe": False}
            spokes += [_link([side], lan) for side in sides]
    links: dict[tuple[Any, ...], dict[str, Any]] = {}
    for near, far in sorted(pairs, key=lambda pair: (*_identity(pair), pair[0].area)):
        if near.entry.type is EntryType.VIRTUAL:
            notes.add("left out virtual links, which cross other links", _spell(near))
        elif _identity((near, far)) in links:
            notes.add("put in their lowest area the links that are in several", _spell(near))
        elif (near.area, near.router) in live:
            links[_identity((near, far))] = _link([near, far])
    return list(lans.values()), [*links.values(), *spokes]


def _identity(pair: Sequence[Side]) -> tuple[int, ...]:
    return (*(int(side.router) for side in pair), *(int(side.entry.data) for side in pair))


def _lan_id(key: Key, network: Lsa | None) -> str:
    """By its subnet where that is known, since another router may be designated tomorrow."""
    if network and network.prefix_length is not None:
        return f"lan-{IPv4Network((key[1], network.prefix_length), strict=False)}"
    return f"lan-{key[1]}"


def _link(sides: Sequence[Side], lan: str | None = None) -> dict[str, Any]:
    ends = [str(side.router) for side in sides]
    addresses = [side.address and str(side.address) for side in sides]
    costs = [side.entry.cost or 1 for side in sides]  # RFC 2328 allows no 0 here
    if lan:  # to leave a network costs nothing in OSPF
        ends, addresses, costs = [*ends, lan], [*addresses, None], [*costs, 0]
    cost = costs[0] if costs[0] == costs[1] else costs
    return {"ends": ends, "addresses": addresses, "cost": cost, "area": str(sides[0].area)}


def _routers(
    routers: Sequence[IPv4Address], links: Sequence[Mapping[str, Any]], subnets: Subnets
) -> Iterator[dict[str, Any]]:
    """A router's id need not be an address. Its `address` is one that the database shows."""
    ports: dict[str, list[str | None]] = defaultdict(list)
    for link in links:
        for end, address in zip(link["ends"], link["addresses"], strict=True):
            ports[end].append(address)
    # A host route may also be to a neighbour's end of a link, or shared by several routers.
    taken = {*map(str, routers), *(address for each in ports.values() for address in each)}
    loopbacks: dict[IPv4Address, list[str]] = defaultdict(list)
    for (number, mask), owners in sorted(subnets.routers.items()):
        if mask == HOST_MASK and len(owners) == 1 and str(IPv4Address(number)) not in taken:
            loopbacks[min(owners)].append(str(IPv4Address(number)))
    for router in routers:
        name, known = str(router), loopbacks[router]
        is_loopback = router in subnets.routers.get((int(router), HOST_MASK), ())
        if is_loopback or any(subnets.routers[s] == {router} for s in subnets.around(router)):
            known = [name, *known]
        # A port's subnet is reached by either of its routers, unless all routes cross it anyway.
        only_port = ports[name] if len(ports[name]) == 1 else []
        address, *aliases = known or only_port or [None]
        yield given({"id": name, "address": address, "aliases": aliases})


def _drop_borrowed_addresses(
    nodes: Sequence[Mapping[str, Any]], links: Sequence[dict[str, Any]]
) -> None:
    """Some systems list the loopback's address for an unnumbered link. A ping to it tests none."""
    loopbacks = {node["id"] for node in nodes if node.get("address") == node["id"]}
    for link in links:
        if all(address is None or address in loopbacks for address in link["addresses"]):
            del link["addresses"]
