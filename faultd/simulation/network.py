"""A network that exists only as numbers. It sends nothing to the addresses in its topology.

It routes for itself, with none of the daemon's code, so it can prove the daemon wrong.
"""

from collections.abc import Collection, Mapping

from faultd.errors import InputError, did_you_mean
from faultd.protocol.requests import Request
from faultd.protocol.results import Result
from faultd.protocol.traces import TRACE_KIND
from faultd.simulation.forwarding import Flow, Forwarding, Timers, Way
from faultd.simulation.harms import HARMS, Packet
from faultd.simulation.harms import Harm as Harm
from faultd.simulation.packets import Medium
from faultd.simulation.probing import Answer, Prober
from faultd.simulation.quirks import Quirks
from faultd.simulation.wiring import Wiring
from faultd.topology.model import Topology


class SimulatedNetwork:
    """Routers hash each flow onto one of its equal-cost paths; pings between two hosts are one.

    `reroutes` is whether routes avoid what is down. By default they do if links have addresses.
    `switches` are layer-2 nodes, besides those with `probe: false` and no address on any port.
    `costs` are the links' true costs, where the topology's are wrong.
    """

    def __init__(
        self,
        topology: Topology,
        seed: int = 0,
        background_loss: float = 0.001,
        *,
        reroutes: bool | None = None,
        switches: Collection[str] = (),
        costs: Mapping[str, float] | None = None,
        timers: Timers | None = None,
        quirks: Quirks | None = None,
    ) -> None:
        self.topology = topology
        numbered = any(any(link.addresses) for link in topology.links)
        self.reroutes = numbered if reroutes is None else reroutes
        self.quirks = quirks or Quirks()
        self.liars: set[str] = set()  # probes that always fail
        self.silent_agents: set[str] = set()
        self.answered = 0
        self._wiring = Wiring(topology, switches)
        self._forwarding = Forwarding(topology, self._wiring, seed, timers or Timers())
        self._medium = Medium(self._wiring, self._forwarding, self.quirks, seed, background_loss)
        self._prober = Prober(topology, self._medium)
        for link, cost in (costs or {}).items():
            self.set_cost(link, cost)

    @property
    def now_s(self) -> float:
        return self._forwarding.now_s

    @property
    def packets_sent(self) -> int:
        return self._prober.packets_sent

    def advance(self, now_s: float) -> None:
        """Set the clock, which starts at 0. Routes converge only as it moves."""
        self._forwarding.advance(now_s)

    def broken(self) -> Mapping[str, str]:
        return {component: harm.name for component, harm in self._medium.harms.items()}

    def break_component(self, component: str, how: str | Harm = "cut") -> None:
        _require(component, self.topology.component_index, "component")
        if not isinstance(how, Harm) and how not in HARMS:
            raise InputError(f"{how!r} is none of {', '.join(HARMS)}")
        harm = how if isinstance(how, Harm) else HARMS[how]
        if harm.leaving:
            self._require_end(component, harm.leaving)
        self._medium.harms[component] = harm
        if self.reroutes:
            self._forwarding.notice(component, harm.noticed_by)

    def repair(self, component: str) -> None:
        if self._medium.harms.pop(component, None):
            self._forwarding.notice(component, None)

    def set_cost(self, link: str, cost: float, leaving: str | None = None) -> None:
        """At once, for all members of a bundle; both ways, or only for packets leaving one end."""
        self._require_end(link, leaving)
        self._forwarding.set_cost(link, cost, leaving)

    def is_heard(self, agent: str | None) -> bool:
        """Whether an agent and the broker can talk."""
        if agent in self.silent_agents:
            return False
        if self.quirks.broker_node is None or agent not in self._wiring.agents:
            return True
        flow = Flow(self._wiring.agents[agent], self._wiring.router(self.quirks.broker_node), "tcp")
        return all(
            self._medium.along(each, self._forwarding.way(each), Packet("tcp")).arrival > 0
            for each in (flow, flow.reversed())
        )

    def answer(self, agent: str, requests: list[Request]) -> list[Answer]:
        """Results and traces, each with the time that it takes, as the network is now."""
        if not self.is_heard(agent):
            return []
        self.answered += len(requests)
        return [
            self._prober.trace(agent, request)
            if request.kind == TRACE_KIND
            else Answer(*self.run_probe(agent, request))
            for request in requests
        ]

    def run_probe(self, agent: str | None, request: Request) -> tuple[float, Result]:
        took_s, result = self._prober.measure(agent, request, request.probe in self.liars)
        result.request = request.request or None
        return took_s, result

    def measure(self, probe_id: str, count: int = 5) -> Result:
        """A result that nobody requested."""
        return self.run_probe(*self._request(probe_id, count))[1]

    def ways(self, probe_id: str) -> tuple[Way, Way]:
        """The truth about a routed probe: its way out and its way back, as they are now."""
        flow = self._prober.flow(*self._request(probe_id, 1))
        if flow is None:
            raise InputError(f"{probe_id} is not routed; it has only a `path`")
        return self._forwarding.way(flow), self._forwarding.way(flow.reversed())

    def _request(self, probe_id: str, count: int) -> tuple[str | None, Request]:
        probe = self.topology.probes[self.topology.probe_index[probe_id]]
        params = dict(probe.params) if probe.params else None
        return probe.agent, Request("", probe_id, count, probe.kind, probe.target, params)

    def _require_end(self, link: str, end: str | None) -> None:
        _require(link, self._wiring.links, "link")
        if end:
            _require(end, self._wiring.links[link].ends, f"end of {link} called")


def _require(name: str, known: Collection[str], noun: str) -> None:
    if name not in known:
        raise InputError(f"no {noun} {name!r}{did_you_mean(name, known)}")
