"""A datagram socket that pairs each packet with its answer, timed by the kernel."""

import asyncio
import errno
import os
import socket
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from faultd.agent import linux
from faultd.protocol.targets import Address, read_address

# How a send or a connection fails when routing has no way, in words.
NO_ROUTE = {
    number: os.strerror(number)
    for number in (errno.ENETUNREACH, errno.EHOSTUNREACH, errno.ENETDOWN, errno.EHOSTDOWN)
} | {errno.EINVAL: "The route is a blackhole", errno.EACCES: "The route is prohibited"}

_RECEIVE_BUFFER_BYTES = 2**22  # the kernel grants no more than net.core.rmem_max
_MAX_PACKET_BYTES = 9216
_MAX_READS = 2000  # at one go, so that a flood leaves the loop time for other work
_SEND_TRIES = 4


class Packet(NamedTuple):
    token: bytes  # what its answer is known by
    payload: bytes
    address: Address
    port: int = 0
    dscp: int = 0
    ttl: int | None = None


class Answer(NamedTuple):
    rtt_ms: float
    payload: bytes = b""
    error: linux.IcmpError | None = None  # a router's or the target's, in place of a reply
    ttl: int | None = None  # with which a reply arrived
    is_guess: bool = False  # the error quoted too little to say which packet met it


class Datagram(NamedTuple):
    payload: bytes
    control: Sequence[linux.ControlMessage]
    peer: tuple[str, int]  # the other end; for an ICMP error, that of the packet which met it


class _Flight(NamedTuple):
    packet: Packet
    sent_unix_ns: int
    sent_steady_ns: int
    answer: asyncio.Future[Answer]


# Finds the token in a reply or, if the flag is set, in the packet that an ICMP error quotes.
TokenFinder = Callable[[bytes, bool], bytes]
# Takes what arrives and is neither an answer nor an ICMP error.
Listener = Callable[["Channel", Datagram], None]


class Channel:
    """The socket is not connected: Linux moves a connected one between equal-cost paths."""

    def __init__(
        self, sock: socket.socket, find_token: TokenFinder, listener: Listener | None
    ) -> None:
        self._socket, self._find_token, self._listener = sock, find_token, listener
        self._flights: dict[bytes, _Flight] = {}
        self._loop = asyncio.get_running_loop()
        sock.setblocking(False)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        linux.ask_for_arrival_times(sock)
        linux.ask_for_icmp_errors(sock)
        linux.ask_for_ttls(sock)
        linux.never_fragment(sock)
        self._loop.add_reader(sock.fileno(), self.read)

    def close(self) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close()

    @property
    def dropped(self) -> int:
        return linux.packets_dropped(self._socket)

    def source_towards(self, destination: Address) -> Address | None:
        """The address that its packets come from. Connecting a UDP socket sends nothing."""
        if not (bound := read_address(self._socket.getsockname()[0])).is_unspecified:
            return bound
        family = linux.family_of(destination)
        with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as sock:
            sock.connect((str(destination), 9))
            return read_address(sock.getsockname()[0])
        return None

    def reply(self, datagram: Datagram) -> None:
        """Raises OSError."""
        self._transmit(datagram)

    def _transmit(self, datagram: Datagram) -> tuple[int, int]:
        """When it left, by the system's clock and the steady one."""
        tries_left = _SEND_TRIES
        while True:
            steady_ns, unix_ns = time.monotonic_ns(), time.time_ns()
            try:
                self._socket.sendmsg([datagram.payload], datagram.control, 0, datagram.peer)
                return unix_ns, steady_ns
            except OSError:
                # A send also fails with the ICMP error of an earlier packet, if that is unread.
                if not (tries_left := tries_left - 1):
                    raise
                self._read_queue(socket.MSG_ERRQUEUE)

    def send(self, packet: Packet) -> asyncio.Future[Answer]:
        """Cancel the future to give the packet up. Raises OSError."""
        control = linux.header_fields(packet.address, packet.dscp, packet.ttl)
        if self._socket.proto == socket.IPPROTO_ICMPV6:
            linux.set_icmpv6_header_fields(self._socket, packet.dscp, packet.ttl)
            control = []
        is_mapped = self._socket.family != linux.family_of(packet.address)
        host = f"::ffff:{packet.address}" if is_mapped else str(packet.address)
        unix_ns, steady_ns = self._transmit(Datagram(packet.payload, control, (host, packet.port)))
        answer: asyncio.Future[Answer] = self._loop.create_future()
        self._flights[packet.token] = _Flight(packet, unix_ns, steady_ns, answer)
        answer.add_done_callback(lambda _: self._flights.pop(packet.token, None))
        return answer

    def read(self) -> None:
        """Take in what has arrived. The loop calls this, and so does whoever would give up."""
        self._read_queue(socket.MSG_ERRQUEUE)
        self._read_queue(0)

    def _read_queue(self, queue: int) -> None:
        for _ in range(_MAX_READS):
            try:
                payload, control, _, peer = self._socket.recvmsg(
                    _MAX_PACKET_BYTES, linux.CONTROL_BYTES, queue
                )
            except BlockingIOError:
                return
            except OSError:
                continue  # an ICMP error has just come, and waits in its queue
            datagram = Datagram(payload, control, peer)
            if error := linux.icmp_error(control):
                self._deliver(datagram, error)
            elif not queue and not self._deliver(datagram, None) and self._listener:
                self._listener(self, datagram)

    def _deliver(self, datagram: Datagram, error: linux.IcmpError | None) -> bool:
        """Whether it answered a packet."""
        payload, control, peer = datagram
        token = self._find_token(payload, error is not None)
        if token or not error:
            flights = [self._flights[token]] if token in self._flights else []
        else:
            # The router quoted no more than the headers. Only a trace's packets run out of TTL.
            flights = [f for f in self._flights.values() if f.packet.ttl or not error.ttl_ran_out]
        for packet, sent_unix_ns, sent_steady_ns, answer in flights:
            is_its_peer = packet.address == read_address(peer[0]) and packet.port in (0, peer[1])
            if is_its_peer and not answer.done():
                rtt_ns = time.monotonic_ns() - sent_steady_ns
                arrival_unix_ns = linux.arrival_unix_ns(control)
                # The kernel stamps with the system clock, which may have been stepped since.
                if arrival_unix_ns and 0 <= arrival_unix_ns - sent_unix_ns <= rtt_ns:
                    rtt_ns = arrival_unix_ns - sent_unix_ns
                ttl = linux.arrival_ttl(control)
                answer.set_result(Answer(rtt_ns / 1e6, payload, error, ttl, is_guess=not token))
                return True
        return False


class Channels:
    """Channels that are open for as long as some probe uses them."""

    def __init__(self) -> None:
        self._open: dict[Hashable, Channel] = {}
        self._users: Counter[Hashable] = Counter()

    @contextmanager
    def use(
        self,
        opener: Callable[[], socket.socket],
        find_token: TokenFinder,
        key: Hashable = None,
        listener: Listener | None = None,
    ) -> Iterator[Channel]:
        """Probes with the same key share a channel. Without one, a probe has its own."""
        key = object() if key is None else key
        if key not in self._open:
            self._open[key] = Channel(opener(), find_token, listener)
        self._users[key] += 1
        try:
            yield self._open[key]
        finally:
            self._users[key] -= 1
            if not self._users[key]:
                del self._users[key]
                self._open.pop(key).close()
