"""A few packets in quick succession, and what became of each."""

import asyncio
import errno
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from faultd.agent.channel import NO_ROUTE, Answer, Channel, Packet
from faultd.agent.linux import IcmpError
from faultd.agent.outcomes import AgentError

SPACING_S = 0.015  # so that a train neither fills a queue nor takes long
# Once some replies are in, the rest are lost when they are this much later than the slowest.
_STRAGGLER_FACTOR = 4
STRAGGLER_FLOOR_S = 0.3


class Train(NamedTuple):
    replies: list[Answer | None]  # one for each packet
    errors: list[IcmpError]
    detail: str | None  # why packets were lost, if anything said so

    @property
    def rtts_ms(self) -> list[float | None]:
        return [reply.rtt_ms if reply else None for reply in self.replies]

    @property
    def ttl(self) -> int | None:
        """That of the last reply, which shows the present route."""
        return next((reply.ttl for reply in reversed(self.replies) if reply), None)


def patience_s(answers: Iterable[Answer | None], timeout_s: float) -> float:
    """How long an answer is worth waiting for, given those that have come."""
    rtts_ms = [answer.rtt_ms for answer in answers if answer and not answer.error]
    if not rtts_ms:
        return timeout_s
    return min(timeout_s, max(STRAGGLER_FLOOR_S, _STRAGGLER_FACTOR * max(rtts_ms) / 1000))


async def _wait(flights: Sequence[asyncio.Future[Answer]], timeout_s: float) -> None:
    loop = asyncio.get_running_loop()
    start_s = loop.time()
    while pending := [flight for flight in flights if not flight.done()]:
        answers = (flight.result() for flight in flights if flight.done())
        if (left_s := start_s + patience_s(answers, timeout_s) - loop.time()) <= 0:
            return
        await asyncio.wait(pending, timeout=left_s, return_when=asyncio.FIRST_COMPLETED)


async def send_train(channel: Channel, packets: Sequence[Packet], timeout_s: float) -> Train:
    flights: list[asyncio.Future[Answer]] = []
    detail, dropped_before = None, channel.dropped
    try:
        for index, packet in enumerate(packets):
            if index:
                await asyncio.sleep(SPACING_S)
            try:
                flights.append(channel.send(packet))
            except OSError as problem:
                if problem.errno == errno.EMSGSIZE:
                    raise AgentError("size_bytes is over the MTU of the agent's host") from None
                if problem.errno not in NO_ROUTE:
                    raise
                detail = f"{NO_ROUTE[problem.errno]}, says the agent's host"
        await _wait(flights, timeout_s)
        channel.read()  # if this process stalled, the answers may be waiting
        answers = [flight.result() for flight in flights if flight.done()]
    finally:
        for flight in flights:
            flight.cancel()
    if len(answers) < len(flights) and channel.dropped != dropped_before:
        raise AgentError("the agent's socket overflowed; raise net.core.rmem_max")
    replies: list[Answer | None] = [answer for answer in answers if not answer.error]
    errors = [answer.error for answer in answers if answer.error]
    if errors:
        words = "TTL exceeded" if errors[0].ttl_ran_out else os.strerror(errors[0].errno)
        detail = f"{words}, says {errors[0].sender}"
    return Train(replies + [None] * (len(packets) - len(replies)), errors, detail)
