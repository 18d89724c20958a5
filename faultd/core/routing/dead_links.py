"""Which silent links routing cannot be using."""

from collections.abc import Iterable

from faultd.core.routing.graph import Graph


def dead_links(graph: Graph, silent: Iterable[int], blamed: set[int]) -> frozenset[int]:
    """Those blamed, or whose routers or shared risks are. Silence alone may be a filter."""
    links = (link for link in silent if not blamed.isdisjoint((link, *graph.causes_of(link))))
    return frozenset(member for link in links for member in graph.bundle_of(link))
