"""Socket options of Linux that Python does not name, as socket(7), ip(7) and ipv6(7) give them."""

import socket
import struct
from collections.abc import Sequence
from typing import NamedTuple

from faultd.protocol.targets import Address, read_address

ControlMessage = tuple[int, int, bytes]

CONTROL_BYTES = 512
_SO_TIMESTAMPNS, _SO_MEMINFO, _IPV6_AUTOFLOWLABEL = 35, 55, 70
_PMTUDISC_PROBE = 3
_MTU_DISCOVER = {
    socket.AF_INET: (socket.IPPROTO_IP, 10),
    socket.AF_INET6: (socket.IPPROTO_IPV6, 23),
}
_RECVTTL = {
    socket.AF_INET: (socket.IPPROTO_IP, 12),
    socket.AF_INET6: (socket.IPPROTO_IPV6, socket.IPV6_RECVHOPLIMIT),
}
_TTL = ((socket.IPPROTO_IP, socket.IP_TTL), (socket.IPPROTO_IPV6, socket.IPV6_HOPLIMIT))
_RECVERR = {socket.AF_INET: (socket.IPPROTO_IP, 11), socket.AF_INET6: (socket.IPPROTO_IPV6, 25)}
_PKTINFO = {
    socket.AF_INET: (socket.IPPROTO_IP, 8),
    socket.AF_INET6: (socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO),
}
_TCP_INFO_RTT = struct.Struct("68xI")  # struct tcp_info, as far as tcpi_rtt
# struct sock_extended_err (errno, origin, ICMP type), and the family of the sender that follows it
_EXTENDED_ERROR = struct.Struct("IBB10xH")
_TIME_EXCEEDED = {2: 11, 3: 3}  # by origin, which is 2 for ICMP and 3 for ICMPv6
_SENDER = {socket.AF_INET: slice(20, 24), socket.AF_INET6: slice(24, 40)}


class IcmpError(NamedTuple):
    sender: Address
    errno: int
    ttl_ran_out: bool


def family_of(address: Address) -> socket.AddressFamily:
    return socket.AF_INET if address.version == 4 else socket.AF_INET6


def _set(sock: socket.socket, option: dict[socket.AddressFamily, tuple[int, int]], to: int) -> None:
    """An IPv6 socket for UDP may carry IPv4 as well, for which it goes by IPv4's options."""
    sock.setsockopt(*option[sock.family], to)
    if sock.family == socket.AF_INET6 and sock.proto != socket.IPPROTO_ICMPV6:
        sock.setsockopt(*option[socket.AF_INET], to)


def never_fragment(sock: socket.socket) -> None:
    """Nor heed a smaller MTU that the path once reported, which would hide its repair."""
    _set(sock, _MTU_DISCOVER, _PMTUDISC_PROBE)
    if sock.family == socket.AF_INET6:
        sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_DONTFRAG, 1)


def ask_for_ttls(sock: socket.socket) -> None:
    _set(sock, _RECVTTL, 1)


def arrival_ttl(control: Sequence[ControlMessage]) -> int | None:
    ttls = (struct.unpack("i", data)[0] for level, kind, data in control if (level, kind) in _TTL)
    return next(ttls, None)


def ask_for_arrival_times(sock: socket.socket) -> None:
    sock.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)


def keep_stamping_arrivals() -> socket.socket:
    """A socket that receives nothing. While it is open, the kernel stamps every arrival.

    Linux starts a moment after the first socket asks, and stops when the last one closes. A packet
    that comes in that moment, as a probe's first reply may, gets the time at which it is read.
    """
    sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    ask_for_arrival_times(sock)
    return sock


def arrival_unix_ns(control: Sequence[ControlMessage]) -> int | None:
    """When the kernel got the packet, however long it then waited for this process."""
    for level, kind, data in control:
        if (level, kind) == (socket.SOL_SOCKET, _SO_TIMESTAMPNS):
            seconds, nanoseconds = struct.unpack("ll", data)
            return int(seconds * 10**9 + nanoseconds)
    return None


def ask_for_icmp_errors(sock: socket.socket) -> None:
    _set(sock, _RECVERR, 1)


def icmp_error(control: Sequence[ControlMessage]) -> IcmpError | None:
    for level, kind, data in control:
        if (level, kind) in _RECVERR.values():
            number, origin, icmp_type, family = _EXTENDED_ERROR.unpack_from(data)
            if origin in _TIME_EXCEEDED:
                sender = read_address(socket.inet_ntop(family, data[_SENDER[family]]))
                return IcmpError(sender, number, icmp_type == _TIME_EXCEEDED[origin])
    return None


def ask_for_destinations(sock: socket.socket) -> None:
    sock.setsockopt(*_PKTINFO[sock.family], 1)


def reply_from_destination(control: Sequence[ControlMessage]) -> list[ControlMessage]:
    """Makes a reply leave from the address that was asked, by whichever interface routes it."""
    for level, kind, data in control:
        if (level, kind) == _PKTINFO[socket.AF_INET]:
            return [(level, kind, bytes(4) + data[8:12] + bytes(4))]
        if (level, kind) == (socket.IPPROTO_IPV6, socket.IPV6_PKTINFO):
            return [(level, kind, data[:16] + bytes(4))]
    return []


def header_fields(destination: Address, dscp: int, ttl: int | None = None) -> list[ControlMessage]:
    """Sets them for one packet, since probes share sockets."""
    level, class_option, ttl_option = (
        (socket.IPPROTO_IP, socket.IP_TOS, socket.IP_TTL)
        if destination.version == 4
        else (socket.IPPROTO_IPV6, socket.IPV6_TCLASS, socket.IPV6_HOPLIMIT)
    )
    values = ((class_option, dscp << 2), (ttl_option, ttl))
    return [(level, option, struct.pack("i", value)) for option, value in values if value]


def set_icmpv6_header_fields(sock: socket.socket, dscp: int, ttl: int | None) -> None:
    """For the socket's next packets. Before Linux 5.18, a ping socket ignores a packet's own."""
    sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_TCLASS, dscp << 2)
    sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_UNICAST_HOPS, ttl or -1)  # -1 is the route's


def send_no_flow_label(sock: socket.socket) -> None:
    """Routers hash the label when they choose a path, and the kernel's changes at each boot."""
    sock.setsockopt(socket.IPPROTO_IPV6, _IPV6_AUTOFLOWLABEL, 0)


def packets_dropped(sock: socket.socket) -> int:
    """How many packets have found the socket's buffer full."""
    counters = sock.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, 36)
    return int(struct.unpack("9I", counters)[8])


def handshake_ms(sock: socket.socket) -> float:
    """The kernel's own measure of a new connection's round trip."""
    info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO_RTT.size)
    return float(_TCP_INFO_RTT.unpack(info)[0] / 1000)
