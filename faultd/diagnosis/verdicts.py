"""The present verdict of each probe, and each component's count of those that cross it."""

import numpy as np

from faultd.arrays import Codes, Floats, Indices
from faultd.diagnosis.crossings import Crossings

UNKNOWN, PASSING, FAILING = 0, 1, 2


class Verdicts:
    """A tally's row is the verdict's code less one."""

    def __init__(self, crossings: Crossings) -> None:
        self.crossings = crossings
        self.codes: Codes = np.zeros(crossings.probe_count, np.int8)
        self.totals: Floats = np.zeros(2)  # passing, failing
        # (components, 2, levels); level 0 stays empty
        self.counts: Floats = np.zeros((crossings.component_count, 2, crossings.level_count))

    def update(self, probes: Indices, codes: Codes) -> bool:
        """Take new verdicts, of which a probe's last one holds. Says whether any changed."""
        if len(probes) > 1:
            probes, last = np.unique(probes[::-1], return_index=True)
            codes = codes[::-1][last]
        changed = (self.codes[probes] != codes) & self.crossings.usable[probes]
        probes, codes = probes[changed], codes[changed]
        self._count(probes, -1.0)
        self.codes[probes] = codes
        self._count(probes, 1.0)
        return len(probes) > 0

    def failing(self) -> Indices:
        return np.flatnonzero(self.codes == FAILING)

    def _count(self, probes: Indices, sign: float) -> None:
        probes = probes[self.codes[probes] != UNKNOWN]
        if not len(probes):
            return
        rows = self.codes[probes] - 1
        self.totals += sign * np.bincount(rows, minlength=2)
        owner, components, levels = self.crossings.paths.many(probes)
        cells = (components * 2 + rows[owner]) * self.crossings.level_count + levels
        np.add.at(self.counts.reshape(-1), cells, sign)
