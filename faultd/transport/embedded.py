"""A broker inside this process, for one machine. It listens on loopback and nowhere else.

It is amqtt's, mended where it departs from MQTT 3.1.1. The numbers are the standard's.

No library does this as it comes. amqtt 0.12.1 fails every case in tests/transport/test_brokers.py.
iotcore 0.4 (rumqttd) fails six of the nine, as it hangs up on a keepalive of 0 and on MQTT 5, and
moat-lib-mqtt speaks only MQTT 5. The mends use private names, so amqtt's minor version is pinned.
"""

import asyncio
import contextlib
import math
import os
import socket
from collections.abc import AsyncIterator
from typing import Any

from amqtt.adapters import (  # type: ignore[import-untyped]
    StreamReaderAdapter,
    StreamWriterAdapter,
)
from amqtt.broker import Broker  # type: ignore[import-untyped]

from faultd.errors import OperationError

_LOOPBACK = "127.0.0.1"
_HANG_UP_S = 1.0
_LOOK_AGAIN_S = 0.005
_KEEPALIVE_GRACE = 1.5
_PROTOCOL = b"MQTT\x04"  # its name and level, as a CONNECT packet has them
_CONNACK_WRONG_PROTOCOL = b"\x20\x02\x00\x01"


def _usable_port(port: int) -> int:
    try:
        with socket.create_server((_LOOPBACK, port)) as listener:
            return int(listener.getsockname()[1])
    except OSError as problem:
        raise OperationError(
            f"the embedded broker cannot listen on {_LOOPBACK}:{port}: "
            f"{os.strerror(problem.errno or 0)}. If a broker runs there, use it with "
            f"--broker mqtt://{_LOOPBACK}:{port}; otherwise choose an --embedded-broker-port"
        ) from problem


@contextlib.asynccontextmanager
async def embedded_broker(port: int = 0) -> AsyncIterator[str]:
    """Yields its URL. Port 0 takes a free one."""
    address = f"{_LOOPBACK}:{_usable_port(port)}"
    broker = _MendedBroker(
        {
            "listeners": {"default": {"type": "tcp", "bind": address}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {}},
        }
    )
    await broker.start()
    try:
        yield f"mqtt://{address}"
    finally:
        await broker.shutdown()


class _Reader(StreamReaderAdapter):  # type: ignore[misc]
    """Begins with what was already taken from the stream."""

    def __init__(self, taken: bytes, reader: asyncio.StreamReader) -> None:
        super().__init__(reader)
        self._taken = taken

    async def read(self, n: int) -> bytes:
        first, self._taken = self._taken[:n], self._taken[n:]
        rest: bytes = await super().read(n - len(first))
        return first + rest


class _Writer(StreamWriterAdapter):  # type: ignore[misc]
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        super().__init__(writer)
        self.hang_up = writer.transport.abort
        self.serving = asyncio.current_task()


class _MendedBroker(Broker):  # type: ignore[misc]
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self._connections: dict[asyncio.Future[None], asyncio.StreamWriter] = {}
        self._is_closing = False

    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        if self._is_closing:
            writer.transport.abort()
            return
        serving = asyncio.ensure_future(self._serve(reader, writer, listener_name))
        self._connections[serving] = writer
        serving.add_done_callback(self._connections.pop)

    async def shutdown(self) -> None:
        """Hang up first: amqtt's own way never ends if a packet arrives at that moment."""
        self._is_closing = True
        for writer in self._connections.values():
            writer.transport.abort()
        if self._connections:
            await asyncio.wait(list(self._connections), timeout=_HANG_UP_S)
        await super().shutdown()

    async def _serve(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        """[3.1.2-2] Refuses MQTT 5, whose CONNECT amqtt misreads and then waits on for ever."""
        gone = (OSError, EOFError, asyncio.LimitOverrunError)
        with contextlib.closing(writer), contextlib.suppress(*gone):
            start = await reader.readuntil(_PROTOCOL[:2])
            start += await reader.readexactly(len(_PROTOCOL) - 2)
            if start.endswith(_PROTOCOL):
                await self.external_connected(
                    _Reader(start, reader), _Writer(writer), listener_name
                )
            else:
                writer.write(_CONNACK_WRONG_PROTOCOL)

    async def _initialize_client_session(self, reader: _Reader, writer: _Writer, *peer: Any) -> Any:
        handler, session = await super()._initialize_client_session(reader, writer, *peer)
        # [3.1.2-24] A client that falls silent is dropped, and so its will is published.
        session.keep_alive = math.ceil(_KEEPALIVE_GRACE * session.keep_alive)
        handler.handle_read_timeout = writer.hang_up
        _deliver_before_leaving(handler, session.delivered_message_queue)
        return handler, session

    async def _delete_session(self, client_id: str) -> None:
        """[3.1.4-2] A new client ends the old one of its id, whose will must not come later."""
        _, handler = self._sessions.get(client_id, (None, None))
        if handler and handler.writer:
            handler.writer.hang_up()
            await asyncio.wait([handler.writer.serving], timeout=_HANG_UP_S)
        await super()._delete_session(client_id)

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Any
    ) -> None:
        """[3.3.1-6] amqtt offers each new client what is retained for anyone's subscription."""
        if any(each is session for each, _ in self._subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)


def _deliver_before_leaving(handler: Any, published: asyncio.Queue[Any]) -> None:
    """amqtt would discard what a client published just before it left, or send its will first."""
    wait_disconnect, next_message = handler.wait_disconnect, handler.mqtt_deliver_next_message
    is_delivering = False

    async def next_message_to_deliver() -> Any:
        nonlocal is_delivering
        is_delivering = False  # the broker asks again only when it has passed the last one on
        message = await next_message()
        is_delivering = True
        return message

    async def wait_disconnect_and_delivery() -> Any:
        packet = await wait_disconnect()
        while is_delivering or not published.empty():  # noqa: ASYNC110 (the queue has no event)
            await asyncio.sleep(_LOOK_AGAIN_S)
        return packet

    handler.mqtt_deliver_next_message = next_message_to_deliver
    handler.wait_disconnect = wait_disconnect_and_delivery
