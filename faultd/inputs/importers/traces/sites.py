"""Private addresses, which mean another router at each site that uses them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import lru_cache
from ipaddress import ip_address, ip_network
from itertools import chain, product

import networkx as nx

from faultd.inputs.importers.notes import Notes
from faultd.inputs.importers.traced import Trace

_PRIVATE = [
    ip_network(block)
    for block in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16"),
        *("192.0.0.0/29", "fc00::/7", "fe80::/10"),
    )
]
_LOCAL_NAME = re.compile(r"_?gateway|router|.*\.(?:lan|local|localdomain|home|box|home\.arpa)")


@lru_cache(2**14)
def is_private(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return bool(_LOCAL_NAME.fullmatch(host.casefold()))
    return any(address in block for block in _PRIVATE)


def of_site(host: str, agent: str) -> str:
    return f"{host}@{agent}"


def with_own_private_hops(traces: Sequence[Trace], notes: Notes) -> list[Trace]:
    """Agents share a private hop, as they do in a company's WAN, unless their traces show it in
    different surroundings."""
    surroundings: dict[str, dict[str, set[Hashable]]] = defaultdict(lambda: defaultdict(set))
    for trace in traces:
        for host, marks in _surroundings(trace).items():
            surroundings[host][trace.agent] |= marks
    names: dict[tuple[str, str], str] = {}
    for host, by_agent in surroundings.items():
        if len(by_agent) < 2:
            continue
        if len(sites := _sites(by_agent)) > 1:
            names |= {(host, a): of_site(host, min(site)) for site in sites for a in site}
            notes.add("took for another router at each site, as traces go other ways from it", host)
    first_hops = defaultdict(set)
    for trace in traces:
        for host in filter(is_private, trace.hops[0] if trace.hops else ()):
            first_hops[names.get((host, trace.agent), host)].add(trace.agent)
    notes.add(
        "took for one router the private first hops that agents share; if they are at different "
        "sites, import each site by itself",
        *(host for host, agents in first_hops.items() if len(agents) > 1),
    )
    return [_renamed(trace, names) for trace in traces]


def _surroundings(trace: Trace) -> dict[str, set[Hashable]]:
    """For each private hop, the public router before it, and its way out to the one after it.

    Within a private network, routers send each target another way, so only a gateway's way out
    counts there.
    """
    found: dict[str, set[Hashable]] = {h: set() for hop in trace.hops for h in hop if is_private(h)}
    hops = [routers for hop in trace.hops if (routers := set(hop) - {trace.last_stop})]
    public = [{host for host in hop if not is_private(host)} for hop in hops]
    for position, hop in enumerate(hops):
        before = next(filter(None, reversed(public[:position])), set())
        after = next(filter(None, public[position + 1 :]), {""} if position == 0 else set())
        for host in hop - public[position]:
            found[host] |= {*before, *product(chain(*hops[position + 1 : position + 2]), after)}
    return found


def _sites(by_agent: dict[str, set[Hashable]]) -> list[set[str]]:
    """Agents that saw no surroundings go with the rest, unless the rest disagree."""
    graph: nx.Graph[Hashable] = nx.Graph()
    graph.add_edges_from((agent, (mark,)) for agent, marks in by_agent.items() for mark in marks)
    sites = [{a for a in part if isinstance(a, str)} for part in nx.connected_components(graph)]
    return sites + [{a} for a, marks in by_agent.items() if not marks and len(sites) > 1]


def _renamed(trace: Trace, names: dict[tuple[str, str], str]) -> Trace:
    hops = [[names.get((host, trace.agent), host) for host in hop] for hop in trace.hops]
    target = names.get((trace.last_stop, trace.agent), trace.target_address)
    ports = tuple(names.get((host, trace.agent), host) for host in trace.target_ports)
    return replace(trace, hops=hops, target_address=target, target_ports=ports)
