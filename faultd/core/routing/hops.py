"""Reads a trace's hops against the inventory.

- The first hop is the agent's gateway, which is the agent's own node under an unlisted address.
- A router answers from the port that the packet came in by, or from an address of its own.
- The target answers from the address that was asked. An agent's host is no node, and is dropped.
- Switches are no hop. A hop that is silent, or not in the file, can be any router that fits.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from faultd.core.routing.graph import Graph
from faultd.core.routing.ways import Way, split_evenly

Hops = Sequence[str | None]


class Reading(NamedTuple):
    way: Way | None  # None if no walk through the inventory fits
    unknown_hops: tuple[str, ...] = ()
    unknown_links: tuple[tuple[int, int], ...] = ()


def has_loop(hops: Hops) -> bool:
    answered = [address for address in hops if address]
    return len(set(answered)) < len(answered)


def read_hops(
    graph: Graph, source: int, target: int, hops: Hops, reached: bool, likely: Sequence[Way]
) -> Reading:
    """Where hops leave a choice, the first `likely` way that fits wins."""
    last = graph.node_by_address.get(hops[-1] or "") if hops else None
    if not reached and last != target:
        return Reading(None)
    if last is None:
        hops = hops[:-1]
    first = graph.node_by_address.get(hops[0] or "") if hops else None
    # On a LAN the gateway is the next router, and not the agent's own node.
    options = [hops[1:]] if first == source else [hops] if first is not None else [hops[1:], hops]
    unknown = tuple(a for a in hops[1:] if a is not None and a not in graph.node_by_address)
    for allowed in (*map(dict, likely), None):
        for option in options if allowed is None else _with_lost_replies(options):
            if (way := _walk(graph, source, target, option, allowed)) is not None:
                return Reading(way, unknown)
    if any(_lies_along(graph, hops, way) for way in likely):
        return Reading(None, unknown)  # some routers hide, as under MPLS
    return Reading(None, unknown, tuple(_unjoined(graph, source, options[0])))


def _with_lost_replies(options: list[Hops]) -> Iterator[Hops]:
    """Silence just before the target may be the target itself, whose first replies were lost."""
    for hops in options:
        yield hops
        while len(hops) > 1 and hops[-2] is None:
            yield (hops := [*hops[:-2], hops[-1]])


def _walk(
    graph: Graph, source: int, target: int, hops: Hops, allowed: Collection[int] | None
) -> Way | None:
    """All the walks that fit, as one way. A place in the search is a hop's number and a node."""
    named = {source, target, *(graph.node_by_address.get(address or "") for address in hops)}
    steps: list[tuple[tuple[int, int], tuple[int, int], int]] = []
    here = {source}
    for number in range(len(hops) + 1):
        for switch, arcs in graph.across_switches(here).items():
            for arc in arcs:
                if graph.tails[arc] in here and (allowed is None or arc in allowed):
                    steps.append(((number, graph.tails[arc]), (number, switch), arc))
                    here.add(switch)
        if number == len(hops):
            break
        barred = named - {target} if number == len(hops) - 1 else named
        arcs = _arcs_to(graph, here, hops[number], barred, is_last=number == len(hops) - 1)
        arcs = [arc for arc in arcs if allowed is None or arc in allowed]
        steps += (((number, graph.tails[a]), (number + 1, graph.heads[a]), a) for a in arcs)
        here = {graph.heads[arc] for arc in arcs}
    if target not in here:
        return None
    leads_there, kept = {(len(hops), target)}, []
    for step in reversed(steps):
        if step[1] in leads_there:
            leads_there.add(step[0])
            kept.append(step)
    return split_evenly(kept[::-1])


def _arcs_to(
    graph: Graph, here: set[int], address: str | None, barred: set[int | None], *, is_last: bool
) -> list[int]:
    node = graph.node_by_address.get(address or "")
    if node is None:
        return [a for tail in here for a in graph.arcs_from[tail] if graph.heads[a] not in barred]
    arrivals = graph.arcs_by_address.get(address or "", ())
    exact = [arc for arc in arrivals if graph.tails[arc] in here]
    if exact or (arrivals and not is_last):
        return exact
    return [arc ^ 1 for arc in graph.arcs_from[node] if graph.heads[arc] in here]


def _lies_along(graph: Graph, hops: Hops, way: Way) -> bool:
    nodes = {node for arc, _ in way for node in (graph.tails[arc], graph.heads[arc])}
    return all(graph.node_by_address[a] in nodes for a in hops if a in graph.node_by_address)


def _unjoined(graph: Graph, source: int, hops: Hops) -> Iterator[tuple[int, int]]:
    nodes = [source, *(graph.node_by_address.get(address or "") for address in hops)]
    for near, far in pairwise(nodes):
        if near is not None and far is not None and near != far:
            beside = {near, *graph.across_switches([near])}
            if not any(graph.heads[arc] in beside for arc in graph.arcs_from[far]):
                yield near, far
