"""A loaded topology. Probes and components are known by their positions in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from faultd.arrays import Indices, Mask
from faultd.topology.paths import Paths
from faultd.topology.schema import RoutingProtocol
from faultd.topology.schema import State as State

NOTHING: Mapping[str, Any] = MappingProxyType({})


class Component(NamedTuple):
    id: str
    kind: str = "component"  # node, link, shared_risk, agent, or the user's own word
    prior: float = 1.0
    labels: Mapping[str, str] = NOTHING
    state: State = "active"  # a node's links and agents inherit its state
    normal_loss: float = 0.0  # the share of packets that it loses when it is well


class Probe(NamedTuple):
    id: str
    agent: str | None = None
    kind: str | None = None
    target: str | None = None
    params: Mapping[str, Any] = NOTHING
    passive: bool = False
    max_rtt_ms: float | None = None
    valid_for_s: float | None = None  # infinity for `forever`
    model: str | None = None
    mesh: str | None = None  # the name of the `mesh` entry that it comes from
    to: str | None = None  # the node to which it is routed
    peer: str | None = None  # the agent that answers it
    link: str | None = None  # for the daemon's own ping to an address of a link, that link


class Node(NamedTuple):
    id: str
    address: str | None = None
    lat: float | None = None
    lon: float | None = None
    probed: bool = True
    aliases: tuple[str, ...] = ()  # its other host names and addresses
    address6: str | None = None
    transit: bool = True  # false for a leaf of a fabric, or a router with the overload bit


class Link(NamedTuple):
    id: str
    ends: tuple[str, str]
    shared_risks: tuple[str, ...] = ()
    cost: tuple[float, float] = (1.0, 1.0)  # from the first end, and back
    ports: tuple[str, str] | None = None
    addresses: tuple[str | None, str | None] = (None, None)  # of its ports
    area: str | None = None  # the backbone is 0.0.0.0 in OSPF, and level-2 in IS-IS
    addresses6: tuple[str | None, str | None] = (None, None)


class Agent(NamedTuple):
    id: str
    node: str | None = None  # None for an agent that only probes name
    address: str | None = None
    address6: str | None = None


@dataclass(frozen=True, eq=False)
class Topology:
    """What can break, and which probes depend on it. `load_topology` makes one.

    Its public part is `components`, `probes`, `nodes`, `links`, `agents` and `warnings`.
    """

    components: tuple[Component, ...]
    probes: tuple[Probe, ...]
    paths: Paths = field(repr=False)
    nodes: tuple[Node, ...] = ()
    links: tuple[Link, ...] = ()
    agents: tuple[Agent, ...] = ()
    warnings: tuple[str, ...] = ()
    routing: RoutingProtocol = "link-state"

    def __repr__(self) -> str:
        return f"<Topology of {len(self.components)} components and {len(self.probes)} probes>"

    @cached_property
    def component_index(self) -> dict[str, int]:
        return {component.id: index for index, component in enumerate(self.components)}

    @cached_property
    def probe_index(self) -> dict[str, int]:
        return {probe.id: index for index, probe in enumerate(self.probes)}

    @cached_property
    def shares(self) -> sparse.csr_array:
        """(probes, components). It spells out every probe's path, which a fabric cannot afford."""
        return self.paths.shares[self.paths.of_probe]

    @cached_property
    def shares_by_component(self) -> sparse.csc_array:
        return self.shares.tocsc()

    @cached_property
    def in_planned_work(self) -> Mask:
        """The components that are in maintenance or drained."""
        return np.array([component.state != "active" for component in self.components], bool)

    def path(self, probe: int) -> Indices:
        """The components that a probe crosses."""
        return self.paths.components(probe)[0]

    def crossing(self, component: int) -> Indices:
        """The probes that cross a component."""
        columns = self.shares_by_component
        start, end = columns.indptr[component : component + 2]
        return columns.indices[start:end].astype(np.intp)
