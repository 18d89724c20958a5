"""What a link's own pings say of it. Each tests one direction, as the reply goes any way."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.evidence.evidence import Evidence
from faultd.topology.model import Topology


class Silence(NamedTuple):
    since_s: dict[int, float]  # the links with a ping that went silent after the last reply across
    other_way: Indices  # the pings that cross such a link against the direction of its silence


class LinkPings:
    def __init__(self, topology: Topology, own_link: Indices) -> None:
        self._pings = np.flatnonzero(own_link >= 0)
        self._link = own_link[self._pings]
        targets = [topology.probes[ping].target or "" for ping in self._pings.tolist()]
        self._port = np.unique(targets, return_inverse=True)[1]

    def silence(
        self, evidence: Evidence, in_sight: Mask, is_in_use: Callable[[int, float], bool]
    ) -> Silence:
        """A link that a trace has crossed since is not silent: its addresses are filtered."""
        pings, since_s = self._pings, evidence.silent_since_s[self._pings]
        if not (failing := since_s < np.inf).any():
            return Silence({}, pings[:0])
        replied_s = evidence.got_through_s[pings]
        # A failure in one direction stands until that direction answers, while it can be asked.
        is_one_way = ~evidence.cannot_vouch[pings] & in_sight[pings]
        by_port, by_link = (_latest(replied_s, groups) for groups in (self._port, self._link))
        silent = failing & (since_s > np.where(is_one_way, by_port, by_link))
        order = np.flatnonzero(silent)[np.argsort(since_s[silent])]
        latest_s = dict(zip(self._link[order].tolist(), since_s[order].tolist(), strict=True))
        links = {link: at_s for link, at_s in latest_s.items() if not is_in_use(link, at_s)}
        dark = silent & is_one_way & np.isin(self._link, list(links))
        against = np.isin(self._link, self._link[dark]) & ~np.isin(self._port, self._port[dark])
        return Silence(links, pings[against])

    def answers_across(self, evidence: Evidence, bundle: list[int], since_s: float) -> bool:
        pings = self._pings[np.isin(self._link, bundle)]
        pings = pings[~evidence.cannot_vouch[pings] & (evidence.last_s[pings] >= since_s)]
        return bool(len(pings)) and bool((evidence.replied_s[pings] >= since_s).all())


def _latest(times_s: Floats, groups: Indices) -> Floats:
    """For each entry, the latest time in its group."""
    latest_s = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(latest_s, groups, times_s)
    return latest_s[groups]
