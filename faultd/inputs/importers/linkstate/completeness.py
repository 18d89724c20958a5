"""Which routers of a database are alive, and whether the database is all there."""

from collections import defaultdict
from collections.abc import Iterator

import networkx as nx

from faultd.errors import InputError
from faultd.inputs.importers.linkstate.adjacencies import Adjacencies, Subnets
from faultd.inputs.importers.linkstate.database import Database, EntryType, Key, sort_key
from faultd.inputs.importers.notes import Notes, some
from faultd.topology.spelling import as_address

_MOST_ROUTERS_NAMED = 50


def live_routers(database: Database, adjacencies: Adjacencies, notes: Notes) -> set[Key]:
    """The advert of a router that died lingers for up to hours, but nothing leads to it."""
    graph: nx.Graph[Key] = nx.Graph()
    graph.add_nodes_from(database.routers)
    for sides in [*adjacencies.pairs, *adjacencies.transits.values()]:
        nx.add_star(graph, [(side.area, side.router) for side in sides])
    parts_of_area = defaultdict(list)
    for part in nx.connected_components(graph):
        parts_of_area[min(part)[0]].append(part)
    live: set[Key] = set()
    for parts in parts_of_area.values():
        printed = [p for p in parts if any(router in database.printed_by for _, router in p)]
        live.update(*printed or [max(parts, key=len)])
    for source, processes in database.processes.items():
        if len(names := sorted(processes - {""})) < 2:
            continue
        # IOS does not say which VRF a process is in. One that no router joins to the rest may be.
        joined = nx.Graph((a[1], b[1]) for a, b in graph.edges)
        if nx.number_connected_components(joined) > 1:
            raise InputError(
                f"{source}: has the {database.protocol.name} processes {some(names)}, which share "
                "no router and may be in different VRFs; show the database of one process"
            )
        notes.add(f"{source}: took for one network these processes, if none is a VRF's", *names)
    return live


def refuse_if_cut_short(
    database: Database, adjacencies: Adjacencies, subnets: Subnets, live: set[Key]
) -> None:
    """A router lists a neighbour only once it has that neighbour's advert."""
    routers, (name, commands) = database.routers, database.protocol
    absent = sorted(database.printed_by - {router for _, router in routers}, key=sort_key)
    missing = dict.fromkeys([*absent, *_missing(database, adjacencies, subnets, live)])
    if not routers:
        such = f", such as those of {some(missing)}" if missing else ""
        raise database.error(f"has no router's links{such}; add the output of {commands}")
    cut = {key for key, advert in routers.items() if not advert.is_whole}
    wanted = {(side.area, side.entry.to) for side in adjacencies.unanswered}
    for key, lan in database.lans.items():
        answered = {side.router for side in adjacencies.transits.get(key, ())}
        wanted |= {(lan.area, r) for r in lan.attached if r not in answered}
    harmed = cut if missing else {key for key in cut if key in wanted or key not in live}
    is_empty = not (adjacencies.pairs or adjacencies.transits)
    harmed |= {
        key for key, last in routers.items() if last.may_be_cut and (key in wanted or is_empty)
    }
    if missing or harmed:
        lacks = [f"the routers {some(missing, _MOST_ROUTERS_NAMED)}"] * bool(missing)
        lacks += [f"links of {some(sorted({r for _, r in harmed}, key=sort_key))}"] * bool(harmed)
        raise database.error(
            f"the {name} database is cut short. It lacks {', and '.join(lacks)}. "
            f"Copy all of {commands}"
        )


def _missing(
    database: Database, adjacencies: Adjacencies, subnets: Subnets, live: set[Key]
) -> Iterator[str]:
    present = set(database.routers) | database.withdrawn
    sides = [*adjacencies.unanswered, *(s for each in adjacencies.transits.values() for s in each)]
    in_use = dict.fromkeys([] if database.routers else database.lans)
    for side in sides:
        key = (side.area, side.entry.to)
        if (side.area, side.router) not in live:
            continue
        if side.entry.type is EntryType.TRANSIT:
            in_use[key] = None
        elif key not in present:
            yield side.entry.to
    for area, name in in_use:
        members = adjacencies.transits.get((area, name), [])
        listing = {side.router for side in members}
        if lan := database.lans.get((area, name)):
            yield from (each for each in lan.attached if (area, each) not in present)
            if lan.may_be_cut and not listing.issubset(lan.attached):
                yield f"on the LAN {name}"
        elif not as_address(name):  # an IS-IS pseudonode, which is named after one of its routers
            owner = database.routers.get((area, name.rpartition(".")[0]))
            if not owner or owner.may_be_cut:
                yield f"on the LAN {name}"
        # With its subnet announced, its routers are there, but not adjacent.
        elif not any(subnets.around(name)) and name not in {s.entry.ipv4.own for s in members}:
            yield f"on the network of {name}"
