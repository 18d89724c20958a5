"""Which probes each agent of a network sends. Light enough for the agent to import."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from faultd.errors import InputError, did_you_mean
from faultd.topology.schema import AgentEntry, MeshEntry, NodeEntry, ProbeEntry, TopologyFile

FIRST_SOURCE_PORT = 21500  # below the range that Linux hands out to other programs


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
        self._file = file
        self._nodes = {node.id: node for node in file.nodes}

    def probes_of(self, agent: AgentEntry) -> Iterator[Planned]:
        for entry in self._file.mesh:
            if entry.agents is None or agent.id in entry.agents:
                plan = self._to_peers if entry.kind == "udp" else self._to_nodes
                yield from plan(agent, entry)

    def destination(self, probe: ProbeEntry) -> tuple[str | None, str | None]:
        """A listed probe's kind and target. With `to`, it pings that node unless told otherwise."""
        if probe.to not in self._nodes:
            return probe.kind, probe.target
        return probe.kind or "icmp", probe.target or self._nodes[probe.to].address

    def _wanted(self, agent: AgentEntry, entry: MeshEntry) -> dict[str, NodeEntry]:
        named = agent.targets if entry.targets is None else entry.targets
        if named is None:
            return self._nodes
        chosen = set(named if agent.targets is None else agent.targets)
        return {name: self._nodes[name] for name in named if name in chosen and name in self._nodes}

    def _to_nodes(self, agent: AgentEntry, entry: MeshEntry) -> Iterator[Planned]:
        name = entry.name or entry.kind
        suffix = "" if name == "icmp" else f"/{name}"
        own_node = None if agent.node in (agent.targets or ()) else agent.node
        for node in self._wanted(agent, entry).values():
            if node.probe and node.id != own_node:
                target = _target(entry, node.id, node.address)
                yield Planned(f"{agent.id}>{node.id}{suffix}", node.id, target, entry.params, entry)

    def _to_peers(self, agent: AgentEntry, entry: MeshEntry) -> Iterator[Planned]:
        given = entry.params or {}
        first_port = given.get("source_port", FIRST_SOURCE_PORT)
        flows = [given | {"source_port": first_port + flow} for flow in range(entry.flows)]
        wanted = self._wanted(agent, entry)
        for peer in self._file.agents:
            if peer.id != agent.id and peer.node in wanted:
                target = _target(entry, peer.node, peer.address or wanted[peer.node].address)
                for number, params in enumerate(flows, 1):
                    probe = f"{agent.id}>{peer.id}/{entry.name or entry.kind}-{number}"
                    yield Planned(probe, peer.node, target, params, entry, peer.id)


def _target(entry: MeshEntry, node: str, address: str | None) -> str | None:
    if entry.target is None:
        return address
    if address is None and "{address}" in entry.target:
        return None
    host = address or ""
    if "//{address}" in entry.target and ":" in host:
        host = f"[{host}]"  # IPv6 in a URL
    return host.join(part.replace("{node}", node) for part in entry.target.split("{address}"))


def targets_of(file: TopologyFile, agent: str, source: str = "topology") -> set[str]:
    """Every target that the daemon may ask this agent to probe."""
    known = {entry.id for entry in file.agents} | {p.agent for p in file.probes if p.agent}
    if agent not in known:
        raise InputError(f"{source}: has no agent {agent!r}{did_you_mean(agent, sorted(known))}")
    mesh = Mesh(file)
    targets = {mesh.destination(probe)[1] for probe in file.probes if probe.agent == agent}
    for entry in file.agents:
        if entry.id == agent:
            targets.update(planned.target for planned in mesh.probes_of(entry))
    return {target for target in targets if target}
