"""How traced paths differ from those of a topology."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from faultd.inputs.importers.merging import ADDRESSES_LABEL
from faultd.protocol.targets import Address, read_address
from faultd.protocol.traces import Trace
from faultd.topology.model import Link, Probe, Topology

_FLOW_PARAMS = ("port", "source_port", "dscp", "ip_version")


class Comparison(NamedTuple):
    differences: list[str]
    unplaced: set[Address]  # hops that could be an interface of any node


def trace_params(probe: Probe) -> dict[str, Any]:
    """A UDP probe's own flow is traced. For any other, ICMP to its host stands in."""
    if probe.kind != "udp":
        return {key: probe.params[key] for key in ("dscp", "ip_version") if key in probe.params}
    return {"protocol": "udp"} | {k: probe.params[k] for k in _FLOW_PARAMS if k in probe.params}


class Expected:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._kinds = {component.id: component.kind for component in topology.components}
        self._at: dict[Address, set[str]] = defaultdict(set)  # the components that an address shows
        self._links: dict[frozenset[str], list[str]] = defaultdict(list)  # by their ends
        self._neighbours: dict[str, set[str]] = defaultdict(set)
        self._links_at: dict[Address, list[str]] = defaultdict(list)
        self._addressed: set[str] = set()  # the nodes whose ports are known, at least in part
        self._unseen = {node.id for node in topology.nodes if not node.probed}  # as a switch is
        self._nodes_of_agents = {agent.id: agent.node for agent in topology.agents}
        for node in topology.nodes:
            self._place(node.id, node.address or "", *node.aliases)
        for link in topology.links:
            self._add_link(link)
        for agent in topology.agents:
            self._place(f"agent:{agent.id}", agent.address or "")
        for component in topology.components:
            listed = component.labels.get(ADDRESSES_LABEL, "").replace(",", " ").split()
            self._place(component.id, component.id, *listed)

    def _add_link(self, link: Link) -> None:
        self._links[frozenset(link.ends)].append(link.id)
        for end, other, address in zip(link.ends, link.ends[::-1], link.addresses, strict=True):
            self._neighbours[end].add(other)
            if address:
                self._place(end, address)
                self._links_at[read_address(address)].append(link.id)
                self._addressed.add(end)

    def _place(self, component: str, *texts: str) -> None:
        for text in texts:
            with contextlib.suppress(ValueError):
                self._at[read_address(text.partition("/")[0])].add(component)

    def _path(self, probe: int) -> dict[str, float]:
        row = self._topology.shares[[probe]]
        ids = (self._topology.components[index].id for index in row.indices)
        return dict(zip(ids, row.data, strict=True))

    def traceable(self) -> list[int]:
        """The probes that an agent runs across routers."""
        return [
            index
            for index, probe in enumerate(self._topology.probes)
            if probe.agent
            and probe.target
            and not probe.passive
            and any(self._topology.components[c].kind == "node" for c in self._topology.path(index))
        ]

    def compare(self, probe: int, trace: Trace) -> Comparison:
        path = self._path(probe)
        hops = [hop for hop in trace.hops if hop]
        differences = []
        if not trace.reached:
            differences.append(f"ends at {hops[-1]}" if hops else "no hop answers")
        # Whether an agent is on a path depends on the kind of probe, and not on the route.
        shown = [name for hop in hops for name in sorted(self._at.get(hop, ()))]
        strangers = [name for name in shown if name not in path and self._kinds[name] != "agent"]
        unplaced = [hop for hop in hops if hop not in self._at]
        if self._lists_every_hop(probe, path):
            is_gateway = self._topology.nodes and not self._starts_on_its_node(probe, trace)
            excused = trace.hops[:1] if is_gateway else []
            strangers += [str(hop) for hop in unplaced if hop not in excused]
            unplaced = []
        if strangers := strangers or list(self._other_links(path, trace)):
            differences.append(f"crosses {', '.join(dict.fromkeys(strangers))}")
        if trace.reached and self._topology.nodes:
            differences += self._other_steps(probe, path, trace)
        elif trace.reached and not unplaced:
            differences += self._missed_nodes(path, trace)
        return Comparison(differences, set(unplaced))

    def _nodes_on(self, path: dict[str, float]) -> list[str]:
        return [name for name in path if self._kinds[name] == "node"]

    def _node_at(self, address: Address | None) -> str | None:
        shown = self._at.get(address, ()) if address else ()
        return next((name for name in shown if self._kinds[name] == "node"), None)

    def _lists_every_hop(self, probe: int, path: dict[str, float]) -> bool:
        """Whether an address that the file lacks must belong to a router off this path."""
        if not self._topology.nodes:
            return "silent_hop" not in map(self._kinds.get, path)
        with contextlib.suppress(ValueError):
            target = read_address(self._topology.probes[probe].target or "")
            unknown = set(self._nodes_on(path)) - self._addressed - {self._node_at(target)}
            return target in self._at and not unknown
        return False

    def _starts_on_its_node(self, probe: int, trace: Trace) -> bool:
        """Whether the agent's host is its node, and not a host behind it."""
        node = self._nodes_of_agents.get(self._topology.probes[probe].agent or "")
        first = self._node_at(trace.hops[0]) if trace.hops else None
        return node is not None and (
            self._node_at(trace.source) == node or first not in (None, node)
        )

    def _other_links(self, path: dict[str, float], trace: Trace) -> Iterator[str]:
        """Those off the path that join nodes on it. The target's address shows no link."""
        passed = trace.hops[:-1] if trace.reached else trace.hops
        candidates = [self._links_at.get(hop) for hop in passed if hop]
        routers = map(self._node_at, [trace.source, *trace.hops])
        candidates += [self._links.get(frozenset((a, b))) for a, b in pairwise(routers) if a and b]
        return (links[0] for links in candidates if links and path.keys().isdisjoint(links))

    def _missed_nodes(self, path: dict[str, float], trace: Trace) -> Iterator[str]:
        """For a file that has paths and no nodes."""
        seen = {n for hop in (trace.source, *trace.hops) if hop for n in self._at.get(hop, ())}
        missing = [name for name in self._nodes_on(path) if path[name] == 1 and name not in seen]
        if missing and None not in trace.hops:
            yield f"misses {', '.join(missing)}"

    def _other_steps(self, probe: int, path: dict[str, float], trace: Trace) -> Iterator[str]:
        """A path may include the way back, so a node that a trace misses proves nothing."""
        for near, far in pairwise(map(self._node_at, [trace.source, *trace.hops])):
            if near and far and near != far and not self._are_adjacent(near, far):
                yield f"goes from {near} to {far}, which no link joins"
        # The host that sends is no hop, and the target may be a host behind the last node.
        most = len(self._nodes_on(path)) - self._starts_on_its_node(probe, trace)
        most += self._node_at(trace.hops[-1]) is None
        if len(trace.hops) > most:
            yield f"has {len(trace.hops)} hops, where the topology has at most {most}"

    def _are_adjacent(self, near: str, far: str) -> bool:
        reached, frontier = set[str](), {near}
        while frontier:
            beside = set().union(*(self._neighbours[node] for node in frontier)) - reached
            reached |= beside
            frontier = beside & self._unseen
        return far in reached
