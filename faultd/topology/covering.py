"""The part of a large mesh that is worth sending: a few probes for each link.

Choices go by lots that depend only on ids, so a change to the network changes few of them.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from faultd.arrays import Floats, Indices, Mask
from faultd.topology.keys import Keys, digest
from faultd.topology.paths import SURE_SHARE
from faultd.topology.routed_mesh import RoutedMesh

_WITNESSES = 3  # of each far end and each component, so that no verdict stands alone
_FLOWS_A_LINK = 2  # in a Clos, ten or so then cross each link in each direction
# A flow that ECMP may send across a link is worth this part of its share. Three witnesses are
# then eight crossings to be expected, and the chance of none is 1 in 3,000.
_WORTH_OF_A_CHANCE = 3 / 8
_MOST_CROSSINGS_SEARCHED = 6_000_000  # a second or two


def covering_stops(routed: RoutedMesh) -> list[Indices]:
    """For each agent, the stops that it probes, in every series that has them."""
    cover = _Cover(routed)
    cover.draw_lots()
    cover.ping_across_links()
    cover.mend()
    return [offered[taken] for offered, taken in zip(cover.offered, cover.taken, strict=True)]


class _Cover:
    def __init__(self, routed: RoutedMesh) -> None:
        self._routed, inventory = routed, routed.inventory
        self._agent_keys = _keys([f"{agent.id}>" for agent in routed.agents])
        names = [node.id for node in inventory.nodes] + [f"/{a.id}" for a in routed.agents]
        self._stop_keys = _keys(names)
        # By series and agent, the stops of the probes that the daemon can ask for.
        self._of_series: list[list[NDArray[np.int32]]] = [[] for _ in routed.mesh.series]
        self.offered: list[Indices] = []  # by agent, those of all series, sorted
        self._flows: list[NDArray[np.int16]] = []  # how many go to each of those
        for agent in routed.agents:
            flows = np.zeros(len(names), np.int16)
            planned = routed.everything_of(agent).items()
            for found, (series, far_ends) in zip(self._of_series, planned, strict=True):
                asked = [] if series.entry.passive else [far for far in far_ends if not far.spared]
                found.append(stops := routed.stops(asked).astype(np.int32))
                flows[stops] = np.maximum(flows[stops], len(series.flows))
            self.offered.append(np.flatnonzero(flows))
            self._flows.append(flows[self.offered[-1]])
        self.taken: list[Mask] = [np.zeros(len(stops), bool) for stops in self.offered]
        self._witnesses = np.zeros(len(inventory.components))
        self._signatures = np.zeros(len(inventory.components), np.uint64)  # equal if crossed alike

    def draw_lots(self) -> None:
        """In each series, every far end has a few senders, and every sender a few far ends."""
        for series, stops_of in zip(self._routed.mesh.series, self._of_series, strict=True):
            count = _WITNESSES
            if series.entry.kind == "udp":
                pairs = _FLOWS_A_LINK * len(self._routed.inventory.links) / len(series.flows)
                count = max(count, round(pairs / max(len(series.senders), 1)))
            lowest = np.full((count, len(self._stop_keys)), np.inf)
            for agent, stops in enumerate(stops_of):
                lots = _lots(self._agent_keys[agent], self._stop_keys[stops])
                lower = lots < lowest[-1, stops]
                lowest[-1, stops[lower]] = lots[lower]
                lowest[:, stops[lower]] = np.sort(lowest[:, stops[lower]], axis=0)
            for agent, stops in enumerate(stops_of):
                lots = _lots(self._agent_keys[agent], self._stop_keys[stops])
                drawn = lots <= lowest[-1, stops]
                drawn[np.argsort(lots)[:count]] = True
                self.taken[agent][self.offered[agent].searchsorted(stops[drawn])] = True

    def ping_across_links(self) -> None:
        """The nearest agent whose route ends over a link pings the node there.

        In a fabric that is the one probe which ECMP cannot send another way.
        """
        routed, links = self._routed, self._routed.inventory.links
        link_keys = _keys([link.id for link in links])
        best = np.full(len(links), np.inf)
        sender, far_node = np.full((2, len(links)), -1)
        for agent, entry in enumerate(routed.agents):
            home = routed.inventory.index[entry.node]
            routes = routed.routing.between(home, home)
            is_offered = np.zeros(len(self._stop_keys), bool)
            is_offered[self.offered[agent]] = True
            arcs = routes.cheapest_arcs(home)
            arcs = arcs[is_offered[routes.heads[arcs]]]
            link, cost = arcs // 2, routes.distances(home)[routes.tails[arcs]].astype(float)
            score = cost + _lots(self._agent_keys[agent], link_keys[link])
            nearer = score < best[link]
            link = link[nearer]
            best[link], sender[link], far_node[link] = (
                score[nearer],
                agent,
                routes.heads[arcs[nearer]],
            )
        for agent, offered in enumerate(self.offered):
            self.taken[agent][offered.searchsorted(far_node[sender == agent])] = True

    def mend(self) -> None:
        """Add probes where a component has few witnesses, or is not yet told from another."""
        routed, searched = self._routed, 0
        for agent, entry in enumerate(routed.agents):
            rows = np.flatnonzero(self.taken[agent])
            self._count(agent, rows, routed.round_trips(entry, self.offered[agent][rows]))
        for agent in np.argsort(self._agent_keys).tolist():
            is_complete = (self._witnesses >= _WITNESSES).all() and not len(self._twins()[0])
            if is_complete or searched > _MOST_CROSSINGS_SEARCHED:
                return
            rows = np.flatnonzero(~self.taken[agent])
            shares = routed.round_trips(routed.agents[agent], self.offered[agent][rows])
            searched += shares.nnz
            order = np.argsort(-np.diff(shares.indptr), kind="stable")  # long paths mend most
            self._mend_from(agent, rows[order], shares[order])

    def _mend_from(self, agent: int, rows: Indices, shares: sparse.csr_array) -> None:
        columns = shares.tocsc()
        wanted = _first_rows(columns[:, np.flatnonzero(self._witnesses < _WITNESSES)])
        while True:
            self._count(agent, rows[wanted], shares[wanted])
            first, second = self._twins()
            wanted = _first_rows(columns[:, first] - columns[:, second])
            if not len(wanted := wanted[~self.taken[agent][rows[wanted]]]):
                return

    def _count(self, agent: int, rows: Indices, shares: sparse.csr_array) -> None:
        self.taken[agent][rows] = True
        lengths = np.diff(shares.indptr)
        chances = shares.data * self._flows[agent][rows].repeat(lengths) * _WORTH_OF_A_CHANCE
        worth = np.where(shares.data >= SURE_SHARE, 1, chances)
        self._witnesses += np.bincount(shares.indices, worth, len(self._witnesses))
        paths = _mixed(self._agent_keys[agent] ^ self._stop_keys[self.offered[agent][rows]])
        marks = _mixed(paths.repeat(lengths) ^ shares.data.view(np.uint64))
        np.add.at(self._signatures, shares.indices, marks)

    def _twins(self) -> tuple[Indices, Indices]:
        """Pairs of components that are crossed alike so far. A group is a chain of them."""
        order = np.argsort(self._signatures, kind="stable")
        alike = np.flatnonzero(np.diff(self._signatures[order]) == 0)
        return order[alike], order[alike + 1]


def _first_rows(columns: sparse.csc_array) -> Indices:
    """The first row of each column that has any."""
    columns.sort_indices()
    starts = columns.indptr[:-1][np.diff(columns.indptr) > 0]
    return np.unique(columns.indices[starts]).astype(np.intp)


def _keys(names: list[str]) -> Keys:
    return np.array(list(map(digest, names)), np.uint64)


def _mixed(keys: Keys) -> Keys:
    """Multiplying by large odd numbers spreads every bit of a key over the rest."""
    for factor in 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93:
        keys = (keys ^ keys >> np.uint64(32)) * np.uint64(factor)
    return keys ^ keys >> np.uint64(32)


def _lots(agent_key: np.uint64, keys: Keys) -> Floats:
    """From 0 to 1."""
    return _mixed(keys ^ agent_key) / 2.0**64
