"""A topology's matrix in the form that diagnosis reads, worked out once for each topology."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from faultd.arrays import Codes, Floats, Indices
from faultd.diagnosis.planned_work import excused_probes
from faultd.errors import InputError
from faultd.topology.model import Topology

# Shares fall into a few levels, so that a likelihood depends on a handful of counts. The usual
# shares (1/2, 1/3, 1/4, 1/8) have a level each.
_LEVEL_EDGES = np.array([0.09, 0.18, 0.3, 0.4, 0.6, 0.999])


class Entries(NamedTuple):
    """Entries of the matrix, in columns of equal length."""

    owner: Indices  # position among the rows or columns that were asked for
    other: Indices  # the component on that probe, or the probe across that component
    level: Codes


class Lines:
    """The rows or the columns of the matrix. Slicing through scipy costs ten times as much."""

    def __init__(self, matrix: "sparse.csr_array[np.int8] | sparse.csc_array[np.int8]") -> None:
        self._starts = matrix.indptr.astype(np.intp)
        self._others = matrix.indices.astype(np.int32)  # widened when read
        self._levels = matrix.data
        self.lengths: Indices = np.diff(self._starts)

    def one(self, line: int) -> tuple[Indices, Codes]:
        span = slice(self._starts[line], self._starts[line + 1])
        return self._others[span].astype(np.intp), self._levels[span]

    def many(self, lines: Indices) -> Entries:
        lengths = self.lengths[lines]
        owner = np.arange(len(lines)).repeat(lengths)
        shifts = self._starts[lines] - lengths.cumsum() + lengths
        places = np.arange(len(owner)) + shifts[owner]
        return Entries(owner, self._others[places].astype(np.intp), self._levels[places])


class Crossings:
    """Which probe crosses which component, and at what level.

    Level 0 is not crossed, and the last level is crossed by every try. Probes across planned work
    are left out, so they neither accuse nor clear anything.
    """

    def __init__(self, topology: Topology) -> None:
        priors = np.array([component.prior for component in topology.components], float)
        _check(topology, priors)
        self.probe_count, self.component_count = topology.shares.shape
        self.usable = ~excused_probes(topology)

        levels, self.level_shares = _levels(topology.shares.data)
        levels *= self.usable.repeat(np.diff(topology.shares.indptr))
        layout = (levels, topology.shares.indices, topology.shares.indptr)
        matrix = sparse.csr_array(layout, shape=topology.shares.shape, copy=True)
        matrix.eliminate_zeros()
        self.paths = Lines(matrix)
        self.across = Lines(matrix.tocsc())

        relative = np.log(priors) - np.log(priors.max())
        self.log_priors: Floats = relative - np.log(np.exp(relative).sum())
        self.is_link = np.array([component.kind == "link" for component in topology.components])

    @property
    def level_count(self) -> int:
        return len(self.level_shares)

    def levels_under(self, faults: Indices) -> Codes:
        """For each probe, the highest level at which it crosses one of the faults."""
        levels = np.zeros(self.probe_count, np.int8)
        if len(faults):
            entries = self.across.many(faults)
            np.maximum.at(levels, entries.other, entries.level)
        return levels


_known: WeakKeyDictionary[Topology, Crossings] = WeakKeyDictionary()


def crossings_of(topology: Topology) -> Crossings:
    if topology not in _known:
        _known[topology] = Crossings(topology)
    return _known[topology]


def _levels(shares: Floats) -> tuple[Codes, Floats]:
    """Each share's level, and each level's mean share."""
    partial = np.flatnonzero(shares < _LEVEL_EDGES[-1])
    _, level = np.unique(np.searchsorted(_LEVEL_EDGES, shares[partial]), return_inverse=True)
    means = np.bincount(level, shares[partial]) / np.bincount(level)
    levels = np.full(len(shares), len(means) + 1, np.int8)
    levels[partial] = level + 1
    return levels, np.array([0.0, *means, 1.0])


def _check(topology: Topology, priors: Floats) -> None:
    """The loader refuses all of this, but a `Topology` can also be built by hand."""
    if not topology.probes or not topology.components:
        raise InputError("the topology is empty; diagnosis needs a probe that crosses a component")
    for index in np.flatnonzero(~(np.isfinite(priors) & (priors > 0)))[:1]:
        component = topology.components[index]
        raise InputError(
            f"component {component.id!r} has the prior {component.prior}; give a number above 0"
        )
    shares = topology.shares
    for place in np.flatnonzero(~((shares.data > 0) & (shares.data <= 1 + 1e-9)))[:1]:
        probe = topology.probes[np.searchsorted(shares.indptr, place, "right") - 1]
        raise InputError(
            f"probe {probe.id!r} has the share {shares.data[place]} for "
            f"{topology.components[shares.indices[place]].id!r}; give a number above 0, at most 1"
        )
