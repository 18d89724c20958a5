"""Which probes each agent of a network sends. Light enough for the agent to import."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

from faultd.topology.schema import AgentEntry, MeshEntry, ProbeEntry, TopologyFile

FIRST_SOURCE_PORT = 21500  # below the range that Linux hands out to other programs

T = TypeVar("T")


class Planned(NamedTuple):
    """A probe of the mesh, before routing says whether its node can be reached."""

    id: str
    node: str
    target: str | None
    params: dict[str, Any] | None
    entry: MeshEntry
    peer: str | None = None  # the agent that answers it


class Mesh:
    def __init__(self, file: TopologyFile) -> None:
        self._entries = [(e, None if e.agents is None else set(e.agents)) for e in file.mesh]
        self._nodes = {node.id: node for node in file.nodes}
        self._probed = {node.id: node for node in file.nodes if node.probe}
        self._agents_at: dict[str, list[AgentEntry]] = {}
        for agent in file.agents:
            self._agents_at.setdefault(agent.node, []).append(agent)

    def probes_of(self, agent: AgentEntry) -> Iterator[Planned]:
        for entry in self._entries_of(agent):
            plan = self._to_peers if entry.kind == "udp" else self._to_nodes
            yield from plan(agent, entry)

    def size_of(self, agent: AgentEntry) -> int:
        """How many probes `probes_of` would give, without making them."""
        size = 0
        for entry in self._entries_of(agent):
            if entry.kind == "udp":
                size += len(self._peers(agent, entry)) * entry.flows
            else:
                nodes = _narrowed(self._probed, agent, entry)
                size += len(nodes) - (_skipped_node(agent) in nodes)
        return size

    def destination(self, probe: ProbeEntry) -> tuple[str | None, str | None]:
        """A listed probe's kind and target. With `to`, it pings that node unless told otherwise."""
        if probe.to not in self._nodes:
            return probe.kind, probe.target
        return probe.kind or "icmp", probe.target or self._nodes[probe.to].address

    def _entries_of(self, agent: AgentEntry) -> list[MeshEntry]:
        return [entry for entry, senders in self._entries if senders is None or agent.id in senders]

    def _peers(self, agent: AgentEntry, entry: MeshEntry) -> list[AgentEntry]:
        by_node = _narrowed(self._agents_at, agent, entry)
        return [peer for peers in by_node.values() for peer in peers if peer is not agent]

    def _to_nodes(self, agent: AgentEntry, entry: MeshEntry) -> Iterator[Planned]:
        name = entry.name or entry.kind
        suffix = "" if name == "icmp" else f"/{name}"
        skipped = _skipped_node(agent)
        for node in _narrowed(self._probed, agent, entry).values():
            if node.id != skipped:
                target = _target(entry, node.id, node.address)
                yield Planned(f"{agent.id}>{node.id}{suffix}", node.id, target, entry.params, entry)

    def _to_peers(self, agent: AgentEntry, entry: MeshEntry) -> Iterator[Planned]:
        given = entry.params or {}
        first_port = given.get("source_port", FIRST_SOURCE_PORT)
        flows = [given | {"source_port": first_port + flow} for flow in range(entry.flows)]
        for peer in self._peers(agent, entry):
            node = self._nodes.get(peer.node)
            target = _target(entry, peer.node, peer.address or (node.address if node else None))
            for number, params in enumerate(flows, 1):
                probe = f"{agent.id}>{peer.id}/{entry.name or entry.kind}-{number}"
                yield Planned(probe, peer.node, target, params, entry, peer.id)


def _skipped_node(agent: AgentEntry) -> str | None:
    """An agent probes its own node only if its `targets` say so."""
    return None if agent.node in (agent.targets or ()) else agent.node


def _narrowed(by_node: dict[str, T], agent: AgentEntry, entry: MeshEntry) -> dict[str, T]:
    """Only the nodes that both the agent's `targets` and the entry's allow."""
    for targets in (agent.targets, entry.targets):
        if targets is not None:
            by_node = {node: by_node[node] for node in targets if node in by_node}
    return by_node


def _target(entry: MeshEntry, node: str, address: str | None) -> str | None:
    if entry.target is None:
        return address
    if address is None and "{address}" in entry.target:
        return None
    host = address or ""
    if "//{address}" in entry.target and ":" in host:
        host = f"[{host}]"  # IPv6 in a URL
    return host.join(part.replace("{node}", node) for part in entry.target.split("{address}"))
