"""Which silent links routing cannot be using."""

from collections.abc import Collection, Iterable

from faultd.network.graph import Graph


def dead_links(graph: Graph, silent: Iterable[int], blamed: Collection[int]) -> frozenset[int]:
    """Those blamed, or whose routers or shared risks are. Silence alone may be a filter."""

    def is_blamed(link: int) -> bool:
        arc = 2 * (link - graph.node_count)
        causes = link, graph.tails[arc], graph.heads[arc], *graph.risks[arc // 2]
        return any(cause in blamed for cause in causes)

    links = (link for link in silent if is_blamed(link))
    return frozenset(member for link in links for member in graph.bundle_of(link))
