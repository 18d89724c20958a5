"""Page's CUSUM, a sequential test that starts again at zero, for many probes side by side.

While a test passes, it sums the evidence for a fault, S = max(0, S + step), and fails at 1. It then
sums the evidence for health in the same way, and passes again at 1. Steps are log-likelihood
ratios divided by their thresholds.

Recovery is slow enough that the lulls of an intermittent fault do not end it. A fault that had no
lulls needs no such patience.
"""

from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices, Mask

STEADY_RUN = 8  # bad samples in a row, which make a fault steady
HEAD_START = 4  # for the run that begins a fault, as no lull has been seen yet
_BEGUN = 0.2  # of the threshold; less is noise, and not a fault's first sign
STEADY_RECOVERY_GAIN = 5.0
CALM_RUN = 5  # good samples in a row, after which more haste would settle nothing
WORTH_CONFIRMING = 0.12  # of the threshold
_ALL = 1 - 1e-9  # so that rounding never costs a sample


class Steps(NamedTuple):
    """Arrays are (rows, probes, tests), and zero where a sample says nothing to a test."""

    to_fail: Floats
    to_pass: Floats
    run: Floats  # what a bad sample adds to a run of them; 0 breaks the run


class Progress(NamedTuple):
    """Arrays end in (probes, tests)."""

    total: Floats  # S, towards the other verdict
    failing: Mask
    run: Floats  # the length of the latest run of bad samples
    calm: Floats  # the good samples since

    def of(self, probes: Indices) -> "Progress":
        return Progress(
            self.total[probes], self.failing[probes], self.run[probes], self.calm[probes]
        )

    def statistic(self) -> Floats:
        """Climbs from 0 to 1 as a test fails, and falls back as it recovers."""
        return np.where(self.failing, 1 - self.total, self.total)

    def rising(self) -> Mask:
        return ~self.failing & (self.total >= WORTH_CONFIRMING) & (self.calm < CALM_RUN)


def advance(start: Progress, steps: Steps) -> Progress:
    """The tests after each row of steps."""
    bad, good = steps.to_fail > 0, steps.to_fail < 0
    shape = bad.shape
    course = Progress(np.empty(shape), np.empty(shape, bool), np.empty(shape), np.empty(shape))
    total, failing, run, calm = start
    extends = steps.run > 0
    gained = np.where(good, STEADY_RECOVERY_GAIN * steps.to_pass, steps.to_pass)
    for row in range(len(bad)):
        step = steps.to_fail[row]
        if failing.any():
            to_pass = np.where(run >= STEADY_RUN, gained[row], steps.to_pass[row])
            step = np.where(failing, to_pass, step)
        before = np.maximum(HEAD_START * ((total < _BEGUN) & ~failing), run * (calm == 0))
        run = np.where(bad[row], before * extends[row] + steps.run[row], run)
        total = np.maximum(total + step, 0.0)
        decided = total >= _ALL
        total[decided] = 0.0
        failing = failing ^ decided
        calm = (calm + good[row]) * ~bad[row]
        course.total[row], course.failing[row], course.run[row], course.calm[row] = (
            total, failing, run, calm
        )  # fmt: skip
    np.minimum(course.run, STEADY_RUN, out=course.run)
    np.minimum(course.calm, CALM_RUN, out=course.calm)
    return course
