import asyncio
import socket
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultd.agent import echo_ports
from faultd.agent.allow_list import AllowList, read_rule
from faultd.agent.channel import Datagram
from faultd.agent.echo import Echo, Purpose, read_echo, token_of, write_echo
from faultd.agent.responder import Responder, Tallies
from faultd.errors import OperationError
from tests.support.processes import free_port

PATIENT = {"timeout_s": 20}
# The header as agents that do not count read and write it.
UNCOUNTED = struct.Struct("!4sB?Bx8sQ")


@pytest.fixture
def listening(prober):
    """Starts an agent that answers echo, and gives it with its port."""

    def start(host="127.0.0.1"):
        port = free_port()
        return prober(echo_listen=f"[{host}]:{port}"), port

    return start


@pytest.fixture
async def wire(listening):
    """Gives a port that leads to an agent. Packets are numbered from 1 as they set out."""
    transports, (_, port) = [], listening()

    async def start(lost_out=(), lost_back=(), doubled=()):
        senders = {}  # with the number, by token

        class Wire(asyncio.DatagramProtocol):
            def datagram_received(self, payload, sender):
                echo = read_echo(payload)
                number, origin = senders.setdefault(echo.token, (len(senders) + 1, sender))
                if number not in (lost_back if echo.is_reply else lost_out):
                    for _ in range(1 + (number in doubled)):
                        transport.sendto(payload, origin if echo.is_reply else ("127.0.0.1", port))

        loop = asyncio.get_running_loop()
        transport, _ = await loop.create_datagram_endpoint(Wire, ("127.0.0.1", 0))
        transports.append(transport)
        return transport.get_extra_info("sockname")[1]

    yield start
    for transport in transports:
        transport.close()


def echoing(held_ns=0, skip=()):
    seen = []

    def reply(payload):
        seen.append(payload)
        echo = read_echo(payload)._replace(is_reply=True, elapsed_ns=held_ns, purpose=0)
        return None if len(seen) in skip else write_echo(echo, len(payload))

    return reply


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
async def test_agents_answer_each_other(prober, listening, host):
    _, port = listening(host)
    result = await prober()("udp", host, port=port, size_bytes=1200, dscp=46, **PATIENT)
    assert (result.sent, result.received, result.delivered) == (3, 3, 3)
    setting = "ipv6/conf/lo/hop_limit" if ":" in host else "ipv4/ip_default_ttl"
    assert result.ttl == default_ttl(setting)


def default_ttl(setting):
    return int(Path("/proc/sys/net", setting).read_text())


@pytest.mark.parametrize(
    ("trouble", "received", "delivered"),
    [
        ({"lost_out": [2]}, 4, 4),
        ({"lost_back": [2]}, 4, 5),
        ({"lost_out": [5]}, 4, 4),
        ({"lost_back": [4, 5]}, 3, 5),
        ({"lost_out": [4], "lost_back": [5, 6, 7]}, 3, 4),
        ({"lost_out": range(6)}, 0, 0),
        ({"lost_back": range(6)}, 0, 5),
        ({"lost_out": [1], "doubled": [2, 3]}, 4, 4),
        ({"lost_back": range(5, 99)}, 4, None),
        ({"lost_out": range(99)}, 0, None),
    ],
)
async def test_delivered_splits_loss_into_out_and_back(prober, wire, trouble, received, delivered):
    result = await prober()("udp", "127.0.0.1", 5, port=await wire(**trouble), size_bytes=24)
    assert (result.sent, result.received, result.delivered) == (5, received, delivered)


def test_a_train_that_may_have_been_missed_or_forgotten_has_no_tally():
    def ask(train, purpose, now_s, age_s=0):
        echo = Echo(False, 0, token_of(train * 6, 0), int(age_s * 1e9), purpose)
        return tallies.count(echo, now_s)

    tallies = Tallies(now_s=100, max_trains=1)
    assert ask(b"a", Purpose.TALLY, 101, age_s=2) is None  # it began before the responder did
    assert ask(b"a", Purpose.TALLY, 103, age_s=2) == 0
    assert ask(b"b", Purpose.COUNTED, 104) == ask(b"c", Purpose.COUNTED, 105) == 1
    assert ask(b"b", Purpose.TALLY, 106, age_s=2.1) is None
    assert ask(b"c", Purpose.TALLY, 106, age_s=1.1) == 1


