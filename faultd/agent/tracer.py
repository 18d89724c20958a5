"""The hops of one flow, found with the very packets that its probe sends."""

import asyncio
import math
import secrets
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from itertools import count
from typing import Literal

from faultd.agent.channel import NO_ROUTE, Answer, Packet
from faultd.agent.echo import TOKEN_BYTES, Echo, write_echo
from faultd.agent.job import Job
from faultd.agent.probers import icmp, udp
from faultd.protocol.targets import Address, Target
from faultd.protocol.traces import MAX_HOPS, Trace

_TRIES_PER_HOP = 3  # as traceroute makes
# Of `timeout_s`. By default the last try comes just after the second that an ICMP limit lasts.
_TRY_SHARE = 0.65
_MAX_SILENT_HOPS = 4  # in a row, after which the rest is taken to be silent too
_LEAST_STAGGER_S = 0.05  # after which the next hop is asked without waiting for this one


class TraceParams(udp.UdpParams):
    protocol: Literal["icmp", "udp"] = "icmp"


class _AmbiguousError(Exception):
    """A router quoted only the headers of a packet, while several were unanswered."""


class _Walk:
    """Asks the hops in order. If it may `overlap`, silent hops are waited for all at once."""

    def __init__(
        self, job: Job, send: Callable[[int], asyncio.Future[Answer]], try_s: float, overlap: bool
    ) -> None:
        self._job, self._send, self._try_s, self._overlap = job, send, try_s, overlap
        self._clock = asyncio.get_running_loop().time
        self._flights: dict[asyncio.Future[Answer], int] = {}  # with their TTLs
        self._answers: dict[int, Answer] = {}  # by TTL, as are these two
        self._tries: Counter[int] = Counter()
        self._due_s: dict[int, float] = {}

    async def run(self) -> list[Answer | None]:
        """Each hop's answer, up to the last that gave one."""
        try:
            while waiting := self._unsettled():
                now_s = self._clock()
                wait_s, ttl = min((max(0, self._due_s.get(t, 0) - now_s), t) for t in waiting)
                if wait_s:
                    await self._listen(wait_s)
                elif self._tries[ttl] < _TRIES_PER_HOP:
                    await self._ask(ttl)
        finally:
            self._give_up()
        last = max((ttl for ttl in self._answers if ttl <= self._horizon()), default=0)
        return [self._answers.get(ttl) for ttl in range(1, last + 1)]

    def _horizon(self) -> int:
        """The last hop that is worth asking."""
        ends = (ttl for ttl, a in self._answers.items() if not (a.error and a.error.ttl_ran_out))
        return min(MAX_HOPS, max(self._answers, default=0) + _MAX_SILENT_HOPS, *ends)

    def _unsettled(self) -> list[int]:
        unanswered = (ttl for ttl in range(1, self._horizon() + 1) if ttl not in self._answers)
        now_s = self._clock()
        return [t for t in unanswered if self._tries[t] < _TRIES_PER_HOP or self._due_s[t] > now_s]

    async def _ask(self, ttl: int) -> None:
        await self._job.pace(1)
        self._tries[ttl] += 1
        self._due_s[ttl] = self._clock() + self._try_s
        try:
            self._flights[self._send(ttl)] = ttl
        except OSError as problem:
            if problem.errno not in NO_ROUTE:
                raise
            self._tries[ttl], self._due_s[ttl] = _TRIES_PER_HOP, 0
            return
        slowest_s = max((answer.rtt_ms for answer in self._answers.values()), default=0) / 1000
        stagger_s = max(_LEAST_STAGGER_S, 2 * slowest_s) if self._overlap else math.inf
        await self._listen(min(stagger_s, self._try_s))
        if not self._overlap:
            self._give_up()

    async def _listen(self, timeout_s: float) -> None:
        if not self._flights:
            await asyncio.sleep(timeout_s)
            return
        is_alone, first = len(self._flights) == 1, asyncio.FIRST_COMPLETED
        done, _ = await asyncio.wait(self._flights, timeout=timeout_s, return_when=first)
        for flight in done:
            if flight.result().is_guess and not is_alone:
                raise _AmbiguousError
            self._answers.setdefault(self._flights.pop(flight), flight.result())

    def _give_up(self) -> None:
        while self._flights:
            self._flights.popitem()[0].cancel()


async def _walk(
    job: Job, send: Callable[[int], asyncio.Future[Answer]], timeout_s: float
) -> list[Answer | None]:
    try_s = _TRY_SHARE * timeout_s
    try:
        return await _Walk(job, send, try_s, overlap=True).run()
    except _AmbiguousError:
        await asyncio.sleep(try_s)  # for the answers that are still on their way
        return await _Walk(job, send, try_s, overlap=False).run()


async def trace(job: Job) -> Trace:
    params, resources = job.params(TraceParams), job.resources
    target = job.target(params.port) if params.protocol == "udp" else Target(job.target().host)
    address = await job.clear(target, params, 1)
    echo_id, sequence = icmp.new_echo_id(), count(1)

    def packet() -> Packet:
        if not target.port:
            ping = icmp.IcmpParams(dscp=params.dscp)
            return icmp.echo_request(address, ping, echo_id, next(sequence))
        token = secrets.token_bytes(TOKEN_BYTES)
        payload = write_echo(Echo(False, params.dscp, token), params.size_bytes)
        return Packet(token, payload, address, target.port, params.dscp)

    async with AsyncExitStack() as stack:
        channel = (
            await stack.enter_async_context(
                resources.echo_ports.use(address.version, params.source_port)
            )
            if target.port
            else stack.enter_context(icmp.icmp_channel(resources.channels, address))
        )
        source = channel.source_towards(address)
        answers = await _walk(
            job, lambda ttl: channel.send(packet()._replace(ttl=ttl)), params.timeout_s
        )
    hops: list[Address | None] = [a and (a.error.sender if a.error else address) for a in answers]
    error = answers[-1].error if answers and answers[-1] else None
    if error and not error.ttl_ran_out and hops[-2:-1] == [error.sender]:
        hops.pop()  # the last router found no way on, and is no second hop for saying so
    return Trace(
        request=job.request.request,
        source=source,
        hops=hops,
        reached=hops[-1:] == [address],
        echoed=any(answer and not answer.error for answer in answers),
    )
