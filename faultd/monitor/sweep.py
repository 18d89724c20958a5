"""A small set of probes that crosses every component, and rotates through all of them."""

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.topology.model import Topology

ROTATION_INTERVALS = 30  # every probe is measured this often, so that it keeps a baseline
SURE_SHARE = 0.999
_MISS_NATS = 3.0  # a component that probes only may cross is missed by one sweep in twenty


def plan_sweep(topology: Topology, askable: Mask, telling: Mask, last_s: Floats) -> Indices:
    """Choose among the askable probes, stalest first. Only a telling one covers its path."""
    candidates = np.flatnonzero(askable)
    by_staleness = candidates[np.argsort(last_s[candidates], kind="stable")]
    turn = np.zeros(len(askable), np.intp)
    turn[by_staleness] = np.arange(len(by_staleness))
    chosen = np.zeros(len(askable), bool)
    chosen[by_staleness[: -(-len(by_staleness) // ROTATION_INTERVALS)]] = True

    # Those have covered most of a large network. The rest get an entry for each crossing.
    paths = topology.shares[np.flatnonzero(chosen & telling)]
    left = np.ones(paths.shape[1], bool)
    left[paths.indices[paths.data >= SURE_SHARE]] = False
    columns = topology.shares_by_component[:, np.flatnonzero(left)]
    component = np.repeat(np.arange(columns.shape[1]), np.diff(columns.indptr))
    usable = (askable & telling)[columns.indices]
    probe = columns.indices[usable].astype(np.intp)
    component, share = component[usable], columns.data[usable]
    sure = share >= SURE_SHARE
    _cover_greedily(probe[sure], component[sure], turn, chosen)
    chancy = np.bincount(component[sure], minlength=columns.shape[1])[component] == 0
    _cover_by_chance(probe[chancy], component[chancy], share[chancy], turn, chosen)
    return by_staleness[chosen[by_staleness]]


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
