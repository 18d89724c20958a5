"""The order and pace of a trace's packets, on paths that the lab's routers cannot play."""

import asyncio
import errno
import socket
import sys
from collections import Counter
from ipaddress import ip_address

import pytest

from faultd.agent import linux
from faultd.agent.channel import Answer, Channel
from faultd.agent.linux import IcmpError
from faultd.protocol.traces import MAX_HOPS

TARGET = "127.0.0.1"


@pytest.fixture
def path(monkeypatch):
    """Takes each router's delay in seconds, None if it is silent. Gives the TTLs that were sent."""

    def lay(delays_s, *, arrives=True, quotes_little=False, ignores_first=(), refusal=None):
        sent, flights = [], []

        def answer(ttl, flight):
            if quotes_little:  # the channel then takes the oldest that is unanswered
                flight = next((each for each in flights if not each.done()), flight)
            error = IcmpError(ip_address(f"127.0.1.{ttl}"), errno.EHOSTUNREACH, True)
            if not flight.done():
                flight.set_result(Answer(1, error=error, is_guess=quotes_little))

        def send(_channel, packet):
            loop, ttl = asyncio.get_running_loop(), packet.ttl
            flights.append(flight := loop.create_future())
            if ttl > len(delays_s):
                if arrives:
                    flight.set_result(Answer(1, error=refusal))
            elif delays_s[ttl - 1] is not None and (ttl in sent or ttl not in ignores_first):
                loop.call_later(delays_s[ttl - 1], answer, ttl, flight)
            sent.append(ttl)
            return flight

        monkeypatch.setattr(Channel, "send", send)
        return sent

    return lay


async def hops_of(prober, **params):
    trace = await prober().trace(TARGET, protocol="udp", **params)
    return [hop and ("target" if str(hop) == TARGET else hop.packed[3]) for hop in trace.hops]


async def test_a_healthy_path_costs_one_packet_a_hop(prober, path):
    sent = path([0, 0, 0])
    assert (await hops_of(prober), sent) == ([1, 2, 3, "target"], [1, 2, 3, 4])


async def test_silent_hops_are_waited_for_together(prober, path):
    sent = path([0, None], arrives=False)
    assert await hops_of(prober) == [1]
    assert (sent[:3], Counter(sent)) == ([1, 2, 3], {1: 1, 2: 3, 3: 3, 4: 3, 5: 3})


async def test_a_late_answer_and_a_second_try_count_for_their_own_hops(prober, path):
    path([0, 0.2, 0, 0], ignores_first=[3])
    assert await hops_of(prober) == [1, 2, 3, 4, "target"]


async def test_routers_that_quote_too_little_are_asked_one_at_a_time(prober, path):
    path([0, None, 0], quotes_little=True)
    assert await hops_of(prober, timeout_s=0.3) == [1, None, 3, "target"]


async def test_a_loop_ends_at_the_limit(prober, path):
    path([0] * 255)
    assert len(await hops_of(prober)) == MAX_HOPS


@pytest.mark.parametrize(("router", "hops"), [(2, [1, 2]), (3, [1, 2, 3])])
async def test_a_router_that_finds_no_way_on_is_one_hop_and_no_loop(prober, path, router, hops):
    path([0, 0], refusal=IcmpError(ip_address(f"127.0.1.{router}"), errno.EHOSTUNREACH, False))
    assert await hops_of(prober) == hops


async def test_icmpv6_has_its_hop_limit_and_dscp_where_linux_ignores_a_packets_own(
    prober, monkeypatch
):
    monkeypatch.setattr(linux, "header_fields", lambda *_: [])  # as before Linux 5.18
    try:
        wire = socket.socket(socket.AF_INET6, socket.SOCK_RAW, socket.IPPROTO_ICMPV6)
    except PermissionError:
        pytest.skip("reading ICMPv6 on loopback needs CAP_NET_RAW")

    def next_request():
        while True:
            payload, control, _, _ = wire.recvmsg(2048, 256)
            fields = {kind: int.from_bytes(data, sys.byteorder) for _, kind, data in control}
            if payload[0] == 128:
                return fields[socket.IPV6_HOPLIMIT], fields[socket.IPV6_TCLASS] >> 2

    with wire:
        wire.bind(("::1", 0))
        wire.settimeout(20)
        for option in socket.IPV6_RECVHOPLIMIT, socket.IPV6_RECVTCLASS:
            wire.setsockopt(socket.IPPROTO_IPV6, option, 1)
        agent = prober()
        await agent.trace("::1", dscp=46, timeout_s=20)
        await agent("icmp", "::1", count=1, timeout_s=20)
        assert next_request() == (1, 46)
        while (last := next_request())[1]:
            pass
        assert last[0] >= 64
