"""Reads from a snapshot what each fault does to the network. It runs in a thread."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from faultd.core.detection.samples import Verdict
from faultd.core.engine.snapshot import Snapshot
from faultd.core.incidents.incident import Incident
from faultd.core.incidents.record.chart import Chart, begin_chart
from faultd.core.incidents.record.impact import Impact, Measured, assess, stops_traffic
from faultd.core.incidents.record.record import Record, with_moves
from faultd.core.incidents.record.sites import Sites
from faultd.protocol.events import RouteChange
from faultd.topology.model import Topology
from faultd.topology.paths import Paths

_CALM_EVERY_S, _CALMS_KEPT = 5.0, 12
_CONVERGENCE_S = 30.0  # after which routes that are going to move have moved, and been traced
_CHARTED_PROBES = 20


class Surveyed(NamedTuple):
    impact: Impact | None
    chart: Chart | None  # to begin with, for a record that has none
    moves: tuple[RouteChange, ...]


class Calm(NamedTuple):
    """The probes at one moment, for a fault that may begin just after it."""

    unix_s: float
    paths: Paths
    normal_ms: NDArray[np.float32]
    rtt_ms: NDArray[np.float32]


class Surveyor:
    def __init__(self) -> None:
        self._sites: Sites | None = None
        self._calms: deque[Calm] = deque(maxlen=_CALMS_KEPT)
        self._before: dict[str, Calm | None] = {}  # by fault
        self._before_bypass: dict[str, Calm | None] = {}  # by link
        self._troubles: tuple[Topology | None, Mapping[str, Calm | None]] = (None, {})

    def calms(self, topology: Topology) -> Mapping[str, Calm | None]:
        """From before each component that is out of use went so. Any thread may ask."""
        surveyed, calms = self._troubles
        return calms if surveyed is topology else {}

    def survey(self, snapshot: Snapshot, records: Sequence[Record]) -> list[Surveyed]:
        if self._sites is None or self._sites.topology is not snapshot.topology:
            self._sites, self._before, self._before_bypass = Sites(snapshot.topology), {}, {}
            self._calms.clear()
        self._follow_troubles(snapshot)
        idle = _idle_components(snapshot) if records else set()
        findings = [self._find(snapshot, self._sites, record, idle) for record in records]
        if not self._calms or abs(snapshot.unix_s - self._calms[-1].unix_s) >= _CALM_EVERY_S:
            self._calms.append(_calm(snapshot))
        return findings

    def _follow_troubles(self, snapshot: Snapshot) -> None:
        self._before = {
            f.id: self._before.get(f.id, self._calm_before(f.started_unix_s, f.declared_unix_s))
            for f in snapshot.faults
        }
        self._before_bypass = {
            b.link: self._before_bypass.get(b.link, self._calm_before(b.since_unix_s, 0))
            for b in snapshot.routing.bypassed
        }
        dead = {f.component: self._before[f.id] for f in snapshot.faults if stops_traffic(f)}
        index = snapshot.topology.component_index
        calms = {name: calm for name, calm in (self._before_bypass | dead).items() if name in index}
        self._troubles = snapshot.topology, calms

    def _find(self, snapshot: Snapshot, sites: Sites, record: Record, idle: set[str]) -> Surveyed:
        fault = record.incident
        links = sites.links_of(fault.component)
        moves = with_moves(record, snapshot.routing.changes, links)
        if fault.id not in self._before or fault.component not in sites.topology.component_index:
            return Surveyed(record.impact, None, moves)
        calm = self._before[fault.id]
        measured = _measure(snapshot, fault, calm)
        if not stops_traffic(fault) and self._before_bypass.keys().isdisjoint(links):
            # It still carries traffic, so whatever has left it did so for another reason.
            measured = replace(measured, left=np.zeros_like(measured.left))
        for other in filter(stops_traffic, snapshot.faults):
            if (later := self._before[other.id]) and later.unix_s > fault.declared_unix_s:
                measured = _apart_from(other, later, snapshot, fault, measured)
        is_young = snapshot.unix_s - fault.declared_unix_s < _CONVERGENCE_S
        out = frozenset(idle - {fault.component, *links})
        impact = assess(fault, sites, measured, out, snapshot.routing.followed and is_young)
        if calm is None and (earlier := record.impact):  # the delays from before it are forgotten
            rerouted, total = earlier.rerouted, earlier.rerouted_total
            impact = replace(impact, rerouted=rerouted, rerouted_total=total)
        return Surveyed(impact, None if record.chart else _chart(snapshot, fault, measured), moves)

    def _calm_before(self, started_unix_s: float, named_unix_s: float) -> Calm | None:
        earlier = [c for c in self._calms if c.unix_s < started_unix_s - _CALM_EVERY_S]
        if earlier:
            return earlier[-1]
        return next((c for c in self._calms if c.unix_s < max(started_unix_s, named_unix_s)), None)


def _calm(snapshot: Snapshot) -> Calm:
    """A probe that is seldom run has no baseline yet, so its last good round trip stands in."""
    probes = snapshot.probes
    is_new = np.isnan(probes.baseline_ms) & (probes.verdict != Verdict.FAILING)
    normal_ms = np.where(is_new, probes.rtt_ms, probes.baseline_ms).astype(np.float32)
    return Calm(snapshot.unix_s, snapshot.paths, normal_ms, probes.rtt_ms.astype(np.float32))


def _apart_from(
    other: Incident, then: Calm, snapshot: Snapshot, fault: Incident, measured: Measured
) -> Measured:
    """Probes that a later fault has moved count for this one as they were before that."""
    index = snapshot.topology.component_index
    if other.component not in index:
        return measured
    moved = (then.paths.shares_of(index[other.component]) > 0) & measured.left
    return replace(
        measured,
        left=measured.left & ~(moved & (then.paths.shares_of(index[fault.component]) > 0)),
        rtt_ms=np.where(moved, then.rtt_ms, measured.rtt_ms),
    )


def _measure(snapshot: Snapshot, fault: Incident, calm: Calm | None) -> Measured:
    """Of the probes that stand for traffic. Without a calm, the file's paths stand in for it."""
    topology, probes = snapshot.topology, snapshot.probes
    component = topology.component_index[fault.component]
    shares = snapshot.paths.shares_of(component)
    before = (calm.paths if calm else topology.paths).shares_of(component)
    left = (before > 0) & (shares == 0) & ~probes.link_ping
    normal_ms = np.where(left, math.nan, probes.baseline_ms)  # a detour has a baseline of its own
    if calm is not None:
        normal_ms = np.where(np.isnan(calm.normal_ms), normal_ms, calm.normal_ms)
    answers = (probes.last_result_unix_s > fault.started_unix_s) & (probes.loss_ratio != 1)
    return Measured(
        shares=shares,
        is_traffic=~probes.link_ping,
        # Under slight loss no probe fails by itself, though it counts against the fault.
        failing=(probes.verdict == Verdict.FAILING) | (probes.evidence == Verdict.FAILING),
        passing=(probes.verdict == Verdict.HEALTHY) & answers,
        left=left,
        rtt_ms=np.where(answers, probes.rtt_ms, math.nan),
        normal_ms=normal_ms,
    )


