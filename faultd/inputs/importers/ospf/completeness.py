"""Which routers of a database are alive, and whether the database is all there."""

from collections.abc import Iterator, Mapping
from ipaddress import IPv4Address

import networkx as nx

from faultd.errors import InputError
from faultd.inputs.importers.notes import some
from faultd.inputs.importers.ospf.adjacencies import Adjacencies, Subnets
from faultd.inputs.importers.ospf.database import Database, EntryType, Key, Lsa
from faultd.inputs.importers.ospf.reading import COMMANDS

_MOST_ROUTERS_NAMED = 50


def live_routers(
    routers: Mapping[Key, Lsa], adjacencies: Adjacencies, printed_by: set[IPv4Address]
) -> set[Key]:
    """The LSA of a router that died lingers for an hour, but nothing leads to it any more."""
    graph: nx.Graph[Key] = nx.Graph()
    graph.add_nodes_from(routers)
    for sides in [*adjacencies.pairs, *adjacencies.transits.values()]:
        nx.add_star(graph, [(side.area, side.router) for side in sides])
    parts_of_area: dict[IPv4Address, list[set[Key]]] = {}
    for part in nx.connected_components(graph):
        parts_of_area.setdefault(min(part)[0], []).append(part)
    live: set[Key] = set()
    for parts in parts_of_area.values():
        printed = [part for part in parts if any(router in printed_by for _, router in part)]
        live.update(*printed or [max(parts, key=len)])
    return live


def refuse_if_cut_short(
    database: Database, adjacencies: Adjacencies, subnets: Subnets, live: set[Key]
) -> None:
    """A router lists a neighbour only once it has that neighbour's LSA."""
    routers = database.routers()
    absent = database.printed_by - {router for _, router in routers}
    missing = dict.fromkeys(
        [*map(str, sorted(absent)), *_missing(database, adjacencies, subnets, live)]
    )
    sources = some(database.sources)
    if not routers:
        such = f", such as those of {some(missing)}" if missing else ""
        raise InputError(f"{sources}: has no router's links{such}; add the output of {COMMANDS}")
    cut = {key for key, lsa in routers.items() if not lsa.is_whole}
    wanted = {(side.area, side.entry.id) for side in adjacencies.unanswered}
    harmed = cut if missing else {key for key in cut if key in wanted or key not in live}
    if missing or harmed:
        lacks = [f"the routers {some(missing, _MOST_ROUTERS_NAMED)}"] * bool(missing)
        lacks += [f"links of {some([str(router) for _, router in sorted(harmed)])}"] * bool(harmed)
        raise InputError(
            f"{sources}: the OSPF database is cut short. It lacks {', and '.join(lacks)}. "
            f"Copy all of {COMMANDS}"
        )


def _missing(
    database: Database, adjacencies: Adjacencies, subnets: Subnets, live: set[Key]
) -> Iterator[str]:
    routers, networks = database.routers(), database.networks()
    present = set(routers) | database.withdrawn_routers()
    sides = [*adjacencies.unanswered, *(s for each in adjacencies.transits.values() for s in each)]
    in_use = dict.fromkeys([] if routers else networks)
    for side in sides:
        key = (side.area, side.entry.id)
        if (side.area, side.router) not in live:
            continue
        if side.entry.type is EntryType.TRANSIT:
            in_use[key] = None
        elif key not in present:
            yield str(side.entry.id)
    for area, designated in in_use:
        if network := networks.get((area, designated)):
            yield from (str(each) for each in network.attached if (area, each) not in present)
        elif not any(subnets.around(designated)):  # or its routers are there, but not adjacent
            members = adjacencies.transits.get((area, designated), [])
            if designated not in {side.address for side in members}:
                yield f"on the network of {designated}"
