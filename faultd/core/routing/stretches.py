"""Cuts a trace's hops at the routers that the graph knows by their addresses."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from faultd.core.routing.graph import Graph
from faultd.core.routing.habits import Habits

Hops = Sequence[str | None]


class Stretch(NamedTuple):
    """From one router that the file knows by its address to the next."""

    start: int
    gap: tuple[str | None, ...]  # the silent and unknown hops between them
    end: int
    address: str | None  # from which the end answered, unless that says nothing of its port
    is_borrowed: bool = False  # it was the router's own, as an unnumbered port's is


def stretches_of(
    habits: Habits, suspects: Collection[int], ends: tuple[int, int], hops: Hops, reached: bool
) -> Iterator[Stretch]:
    """It also notes which routers and ports have answered."""
    graph, (source, target) = habits.graph, ends
    start, gap = source, list[str | None]()
    ends_at_host = reached and bool(hops) and hops[-1] not in graph.node_by_address
    for number, address in enumerate(hops, 1):
        node = graph.node_by_address.get(address or "")
        is_asked = reached and number == len(hops)
        # The last hop before a host is the host's own router, whatever it was once taken for.
        if node is None or (ends_at_host and number == len(hops) - 1 and node in graph.unlisted):
            gap += [] if is_asked else [address]
            continue
        if node != start:
            if number == 1:
                habits.without_gateway.add(source)
            if number < len(hops):  # the last may be an error of another kind
                habits.answering.add(node)
                habits.live_addresses.update(graph.arcs_by_address.keys() & {address})
            arcs = graph.arcs_by_address.get(address or "", ())
            gateways = int(start == source and source not in habits.without_gateway)
            is_next = is_asked and len(gap) <= gateways
            is_handed_over = is_next and any(_hands_over(graph, start, a, suspects) for a in arcs)
            port = address if is_handed_over or (arcs and not is_asked) else None
            yield Stretch(start, tuple(gap), node, port, not arcs and number < len(hops))
        start, gap = node, []
        if node == target:
            return
    if reached and start != target:  # the last router before the host, unless a tunnel hid it
        yield Stretch(start, tuple(gap[:-1]), target, gap[-1] if gap else None)


def _hands_over(graph: Graph, router: int, arc: int, suspects: Collection[int]) -> bool:
    """Whether it is on the subnet at the arc's head, by a link that is not in doubt."""
    entries = graph.entries(arc)
    links = map(graph.link_component, entries.get(router, ()))
    return router in entries and not any(link in suspects for link in links)


def likely_gaps(stretch: Stretch, is_first: bool, *, is_last: bool) -> Iterator[Hops]:
    """Without the gateway; and without silences that are the target's own first replies, lost."""
    for gap in (stretch.gap[1:], stretch.gap) if is_first and stretch.gap else (stretch.gap,):
        yield gap
        while is_last and gap and gap[-1] is None:
            yield (gap := gap[:-1])
