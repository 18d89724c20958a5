"""Traced flows as a topology, in which a router or link is one component from every side."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from faultd.discovery.aliases import resolve_aliases
from faultd.discovery.branches import Flow
from faultd.discovery.last_links import Ending, Endings, Walk
from faultd.protocol.targets import Address
from faultd.topology.importers import traced
from faultd.topology.importers.writing import Imported

ADDRESSES_LABEL = "addresses"
FORWARD_ONLY = (
    "These are the forward paths only. A reply may come back another way, and a fault there is "
    "blamed on the forward path."
)


def _as_traced(flow: Flow) -> traced.Trace:
    port = flow.source_port
    return traced.Trace(
        flow.agent,
        flow.target,
        [[str(hop)] if hop else [] for hop in flow.trace.hops],
        kind="udp" if port else "icmp",
        params={"source_port": port} if port else None,
        id=f"{flow.agent}>{flow.target}/udp-{port}" if port else None,
        target_address=str(flow.trace.hops[-1]),
    )


def _link_id(*ends: object) -> str:
    return "--".join(sorted(map(str, ends)))


class _Merger:
    """Gives each component of a single trace the id that it has in the whole network."""

    def __init__(self, flows: Sequence[Flow]) -> None:
        self._aliases = resolve_aliases([flow.trace.source, *flow.trace.hops] for flow in flows)
        self._hosts = {flow.trace.source for flow in flows}
        self.ids: dict[str, str] = {}
        self.addresses: dict[str, set[Address]] = defaultdict(set)  # that show each component

    def walk(self, flow: Flow) -> Walk:
        route, links = [flow.trace.source, *flow.trace.hops], []
        for position, (near, far) in enumerate(pairwise(route)):
            links.append(link := self._link(near, far) if near and far else None)
            if link:
                self.ids[_link_id(near if position else flow.agent, far)] = link
        return Walk(flow.agent, [self._node(hop) if hop else None for hop in route], links)

    def _node(self, address: Address) -> str:
        node = self.ids[str(address)] = str(min(self._aliases.router[address], key=int))
        self.addresses[node].add(address)
        return node

    def _link(self, near: Address, far: Address) -> str:
        if mate := self._aliases.mate.get(far):
            self.addresses[link := _link_id(mate, far)] = {mate, far}
            return link
        # Only its interface tells a link from a parallel one, but a host has just one.
        return _link_id(self._node(near), self._node(far) if near in self._hosts else far)


def _spell(addresses: Iterable[Address]) -> str:
    return " ".join(map(str, sorted(addresses, key=int)))


def _with_ending(steps: list[str], walk: Walk, ending: Ending) -> dict[str, float]:
    path: dict[str, float] = dict.fromkeys(steps[:-1], 1)
    if ending.router and ending.links:
        del path[walk.links[-1] or ""]
    path |= {link: 1 if share == 1 else round(share, 3) for link, share in ending.links.items()}
    return path | dict.fromkeys(filter(None, (ending.router, steps[-1])), 1)


def discovered_document(flows: Sequence[Flow]) -> Imported:
    document, notes = traced.traced_document(map(_as_traced, flows))
    merger = _Merger(flows)
    walks = [merger.walk(flow) for flow in flows]
    endings, agent_at = Endings(walks), {flow.trace.source: flow.agent for flow in flows}
    kinds = {merger.ids.get(c["id"], c["id"]): c["kind"] for c in document["components"]}
    crossed: dict[str, float] = {}
    for probe, flow, walk in zip(document["probes"], flows, walks, strict=True):
        steps = [merger.ids.get(step, step) for step in probe["path"]]
        if (host := walk.nodes[0]) and host in kinds:  # others have it as a target
            steps.insert(1, host)
        path = _with_ending(steps, walk, ending := endings.of(walk))
        if ending.router and (target := flow.trace.hops[-1]):
            merger.addresses[ending.router].add(target)
        if flow.source_port and (peer := agent_at.get(flow.trace.hops[-1])):
            path[f"agent:{peer}"] = 1
        probe["path"] = list(path) if min(path.values()) == 1 else path
        crossed |= path
    components: list[dict[str, Any]] = []
    for name in sorted(crossed, key=kinds.__getitem__):
        components.append({"id": name, "kind": kinds[name]})
        if len(merger.addresses[name]) > 1:
            components[-1]["labels"] = {ADDRESSES_LABEL: _spell(merger.addresses[name])}
    return Imported(document | {"components": components}, notes)
