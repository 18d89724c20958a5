"""From a topology file to its probes and the sparse matrix of what each one crosses."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import accumulate, chain, compress, count
from typing import Any

import numpy as np
from scipy import sparse

from faultd.arrays import Indices
from faultd.errors import InputError, did_you_mean
from faultd.formats.documents import Document
from faultd.topology.forwarding import RoutingModel, routing_for
from faultd.topology.inventory import Inventory
from faultd.topology.mesh import Mesh, Planned
from faultd.topology.model import NOTHING, Agent, Component, Probe, Topology
from faultd.topology.names import agent_component, lookalikes
from faultd.topology.paths import Paths
from faultd.topology.pieces import SharesBuilder
from faultd.topology.routing import TooManyCrossingsError
from faultd.topology.schema import (
    MAX_COMPONENTS,
    MAX_CROSSINGS,
    MAX_PROBES,
    AgentEntry,
    TopologyFile,
)

_MOST_AGENTS_QUERIED = 10  # looking for a near name is slow


def topology_from(data: Mapping[str, Any], source: str = "topology") -> Topology:
    """Build a topology from what its file would hold."""
    return build_topology(Document(dict(data), source))


def build_topology(document: Document) -> Topology:
    _refuse_long_lists(document)
    try:
        return _Builder(document.validate(TopologyFile), document).build()
    except TooManyCrossingsError:
        raise _too_large(document, MAX_CROSSINGS, "components on all paths together") from None


def _too_large(document: Document, limit: int, what: str) -> InputError:
    return document.error(
        (),
        f"more than the limit of {limit:,} {what}; give the agents `targets`, "
        "or split the network into regions",
    )


def _refuse_long_lists(document: Document) -> None:
    """Before validation, which takes far longer than parsing."""
    data = document.data if isinstance(document.data, dict) else {}
    lengths = {key: len(value) for key, value in data.items() if isinstance(value, list)}
    if lengths.pop("probes", 0) > MAX_PROBES:
        raise _too_large(document, MAX_PROBES, "probes")
    if sum(lengths.values()) > MAX_COMPONENTS:
        raise _too_large(document, MAX_COMPONENTS, "components")


class _Builder:
    def __init__(self, file: TopologyFile, document: Document) -> None:
        self._file = file
        self._document = document
        self._inventory = Inventory(file, document)
        self._mesh = Mesh(file)
        self._warnings = self._inventory.warnings
        self._crossings = 0

    @cached_property
    def _routing(self) -> RoutingModel:
        return routing_for(self._inventory)

    def build(self) -> Topology:
        inventory = self._inventory
        listed = self._listed_probes()
        plans = self._plans({probe.id for probe in listed})
        listed_shares = self._with_routes(self._listed_paths())
        builder = SharesBuilder.empty(len(inventory.components))
        meshes = [self._mesh_probes(agent, planned, builder) for agent, planned in plans]
        probes = (*chain.from_iterable(probes for probes, _ in meshes), *listed)
        rows = [*(rows for _, rows in meshes), builder.shares.shape[0] + np.arange(len(listed))]
        builder.append(listed_shares)
        paths = Paths(builder.shares, np.concatenate(rows))
        if not probes:
            self._warnings.append("there are no probes; add `agents` or `probes`")
        return Topology(
            tuple(inventory.components),
            probes,
            paths,
            tuple(inventory.nodes),
            tuple(inventory.links),
            self._agents(listed),
            tuple(self._warnings),
            inventory.routing,
        )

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
            raise _too_large(self._document, MAX_COMPONENTS, "components")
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

    def _plans(self, replaced: set[str]) -> list[tuple[AgentEntry, list[Planned]]]:
        """Each agent's part of the mesh, less the probes that are listed under the same id."""
        sizes = accumulate(map(self._mesh.size_of, self._file.agents), initial=len(replaced))
        if any(size > MAX_PROBES for size in sizes):
            raise _too_large(self._document, MAX_PROBES, "probes")
        plans, seen = [], set[str]()
        for agent in self._file.agents:
            planned = [each for each in self._mesh.probes_of(agent) if each.id not in replaced]
            for each in planned:
                if each.id in seen:
                    raise self._document.error(
                        ("mesh", self._file.mesh.index(each.entry)),
                        f"two probes would be called {each.id!r}; give this entry a `name`",
                    )
                seen.add(each.id)
            plans.append((agent, planned))
        return plans

    def _mesh_probes(
        self, agent: AgentEntry, planned: list[Planned], builder: SharesBuilder
    ) -> tuple[list[Probe], Indices]:
        """With the rows of their paths. Those with one node and peer at the far end share one."""
        far_ends: dict[tuple[str, str | None], int] = defaultdict(count().__next__)
        of_probe = np.array([far_ends[each.node, each.peer] for each in planned], np.intp)
        shares = self._routes(agent.id, [node for node, _ in far_ends])
        leads_there = np.diff(shares.indptr) > 0
        reachable = leads_there[of_probe]
        if agent.targets is not None and not reachable.all():
            lost = ", ".join(dict.fromkeys(planned[i].node for i in np.flatnonzero(~reachable)))
            self._warnings.append(f"no links lead from the agent {agent.id} to its targets {lost}")
        peers = {
            row: agent_component(peer)
            for (_, peer), row in far_ends.items()
            if peer and leads_there[row]
        }
        probes = [_mesh_probe(agent.id, each) for each in compress(planned, reachable)]
        first_row = builder.shares.shape[0]
        builder.append(self._also_crossing(shares, peers))
        return probes, first_row + of_probe[reachable]

    def _routes(self, agent: str, nodes: list[str]) -> sparse.csr_array:
        """(nodes, components): the round trip from an agent, or nothing if there is no way."""
        index = self._inventory.index
        if not nodes:
            return sparse.csr_array((0, len(index)))
        distinct, rows = np.unique([index[node] for node in nodes], return_inverse=True)
        shares = self._routing.round_trips(index[str(self._inventory.agents[agent].node)], distinct)
        lengths = np.diff(shares.indptr)[rows]
        self._count(shares.nnz)
        shares = sparse.csr_array(
            (shares.data, shares.indices, shares.indptr), shape=(len(distinct), len(index))
        )
        reached = dict.fromkeys(np.flatnonzero(lengths).tolist(), agent_component(agent))
        return self._also_crossing(shares[rows], reached)

    def _also_crossing(self, shares: sparse.csr_array, added: dict[int, str]) -> sparse.csr_array:
        """With one more component on the paths of some rows."""
        if not added:
            return shares
        columns = [self._inventory.index[component] for component in added.values()]
        more = sparse.csr_array((np.ones(len(added)), (list(added), columns)), shares.shape)
        return sparse.csr_array(shares + more)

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


def _mesh_probe(agent: str, planned: Planned) -> Probe:
    name, node, target, params, entry, peer = planned
    judged = (entry.passive, entry.max_rtt_ms, entry.valid_for_s, entry.model)
    mesh = entry.name or entry.kind
    return Probe(name, agent, entry.kind, target, params or NOTHING, *judged, mesh, node, peer)
