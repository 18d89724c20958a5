"""Takes HTTP connections, and bounds their number and their life.

Every connection is an open file, and so are the state and the broker's socket. aiohttp has no
limit on connections, and never sees one that stalls in its TLS handshake, so they are accepted
here. At the limit, the connection that has been idle longest makes way for the new one.
"""

import asyncio
import contextlib
import resource
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from faultd.transport.logs import LogLimiter

MOST_CONNECTIONS = 256
FIRST_REQUEST_S = 10.0
_NEXT_REQUEST_S = 75.0  # also for an answer to be built, and again for it to be read
_ACCEPTED_AT_ONCE = 16  # then the loop turns, and closes those that made way
_REST_S = 0.2


@dataclass
class _Connection:
    socket: socket.socket
    deadline_s: float
    is_served: bool = False


class Connections:
    def __init__(self) -> None:
        # By descriptor. The first has been idle longest.
        self._open: dict[int, _Connection] = {}
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._most = MOST_CONNECTIONS if files < 0 else min(MOST_CONNECTIONS, files // 4)
        self._handshakes: set[asyncio.Task[None]] = set()
        self._limiter = LogLimiter(300)

    def count(self) -> int:
        return sum(each.socket.fileno() >= 0 for each in self._open.values())

    def middleware(self) -> Middleware:
        @web.middleware
        async def note_request(request: web.Request, handler: Handler) -> web.StreamResponse:
            self._renew(request, is_served=True)
            try:
                return await handler(request)
            finally:
                self._renew(request, is_served=False)

        return note_request

    async def accept(
        self,
        listener: socket.socket,
        protocol: Callable[[], asyncio.BaseProtocol],
        tls: ssl.SSLContext | None,
    ) -> None:
        loop = asyncio.get_running_loop()
        while True:
            for _ in range(_ACCEPTED_AT_ONCE):
                try:
                    client, _ = await loop.sock_accept(listener)
                except OSError as problem:
                    self._limiter.warning("cannot take an HTTP client", problem=str(problem))
                    await asyncio.sleep(_REST_S)
                    continue
                self._admit(client)
                task = asyncio.create_task(_hand_over(client, protocol, tls))
                self._handshakes.add(task)
                task.add_done_callback(self._handshakes.discard)
            await asyncio.sleep(0.001)

    async def time_out(self) -> None:
        while True:
            await asyncio.sleep(1)
            now_s = time.monotonic()
            for descriptor in [d for d, each in self._open.items() if each.deadline_s <= now_s]:
                self._drop(descriptor)

    def _admit(self, client: socket.socket) -> None:
        if len(self._open) >= self._most:
            self._open = {d: each for d, each in self._open.items() if each.socket.fileno() >= 0}
        if len(self._open) >= self._most:
            self._limiter.warning("too many HTTP clients; dropping the idlest", limit=self._most)
            self._drop(min(self._open, key=lambda descriptor: self._open[descriptor].is_served))
        self._open.pop(client.fileno(), None)
        self._open[client.fileno()] = _Connection(client, time.monotonic() + FIRST_REQUEST_S)

    def _renew(self, request: web.Request, *, is_served: bool) -> None:
        client = request.get_extra_info("socket")
        if client is not None and (known := self._open.pop(client.fileno(), None)):
            deadline_s = time.monotonic() + _NEXT_REQUEST_S
            self._open[client.fileno()] = _Connection(known.socket, deadline_s, is_served)

    def _drop(self, descriptor: int) -> None:
        """Whoever has the socket by now takes this for the client's leaving, and closes it."""
        with contextlib.suppress(OSError):
            self._open.pop(descriptor).socket.shutdown(socket.SHUT_RDWR)


async def _hand_over(
    client: socket.socket, protocol: Callable[[], asyncio.BaseProtocol], tls: ssl.SSLContext | None
) -> None:
    with contextlib.suppress(OSError):  # a handshake that fails closes the socket
        await asyncio.get_running_loop().connect_accepted_socket(protocol, client, ssl=tls)
