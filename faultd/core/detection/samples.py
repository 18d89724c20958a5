"""What goes into the detector, and what comes out, a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum

from faultd.arrays import Codes, Floats, Indices, Mask


class Verdict(IntEnum):
    UNKNOWN = 0
    HEALTHY = 1
    FAILING = 2


@dataclass(frozen=True)
class Samples:
    """Columns of equal length, in order of arrival. NaN is a value that was not given."""

    probe: Indices
    time_s: Floats
    ok: Floats  # 1 or 0
    sent: Floats
    received: Floats
    rtt_ms: Floats
    jitter_ms: Floats
    metrics: Mapping[str, Floats]

    def __len__(self) -> int:
        return len(self.probe)

    def take(self, chosen: Indices | Mask | slice) -> "Samples":
        fixed = (self.time_s, self.ok, self.sent, self.received, self.rtt_ms, self.jitter_ms)
        time_s, ok, sent, received, rtt_ms, jitter_ms = (column[chosen] for column in fixed)
        metrics = {name: column[chosen] for name, column in self.metrics.items()}
        return Samples(self.probe[chosen], time_s, ok, sent, received, rtt_ms, jitter_ms, metrics)

    def measurement(self, name: str) -> Floats:
        """rtt_ms, jitter_ms or a metric."""
        return {**self.metrics, "rtt_ms": self.rtt_ms, "jitter_ms": self.jitter_ms}[name]


@dataclass(frozen=True)
class Change:
    """A probe started to fail, fails for another reason, recovered, or took a new level."""

    sample: int  # position in the batch
    probe: int
    time_s: float
    verdict: Verdict
    reason: str  # for a recovery, the reason that ended, or `level_change`


@dataclass(frozen=True)
class Outcome:
    """The detector's view of a batch. The arrays have one entry a sample."""

    changes: list[Change]
    # The log-likelihood ratio for health, in nats; negative speaks for a fault. NaN where the
    # sample says nothing on the question, and infinite where it is a finished verdict.
    against_loss: Floats
    against_delay: Floats
    verdict: Codes  # after the sample
    undecided: Mask  # it is on its way to the other verdict or a former level, and wants samples


def new_verdicts(changes: Iterable[Change], failing: set[int]) -> Iterator[Change]:
    """Without the changes of reason within one alarm. Keeps the set of `failing` probes."""
    for change in changes:
        if change.verdict == Verdict.HEALTHY:
            failing.discard(change.probe)
            yield change
        elif change.probe not in failing:
            failing.add(change.probe)
            yield change