async def test_a_peer_that_does_not_count_is_probed_without_delivered(prober, udp_server):
    def reply(payload):
        magic, version, is_reply, dscp, token, _ = UNCOUNTED.unpack_from(payload)
        assert (magic, version, is_reply) == (b"fltd", 1, False)
        if len(server.got) not in (5, 6, 7):
            return UNCOUNTED.pack(magic, 1, True, dscp, token, 1000).ljust(len(payload), b"\0")
        return None

    server = await udp_server(reply)
    for count, received in ((3, 3), (2, 1), (2, 0)):
        result = await prober()("udp", "127.0.0.1", count, port=server.port)
        assert (result.received, result.delivered, result.error) == (received, None, None)


async def test_a_peer_that_does_not_count_is_answered_as_it_expects(listening):
    _, port = listening()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as peer:
        peer.connect(("127.0.0.1", port))
        peer.setblocking(False)
        peer.send(UNCOUNTED.pack(b"fltd", 1, False, 46, b"12345678", 0))
        reply = await asyncio.get_running_loop().sock_recv(peer, 2000)
    *fields, held_ns = UNCOUNTED.unpack(reply)
    assert (fields, held_ns < 60e9) == ([b"fltd", 1, True, 46, b"12345678"], True)


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
async def test_the_way_back_is_traced_from_the_echo_port_whether_or_not_the_flow_runs(
    prober, listening, host
):
    (peer, port), flow_port = listening(host), free_port()
    way_back = {"protocol": "udp", "source_port": port, "port": flow_port} | PATIENT
    idle = await peer.trace(host, **way_back)
    assert (idle.error, idle.reached, idle.echoed) == (None, True, False)

    running = asyncio.create_task(prober()("udp", host, 20, port=port, source_port=flow_port))
    await asyncio.sleep(0.01)
    busy = await peer.trace(host, **way_back)
    assert (busy.reached, busy.echoed, (await running).delivered) == (True, True, 20)


async def test_two_busy_agents_on_one_host_take_turns_at_a_source_port(prober, listening):
    (_, port), source_port = listening(), free_port()
    busy, other = prober(), prober()

    async def probe(agent, after_s):
        await asyncio.sleep(after_s)
        result = await agent("udp", "127.0.0.1", 10, port=port, source_port=source_port, **PATIENT)
        return result.received, agent

    overlapping = [probe(busy, 0.05 * n) for n in range(30)]
    ends = [await each for each in asyncio.as_completed([*overlapping, probe(other, 0.2)])]
    assert {received for received, _ in ends} == {10}
    assert ends[-1][1] is busy  # the other did not have to wait until it was idle


async def test_only_a_peers_requests_are_answered_and_with_no_more_bytes(listening):
    request, (_, port) = write_echo(Echo(False, 0, b"12345678"), 100), listening()
    with (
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
    prober(echo_listen=f"127.0.0.1:{port}")
    assert (await probe("udp", "127.0.0.1", port=port, timeout_s=20)).received == 3


async def test_a_port_in_use_is_the_agents_own_trouble(prober, udp_server, monkeypatch):
    monkeypatch.setattr(echo_ports, "_PORT_WAIT_S", 0.1)
    server = await udp_server()
    result = await prober()("udp", "127.0.0.1", port=server.port, source_port=server.port)
    assert "already in use" in result.error
    with pytest.raises(OperationError, match="--echo-listen"):
        prober(echo_listen=f"127.0.0.1:{server.port}")


@given(st.binary(max_size=40))
def test_any_bytes_are_a_packet_or_nothing(rest):
    echo = read_echo(b"fltd\x01" + rest)
    assert echo is None if len(rest) < 19 else read_echo(write_echo(echo, 0)) == echo


@given(st.lists(st.tuples(st.integers(0, 3), st.binary(min_size=16, max_size=40)), max_size=5))
def test_any_request_gets_one_reply_of_its_own_size(requests):
    replies, responder = [], Responder(AllowList([read_rule("127.0.0.1")]))
    channel = SimpleNamespace(reply=replies.append)
    payloads = [b"fltd\x01\0\0" + bytes([purpose]) + rest for purpose, rest in requests]
    for payload in payloads:
        responder.answer(channel, Datagram(payload, [], ("127.0.0.1", 1)))
    assert [len(reply.payload) for reply in replies] == list(map(len, payloads))
    assert all(read_echo(reply.payload).delivered <= len(payloads) for reply in replies)
