"""A small set of probes that crosses every component, and rotates through all of them."""

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.evidence.rhythm import ROTATION_INTERVALS
from faultd.topology.model import Topology
from faultd.topology.paths import SURE_SHARE, Paths

_MISS_NATS = 3.0  # a component that probes only may cross is missed by one sweep in twenty
# In a fabric the first few cross nearly everything, and all would take too much time and memory.
_FIRST_CONSIDERED, _MOST_CROSSINGS = 4000, 500_000
_LONGEST_SINGLE_WAY = 24  # components


def plan_sweep(paths: Paths, askable: Mask, telling: Mask, last_s: Floats) -> Indices:
    """Choose among the askable probes, stalest first. Only a telling one covers its path."""
    candidates = np.flatnonzero(askable)
    by_staleness = candidates[np.argsort(last_s[candidates], kind="stable")]
    turn = np.zeros(len(askable), np.intp)
    turn[by_staleness] = np.arange(len(by_staleness))
    chosen = np.zeros(len(askable), bool)
    chosen[by_staleness[: -(-len(by_staleness) // ROTATION_INTERVALS)]] = True

    # Those have covered most of a large network. The rest get an entry for each crossing.
    left = paths.witnesses(chosen & telling) == 0
    usable = by_staleness[telling[by_staleness]]
    first = usable[: max(_FIRST_CONSIDERED, 2 * chosen.sum())]
    first = first[paths.lengths(first).cumsum() <= _MOST_CROSSINGS]
    for pool in (first, usable[len(first) :]):
        if not (len(pool) and left.any()):
            break
        wanted = np.flatnonzero(left)
        rows = paths.of_probe[pool]  # the first has few rows, and the rest few columns
        crossed = paths.shares[rows][:, wanted] if pool is first else paths.shares[:, wanted][rows]
        entries = crossed.tocoo()
        probe, component, share = pool[entries.row], entries.col.astype(np.intp), entries.data
        sure = share >= SURE_SHARE
        _cover_greedily(probe[sure], component[sure], turn, chosen)
        chancy = np.bincount(component[sure], minlength=len(wanted))[component] == 0
        _cover_by_chance(probe[chancy], component[chancy], share[chancy], turn, chosen)
        left[wanted[component]] = False
    return by_staleness[chosen[by_staleness]]


def last_links(topology: Topology, pinged: Indices) -> Indices:
    """For each ping that has one way to its router, the link by which it arrives; otherwise -1.

    Flows leave a dead ECMP link without a sign. Such a ping fails, or its TTL changes.
    """
    paths, index = topology.paths, topology.component_index
    ends = np.full((len(topology.components), 2), -1)
    for each in topology.links:
        ends[index[each.id]] = [index[end] for end in each.ends]
    pings = np.flatnonzero(pinged >= 0)
    pings = pings[paths.lengths(pings) <= _LONGEST_SINGLE_WAY]
    entries = paths.shares[paths.of_probe[pings]].tocoo()
    ping, link = pings[entries.row], entries.col
    is_last = (entries.data >= SURE_SHARE) & (ends[link] == pinged[ping, None]).any(axis=1)
    links = np.full(len(pinged), -1, np.intp)
    links[ping[is_last]] = link[is_last]
    return links


def plan_link_sweep(link: Indices, in_turn: Mask, merit: Indices, last_s: Floats) -> Indices:
    """For each link, the stalest of its pings with the most merit. Those `in_turn` take turns."""
    pings = np.flatnonzero((link >= 0) & ((merit > 0) | in_turn))
    pings = pings[np.argsort(last_s[pings], kind="stable")]
    ranked = pings[np.argsort(-merit[pings], kind="stable")]
    best, turns = ranked[np.unique(link[ranked], return_index=True)[1]], pings[in_turn[pings]]
    return np.union1d(best[merit[best] > 0], turns[: -(-len(turns) // ROTATION_INTERVALS)])


def _cover_greedily(probe: Indices, component: Indices, turn: Indices, chosen: Mask) -> None:
    """Greedy set cover, many picks a round: each probe that is best for all it would add."""
    covered = np.zeros(component.max(initial=0) + 1, bool)
    while True:
        covered[component[chosen[probe]]] = True
        still_open = ~covered[component]
        probe, component = probe[still_open], component[still_open]
        if not len(probe):
            return
        gain = np.bincount(probe, minlength=len(turn))
        merit = (gain * len(turn) - turn)[probe]
        best = np.zeros(len(covered), np.intp)
        np.maximum.at(best, component, merit)
        wins = np.bincount(probe[merit == best[component]], minlength=len(turn))
        chosen |= (wins == gain) & (gain > 0)


def _cover_by_chance(
    probe: Indices, component: Indices, share: Floats, turn: Indices, chosen: Mask
) -> None:
    """Give each component probes, the chosen and then the stalest, until a miss is unlikely."""
    order = np.argsort((2 * component + ~chosen[probe]) * len(turn) + turn[probe])
    probe, component, nats = probe[order], component[order], -np.log1p(-share[order])
    before = np.cumsum(nats) - nats
    before -= before[np.searchsorted(component, component)]
    chosen[probe[before < _MISS_NATS]] = True
