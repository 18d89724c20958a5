"""Why each probe is failing, and the changes that follow from its tests."""

from collections.abc import Iterator, Sequence

import numpy as np

from faultd.arrays import Codes, Floats, Indices, Mask
from faultd.core.detection.blocks import Block, carried, previous
from faultd.core.detection.cusum import HEAD_START, Progress
from faultd.core.detection.samples import Change, Verdict
from faultd.core.detection.weighing import FIXED_TESTS, RTT

# A test's reason is its position plus one, which leaves 0 for none.
_LATENCY, _JITTER = RTT + 1, RTT + 2


class Reasons:
    def __init__(self, probe_count: int, metric_names: Sequence[str]) -> None:
        self.names = ("", *FIXED_TESTS, "latency", "jitter", *metric_names)
        self.of_probe: Codes = np.zeros(probe_count, np.int8)
        self.uneven = np.zeros(probe_count, bool)  # its delay failed as jitter, not as latency

    def derive(self, probes: Indices, failing: Mask) -> None:
        self.of_probe[probes] = _first_reason(failing, self.uneven[probes])

    def follow(
        self,
        block: Block,
        start: Progress,
        course: Progress,
        verdict: Indices,
        settled: Mask,
        rtt_excess: tuple[Floats, Floats],
    ) -> Iterator[Change]:
        """`rtt_excess` is that of the sample before each, and of each."""
        probes, (earlier, latest) = block.probes, rtt_excess
        # Delay that fails is jitter if it had a lull, or its last two samples were far apart.
        apart = np.abs(latest - earlier) > np.maximum(np.maximum(latest, earlier) / 3, 2)
        just_failed = course.failing[..., RTT] & ~previous(course.failing, start.failing)[..., RTT]
        had_lull = course.run[..., RTT] <= HEAD_START
        uneven = carried(apart | had_lull, just_failed, self.uneven[probes])
        reason = carried(_first_reason(course.failing, uneven), settled, self.of_probe[probes])
        former = previous(reason, self.of_probe[probes])
        self.uneven[probes], self.of_probe[probes] = uneven[-1], reason[-1]

        changed = reason != former
        columns = (
            block.position[changed],
            probes[changed.nonzero()[1]],
            block.time_s[changed],
            verdict[changed],
            np.where(reason > 0, reason, former)[changed],  # a recovery names what ended
        )
        return (
            Change(sample, probe, time_s, Verdict(code), self.names[why])
            for sample, probe, time_s, code, why in zip(*(c.tolist() for c in columns), strict=True)
        )


def _first_reason(failing: Mask, uneven: Mask) -> Indices:
    """The reason of the first test that fails, or 0."""
    reason: Indices = (failing.argmax(axis=-1) + 1) * failing.any(axis=-1)
    reason[(reason == _LATENCY) & uneven] = _JITTER
    return reason
