"""What the engine remembers across a restart or a reload, under names of the format's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pydantic
from numpy.typing import NDArray

from faultd.core.detection.saved import pack_rows
from faultd.core.engine.extras import Extras
from faultd.core.engine.first_format import from_first_format, is_first_format
from faultd.core.engine.stages import Stages
from faultd.core.incidents.casebook import Casebook
from faultd.core.incidents.incident import Incident
from faultd.core.ingest.presence import RememberedAgent
from faultd.core.links.reports import StoredClaim
from faultd.core.routing.stored import restore_traced_ways, write_traced_ways
from faultd.core.routing.unlisted import UnlistedLink
from faultd.protocol.replicas import AvoidedArc
from faultd.topology.keys import same_keys
from faultd.topology.model import Link
from faultd.topology.renames import renamed_links

_WAYS_SAVED_EVERY_S, _WAYS_S_PER_PROBE = 2.0, 1e-3  # any that are lost are traced again


@dataclass(frozen=True)
class SavedState:
    probes: NDArray[np.void]  # one row a probe: its key, and named fields from each stage
    faults: tuple[Incident, ...]
    past: tuple[Incident, ...]  # newest first
    documents: Mapping[str, bytes] = field(default_factory=dict)  # opaque to the state file


class _Network(pydantic.BaseModel):
    """The document `network`."""

    version: Literal[1] = 1
    agents: dict[str, RememberedAgent] = {}
    avoided: list[AvoidedArc] = []
    dead: list[str] = []
    bypassed_since_unix_s: dict[str, float] = {}
    reported: dict[str, StoredClaim] = {}
    links: list[Link] = []  # those named here or in a fault, and their parallels, for a new id
    unlisted: list[UnlistedLink] = []
    whole_agents: list[str] = []
    rations: dict[str, tuple[float, int]] = {}  # by router: pings a second, and overruns


def read_extras(state: SavedState | None) -> Extras:
    extras = Extras()
    if state is not None:
        network = _Network.model_validate_json(state.documents.get("network", b"{}"))
        extras.unlisted.links = {link.id: link for link in network.unlisted}
        extras.whole_agents = set(network.whole_agents)
    return extras


class Saving:
    def __init__(self, stages: Stages) -> None:
        self._stages, self.topology = stages, stages.topology
        self._ways, self._ways_as_of = b"", (-1, -np.inf)

    def save(self, book: Casebook, extras: Extras, now_s: float) -> SavedState:
        stages = self._stages
        rows = pack_rows({"key": stages.keys} | self._columns() | stages.detector.state_columns())
        network = self._network(book)
        network.unlisted = list(extras.unlisted.links.values())
        network.whole_agents = sorted(extras.whole_agents)
        changes, written_s = self._ways_as_of
        assignment = stages.routes.assignment
        rest_s = _WAYS_SAVED_EVERY_S + _WAYS_S_PER_PROBE * len(stages.keys)
        if changes != assignment.changes and now_s - written_s >= rest_s:
            self._ways = write_traced_ways(assignment, stages.keys)
            self._ways_as_of = assignment.changes, now_s
        documents = {"network": network.model_dump_json().encode(), "traced_ways": self._ways}
        return SavedState(rows, book.faults, book.past, documents)

    def restore(self, state: SavedState, now_s: float) -> dict[str, str]:
        """Returns the new ids of links that the topology has renamed since."""
        stages, rows = self._stages, state.probes
        if len(rows):
            if is_first_format(rows):
                here, there, saved = from_first_format(
                    rows, stages.routes.graph.topology, stages.keys
                )
            else:
                here, there = same_keys(stages.keys, rows["key"])
                saved = {name: rows[name] for name in rows.dtype.names or ()}
            stages.detector.restore_state(here, rows[there])
            for name, column in self._columns().items():
                if name in saved:
                    column[here] = _not_after(now_s, name, saved[name][there])
        network = _Network.model_validate_json(state.documents.get("network", b"{}"))
        return self._resume(network, state.documents.get("traced_ways", b""), now_s)

    def take_over(self, other: "Saving", now_s: float) -> None:
        stages, old = self._stages, other._stages
        here, there = same_keys(stages.keys, old.keys)
        stages.detector.take_over(old.detector, here, there)
        stages.intake.take_over(old.intake, here, there)
        earlier = other._columns()
        for name, column in self._columns().items():
            column[here] = earlier[name][there]
        ways = write_traced_ways(old.routes.assignment, old.keys)
        self._resume(other._network(Casebook()), ways, now_s)
        stages.presence.take_over(old.presence)
        stages.routes.take_over(old.routes, here, there)
        stages.tracing.take_over(old.tracing)
        stages.reports.tally.totals = old.reports.tally.totals
        stages.account.changes = old.account.changes

    def _columns(self) -> dict[str, NDArray[Any]]:
        return self._stages.routes.columns() | self._stages.collector.columns()

    def _network(self, book: Casebook) -> _Network:
        stages, components = self._stages, self._stages.topology.components
        bypassed = {components[k].id: at for k, at in stages.account.bypassed_since_unix_s.items()}
        dead = sorted(components[component].id for component in stages.routes.dead)
        avoided = stages.account.avoided_arcs()
        reported = stages.reports.stored()
        named = {*bypassed, *dead, *reported, *(arc.link for arc in avoided)}
        named.update(*({fault.component, *fault.alternatives} for fault in book.faults))
        links = stages.topology.links if named else ()
        ends = {frozenset(link.ends) for link in links if link.id in named}
        return _Network(
            agents=stages.presence.remembered(),
            avoided=avoided,
            dead=dead,
            rations=stages.rations.stored(),
            reported=reported,
            bypassed_since_unix_s=bypassed,
            links=[link for link in links if frozenset(link.ends) in ends],
        )

    def _resume(self, network: _Network, ways: bytes, now_s: float) -> dict[str, str]:
        stages = self._stages
        renames = renamed_links(network.links, stages.topology.links)
        known = stages.topology.component_index
        index = known | {old: known[new] for old, new in renames.items()}
        stages.presence.restore(now_s, network.agents)
        stages.rations.restore(network.rations)
        stages.reports.restore(network.reported, index, now_s)
        avoided = [
            arc.model_copy(update={"link": renames.get(arc.link, arc.link)})
            for arc in network.avoided
        ]
        stages.account.adopt(avoided, now_s)
        stages.account.bypassed_since_unix_s = {
            index[link]: since
            for link, since in network.bypassed_since_unix_s.items()
            if link in index
        }
        dead = frozenset(index[name] for name in network.dead if name in index)
        stages.routes.resume(dead, now_s)
        if ways and stages.routes.follows:
            restore_traced_ways(stages.routes.assignment, stages.keys, ways)
            stages.routes.resume(dead, now_s)
        return renames


def _not_after(now_s: float, name: str, values: NDArray[Any]) -> NDArray[Any]:
    """The clock may have been set back since; nothing can have happened later than now."""
    if not name.endswith("_s"):
        return values
    return np.where(np.isfinite(values) & (values > now_s), now_s, values)
