"""Finds the most probable set of faults.

It starts afresh each time, so the answer depends on the verdicts and not on their order.
"""

from collections import defaultdict
from functools import reduce

import numpy as np

from faultd.arrays import Indices
from faultd.core.diagnosis.case import Case
from faultd.core.diagnosis.fault_sets import FaultSet
from faultd.core.diagnosis.likelihood import PASSED

# Bounds the time when nearly everything fails; the rest stays unexplained. A byte counts them.
MOST_FAULTS = 100
_BETTER = 1e-6
_DIP_NATS = 1.5
_MOST_REVISIONS = 20
_MOST_MERGERS = 4


def most_probable_set(case: Case) -> FaultSet:
    best = _grown(FaultSet.empty(case))
    for _ in range(_MOST_REVISIONS if len(best.members) < MOST_FAULTS else 0):
        before = best
        for member in before.members:
            rival = _replaced(best, member) if member in best.members else best
            if rival.score > best.score + _BETTER:
                best = rival
        if best is before and (best := _merged(best)) is before:
            break
        best = _grown(best)
    return best


def _grown(faults: FaultSet, among: Indices | None = None) -> FaultSet:
    """Add the best candidate for as long as that helps, or nearly does.

    Unexplained failures raise the estimate of false alarms, which cheapens the next. So several
    small faults can be worth adding together when none is alone.
    """
    best, best_score = faults, -np.inf
    while len(faults.members) < MOST_FAULTS:
        candidates, scores, as_it_is = (
            faults.additions
            if among is None
            else faults.additions_of(among[faults.accusing[among]])
        )
        best_score = max(best_score, as_it_is)
        if not len(scores) or scores[top := scores.argmax()] <= best_score - _DIP_NATS:
            break
        faults = faults.toggled(int(candidates[top]))
        if scores[top] > best_score + _BETTER:
            best = faults
    return best


def _replaced(faults: FaultSet, member: int) -> FaultSet:
    """The best set in which a member gives way to nothing, to another, or to several."""
    rest = faults.toggled(member)
    rivals, scores, as_it_is = rest.rivals_of(member)
    beaten = max(as_it_is, scores.max(initial=-np.inf)) > faults.score + _BETTER
    passes = np.maximum(rest.shifts[rivals, PASSED, 1:], 0).sum(1)
    if not beaten and not passes[rivals == member].any():
        return faults  # no probe speaks against it, so several in its place would only cost more
    # Greed alone would swap one router that probes get through for the next, and miss their links.
    less_disputed = 2 * passes < passes[rivals == member].sum()
    tries = [rivals[rivals != member], rivals[less_disputed], rivals[passes == 0]]
    distinct = {among.tobytes(): among for among in tries}
    return max((_grown(rest, among) for among in distinct.values()), key=lambda each: each.score)


def _merged(faults: FaultSet) -> FaultSet:
    """The best set in which several members give way to one, as a router's links to the router.

    In the place of any one of them it gains nothing, so no single swap leads there.
    """
    stands_in_for: dict[int, list[int]] = defaultdict(list)
    for member in faults.members if len(faults.members) > 1 else ():
        rivals, scores, _ = faults.toggled(member).rivals_of(member)
        saved_nats = -faults.case.log_odds[member]  # by having one fault fewer
        for rival in rivals[scores > faults.score - saved_nats].tolist():
            stands_in_for[rival].append(member)
    best = faults
    for rival in sorted(stands_in_for, key=lambda each: -len(stands_in_for[each]))[:_MOST_MERGERS]:
        if len(stands_in_for[rival]) > 1:
            merged = reduce(FaultSet.toggled, [*stands_in_for[rival], rival], faults)
            best = merged if merged.score > best.score + _BETTER else best
    return best
