"""Where packets go, and what routing makes of faults."""

from collections import Counter

import pytest

from faultd.protocol.requests import Request
from faultd.simulation.harms import Harm
from faultd.simulation.network import SimulatedNetwork
from faultd.topology.build import topology_from
from tests.support.networks import addressed, fat_tree, leaf_spine, network_document

# a - b - c is the cheap way, and a - d - e - c the detour.
SQUARE = ["a-b", "b-c", "a-d", "d-e", "c-e"]


def simulate(links=SQUARE, agents="ac", flows=1, numbering=None, **options):
    document = addressed(network_document(links, agents, flows), **(numbering or {}))
    return SimulatedNetwork(topology_from(document), background_loss=0, **options)


def port(network, link, node):
    entry = next(each for each in network.topology.links if each.id == link)
    return entry.addresses[entry.ends.index(node)]


def address(network, name):
    topology = network.topology
    return next(each.address for each in (*topology.nodes, *topology.agents) if each.id == name)


def ask(network, kind, target, agent="at-a", count=5, **params):
    [answer] = network.answer(agent, [Request("r1", "no-probe", count, kind, target, params)])
    assert answer.reply.request == "r1"
    return answer


def hops(network, target, agent="at-a", **params):
    trace = ask(network, "trace", address(network, target), agent, **params).reply
    return [hop and str(hop) for hop in trace.hops]


def link_pings(network, link):
    """How many of five are answered by each end."""
    ends = next(each.ends for each in network.topology.links if each.id == link)
    return [ask(network, "icmp", port(network, link, end)).reply.received for end in ends]


def route(network, probe="at-a>c"):
    return "".join(network.ways(probe)[0].nodes)


@pytest.mark.parametrize(("how", "heals_s"), [("cut", 0.05), ("silent", 4), ("black_hole", None)])
@pytest.mark.parametrize("component", ["b--c", "b"])
def test_routes_converge_after_a_delay(component, how, heals_s):
    network = simulate()
    network.break_component(component, how)
    network.advance((heals_s or 1000) - 0.01)
    assert network.measure("at-a>c").received == 0
    network.advance(heals_s or 1000)
    assert network.measure("at-a>c").received == (5 if heals_s else 0)
    assert route(network) == ("adec" if heals_s else "abc")
    network.repair(component)
    network.advance(2000)
    assert (route(network), network.measure("at-a>c").received) == ("abc", 5)


def test_static_routes_stay():
    unnumbered = SimulatedNetwork(topology_from(network_document(SQUARE, "a")))
    for network in (simulate(reroutes=False), unnumbered):
        network.break_component("b--c")
        network.advance(100)
        assert (route(network), network.measure("at-a>c").received) == ("abc", 0)


def test_a_shared_risk_takes_all_its_links():
    duct = [{"ends": ["a", end], "shared_risks": ["duct"]} for end in "bd"]
    network = simulate([*duct, "b-c", "c-d", {"ends": ["a", "c"], "cost": 9}])
    network.break_component("duct")
    assert network.measure("at-a>c").received == 0
    network.advance(1)
    assert (route(network), network.measure("at-a>c").received) == ("ac", 5)


def test_a_cost_moves_one_direction_and_the_ttl_tells_of_the_way_back():
    network = simulate()
    assert [network.measure(p).ttl for p in ("at-a>c", "at-a>at-c/udp-1")] == [62, 61]
    network.set_cost("b--c", 10, leaving="b")
    assert (route(network), network.measure("at-a>c").ttl) == ("adec", 62)
    network.set_cost("b--c", 10, leaving="c")
    assert network.measure("at-a>c").ttl == 61
    assert route(simulate(costs={"a--b": 7})) == "adec"


def test_a_trace_shows_the_gateway_then_ingress_ports_then_the_address_asked():
    network = simulate()
    b, c = port(network, "a--b", "b"), port(network, "b--c", "c")
    assert hops(network, "c") == ["169.254.0.1", b, address(network, "c")]
    assert hops(network, "at-c", protocol="udp") == ["169.254.0.1", b, c, address(network, "at-c")]
    assert hops(network, "a") == [address(network, "a")]


def test_a_trace_stops_at_a_black_hole_and_takes_its_time():
    network = simulate()
    network.break_component("b--c", "black_hole")
    after_s, trace = ask(network, "trace", address(network, "c"))
    assert (len(trace.hops), trace.reached, network.packets_sent) == (2, False, 2 + 4 * 3)
    assert after_s == pytest.approx(3 * 0.05 + 3 * 0.52, abs=0.01)  # the silent hops overlap


