import asyncio
import socket
from contextlib import closing
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultd.agent.allow_list import AllowList, read_rule
from faultd.agent.echo import Echo, Responder, read_echo, write_echo
from faultd.errors import OperationError
from tests.support.processes import free_port


def responder(host, port):
    peers = AllowList(map(read_rule, ["127.0.0.1", "::1"]))
    return closing(Responder(ip_address(host), port, peers))


def echoing(held_ns=0, skip=()):
    seen = []

    def reply(payload):
        seen.append(payload)
        echo = read_echo(payload)._replace(is_reply=True, held_ns=held_ns)
        return None if len(seen) in skip else write_echo(echo, len(payload))

    return reply


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
async def test_agents_answer_each_other(prober, host):
    with responder(host, port := free_port()):
        result = await prober()("udp", host, port=port, size_bytes=1200, dscp=46, timeout_s=20)
    assert (result.sent, result.received) == (3, 3)


async def test_only_a_peers_requests_are_answered_and_with_no_more_bytes():
    request, port = write_echo(Echo(False, 0, b"12345678"), 100), free_port()
    with (
        responder("127.0.0.1", port),
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as peer,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as stranger,
    ):
        for sock, host in ((peer, "127.0.0.1"), (stranger, "127.0.0.2")):
            sock.bind((host, 0))
            sock.connect(("127.0.0.1", port))
            sock.setblocking(False)
        stranger.send(request)
        a_reply = write_echo(Echo(True, 0, b"00000000"), 50)
        for payload in (b"", b"hello" * 10, request[:20], a_reply, request):
            peer.send(payload)
        first_answer = await asyncio.get_running_loop().sock_recv(peer, 2000)
        assert (len(first_answer), read_echo(first_answer).token) == (100, b"12345678")
        with pytest.raises(BlockingIOError):
            stranger.recv(2000)


async def test_probes_share_a_fixed_source_port(prober, udp_server):
    servers, probe = [await udp_server(echoing()) for _ in range(3)], prober()
    params = {"source_port": free_port(), "timeout_s": 20}
    results = await asyncio.gather(
        probe("udp", "127.0.0.1", port=free_port(), **params),  # its refusals harm no other
        *(probe("udp", "127.0.0.1", port=server.port, **params) for server in servers),
    )
    assert [result.received for result in results] == [None, 3, 3, 3]
    assert {sender[1] for server in servers for _, sender in server.got} == {params["source_port"]}


async def test_lost_packets_are_counted_without_waiting_out_the_timeout(prober, udp_server):
    server = await udp_server(echoing(skip=(2, 5)))
    async with asyncio.timeout(25):
        result = await prober()("udp", "127.0.0.1", 5, port=server.port, timeout_s=30)
    assert (result.sent, result.received, result.error) == (5, 3, None)


async def test_a_peer_cannot_make_the_time_negative(prober, udp_server):
    server = await udp_server(echoing(held_ns=2**63))
    assert (await prober()("udp", "127.0.0.1", port=server.port, timeout_s=20)).rtt_ms > 0


async def test_silence_after_a_refusal_is_still_the_peers_absence(prober):
    probe, port = prober(), free_port()
    assert "no agent answers" in (await probe("udp", "127.0.0.1", port=port)).error
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", port))
        assert (await probe("udp", "127.0.0.1", port=port, timeout_s=0.05)).error
        assert (await prober()("udp", "127.0.0.1", port=port, timeout_s=0.05)).received == 0
    with responder("127.0.0.1", port):
        assert (await probe("udp", "127.0.0.1", port=port, timeout_s=20)).received == 3


async def test_a_port_in_use_is_the_agents_own_trouble(prober, udp_server):
    server = await udp_server()
    result = await prober()("udp", "127.0.0.1", port=server.port, source_port=server.port)
    assert "already in use" in result.error
    with pytest.raises(OperationError, match="--echo-listen"):
        responder("127.0.0.1", server.port)


@given(st.binary(max_size=40))
def test_any_bytes_are_a_packet_or_nothing(rest):
    echo = read_echo(b"fltd\x01" + rest)
    assert echo is None if len(rest) < 19 else read_echo(write_echo(echo, 0)) == echo
