"""From a request to its answer, whatever happens in between."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from faultd.agent import linux, tracer
from faultd.agent.budget import Budget
from faultd.agent.channel import Channels
from faultd.agent.configuration import Configuration
from faultd.agent.echo_ports import EchoPorts
from faultd.agent.job import MAX_WAIT_S, Job, Resources
from faultd.agent.outcomes import AgentError, CheckFailedError
from faultd.agent.probers import blackbox, dns, http, icmp, tcp, udp
from faultd.agent.responder import Responder
from faultd.errors import did_you_mean
from faultd.protocol.requests import Request
from faultd.protocol.results import Result
from faultd.protocol.traces import Trace

PROBERS: dict[str, Callable[[Job], Awaitable[Result]]] = {
    "icmp": icmp.probe,
    "tcp": tcp.probe,
    "udp": udp.probe,
    "dns": dns.probe,
    "http": http.probe,
    "https": http.probe,
    "blackbox": blackbox.probe,
}

Answer = TypeVar("Answer")


class Runner:
    def __init__(self, configuration: Configuration) -> None:
        settings = configuration.settings
        budget, channels = Budget(settings.max_packets_per_s), Channels()
        echo_ports = EchoPorts(channels, Responder(configuration.peers))
        self.resources = Resources(configuration, budget, channels, echo_ports)
        self._turns = asyncio.Semaphore(settings.max_concurrent)
        self._stamping = linux.keep_stamping_arrivals()

    def listen(self) -> None:
        """Answer UDP echo, if the configuration says where."""
        for echo in self.resources.configuration.echo:
            self.resources.echo_ports.listen(*echo)

    def configure(self, configuration: Configuration) -> None:
        self.resources.configuration = configuration
        self.resources.echo_ports.responder.peers = configuration.peers

    def close(self) -> None:
        self.resources.echo_ports.close()
        self._stamping.close()
        self.resources.resolver.shutdown(wait=False, cancel_futures=True)

    async def probe(self, request: Request) -> Result:
        kind = request.kind or "icmp"
        try:
            if kind not in PROBERS:
                raise AgentError(f"no probe of the kind {kind!r}{did_you_mean(kind, PROBERS)}")
            result = await self._in_turn(PROBERS[kind], request)
        except CheckFailedError as failure:
            result = Result(request.probe, ok=False, detail=str(failure))
        except AgentError as problem:
            result = Result(request.probe, error=str(problem))
        result.request, result.time = request.request, round(time.time(), 6)
        return result

    async def trace(self, request: Request) -> Trace:
        try:
            return await self._in_turn(tracer.trace, request)
        except (AgentError, CheckFailedError) as problem:
            return Trace(request=request.request, error=str(problem))

    async def _in_turn(self, work: Callable[[Job], Awaitable[Answer]], request: Request) -> Answer:
        max_count = self.resources.configuration.settings.max_count
        if request.count > max_count:
            raise AgentError(f"refused: the count is over this agent's max_count of {max_count}")
        try:
            async with asyncio.timeout(MAX_WAIT_S):
                await self._turns.acquire()
        except TimeoutError:
            raise AgentError("refused: over this agent's max_concurrent") from None
        try:
            return await work(Job(request, self.resources))
        except OSError as problem:  # the probers have dealt with those that the network causes
            raise AgentError(f"on the agent's host: {problem.strerror}") from None
        finally:
            self._turns.release()
