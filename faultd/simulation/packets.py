"""What becomes of packets on their way: how long they take, and which are lost."""

import random
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from faultd.simulation.forwarding import Flow, Forwarding, Way
from faultd.simulation.harms import Harm, Packet
from faultd.simulation.quirks import Quirks
from faultd.simulation.wiring import Host, Wiring
from faultd.topology.names import agent_component

_CROSSING_MS = 0.1  # of any component, one way


class Passage(NamedTuple):
    """What one direction does to one class of packets."""

    arrival: float
    delay_ms: float
    bursts: tuple[tuple[str, float, float], ...] = ()  # component, outages' length and share


class Medium:
    """The network as packets meet it. Its routers' own answers are for a subclass to spoil."""

    def __init__(
        self, wiring: Wiring, forwarding: Forwarding, quirks: Quirks, seed: int, loss: float
    ) -> None:
        self.wiring, self.forwarding, self.quirks = wiring, forwarding, quirks
        self.harms: dict[str, Harm] = {}
        self.random = random.Random(seed)
        self._seed, self._arrival = seed, (1 - loss) ** 0.5
        self._allowances: dict[str, tuple[float, float]] = {}  # pings left, and when

    def along(self, flow: Flow, way: Way, packet: Packet, others: Iterable[str] = ()) -> Passage:
        """`others` are components that it depends on, besides the network."""
        agents = [agent_component(h.agent) for h in (flow.source, flow.destination) if h.agent]
        beside = [*agents, *others]
        harmed = [
            component
            for component, harm in self.harms.items()
            if component in beside or self._crosses(way, component, harm.leaving)
        ]
        crossings = len(way.nodes) + len(way.links) + len(beside)
        passage = self.through(harmed, packet, crossings, way.fibre_ms)
        return passage if way.arrives else passage._replace(arrival=0.0)

    def through(
        self, components: Iterable[str], packet: Packet, crossings: float, fibre_ms: float = 0.0
    ) -> Passage:
        arrival, delay_ms, bursts = self._arrival, fibre_ms + crossings * _CROSSING_MS, []
        for component in components:
            harm = self.harms.get(component)
            if harm and harm.touches(packet):
                delay_ms += harm.one_way_delay_ms
                if harm.burst_s:
                    bursts.append((component, harm.burst_s, harm.loss))
                else:
                    arrival *= 1 - harm.one_way_loss
        return Passage(arrival, delay_ms, tuple(bursts))

    def survives(self, passage: Passage, at_s: float) -> bool:
        """An outage takes every probe's packets, whichever way they go."""
        for component, length_s, share in passage.bursts:
            if self.fixed_draw(component, at_s // length_s) < share:
                return False
        return self.random.random() < passage.arrival

    def fixed_draw(self, *subject: object) -> float:
        """A number from 0 to 1 that is the same each time for the same subject."""
        return _fixed_draw(self._seed, *subject)

    def answers_ping(self, host: Host, packet: Packet, at_s: float) -> bool:
        quirks = self.quirks
        if host.agent:
            return True
        if host.link and not quirks.filtered_links.isdisjoint(self.wiring.bundle(host.link)):
            return False
        ignored = quirks.ignored_pings.get(host.node)
        if ignored and self.random.random() < ignored:
            return False
        return host.node not in quirks.pings_per_s or self._within_allowance(host.node)

    def answer_delay_ms(self, host: Host) -> float:
        """How long a ping waits for the host's CPU."""
        return 0.0

    def error_sender(self, host: Host, to: Host, at_s: float) -> Host | None:
        """Whence an ICMP error comes, if at all, for a packet that arrived at this address."""
        return None if host.node in self.quirks.silent_routers and not host.agent else host

    def visible_hops(self, way: Way) -> list[int]:
        """The positions in a way of the nodes that count down a packet's TTL."""
        ends = 0, len(way.nodes) - 1
        return [
            position
            for position, node in enumerate(way.nodes)
            if node not in self.wiring.switches
            and (node not in self.quirks.hidden_routers or position in ends)
        ]

    def _within_allowance(self, node: str) -> bool:
        """A token bucket that holds one second's worth."""
        rate, now_s = self.quirks.pings_per_s[node], self.forwarding.now_s
        left, then_s = self._allowances.get(node, (rate, now_s))
        left = min(max(rate, 1), left + rate * (now_s - then_s))
        self._allowances[node] = left - (left >= 1), now_s
        return left >= 1

    def _crosses(self, way: Way, component: str, leaving: str | None) -> bool:
        if component in way.links:
            return leaving in (None, way.nodes[way.links.index(component)])
        at_risk = self.wiring.links_at_risk.get(component)
        return not at_risk.isdisjoint(way.links) if at_risk else component in way.nodes


@lru_cache(maxsize=1024)
def _fixed_draw(*subject: object) -> float:
    return random.Random(repr(subject)).random()
