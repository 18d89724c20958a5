"""The one MQTT link. It waits for its broker, and comes back whenever it is lost."""

import asyncio
import contextlib
import math
import random
import secrets
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import aiomqtt
import structlog

from faultd.errors import InputError
from faultd.transport.logs import LogLimiter
from faultd.transport.settings import BrokerSettings

_QOS = 1
_IN_FLIGHT = 20  # unacknowledged messages; Mosquitto's default
_MAX_OUTBOX_BYTES = 64 * 2**20  # what a frozen broker can cost before the keepalive notices
_MESSAGE_OVERHEAD_BYTES = 200
_FIRST_RETRY_S, _LAST_RETRY_S = 0.25, 4.0
_STABLE_AFTER_S = 10.0
_GOODBYE_S = 2.0
_PLAIN_WORDS = {
    "Operation timed out": "no answer: it is frozen, or it demands TLS or a client certificate",
    "Disconnected during message iteration": "the connection was lost",
}

log = structlog.get_logger()


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool = False


@dataclass
class Session:
    """A persistent session, in which the broker keeps messages while the link is away."""

    client_id: str
    longest_absence_s: float  # after which they are discarded
    absent_s: float  # before this link was made
    topics: set[str]  # those to which it may still be subscribed


def _honour_cancellation() -> None:
    """aiomqtt loses one that meets the broker's answer, or the broker's failure."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


async def _subscribe(
    client: aiomqtt.Client, topics: Sequence[str], timeout_s: float | None = None
) -> None:
    if topics:
        answers = await client.subscribe([(topic, _QOS) for topic in topics], timeout=timeout_s)
        for topic, granted in zip(topics, answers, strict=False):
            if granted not in (0, 1, 2):
                raise aiomqtt.MqttError(f"the broker refused the subscription to {topic}")


class Link:
    """Run `run()` as a task, and cancel it to leave cleanly.

    The callbacks are called on the loop and must be quick. `on_connection(True)` comes once the
    subscriptions stand. What a callback raises, `run()` raises. The broker publishes `will` if
    the link is lost; the link publishes `farewell` when it leaves.
    """

    def __init__(
        self,
        settings: BrokerSettings,
        *,
        subscriptions: Sequence[str] = (),
        on_message: Callable[[Message], object] = lambda _: None,
        on_connection: Callable[[bool], object] = lambda _: None,
        client_id: str | None = None,
        will: Message | None = None,
        farewell: Message | None = None,
        session: Session | None = None,
    ) -> None:
        self._settings, self._subscriptions = settings, subscriptions
        self._on_message, self._on_connection = on_message, on_connection
        self._session, client_id = session, session.client_id if session else client_id
        self._absent_since_s = time.monotonic() - (session.absent_s if session else 0)
        self._client_id = settings.broker_client_id or client_id or f"faultd{secrets.token_hex(8)}"
        self._will, self._farewell = will, farewell
        self._password, self._tls = settings.read_password(), settings.read_tls_context()
        self._connected, self._resubscribed = asyncio.Event(), asyncio.Event()
        self._outbox: asyncio.Queue[tuple[Message, Callable[[], object] | None]] = asyncio.Queue()
        self._outbox_bytes = self._unacknowledged = 0
        self._connected_at_s = 0.0
        self._limiter = LogLimiter()
        self.problem: str | None = None  # why the last attempt ended

    @property
    def connected(self) -> bool:
        return self._connected.is_set()

    async def wait_connected(self) -> None:
        await self._connected.wait()

    def publish(
        self,
        topic: str,
        payload: bytes,
        *,
        retain: bool = False,
        then: Callable[[], object] | None = None,
    ) -> bool:
        """Send in order, without waiting. False if the broker is away or too far behind.

        `then` is called once the broker has acknowledged it.
        """
        if not self.connected or self._outbox_bytes > _MAX_OUTBOX_BYTES:
            return False
        self._outbox_bytes += len(payload) + _MESSAGE_OVERHEAD_BYTES
        self._unacknowledged += 1
        self._outbox.put_nowait((Message(topic, payload, retain), then))
        return True

    def resubscribe(self, subscriptions: Sequence[str]) -> None:
        """Replace the subscriptions, without waiting and without a gap."""
        self._subscriptions = subscriptions
        if self._session:
            self._session.topics.update(subscriptions)
        self._resubscribed.set()

    async def flush(self) -> bool:
        """Wait until all that was published is acknowledged. False if the link is lost first."""
        await self._outbox.join()
        return not self._unacknowledged

    async def run(self) -> None:
        retry_s = _FIRST_RETRY_S
        short_connections = 0
        while True:
            try:
                await self._connect_and_serve()
            except aiomqtt.MqttError as problem:
                self.problem = _PLAIN_WORDS.get(str(problem), str(problem))
            finally:
                connected_s = self._mark_lost()
            _honour_cancellation()
            if connected_s > _STABLE_AFTER_S:
                retry_s, short_connections = _FIRST_RETRY_S, 0
            elif connected_s:
                short_connections += 1
            self._log_loss(connected_s, short_connections)
            # The jitter keeps a thousand agents from returning at once.
            await asyncio.sleep(retry_s * random.uniform(0.5, 1))
            retry_s = min(2 * retry_s, _LAST_RETRY_S)
            with contextlib.suppress(InputError):  # a renewal may be half written
                self._password = self._settings.read_password()
                self._tls = self._settings.read_tls_context()

    def _mark_lost(self) -> float:
        """Forget what was not sent, and return how long the connection lasted."""
        while not self._outbox.empty():
            self._outbox.get_nowait()
            self._outbox.task_done()
        self._outbox_bytes = 0
        if not self.connected:
            return 0.0
        self._connected.clear()
        self._absent_since_s = time.monotonic()
        self._on_connection(False)
        return time.monotonic() - self._connected_at_s

    def _log_loss(self, connected_s: float, short_connections: int) -> None:
        broker = str(self._settings.endpoint)
        if not connected_s:
            self._limiter.warning("waiting for the broker", broker=broker, problem=self.problem)
        elif short_connections < 3:
            log.warning("lost the broker", broker=broker)
        else:
            self._limiter.warning(
                "the broker keeps closing the connection; does another client use the same id?",
                broker=broker,
                client_id=self._client_id,
            )

    def _new_client(
        self, deliver: Callable[[aiomqtt.Message], None], *, is_clean: bool
    ) -> aiomqtt.Client:
        class Handover(asyncio.Queue[aiomqtt.Message]):
            """Holds nothing: aiomqtt's own queue is unbounded, and costs a task a message."""

            def put_nowait(self, item: aiomqtt.Message) -> None:
                deliver(item)

        endpoint, will = self._settings.endpoint, self._will
        client = aiomqtt.Client(
            endpoint.host,
            endpoint.port,
            username=self._settings.username,
            password=self._password,
            identifier=self._client_id,
            clean_session=is_clean,
            tls_context=self._tls,
            will=aiomqtt.Will(will.topic, will.payload, _QOS, will.retained) if will else None,
            keepalive=self._settings.broker_keepalive_s,
            timeout=self._settings.broker_keepalive_s,
            queue_type=Handover,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        client.pending_calls_threshold = 2 * _IN_FLIGHT
        return client

    async def _connect_and_serve(self) -> None:
        bug: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        def deliver(message: aiomqtt.Message) -> None:
            try:
                self._on_message(Message(message.topic.value, message.payload, message.retain))
            except Exception as problem:  # aiomqtt would take it for a lost connection
                if not bug.done():
                    bug.set_exception(problem)

        session = self._session
        if session and time.monotonic() - self._absent_since_s > session.longest_absence_s:
            async with self._new_client(deliver, is_clean=True):  # MQTT 3.1.1 has no expiry
                self._absent_since_s = time.monotonic()
            _honour_cancellation()
        async with self._new_client(deliver, is_clean=session is None) as client:
            standing = self._subscriptions
            if session:
                if unwanted := list(session.topics.difference(standing)):
                    await client.unsubscribe(unwanted)
                session.topics = {*standing, *self._subscriptions}
            await _subscribe(client, standing)
            _honour_cancellation()
            # No message ever comes out of the client, so this ends only with the connection.
            closed = asyncio.ensure_future(anext(client.messages))
            senders = [asyncio.create_task(self._send(client)) for _ in range(_IN_FLIGHT)]
            senders.append(asyncio.create_task(self._follow_subscriptions(client, standing)))
            try:
                self._connected_at_s, self.problem = time.monotonic(), None
                self._unacknowledged = 0
                self._connected.set()
                log.info("connected to the broker", broker=str(self._settings.endpoint))
                self._on_connection(True)
                endings: list[asyncio.Future[Any]] = [bug, closed, *senders]
                ended, _ = await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
                (bug if bug.done() else ended.pop()).result()
            except asyncio.CancelledError:
                await self._say_goodbye()
                raise
            finally:
                client.timeout = _GOODBYE_S
                for task in (closed, *senders):
                    task.cancel()
                await asyncio.gather(closed, *senders, return_exceptions=True)

    async def _follow_subscriptions(self, client: aiomqtt.Client, standing: Sequence[str]) -> None:
        while True:
            await self._resubscribed.wait()
            self._resubscribed.clear()
            before, standing = set(standing), self._subscriptions
            added = [topic for topic in standing if topic not in before]
            # Both go out at once, as the broker's answers wait behind any backlog.
            changes = [_subscribe(client, added, math.inf)]
            if dropped := list(before.difference(standing)):
                changes.append(client.unsubscribe(dropped, timeout=math.inf))
            await asyncio.gather(*changes)

    async def _send(self, client: aiomqtt.Client) -> None:
        while True:
            (topic, payload, retain), then = await self._outbox.get()
            self._outbox_bytes -= len(payload) + _MESSAGE_OVERHEAD_BYTES
            try:
                await client.publish(topic, payload, _QOS, retain, timeout=math.inf)
                self._unacknowledged -= 1
                if then:
                    then()
            finally:
                self._outbox.task_done()

    async def _say_goodbye(self) -> None:
        if farewell := self._farewell:
            self.publish(farewell.topic, farewell.payload, retain=farewell.retained)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_GOODBYE_S):
                await self.flush()
