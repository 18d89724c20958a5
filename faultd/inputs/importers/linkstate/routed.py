"""The nodes and links that a link-state database describes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from faultd.inputs.importers.linkstate.adjacencies import (
    Adjacencies,
    Side,
    Subnets,
    by_port,
    find_adjacencies,
)
from faultd.inputs.importers.linkstate.completeness import live_routers, refuse_if_cut_short
from faultd.inputs.importers.linkstate.database import (
    Advert,
    Database,
    EntryType,
    Family,
    Key,
    number_of,
    sort_key,
    subnet_around,
)
from faultd.inputs.importers.network import ADDRESS_KEYS, Entry, Network, given, port_addresses
from faultd.inputs.importers.notes import Notes
from faultd.topology.names import default_link_id
from faultd.topology.schema import LEVEL_2
from faultd.topology.spelling import as_address


def routed_network(database: Database, notes: Notes) -> tuple[Network, Subnets]:
    subnets = Subnets(database.routers)
    adjacencies = find_adjacencies(database, subnets)
    live = live_routers(database, adjacencies, notes)
    refuse_if_cut_short(database, adjacencies, subnets, live)
    _note_doubts(database, adjacencies, live, notes)
    lans, links = _links(adjacencies, database.lans, live, notes)
    adverts = [advert for key, advert in database.routers.items() if key in live]
    _drop_borrowed_addresses(adverts, links, subnets)
    hidden = _unannounced(database, adjacencies, links, subnets)
    notes.add(
        "links whose subnets are not announced (prefix suppression), "
        "so their addresses show in traces but cannot be pinged",
        *(default_link_id(k["ends"]) for k in links if hidden.intersection(port_addresses(k))),
    )
    if not any(map(port_addresses, links)):
        notes.add("no link has addresses, so routes are followed only with", "--follow-routes")
    return Network([*_routers(adverts, links, subnets, hidden), *lans], links), subnets


def _note_doubts(
    database: Database, adjacencies: Adjacencies, live: set[Key], notes: Notes
) -> None:
    alive = Counter(router for _, router in live)  # in how many areas
    for (_, router), advert in database.routers.items():
        if router not in alive:
            notes.add("left out routers that nothing leads to, which may be down", router)
        elif not advert.is_whole:
            notes.add(
                f"{advert.source}: routers that list another number of links than they state, "
                "so the file may be cut short or edited",
                router,
            )
        elif advert.is_border and alive[router] == 1:
            notes.add(
                "routers that border an area that is not in the files; their databases have it",
                router,
            )
    for last in (a for a in (*database.routers.values(), *database.lans.values()) if a.may_be_cut):
        what = "no prompt or count follows the last LSP, which may have been cut"
        notes.add(f"{last.source}: {what}", last.id)
    name = database.protocol.name
    for what, sides in (
        (f"left out links that only one end lists, as {name} does", adjacencies.unanswered),
        ("paired unnumbered parallel links by the order of cost", adjacencies.paired_by_order),
    ):
        notes.add(what, *(_spell(side) for side in sides if (side.area, side.router) in live))


def _spell(side: Side) -> str:
    return f"{side.router} to {side.entry.to}"


def _links(
    adjacencies: Adjacencies, adverts: Mapping[Key, Advert], live: set[Key], notes: Notes
) -> tuple[list[Entry], list[Entry]]:
    """The nodes that stand for LANs, and all the links."""
    pairs: list[Sequence[Side]] = list(adjacencies.pairs)
    lans, spokes = {}, []
    names = {key: _lan_id(key[1], adverts.get(key), s) for key, s in adjacencies.transits.items()}
    # At one level of IS-IS, only two of a LAN's routers may be adjacent.
    crowded = {names[key] for key, sides in adjacencies.transits.items() if len(sides) > 2}
    for key, sides in adjacencies.transits.items():
        if (lan := names[key]) not in crowded:
            pairs.append(sides)
        elif (sides[0].area, sides[0].router) in live:
            lans[lan] = {"id": lan, "probe": False}
            spokes += [_link([side], lan) for side in sides]
    links = []
    for near, far in sorted(pairs, key=_order):
        if near.entry.type is EntryType.VIRTUAL:
            notes.add("left out virtual links, which cross other links", _spell(near))
        elif (near.area, near.router) in live:
            links.append(_link([near, far]))
    return list(lans.values()), _once(links + spokes, notes)


def _order(pair: Sequence[Side]) -> tuple[object, ...]:
    return *(sort_key(side.router) for side in pair), *map(by_port, pair), sort_key(pair[0].area)


def _once(links: Sequence[Entry], notes: Notes) -> list[Entry]:
    """A link may be in several areas, and in IS-IS it is at both levels by default."""
    between: dict[tuple[str, ...], list[dict[str, Entry]]] = defaultdict(list)
    for link in sorted(links, key=lambda link: not port_addresses(link)):
        known = between[tuple(link["ends"])]
        twins = [areas for areas in known if link["area"] not in areas and _may_be_one(link, areas)]
        twins.sort(key=lambda areas: all(k["cost"] != link["cost"] for k in areas.values()))
        if twins:
            twins[0][link["area"]] = link
        else:
            known.append({link["area"]: link})
    copies = [
        areas for ends in dict.fromkeys(tuple(k["ends"]) for k in links) for areas in between[ends]
    ]
    needed = {area for areas in copies if LEVEL_2 not in areas for area in areas}
    kept = []
    for areas in copies:
        first = next(iter(areas.values()))
        link = first | areas.get(LEVEL_2, {})
        if LEVEL_2 not in areas and len(areas) > 1:
            notes.add("put in their lowest area links that are in several", "--".join(link["ends"]))
        # A link without an area is open to the routes of both levels.
        is_open = LEVEL_2 in areas and not needed.isdisjoint(areas)
        kept.append(given(link | {"indices": None, "area": None if is_open else link["area"]}))
    return kept


def _may_be_one(link: Entry, copies: Mapping[str, Entry]) -> bool:
    other = next(iter(copies.values()))
    ours, theirs = set(port_addresses(link)), set(port_addresses(other))
    if LEVEL_2 in (link["area"], other["area"]):
        return bool(ours & theirs) or not (ours and theirs)
    return (ours, link["indices"]) == (theirs, other["indices"])


def _lan_id(name: str, advert: Advert | None, sides: Sequence[Side]) -> str:
    """By its subnet where that is known, since another router may be designated tomorrow."""
    families = [side.entry.ipv4 for side in sides] + [side.entry.ipv6 for side in sides]
    subnets = [*(advert.subnets if advert else ()), *(family.subnet for family in families)]
    if subnet := next((each for each in subnets if each and each.host_bits), None):
        return f"lan-{subnet}"
    return f"lan-{as_address(name) or '+'.join(side.router for side in sides[:3])}"


def _link(sides: Sequence[Side], lan: str | None = None) -> Entry:
    ends = [side.router for side in sides]
    costs = [side.entry.cost or 1 for side in sides]  # routing allows no 0 here
    if lan:  # to leave a LAN costs nothing
        ends, costs = [*ends, lan], [*costs, 0]
    link: Entry = {"ends": ends}
    families = [side.entry.ipv4 for side in sides], [side.entry.ipv6 for side in sides]
    for key, said in zip(ADDRESS_KEYS, families, strict=True):
        found = [said[0].own, None] if lan else [_address(*said), _address(*said[::-1])]
        link |= {key: found} if any(found) else {}
    cost = costs[0] if costs[0] == costs[1] else costs
    indices = [side.entry.port_index for side in sides]
    return link | {"cost": cost, "area": sides[0].area, "indices": indices}


def _address(near: Family, far: Family) -> str | None:
    """What a router or its neighbour says it is, or else the only other one in their subnet."""
    subnet, other = near.subnet or far.subnet, far.own or near.far
    if near.own or far.far or not (subnet and other):
        return near.own or far.far
    offset = number_of(other) - subnet.first
    if subnet.host_bits == 1 or (subnet.host_bits == 2 and offset in (1, 2)):
        return subnet.address(2**subnet.host_bits - 1 - offset) if 0 <= offset < 4 else None
    return None


def _drop_borrowed_addresses(
    adverts: Sequence[Advert], links: Sequence[Entry], subnets: Subnets
) -> None:
    """Some systems list the loopback's address for an unnumbered link. A ping to it tests none."""
    loopbacks = {a.router_id for a in adverts if _answers_at_its_id(a, subnets)}
    for link in links:
        if "addresses" in link and loopbacks.issuperset(filter(None, link["addresses"])):
            del link["addresses"]


