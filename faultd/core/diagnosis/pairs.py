"""Two faults that could pass for one, such as two links of a router for the router."""

from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices
from faultd.core.diagnosis.fault_sets import FaultSet

_MOST_HALVES = 6
_MOST_PAIRS = 24
_HOPELESS_NATS = 12.0


class Pairs(NamedTuple):
    candidates: Indices  # (pairs, 2)
    scores: Floats
    tallies: Floats  # (pairs, rows, levels)


def no_pairs(others: FaultSet) -> Pairs:
    return Pairs(np.zeros((0, 2), np.intp), np.zeros(0), np.zeros((0, *others.tally.shape)))


def pairs_instead_of(others: FaultSet, member: int) -> Pairs:
    """The best pairs that divide a member's failures between them.

    One of a pair accounts for at least half, so only those are tried as the first.
    """
    shared, classes = others.shared_failures(member), others.case.scope
    partial = (shared > 0) & (shared < shared[member]) & (classes == classes[member])
    candidates, scores, _ = others.rivals_of(member)
    halves = np.flatnonzero((partial & (2 * shared >= shared[member]))[candidates])
    if not len(halves):
        return no_pairs(others)
    least = scores[candidates == member][0] - _HOPELESS_NATS
    found = [no_pairs(others)]
    for first in candidates[halves[np.argsort(-scores[halves], kind="stable")[:_MOST_HALVES]]]:
        with_first = others.toggled(int(first))
        # The second must account for most of what the first leaves.
        left = shared[member] - shared[first]
        seconds = np.flatnonzero(partial & (2 * shared >= left) & with_first.accusing)
        _, pair_scores, _ = with_first.additions_of(seconds)
        kept = pair_scores > least
        seconds = seconds[kept]
        both = np.column_stack([np.full_like(seconds, first), seconds])
        found.append(Pairs(both, pair_scores[kept], with_first.shifts[seconds] + with_first.tally))
        partial[first] = False  # or the same pair would be found again, the other way round
    pairs = Pairs(*map(np.concatenate, zip(*found, strict=True)))
    best = np.argsort(-pairs.scores, kind="stable")[:_MOST_PAIRS]
    return Pairs(pairs.candidates[best], pairs.scores[best], pairs.tallies[best])