def test_a_router_without_a_route_ends_a_trace_at_once():
    network = simulate(["a-b", "b-c"])
    network.break_component("b--c")
    network.advance(1)
    after_s, trace = ask(network, "trace", address(network, "c"))
    assert (len(trace.hops), trace.reached, after_s < 0.1) == (1, False, True)


def test_silent_hidden_and_unnumbered_hops():
    network = simulate(numbering={"unnumbered": ["a--b"]})
    assert hops(network, "c")[1] == address(network, "b")
    network.quirks.silent_routers.add("b")
    assert hops(network, "c")[1:] == [None, address(network, "c")]
    network.quirks.hidden_routers.add("b")
    assert (hops(network, "c")[1:], network.measure("at-a>c").ttl) == ([address(network, "c")], 63)


def test_traces_show_the_member_that_each_flow_takes_both_ways():
    network = SimulatedNetwork(topology_from(addressed(leaf_spine(2, 2, 2, flows=64))), 0, 0)
    taken = Counter()
    for flow in range(64):
        out, back = network.ways(f"at-leaf0>at-leaf1/udp-{flow + 1}")
        there = hops(network, "at-leaf1", "at-leaf0", protocol="udp", source_port=21500 + flow)
        here = hops(
            network, "at-leaf0", "at-leaf1", protocol="udp", source_port=21470, port=21500 + flow
        )
        for way, seen in ((out, there), (back, here)):
            assert seen[1:3] == [port(network, way.links[i], way.nodes[i + 1]) for i in (0, 1)]
        taken[out.links] += 1
    assert len(taken) == 8


def test_every_flow_of_a_fat_tree_takes_a_shortest_way():
    network = SimulatedNetwork(topology_from(addressed(fat_tree(4))))
    ways = [network.ways(p.id)[0] for p in network.topology.probes if p.kind == "udp"]
    assert Counter(len(way.links) for way in ways) == {2: 8 * 4, 4: 8 * 6 * 4}
    assert len({link for way in ways for link in way.links}) == 32


@pytest.mark.parametrize(
    ("how", "answered"),
    [(None, [5, 5]), ("silent", [5, 0]), ("cut", [0, 0]), ("black_hole", [5, 0])],
)
def test_one_of_two_pings_crosses_a_link_whatever_its_cost(how, answered):
    network = simulate(costs={"b--c": 100})
    if how:
        network.break_component("b--c", how)
    network.advance(10)
    assert link_pings(network, "b--c") == answered


def test_a_router_answers_its_own_agent_for_a_port_without_carrier():
    network = simulate()
    network.break_component("a--b")
    network.advance(1)
    assert link_pings(network, "a--b") == [5, 0]


def test_a_bundle_keeps_its_subnet_until_its_last_member_goes():
    members = [{"id": name, "ends": ["b", "c"]} for name in ("one", "two")]
    network = simulate(["a-b", *members], flows=32, numbering={"bundles": True})
    flows = [f"at-a>at-c/udp-{n + 1}" for n in range(32)]
    assert {network.ways(flow)[0].links[1] for flow in flows} == {"one", "two"}
    for member, answered in (("one", [5, 5]), ("two", [0, 0])):
        network.break_component(member)
        network.advance(network.now_s + 1)
        assert link_pings(network, "one") == answered


def test_a_shared_lan_shows_in_no_trace_or_ttl():
    network = simulate(
        ["a-b", "b-sw", "c-sw", "d-sw", "a-e", "e-f", "c-f"], "a", 0, {"switches": ["sw"]}
    )
    assert route(network, "at-a>d") == "abswd"
    assert (len(hops(network, "d")), network.measure("at-a>d").ttl) == (3, 62)
    network.break_component("c--sw", "silent")
    network.advance(10)
    assert network.measure("at-a>c").received == 5
    pings = [ask(network, "icmp", port(network, f"{end}--sw", end)) for end in "bcd"]
    assert [ping.reply.received for ping in pings] == [5, 0, 5]


def test_a_route_within_an_area_beats_a_cheaper_one_outside():
    inside = [{"ends": list(ends), "area": "1", "cost": 10} for ends in ("ab", "bc", "cd")]
    outside = [{"ends": ["d", "e"], "area": "2"}]
    network = simulate([*inside, "a-d", *outside], "ae")
    assert (route(network), route(network, "at-e>b")) == ("abc", "edcb")
    network.break_component("b--c")
    network.advance(1)
    assert (route(network), route(network, "at-e>b")) == ("adc", "edab")


@pytest.mark.parametrize(("leaving", "delivered"), [("b", 0.8), ("c", 1)])
def test_delivered_tells_the_direction_of_loss(leaving, delivered):
    network = simulate()
    network.break_component("b--c", Harm("one way", loss=0.2, leaving=leaving))
    result = network.measure("at-a>at-c/udp-1", 5000)
    assert (result.delivered / 5000, result.received / 5000) == pytest.approx(
        (delivered, 0.8), abs=0.02
    )


