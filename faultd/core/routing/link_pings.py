"""Pings to links' own addresses, which tell a dead link from one that routing merely avoids.

Every router on a subnet announces it. The one nearest to the sender takes the packet, and hands it
across if it is for another. So a ping to the far address crosses the link whatever its cost. One to
the near address does not, but still fails when the link loses carrier and the subnet is withdrawn.
"""

from collections.abc import Iterator

import numpy as np

from faultd.core.routing.ways import OUT, Forwarding, Way, hop
from faultd.topology.model import Probe


def plan_link_pings(forwarding: Forwarding) -> Iterator[Probe]:
    """Two agents ping both addresses of each link: if possible, one agent from each side."""
    graph, topology = forwarding.graph, forwarding.graph.topology
    asked = {probe.agent for probe in topology.probes if not probe.passive}
    agents = [agent for agent in graph.node_of_agent if agent in asked]
    if not agents or not graph.arcs_by_address:
        return
    distances = np.array(
        [
            [forwarding.distance(graph.node_of_agent[agent], n) for n in range(graph.node_count)]
            for agent in agents
        ],
        np.float64,
    )
    for number, link in enumerate(topology.links):
        # The arc that arrives at each address. A bundle's first member speaks for all of it.
        ports = list(filter(None, link.addresses if any(link.addresses) else link.addresses6))
        arcs = [graph.arcs_by_address[address][0] for address in ports]
        # Agents may only probe what their files allow, which an unlisted link need not be.
        if not arcs or arcs[0] // 2 != number or graph.link_component(arcs[0]) in graph.unlisted:
            continue
        turns = (np.arange(len(agents)) - number) % len(agents)  # equals take turns
        senders: list[int] = []
        for arc in (arcs * 2)[:2]:
            nearest = distances[:, list(graph.entries(arc))].min(axis=1)
            crosses = nearest < distances[:, graph.heads[arc]]
            order = np.lexsort((turns, nearest, ~crosses)).tolist()
            senders += [a for a in order[:2] if a not in senders and np.isfinite(nearest[a])][:1]
        for agent in (agents[sender] for sender in senders):
            for arc, address in zip(arcs, ports, strict=True):
                name, node = f"{agent}>{address}/link", topology.nodes[graph.heads[arc]].id
                if name not in topology.probe_index:
                    yield Probe(name, agent, "icmp", address, to=node, link=link.id)


def way_to_port(forwarding: Forwarding, source: int, address: str) -> Way:
    graph = forwarding.graph
    members = graph.arcs_by_address[address]
    owner, entries = graph.heads[members[0]], graph.entries(members[0])
    entry = min((owner, *entries), key=lambda node: forwarding.distance(source, node))
    way = forwarding.way(source, entry, OUT)
    if entry == owner:
        return way
    working = [arc for arc in members if arc not in forwarding.dead] or members
    last = (hop(arc, round(1 / len(working), 6)) for arc in working)
    return (*way, *(hop(arc, 1.0) for arc in entries[entry]), *last)
