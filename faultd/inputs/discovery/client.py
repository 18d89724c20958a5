"""Asks agents for traces through the broker."""

import asyncio
import contextlib
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from typing import Any

from faultd.errors import OperationError
from faultd.protocol.requests import Request, write_requests
from faultd.protocol.topics import Topics
from faultd.protocol.traces import TRACE_KIND, Trace, read_trace
from faultd.transport.link import Link, Message
from faultd.transport.settings import BrokerSettings

# Takes an agent, a target and the params of a trace.
Tracer = Callable[[str, str, Mapping[str, Any]], Awaitable[Trace]]

_PROMPT_S = 10.0  # for the broker, and for an answer that needs no packet
_TRACE_TIMEOUT_S = 120.0  # a long path on which most hops are silent
_TRACES_PER_AGENT = 4  # at once; routers limit the rate at which they answer


class Client:
    def __init__(self, settings: BrokerSettings) -> None:
        self._topics = Topics(settings.prefix)
        self.link = Link(settings, subscriptions=[self._topics.traces("+")], on_message=self._take)
        self._waiting: dict[tuple[str, str], asyncio.Future[Trace]] = {}  # by topic and request
        self._unreadable: dict[str, str] = {}  # by topic
        self._turns: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_TRACES_PER_AGENT)
        )

    async def trace(self, agent: str, target: str, params: Mapping[str, Any]) -> Trace:
        async with self._turns[agent]:
            return await self._ask(agent, target, params, _TRACE_TIMEOUT_S)

    async def silent_among(self, agents: Collection[str]) -> dict[str, str]:
        """Those that do not answer, with why. One that runs refuses a trace to nowhere at once."""
        asked = (self._ask(agent, None, {}, _PROMPT_S) for agent in agents)
        answers = await asyncio.gather(*asked, return_exceptions=True)
        return {
            agent: str(answer)
            for agent, answer in zip(agents, answers, strict=True)
            if isinstance(answer, OperationError)
        }

    async def _ask(
        self, agent: str, target: str | None, params: Mapping[str, Any], timeout_s: float
    ) -> Trace:
        request = Request(secrets.token_hex(8), TRACE_KIND, 1, TRACE_KIND, target, dict(params))
        topic = self._topics.traces(agent)
        answer = self._waiting[topic, request.request] = asyncio.Future()
        try:
            if not self.link.publish(self._topics.requests(agent), write_requests([request])):
                raise OperationError("lost the broker")
            return await asyncio.wait_for(answer, timeout_s)
        except TimeoutError:
            if problem := self._unreadable.get(topic):
                raise OperationError(f"the answer of agent {agent!r} is {problem}") from None
            raise OperationError(
                f"agent {agent!r} did not answer in {timeout_s:g} s; is `faultd agent` running "
                f"with that id, and may this user read {topic}?"
            ) from None
        finally:
            del self._waiting[topic, request.request]

    def _take(self, message: Message) -> None:
        try:
            trace = read_trace(message.payload)
        except ValueError as problem:
            if any(topic == message.topic for topic, _ in self._waiting):
                self._unreadable[message.topic] = str(problem)
            return
        if (answer := self._waiting.get((message.topic, trace.request))) and not answer.done():
            answer.set_result(trace)


@contextlib.asynccontextmanager
async def connected(settings: BrokerSettings) -> AsyncIterator[Client]:
    client = Client(settings)
    running = asyncio.create_task(client.link.run())
    try:
        try:
            await asyncio.wait_for(client.link.wait_connected(), _PROMPT_S)
        except TimeoutError:
            problem = client.link.problem or "no answer"
            raise OperationError(f"cannot use the broker {settings.endpoint}: {problem}") from None
        yield client
    finally:
        running.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await running