def _idle_components(snapshot: Snapshot) -> set[str]:
    """Those that carry no traffic: dead, or taken out by planned work."""
    idle = {fault.component for fault in snapshot.faults if stops_traffic(fault)}
    idle |= {each.link for each in snapshot.routing.bypassed if each.health == "down"}
    if (planned := snapshot.planned_work).any():
        paths, verdict = snapshot.paths, snapshot.probes.verdict
        out = planned & paths.crossed_by(verdict == Verdict.FAILING)
        out &= ~paths.crossed_by(verdict == Verdict.HEALTHY)
        idle |= {snapshot.topology.components[each].id for each in np.flatnonzero(out)}
    return idle


def _chart(snapshot: Snapshot, fault: Incident, measured: Measured) -> Chart | None:
    """It follows the traffic that the fault has hit or moved, or else whatever crosses it."""
    topology, crosses = snapshot.topology, measured.shares > 0
    component, traffic = topology.component_index[fault.component], crosses & measured.is_traffic
    choices = ((traffic & measured.failing) | measured.left, traffic, crosses)
    chosen = np.flatnonzero(next((each for each in choices if each.any()), crosses))
    probes = chosen[:: max(1, math.ceil(len(chosen) / (_CHARTED_PROBES - 1)))].tolist()
    if (first := topology.probe_index.get(fault.first_failing_probe or "", -1)) in chosen:
        probes.insert(0, first)
    normals_ms = {topology.probes[p].id: float(measured.normal_ms[p]) for p in probes}
    normal_loss = topology.components[component].normal_loss
    return begin_chart(normals_ms, normal_loss, fault.started_unix_s) if probes else None
