"""Which probes each agent of a network sends, without listing them. The agent imports it too."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from faultd.topology.schema import AgentEntry, MeshEntry, ProbeEntry, TopologyFile, is_ospf_area

FIRST_SOURCE_PORT = 21500  # below the range that Linux hands out to other programs
IPV6_ENDING = "/v6"

IPV6_EXTRA_HEADER_BYTES = 20
FITS_ANY_IPV6_LINK_BYTES = 1232  # of data, in the least MTU that IPv6 allows


class FarEnd(NamedTuple):
    name: str  # as it stands in a probe's id
    node: str
    target: str | None
    peer: str | None = None  # the agent whose host answers
    spared: bool = False  # a router that is not asked, though its probes' results are still taken


class Flow(NamedTuple):
    ending: str  # of a probe's id
    params: Mapping[str, Any] | None


@dataclass(frozen=True, eq=False)
class Series:
    """One `mesh` entry in one address family. Each sender has its flows to each far end."""

    entry: MeshEntry
    position: int  # of the entry in the file
    senders: frozenset[str]
    by_node: Mapping[str, list[FarEnd]]
    flows: list[Flow]

    @cached_property
    def far_ends(self) -> list[FarEnd]:
        return [far for at_node in self.by_node.values() for far in at_node]

    def far_ends_of(self, agent: AgentEntry) -> list[FarEnd]:
        if agent.id not in self.senders:
            return []
        far_ends, itself = self.far_ends, self._itself(agent)
        if agent.targets is not None and self.entry.targets is None:
            nodes = dict.fromkeys(agent.targets)
            far_ends = [far for node in nodes for far in self.by_node.get(node, ())]
        elif agent.targets is not None:
            allowed = set(agent.targets)
            far_ends = [far for far in far_ends if far.node in allowed]
        return [far for far in far_ends if far.name != itself]

    def joins(self, agent: AgentEntry, far: FarEnd) -> bool:
        """Whether one of the series' far ends is among `far_ends_of` the agent."""
        is_allowed = agent.targets is None or far.node in agent.targets
        return agent.id in self.senders and is_allowed and far.name != self._itself(agent)

    def _itself(self, agent: AgentEntry) -> str | None:
        """An agent probes its own node only if its `targets` say so."""
        if self.entry.kind == "udp":
            return agent.id
        return None if agent.node in (agent.targets or ()) else agent.node


class Planned(NamedTuple):
    """A probe of the mesh, before routing says whether its node can be reached."""

    agent: AgentEntry
    series: Series
    far: FarEnd
    flow: Flow


