"""A trace, as an agent would make it: a few tries at each TTL, with silent hops side by side."""

from functools import lru_cache
from ipaddress import ip_address
from typing import NamedTuple

from faultd.protocol.targets import ECHO_PORT, Address
from faultd.protocol.traces import MAX_HOPS
from faultd.simulation.forwarding import Flow, Way
from faultd.simulation.harms import Packet
from faultd.simulation.packets import Medium
from faultd.simulation.wiring import Host

GATEWAYS = {False: "169.254.0.1", True: "fe80::1"}  # every agent's; no inventory lists them
TIMEOUT_S = 0.8

_TRIES_PER_HOP = 3
_TRY_S = 0.52
_STAGGER_S = 0.05  # after which the next hop is asked without waiting for this one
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
    asked_s, took_s, packets, reached = 0.0, 0.0, 0, False
    while len(hops) < MAX_HOPS and hops[-_MAX_SILENT_HOPS:] != [None] * _MAX_SILENT_HOPS:
        # A TTL that is larger than needed gets as far as the last hop.
        hop = expected[min(len(hops), len(expected) - 1)]
        hops.append(None)
        waited_s = 0.0
        for _ in range(_TRIES_PER_HOP):
            packets += 1
            answer = _try(medium, flow, hop, packet, medium.forwarding.now_s + asked_s + waited_s)
            waited_s += answer[1] / 1000 if answer else _TRY_S
            if answer:
                hops[-1] = as_address(answer[0].address)
                break
        took_s = max(took_s, asked_s + waited_s)
        asked_s += min(waited_s, _STAGGER_S)
        if hops[-1] and hop is expected[-1]:
            reached = hop.is_target
            break
    while hops and hops[-1] is None:
        hops.pop()
    return Traced(hops, reached, reached and _is_echoed(flow), took_s, packets)


@lru_cache(maxsize=2**16)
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
    is_ipv6 = target.is_ipv6
    is_beyond = target.agent and target.address != wiring.router(target.node, is_ipv6).address
    hops = []
    for position in medium.visible_hops(way):
        node, links = way.nodes[position], way.links[:position]
        if node == target.node and not is_beyond:
            break
        host = wiring.at_port(node, links[-1], is_ipv6) if links else Host(node, GATEWAYS[is_ipv6])
        so_far = Way(way.nodes[: position + 1], links, True, sum(wiring.fibre_ms[k] for k in links))
        hops.append(_Hop(host if as_address(host.address) else None, so_far))
    if way.arrives:
        return [*hops, _Hop(target, way, is_target=True)]
    return hops if way.nodes[-1] not in wiring.switches else [*hops, _Hop(None, way)]


def _try(
    medium: Medium, flow: Flow, hop: _Hop, packet: Packet, at_s: float
) -> tuple[Host, float] | None:
    """Who answers one packet, and its round-trip time."""
    if (sender := hop.host) is None:
        return None
    out = medium.along(Flow(flow.source, sender), hop.way, packet)
    if not medium.survives(out, at_s):
        return None
    if hop.is_target and _is_echoed(flow):
        if flow.protocol == "icmp" and not medium.answers_ping(sender, packet, at_s):
            return None
        reply, replied = flow.reversed(), packet
    elif erring := medium.error_sender(sender, flow.source, at_s):
        sender = sender if hop.is_target else erring  # a refusal comes from the address asked
        reply, replied = Flow(sender, flow.source), Packet(is_ipv6=packet.is_ipv6)
    else:
        return None
    back = medium.along(reply, medium.forwarding.way(reply), replied)
    return (sender, out.delay_ms + back.delay_ms) if medium.survives(back, at_s) else None
