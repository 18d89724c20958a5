"""ICMP echo, through a ping socket or, with CAP_NET_RAW, a raw one."""

import secrets
import socket
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Annotated

from pydantic import Field

from faultd.agent.channel import Channel, Channels, Packet
from faultd.agent.job import Dscp, Job, Params
from faultd.agent.linux import family_of
from faultd.agent.outcomes import AgentError, measured
from faultd.agent.packet_train import send_train
from faultd.protocol.results import Result
from faultd.protocol.targets import Address, Target

HOW_TO_PERMIT = (
    "this user may not send ICMP; as root, run "
    '`sysctl -w net.ipv4.ping_group_range="0 2147483647"` and keep that in /etc/sysctl.d, '
    "or give the agent CAP_NET_RAW"
)

_PROTOCOL = {4: socket.IPPROTO_ICMP, 6: socket.IPPROTO_ICMPV6}
_REQUEST_TYPE = {4: b"\x08", 6: b"\x80"}
_REPLY_TYPES = (b"\x00", b"\x81")
_TOKEN = slice(8, 16)


class IcmpParams(Params):
    dscp: Dscp = 0
    size_bytes: Annotated[int, Field(ge=24, le=8972)] = 56  # of data, as ping's -s


def _checksum(data: bytes) -> bytes:
    """RFC 1071. The kernel fills it in, except for IPv4 on a raw socket."""
    padded = data + bytes(len(data) % 2)
    total = sum(struct.unpack(f"!{len(padded) // 2}H", padded))
    return (-total % 0xFFFF).to_bytes(2)


def new_echo_id() -> int:
    """Firewalls tell one run of pings from another by it. A ping socket puts in its own."""
    return 1 + secrets.randbelow(0xFFFF)


def echo_request(address: Address, params: IcmpParams, echo_id: int, sequence: int) -> Packet:
    token = secrets.token_bytes(_TOKEN.stop - _TOKEN.start)
    varying = struct.pack("!HH", echo_id, sequence) + token
    # Some routers hash the checksum when they choose a path, and a trace must stay on one. With
    # their complement beside them, these bytes leave it alone.
    complement = bytes(255 - byte for byte in varying)
    type_and_code = _REQUEST_TYPE[address.version] + b"\0"
    rest = (varying + complement).ljust(4 + params.size_bytes, b"\0")
    payload = type_and_code + _checksum(type_and_code + rest) + rest
    return Packet(token, payload, address, 0, params.dscp)


def _find_token(message: bytes, is_quote: bool) -> bytes:
    return message[_TOKEN] if is_quote or message.startswith(_REPLY_TYPES) else b""


def _find_token_behind_ip_header(packet: bytes, is_quote: bool) -> bytes:
    return _find_token(packet if is_quote else packet[4 * (packet[0] & 0x0F) :], is_quote)


@contextmanager
def icmp_channel(channels: Channels, address: Address) -> Iterator[Channel]:
    """A raw socket hears every reply to this host, so all probes share one."""
    family, protocol = family_of(address), _PROTOCOL[address.version]
    with ExitStack() as stack:
        try:
            opener = partial(socket.socket, family, socket.SOCK_DGRAM, protocol)
            channel = stack.enter_context(channels.use(opener, _find_token))
        except PermissionError:
            opener = partial(socket.socket, family, socket.SOCK_RAW, protocol)
            finder = _find_token_behind_ip_header if address.version == 4 else _find_token
            try:
                channel = stack.enter_context(channels.use(opener, finder, key=protocol))
            except PermissionError:
                raise AgentError(HOW_TO_PERMIT) from None
        yield channel


async def probe(job: Job) -> Result:
    params, count = job.params(IcmpParams), job.request.count
    address = await job.clear(Target(job.target().host), params, count)
    with icmp_channel(job.resources.channels, address) as channel:
        echo_id = new_echo_id()
        packets = [echo_request(address, params, echo_id, n) for n in range(1, count + 1)]
        train = await send_train(channel, packets, params.timeout_s)
    return measured(job.request.probe, train.rtts_ms, train.detail, train.ttl)
