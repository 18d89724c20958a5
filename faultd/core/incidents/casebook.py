"""The faults that are open or about to be, as one frozen value."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from faultd.arrays import Indices
from faultd.core.evidence.evidence import Impairment, KnownFault
from faultd.core.incidents.flaps import Flaps
from faultd.core.incidents.incident import Incident

_FAILING_LOSS = 0.05  # less fails no probe, so it must not hide what else the probes show


@dataclass(frozen=True, eq=False)
class OpenFault:
    incident: Incident
    component: int
    impairment: Impairment
    witnesses: Indices  # the probes that have failed for it
    supported_s: float  # its latest bad sample
    probe_class: int | None = None
    standing: bool = True  # a finding supports it
    differs_since_s: float | None = None  # from what was last announced
    closing_since_s: float | None = None
    ended_s: float | None = None  # when it was first shown to be over, since its last support
    longest_lull_s: float = 0.0  # of a fault that has come back


@dataclass(frozen=True)
class Candidate:
    """A finding that is probable enough, and waits to be declared."""

    since_s: float
    verifiers: tuple[int, ...]  # its failures that are to be seen again, on paths that are checked
    verified: bool


@dataclass(frozen=True, eq=False)
class Casebook:
    open: tuple[OpenFault, ...] = ()
    candidates: Mapping[tuple[Impairment, int], Candidate] = field(default_factory=dict)
    past: tuple[Incident, ...] = ()  # the latest, newest first
    flaps: Flaps = field(default_factory=Flaps)

    @property
    def faults(self) -> tuple[Incident, ...]:
        return tuple(fault.incident for fault in self.open)

    @property
    def known(self) -> tuple[KnownFault, ...]:
        return tuple(
            KnownFault(fault.component, fault.impairment, fault.standing, fault.probe_class)
            for fault in self.open
            if fault.incident.loss is None or fault.incident.loss.ratio >= _FAILING_LOSS
        )

    @property
    def witnesses(self) -> dict[int, float]:
        """The candidates' verifiers, each with the time as of which its path is to be checked."""
        return {probe: c.since_s for c in self.candidates.values() for probe in c.verifiers}

    @property
    def to_verify(self) -> list[int]:
        return sorted({p for c in self.candidates.values() if not c.verified for p in c.verifiers})

    @property
    def is_waiting(self) -> bool:
        """Whether time alone may soon change something."""
        holds = (
            f.differs_since_s or (f.closing_since_s and not f.longest_lull_s) for f in self.open
        )
        return any(holds) or bool(self.candidates)
