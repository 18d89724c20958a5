"""The network as sites and the links between them: what stays joined when parts are taken out."""

from collections import Counter, defaultdict

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from faultd.arrays import Indices, Mask
from faultd.topology.model import Topology

NOWHERE = -1
_ANSWERS_KEPT = 64


class Sites:
    """A site is a node, known by its position. `out` is always a set of components' ids."""

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self.ids = [node.id for node in topology.nodes]
        self._index = index = {name: position for position, name in enumerate(self.ids)}
        at = {agent.id: index.get(agent.node or "", NOWHERE) for agent in topology.agents}
        probes, links = topology.probes, topology.links
        self.source_of_probe = np.array([at.get(p.agent or "", NOWHERE) for p in probes], np.intp)
        self.target_of_probe = np.array([index.get(p.to or "", NOWHERE) for p in probes], np.intp)
        ends = [index[end] for link in links for end in link.ends]
        self._ends = np.array(ends, np.intp).reshape(-1, 2)
        self._agents = np.bincount([n for n in at.values() if n != NOWHERE], minlength=len(index))
        self._links_of: dict[str, list[int]] = defaultdict(list)
        for position, link in enumerate(links):
            for component in (link.id, *link.ends, *link.shared_risks):
                self._links_of[component].append(position)
        self._known_singles: dict[frozenset[str], frozenset[str]] = {}

    def links_of(self, component: str) -> list[str]:
        """The links that go down with it."""
        return [self.topology.links[link].id for link in self._links_of.get(component, ())]

    def severed(self, out: frozenset[str], more: frozenset[str]) -> Mask:
        """The sites that `more` takes from the greater part of what was joined to them."""
        before, after = self._parts(out), self._parts(out | more)
        is_down = np.zeros(len(self.ids), bool)
        is_down[[self._index[name] for name in more & self._index.keys()]] = True
        sizes, agents = np.bincount(after, ~is_down)[after], np.bincount(after, self._agents)[after]
        order = np.lexsort((after, -agents, -sizes))
        _, first = np.unique(before[order], return_index=True)
        severed: Mask = (after != after[order[first]][before]) | is_down
        return severed

    def single_links(self, out: frozenset[str]) -> frozenset[str]:
        """The links that have no way round."""
        # An lru_cache of the method would be a cycle, and keep a replaced topology in memory.
        if out not in self._known_singles:
            if len(self._known_singles) >= _ANSWERS_KEPT:
                self._known_singles.clear()
            self._known_singles[out] = self._find_single_links(out)
        return self._known_singles[out]

    def _find_single_links(self, out: frozenset[str]) -> frozenset[str]:
        working = np.flatnonzero(self._working(out))
        pairs = [(min(ends), max(ends)) for ends in self._ends[working].tolist()]
        bridges = {(min(ends), max(ends)) for ends in nx.bridges(nx.Graph(pairs))}
        parallel = Counter(pairs)
        return frozenset(
            self.topology.links[link].id
            for link, pair in zip(working.tolist(), pairs, strict=True)
            if pair in bridges and parallel[pair] == 1
        )

    def _working(self, out: frozenset[str]) -> Mask:
        working = np.ones(len(self._ends), bool)
        working[[link for component in out for link in self._links_of.get(component, ())]] = False
        return working

    def _parts(self, out: frozenset[str]) -> Indices:
        tails, heads = self._ends[self._working(out)].T
        graph = sparse.csr_array((np.ones(len(tails)), (tails, heads)), (len(self.ids),) * 2)
        return connected_components(graph, directed=False)[1].astype(np.intp)
