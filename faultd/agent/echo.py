"""UDP echo between agents: the packet, and the responder."""

import asyncio
import contextlib
import socket
import struct
import time
from typing import NamedTuple

from faultd.agent import linux
from faultd.agent.allow_list import AllowList
from faultd.agent.budget import Budget
from faultd.errors import OperationError
from faultd.protocol.targets import Address, Target, read_address

TOKEN_BYTES = 8

_MAGIC, _VERSION = b"fltd", 1
# Magic, version, whether it is a reply, DSCP, token, and the nanoseconds that it was held.
_HEADER = struct.Struct(f"!4sB?Bx{TOKEN_BYTES}sQ")
HEADER_BYTES = _HEADER.size
_MAX_PACKET_BYTES = 9216
_MAX_READS = 200  # at one go, so that a flood leaves the loop time for probes
_RECEIVE_BUFFER_BYTES = 2**22
_MAX_REPLIES_PER_S = 10_000


class Echo(NamedTuple):
    is_reply: bool
    dscp: int  # for the reply, so that both directions are in one class
    token: bytes
    held_ns: int = 0  # the responder's own delay, which is not the network's


def write_echo(echo: Echo, size_bytes: int) -> bytes:
    return _HEADER.pack(_MAGIC, _VERSION, *echo).ljust(size_bytes, b"\0")


def read_echo(payload: bytes) -> Echo | None:
    if len(payload) < HEADER_BYTES:
        return None
    magic, version, is_reply, dscp, token, held_ns = _HEADER.unpack_from(payload)
    if (magic, version) != (_MAGIC, _VERSION):
        return None
    return Echo(is_reply, dscp % 64, token, held_ns)


class Responder:
    """Answers only its peers, only requests, and with as many bytes as it got."""

    def __init__(self, address: Address, port: int, peers: AllowList) -> None:
        self.peers, self._budget = peers, Budget(_MAX_REPLIES_PER_S)
        self._socket = sock = socket.socket(linux.family_of(address), socket.SOCK_DGRAM)
        sock.setblocking(False)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        if address.version == 6:
            sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            linux.send_no_flow_label(sock)
        linux.ask_for_arrival_times(sock)
        linux.ask_for_destinations(sock)
        try:
            sock.bind((str(address), port))
        except OSError as problem:
            sock.close()
            raise OperationError(
                f"cannot answer UDP echo on {Target(address, port)}: {problem.strerror}; "
                "choose another address with --echo-listen"
            ) from problem
        asyncio.get_running_loop().add_reader(sock.fileno(), self._answer_all)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._socket.fileno())
        self._socket.close()

    def _answer_all(self) -> None:
        # Either nothing is left to read, or a reply has no route, which its prober will see.
        with contextlib.suppress(OSError):
            for _ in range(_MAX_READS):
                self._answer_one()

    def _answer_one(self) -> None:
        payload, control, _, sender = self._socket.recvmsg(_MAX_PACKET_BYTES, linux.CONTROL_BYTES)
        echo, peer = read_echo(payload), read_address(sender[0])
        if echo is None or echo.is_reply or not self.peers.allows(Target(peer)):
            return
        if self._budget.take(1, time.monotonic()) is None:
            return
        fields = linux.reply_from_destination(control) + linux.header_fields(peer, echo.dscp)
        arrival_unix_ns = linux.arrival_unix_ns(control)
        held_ns = max(0, time.time_ns() - arrival_unix_ns) if arrival_unix_ns else 0
        reply = write_echo(Echo(True, echo.dscp, echo.token, held_ns), len(payload))
        self._socket.sendmsg([reply], fields, 0, sender)
