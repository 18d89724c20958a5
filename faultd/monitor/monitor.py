"""The whole loop, without clock or socket: time and results in; requests and events out."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import get_args

from faultd.detection.detector import RecentSample
from faultd.detection.model import Model
from faultd.detection.samples import Verdict
from faultd.diagnosis.posterior import Testimony
from faultd.incidents.incident import Incident
from faultd.monitor import report, saved
from faultd.monitor.incident_log import IncidentLog
from faultd.monitor.instant import Instant
from faultd.monitor.intake import Intake
from faultd.monitor.lifecycle import Lifecycle
from faultd.monitor.policy import Policy
from faultd.monitor.saved import SavedState
from faultd.monitor.scheduler import BUSY_STEP_S, Scheduler
from faultd.monitor.snapshot import Purpose, Snapshot
from faultd.monitor.watch import Watch
from faultd.network.findings import Routing, TakenPath
from faultd.protocol.events import Event
from faultd.protocol.presence import AgentState
from faultd.protocol.requests import Request
from faultd.protocol.results import Rejection, Result
from faultd.topology.model import Topology

_NO_MODELS: Mapping[str, Model] = MappingProxyType({})


@dataclass(frozen=True)
class Step:
    requests: dict[str, list[Request]]  # by agent
    events: list[Event]
    accepted: list[Result]
    wait_s: float  # until the next step, unless results arrive first


class Monitor:
    """Inside, times are Unix seconds as of the start, advanced by the steady clock alone."""

    def __init__(
        self,
        topology: Topology,
        policy: Policy,
        now: Instant,
        models: Mapping[str, Model] = _NO_MODELS,
        saved: SavedState | None = None,
    ) -> None:
        self.topology, self.policy = topology, policy
        self._origin_s = now.unix_s - now.steady_s
        self._now_s = self._unix_s = now.unix_s
        self._watch = Watch(topology, policy, models, self._now_s)
        self._intake = Intake(topology, self._watch.ledger, policy.request_timeout_s)
        self._scheduler = Scheduler(self._watch, self._now_s)
        self._log = IncidentLog(policy.incidents_kept, saved.past if saved else ())
        self._lifecycle = Lifecycle(self._watch, self._log)
        self._connected, self._leading = False, True
        self._results_total = 0
        self._requests_total = Counter[Purpose](dict.fromkeys(get_args(Purpose), 0))
        self._last_result_s: float | None = None
        self._snapshot: Snapshot | None = None
        if saved is not None:
            self._restore(saved)

    @property
    def faults(self) -> tuple[Incident, ...]:
        return self._lifecycle.faults

    def receive(self, now: Instant, agent: str, results: list[Result]) -> list[Rejection]:
        """Take the results of one message. They count from the next step."""
        now_s = now.steady_s + self._origin_s
        rejections = self._intake.admit(now_s, agent, results)
        if len(rejections) < len(results):
            self._last_result_s = now_s
            request = results[-1].request
            sent_s = self._watch.ledger.sent_s(request) if request else None
            quotes_request = sent_s is not None or (request is not None and not self._leading)
            self._watch.presence.heard(now_s, agent, quotes_request, sent_s)
        return rejections

    def agent_announced(self, now: Instant, agent: str, state: AgentState) -> None:
        self._watch.presence.announce(now.steady_s + self._origin_s, agent, state)
        # Whatever it was asked before it came, or before it went, is lost.
        if (position := self._watch.presence.index.get(agent)) is not None:
            self._watch.ledger.is_open[self._watch.presence.of_probe == position] = False

    def set_connected(self, now: Instant, connected: bool) -> None:
        if connected != self._connected:
            self._connected, self._snapshot = connected, None
            self._watch.ledger.is_open[:] = False
            self._watch.evidence.doubt_failures(now.steady_s + self._origin_s)
            if not connected:
                self._watch.presence.start_afresh()

    def follow(self, faults: Sequence[Incident] | None) -> None:
        """Show a leading replica's faults, and leave requests and events to it. None leads."""
        self._leading, self._snapshot = faults is None, None
        if faults is not None:
            self._lifecycle.adopt(faults, self._unix_s)

    def step(self, now: Instant) -> Step:
        now_s = self._now_s = now.steady_s + self._origin_s
        self._unix_s, self._snapshot = now.unix_s, None
        watch, scheduler = self._watch, self._scheduler
        accepted = self._absorb()
        watch.weigh(now_s, self._connected, self._leading)
        scheduler.select(now_s, self._leading)
        if (watch.evidence.counted == Verdict.FAILING).any() and not len(scheduler.unanswered):
            watch.evidence.lying[watch.posterior.lying] = True
        requests, wait_s = {}, self.policy.interval_s
        if self._connected and self._leading:
            askable = scheduler.askable(now_s)
            self._lifecycle.update(now_s, now.unix_s, scheduler.in_question(), askable)
            requests = self._request(now_s)
            wait_s = min(scheduler.wait_s, 2 * BUSY_STEP_S if self._lifecycle.on_hold else wait_s)
        # Events wait for the broker; a follower's would repeat the leader's.
        events = self._log.take_events() if self._connected or not self._leading else []
        return Step(requests, events if self._leading else [], accepted, wait_s)

    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            watch, faults = self._watch, self._lifecycle.faults
            to_unix_s = self._unix_s - self._now_s
            last_result_s = self._last_result_s
            self._snapshot = Snapshot(
                unix_s=self._unix_s,
                topology=self.topology,
                paths=self.topology.paths,
                routing=Routing(),
                connected=self._connected,
                leading=self._leading,
                faults=faults,
                past_incidents=tuple(self._log.past),
                suspects=report.suspects(watch, faults),
                agents=report.agents(watch, self._connected, to_unix_s),
                probes=report.probes(watch, faults, to_unix_s),
                asking=self._scheduler.asking,
                wanted_probe=report.wanted_probe(watch, self._scheduler.unanswered),
                last_result_unix_s=None if last_result_s is None else last_result_s + to_unix_s,
                results_total=self._results_total,
                requests_total=dict(self._requests_total),
            )
        return self._snapshot

    def explain(self, component: int) -> Testimony:
        return self._watch.posterior.explain(component, ~self._watch.excused)

    def recent_samples(self, probe: int) -> list[RecentSample]:
        to_unix_s = self._unix_s - self._now_s
        recent = self._watch.detector.recent(probe)
        return [sample._replace(time_s=sample.time_s + to_unix_s) for sample in recent]

    def taken_paths(self, probe: int) -> list[TakenPath]:
        """The present path first. Empty for a probe whose path is only a list of components."""
        return []

    def save(self) -> SavedState:
        rows = saved.export_rows(self._watch, self._keys)
        return SavedState(rows, self._lifecycle.faults, tuple(self._log.past))

    def reconfigured(
        self, topology: Topology, policy: Policy, models: Mapping[str, Model] = _NO_MODELS
    ) -> "Monitor":
        """A new monitor that takes this one's place. After an `InputError`, this one carries on."""
        new = Monitor(topology, policy, Instant(self._now_s - self._origin_s, self._now_s), models)
        self._absorb()
        here, there = saved.same_probes(new._keys, self._keys)
        new._watch.take_over(self._watch, here, there)
        new._intake.take_over(self._intake, here, there)
        new._log.take_over(self._log)
        new._unix_s, new._connected, new._leading = self._unix_s, self._connected, self._leading
        new._results_total, new._requests_total = self._results_total, self._requests_total
        new._last_result_s = self._last_result_s
        new._lifecycle.adopt(self._lifecycle.faults, self._unix_s)
        new._watch.weigh(new._now_s, new._connected, new._leading)
        return new

    @cached_property
    def _keys(self) -> saved.Keys:
        return saved.probe_keys(self.topology)

    def _restore(self, state: SavedState) -> None:
        if len(state.probes):
            here, there = saved.same_probes(self._keys, state.probes["key"])
            self._watch.detector.restore_state(here, state.probes[there])
            saved.restore_streams(self._watch, here, state.probes[there], self._now_s)
        self._lifecycle.adopt(state.faults, self._unix_s)

    def _absorb(self) -> list[Result]:
        admitted = self._intake.take()
        if admitted.results:
            self._results_total += len(admitted.results)
            self._watch.absorb(admitted)
        return admitted.results

    def _request(self, now_s: float) -> dict[str, list[Request]]:
        watch, count = self._watch, self.policy.packets_per_request
        requests: dict[str, list[Request]] = defaultdict(list)
        for purpose, probes in self._scheduler.requests(now_s, self._lifecycle.to_verify):
            self._requests_total[purpose] += len(probes)
            watch.presence.asked(now_s, probes)
            for index, request in zip(probes, watch.ledger.open(probes, now_s), strict=True):
                probe = self.topology.probes[index]
                params = dict(probe.params) or None
                requests[probe.agent or ""].append(
                    Request(request, probe.id, count, probe.kind, probe.target, params)
                )
        return dict(requests)
