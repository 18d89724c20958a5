"""A broker inside this process, for one machine. It listens on loopback and nowhere else."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from amqtt.broker import Broker  # type: ignore[import-untyped]

from faultd.errors import OperationError

_LOOPBACK = "127.0.0.1"
_HANG_UP_S = 1.0


class _Broker(Broker):  # type: ignore[misc]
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
        serving = asyncio.ensure_future(super().stream_connected(reader, writer, listener_name))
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

    async def retain_message(self, *_: Any, **__: Any) -> None:
        """Keep nothing: amqtt sends retained messages to clients that did not subscribe."""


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


@asynccontextmanager
async def embedded_broker(port: int = 0) -> AsyncIterator[str]:
    """Yields its URL. Port 0 takes a free one."""
    address = f"{_LOOPBACK}:{_usable_port(port)}"
    broker = _Broker(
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
