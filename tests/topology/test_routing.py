"""The vectorised router against listing every route."""

from collections import Counter

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultd.topology.build import topology_from


@st.composite
def networks(draw):
    names = [f"n{number}" for number in range(draw(st.integers(2, 7)))]
    cost = st.integers(1, 3)
    link = st.fixed_dictionaries(
        {
            "ends": st.lists(st.sampled_from(names), min_size=2, max_size=2, unique=True),
            "cost": draw(
                st.sampled_from([st.just(1), cost, st.lists(cost, min_size=2, max_size=2)])
            ),
            "shared_risks": st.lists(st.sampled_from(["duct", "bridge"]), unique=True),
        }
    )
    links = draw(st.lists(link, min_size=len(names) - 1, max_size=14))
    return {
        "nodes": [{"id": name} for name in names],
        "links": [link | {"id": f"l{number}"} for number, link in enumerate(links)],
        "agents": [{"id": "a", "node": "n0"}],
    }


def graph_of(network):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(node["id"] for node in network["nodes"])
    for link in network["links"]:
        costs = link["cost"] if isinstance(link["cost"], list) else [link["cost"]] * 2
        for ends, cost in zip((link["ends"], link["ends"][::-1]), costs, strict=True):
            graph.add_edge(*ends, weight=cost, crosses={link["id"], *link["shared_risks"]})
    return graph


def routes(graph, here, goal):
    """(probability, what it crosses) of each route, where each hop is an even choice."""
    if here == goal:
        return [(1, {goal})]
    left = nx.shortest_path_length(graph, target=goal, weight="weight")
    hops = [
        (onward, arc["crosses"])
        for _, onward, arc in graph.out_edges(here, data=True)
        if arc["weight"] + left[onward] == left[here]
    ]
    return [
        (probability / len(hops), {here} | crosses | rest)
        for onward, crosses in hops
        for probability, rest in routes(graph, onward, goal)
    ]


@settings(max_examples=150)
@given(networks())
def test_shares_are_the_chance_that_a_round_trip_crosses_each_component(network):
    topology, graph = topology_from(network), graph_of(network)
    assert set(topology.probe_index) == {f"a>{node}" for node in nx.descendants(graph, "n0")}
    for probe, row in zip(topology.probes, topology.shares.toarray(), strict=True):
        target, expected = probe.id.removeprefix("a>"), Counter({"agent:a": 1})
        for out_probability, out in routes(graph, "n0", target):
            for back_probability, back in routes(graph, target, "n0"):
                expected.update(dict.fromkeys(out | back, out_probability * back_probability))
        found = {c.id: share for c, share in zip(topology.components, row, strict=True) if share}
        assert found == pytest.approx(dict(expected))
        assert {c for c in found if found[c] == 1} == {c for c in found if expected[c] > 1 - 1e-9}
