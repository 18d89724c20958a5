"""Probes that say the same thing, counted together."""

import numpy as np

from faultd.arrays import Indices, Mask, spans
from faultd.core.diagnosis.crossings import Entries

_WORTH_A_TABLE = 10_000  # entries; fewer are looked up by bisection


class Cohorts:
    """A cohort is the probes with one path, class and verdict. They are sorted by path."""

    def __init__(
        self, probes: Indices, paths: Indices, classes: Indices, verdicts: Indices
    ) -> None:
        """The arrays have an element for each of the probes."""
        width = 1 + int(classes.max(initial=0))
        keys = (paths * width + classes) * 3 + verdicts
        order = np.argsort(keys, kind="stable")
        self.probes: Indices = probes[order]
        self._starts, self.sizes = _runs(keys[order])
        firsts = order[self._starts]
        self.path, self.probe_class, self.verdict = paths[firsts], classes[firsts], verdicts[firsts]

    def __len__(self) -> int:
        return len(self.sizes)

    def on(self, paths: Entries) -> Entries:
        """The same entries, with each path's cohorts in its place."""
        if len(paths.other) < _WORTH_A_TABLE:
            starts = self.path.searchsorted(paths.other)
            lengths = self.path.searchsorted(paths.other, "right") - starts
        else:
            counts = np.bincount(self.path, minlength=paths.other.max() + 1)
            lengths = counts[paths.other]
            starts = counts.cumsum()[paths.other] - lengths
        cohorts = spans(starts, lengths)
        return Entries(paths.owner.repeat(lengths), cohorts, paths.level.repeat(lengths))

    def members(self, cohorts: Indices) -> Indices:
        """Their probes, cohort by cohort."""
        return self.probes[spans(self._starts[cohorts], self.sizes[cohorts])]

    def first_of(self, cohorts: Indices, available: Mask | None) -> Indices:
        """One available probe of each, or -1."""
        if available is None:
            return self.probes[self._starts[cohorts]]
        probes, owner = self.members(cohorts), np.arange(len(cohorts)).repeat(self.sizes[cohorts])
        firsts, usable = np.full(len(cohorts), -1), np.flatnonzero(available[probes])[::-1]
        firsts[owner[usable]] = probes[usable]
        return firsts

    def holding(self, probes: Indices) -> Indices:
        """The cohorts that any of these probes is in."""
        places = np.flatnonzero(np.isin(self.probes, probes))
        return np.unique(np.searchsorted(self._starts, places, "right") - 1)


def _runs(ordered: Indices) -> tuple[Indices, Indices]:
    """Where each run of equal values starts, and its length."""
    changes = np.ones(len(ordered) + 1, bool)
    changes[1:-1] = ordered[1:] != ordered[:-1]
    edges = np.flatnonzero(changes)
    return edges[:-1], edges[1:] - edges[:-1]
