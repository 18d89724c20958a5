"""What a link's own pings say of it. Each tests one direction, as the reply goes any way."""

from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.evidence.runs import Runs
from faultd.core.routing.routes import Routed
from faultd.topology.model import Topology


class Silence(NamedTuple):
    since_s: dict[int, float]  # the links with a ping that went silent after the last reply across
    other_way: Mask  # the pings that cross such a link against the direction in which it is silent


class LinkPings:
    def __init__(self, topology: Topology, own_link: Indices) -> None:
        self._pings = np.flatnonzero(own_link >= 0)
        self._link = own_link[self._pings]
        targets = [topology.probes[ping].target or "" for ping in self._pings.tolist()]
        self._port = np.unique(targets, return_inverse=True)[1]

    def silence(
        self, down: Mask, in_sight: Mask, routed: Routed, runs: Runs, last_s: Floats
    ) -> Silence:
        pings, other_way = self._pings, np.zeros(len(down), bool)
        if not (failing := down[pings]).any():
            return Silence({}, other_way)
        replied = (runs.clean_nats[pings] > 0) & ~routed.cannot_vouch[pings]
        replied_s = np.where(replied, last_s[pings], -np.inf)
        # A failure in one direction stands until that direction answers, while it can be asked.
        is_one_way = ~routed.cannot_vouch[pings] & in_sight[pings]
        by_port, by_link = (_latest(replied_s, groups) for groups in (self._port, self._link))
        since_s = runs.bad_since_s[pings]
        silent = failing & (since_s > np.where(is_one_way, by_port, by_link))
        dark = silent & is_one_way
        against = np.isin(self._link, self._link[dark]) & ~np.isin(self._port, self._port[dark])
        other_way[pings[against]] = True
        order = np.flatnonzero(silent)[np.argsort(-since_s[silent])]
        earliest_s = dict(zip(self._link[order].tolist(), since_s[order].tolist(), strict=True))
        return Silence(earliest_s, other_way)


def _latest(times_s: Floats, groups: Indices) -> Floats:
    """For each entry, the latest time in its group."""
    latest_s = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(latest_s, groups, times_s)
    return latest_s[groups]
