"""A loaded topology. Probes and components are known by their positions in it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from faultd.arrays import Indices, Mask
from faultd.topology.paths import Paths
from faultd.topology.schema import BY_SEVERITY, RoutingProtocol
from faultd.topology.schema import State as State

NOTHING: Mapping[str, Any] = MappingProxyType({})
_UNLISTED = MappingProxyType({"unlisted": "true"})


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


class ImplicitProbes(Protocol):
    """A file's probes where they are too many to make unasked; see `catalogue`."""

    count: int

    def probes(self) -> tuple[Probe, ...]: ...
    def paths(self) -> Paths: ...
    def in_use(self, also: Collection[str]) -> tuple[tuple[Probe, ...], Paths]: ...
    def mesh_probes_of(self, agent: str) -> list[Probe]: ...
    def mesh_probe(self, probe_id: str) -> tuple[Probe, dict[str, float]] | None: ...
    def agent_of(self, probe_id: str) -> str | None: ...


@dataclass(frozen=True, eq=False)
class Topology:
    """What can break, and which probes depend on it. `load_topology` makes one.

    Its public part is `components`, `probes`, `nodes`, `links`, `agents` and `warnings`.
    A large mesh's `probes` and `paths` are made when first read, so the daemon reads `in_use()`.
    """

    components: tuple[Component, ...]
    probes: tuple[Probe, ...]
    paths: Paths = field(repr=False)
    nodes: tuple[Node, ...] = ()
    links: tuple[Link, ...] = ()
    agents: tuple[Agent, ...] = ()
    warnings: tuple[str, ...] = ()
    routing: RoutingProtocol = "link-state"
    catalogue: ImplicitProbes | None = None  # of the file, unless all its probes are in use

    @classmethod
    def implicit(cls, catalogue: ImplicitProbes, other_fields: Mapping[str, Any]) -> Self:
        topology = cls.__new__(cls)
        vars(topology).update(other_fields, catalogue=catalogue)
        return topology

    if not TYPE_CHECKING:  # which would take any misspelt name for an attribute

        def __getattr__(self, name):
            if name not in ("probes", "paths") or self.catalogue is None:
                raise AttributeError(f"'Topology' object has no attribute {name!r}")
            return vars(self).setdefault(name, getattr(self.catalogue, name)())

    def __repr__(self) -> str:
        return f"<Topology of {len(self.components)} components and {self.probe_count} probes>"

    @property
    def probe_count(self) -> int:
        """The length of `probes`, without making them."""
        if self.catalogue and "probes" not in vars(self):
            return self.catalogue.count
        return len(self.probes)

    def in_use(self, also: Collection[str] = ()) -> "Topology":
        """With the listed and passive probes, a part of a large mesh that covers the network, and
        all probes of the agents in `also`."""
        return self._with_agents(also) if also else self._covering

    @cached_property
    def _covering(self) -> "Topology":
        """Kept, as the configuration and the engine both ask for it."""
        return self._with_agents(())

    def _with_agents(self, agents: Collection[str]) -> "Topology":
        if self.catalogue is None:
            return self
        probes, paths = self.catalogue.in_use(agents)
        return replace(self, probes=probes, paths=paths)

    def agent_of(self, probe_id: str) -> str | None:
        """Who runs one of the file's probes, in use or not. None also for an unknown id."""
        if self.catalogue:
            return self.catalogue.agent_of(probe_id)
        probe = self.probe_index.get(probe_id)
        return None if probe is None else self.probes[probe].agent

    def with_learned(self, nodes: Sequence[Node], links: Sequence[Link]) -> Self:
        """With nodes and links that the file lacks, each after the file's own.

        Take `in_use()` first, since that numbers the components as the file does.
        """
        node_end, link_end = len(self.nodes), len(self.nodes) + len(self.links)
        components = (
            *self.components[:node_end],
            *(Component(node.id, "node", labels=_UNLISTED) for node in nodes),
            *self.components[node_end:link_end],
            *(Component(k.id, "link", labels=_UNLISTED, state=self._state_at(k)) for k in links),
            *self.components[link_end:],
        )
        columns = np.arange(len(self.components))
        columns[node_end:] += len(nodes)
        columns[link_end:] += len(links)
        return replace(
            self,
            components=components,
            paths=replace(self.paths, shares=self.paths.shares.moved(columns, len(components))),
            nodes=(*self.nodes, *nodes),
            links=(*self.links, *links),
        )

    def _state_at(self, link: Link) -> State:
        ends = (self.component_index.get(end) for end in link.ends)
        states = [self.components[end].state for end in ends if end is not None]
        return max(states, key=BY_SEVERITY.index, default="active")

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
