"""The whole loop, without clock or socket: time and messages in; requests and events out.

It calls the stages in order, and hands each the values that the earlier ones gave.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Self, get_args

import numpy as np

from faultd.core.detection.detector import RecentSample
from faultd.core.detection.model import Model
from faultd.core.detection.samples import Verdict
from faultd.core.diagnosis.posterior import Testimony
from faultd.core.engine import views
from faultd.core.engine.instant import Instant
from faultd.core.engine.messages import Receipt, Step, deliver, event_messages
from faultd.core.engine.observing import Standing, observe
from faultd.core.engine.policy import Policy
from faultd.core.engine.saved import SavedState, Saving
from faultd.core.engine.situation import situation_of
from faultd.core.engine.snapshot import Snapshot
from faultd.core.engine.stages import Stages
from faultd.core.incidents.adoption import adopt
from faultd.core.incidents.casebook import Casebook
from faultd.core.incidents.incident import Incident
from faultd.core.incidents.lifecycle import advance
from faultd.core.probing.asking import requests_for
from faultd.core.probing.scheduler import BUSY_STEP_S, Needs, Purpose
from faultd.core.routing.findings import TakenPath
from faultd.protocol.devices import DeviceReport
from faultd.protocol.events import Event
from faultd.protocol.presence import AgentState
from faultd.protocol.replicas import AvoidedArc
from faultd.protocol.request_ids import RequestIds
from faultd.protocol.requests import Request
from faultd.protocol.results import Rejection, Result
from faultd.protocol.topics import DEFAULT_PREFIX, Topics
from faultd.protocol.traces import Trace
from faultd.topology.model import Topology
from faultd.topology.planned import with_windows
from faultd.topology.renames import renamed_components

_NO_MODELS: Mapping[str, Model] = MappingProxyType({})
_DEFAULTS = Policy()


class Engine:
    """Inside, times are Unix seconds as of the start, advanced by the steady clock alone."""

    def __init__(
        self,
        topology: Topology,
        now_s: float | Instant,
        policy: Policy = _DEFAULTS,
        models: Mapping[str, Model] = _NO_MODELS,
        saved: SavedState | None = None,
        *,
        connected: bool = True,
        prefix: str = DEFAULT_PREFIX,
    ) -> None:
        now = Instant.of(now_s)
        self._topics, self.due_s = Topics(prefix), now.steady_s
        self.rejected = Counter[str]()
        self._origin_s = now.unix_s - now.steady_s
        self._now_s = self._unix_s = now.unix_s
        self._ids = RequestIds(self._now_s)
        self._stages = Stages(topology, policy, models, self._ids, self._now_s)
        self.topology, self.policy = self._stages.topology, policy
        self._book = Casebook()
        self._windows: frozenset[str] = frozenset()
        self._planned = self.topology.in_planned_work
        self._connected, self._leading = connected, True
        self._replicas: Collection[str] = ()
        self._untold: list[Event] = []
        self._refusals_told: set[tuple[str, str]] = set()
        self._results_total = 0
        self._requests_total = Counter[Purpose](dict.fromkeys(get_args(Purpose), 0))
        self._last_result_s: float | None = None
        self._saving = Saving(self._stages)
        if saved is not None:
            renames = self._saving.restore(saved, self._now_s)
            self._book = Casebook(past=saved.past[: policy.incidents_kept])
            self._adopt(saved.faults, renames)
        self._outlook, _ = observe(self._stages, None, self._standing())
        self._snapshot: Snapshot | None = None

    @property
    def faults(self) -> tuple[Incident, ...]:
        return self._book.faults

    @property
    def name(self) -> str:
        """What its requests begin with. Other replicas believe the traces that it asks for."""
        return self._ids.replica

    def receive(self, topic: str, payload: bytes, now_s: float | Instant) -> Receipt:
        """Take one MQTT message. A bad one is counted in `rejected`, and dropped."""
        receipt = deliver(self, self._topics, topic, payload, Instant.of(now_s))
        self.rejected.update(rejection.reason for rejection in receipt.rejections)
        return receipt

    def advance(self, now_s: float) -> list[tuple[str, bytes]]:
        """Decide on all that has arrived. Returns the messages to publish, each with its topic."""
        step = self.step(Instant.of(now_s))
        self.due_s = now_s + min(step.wait_s, 1.0)
        return [*event_messages(self._topics, step.events), *step.messages(self._topics)]

    def receive_results(self, now: Instant, agent: str, results: list[Result]) -> list[Rejection]:
        """Take the results of one message. They count from the next step."""
        now_s = now.steady_s + self._origin_s
        rejections = self._stages.intake.admit(now_s, agent, results)
        if len(rejections) < len(results):
            self._last_result_s = max(now_s, self._last_result_s or now_s)
            request = results[-1].request
            sent_s = self._ids.sent_s(request) if request else None
            quotes_request = sent_s is not None or (request is not None and not self._leading)
            self._stages.presence.heard(now_s, agent, quotes_request, sent_s)
        return rejections

    def receive_trace(self, now: Instant, agent: str, trace: Trace) -> Rejection | None:
        now_s = now.steady_s + self._origin_s
        return self._stages.tracing.receive(now_s, agent, trace, self._replicas)

    def receive_reports(self, now: Instant, source: str, reports: Sequence[DeviceReport]) -> None:
        for report in reports:
            self._stages.reports.receive(now.steady_s + self._origin_s, now.unix_s, source, report)

    def agent_announced(self, now: Instant, agent: str, state: AgentState) -> None:
        stages = self._stages
        stages.presence.announce(now.steady_s + self._origin_s, agent, state)
        # Whatever it was asked before it came, or before it went, is lost.
        if (number := stages.presence.index.get(agent)) is not None:
            stages.scheduler.start_afresh(number)
            stages.tracing.start_afresh(number)

    def set_connected(self, now: Instant, connected: bool) -> None:
        if connected != self._connected:
            stages, self._connected, self._snapshot = self._stages, connected, None
            stages.scheduler.start_afresh()
            stages.tracing.start_afresh()
            stages.collector.doubt_failures(now.steady_s + self._origin_s)
            if not connected:
                stages.presence.start_afresh()

    def set_planned_work(self, components: frozenset[str]) -> None:
        """Those in a window now, beside those that the topology marks."""
        if components != self._windows:
            self._windows, self._planned = components, with_windows(self.topology, components)
            self._snapshot = None

    def set_replicas(self, names: Collection[str]) -> None:
        """The others. For a new one every path is traced again, so that it knows them too."""
        if set(names) - set(self._replicas):
            self._stages.tracing.repeat_all(self._now_s)
        self._replicas = names

    def follow(
        self, faults: Sequence[Incident] | None, avoided: Sequence[AvoidedArc] | None = None
    ) -> None:
        """Take a leading replica's word, and leave requests and events to it. None leads."""
        self._leading, self._snapshot = faults is None, None
        if faults is not None:
            self._adopt(faults)
        if avoided is not None:
            self._stages.account.adopt(avoided, self._now_s)

    def avoided_arcs(self) -> list[AvoidedArc]:
        return self._stages.account.avoided_arcs()

    def step(self, now: Instant) -> Step:
        self._now_s, self._unix_s = now.steady_s + self._origin_s, now.unix_s
        self._snapshot = None
        self._outlook, accepted = observe(self._stages, self._outlook, self._standing())
        self._results_total += len(accepted)
        changes = self._stages.account.review(
            self._now_s, now.unix_s, self._outlook.routed.rerouted
        )
        if not self._leading:  # its events would repeat the leader's
            self._untold = []
            return Step({}, [], [], [], accepted, self.policy.interval_s)
        if not self._connected:  # events wait for the broker
            return Step({}, [], [], [], accepted, self.policy.interval_s)
        situation = situation_of(self._outlook, self._stages, self._now_s, now.unix_s)
        self._book, events = advance(self._book, situation, self._stages.terms)
        events, self._untold = [*self._untold, *events], []
        requests = self._request()
        return Step(requests, events, changes, self._new_refusals(), accepted, self._wait_s())

    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            stages, outlook, book = self._stages, self._outlook, self._book
            to_unix_s, last_result_s = self._unix_s - self._now_s, self._last_result_s
            self._snapshot = Snapshot(
                unix_s=self._unix_s,
                topology=self.topology,
                planned_work=self._planned,
                paths=outlook.routed.paths,
                routing=views.routing(stages, outlook),
                devices=stages.reports.tally.view(),
                connected=self._connected,
                leading=self._leading,
                faults=book.faults,
                past_incidents=book.past,
                suspects=views.suspects(self.topology, outlook, book, self.policy.suspects_shown),
                agents=views.agents(stages.presence, self._connected, to_unix_s),
                probes=views.probes(stages, outlook, book, to_unix_s),
                asking=outlook.asked,
                wanted_probe=views.wanted_probe(self.topology, outlook),
                sensitivity=stages.losses.sensitivity,
                last_result_unix_s=None if last_result_s is None else last_result_s + to_unix_s,
                results_total=self._results_total,
                requests_total=dict(self._requests_total),
            )
        return self._snapshot

    def explain(self, component: int) -> Testimony:
        return views.testimony(self.topology, self._outlook, component)

    def recent_samples(self, probe: int) -> list[RecentSample]:
        to_unix_s = self._unix_s - self._now_s
        recent = self._stages.detector.recent(probe)
        return [sample._replace(time_s=sample.time_s + to_unix_s) for sample in recent]

    def taken_paths(self, probe: int) -> list[TakenPath]:
        """The present path first. Empty for a probe whose path is only a list of components."""
        return self._stages.account.taken_paths(probe, self._unix_s - self._now_s)

    def save(self) -> SavedState:
        return self._saving.save(self._book, self._now_s)

    def successor(
        self, topology: Topology, policy: Policy, models: Mapping[str, Model] = _NO_MODELS
    ) -> "Engine":
        """A monitor on the same clock, to `take_over` from this one. May raise `InputError`."""
        now_s = self._now_s
        return Engine(
            topology,
            Instant(now_s - self._origin_s, now_s),
            policy,
            models,
            prefix=self._topics.prefix,
        )

    def take_over(self, old: "Engine") -> Self:
        """Carry on from one that had another topology or policy. That one is spent."""
        old._outlook, accepted = observe(old._stages, old._outlook, old._standing())
        self._origin_s, self._now_s, self._unix_s = old._origin_s, old._now_s, old._unix_s
        self._ids.take_over(old._ids)
        self._saving.take_over(old._saving, self._now_s)
        self._connected, self._leading = old._connected, old._leading
        self._replicas, self._untold = old._replicas, old._untold
        self._refusals_told, self._last_result_s = old._refusals_told, old._last_result_s
        self._results_total = old._results_total + len(accepted)
        self._requests_total = old._requests_total
        self.set_planned_work(old._windows)
        self._book = Casebook(past=old._book.past)
        self._adopt(old.faults, renamed_components(old.topology, self.topology))
        self._outlook, _ = observe(self._stages, None, self._standing())
        self._snapshot = None
        return self

    def _standing(self) -> Standing:
        return Standing(
            self._now_s,
            self._book,
            self._planned,
            self._connected,
            self._leading,
            self.policy.method,
        )

    def _adopt(self, faults: Sequence[Incident], renames: Mapping[str, str] | None = None) -> None:
        failing = self._stages.detector.verdict == Verdict.FAILING
        terms = self._stages.terms
        self._book, events = adopt(self._book, faults, failing, self._unix_s, terms, renames)
        self._untold += events

    def _request(self) -> dict[str, list[Request]]:
        stages, outlook, now_s = self._stages, self._outlook, self._now_s
        allowance = stages.budget.allowance(now_s)
        asked = stages.tracing.plan(now_s, outlook.routed, outlook.traceable, allowance)
        stages.budget.spend(len(asked))
        self._requests_total["trace"] += len(asked)
        needs = Needs(
            evidence=outlook.evidence,
            reach=outlook.reach,
            failing=stages.detector.verdict == Verdict.FAILING,
            has_answered=stages.routes.has_answered,
            asked=outlook.asked,
            to_verify=[*self._book.to_verify, *outlook.to_test],
        )
        orders = stages.sizing.plan(now_s, self._book.open, outlook.askable)
        orders += stages.hunts.plan(now_s, patrol=False)
        orders += stages.scheduler.plan(now_s, needs)
        orders += stages.hunts.plan(now_s, patrol=True)
        for order in orders:
            self._requests_total[order.purpose] += len(order.probes)
            # An agent that ignores pings to links, or long requests, is not silent.
            is_usual = ~outlook.evidence.is_link_ping[order.probes] & (not order.is_train)
            stages.presence.asked(now_s, order.probes[is_usual])
            asked += requests_for(order, self.topology, self._ids, now_s)
        requests = defaultdict(list)
        for agent, request in asked:
            requests[agent].append(request)
        return dict(requests)

    def _new_refusals(self) -> list[tuple[str, str]]:
        stages = self._stages
        pings = (stages.presence.ids[number] for number in stages.scheduler.refusing_link_pings)
        refusals = {(agent, "trace") for agent in stages.tracing.refusing_agents}
        refusals |= {(agent, "ping links' addresses") for agent in pings}
        news = sorted(refusals - self._refusals_told)
        self._refusals_told |= refusals
        return news

    def _wait_s(self) -> float:
        routed = self._outlook.routed
        is_busy = self._book.is_waiting or self._stages.tracing.is_busy or not routed.is_settled
        is_busy |= self._stages.reports.is_testing(self._now_s)
        is_busy |= self._stages.hunts.is_waiting
        losses_s = max(self._outlook.losses.next_s - self._now_s, BUSY_STEP_S)
        return min(self._stages.scheduler.wait_s, 2 * BUSY_STEP_S if is_busy else np.inf, losses_s)
