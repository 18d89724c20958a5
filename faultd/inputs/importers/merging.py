"""Traced paths as a topology in which a router or link is one component from every side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_address
from itertools import pairwise, product
from typing import Any

from networkx.utils import UnionFind

from faultd.inputs.importers.traced import Hop, Trace, pooled_by_probe, traced_document
from faultd.inputs.importers.traces.aliases import Address, Route, resolve_aliases
from faultd.inputs.importers.traces.last_links import Ending, Endings, Walk
from faultd.inputs.importers.writing import Imported
from faultd.topology.names import agent_component, default_link_id

ADDRESSES_LABEL = "addresses"


def merged_document(traces: Sequence[Trace]) -> Imported:
    document, notes = traced_document(traces)
    pooled = pooled_by_probe(traces)
    merger = _Merger(pooled.values())
    if not (merger.aliases.mate or any(trace.source for trace in traces)):
        # Seen from one side only, so there is nothing else to join.
        return Imported(_with_whole_targets(document, pooled.values(), merger), notes)
    walks = {name: merger.walk(trace) for name, trace in pooled.items() if _may_leave(trace)}
    endings = Endings(list(walks.values()))
    kinds = {merger.id_of(c["id"]): c["kind"] for c in document["components"]}
    crossed: dict[str, float] = {}
    for probe in document["probes"]:
        trace, path = pooled[probe["id"]], merger.renamed(probe["path"])
        if walk := walks.get(probe["id"]):
            if (host := walk.nodes[0]) and host in kinds:  # others have it as a target
                path = {agent_component(trace.agent): 1, host: 1} | path
            ending = Ending(None, {}) if trace.target_ports else endings.of(walk)
            path = _with_ending(path, walk, ending)
            if ending.router and (target := _address(trace.last_stop)):
                merger.addresses[ending.router].add(target)
        if trace.peer:
            path[agent_component(trace.peer)] = 1
        probe["path"] = list(path) if min(path.values()) == 1 else path
        crossed |= path
    components: list[dict[str, Any]] = []
    for name in sorted(crossed, key=kinds.__getitem__):
        components.append({"id": name, "kind": kinds[name]})
        if len(addresses := sorted(merger.addresses[name], key=int)) > 1:
            components[-1]["labels"] = {ADDRESSES_LABEL: " ".join(map(str, addresses))}
    if links := len(merger.aliases.mate) // 2:
        notes.append(f"links that were traced from both ends, and became one component: {links:,}")
    document = _with_whole_targets(document | {"components": components}, pooled.values(), merger)
    return Imported(document, notes)


def _with_whole_targets(
    document: dict[str, Any], traces: Iterable[Trace], merger: "_Merger"
) -> dict[str, Any]:
    """A target and the ports that it answered from are one router, also on others' way."""
    same: UnionFind[str] = UnionFind()
    targets = set()
    for trace in traces:
        if trace.target_ports:
            targets.add(trace.target)
            same.union(*map(merger.id_of, (trace.target, *trace.target_ports)), trace.target)
    names = {name: min(group & targets) for group in same.to_sets() for name in group}
    for probe in document["probes"] if names else ():
        path: dict[str, float] = {}
        given = probe["path"]
        for step, share in (dict.fromkeys(given, 1) if isinstance(given, list) else given).items():
            name = names.get(step, step)
            path[name] = min(1, round(path.get(name, 0) + share, 3))
        probe["path"] = list(path) if min(path.values()) == 1 else path
    components: dict[str, dict[str, Any]] = {}
    for component in document["components"]:
        name = names.get(old := component["id"], old)
        kept = components.setdefault(name, component | {"id": name})
        if old in names:
            known = (each.get("labels", {}).get(ADDRESSES_LABEL, "") for each in (kept, component))
            addresses = sorted({name, old, *" ".join(known).split()})
            kept["labels"] = {ADDRESSES_LABEL: " ".join(addresses)}
    return document | {"components": list(components.values())}


class _Merger:
    """Gives each component of a single trace the id that it has in the whole network."""

    def __init__(self, traces: Iterable[Trace]) -> None:
        leaving = list(filter(_may_leave, traces))
        self.aliases = resolve_aliases(route for trace in leaving for route in _routes(trace))
        self._hosts = {trace.source for trace in leaving}
        self._ids: dict[str, str] = {}
        self.addresses: dict[str, set[Address]] = defaultdict(set)  # that show each component

    def id_of(self, component: str) -> str:
        return self._ids.get(component, component)

    def renamed(self, path: list[str] | dict[str, float]) -> dict[str, float]:
        shares: dict[str, float] = {}
        for step, share in (dict.fromkeys(path, 1) if isinstance(path, list) else path).items():
            total = round(shares.get(self.id_of(step), 0) + share, 3)
            shares[self.id_of(step)] = 1 if total > 0.995 else total  # thirds were rounded
        return shares

    def walk(self, trace: Trace) -> Walk:
        """Learns the ids along a trace. In the walk, a hop of several addresses is unknown."""
        start = trace.source or trace.agent
        hops = [[start], *trace.hops, *([] if trace.arrived else [[]])]
        links: list[str | None] = []
        for position, (before, here) in enumerate(pairwise(hops)):
            names = []
            for near, far in product(dict.fromkeys(before), dict.fromkeys(here)):
                names.append(link := self._link(near, far))
                self._ids[default_link_id((near if position else trace.agent, far))] = link
            links.append(_only(names))
        return Walk(trace.agent, [_only([self._node(a) for a in hop]) for hop in hops], links)

    def _node(self, name: str) -> str:
        if (address := _address(name)) is None:
            return name
        node = self._ids[name] = str(min(self.aliases.router[address], key=int))
        self.addresses[node].add(address)
        return node

    def _link(self, near: str, far: str) -> str:
        if (address := _address(far)) and (mate := self.aliases.mate.get(address)):
            self.addresses[link := default_link_id((str(mate), str(address)))] = {mate, address}
            return link
        # Only its interface tells a link from a parallel one, but a host has just one.
        return default_link_id((self._node(near), self._node(far) if near in self._hosts else far))


def _may_leave(trace: Trace) -> bool:
    """A trace of one hop, from an unknown address, may be of the host itself."""
    return any(trace.hops) and bool(trace.source or len(trace.hops) > 1)


def _routes(trace: Trace) -> Iterator[Route]:
    """Nothing says which of a hop's several addresses is next to which, so they stand alone."""
    yield [_address(trace.source), *(_address(_only(hop)) for hop in trace.hops)]
    for hop in trace.hops:
        if _only(hop) is None:
            yield from ([None, _address(name)] for name in hop)


def _only(names: Hop) -> str | None:
    return names[0] if len(set(names)) == 1 else None


def _address(name: str | None) -> Address | None:
    with suppress(ValueError):
        return ip_address(name or "")
    return None


def _with_ending(path: dict[str, float], walk: Walk, ending: Ending) -> dict[str, float]:
    *steps, (target, _) = path.items()
    path = dict(steps)
    if ending.router and ending.links:
        path.pop(walk.links[-1] or "", None)
    for link, share in ending.links.items():
        path[link] = max(path.get(link, 0), 1 if share == 1 else round(share, 3))
    return path | dict.fromkeys(filter(None, (ending.router, target)), 1)
