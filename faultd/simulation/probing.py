"""An agent's side of a request: whom it means, and what its packets find."""

from copy import copy
from functools import lru_cache
from typing import NamedTuple

from faultd.protocol.requests import Request
from faultd.protocol.results import Result
from faultd.protocol.targets import ECHO_PORT, USUAL_PORTS, read_target
from faultd.protocol.traces import Trace
from faultd.simulation import tracing
from faultd.simulation.forwarding import Flow
from faultd.simulation.harms import Packet
from faultd.simulation.packets import Medium, Passage
from faultd.simulation.wiring import Host
from faultd.topology.model import Probe, Topology

_FIRST_TTL = 64
_SPACING_S = 0.015
_STRAGGLER_S = 0.3  # how long an agent waits for the rest, once one reply has come
_QUEUEING_SHARE = 0.01  # of the path's delay, on average
_EPHEMERAL_PORTS = 32768, 61000
_PROTOCOLS = {None: "icmp", "icmp": "icmp", "udp": "udp", "dns": "udp"}  # all else is TCP
_NOWHERE = Passage(0.0, 0.0)
_USUAL_BYTES = Packet().size_bytes
_MAX_KNOWN_TRIPS = 200_000  # a request without a source port is a flow of its own


class Answer(NamedTuple):
    after_s: float
    reply: Result | Trace


class _Trip(NamedTuple):
    out: Passage
    back: Passage
    ttl: int | None = None


