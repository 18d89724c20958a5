"""What the judge is told, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.evidence.evidence import Evidence, Impairment
from faultd.core.ingest.presence import Reach
from faultd.core.links.pings import Silence
from faultd.core.links.reports import Ending, Reported
from faultd.core.loss.losses import Loss
from faultd.core.routing.inquiries import Inquiry
from faultd.core.routing.ways import Leg
from faultd.protocol.devices import Quote

LIKELY = 0.5  # a finding this probable keeps its fault open
WITNESSES = 3  # of a finding, that are traced or asked again


@dataclass(frozen=True, eq=False)
class Finding:
    """One of `members` is broken."""

    impairment: Impairment
    component: int
    members: Indices
    probability: float
    symptom: str
    witnesses: Indices  # the failing probes that it accounts for, the first to fail first
    own_witnesses: Indices  # those of them that would not have failed without it
    started_s: float
    last_bad_s: float
    settled: bool  # no answer that could narrow or move it is still to come
    probe_class: int | None = None
    reports: tuple[Quote, ...] = ()
    is_reported: bool = False  # a device's word is enough for it, with or without witnesses
    shut: bool = False  # on purpose
    covers: frozenset[int] = frozenset()  # the links reported down that it accounts for
    loss: Loss | None = None  # if packet counts found it
    hints: tuple[str, ...] = ()
    is_in_doubt: bool = False  # something that the solve cannot see would look the same

    @property
    def is_outage(self) -> bool:
        """For all traffic."""
        return self.impairment == Impairment.OUTAGE and self.probe_class is None

    def in_doubt(self) -> "Finding":
        """It keeps a fault open, and opens none."""
        return replace(self, probability=min(self.probability, LIKELY), is_in_doubt=True)


@dataclass(frozen=True, eq=False)
class Charge:
    """An open fault, as far as the evidence bears on it."""

    id: str
    component: int
    members: tuple[int, ...]
    impairment: Impairment
    probe_class: int | None
    witnesses: Indices  # the probes that have failed for it
    declared_s: float = -np.inf
    supported_s: float = -np.inf  # its latest bad sample
    unsupported_since_s: float | None = None  # None while a finding supports it
    was_reported: bool = False

    @property
    def is_outage(self) -> bool:
        """For all traffic."""
        return self.impairment == Impairment.OUTAGE and self.probe_class is None

    def is_supported_by(self, finding: Finding) -> bool:
        is_alike = finding.impairment == self.impairment and finding.probability >= LIKELY
        return is_alike and self.component in finding.members


@dataclass(frozen=True, eq=False)
class Scene:
    """All that has been observed, as of one step."""

    now_s: float
    evidence: Evidence
    reach: Reach
    askable: Mask
    silence: Silence
    reported: Reported
    planned: Mask  # over components
    faults: Sequence[Charge]


@dataclass(frozen=True, eq=False)
class Doubt:
    """What may be dead and gone round."""

    unreachable: Mapping[int, float]  # routers, each with since when
    inquiry: Inquiry


@dataclass(frozen=True, eq=False)
class Judgement:
    findings: tuple[Finding, ...] = ()
    endings: Mapping[str, Ending] = field(default_factory=dict)  # by the fault's id
    dead: frozenset[int] = frozenset()  # components that no reply can have crossed
    lying: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # their paths are well
    traces: tuple[Leg, ...] = ()  # that it waits for
    tests: tuple[int, ...] = ()  # probes that it waits for, beside the selector's choices
