"""A network that exists only as numbers. It sends nothing to the addresses in its topology.

It routes for itself, with none of the daemon's code, so it can prove the daemon wrong.
"""

from collections.abc import Collection, Mapping

from faultd.errors import InputError, did_you_mean
from faultd.protocol.requests import Request
from faultd.protocol.results import Result
from faultd.protocol.traces import TRACE_KIND
from faultd.simulation.forwarding import Flow, Forwarding, Timers, Way
from faultd.simulation.harms import HARMS, Harm, Packet
from faultd.simulation.packets import Medium
from faultd.simulation.probing import Answer, Prober
from faultd.simulation.quirks import Quirks
from faultd.simulation.wiring import Wiring
from faultd.topology.model import Topology


class SimulatedNetwork:
    """Routers hash each flow onto one of its equal-cost paths; pings between two hosts are one.

    `reroutes` is whether routes avoid what is down. By default they do if links have addresses,
    or under BGP.
    `switches` are layer-2 nodes, besides those with `probe: false` and no address on any port.
    `costs` are the links' true costs, where the topology's are wrong.
    `hides_subnets` is whether links' subnets go unannounced. By default they do under BGP.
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
        hides_subnets: bool | None = None,
        medium: type[Medium] = Medium,
    ) -> None:
        self.topology = topology
        is_bgp = topology.routing == "bgp"
        numbered = any(any(link.addresses) for link in topology.links)
        self.reroutes = (numbered or is_bgp) if reroutes is None else reroutes
        self.quirks = quirks or Quirks()
        self.liars: set[str] = set()  # probes that always fail
        self.silent_agents: set[str] = set()
        self.answered = 0
        self.wiring = Wiring(topology, switches, is_bgp if hides_subnets is None else hides_subnets)
        self.forwarding = Forwarding(topology, self.wiring, seed, timers or Timers())
        self.medium = medium(self.wiring, self.forwarding, self.quirks, seed, background_loss)
        self.prober = Prober(topology, self.medium)
        for link, cost in (costs or {}).items():
            self.set_cost(link, cost)

    @property
    def now_s(self) -> float:
        return self.forwarding.now_s

    @property
    def packets_sent(self) -> int:
        return self.prober.packets_sent

    def advance(self, now_s: float) -> None:
        """Set the clock, which starts at 0. Routes converge only as it moves."""
        self.forwarding.advance(now_s)

    def broken(self) -> Mapping[str, str]:
        return {component: harm.name for component, harm in self.medium.harms.items()}

    def break_component(self, component: str, how: str | Harm = "cut") -> None:
        _require(component, self.topology.component_index, "component")
        if not isinstance(how, Harm) and how not in HARMS:
            raise InputError(f"{how!r} is none of {', '.join(HARMS)}")
        harm = how if isinstance(how, Harm) else HARMS[how]
        if harm.leaving:
            self._require_end(component, harm.leaving)
        self.medium.harms[component] = harm
        if self.reroutes:
            self.forwarding.notice(component, harm.noticed_by)

    def repair(self, component: str) -> None:
        if self.medium.harms.pop(component, None):
            self.forwarding.notice(component, None)

    def set_cost(self, link: str, cost: float, leaving: str | None = None) -> None:
        """At once, for all members of a bundle; both ways, or only for packets leaving one end."""
        self._require_end(link, leaving)
        self.forwarding.set_cost(link, cost, leaving)

    def is_heard(self, agent: str | None) -> bool:
        """Whether an agent and the broker can talk."""
        if agent in self.silent_agents:
            return False
        if self.quirks.broker_node is None or agent not in self.wiring.agents:
            return True
        flow = Flow(self.wiring.agents[agent], self.wiring.router(self.quirks.broker_node), "tcp")
        return all(
            self.medium.along(each, self.forwarding.way(each), Packet("tcp")).arrival > 0
            for each in (flow, flow.reversed())
        )

    def answer(self, agent: str, requests: list[Request]) -> list[Answer]:
        """Results and traces, each with the time that it takes, as the network is now."""
        if not self.is_heard(agent):
            return []
        self.answered += len(requests)
        return [
            self.prober.trace(agent, request)
            if request.kind == TRACE_KIND
            else Answer(*self.run_probe(agent, request))
            for request in requests
        ]

    def run_probe(self, agent: str | None, request: Request) -> tuple[float, Result]:
        took_s, result = self.prober.measure(agent, request, request.probe in self.liars)
        result.request = request.request or None
        return took_s, result

    def measure(self, probe_id: str, count: int = 5) -> Result:
        """A result that nobody requested."""
        return self.run_probe(*self._request(probe_id, count))[1]

    def ways(self, probe_id: str) -> tuple[Way, Way]:
        """The truth about a routed probe: its way out and its way back, as they are now."""
        flow = self.prober.flow(*self._request(probe_id, 1))
        if flow is None:
            raise InputError(f"{probe_id} is not routed; it has only a `path`")
        return self.forwarding.way(flow), self.forwarding.way(flow.reversed())

    def _request(self, probe_id: str, count: int) -> tuple[str | None, Request]:
        probe = self.topology.probes[self.topology.probe_index[probe_id]]
        params = dict(probe.params) if probe.params else None
        return probe.agent, Request("", probe_id, count, probe.kind, probe.target, params)

    def _require_end(self, link: str, end: str | None) -> None:
        _require(link, self.wiring.links, "link")
        if end:
            _require(end, self.wiring.links[link].ends, f"end of {link} called")


def _require(name: str, known: Collection[str], noun: str) -> None:
    if name not in known:
        raise InputError(f"no {noun} {name!r}{did_you_mean(name, known)}")
