"""UDP echo to another agent. A fixed source port keeps a probe on one equal-cost path."""

import errno
import math
import secrets
import socket
import time
from contextlib import AbstractContextManager
from typing import Annotated

from pydantic import Field

from faultd.agent import linux
from faultd.agent.channel import Answer, Channel, Channels, Packet
from faultd.agent.echo import HEADER_BYTES, TOKEN_BYTES, Echo, read_echo, write_echo
from faultd.agent.job import Dscp, Job, Params, Port
from faultd.agent.outcomes import AgentError, measured
from faultd.agent.packet_train import Train, send_train
from faultd.protocol.results import Result
from faultd.protocol.targets import ECHO_PORT, Address, Target

# Hosts limit the rate of their refusals, so for this long one stands for later silence too.
_REFUSAL_LASTS_S = 60.0


class UdpParams(Params):
    port: Port = ECHO_PORT
    source_port: Annotated[int, Field(ge=1024, lt=2**16)] | None = None
    dscp: Dscp = 0
    size_bytes: Annotated[int, Field(ge=HEADER_BYTES, le=8972)] = 56


def echo_request(address: Address, port: int, params: UdpParams, ttl: int | None = None) -> Packet:
    token = secrets.token_bytes(TOKEN_BYTES)
    payload = write_echo(Echo(False, params.dscp, token), params.size_bytes)
    return Packet(token, payload, address, port, params.dscp, ttl)


def _find_token(payload: bytes, _is_quote: bool) -> bytes:
    echo = read_echo(payload)
    return echo.token if echo else b""


def udp_channel(
    channels: Channels, address: Address, source_port: int | None
) -> AbstractContextManager[Channel]:
    def bound_socket() -> socket.socket:
        sock = socket.socket(linux.family_of(address), socket.SOCK_DGRAM)
        if address.version == 6:
            sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
            linux.send_no_flow_label(sock)
        try:
            sock.bind(("", source_port or 0))
        except OSError as problem:
            sock.close()
            raise AgentError(f"source port {source_port}: {problem.strerror}") from None
        return sock

    key = (address.version, source_port) if source_port else None
    return channels.use(bound_socket, _find_token, key)


def _network_rtt_ms(reply: Answer) -> float:
    echo = read_echo(reply.payload)
    held_ms = echo.held_ns / 1e6 if echo else 0.0
    return reply.rtt_ms - held_ms if held_ms < reply.rtt_ms else reply.rtt_ms


def _check_that_peer_runs(train: Train, peer: Target, refused_at_s: dict[Target, float]) -> None:
    """A refusal has crossed the path both ways: the peer's agent is down, and no link is."""
    now_s = time.monotonic()
    if any(e.errno == errno.ECONNREFUSED and e.sender == peer.host for e in train.errors):
        refused_at_s.pop(peer, None)
        refused_at_s[peer] = now_s  # so the oldest is always first
    elif all(train.replies):
        refused_at_s.pop(peer, None)
    while now_s - next(iter(refused_at_s.values()), math.inf) > _REFUSAL_LASTS_S:
        del refused_at_s[next(iter(refused_at_s))]
    if peer in refused_at_s:
        if any(train.replies) and not train.errors:
            del refused_at_s[peer]  # it came back in the middle of this train
        raise AgentError(f"no agent answers UDP echo at {peer}; does it run, with echo_listen?")


async def probe(job: Job) -> Result:
    params, count = job.params(UdpParams), job.request.count
    target = job.target(params.port)
    address, port = await job.clear(target, params, count), target.port or params.port
    with udp_channel(job.resources.channels, address, params.source_port) as channel:
        packets = [echo_request(address, port, params) for _ in range(count)]
        train = await send_train(channel, packets, params.timeout_s)
    _check_that_peer_runs(train, Target(address, port), job.resources.echo_refused_at_s)
    rtts_ms = [_network_rtt_ms(reply) if reply else None for reply in train.replies]
    return measured(job.request.probe, rtts_ms, train.detail)