class Prober:
    def __init__(self, topology: Topology, medium: Medium) -> None:
        self.packets_sent = 0
        self._topology, self._medium, self._wiring = topology, medium, medium.wiring
        self._listed: dict[str, list[tuple[str, float]]] = {}
        # Of an agent without an address, UDP echo goes to its node's.
        self._listeners = {
            host.address: host
            for name in reversed(self._wiring.agents)
            for is_ipv6 in (False, True)
            if (host := self._wiring.agent(name, is_ipv6))
        }
        self._known_trips: dict[tuple[str, Flow | None, Packet], _Trip] = {}
        self._known_under: tuple[object, ...] = ()

    def flow(self, agent: str | None, request: Request) -> Flow | None:
        """None if it leads to nothing in the network. Without a source port, each is new."""
        params = request.params or {}
        kind = params.get("protocol", "icmp") if request.kind == "trace" else request.kind
        address, port = _split(request.target)
        target = self._target(request, kind, address)
        source = target and self._wiring.agent(agent or "", target.is_ipv6)
        if source is None or target is None:
            return None
        protocol = _PROTOCOLS.get(kind, "tcp")
        if protocol == "icmp":
            return Flow(source, target)
        port = port or params.get("port") or USUAL_PORTS.get(kind or "", ECHO_PORT)
        source_port = params.get("source_port") or self._medium.random.randrange(*_EPHEMERAL_PORTS)
        return Flow(source, target, protocol, source_port, port)

    def trace(self, agent: str, request: Request) -> Answer:
        flow = self.flow(agent, request)
        if agent in self._medium.quirks.refusing_traces or flow is None:
            return Answer(0.0, Trace(request=request.request, error=_refusal(request)))
        found = tracing.trace(self._medium, flow, _packet(flow.protocol, request, flow))
        self.packets_sent += found.packets
        trace = Trace.model_construct(  # its addresses have been read already
            request=request.request,
            source=tracing.as_address(flow.source.address),
            hops=found.hops,
            reached=found.reached,
            echoed=found.echoed,
        )
        return Answer(found.took_s, trace)

    def measure(self, agent: str | None, request: Request, lies: bool) -> tuple[float, Result]:
        """How long it takes, and the result."""
        medium, quirks, count = self._medium, self._medium.quirks, request.count
        flow = self.flow(agent, request)
        if flow and flow.destination.link and agent in quirks.refusing_link_pings:
            return 0.0, Result(request.probe, error=_refusal(request))
        self.packets_sent += count
        pinged = flow.destination if flow and flow.protocol == "icmp" else None
        packet = _packet(_PROTOCOLS.get(request.kind, "tcp"), request, flow)
        delivered, delays_ms, ttl, now_s = 0, [], None, medium.forwarding.now_s
        for number, trip in enumerate([] if lies else self._trips(agent, request, flow, packet)):
            at_s = now_s + number * _SPACING_S
            if medium.survives(trip.out, at_s) and (
                not pinged or medium.answers_ping(pinged, packet, at_s)
            ):
                delivered += 1
                if medium.survives(trip.back, at_s):
                    waited_ms = medium.answer_delay_ms(pinged) if pinged else 0.0
                    delays_ms.append(trip.out.delay_ms + waited_ms + trip.back.delay_ms)
                    ttl = trip.ttl
        result = Result(request.probe, sent=count, received=len(delays_ms))
        sending_s = (count - 1) * _SPACING_S
        if not delays_ms:
            return sending_s + tracing.TIMEOUT_S, result
        queueing = medium.random.expovariate(1 / _QUEUEING_SHARE)
        result.rtt_ms = sum(delays_ms) / len(delays_ms) * (1 + queueing)
        if request.kind in ("icmp", "udp") and agent not in quirks.without_ttl:
            result.ttl = ttl
        if request.kind == "udp" and agent not in quirks.without_delivered:
            result.delivered = delivered  # it comes back in the replies, so it takes one
        return sending_s + max(
            result.rtt_ms / 1000, _STRAGGLER_S * (len(delays_ms) < count)
        ), result

    def _trips(
        self, agent: str | None, request: Request, flow: Flow | None, packet: Packet
    ) -> list[_Trip]:
        """One for each packet. Each TCP try is a new connection, and a balancer chooses anew."""
        listed = self._listed_components(request.probe)
        if (flow and flow.protocol == "tcp") or any(share < 1 for _, share in listed):
            flows = (self.flow(agent, request) for _ in range(request.count))
            return [self._trip(request, each, packet, listed) for each in flows]
        medium, key = self._medium, (request.probe, flow, packet)
        state = medium.forwarding.convergences, medium.harms, medium.quirks.hidden_routers
        if state != self._known_under or len(self._known_trips) > _MAX_KNOWN_TRIPS:
            self._known_trips, self._known_under = {}, tuple(map(copy, state))
        if key not in self._known_trips:
            self._known_trips[key] = self._trip(request, flow, packet, listed)
        return [self._known_trips[key]] * request.count

    def _trip(
        self, request: Request, flow: Flow | None, packet: Packet, listed: list[tuple[str, float]]
    ) -> _Trip:
        medium = self._medium
        others = [name for name, share in listed if share == 1 or self._draw(request, name) < share]
        if flow is None:
            crossings = sum(share for _, share in listed)
            each_way = medium.through(others, packet, crossings) if listed else _NOWHERE
            return _Trip(each_way, each_way)
        reply = flow.reversed()
        out, back = medium.forwarding.way(flow), medium.forwarding.way(reply)
        # A router does not count down the TTL of its own packets.
        origin = reply.source
        router = self._wiring.router(origin.node, origin.is_ipv6)
        is_router = origin.link or origin.address == router.address
        own = 0 if origin.agent and not is_router else 1
        ttl = _FIRST_TTL - sum(position >= own for position in medium.visible_hops(back))
        return _Trip(
            medium.along(flow, out, packet, others),
            medium.along(reply, back, packet, others),
            max(ttl, 1),
        )

    def _draw(self, request: Request, component: str) -> float:
        if request.kind == "udp":
            return self._medium.fixed_draw(request.probe, component)
        return self._medium.random.random()

    def _probe(self, name: str) -> Probe | None:
        index = self._topology.probe_index.get(name)
        return None if index is None else self._topology.probes[index]

    def _target(self, request: Request, kind: str | None, address: str | None) -> Host | None:
        probe, owner = self._probe(request.probe), self._wiring.owners.get(address or "")
        if probe and probe.to is None and request.kind != "trace":
            return None
        if probe and probe.peer and kind == "udp":
            peer = self._wiring.agent(probe.peer, ":" in (address or ""))
            if peer and (owner is None or owner.address == peer.address):
                return peer
        if owner:
            return self._listeners.get(owner.address, owner) if kind == "udp" else owner
        return self._wiring.router(probe.to) if probe and probe.to else None

    def _listed_components(self, name: str) -> list[tuple[str, float]]:
        """What a probe's `path` lists, with shares. Of a routed probe, only what is no network."""
        probe, topology = self._probe(name), self._topology
        if probe is None or probe.mesh:
            return []
        if name not in self._listed:
            indices, shares = topology.paths.components(topology.probe_index[name])
            components = [topology.components[index] for index in indices.tolist()]
            self._listed[name] = [
                (component.id, share)
                for component, share in zip(components, shares.tolist(), strict=True)
                if probe.to is None or not self._is_network(component.id, component.kind)
            ]
        return self._listed[name]

    def _is_network(self, component: str, kind: str) -> bool:
        wiring = self._wiring
        return kind == "agent" or any(
            component in known for known in (wiring.nodes, wiring.links, wiring.links_at_risk)
        )


def _packet(protocol: str, request: Request, flow: Flow | None) -> Packet:
    params, is_ipv6 = request.params or {}, bool(flow and flow.destination.is_ipv6)
    return Packet(protocol, params.get("size_bytes", _USUAL_BYTES), params.get("dscp", 0), is_ipv6)


def _refusal(request: Request) -> str:
    return f"{request.kind} to {request.target} is not allowed"


@lru_cache(maxsize=2**16)
def _split(target: str | None) -> tuple[str | None, int | None]:
    try:
        host, port = read_target(target or "")
    except ValueError:
        return None, None
    return str(host), port
