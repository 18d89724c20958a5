"""IS-IS's LSPs as adverts: fragments joined, routers named, and links given their subnets."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from faultd.errors import InputError
from faultd.inputs.importers.linkstate.database import (
    Advert,
    Entry,
    EntryType,
    Family,
    Process,
    Protocol,
    Subnet,
    subnet_around,
)
from faultd.inputs.importers.linkstate.isis_text import (
    IPV6_TOPOLOGY,
    SYSTEM_ID,
    Listing,
    Lsp,
    Neighbour,
)
from faultd.inputs.importers.notes import Notes, some
from faultd.topology.schema import LEVEL_2
from faultd.topology.spelling import host_labels

ISIS = Protocol(
    "IS-IS",
    "`show isis database verbose` on IOS and IOS XR, `show isis database extensive` on Junos, "
    "or else `show isis database detail`",
)
_SYSTEM_ID = re.compile(SYSTEM_ID, re.IGNORECASE)
_ROUTER = "00"  # in the place of a pseudonode's number


@dataclass
class _Router:
    """What its fragments say together."""

    neighbours: list[Neighbour]
    addresses: list[str]
    metrics: dict[Subnet, set[int]] = field(default_factory=lambda: defaultdict(set))


def isis_adverts(
    listings: Sequence[Listing],
    hostnames: Mapping[str, str],
    addresses: Mapping[str, list[str]],
    notes: Notes,
) -> list[Advert]:
    """`addresses` are those that a table gives for each host, by the first label of its name."""
    adverts: list[Advert] = []
    names, areas = dict(hostnames), defaultdict[str, set[str]](set)
    for listing in sorted(listings, key=lambda each: each.level == "1"):
        if listing.stated_count > len(listing.lsps):
            raise InputError(
                f"{listing.source}: the IS-IS database is cut short. It has {len(listing.lsps)} "
                f"of the {listing.stated_count} LSPs that it counts. Copy all of {ISIS.commands}"
            )
        if any(lsp.neighbours or lsp.prefixes for lsp in listing.lsps):
            _name_routers(listing, names)
            _drop_other_areas(listing, areas)
            adverts += _adverts(listing, addresses, notes)
    return adverts


def _drop_other_areas(listing: Listing, areas: dict[str, set[str]]) -> None:
    """At level 1, FRR also lists a neighbour in another area, whose LSP it then lacks."""
    for lsp in listing.lsps:
        areas[lsp.system].update(lsp.areas)
    present = {lsp.system for lsp in listing.lsps}
    own = {area for lsp in listing.lsps for area in lsp.areas}
    foreign = {name for name, each in areas.items() if each and own.isdisjoint(each)} - present
    for lsp in listing.lsps if listing.level == "1" else ():
        for neighbours in lsp.neighbours.values():
            neighbours[:] = (each for each in neighbours if each.node[:-3] not in foreign)


def _name_routers(listing: Listing, hostnames: dict[str, str]) -> None:
    """Puts whole host names in the place of system ids and of names that were cut."""
    named: dict[str, dict[str, None]] = defaultdict(dict)
    latest: dict[str, str] = {}
    for lsp in listing.lsps:  # a router's other LSPs follow the one with its name
        printed = lsp.system
        if (lsp.pseudonode, lsp.fragment) == (_ROUTER, "00") or printed not in latest:
            latest[printed] = lsp.hostname or hostnames.get(printed.lower(), printed)
        lsp.system = latest[printed]
        for spelling in filter(None, (printed, lsp.system, lsp.system_id)):
            named[spelling][lsp.system] = None
    ids = Counter((lsp.system, lsp.pseudonode, lsp.fragment) for lsp in listing.lsps)
    if listing.level and (twins := [key[0] for key, count in ids.items() if count > 1]):
        raise InputError(
            f"{listing.source}: several routers are called {some(dict.fromkeys(twins))}; "
            "give each its own host name"
        )
    listed = [n for lsp in listing.lsps for each in lsp.neighbours.values() for n in each]
    systems = {neighbour.node[:-3] for neighbour in listed}
    unknown = {s for s in systems if _SYSTEM_ID.fullmatch(s) and s not in named}
    if unknown - hostnames.keys():
        hostnames |= _by_order(listing, systems, hostnames)
    for neighbour in listed:
        system, pseudonode = neighbour.node[:-3], neighbour.node[-2:].lower()
        name, *others = named.get(system) or [hostnames.get(system, system)]
        if others:
            raise InputError(
                f"{listing.source}: cuts the names {some([name, *others])} to {system}, so its "
                "links are ambiguous; take the database from a router that prints whole names"
            )
        neighbour.node = f"{name}.{pseudonode}"


def _by_order(listing: Listing, systems: set[str], known: dict[str, str]) -> dict[str, str]:
    """FRR heads LSPs with host names, but names neighbours by system id. It prints them in the
    order of those ids, which is believed if every link then has two ends that list each other."""
    if not all(map(_SYSTEM_ID.fullmatch, systems)):
        return {}  # a router without a host name, which is missing
    heads = dict.fromkeys(lsp.system for lsp in listing.lsps if lsp.neighbours)
    named = set(known.values())
    ids, unnamed = sorted(systems - known.keys()), [name for name in heads if name not in named]
    names = known | dict(zip(ids, unnamed, strict=False))
    arcs = {
        (f"{lsp.system}.{lsp.pseudonode}", f"{names[each.node[:-3]]}.{each.node[-2:]}")
        for lsp in listing.lsps
        for neighbours in lsp.neighbours.values()
        for each in neighbours
        if names.get(each.node[:-3]) in heads
    }
    if len(ids) == len(unnamed) and all((far, near) in arcs for near, far in arcs):
        return names
    doubt = "is cut short, or " * (len(ids) > len(unnamed))
    raise InputError(
        f"{listing.source}: the IS-IS database {doubt}names neighbours by system ids that it does "
        "not explain; copy all of it, and add the output of `show isis hostname`"
    )


def _adverts(listing: Listing, table: Mapping[str, list[str]], notes: Notes) -> Iterator[Advert]:
    fragments: dict[tuple[str, str], list[Lsp]] = defaultdict(list)
    for lsp in listing.lsps:
        fragments[lsp.system, lsp.pseudonode].append(lsp)
    nodes = {f"{s}.{p}": _joined(lsps, table, notes) for (s, p), lsps in fragments.items()}
    printer = next((lsp.system for lsp in listing.lsps if lsp.is_own), "")
    process, area = Process(printer, listing.process, listing.vrf), _area(listing, notes)
    for (system, pseudonode), lsps in fragments.items():
        node, is_router = f"{system}.{pseudonode}", pseudonode == _ROUTER
        advert = Advert(listing.source, process, area, system if is_router else node, is_router)
        first = min(lsps, key=lambda lsp: lsp.fragment)  # only its bits count (ISO 10589)
        advert.sequence = sum(lsp.sequence for lsp in lsps)
        advert.is_withdrawn, advert.may_be_cut = first.is_purged, lsps[-1].may_be_cut
        if is_router:
            advert.is_border, advert.is_overloaded = first.is_attached, first.is_overloaded
            stated = [each for lsp in lsps for each in lsp.router_ids] + nodes[node].addresses
            advert.subnets = _own_subnets(nodes[node], stated)
            loopbacks = [each for each in stated if subnet_around(each, 0) in advert.subnets]
            advert.router_id = next((each for each in loopbacks + stated if ":" not in each), None)
            advert.entries = list(_entries(node, nodes))
        else:
            advert.attached = [each.node[:-3] for each in nodes[node].neighbours]
        yield advert


def _area(listing: Listing, notes: Notes) -> str:
    if not listing.level:
        notes.add("took level 2 for the level of LSPs that have no heading", listing.source)
    if listing.level != "1":
        return LEVEL_2
    counts = Counter(sorted(area for lsp in listing.lsps for area in lsp.areas))
    area = max(counts, key=counts.__getitem__, default="")
    return area if "." in area else f"level-1 {area}".strip()  # a bare number is an OSPF area


def _joined(lsps: Sequence[Lsp], table: Mapping[str, list[str]], notes: Notes) -> _Router:
    listed: dict[int, list[Neighbour]] = defaultdict(list)
    addresses = [address for lsp in lsps for address in lsp.addresses]
    router = _Router([], addresses + table.get(host_labels(lsps[0].system)[0], []))
    for lsp in (lsp for lsp in lsps if not lsp.is_purged):
        for style, neighbours in lsp.neighbours.items():
            listed[style] += neighbours
        for subnet, metric in lsp.prefixes:
            router.metrics[subnet].add(metric)
    router.neighbours = listed[max(listed, default=0)]
    if listed[IPV6_TOPOLOGY] and listed[IPV6_TOPOLOGY] is not router.neighbours:
        ipv4, ipv6 = (
            sorted(each, key=lambda neighbour: (neighbour.node, neighbour.metric))
            for each in (router.neighbours, listed[IPV6_TOPOLOGY])
        )
        if [(n.node, n.metric) for n in ipv4] != [(n.node, n.metric) for n in ipv6]:
            notes.add("took IPv4's links and metrics where IPv6 has others, at", lsps[0].system)
        if [n.node for n in ipv4] == [n.node for n in ipv6]:
            for neighbour, twin in zip(ipv4, ipv6, strict=True):
                neighbour.own += twin.own
                neighbour.far += twin.far
    return router


def _own_subnets(router: _Router, stated: Sequence[str]) -> list[Subnet]:
    """At level 2 a router also announces the loopbacks of its area, at the cost of reaching them.
    Its own are those that it states as its addresses, and others of the same metric."""
    own = [subnet for subnet in router.metrics if subnet.host_bits]
    for is_ipv6 in (False, True):
        hosts = {s: max(m) for s, m in router.metrics.items() if s[:2] == (is_ipv6, 0)}
        sure = {hosts[host] for each in stated if (host := subnet_around(each, 0)) in hosts}
        metrics = sure or {min(hosts.values(), default=0)}
        own += [host for host, metric in hosts.items() if metric in metrics]
    return own


def _entries(node: str, nodes: Mapping[str, _Router]) -> Iterator[Entry]:
    router, parallel = nodes[node], defaultdict(list)
    for neighbour in router.neighbours:
        parallel[neighbour.node, neighbour.metric].append(neighbour)
    for (far, metric), neighbours in parallel.items():
        is_lan = not far.endswith(f".{_ROUTER}")
        others = [each.node for each in nodes[far].neighbours] if is_lan and far in nodes else [far]
        # A router announces a link's subnet at the link's metric, and so do the others on it.
        shared = sorted(subnet for subnet, m in router.metrics.items() if metric in m)
        for other in (nodes.get(name, _Router([], [])) for name in others):
            metrics = {each.metric for each in other.neighbours if each.node in (node, far)}
            shared = [s for s in shared if s.host_bits and metrics & other.metrics.get(s, set())]
        ipv4 = _families(router, neighbours, [s for s in shared if not s.is_ipv6], is_ipv6=False)
        # Nothing says which of several IPv6 subnets goes with which IPv4 one.
        is_clear = len(neighbours) == 1 or not any(map(any, ipv4))
        ipv6 = _families(router, neighbours, [s for s in shared if s.is_ipv6], True, is_clear)
        kind, to = (EntryType.TRANSIT, far) if is_lan else (EntryType.POINT_TO_POINT, far[:-3])
        for index, families in enumerate(zip(ipv4, ipv6, strict=True)):
            yield Entry(kind, to, metric, *families, port_index=index)


def _families(
    router: _Router,
    neighbours: Sequence[Neighbour],
    subnets: list[Subnet],
    is_ipv6: bool,
    may_infer: bool = True,
) -> list[Family]:
    """Without traffic engineering a link has no addresses. It then gets a subnet if there are
    just as many as links, and an address if the router states one in that subnet."""

    def first(addresses: Sequence[str]) -> str | None:
        return next((each for each in addresses if (":" in each) == is_ipv6), None)

    def holds(subnet: Subnet, address: str | None) -> bool:
        return bool(address and subnet_around(address, subnet.host_bits) == subnet)

    said = [(first(each.own), first(each.far)) for each in neighbours]
    free = [s for s in subnets if not any(holds(s, own or far) for own, far in said)]
    wanted = said.count((None, None))
    if len(free) > wanted:
        free = [subnet for subnet in free if subnet.host_bits <= 2]
    families = []
    spare = iter(free if may_infer and len(free) == wanted else ())
    for own, far in said:
        held = (subnet for subnet in subnets if holds(subnet, own or far))
        if subnet := next(held if own or far else spare, None):
            own = own or first([each for each in router.addresses if holds(subnet, each)])
        families.append(Family(own, far, subnet))
    return families