class Mesh:
    def __init__(self, file: TopologyFile) -> None:
        self._file = file
        self._nodes = {node.id: node for node in file.nodes}
        self.agents = {agent.id: agent for agent in file.agents}
        has_ipv6 = any(n.address6 for n in file.nodes) or any(a.address6 for a in file.agents)
        families = (False, True) if has_ipv6 else (False,)
        self.series = [
            self._series(position, entry, ipv6)
            for position, entry in enumerate(file.mesh)
            for ipv6 in families
            if not ipv6 or _suits_ipv6(entry)
        ]

    def addresses_of(self, agent: AgentEntry) -> tuple[str | None, str | None]:
        """Its `address` and `address6`. They are its node's, unless it has any of its own."""
        host = agent if agent.address or agent.address6 else self._nodes.get(agent.node, agent)
        return host.address, host.address6

    def destination(self, probe: ProbeEntry) -> tuple[str | None, str | None]:
        """A listed probe's kind and target. With `to`, it pings that node unless told otherwise."""
        if (node := self._nodes.get(probe.to or "")) is None:
            return probe.kind, probe.target
        return probe.kind or "icmp", probe.target or node.address or node.address6

    def called(self, probe_id: str) -> Iterator[Planned]:
        """The probes with this id, of which a valid file has one at most."""
        cut = -1
        while (cut := probe_id.find(">", cut + 1, self._longest_agent + 1)) >= 0:
            if agent := self.agents.get(probe_id[:cut]):
                for series, far, flow in self._by_tail.get(probe_id[cut + 1 :], ()):
                    if series.joins(agent, far):
                        yield Planned(agent, series, far, flow)

    def doubtful_ids(self) -> Iterator[str]:
        """The only ids that two probes could share."""
        repeated = [tail for tail, uses in self._by_tail.items() if len(uses) > 1]
        for agent in self.agents:
            yield from (f"{agent}>{tail}" for tail in (self._by_tail if ">" in agent else repeated))

    @cached_property
    def _longest_agent(self) -> int:
        return max(map(len, self.agents), default=0)

    @cached_property
    def _by_tail(self) -> dict[str, list[tuple[Series, FarEnd, Flow]]]:
        """By what follows the agent in an id."""
        found = defaultdict(list)
        for series in self.series:
            for far in series.far_ends:
                for flow in series.flows:
                    found[far.name + flow.ending].append((series, far, flow))
        return dict(found)

    def _series(self, position: int, entry: MeshEntry, ipv6: bool) -> Series:
        by_node: dict[str, list[FarEnd]] = {}
        for far in (
            self._to_peers(entry, ipv6) if entry.kind == "udp" else self._to_nodes(entry, ipv6)
        ):
            by_node.setdefault(far.node, []).append(far)
        if entry.targets is not None:
            by_node = {node: by_node[node] for node in entry.targets if node in by_node}
        senders = frozenset(
            name
            for name in self.agents.keys() & (self.agents if entry.agents is None else entry.agents)
            if _can_send(self.addresses_of(self.agents[name]), ipv6)
        )
        return Series(entry, position, senders, by_node, _flows(entry, ipv6))

    def _to_peers(self, entry: MeshEntry, ipv6: bool) -> Iterator[FarEnd]:
        for peer in self._file.agents:
            if _has_family(addresses := self.addresses_of(peer), ipv6):
                target = _target(entry, peer.node, addresses[ipv6])
                yield FarEnd(peer.id, peer.node, target, peer.id)

    def _to_nodes(self, entry: MeshEntry, ipv6: bool) -> Iterator[FarEnd]:
        spares_routers = self._is_imported_large_ping(entry)
        hosts = {
            agent.node: (address, agent.id)
            for agent in reversed(self._file.agents)
            if spares_routers and (address := agent.address6 if ipv6 else agent.address)
        }
        by_name = not ipv6 and entry.target is not None and "{address}" not in entry.target
        for node in self._file.nodes:
            addresses = node.address, node.address6
            if node.probe and node.id in hosts:
                yield FarEnd(node.id, node.id, *hosts[node.id])
            elif node.probe and (by_name or _has_family(addresses, ipv6)):
                target = _target(entry, node.id, addresses[ipv6])
                yield FarEnd(node.id, node.id, target, spared=spares_routers)

    def _is_imported_large_ping(self, entry: MeshEntry) -> bool:
        """OSPF imports once aimed these at every router, which exhausts a CoPP limit in bytes."""
        is_alike = (entry.kind, entry.name, entry.target) == ("icmp", "large", None)
        return (
            is_alike and not entry.passive and any(is_ospf_area(k.area) for k in self._file.links)
        )


def _suits_ipv6(entry: MeshEntry) -> bool:
    by_address = entry.target is None or "{address}" in entry.target
    return by_address and str((entry.params or {}).get("ip_version")) != "4"


def _has_family(addresses: tuple[str | None, str | None], ipv6: bool) -> bool:
    """A host with no address at all still has its plain probes, which other tools may run."""
    return bool(addresses[1]) if ipv6 else bool(addresses[0]) or not addresses[1]


def _can_send(addresses: tuple[str | None, str | None], ipv6: bool) -> bool:
    return _has_family(addresses, ipv6) or (ipv6 and ":" in (addresses[0] or ""))


def _flows(entry: MeshEntry, ipv6: bool) -> list[Flow]:
    name, params, family = entry.name or entry.kind, entry.params, IPV6_ENDING * ipv6
    size_bytes = (params or {}).get("size_bytes")
    if params and ipv6 and isinstance(size_bytes, int) and size_bytes > FITS_ANY_IPV6_LINK_BYTES:
        params = params | {"size_bytes": size_bytes - IPV6_EXTRA_HEADER_BYTES}  # the same MTU
    if entry.kind != "udp":
        return [Flow(("" if name == "icmp" else f"/{name}") + family, params)]
    first_port = (params or {}).get("source_port", FIRST_SOURCE_PORT)
    return [
        Flow(f"/{name}-{flow + 1}{family}", (params or {}) | {"source_port": first_port + flow})
        for flow in range(entry.flows)
    ]


def _target(entry: MeshEntry, node: str, address: str | None) -> str | None:
    if entry.target is None:
        return address
    if address is None and "{address}" in entry.target:
        return None
    host = address or ""
    if ":" in host and ("//{address}" in entry.target or entry.target.startswith("{address}:")):
        host = f"[{host}]"  # in a URL, or before a port
    return host.join(part.replace("{node}", node) for part in entry.target.split("{address}"))
