"""Probes that say the same thing, counted together."""

import numpy as np

from faultd.arrays import Indices, Mask, spans
from faultd.core.diagnosis.crossings import Entries


class Cohorts:
    """A cohort is the probes with one path, class and verdict. They are sorted by path."""

    def __init__(
        self, probes: Indices, paths: Indices, classes: Indices, verdicts: Indices, path_count: int
    ) -> None:
        """The arrays have an element for each of the probes."""
        width = 1 + int(classes.max(initial=0))
        keys = (paths * width + classes) * 3 + verdicts
        order = np.argsort(keys, kind="stable")
        self.probes: Indices = probes[order]
        self._starts, self.sizes = _runs(keys[order])
        firsts = order[self._starts]
        self.path, self.probe_class, self.verdict = paths[firsts], classes[firsts], verdicts[firsts]
        starts, lengths = _runs(self.path)
        self._first_on_path = np.zeros(path_count, np.int32)
        self._count_on_path = np.zeros(path_count, np.int32)
        self._first_on_path[self.path[starts]] = starts
        self._count_on_path[self.path[starts]] = lengths

    def __len__(self) -> int:
        return len(self.sizes)

    def on(self, paths: Entries) -> Entries:
        """The same entries, with each path's cohorts in its place."""
        lengths = self._count_on_path[paths.other].astype(np.intp)
        cohorts = spans(self._first_on_path[paths.other].astype(np.intp), lengths)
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
