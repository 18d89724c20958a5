"""The links and addresses that a stretch of a trace has, and the graph lacks."""

from collections.abc import Iterator
from itertools import pairwise

from faultd.core.routing.habits import Habits
from faultd.core.routing.stretches import Hops, Stretch
from faultd.core.routing.unlisted import Sighting
from faultd.core.routing.ways import Way

_MOST_ADDRESSES = 4096  # that the file lacks, and whose routers are remembered


def new_ports(habits: Habits, hops: Hops, way: Way, shown: set[int]) -> Iterator[Sighting]:
    """A link that was learned from one direction has yet to show its other address."""
    graph = habits.graph
    if graph.unlisted and len(hops) == len(way) == len(shown):
        for address, (arc, _) in zip(hops, way, strict=True):
            is_new = address and graph.node_by_address.get(address) != graph.heads[arc]
            if is_new and graph.link_component(arc) in graph.unlisted:
                yield Sighting(*graph.end_names[arc], address)


def lacking(habits: Habits, stretch: Stretch, gap: Hops, *, is_last: bool) -> list[Sighting]:
    """The links that the graph would need for this stretch, unless it is unclear which."""
    graph, (start, _, end, address, _) = habits.graph, stretch
    owners = _owners(habits, stretch, gap, is_last=is_last) if gap else set()
    if owners is None or len(owners) > 1:  # a longer trace will tell
        return []
    names = [node.id for node in graph.topology.nodes]
    stops: list[tuple[str, str | None]] = [(names[start], None)]
    stops += ((unknown or "", None) for unknown in gap)
    if owners:
        stops[-1] = names[owners.pop()], gap[-1]
        if len(gap) == 1 and len(habits.came_from) < _MOST_ADDRESSES:
            habits.came_from.setdefault(gap[0] or "", set()).add(start)
    else:
        stops.append((names[end], None if address in graph.arcs_by_address else address))
    return [Sighting(near, far, port) for (near, _), (far, port) in pairwise(stops)]


def _owners(habits: Habits, stretch: Stretch, gap: Hops, *, is_last: bool) -> set[int] | None:
    """The listed routers that may have answered from the gap's last address. With none it is a
    new router, and with None it may be that or a listed one."""
    graph, (start, _, end, address, is_borrowed) = habits.graph, stretch
    owners = {graph.tails[arc] for arc in graph.arcs_by_address.get(address or "", ())}
    if not owners and len(gap) == 1:
        into = [arc ^ 1 for arc in graph.arcs_from[end]]
        unnumbered = {graph.tails[arc] for arc in into if not graph.arrival_addresses[arc]}
        if graph.neighbours(start) & graph.neighbours(end):
            owners = graph.neighbours(end)
        elif is_borrowed and len(unnumbered) == 1:
            owners = unnumbered
        elif is_last and graph.neighbours(end) - {start}:
            return None
    for hidden in list(filter(habits.may_hide, owners - {start})):
        owners = (owners | graph.neighbours(hidden)) - {hidden, end}
    return owners - {start, *graph.switches}
