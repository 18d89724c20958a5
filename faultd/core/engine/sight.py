"""How much of the network faultd sees now. Without that, "no fault" means nothing."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.engine.snapshot import Snapshot
from faultd.topology.model import Topology
from faultd.topology.names import agent_component

BLIND_BELOW_RATIO = 0.5  # the alert rules have the same


@dataclass(frozen=True, eq=False)
class Sight:
    """Components in planned work are left out, as are agents, which are only the means."""

    watched: int  # the components that some probe crosses
    unseen: Indices  # those of them that no probe with a verdict crosses
    errored_probes: int
    agents_down: tuple[str, ...]
    agents_unheard: tuple[str, ...]  # they have never spoken
    agents_erroring: tuple[str, ...]  # they answer, but mostly that they cannot run the probe
    agents_in_planned_work: tuple[str, ...]  # these are in none of the other lists

    @property
    def seen(self) -> int:
        return self.watched - len(self.unseen)

    @property
    def ratio(self) -> float:
        return self.seen / self.watched if self.watched else 1.0

    @property
    def is_blind(self) -> bool:
        return self.ratio < BLIND_BELOW_RATIO

    @property
    def is_whole(self) -> bool:
        """Probes that cannot run spoil it too: the rest may cross everything, but tell less."""
        agents_out = self.agents_down or self.agents_unheard or self.agents_erroring
        return not (len(self.unseen) or agents_out or self.errored_probes)

    def words(self) -> str:
        """Such as `faultd sees 9 of 40 components: 4 agents are not answering`."""
        causes = [
            f"{count:,} {noun if count == 1 else noun + 's'} {one if count == 1 else many}"
            for count, noun, one, many in (
                (len(self.agents_down), "agent", "is not answering", "are not answering"),
                (len(self.agents_unheard), "agent", "has not been heard", "have not been heard"),
                (self.errored_probes, "probe", "cannot be run", "cannot be run"),
            )
            if count
        ]
        if not len(self.unseen):
            return ", and ".join(causes) or "faultd sees every component that its probes cross"
        is_planned = bool(self.agents_in_planned_work)
        usual = "an agent is in planned work" if is_planned else "the rest have no recent result"
        cause = ", and ".join(causes) or usual
        return f"faultd sees only {self.seen:,} of {self.watched:,} components: {cause}"


def sight(snapshot: Snapshot) -> Sight:
    topology, paths, probes = snapshot.topology, snapshot.paths, snapshot.probes
    planned = snapshot.planned_work
    is_agent = np.array([component.kind == "agent" for component in topology.components], bool)
    expected = expected_probes(snapshot)
    watched = paths.crossed_by(expected) & ~planned & ~is_agent
    seen = paths.crossed_by((probes.verdict != 0) & snapshot.connected)
    excused = _agents_in_planned_work(topology, planned)
    agents = [agent for agent in snapshot.agents if agent.id not in excused]
    online = {agent.id for agent in agents if agent.up}
    errors = _count_by_agent(topology, probes.errored & expected)
    verdicts = _count_by_agent(topology, (probes.verdict != 0) & ~probes.link_ping & bool(errors))
    return Sight(
        watched=int(watched.sum()),
        unseen=np.flatnonzero(watched & ~seen),
        errored_probes=sum(errors[agent] for agent in (*online, None)),
        agents_down=tuple(agent.id for agent in agents if agent.up is False),
        agents_unheard=tuple(agent.id for agent in agents if agent.up is None and agent.probes),
        agents_erroring=tuple(a.id for a in agents if a.up and errors[a.id] > verdicts[a.id]),
        agents_in_planned_work=tuple(agent.id for agent in snapshot.agents if agent.id in excused),
    )


def expected_probes(snapshot: Snapshot) -> Mask:
    """A ping to a link's address counts only while it works: many networks filter them."""
    expected: Mask = ~snapshot.probes.link_ping | (snapshot.probes.verdict != 0)
    return expected


def links_in_doubt(snapshot: Snapshot) -> list[str]:
    """Bypassed links that may be down, and that no fault or planned work accounts for."""
    topology, bypassed = snapshot.topology, snapshot.routing.bypassed
    known = {topology.components[i].id for i in np.flatnonzero(snapshot.planned_work)}
    known.update(*({fault.component, *fault.alternatives} for fault in snapshot.faults))
    unknown = {link.link for link in bypassed if link.health == "unknown"}
    return [
        link.id
        for link in (topology.links if unknown else ())
        if link.id in unknown and known.isdisjoint((link.id, *link.ends, *link.shared_risks))
    ]


def _agents_in_planned_work(topology: Topology, planned_work: Mask) -> set[str]:
    """Work on a router takes its agents along."""
    planned = {topology.components[i].id for i in np.flatnonzero(planned_work)}
    return {a.id for a in topology.agents if {a.node, agent_component(a.id)} & planned}


def _count_by_agent(topology: Topology, probes: Mask) -> Counter[str | None]:
    return Counter(topology.probes[probe].agent for probe in np.flatnonzero(probes).tolist())
