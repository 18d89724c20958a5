"""Every probe of a topology file, of which only those that are asked for are ever made."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from faultd.arrays import Indices
from faultd.errors import InputError
from faultd.topology.covering import covering_stops
from faultd.topology.mesh import Planned
from faultd.topology.model import Probe
from faultd.topology.paths import Paths
from faultd.topology.pieces import SharesBuilder
from faultd.topology.routed_mesh import Chosen, RoutedMesh, probes_of
from faultd.topology.routing import TooManyCrossingsError
from faultd.topology.schema import MAX_CROSSINGS, MAX_PROBES, AgentEntry

MOST_SENT_WHOLE = 12_000  # probes of a mesh

_Parts = Iterable[tuple[AgentEntry, Chosen]]


class Catalogue:
    """The mesh comes first, agent by agent. A listed probe replaces the one with its id."""

    def __init__(
        self,
        routed: RoutedMesh,
        listed: Sequence[Probe],
        listed_shares: sparse.csr_array,
        too_large: Callable[[int, str], InputError],
    ) -> None:
        self._routed, self._too_large = routed, too_large
        self._listed, self._listed_shares = listed, listed_shares
        self._replaced: dict[str, set[str]] = defaultdict(set)  # by agent
        for probe in listed if routed.agents else ():
            if planned := self._planned(probe.id):
                self._replaced[planned.agent.id].add(probe.id)
        size = sum(_size(chosen) for _, chosen in self._everything())
        self.count = size + len(listed) - sum(map(len, self._replaced.values()))
        spares = any(far.spared for series in routed.mesh.series for far in series.far_ends)
        self._is_large = size > MOST_SENT_WHOLE
        self.is_all_in_use = not (size and (self._is_large or spares))

    def probes(self) -> tuple[Probe, ...]:
        self._refuse_too_many()
        return (*self._probes(self._everything()), *self._listed)

    def paths(self) -> Paths:
        self._refuse_too_many()
        return self._paths(self._everything(), self._listed_shares, MAX_CROSSINGS)

    def in_use(self, also: Collection[str]) -> tuple[tuple[Probe, ...], Paths]:
        parts = [
            (agent, self._routed.everything_of(agent) if agent.id in also else chosen)
            for agent, chosen in self._covering
        ]
        return (*self._probes(parts), *self._listed), self._paths(parts, self._listed_shares)

    def mesh_probes_of(self, agent: str) -> list[Probe]:
        entry = self._routed.mesh.agents.get(agent)
        return self._probes([(entry, self._routed.everything_of(entry))]) if entry else []

    def agent_of(self, probe_id: str) -> str | None:
        if probe_id in self._listed_agents:
            return self._listed_agents[probe_id]
        return planned.agent.id if (planned := self._planned(probe_id)) else None

    def mesh_probe(self, probe_id: str) -> tuple[Probe, dict[str, float]] | None:
        """With its share of each component on its computed path."""
        if probe_id in self._listed_agents or not (planned := self._planned(probe_id)):
            return None
        agent, series, far, _ = planned
        probe = next(p for p in probes_of(agent.id, {series: [far]}) if p.id == probe_id)
        row = self._routed.round_trips(agent, self._routed.stops([far])).sorted_indices()
        names = (self._routed.inventory.components[column].id for column in row.indices)
        return probe, dict(zip(names, row.data.tolist(), strict=True))

    @cached_property
    def _listed_agents(self) -> dict[str, str | None]:
        return {probe.id: probe.agent for probe in self._listed}

    def _planned(self, probe_id: str) -> Planned | None:
        routed = self._routed
        for planned in routed.mesh.called(probe_id):
            if routed.in_reach(planned.agent)[routed.inventory.index[planned.far.node]]:
                return planned
        return None

    def _refuse_too_many(self) -> None:
        if self.count > MAX_PROBES:
            raise self._too_large(MAX_PROBES, "probes to be listed one by one")

    def _everything(self) -> _Parts:
        return ((agent, self._routed.everything_of(agent)) for agent in self._routed.agents)

    @cached_property
    def _covering(self) -> list[tuple[AgentEntry, Chosen]]:
        parts: list[tuple[AgentEntry, Chosen]] = []
        covering = covering_stops(self._routed) if self._is_large else None
        for number, (agent, whole) in enumerate(self._everything()):
            chosen = {}
            for series, far_ends in whole.items():
                kept = far_ends
                if covering and not series.entry.passive:
                    is_kept = np.isin(self._routed.stops(far_ends), covering[number])
                    kept = [far_ends[place] for place in np.flatnonzero(is_kept).tolist()]
                chosen[series] = [far for far in kept if not far.spared]
            parts.append((agent, chosen))
        if sum(_size(chosen) for _, chosen in parts) > MAX_PROBES:
            raise self._too_large(MAX_PROBES, "probes in use")
        return parts

    def _probes(self, parts: _Parts) -> list[Probe]:
        probes: list[Probe] = []
        for agent, chosen in parts:
            own, replaced = probes_of(agent.id, chosen), self._replaced.get(agent.id)
            probes += (probe for probe in own if probe.id not in replaced) if replaced else own
        return probes

    def _paths(self, parts: _Parts, listed: sparse.csr_array, limit: float = np.inf) -> Paths:
        builder, crossings = SharesBuilder.empty(listed.shape[1]), listed.nnz
        rows: list[Indices] = []
        try:
            for agent, chosen in parts:
                stops, of_probe = np.unique(
                    self._stops_of_probes(agent, chosen), return_inverse=True
                )
                shares = self._routed.round_trips(agent, stops)
                if (crossings := crossings + shares.nnz) > limit:
                    raise TooManyCrossingsError
                rows.append(builder.shares.shape[0] + of_probe)
                builder.append(shares)
        except TooManyCrossingsError:
            raise self._too_large(MAX_CROSSINGS, "components on all paths together") from None
        rows.append(builder.shares.shape[0] + np.arange(listed.shape[0]))
        builder.append(listed)
        return Paths(builder.shares, np.concatenate(rows))

    def _stops_of_probes(self, agent: AgentEntry, chosen: Chosen) -> Indices:
        each = (
            self._routed.stops(ends).repeat(len(series.flows)) for series, ends in chosen.items()
        )
        stops = np.concatenate([np.empty(0, np.intp), *each])
        if replaced := self._replaced.get(agent.id):
            stops = stops[[probe.id not in replaced for probe in probes_of(agent.id, chosen)]]
        return stops


def _size(chosen: Chosen) -> int:
    return sum(len(far_ends) * len(series.flows) for series, far_ends in chosen.items())
