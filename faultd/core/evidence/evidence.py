"""What the probes say of the network at one moment, as one frozen value."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from faultd.arrays import Codes, Floats, Indices, Mask
from faultd.core.detection.samples import Verdict
from faultd.topology.paths import Paths


class Impairment(IntEnum):
    """Worst first. Each is diagnosed on its own, since a fault explains only its own."""

    OUTAGE = 0  # nothing gets through, or a check reports failure
    LOSS = 1
    LEVEL = 2  # delay, jitter or a metric is off its baseline

    @classmethod
    def of(cls, symptom: str) -> "Impairment":
        return {"down": cls.OUTAGE, "reported": cls.OUTAGE, "loss": cls.LOSS}.get(
            symptom, cls.LEVEL
        )


class KnownFault(NamedTuple):
    component: int
    impairment: Impairment
    standing: bool  # the evidence still supports it; one that may be over accounts for nothing
    probe_class: int | None = None


@dataclass(frozen=True, eq=False)
class Showing:
    """The evidence on one impairment. Arrays have one entry a probe."""

    shown: Mask  # it has the impairment, by a verdict that is in sight
    counted: Codes  # the verdicts that diagnosis takes
    could_tell: Mask  # it has no counted verdict, and more samples would give it one
    provisional: Mask  # a pass from just before an onset, whose next result may yet come on time
    cleared: Mask  # it is well, and has shown enough to end a fault
    bad_since_s: Floats
    last_bad_s: Floats
    clean_since_s: Floats


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays have one entry a probe."""

    paths: Paths
    showings: Mapping[Impairment, Showing]  # of those that some probe shows, or some fault has
    verdict: Codes  # the detector's, unless it is stale or out of sight
    symptom: Codes  # of a failing probe, as a position in `symptoms`
    symptoms: tuple[str, ...]
    last_s: Floats  # of its latest sample
    replied_s: Floats  # the same, if that was answered on the path that it has now; or else -inf
    period_s: Floats
    undecided: Mask  # its test is on the way to the other verdict
    nats_against_loss: Floats  # of its present run without loss
    cannot_vouch: Mask  # it does not wholly take the path that it has
    unanswered: Mask  # its last sample had no reply
    is_link_ping: Mask
    errored: Mask
    excused: Mask  # by planned work
    behind_fault: Mask  # every try crosses a standing fault
    wants_baseline: Mask
    lasts_forever: Mask
    changed: Indices  # those whose last samples may mean that they have moved
    silent_since_s: Floats  # of an outage, however stale; otherwise inf

    @property
    def counted_failing(self) -> Mask:
        failing = np.zeros(len(self.verdict), bool)
        for showing in self.showings.values():
            failing |= showing.counted == Verdict.FAILING
        return failing

    @property
    def got_through_s(self) -> Floats:
        """When its last reply showed the whole of its path to work, or -inf."""
        return np.where(self.cannot_vouch, -np.inf, self.replied_s)

    def without_passes(self, probes: Mask, unproven: Mask) -> "Evidence":
        """These may have gone another way, so their replies clear nothing. Those that are only
        `unproven` still count against suspects, but end no fault."""
        showings = {
            impairment: replace(
                each,
                counted=np.where(probes & ~each.shown, np.int8(Verdict.UNKNOWN), each.counted),
                could_tell=each.could_tell & (~probes | each.shown),
                cleared=each.cleared & ~probes & ~unproven,
            )
            for impairment, each in self.showings.items()
        }
        return replace(self, showings=showings, cannot_vouch=self.cannot_vouch | probes | unproven)

    def symptom_of(self, failing: Indices) -> str:
        """What most of these probes show."""
        return self.symptoms[np.bincount(self.symptom[failing]).argmax()]
