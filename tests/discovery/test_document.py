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
def test_the_hidden_last_link_is_on_the_path_wherever_both_its_ends_are_known(seed):
    flows, hidden = zip(*traced_to_every_router(seed), strict=True)
    document = discovered_document(flows).document
    links = [c for c in document["components"] if c["kind"] == "link" and "labels" in c]
    link_at = {a: link["id"] for link in links for a in link["labels"]["addresses"].split()}
    found = [
        link_at[str(address)] in probe["path"]
        for probe, address in zip(document["probes"], hidden, strict=True)
        if str(address) in link_at
    ]
    assert sum(found) >= 0.9 * len(found) > 0

    expected = Expected(topology_from(document))
    assert not any(expected.compare(i, flow.trace).differences for i, flow in enumerate(flows))
