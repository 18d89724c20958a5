"""Whoever can publish a request must not be able to scan with it."""

import asyncio
import json
import socket
from ipaddress import IPv4Address

import pytest
from aiohttp import web

from faultd.agent.allow_list import AllowList, read_rule
from faultd.agent.budget import Budget
from faultd.agent.configuration import load_configuration
from faultd.agent.settings import AgentSettings
from faultd.protocol.requests import Request
from faultd.protocol.targets import read_target


@pytest.mark.parametrize(
    ("rule", "target", "allowed"),
    [
        ("127.0.0.0/30", "127.0.0.3:22", True),
        ("127.0.0.0/30", "127.0.0.4", False),
        ("127.0.0.1:443", "https://127.0.0.1/", True),
        ("127.0.0.1:443", "127.0.0.1", True),
        ("127.0.0.1:443", "127.0.0.1:22", False),
        ("127.0.0.1", "::ffff:127.0.0.1", True),
        ("::/64", "::ffff:127.0.0.1", False),
        ("[::1/128]:53", "[::1]:53", True),
        ("[::1/128]:53", "[::1]:54", False),
        ("Shop.Test.", "SHOP.test", True),
        ("shop.test", "www.shop.test", False),
        ("*.shop.test", "a.b.shop.test", True),
        ("*.shop.test", "shop.test", False),
        ("*.shop.test", "workshop.test", False),
        ("bücher.test", "xn--bcher-kva.test", True),
        ("127.0.0.1", "http://127.0.0.1@127.0.0.2/", False),
        ("0.0.0.0", "0.0.0.0", False),  # which Linux takes for loopback
    ],
)
def test_rules(rule, target, allowed):
    assert AllowList([read_rule(rule)]).allows(read_target(target)) is allowed


@pytest.mark.parametrize("rule", ["127.0.0.1/8", "*", "*.", "127.1", "a.test:0", "http://a.test"])
def test_a_rule_that_could_mean_two_things_is_refused(rule):
    with pytest.raises(ValueError, match=r"."):
        read_rule(rule)


def test_an_allowed_name_may_have_any_public_address():
    class Public(IPv4Address):
        is_global = True

    allowed = AllowList([read_rule("shop.test")])
    assert allowed.allows_resolved(Public("127.0.0.2"), 443)
    assert not allowed.allows_resolved(IPv4Address("127.0.0.2"), 443)


@pytest.mark.parametrize(
    "host", ["127.0.0.2", "[::ffff:127.0.0.2]", "127.2", "0x7f000002", "b.test"]
)
async def test_a_refused_target_gets_no_packet_and_no_look_up(prober, udp_server, names, host):
    names["b.test"] = ["127.0.0.2"]
    server, probe = await udp_server(host="127.0.0.2"), prober()
    with socket.create_server(("127.0.0.2", server.port)) as listener:
        for kind in ("icmp", "tcp", "udp", "dns", "http", "https"):
            result = await probe(kind, f"{host}:{server.port}")
            assert result.error.startswith(("refused: ", "target: ")), kind
            assert (result.ok, result.sent) == (None, None)
        flow = Request("r", "p", 1, "trace", f"{host}:{server.port}", {"protocol": "udp"})
        assert (await probe.runner.trace(flow)).error
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert server.got == names.asked == []


