"""A broker inside this process, for one machine. It listens on loopback and nowhere else."""

import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from faultd.errors import OperationError
from faultd.transport.mended_broker import MendedBroker

_LOOPBACK = "127.0.0.1"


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
    broker = MendedBroker(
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
