"""The TTL of replies. It counts the routers on the way back, so a change proves a move."""

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.topology.keys import Keys

_KEY_STEP = np.uint64(0x9E3779B97F4A7C15)
_ASTRAY_FOR_S = 3600.0  # after that the new count is taken to be the path's own


class Ttls:
    """0 stands for unknown: no reply arrives with that."""

    def __init__(self, probe_count: int) -> None:
        self.latest = np.zeros(probe_count, np.uint8)
        self.as_filed = np.zeros(probe_count, np.uint8)  # on the file's route
        self._of_path = np.zeros(probe_count, np.uint8)
        self._changed_s = np.full(probe_count, -np.inf)

    def take(self, probes: Indices, ttls: Floats, now_s: float) -> tuple[Indices, Indices]:
        """Returns the probes that gave their first TTL, and those whose TTL has changed."""
        given = ttls > 0
        before = self.latest.copy()
        self.latest[probes[given]] = ttls[given]
        new = np.flatnonzero(self.latest != before)
        changed = new[before[new] > 0]
        self._changed_s[changed] = now_s
        return new[before[new] == 0], changed

    def learn(self, probes: Indices, as_filed: Mask, now_s: float) -> None:
        """These probes have just been answered, so their latest TTL may be their paths'."""
        expired = now_s - self._changed_s[probes] > _ASTRAY_FOR_S
        open_to_it = (self._of_path[probes] == 0) | expired
        self._of_path[probes[open_to_it]] = self.latest[probes[open_to_it]]
        self.as_filed[probes[open_to_it & as_filed]] = self.latest[probes[open_to_it & as_filed]]

    def expect_anew(self, probes: Indices, as_filed: Mask, now_s: float) -> None:
        self._of_path[probes] = self.as_filed[probes] * as_filed
        self._changed_s[probes] = now_s

    @property
    def astray(self) -> Mask:
        """The probes whose replies come another way than their paths say."""
        astray: Mask = (self._of_path > 0) & (self._of_path != self.latest)
        return astray

    def added_to(self, keys: Keys) -> Keys:
        """Another TTL is another path, with a baseline of its own, whether or not it is known."""
        return keys + self.latest * _KEY_STEP