def _answers_at_its_id(advert: Advert, subnets: Subnets) -> bool:
    if not (address := advert.router_id):
        return False
    is_loopback = advert.id in subnets.routers.get(subnet_around(address, 0), ())
    return is_loopback or any(subnets.routers[s] == {advert.id} for s in subnets.around(address))


def _unannounced(
    database: Database, adjacencies: Adjacencies, links: Sequence[Entry], subnets: Subnets
) -> set[str]:
    """Links' addresses to which no route leads. OSPF announces a LAN's subnet in the LAN's
    advert, and hides it by giving that the mask of one host (RFC 6860)."""
    on_open_lans = {
        side.entry.ipv4.own
        for key, sides in adjacencies.transits.items()
        if key not in database.lans or all(s.host_bits for s in database.lans[key].subnets)
        for side in sides
    }
    return {
        address
        for link in links
        for address in port_addresses(link)
        if address not in on_open_lans
        and not (subnet_around(address, 0) in subnets.routers or any(subnets.around(address)))
    }


def _routers(
    adverts: Sequence[Advert], links: Sequence[Entry], subnets: Subnets, hidden: set[str]
) -> Iterator[Entry]:
    """A router's id need not be an address. Its `address` is one that the database shows."""
    ports: dict[str, list[str | None]] = defaultdict(list)
    for link in links:
        for end, address in zip(link["ends"], link.get("addresses", (None, None)), strict=True):
            ports[end].append(None if address in hidden else address)
    # A host route may also be to a neighbour's end of a link, or shared by several routers.
    taken = {each.router_id for each in adverts}.union(*map(port_addresses, links))
    loopbacks = defaultdict(list)
    for subnet, owners in sorted(subnets.routers.items()):
        if not subnet.host_bits and len(owners) == 1 and (address := subnet.address()) not in taken:
            loopbacks[min(owners)].append(address)
    overloaded = {advert.id for advert in adverts if advert.is_overloaded}
    for advert in sorted({a.id: a for a in adverts}.values(), key=lambda a: sort_key(a.id)):
        name, own = advert.id, advert.router_id
        known = [own] * _answers_at_its_id(advert, subnets) + loopbacks[name]
        # A port's subnet is reached by either of its routers, unless all routes cross it anyway.
        only_port = ports[name] if len(ports[name]) == 1 else []
        address = next((each for each in known + only_port if each and ":" not in each), None)
        address6 = next((each for each in known if each and ":" in each), None)
        aliases = [
            a for a in dict.fromkeys([*known, own]) if a not in (name, address, address6, None)
        ]
        transit = None if advert.is_overloaded is None else name not in overloaded
        keys = {"address": address, "address6": address6, "aliases": aliases, "transit": transit}
        yield given({"id": name} | keys)