@pytest.mark.parametrize(
    ("only", "kind", "params"),
    [
        ({"over_bytes": 1000}, "icmp", {"size_bytes": 1400}),
        ({"dscp": 46}, "icmp", {"dscp": 46}),
        ({"protocol": "tcp"}, "tcp", {"port": 22}),
    ],
)
def test_a_fault_of_one_class_spares_small_pings(only, kind, params):
    network = simulate()
    network.break_component("b--c", Harm("picky", loss=1, **only))
    after_s, result = ask(network, kind, address(network, "c"), **params)
    assert (result.received, after_s > 0.8, network.measure("at-a>c").received) == (0, True, 5)


def test_bursts_take_whole_requests_at_the_same_overall_rate():
    network, received = simulate(), Counter()
    network.break_component("b--c", Harm("bursty", loss=0.2, burst_s=0.5))
    for second in range(1000):
        network.advance(second)
        received[network.measure("at-a>c").received] += 1
    assert set(received) == {0, 5}
    assert received[0] == pytest.approx(200, abs=40)


def test_policing_touches_only_pings_to_the_router_itself():
    network = simulate()
    network.quirks.pings_per_s["b"] = 3
    assert [network.measure(f"at-a>{node}").received for node in "bbc"] == [3, 0, 5]
    network.advance(1)
    network.quirks.ignored_pings["c"] = 0.3
    assert network.measure("at-a>b").received == 3
    assert network.measure("at-a>c", 1000).received == pytest.approx(700, abs=50)


def test_filters_and_agents_that_can_do_less():
    network = simulate()
    network.quirks.filtered_links.add("b--c")
    assert link_pings(network, "b--c") == [0, 0]
    for agents in ("refusing_traces", "refusing_link_pings", "without_ttl", "without_delivered"):
        getattr(network.quirks, agents).add("at-a")
    assert ask(network, "trace", address(network, "c")).reply.error
    assert ask(network, "icmp", port(network, "a--b", "b")).reply.error
    result = network.measure("at-a>at-c/udp-1")
    assert (result.received, result.ttl, result.delivered) == (5, None, None)


def test_an_agent_is_cut_off_with_its_site():
    network = simulate(["a-b", "b-c"])
    network.quirks.broker_node = "a"
    network.break_component("b--c")
    assert (network.is_heard("at-a"), network.is_heard("at-c")) == (True, False)
    assert network.answer("at-c", [Request("r", "at-c>b", 5)]) == []


def test_a_routed_probe_also_depends_on_the_services_that_it_lists():
    document = network_document(SQUARE, "a") | {"components": [{"id": "shop"}]}
    document["probes"] = [
        {"id": "web", "agent": "at-a", "to": "c", "path": ["shop"]}
        | {"kind": "http", "target": "https://shop.example/"}
    ]
    network = SimulatedNetwork(topology_from(addressed(document)), background_loss=0)
    network.break_component("b--c")
    network.advance(1)
    assert network.measure("web").received == 5
    network.break_component("shop")
    assert network.measure("web").received == 0


def test_a_fabric_has_no_route_through_a_leaf_and_announces_no_subnet():
    document = addressed(leaf_spine(3, 2)) | {"routing": "bgp"}
    network = SimulatedNetwork(topology_from(document), background_loss=0)
    near, far = (port(network, f"{leaf}--spine0", "spine0") for leaf in ("leaf0", "leaf1"))
    assert [ask(network, "icmp", to, "at-leaf0").reply.received for to in (near, far)] == [5, 0]
    network.break_component("leaf0--spine0")
    network.advance(1)
    probes = ("at-leaf0>spine0", "at-leaf1>spine0", "at-leaf0>leaf1")
    assert [network.measure(probe).received for probe in probes] == [0, 5, 5]


def test_each_family_has_its_own_addresses_and_may_break_alone():
    document = addressed(network_document(["a-b", "b-c"], "a"))
    for number, entry in enumerate(document["nodes"] + document["agents"], 1):
        entry["address6"] = f"2001:db8::{number}"
    document["links"][0]["addresses6"] = ["2001:db8:1::a", "2001:db8:1::b"]
    network = SimulatedNetwork(topology_from(document), background_loss=0)
    trace = ask(network, "trace", "2001:db8::3").reply
    assert [str(trace.source), *map(str, trace.hops[1:])] == [
        "2001:db8::4",
        "2001:db8:1::b",
        "2001:db8::3",
    ]
    network.break_component("b--c", Harm("no IPv6", loss=1, is_ipv6=True))
    targets = "2001:db8::3", address(network, "c")
    assert [ask(network, "icmp", target).reply.received for target in targets] == [0, 5]
