"""A datagram socket that pairs each packet with its answer, timed by the kernel."""

import asyncio
import errno
import socket
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from faultd.agent import linux
from faultd.protocol.targets import Address, read_address

NO_ROUTE = (errno.ENETUNREACH, errno.EHOSTUNREACH, errno.ENETDOWN, errno.EHOSTDOWN)

_RECEIVE_BUFFER_BYTES = 2**21  # the kernel grants no more than net.core.rmem_max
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


class _Flight(NamedTuple):
    packet: Packet
    sent_unix_ns: int
    sent_steady_ns: int
    answer: asyncio.Future[Answer]


# Finds the token in a reply or, if the flag is set, in the packet that an ICMP error quotes.
TokenFinder = Callable[[bytes, bool], bytes]


class Channel:
    """The socket is not connected: Linux moves a connected one between equal-cost paths."""

    def __init__(self, sock: socket.socket, find_token: TokenFinder) -> None:
        self._socket, self._find_token = sock, find_token
        self._flights: dict[bytes, _Flight] = {}
        self._loop = asyncio.get_running_loop()
        sock.setblocking(False)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        linux.ask_for_arrival_times(sock)
        linux.ask_for_icmp_errors(sock)
        self._loop.add_reader(sock.fileno(), self.read)

    def close(self) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close()

    @property
    def dropped(self) -> int:
        return linux.packets_dropped(self._socket)

    def send(self, packet: Packet) -> asyncio.Future[Answer]:
        """Cancel the future to give the packet up. Raises OSError."""
        control = linux.header_fields(packet.address, packet.dscp, packet.ttl)
        destination = (str(packet.address), packet.port)
        for tries_left in reversed(range(_SEND_TRIES)):
            steady_ns, unix_ns = time.monotonic_ns(), time.time_ns()
            try:
                self._socket.sendmsg([packet.payload], control, 0, destination)
                break
            except OSError:
                # A send also fails with the ICMP error of an earlier packet, if that is unread.
                if not tries_left:
                    raise
                self.read()
        answer: asyncio.Future[Answer] = self._loop.create_future()
        self._flights[packet.token] = _Flight(packet, unix_ns, steady_ns, answer)
        answer.add_done_callback(lambda _: self._flights.pop(packet.token, None))
        return answer

    def read(self) -> None:
        """Take in what has arrived. The loop calls this, and so does whoever would give up."""
        for queue in (socket.MSG_ERRQUEUE, 0):
            for _ in range(_MAX_READS):
                try:
                    payload, control, _, peer = self._socket.recvmsg(
                        _MAX_PACKET_BYTES, linux.CONTROL_BYTES, queue
                    )
                except BlockingIOError:
                    break
                except OSError:
                    continue  # an ICMP error has just come, and waits in its queue
                error = linux.icmp_error(control)
                if error or not queue:
                    self._deliver(payload, peer, error, linux.arrival_unix_ns(control))

    def _deliver(
        self,
        payload: bytes,
        peer: tuple[str, int],
        error: linux.IcmpError | None,
        arrival_unix_ns: int | None,
    ) -> None:
        """The peer is a reply's source, or the destination of the packet that met an error."""
        token = self._find_token(payload, error is not None)
        address = read_address(peer[0])
        if token or not error:
            flights = [self._flights[token]] if token in self._flights else []
        else:
            # The router quoted no more than the headers. Only a trace's packets run out of TTL.
            flights = [f for f in self._flights.values() if f.packet.ttl or not error.ttl_ran_out]
        for packet, sent_unix_ns, sent_steady_ns, answer in flights:
            if packet.address == address and packet.port in (0, peer[1]) and not answer.done():
                rtt_ns = time.monotonic_ns() - sent_steady_ns
                # The kernel stamps with the system clock, which may have been stepped since.
                if arrival_unix_ns and 0 <= arrival_unix_ns - sent_unix_ns <= rtt_ns:
                    rtt_ns = arrival_unix_ns - sent_unix_ns
                answer.set_result(Answer(rtt_ns / 1e6, payload, error))
                return


class Channels:
    """Channels that are open for as long as some probe uses them."""

    def __init__(self) -> None:
        self._open: dict[Hashable, Channel] = {}
        self._users: Counter[Hashable] = Counter()

    @contextmanager
    def use(
        self, opener: Callable[[], socket.socket], find_token: TokenFinder, key: Hashable = None
    ) -> Iterator[Channel]:
        """Probes with the same key share a channel. Without one, a probe has its own."""
        key = object() if key is None else key
        if key not in self._open:
            self._open[key] = Channel(opener(), find_token)
        self._users[key] += 1
        try:
            yield self._open[key]
        finally:
            self._users[key] -= 1
            if not self._users[key]:
                del self._users[key]
                self._open.pop(key).close()


def source_address(destination: Address) -> Address | None:
    """The address that this host sends from. Connecting a UDP socket sends nothing."""
    with suppress(OSError), socket.socket(linux.family_of(destination), socket.SOCK_DGRAM) as sock:
        sock.connect((str(destination), 9))
        return read_address(sock.getsockname()[0])
    return None
