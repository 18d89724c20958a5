from ipaddress import ip_address
from itertools import pairwise, permutations

import networkx as nx
import pytest

from faultd.inputs.importers.traces.aliases import resolve_aliases

FIRST = ip_address("10.0.0.0")


def traced_network(seed, numbering):
    """Routes between hosts on a random graph, and the router that each address really is on."""
    graph = nx.connected_watts_strogatz_graph(30, 4, 0.3, seed=seed)
    hosts = range(30, 36)
    graph.add_edges_from((host, 5 * (host - 30)) for host in hosts)
    answers_from = {}  # by the router before, and the router that answers
    for number, ends in enumerate(graph.edges):
        for side, (here, before) in enumerate((ends, ends[::-1])):
            offset = {"/31": 2 * number + side, "/30": 4 * number + 1 + side, "loopback": here}
            answers_from[before, here] = FIRST + offset[numbering]
    routes = [
        [answers_from[path[1], path[0]], *(answers_from[step] for step in pairwise(path))]
        for ends in permutations(hosts, 2)
        for path in nx.all_shortest_paths(graph, *ends)
    ]
    return routes, {address: here for (_, here), address in answers_from.items()}


@pytest.mark.parametrize("numbering", ["/31", "/30", "loopback"])
@pytest.mark.parametrize("seed", range(10))
def test_exactly_the_addresses_of_one_router_are_merged(seed, numbering):
    routes, owner = traced_network(seed, numbering)
    aliases = resolve_aliases(routes)
    for address, router in aliases.router.items():
        assert router == {other for other in aliases.router if owner[other] == owner[address]}


@pytest.mark.parametrize("numbering", ["/31", "/30", "loopback"])
@pytest.mark.parametrize("seed", range(30))
def test_with_few_routes_and_silent_hops_nothing_is_merged_wrongly(seed, numbering):
    routes, owner = traced_network(seed, numbering)
    silent = {address for address, router in owner.items() if router % 7 == 3}
    routes = [[r[0], *(None if a in silent else a for a in r[1:-1]), r[-1]] for r in routes[::3]]
    for router in resolve_aliases(routes).router.values():
        assert len({owner[address] for address in router}) == 1
