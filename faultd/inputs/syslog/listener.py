"""Syslog by UDP and TCP on one port, from the senders that are allowed."""

import asyncio
import contextlib
import functools
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from ipaddress import ip_network
from typing import Any

import structlog

from faultd.errors import OperationError
from faultd.inputs.syslog.framing import Framer
from faultd.protocol.targets import Target, read_address
from faultd.transport.logs import LogLimiter

_MAX_CONNECTIONS = 800  # under the usual limit of 1,024 open files
_RECEIVE_BUFFER_BYTES = 8 * 2**20  # for a burst; the kernel caps it at net.core.rmem_max
_CHUNK_BYTES = 2**14


class Listener(asyncio.DatagramProtocol):
    """Calls `on_lines(lines, sender)`, with the sender's address."""

    def __init__(
        self,
        allow: Sequence[str],
        on_lines: Callable[[list[str], str], None],
        max_connections: int = _MAX_CONNECTIONS,
    ) -> None:
        self._max_connections = max_connections
        self._networks, self._on_lines = [ip_network(text) for text in allow], on_lines
        self._connections: dict[asyncio.StreamWriter, None] = {}  # the longest silent first
        self._limiter = LogLimiter()
        self._allowed_address = functools.lru_cache(10_000)(self._look_up)

    @contextlib.asynccontextmanager
    async def listening(self, host: str, port: int) -> AsyncIterator[None]:
        place = str(Target(read_address(host) if ":" in host else host, port))
        with contextlib.ExitStack() as opened:
            try:
                family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
                udp = opened.enter_context(socket.socket(family, socket.SOCK_DGRAM))
                udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
                udp.bind(address)
                tcp = socket.create_server(address, family=family, dualstack_ipv6=host == "::")
            except OSError as problem:
                raise OperationError(f"cannot listen on {place}: {problem.strerror}") from problem
            loop = asyncio.get_running_loop()
            datagrams, _ = await loop.create_datagram_endpoint(lambda: self, sock=udp)
            opened.callback(datagrams.close)
            opened.callback((await asyncio.start_server(self._serve, sock=tcp)).close)
            log = structlog.get_logger()
            log.info("listening for syslog", address=place)
            if not self._networks and not read_address(str(address[0])).is_loopback:
                log.warning("whoever reaches this port can report a link down; set --allow")
            yield

    def datagram_received(self, data: bytes, addr: tuple[str | Any, int]) -> None:
        if sender := self._admitted(addr[0]):
            self._on_lines(data.decode(errors="replace").split("\n"), sender)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ended = contextlib.suppress(ConnectionError, TimeoutError, asyncio.CancelledError)
        with contextlib.closing(writer), ended:
            peer = writer.get_extra_info("peername")
            if not peer or not (sender := self._admitted(peer[0])):
                return
            if len(self._connections) >= self._max_connections:
                self._limiter.warning("too many connections, so the longest silent is closed")
                del self._connections[silent := next(iter(self._connections))]
                silent.close()
            framer = Framer()
            try:
                self._connections[writer] = None
                while data := await reader.read(_CHUNK_BYTES):
                    self._connections[writer] = self._connections.pop(writer, None)
                    self._on_lines(framer.feed(data), sender)
                    await asyncio.sleep(0)  # a read of what is buffered gives no one else a turn
                self._on_lines(framer.finish(), sender)
            finally:
                self._connections.pop(writer, None)

    def _admitted(self, host: str) -> str | None:
        if (sender := self._allowed_address(host)) is None:
            self._limiter.warning("ignored a sender that is not on the allow list", sender=host)
        return sender

    def _look_up(self, host: str) -> str | None:
        address = read_address(host.partition("%")[0])
        is_allowed = not self._networks or any(address in each for each in self._networks)
        return str(address) if is_allowed else None
