"""The ports of UDP echo: the one that peers send to, and those that flows are sent from.

Each both sends and answers. A flow's way back is traced from the first, and ends at the second.
"""

import asyncio
import errno
import math
import socket
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from ipaddress import IPv4Address, IPv6Address

from faultd.agent import linux
from faultd.agent.channel import Channel, Channels
from faultd.agent.echo import read_echo
from faultd.agent.outcomes import AgentError
from faultd.agent.responder import Responder
from faultd.errors import OperationError
from faultd.protocol.targets import Address, Target

_ANY_ADDRESS: dict[int, Address] = {4: IPv4Address(0), 6: IPv6Address(0)}
_PORT_WAIT_S = 5.0  # longer than another agent's longest train, or its trace
_POLL_S = 0.02


def _find_token(payload: bytes, _is_quote: bool) -> bytes:
    echo = read_echo(payload)
    return echo.token if echo else b""


def _bound_socket(address: Address, port: int, both_families: bool = False) -> socket.socket:
    with ExitStack() as stack:
        sock = stack.enter_context(socket.socket(linux.family_of(address), socket.SOCK_DGRAM))
        if address.version == 6:
            sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, not both_families)
            linux.send_no_flow_label(sock)
        linux.ask_for_destinations(sock)
        sock.bind((str(address), port))
        stack.pop_all()
    return sock


class EchoPorts:
    def __init__(self, channels: Channels, responder: Responder) -> None:
        self._channels, self.responder = channels, responder
        self._listening: dict[tuple[int, int], Channel] = {}  # by IP version and port
        self._opened_at_s: dict[tuple[int, int], float] = {}

    def listen(self, address: Address, port: int) -> None:
        try:
            sock = _bound_socket(address, port, both_families=True)
        except OSError as problem:
            raise OperationError(
                f"cannot answer UDP echo on {Target(address, port)}: {problem.strerror}; "
                "choose another address with --echo-listen"
            ) from problem
        channel = Channel(sock, _find_token, self.responder.answer)
        for version in (4, 6) if address == _ANY_ADDRESS[6] else (address.version,):
            self._listening[version, port] = channel

    def close(self) -> None:
        for channel in set(self._listening.values()):
            channel.close()

    @asynccontextmanager
    async def use(self, version: int, port: int | None) -> AsyncIterator[Channel]:
        """A channel that sends from this port, or from any."""
        with ExitStack() as stack:
            if port is None:
                yield self._open(stack, version, 0)
            else:
                yield self._listening.get((version, port)) or await self._take(stack, version, port)

    def _open(self, stack: ExitStack, version: int, port: int) -> Channel:
        def opener() -> socket.socket:
            sock = _bound_socket(_ANY_ADDRESS[version], port)
            self._opened_at_s[version, port] = time.monotonic()
            return sock

        key = (version, port) if port else None
        use = self._channels.use(opener, _find_token, key, self.responder.answer)
        return stack.enter_context(use)

    async def _take(self, stack: ExitStack, version: int, port: int) -> Channel:
        """Agents on one host take turns at a port, since another port would be another path.

        One whose probes overlap would never let go. So a probe first takes the place of the next
        in line, an abstract socket that all agents see, and keeps it until it has the port.
        """
        asked_s, is_next = time.monotonic(), False
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as place_in_line:
            while time.monotonic() < asked_s + _PORT_WAIT_S:
                # Once it is this agent's turn, all of its probes that were waiting go together.
                in_turn = self._opened_at_s.get((version, port), -math.inf) > asked_s
                try:
                    if not (is_next or in_turn):
                        place_in_line.bind(f"\0faultd/udp{version}/{port}")
                        is_next = True
                    return self._open(stack, version, port)
                except OSError as problem:
                    if problem.errno != errno.EADDRINUSE:
                        raise
                await asyncio.sleep(_POLL_S)
        raise AgentError(f"source port {port} is already in use by another program")
