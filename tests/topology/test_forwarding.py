"""The routes that a BGP fabric and IS-IS allow."""

from itertools import product

import numpy as np
import pytest

from faultd import InputError
from faultd.topology.build import topology_from
from faultd.topology.forwarding import routing_for
from faultd.topology.routing import DEAD_PENALTY


def network(links, agents, marked=(), **more):
    links = [{"ends": list(link[:2])} | dict(*link[2:]) for link in links]
    names = dict.fromkeys(end for link in links for end in link["ends"])
    nodes = [{"id": name} | ({"transit": False} if name in marked else {}) for name in names]
    agents = [{"id": f"at-{node}", "node": node} for node in agents]
    return topology_from({"nodes": nodes, "links": links, "agents": agents} | more)


def leaf_spine(leaves, spines):
    return [(f"l{leaf}", f"s{spine}") for leaf, spine in product(range(leaves), range(spines))]


def fat_tree(k):
    pairs = list(product(range(k), range(k // 2), range(k // 2)))
    lower = [(f"l{pod}.{i}", f"a{pod}.{j}") for pod, i, j in pairs]
    return lower + [(f"a{pod}.{i}", f"c{i}.{j}") for pod, i, j in pairs]


def nodes_on(topology, probe):
    crossed = (topology.components[c] for c in topology.path(topology.probe_index[probe]))
    return {component.id for component in crossed if component.kind == "node"}


@pytest.mark.parametrize(
    ("links", "agents"),
    [
        (leaf_spine(4, 2), []),
        (leaf_spine(2, 2), ["l0"]),
        (leaf_spine(2, 4), ["l0", "l1"]),
        (leaf_spine(4, 2), ["l0", "s1"]),
        ([*leaf_spine(4, 2), ("l0", "host")], ["host"]),
        (fat_tree(4), ["l0.0"]),
        (fat_tree(6), []),
    ],
)
def test_leaves_are_worked_out_where_none_is_marked(links, agents):
    nodes = network(links, agents, routing="bgp").nodes
    assert {n.id for n in nodes if not n.transit} == {n.id for n in nodes if n.id[0] == "l"}


@pytest.mark.parametrize(("routing", "stays"), [("bgp", True), ("link-state", False)])
def test_the_route_to_a_spine_stays_on_a_dead_uplink_in_a_fabric(routing, stays):
    topology = network(leaf_spine(3, 2), ["l0", "l1"], routing=routing)
    leaf, spine, other = (topology.component_index[name] for name in ("l0", "s0", "l1"))
    penalties = np.zeros(2 * len(topology.links), np.intp)
    penalties[:2] = DEAD_PENALTY  # l0--s0
    routes = routing_for(topology, penalties).between(leaf, spine)
    assert (routes.arcs_between(leaf, spine, True) == [0]) == stays
    assert (routes.arcs_between(leaf, spine, False) == [1]) == stays
    assert routes.are_cheapest([2, 7, 4], leaf, spine) != stays
    assert routes.arcs_between(leaf, other, True) == [2, 7]


def test_a_leaf_carries_its_hosts_traffic_and_no_spines():
    hosts = [("l0", "single"), ("l1", "dual"), ("l2", "dual")]
    marked = ["l0", "l1", "l2"]
    topology = network([*leaf_spine(3, 2), *hosts], ["single", "s0"], marked, routing="bgp")
    assert nodes_on(topology, "at-single>dual") == {"single", "dual", "s0", "s1", *marked}
    assert nodes_on(topology, "at-s0>single") == {"s0", "l0", "single"}
    assert "at-s0>s1" not in topology.probe_index


def test_an_overloaded_router_is_reached_and_not_crossed():
    links = [("a", "b"), ("b", "c"), ("a", "c", {"cost": [9, 8]}), ("b", "stub")]
    topology = network(links, ["a", "b"], ["b"])
    assert nodes_on(topology, "at-a>c") == {"a", "c"}
    assert nodes_on(topology, "at-a>b") == {"a", "b"}
    assert "at-a>stub" not in topology.probe_index
    assert "at-b>stub" in topology.probe_index


def test_level_1_is_preferred_inside_an_area_and_carries_no_other_traffic():
    inside = [("a", "m", {"area": "49.0001"}), ("m", "b", {"area": "49.0001"})]
    backbone = [("a", "b", {"area": "Level-2"}), ("b", "c", {"area": "level-2"})]
    assert nodes_on(network(inside + backbone, ["a"]), "at-a>b") == {"a", "m", "b"}
    backbone[0][2]["cost"] = 50
    assert nodes_on(network(inside + backbone, ["a"]), "at-a>c") == {"a", "b", "c"}


def test_ipv6_addresses_have_one_spelling_and_link_local_ones_count_as_none():
    link = ("a", "b", {"addresses6": ["2001:DB8:0::1/127", "fe80::1"]})
    assert network([link], []).links[0].addresses6 == ("2001:db8::1", None)
    with pytest.raises(InputError, match="IPv6 address"):
        network([("a", "b", {"addresses6": ["192.0.2.1", None]})], [])
