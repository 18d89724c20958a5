"""From a topology file to its probes and the sparse matrix of what each one crosses."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import chain, count
from typing import Any

import numpy as np
from scipy import sparse

from faultd.errors import InputError, did_you_mean
from faultd.formats.documents import Document
from faultd.topology.catalogue import Catalogue
from faultd.topology.inventory import Inventory
from faultd.topology.mesh import Mesh
from faultd.topology.model import NOTHING, Agent, Component, Probe, Topology
from faultd.topology.names import lookalikes
from faultd.topology.routed_mesh import RoutedMesh
from faultd.topology.routing import TooManyCrossingsError
from faultd.topology.schema import (
    MAX_COMPONENTS,
    MAX_CROSSINGS,
    MAX_MESH_PROBES,
    MAX_PROBES,
    TopologyFile,
)
from faultd.topology.traced_paths import with_traced_paths

_MOST_AGENTS_QUERIED = 10  # looking for a near name is slow


def topology_from(data: Mapping[str, Any], source: str = "topology") -> Topology:
    """Build a topology from what its file would hold."""
    return build_topology(Document(dict(data), source))


def build_topology(document: Document) -> Topology:
    _refuse_long_lists(document)
    try:
        file = with_traced_paths(document.validate(TopologyFile), document)
        return _Builder(file, document).build()
    except TooManyCrossingsError:
        raise _too_large(
            document.source, MAX_CROSSINGS, "components on all paths together"
        ) from None


def _too_large(source: str, limit: int, what: str) -> InputError:
    return InputError(
        f"{source}: more than the limit of {limit:,} {what}; give the agents `targets`, "
        "or split the network into regions"
    )


def _refuse_long_lists(document: Document) -> None:
    """Before validation, which takes far longer than parsing."""
    data = document.data if isinstance(document.data, dict) else {}
    lengths = {key: len(value) for key, value in data.items() if isinstance(value, list)}
    if lengths.pop("probes", 0) > MAX_PROBES:
        raise _too_large(document.source, MAX_PROBES, "probes")
    if sum(lengths.values()) > MAX_COMPONENTS:
        raise _too_large(document.source, MAX_COMPONENTS, "components")


class _Builder:
    def __init__(self, file: TopologyFile, document: Document) -> None:
        self._file = file
        self._document = document
        self._inventory = Inventory(file, document)
        self._mesh = Mesh(file)
        self._routed = RoutedMesh(self._mesh, self._inventory)
        self._warnings = self._inventory.warnings
        self._crossings = 0

    def build(self) -> Topology:
        inventory, too_large = self._inventory, partial(_too_large, self._document.source)
        listed = self._listed_probes()
        self._check_mesh()
        catalogue = Catalogue(
            self._routed, listed, self._with_routes(self._listed_paths()), too_large
        )
        if not catalogue.count:
            self._warnings.append("there are no probes; add `agents` or `probes`")
        agents = self._agents(listed)
        network: dict[str, Any] = {
            "components": tuple(inventory.components),
            "nodes": tuple(inventory.nodes),
            "links": tuple(inventory.links),
            "agents": agents,
            "warnings": tuple(self._warnings),
            "routing": inventory.routing,
        }
        if not catalogue.is_all_in_use:
            return Topology.implicit(catalogue, network)
        return Topology(probes=catalogue.probes(), paths=catalogue.paths(), **network)

    def _listed_probes(self) -> list[Probe]:
        probes: dict[str, Probe] = {}
        for position, entry in enumerate(self._file.probes):
            if entry.id in probes:
                raise self._document.error(
                    ("probes", position, "id"),
                    f"the id {entry.id!r} is taken by another probe; give each its own",
                )
            if not entry.path and entry.to is None:
                raise self._document.error(
                    ("probes", position), "needs a `path` with a component in it, or `to`"
                )
            kind, target = self._mesh.destination(entry)
            judged = (entry.passive, entry.max_rtt_ms, entry.valid_for_s, entry.model)
            params = entry.params or NOTHING
            probes[entry.id] = Probe(
                entry.id, entry.agent, kind, target, params, *judged, None, entry.to
            )
        return list(probes.values())

    def _listed_paths(self) -> sparse.csr_array:
        """(listed probes, components), from `path` alone."""
        inventory = self._inventory
        paths = [entry.path or () for entry in self._file.probes]
        starts = np.cumsum([0, *map(len, paths)])
        self._count(int(starts[-1]))
        # Names that are not declared are numbered as they come, in the same pass.
        declared = len(inventory.components)
        index = defaultdict(count(declared).__next__, inventory.index)
        columns = np.fromiter(map(index.__getitem__, chain.from_iterable(paths)), np.int32)
        undeclared = list(index)[declared:]
        if undeclared and declared:
            name = undeclared[0]
            position, path = next((i, path) for i, path in enumerate(paths) if name in path)
            step = name if isinstance(path, dict) else path.index(name)
            inventory.require(
                name, inventory.index, "component", ("probes", position, "path", step)
            )
        if not index and not paths:
            raise self._document.error((), "the topology is empty; it needs `nodes` or `probes`")
        if len(index) > MAX_COMPONENTS:
            raise _too_large(self._document.source, MAX_COMPONENTS, "components")
        inventory.components += map(Component, undeclared)
        self._warnings += [f"{pair} are two components" for pair in lookalikes(undeclared)]
        values = np.ones(len(columns))
        for position, path in enumerate(paths):
            if isinstance(path, dict):
                values[starts[position] : starts[position + 1]] = list(path.values())
        shares = sparse.csr_array((values, columns, starts), (len(paths), len(index)))
        shares.sum_duplicates()
        shares.data = shares.data.clip(max=1)  # a path may name a component twice: out and back
        return shares

    def _with_routes(self, paths: sparse.csr_array) -> sparse.csr_array:
        """Add the route of each listed probe that has `to`."""
        inventory, entries = self._inventory, self._file.probes
        by_agent: dict[str, dict[int, str]] = {}
        for position, entry in enumerate(entries):
            if entry.to is not None:
                if entry.agent is None:
                    raise self._document.error(("probes", position), "`to` needs an `agent`")
                place = ("probes", position)
                inventory.require(entry.agent, inventory.agents, "agent", (*place, "agent"))
                inventory.require(entry.to, inventory.node_index, "node", (*place, "to"))
                by_agent.setdefault(entry.agent, {})[position] = entry.to
        if not by_agent:
            return paths
        blocks = [self._routes(agent, list(nodes.values())) for agent, nodes in by_agent.items()]
        routes = sparse.coo_array(sparse.vstack(blocks))
        positions = np.array(list(chain.from_iterable(by_agent.values())))
        for position in np.setdiff1d(positions, positions[routes.row]).tolist():
            entry = entries[position]
            raise self._document.error(
                ("probes", position, "to"), f"no links lead from {entry.agent!r} to {entry.to!r}"
            )
        placed = sparse.csr_array((routes.data, (positions[routes.row], routes.col)), paths.shape)
        return sparse.csr_array(paths.maximum(placed))

    def _routes(self, agent: str, nodes: list[str]) -> sparse.csr_array:
        """(nodes, components): the round trip from an agent, or nothing if there is no way."""
        stops = np.array([self._inventory.index[node] for node in nodes], np.intp)
        shares = self._routed.round_trips(self._mesh.agents[agent], stops)
        self._count(shares.nnz)
        return shares

    def _check_mesh(self) -> None:
        mesh, index, size = self._mesh, self._inventory.index, 0
        for agent in self._file.agents:
            planned = [(series, series.far_ends_of(agent)) for series in mesh.series]
            size += sum(len(far_ends) * len(series.flows) for series, far_ends in planned)
            if size > MAX_MESH_PROBES:
                raise _too_large(self._document.source, MAX_MESH_PROBES, "probes")
            if agent.targets:
                in_reach = self._routed.in_reach(agent)
                nodes = dict.fromkeys(far.node for _, far_ends in planned for far in far_ends)
                if lost := ", ".join(node for node in nodes if not in_reach[index[node]]):
                    self._warnings.append(
                        f"no links lead from the agent {agent.id} to its targets {lost}"
                    )
        listed = {probe.id for probe in self._file.probes}
        for name in mesh.doubtful_ids():
            if name not in listed and len(twins := list(mesh.called(name))) > 1:
                raise self._document.error(
                    ("mesh", twins[1].series.position),
                    f"two probes would be called {name!r}; give this entry a `name`",
                )

    def _count(self, crossings: int) -> None:
        self._crossings += crossings
        if self._crossings > MAX_CROSSINGS:
            raise TooManyCrossingsError

    def _agents(self, listed: list[Probe]) -> tuple[Agent, ...]:
        declared = self._inventory.agents
        others = list(dict.fromkeys(p.agent for p in listed if p.agent and p.agent not in declared))
        for name in others[:_MOST_AGENTS_QUERIED]:
            if fix := did_you_mean(name, declared):
                self._warnings.append(
                    f"probes name the agent {name}, which is not in `agents`{fix}"
                )
        self._warnings += [f"{pair} are two agents" for pair in lookalikes(others)]
        return (*declared.values(), *map(Agent, others))
