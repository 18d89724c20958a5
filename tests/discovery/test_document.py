"""A router that is a target, on random networks whose true paths are known."""

from ipaddress import ip_address
from itertools import pairwise

import networkx as nx
import pytest

from faultd.discovery.branches import Flow
from faultd.discovery.comparison import Expected
from faultd.discovery.document import discovered_document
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
    document = discovered_document(flows).document
    merged = {"link": {}, "node": {}}  # ids, by address
    for component in document["components"]:
        for address in component.get("labels", {}).get("addresses", "").split():
            merged[component["kind"]][ip_address(address)] = component["id"]
    found = []
    for probe, flow, entered_by in zip(document["probes"], flows, hidden, strict=True):
        left_by, before = ip_address(int(entered_by) ^ 1), flow.trace.hops[-2:][0]
        routers = {merged["node"].get(address, address) for address in (before, left_by)}
        if entered_by in merged["link"] and len(routers) == 1:
            found.append(merged["link"][entered_by] in probe["path"])
    assert len(found) > 20
    assert all(found)

    expected = Expected(topology_from(document))
    assert not any(expected.compare(i, flow.trace).differences for i, flow in enumerate(flows))
