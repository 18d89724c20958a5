"""UDP echo to another agent. A fixed source port keeps a probe on one equal-cost path."""

import asyncio
import errno
import math
import secrets
import time
from contextlib import AsyncExitStack, suppress
from typing import Annotated

from pydantic import Field

from faultd.agent.channel import Answer, Channel, Packet
from faultd.agent.echo import (
    HEADER_BYTES,
    TRAIN_BYTES,
    Echo,
    Purpose,
    read_echo,
    token_of,
    write_echo,
)
from faultd.agent.job import Dscp, Job, Params, Port
from faultd.agent.outcomes import AgentError, measured
from faultd.agent.packet_train import STRAGGLER_FLOOR_S, Train, patience_s, send_train
from faultd.protocol.results import Result
from faultd.protocol.targets import ECHO_PORT, Address, Target

# A tally is asked for by the flow and from this many other ports, which may have other ways back.
_OTHER_PORTS = 3
# Hosts limit the rate of their refusals, so for this long one stands for later silence too.
_REFUSAL_LASTS_S = 60.0


class UdpParams(Params):
    port: Port = ECHO_PORT
    source_port: Annotated[int, Field(ge=1024, lt=2**16)] | None = None
    dscp: Dscp = 0
    size_bytes: Annotated[int, Field(ge=HEADER_BYTES, le=8972)] = 56


class _Flow:
    """One train to one peer."""

    def __init__(self, job: Job, params: UdpParams, address: Address, port: int) -> None:
        self._job, self._params, self._address, self._port = job, params, address, port
        self._train, self._count = secrets.token_bytes(TRAIN_BYTES), job.request.count
        self._began_ns = time.monotonic_ns()

    def packets(self) -> list[Packet]:
        size_bytes = self._params.size_bytes
        return [self._packet(place, Purpose.COUNTED, size_bytes) for place in range(self._count)]

    async def delivered(self, channel: Channel, train: Train) -> int | None:
        """The last packet's reply has the count. If that is lost, the peer is asked."""
        replies = [echo for reply in train.replies if reply and (echo := read_echo(reply.payload))]
        counts = list(map(_count_in, replies))
        if None in counts or (not replies and train.detail):
            return None  # the peer does not count, or nothing leads there
        if all(reply.place != self._count - 1 for reply in replies):
            wait_s = (
                patience_s(train.replies, self._params.timeout_s) if replies else STRAGGLER_FLOOR_S
            )
            counts.append(await self._ask_for_tally(channel, wait_s))
        if counts[-1] is None:
            return None
        count = max(filter(None, counts), default=0)
        return count if len(replies) <= count <= self._count else None  # or the peer restarted

    async def _ask_for_tally(self, channel: Channel, wait_s: float) -> int | None:
        resources, flights = self._job.resources, []
        if resources.budget.take(1 + _OTHER_PORTS, time.monotonic()) is None:
            return None
        async with AsyncExitStack() as stack:
            for place in range(self._count, self._count + 1 + _OTHER_PORTS):
                with suppress(OSError):  # the train's own counts are still good
                    if place > self._count:
                        other = resources.echo_ports.use(self._address.version, None)
                        channel = await stack.enter_async_context(other)
                    age_ns = time.monotonic_ns() - self._began_ns
                    flights.append(channel.send(self._packet(place, Purpose.TALLY, 0, age_ns)))
                    stack.callback(flights[-1].cancel)
            return await _first_count(flights, wait_s)

    def _packet(self, place: int, purpose: Purpose, size_bytes: int, age_ns: int = 0) -> Packet:
        echo = Echo(False, self._params.dscp, token_of(self._train, place), age_ns, purpose)
        payload = write_echo(echo, size_bytes)
        return Packet(echo.token, payload, self._address, self._port, echo.dscp)


def _count_in(echo: Echo | None) -> int | None:
    return echo.delivered if echo and echo.is_reply and echo.purpose != Purpose.PLAIN else None


async def _first_count(flights: list[asyncio.Future[Answer]], wait_s: float) -> int | None:
    with suppress(TimeoutError):
        for flight in asyncio.as_completed(flights, timeout=wait_s):
            if not (answer := await flight).error:
                return _count_in(read_echo(answer.payload))
    return None


def _network_rtt_ms(reply: Answer) -> float:
    echo = read_echo(reply.payload)
    held_ms = echo.elapsed_ns / 1e6 if echo else 0.0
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
    async with job.resources.echo_ports.use(address.version, params.source_port) as channel:
        flow = _Flow(job, params, address, port)
        train = await send_train(channel, flow.packets(), params.timeout_s)
        _check_that_peer_runs(train, Target(address, port), job.resources.echo_refused_at_s)
        delivered = await flow.delivered(channel, train)
    rtts_ms = [_network_rtt_ms(reply) if reply else None for reply in train.replies]
    result = measured(job.request.probe, rtts_ms, train.detail, train.ttl)
    result.delivered = delivered
    return result
