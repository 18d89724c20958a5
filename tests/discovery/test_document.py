"""Traced flows as a topology, on networks whose true paths are known."""

from ipaddress import ip_address
from itertools import pairwise

import networkx as nx
import pytest
import yaml

from faultd.inputs.discovery.branches import Flow
from faultd.inputs.discovery.comparison import Expected
from faultd.inputs.discovery.document import discovered_document, discovered_yaml
from faultd.protocol.traces import Trace
from faultd.topology.build import topology_from

LINKS, LOOPBACKS = ip_address("10.0.0.0"), ip_address("10.1.0.0")


def traced_to_every_router(seed):
    """Flows, and for each the interface that its last router was really entered by."""
    graph = nx.connected_watts_strogatz_graph(24, 4, 0.3, seed=seed)
    graph.add_edges_from((24 + host, 4 * host) for host in range(6))
    interface = {}
    for number, (a, b) in enumerate(graph.edges):
        interface[b, a], interface[a, b] = LINKS + 2 * number, LINKS + 2 * number + 1
        graph.edges[a, b]["weight"] = 1 + hash((seed, number)) % 1000 / 1000
    for host in range(24, 30):
        for router, path in nx.single_source_dijkstra_path(graph, host).items():
            if router < 24:
                *hops, hidden = (interface[step] for step in pairwise(path))
                target, source = LOOPBACKS + router, interface[path[1], host]
                trace = Trace(request="", source=source, hops=[*hops, target], reached=True)
                yield Flow(f"a{host}", str(target), trace), hidden


@pytest.mark.parametrize("seed", range(10))
def test_the_hidden_last_link_is_on_the_path_wherever_other_traces_show_it(seed):
    flows, hidden = zip(*traced_to_every_router(seed), strict=True)
    document = yaml.safe_load(discovered_yaml(discovered_document(flows)))
    topology = topology_from(document)
    link_at = {ip_address(a): link for link in topology.links for a in link.addresses if a}
    found = []
    for probe, entered_by in zip(document["probes"], hidden, strict=True):
        if (link := link_at.get(entered_by)) and all(link.addresses):
            before = [name for name in probe["path"] if "--" not in name][-2]
            if before in link.ends:
                found.append(link.id in probe["path"])
    assert len(found) > 20
    assert all(found)

    expected = Expected(topology)
    assert not any(expected.compare(i, flow.trace).differences for i, flow in enumerate(flows))


def flow(agent, *addresses, port=21500):
    source, *hops = [last and f"10.0.{last}" for last in addresses]
    trace = Trace(request="", source=source, hops=hops, reached=True)
    return Flow(agent, hops[-1], trace, port)


def discovered(*flows, **targeted_at):
    text = discovered_yaml(discovered_document(flows, targeted_at))
    topology = topology_from(yaml.safe_load(text))
    expected = Expected(topology)
    assert len(topology.probes) == len(flows)
    assert not any(expected.compare(i, each.trace).differences for i, each in enumerate(flows))
    return topology


def ports(topology):
    return {frozenset(a[5:] for a in link.addresses if a) for link in topology.links}


def test_a_gateway_that_hosts_share_is_an_alias_and_no_links_address():
    topology = discovered(
        flow("a", "1.10", "1.1", "0.1", "0.3", "2.10"),
        flow("b", "1.20", "1.1", "0.1", "0.3", "2.10"),
        flow("c", "2.10", "2.1", "0.2", "0.0", "1.10"),
    )
    assert [(a.id, a.node, a.address) for a in topology.agents][2] == ("c", *["10.0.2.10"] * 2)
    assert [node.aliases for node in topology.nodes if node.aliases] == [("10.0.1.1",)]
    assert ports(topology) >= {frozenset(p.split()) for p in ("0.0 0.1", "0.2 0.3", "2.1 2.10")}
    assert (len(topology.nodes), len(topology.links)) == (6, 5)


def test_an_agent_on_a_router_is_one_node_with_all_its_ports():
    topology = discovered(
        flow("a", "0.0", "0.1", "8.1"),
        flow("a", "0.4", "0.5", "8.2"),
        flow("b", "7.7", "7.1", "9.9"),
        a=ip_address("10.0.9.9"),
    )
    (node,) = (node for node in topology.nodes if node.id == topology.agents[0].node)
    assert (node.address, node.aliases) == ("10.0.9.9", ("10.0.0.0", "10.0.0.4"))
    assert topology.component_index["agent:a"] in topology.path(2)


def test_silent_hops_are_nodes_that_flows_between_the_same_routers_share():
    topology = discovered(*(flow("a", "1.9", "1.1", None, None, "5.5", port=p) for p in (1, 2)))
    assert [node.probed for node in topology.nodes] == [True, True, False, False, True]
    assert len(topology.links) == 4
