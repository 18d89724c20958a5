"""What the engine holds state for, beside what the file lists.

A large mesh has far more probes than it takes to watch its links, so only some are in use. An agent
that sends results for others, unasked, has all its own taken into use. Traces add unlisted links.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from faultd.core.engine.instant import Instant
from faultd.core.incidents.incident import Incident
from faultd.core.routing.unlisted import Unlisted
from faultd.protocol.results import Result
from faultd.topology.model import Topology

_REST_S, _REST_S_PER_PROBE = 1.0, 1e-3  # between two builds for unlisted links


@dataclass
class Extras:
    unlisted: Unlisted = field(default_factory=Unlisted)
    whole_agents: set[str] = field(default_factory=set)
    held: list[tuple[Instant, str, list[Result]]] = field(default_factory=list)  # until a build
    rests_until_s: float = 0.0

    def of(self, filed: Topology, now_s: float) -> Topology:
        in_use = self.unlisted.added_to(filed.in_use(self.whole_agents))
        self.rests_until_s = now_s + _REST_S + _REST_S_PER_PROBE * len(in_use.probes)
        return in_use

    def admit(
        self, filed: Topology, in_use: Topology, now: Instant, agent: str, results: list[Result]
    ) -> list[Result]:
        """Those that can be taken now. All are held if one is for a probe that is not in use."""
        if agent not in self.whole_agents and filed.catalogue is not None:
            index = in_use.probe_index
            if not any(r.probe not in index and filed.agent_of(r.probe) == agent for r in results):
                return results
            # Where two send unasked, most will, and each build is dear.
            self.whole_agents.update((a.id for a in filed.agents) if self.whole_agents else [agent])
        elif not self.held:
            return results
        self.held.append((now, agent, results))
        return []

    def has_outgrown(self, now_s: float, faults: Sequence[Incident]) -> bool:
        self.unlisted.expire(now_s, (n for f in faults for n in (f.component, *f.alternatives)))
        return bool(self.held) or (self.unlisted.has_changed and now_s >= self.rests_until_s)

    def take_over(self, other: "Extras") -> None:
        self.held = other.held
        self.whole_agents |= other.whole_agents
        for name in self.unlisted.links.keys() & other.unlisted.links.keys():
            self.unlisted.links[name].seen_s = other.unlisted.links[name].seen_s
