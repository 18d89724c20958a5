"""Traced flows as a topology, in which a router or link is one component from every side."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from faultd.discovery.aliases import Aliases, resolve_aliases
from faultd.discovery.branches import Flow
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


def _merged_ids(flows: Sequence[Flow], aliases: Aliases) -> dict[str, tuple[str, set[Address]]]:
    """For the id that a component has in one trace: its one id, and the addresses that show it."""
    name = {address: min(router, key=int) for address, router in aliases.router.items()}
    ids = {str(address): (str(name[address]), {address}) for address in name}
    hosts = {flow.trace.source for flow in flows}
    for flow in flows:
        route = [flow.trace.source, *flow.trace.hops]
        for position, (near, far) in enumerate(pairwise(route)):
            if near and far:
                traced_id = _link_id(near if position else flow.agent, far)
                if mate := aliases.mate.get(far):
                    ids[traced_id] = (_link_id(mate, far), {mate, far})
                else:
                    # Only its interface tells a link from a parallel one, but a host has just one.
                    far_end = name[far] if near in hosts else far
                    ids[traced_id] = (_link_id(name[near], far_end), set())
    return ids


def _spell(addresses: Iterable[Address]) -> str:
    return " ".join(map(str, sorted(addresses, key=int)))


def discovered_document(flows: Sequence[Flow]) -> Imported:
    document, notes = traced.traced_document(map(_as_traced, flows))
    ids = _merged_ids(flows, resolve_aliases([f.trace.source, *f.trace.hops] for f in flows))
    components: dict[str, dict[str, Any]] = {}
    addresses: dict[str, set[Address]] = defaultdict(set)
    for component in document["components"]:
        merged_id, shown_by = ids.get(component["id"], (component["id"], set()))
        components.setdefault(merged_id, component | {"id": merged_id})
        addresses[merged_id] |= shown_by
    for merged_id, component in components.items():
        if len(addresses[merged_id]) > 1:
            component["labels"] = {ADDRESSES_LABEL: _spell(addresses[merged_id])}

    agent_at = {flow.trace.source: flow.agent for flow in flows}
    for probe, flow in zip(document["probes"], flows, strict=True):
        path = [ids[step][0] if step in ids else step for step in probe["path"]]
        if str(flow.trace.source) in components:
            path.insert(1, str(flow.trace.source))  # the host, which others have as a target
        if flow.source_port and (peer := agent_at.get(flow.trace.hops[-1])):
            path.append(f"agent:{peer}")
        probe["path"] = list(dict.fromkeys(path))
    return Imported(document | {"components": list(components.values())}, notes)
