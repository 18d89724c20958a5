"""Finds the most probable set of faults.

It starts afresh each time, so the answer depends on the verdicts and not on their order.
"""

import numpy as np

from faultd.diagnosis.fault_sets import Case, FaultSet
from faultd.diagnosis.likelihood import PASSED

MOST_FAULTS = 100  # bounds the time when nearly everything fails; the rest stays unexplained
_BETTER = 1e-6
_DIP_NATS = 1.5
_MOST_REVISIONS = 20


def most_probable_set(case: Case) -> FaultSet:
    best = _grown(case.no_faults())
    for _ in range(_MOST_REVISIONS if len(best.members) < MOST_FAULTS else 0):
        before = best
        for member in before.members:
            rival = _replaced(best, member) if member in best.members else best
            if rival.score > best.score + _BETTER:
                best = _grown(rival)
        if best is before:
            break
    return best


def _grown(faults: FaultSet, barred: int = -1) -> FaultSet:
    """Add the best candidate for as long as that helps, or nearly does.

    Unexplained failures raise the estimate of false alarms, which cheapens the next. So several
    small faults can be worth adding together when none is alone.
    """
    best = faults
    while len(faults.members) < MOST_FAULTS:
        candidates, scores, _ = faults.additions
        scores = np.where(candidates == barred, -np.inf, scores)
        if not len(scores) or scores.max() <= best.score - _DIP_NATS:
            break
        faults = faults.toggled(int(candidates[scores.argmax()]))
        if faults.score > best.score + _BETTER:
            best = faults
    return best


def _replaced(faults: FaultSet, member: int) -> FaultSet:
    """The best set in which a member gives way to nothing, to another, or to several."""
    rest = faults.toggled(member)
    _, scores, as_it_is = rest.additions
    beaten = max(as_it_is, scores.max(initial=-np.inf)) > faults.score + _BETTER
    if not beaten and not rest.shifts[member, PASSED].any():
        return faults  # no probe speaks against it, so several in its place would only cost more
    return _grown(rest, barred=member)
