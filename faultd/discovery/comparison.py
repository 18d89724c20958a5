"""How traced paths differ from those of a topology."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from faultd.protocol.targets import Address, read_address
from faultd.protocol.traces import Trace
from faultd.topology.importers.merging import ADDRESSES_LABEL
from faultd.topology.model import Probe, Topology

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
        self._links = {frozenset(link.ends) for link in topology.links}
        self._at: dict[Address, set[str]] = defaultdict(set)  # the components that an address shows
        for node in topology.nodes:
            self._place(node.id, node.address or "")
        for agent in topology.agents:
            self._place(f"agent:{agent.id}", agent.address or "")
        for component in topology.components:
            listed = component.labels.get(ADDRESSES_LABEL, "").replace(",", " ").split()
            self._place(component.id, component.id, *listed)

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
        # An inventory lists few addresses. In traced paths, only a silent hop lacks its own.
        if not self._topology.nodes and "silent_hop" not in map(self._kinds.get, path):
            strangers, unplaced = [*strangers, *map(str, unplaced)], []
        if strangers:
            differences.append(f"crosses {', '.join(dict.fromkeys(strangers))}")
        if trace.reached:
            differences += self._other_routers(path, trace, all_known=not unplaced)
        return Comparison(differences, set(unplaced))

    def _other_routers(
        self, path: dict[str, float], trace: Trace, all_known: bool
    ) -> Iterator[str]:
        nodes = [name for name in path if self._kinds[name] == "node"]
        at_hops = [self._at.get(hop, set()) if hop else set() for hop in trace.hops]
        if not self._topology.nodes:
            seen = set().union(*at_hops, self._at.get(trace.source, ()) if trace.source else ())
            missing = [name for name in nodes if path[name] == 1 and name not in seen]
            if missing and all_known and None not in trace.hops:
                yield f"misses {', '.join(missing)}"
            return
        # An inventory's path includes the way back, so a node that a trace misses proves nothing.
        routers = [next((n for n in here if self._kinds[n] == "node"), None) for here in at_hops]
        for near, far in pairwise(routers):
            if near and far and near != far and frozenset((near, far)) not in self._links:
                yield f"goes from {near} to {far}, which no link joins"
        if len(trace.hops) > len(nodes) + 1:  # the target may be a host behind the last node
            yield f"has {len(trace.hops)} hops, where the topology has {len(nodes)} nodes"