async def test_a_name_is_resolved_and_checked_each_time(prober, udp_server, names):
    server, probe = await udp_server(host="127.0.0.2"), prober("a.test,127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        names["a.test"] = ["127.0.0.1"]
        assert (await probe("tcp", "a.test", port=listener.getsockname()[1])).received == 3
    names["a.test"] = ["127.0.0.1", "127.0.0.2"]
    assert "a.test is at 127.0.0.2" in (await probe("udp", "a.test", port=server.port)).error
    assert server.got == []


async def test_a_redirect_does_not_lead_out_of_the_list(prober, web_server):
    async def redirect(_):
        raise web.HTTPFound(f"http://127.0.0.2:{private.port}/")

    private = await web_server(redirect, host="127.0.0.2")
    public = await web_server(redirect)
    result = await prober()("http", f"http://127.0.0.1:{public.port}/")
    assert result.error.startswith("refused: 127.0.0.2")
    assert (len(public.got), private.got) == (1, [])


async def test_a_count_over_the_limit_sends_nothing(prober, udp_server):
    server = await udp_server()
    result = await prober(max_count=4)("udp", "127.0.0.1", count=5, port=server.port)
    assert "max_count of 4" in result.error
    assert server.got == []


async def test_requests_past_the_rate_are_refused(prober, udp_server):
    server, probe = await udp_server(), prober(max_packets_per_s=10)
    result = await probe("udp", "127.0.0.1", count=100, port=server.port)
    assert "max_packets_per_s" in result.error
    assert server.got == []


async def test_no_more_probes_run_at_once_than_are_allowed(prober, web_server):
    running, most = set(), 0

    async def slow(request):
        nonlocal most
        running.add(id(request))
        most = max(most, len(running))
        await asyncio.sleep(0.05)
        running.remove(id(request))
        return web.Response()

    server, probe = await web_server(slow), prober(max_concurrent=2)
    results = await asyncio.gather(*(probe("http", f"127.0.0.1:{server.port}") for _ in range(8)))
    assert all(result.ok for result in results)
    assert most <= 2


def test_the_budget_gives_a_burst_and_then_its_rate():
    budget = Budget(per_s=100)
    assert budget.take(100, now_s=50) == 0
    assert budget.take(1, now_s=50) is None
    assert budget.take(50, now_s=50, max_wait_s=1) == 0.5
    assert budget.take(100, now_s=50, max_wait_s=1) is None
    assert budget.take(100, now_s=1000) == 0
    assert budget.take(1, now_s=1000) is None  # idle time is not saved up


def test_a_topology_allows_the_agents_own_probes_and_no_more(tmp_path):
    path = tmp_path / "topology.json"
    topology = {
        "nodes": [{"id": n, "address": f"127.0.0.{i}"} for i, n in enumerate("xyz", 1)],
        "links": [{"ends": ["x", "y"]}, {"ends": ["y", "z"]}],
        "agents": [
            {"id": "a", "node": "x", "targets": ["y"]},
            {"id": "b", "node": "z", "address": "127.0.0.9"},
        ],
        "probes": [
            {"id": "1", "agent": "a", "to": "y", "kind": "tcp", "params": {"port": 22}},
            {"id": "2", "agent": "a", "to": "y", "kind": "http", "target": "https://shop.test/x"},
            {"id": "3", "agent": "b", "to": "y", "kind": "dns", "target": "127.0.0.5"},
            {"id": "4", "agent": "a", "to": "y", "target": "127.0.0.6", "passive": True},
            {"id": "5", "agent": "a", "to": "y", "kind": "script", "target": "check the disk"},
        ],
    }
    path.write_text(json.dumps(topology))
    loaded = load_configuration(AgentSettings(id="a", topology=path))
    targets = ["127.0.0.2", "127.0.0.2:22", "shop.test:443", "127.0.0.2:23", "shop.test:80"]
    targets += ["127.0.0.3", "127.0.0.5", "127.0.0.6", "127.0.0.9"]
    assert [t for t in targets if loaded.allowed.allows(read_target(t))] == targets[:3]
    assert loaded.peers.allows(read_target("127.0.0.9"))


def test_a_topology_allows_pings_to_links_and_traces_of_the_flows_that_come_in(tmp_path):
    path = tmp_path / "topology.json"
    listed = {"kind": "udp", "agent": "c", "path": ["x"]}
    topology = {
        "nodes": [{"id": n, "address": f"127.0.0.{i}"} for i, n in enumerate("xyz", 1)],
        "links": [{"ends": ["x", "y"], "addresses": ["127.0.1.0/31", None]}, {"ends": ["y", "z"]}],
        "agents": [
            {"id": "a", "node": "x", "targets": []},
            {"id": "b", "node": "y"},
            {"id": "c", "node": "z", "address": "127.0.0.9", "targets": ["y"]},
        ],
        "mesh": [{"kind": "udp", "flows": 2}],
        "probes": [
            listed | {"id": "1", "target": "127.0.0.1", "params": {"source_port": 4000}},
            listed | {"id": "2", "target": "127.0.0.2", "params": {"source_port": 4001}},
        ],
    }
    path.write_text(json.dumps(topology))
    allowed = load_configuration(AgentSettings(id="a", topology=path)).allowed
    targets = ["127.0.1.0", "127.0.0.2:21500", "127.0.0.2:21501", "127.0.0.9:4000"]
    targets += ["127.0.1.0:22", "127.0.1.1", "127.0.0.2:21502", "127.0.0.9:21500", "127.0.0.9:4001"]
    assert [t for t in targets if allowed.allows(read_target(t))] == targets[:4]


@pytest.mark.parametrize(
    ("topology", "echo"),
    [
        ("{nodes: [{id: x, address: 127.0.0.3}], agents: [{id: a, node: x}]}", None),
        (
            "{nodes: [{id: x, address: 127.0.0.3}], agents: [{id: a, node: x}], mesh: [kind: udp]}",
            (IPv4Address("127.0.0.3"), 21470),
        ),
        (
            "probes: [{id: p, agent: a, path: [x]},"
            " {id: q, agent: b, kind: udp, target: '127.0.0.4:7000', path: [x, 'agent:a']}]",
            (IPv4Address("127.0.0.4"), 7000),
        ),
    ],
)
def test_it_answers_echo_only_where_the_topology_sends_some(tmp_path, topology, echo):
    (path := tmp_path / "topology.yaml").write_text(topology)
    assert load_configuration(AgentSettings(id="a", topology=path)).echo == (
        (echo,) if echo else ()
    )
