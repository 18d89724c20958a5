"""Cheapest routes that keep to OSPF's areas.

Two nodes that share an area stay inside it. Any other route goes through their own areas and the
backbone. A link without an area is open to all.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from faultd.arrays import Indices
from faultd.topology.model import Component, Link
from faultd.topology.routing import FOREIGN_AREA_PENALTY, ShortestPaths

BACKBONE = "0.0.0.0"


class AreaRouting:
    def __init__(
        self,
        components: Sequence[Component],
        node_count: int,
        links: Sequence[Link],
        penalties: Indices | None = None,
    ) -> None:
        self._components, self._node_count, self._links = components, node_count, links
        self._penalties = np.zeros(2 * len(links), np.intp) if penalties is None else penalties
        self._areas_of: dict[str, frozenset[str]] = defaultdict(frozenset)
        if len({link.area for link in links} - {None}) > 1:
            for link in links:
                for end in link.ends if link.area else ():
                    self._areas_of[end] |= {link.area or ""}
        self._has_areas = bool(self._areas_of)
        self._within: dict[frozenset[str] | None, ShortestPaths] = {}

    def between(self, source: int, target: int) -> ShortestPaths:
        """The routes within the areas that these two nodes may use."""
        allowed = None
        if self._has_areas:
            ours, theirs = (self._areas_of[self._components[n].id] for n in (source, target))
            allowed = ours & theirs or ours | theirs | {BACKBONE}
        if allowed not in self._within:
            is_foreign = [bool(allowed and k.area and k.area not in allowed) for k in self._links]
            penalties = self._penalties + FOREIGN_AREA_PENALTY * np.repeat(is_foreign, 2)
            self._within[allowed] = ShortestPaths(
                self._components, self._node_count, self._links, penalties.astype(np.intp)
            )
        return self._within[allowed]

    def round_trips(self, source: int, targets: Indices) -> sparse.csr_array:
        """(targets, nodes + links + shared risks). A target out of reach has an empty row."""
        if not self._has_areas:
            return self.between(source, source).round_trips(source, targets)
        alike: dict[ShortestPaths, list[int]] = defaultdict(list)
        for position, target in enumerate(targets.tolist()):
            alike[self.between(source, target)].append(position)
        blocks = [routes.round_trips(source, targets[places]) for routes, places in alike.items()]
        order = np.argsort(np.concatenate(list(alike.values())))
        return sparse.csr_array(sparse.vstack(blocks, format="csr"))[order]
