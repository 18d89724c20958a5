"""A trace, as an agent would make it: one TTL after another, with a few tries at each."""

from ipaddress import ip_address
from typing import NamedTuple

from faultd.protocol.targets import ECHO_PORT, Address
from faultd.protocol.traces import MAX_HOPS
from faultd.simulation.forwarding import Flow, Way
from faultd.simulation.harms import Packet
from faultd.simulation.packets import Medium
from faultd.simulation.wiring import Host

GATEWAY = "169.254.0.1"  # every agent's; link-local, so no inventory lists it
TIMEOUT_S = 0.8

_TRIES_PER_HOP = 3
_MAX_SILENT_HOPS = 4


class Traced(NamedTuple):
    hops: list[Address | None]
    reached: bool
    echoed: bool
    took_s: float
    packets: int


class _Hop(NamedTuple):
    host: Host | None  # None if it never answers
    way: Way  # that leads to it
    is_target: bool = False


def trace(medium: Medium, flow: Flow, packet: Packet) -> Traced:
    expected = _hops(medium, flow)
    hops: list[Address | None] = []
    took_s, packets, reached = 0.0, 0, False
    while len(hops) < MAX_HOPS and hops[-_MAX_SILENT_HOPS:] != [None] * _MAX_SILENT_HOPS:
        # A TTL that is larger than needed gets as far as the last hop.
        hop = expected[min(len(hops), len(expected) - 1)]
        hops.append(None)
        for _ in range(_TRIES_PER_HOP):
            packets += 1
            rtt_ms = _try(medium, flow, hop, packet, medium.forwarding.now_s + took_s)
            took_s += TIMEOUT_S if rtt_ms is None else rtt_ms / 1000
            if rtt_ms is not None and hop.host:
                hops[-1] = as_address(hop.host.address)
                break
        if hops[-1] and hop is expected[-1]:
            reached = hop.is_target
            break
    while hops and hops[-1] is None:
        hops.pop()
    return Traced(hops, reached, reached and _is_echoed(flow), took_s, packets)


def as_address(text: str) -> Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None


def _is_echoed(flow: Flow) -> bool:
    """Anything else is refused with an ICMP error, which also shows that it arrived."""
    return flow.protocol == "icmp" or bool(flow.destination.agent and flow.port == ECHO_PORT)


def _hops(medium: Medium, flow: Flow) -> list[_Hop]:
    """The last is the target, or the router that has no route and says so."""
    wiring, way, target = medium.wiring, medium.forwarding.way(flow), flow.destination
    is_beyond_router = target.agent and target.address != wiring.router(target.node).address
    hops = []
    for position in medium.visible_hops(way):
        node = way.nodes[position]
        if node == target.node and not is_beyond_router:
            break
        address: str | None = GATEWAY
        if position:
            port = wiring.ports[node][way.links[position - 1]]
            address = port.address or wiring.nodes[node].address
        links = way.links[:position]
        so_far = Way(way.nodes[: position + 1], links, True, sum(wiring.fibre_ms[k] for k in links))
        speaks = node not in medium.quirks.silent_routers
        hops.append(_Hop(Host(node, address) if address and speaks else None, so_far))
    if way.arrives:
        return [*hops, _Hop(target, way, is_target=True)]
    return hops if way.nodes[-1] not in wiring.switches else [*hops, _Hop(None, way)]


def _try(medium: Medium, flow: Flow, hop: _Hop, packet: Packet, at_s: float) -> float | None:
    """The round-trip time of one packet, if it is answered."""
    if hop.host is None:
        return None
    out = medium.along(flow._replace(destination=hop.host), hop.way, packet)
    if hop.is_target and _is_echoed(flow):
        reply, replied = flow.reversed(), packet
    else:
        reply, replied = Flow(hop.host, flow.source), Packet()
    back = medium.along(reply, medium.forwarding.way(reply), replied)
    is_ping = hop.is_target and flow.protocol == "icmp"
    answered = (
        medium.survives(out, at_s)
        and (not is_ping or medium.answers_ping(hop.host))
        and medium.survives(back, at_s)
    )
    return out.delay_ms + back.delay_ms if answered else None
