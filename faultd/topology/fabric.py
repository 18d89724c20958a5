"""The roles in a BGP fabric, as far as its cabling shows them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from faultd.topology.model import Link, Node

_MOST_LEAVES_A_HOST = 2


def leaves_of(links: Sequence[Link], agents_nodes: Iterable[str]) -> set[str]:
    """Agents sit on leaves, or on hosts below them, and other leaves are cabled as those are.

    A leaf that is missed only leaves a detour open that the fabric would not take.
    """
    cabled = _neighbours(links)
    stubs = {node: next(iter(others)) for node, others in cabled.items() if len(others) == 1}
    beside = {node: others - stubs.keys() for node, others in cabled.items() if node not in stubs}
    degree = {node: len(others) for node, others in beside.items()}
    known = {stubs.get(node, node) for node in agents_nodes} & beside.keys()
    if not known:
        fewest = min(degree.values(), default=0)
        known = {node for node in beside if degree[node] == fewest}
    leaves: set[str] = set()
    for node in sorted(known, key=lambda node: (degree[node], node)):
        if beside[node] and leaves.isdisjoint(beside[node]):  # or else the agent is on a spine
            leaves.add(node)
    uplinks = {frozenset(beside[leaf]) for leaf in leaves}
    patterns = {tuple(sorted(degree[other] for other in others)) for others in uplinks}
    for node, others in beside.items():
        is_alike = tuple(sorted(degree[other] for other in others)) in patterns
        if leaves.isdisjoint(others) and (is_alike or any(others <= up for up in uplinks)):
            leaves.add(node)
    return leaves


def hosts_of(nodes: Sequence[Node], links: Sequence[Link]) -> set[str]:
    """The nodes that hang from one leaf, or from a pair whose spines have more leaves than that."""
    cabled, leaves = _neighbours(links), {node.id for node in nodes if not node.transit}
    wide = {node for node, others in cabled.items() if len(others) > _MOST_LEAVES_A_HOST} - leaves
    return {
        node
        for node, others in cabled.items()
        if others <= leaves
        and len(others) <= _MOST_LEAVES_A_HOST
        and (len(others) == 1 or all(cabled[leaf] & wide for leaf in others))
    }


def _neighbours(links: Sequence[Link]) -> dict[str, set[str]]:
    neighbours: dict[str, set[str]] = defaultdict(set)
    for first, second in (link.ends for link in links):
        neighbours[first].add(second)
        neighbours[second].add(first)
    return neighbours
