import socket
from functools import partial
from ipaddress import ip_address

import pytest

from faultd.agent.channel import Channels, Packet
from faultd.agent.outcomes import AgentError
from faultd.agent.packet_train import send_train
from faultd.agent.probers.icmp import IcmpParams, echo_request
from tests.support.processes import free_port

LOOPBACK = ip_address("127.0.0.1")
udp_socket = partial(socket.socket, socket.AF_INET, socket.SOCK_DGRAM)


async def test_an_error_that_quotes_only_headers_finds_its_packet():
    with Channels().use(udp_socket, lambda *_: b"") as channel:
        train = await send_train(channel, [Packet(b"t", b"t", LOOPBACK, free_port())], 20)
    assert train.detail == "Connection refused, says 127.0.0.1"


async def test_a_reply_from_another_port_is_no_answer(udp_server):
    with udp_socket() as impostor, Channels().use(udp_socket, lambda data, _: data) as channel:
        server = await udp_server(lambda data: impostor.sendto(data, server.got[0][1]) and None)
        train = await send_train(channel, [Packet(b"t", b"t", LOOPBACK, server.port)], 0.2)
    assert train.replies == [None]


async def test_a_reply_that_found_the_buffer_full_is_not_loss(udp_server):
    with udp_socket() as noisy, Channels().use(udp_socket, lambda data, _: data) as channel:

        def fill_the_buffer_first(data):
            for _ in range(20_000):
                noisy.sendto(b"x", server.got[0][1])
            return data

        server = await udp_server(fill_the_buffer_first)
        with pytest.raises(AgentError, match="overflowed"):
            await send_train(channel, [Packet(b"t", b"t", LOOPBACK, server.port)], 0.5)


def test_pings_differ_in_id_and_sequence_number_but_not_in_checksum():
    payloads = [echo_request(LOOPBACK, IcmpParams(), 7 * n, n).payload for n in range(1, 21)]
    assert {(len(payload), payload[2:4]) for payload in payloads} == {(64, b"\xf7\xff")}
    assert payloads[2][4:8] == bytes([0, 21, 0, 3])
