"""The whole loop, without clock or socket: time and messages in; requests and events out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Self, get_args

from faultd.core.detection.model import Model
from faultd.core.detection.recent import RecentSample
from faultd.core.detection.samples import Verdict
from faultd.core.diagnosis.posterior import Testimony
from faultd.core.engine import views
from faultd.core.engine.extras import Extras
from faultd.core.engine.instant import Instant
from faultd.core.engine.messages import Admission, Step, deliver, event_messages
from faultd.core.engine.observing import Outlook, observe
from faultd.core.engine.policy import Policy
from faultd.core.engine.requesting import CALM_STEP_S, request, wait_s
from faultd.core.engine.saved import SavedState, Saving, read_extras
from faultd.core.engine.snapshot import Snapshot
from faultd.core.engine.stages import Stages
from faultd.core.engine.work import AcceptedLevels, WorkInForce
from faultd.core.incidents.casebook import Casebook
from faultd.core.incidents.incident import Incident
from faultd.core.incidents.lifecycle import Hearing, advance
from faultd.core.probing.budget import REFILL_S
from faultd.core.probing.scheduler import Purpose
from faultd.core.routing.findings import TakenPath
from faultd.protocol.devices import DeviceReport, PortState
from faultd.protocol.events import Event
from faultd.protocol.presence import AgentState
from faultd.protocol.replicas import AvoidedArc
from faultd.protocol.request_ids import RequestIds
from faultd.protocol.results import Rejection, Result
from faultd.protocol.topics import DEFAULT_PREFIX, Topics
from faultd.protocol.traces import Trace
from faultd.topology.model import Topology
from faultd.topology.renames import renamed_components

_NO_MODELS: Mapping[str, Model] = MappingProxyType({})
_DEFAULTS = Policy()


class Engine:
    """faultd's core, for those who embed it or simulate a network round it.

    Its public part is `receive`, `advance`, `due_s` and `rejected`. The rest serves the daemon,
    which also has a steady clock: inside, times are Unix seconds as of the start, advanced by that.
    """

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
        extras: Extras | None = None,
    ) -> None:
        now = Instant.of(now_s)
        self.policy, self._models, self._topics = policy, models, Topics(prefix)
        self.due_s = now.steady_s  # when to call `advance` again, if nothing arrives first
        self.rejected = Counter[str]()  # by reason
        self._origin_s = now.unix_s - now.steady_s
        self._now_s = self._unix_s = now.unix_s
        self._ids = RequestIds(self._now_s)
        self._filed, self._extras = topology, extras or read_extras(saved)
        self._build()
        self._book = Casebook()
        self._connected, self._leading, self._is_calm = connected, True, False
        self._replicas: Collection[str] = ()
        self._untold: list[Event] = []
        self._refusals_told: set[tuple[str, str]] = set()
        self._accepted = AcceptedLevels(policy.adopt_level_after_s)
        self._results_total = 0
        self._requests_total = Counter[Purpose](dict.fromkeys(get_args(Purpose), 0))
        self._last_result_s: float | None = None
        if saved is not None:
            renames = self._saving.restore(saved, self._now_s)
            self._book = Casebook(past=saved.past[: policy.incidents_kept])
            self._adopt(saved.faults, renames)
        self._outlook, _ = self._observe(None)
        self._snapshot: Snapshot | None = None

    @property
    def faults(self) -> tuple[Incident, ...]:
        return self._book.faults

    @property
    def name(self) -> str:
        """What its requests begin with. Other replicas believe the traces that it asks for."""
        return self._ids.replica

    def receive(self, topic: str, payload: bytes, now_s: float | Instant) -> Admission:
        """Take one MQTT message. A bad one is counted in `rejected`, and dropped."""
        receipt = deliver(self, self._topics, topic, payload, Instant.of(now_s))
        for rejection in receipt.rejections:
            self.rejected[rejection.reason] += 1
        return receipt

    def advance(self, now_s: float) -> list[tuple[str, bytes]]:
        """Decide on all that has arrived. Returns the messages to publish, each with its topic."""
        if not self.is_due(now := Instant.of(now_s)):
            return []
        step = self.step(now)
        return [*event_messages(self._topics, step.events), *step.messages(self._topics)]

    def is_due(self, now: Instant) -> bool:
        return now.steady_s >= self.due_s - 1e-3

    def receive_results(self, now: Instant, agent: str, results: list[Result]) -> list[Rejection]:
        """Take the results of one message. They count from the next step."""
        now_s, stages = now.steady_s + self._origin_s, self._stages
        if not (results := self._extras.admit(self._filed, self.topology, now, agent, results)):
            self._expect_step(at_once=True)
            return []
        rejections = stages.intake.admit(now_s, agent, results)
        if len(rejections) < len(results):
            self._last_result_s = max(now_s, self._last_result_s or now_s)
            request = results[-1].request
            sent_s = self._ids.sent_s(request) if request else None
            quotes_request = sent_s is not None or (request is not None and not self._leading)
            stages.presence.heard(now_s, agent, quotes_request, sent_s)
            self._expect_step(at_once=sent_s is None or not all(map(self._is_as_usual, results)))
        return rejections

    def receive_trace(self, now: Instant, agent: str, trace: Trace) -> Rejection | None:
        self._expect_step(at_once=False)
        now_s = now.steady_s + self._origin_s
        return self._stages.tracing.receive(now_s, agent, trace, self._replicas)

    def receive_reports(self, now: Instant, source: str, reports: Sequence[DeviceReport]) -> None:
        self._expect_step(at_once=True)
        for report in reports:
            self._stages.reports.receive(now.steady_s + self._origin_s, now.unix_s, source, report)

    def receive_ports(self, now: Instant, ports: Sequence[PortState]) -> None:
        """One whole poll, without what is stale."""
        self._expect_step(at_once=True)
        self._stages.polls.receive(now.steady_s + self._origin_s, now.unix_s, ports)

    def agent_announced(self, now: Instant, agent: str, state: AgentState) -> None:
        stages = self._stages
        stages.presence.announce(now.steady_s + self._origin_s, agent, state)
        # Whatever it was asked before it came, or before it went, is lost.
        if (number := stages.presence.index.get(agent)) is not None:
            self._expect_step(at_once=True)
            stages.scheduler.start_afresh(number)
            stages.tracing.start_afresh(number)

    def set_connected(self, now: Instant, connected: bool) -> None:
        if connected != self._connected:
            stages, self._connected = self._stages, connected
            self._expect_change()
            stages.scheduler.start_afresh()
            stages.tracing.start_afresh()
            stages.collector.doubt_failures(now.steady_s + self._origin_s)
            if not connected:
                stages.presence.start_afresh()

    def set_planned_work(self, components: frozenset[str]) -> None:
        """Those in a window now, beside those that the topology marks."""
        if components != self._work.windows:
            self._work.set_windows(components, self._now_s)
            self._expect_change()

    def accept_level(self, incident_id: str) -> bool:
        """Take an open fault's delay or metric as normal from now on, if it is of that kind."""
        self._expect_step(at_once=True)
        return self._accepted.accept(incident_id, self._book)

    def set_replicas(self, names: Collection[str]) -> None:
        """The others. For a new one every path is traced again, so that it knows them too."""
        if set(names) - set(self._replicas):
            self._stages.tracing.repeat_all(self._now_s)
        self._replicas = names

    def follow(
        self, faults: Sequence[Incident] | None, avoided: Sequence[AvoidedArc] | None = None
    ) -> None:
        """Take a leading replica's word, and leave requests and events to it. None leads."""
        self._leading = faults is None
        self._expect_change()
        if faults is not None:
            self._adopt(faults)
        if avoided is not None:
            self._stages.account.adopt(avoided, self._now_s)

    def avoided_arcs(self) -> list[AvoidedArc]:
        return self._stages.account.avoided_arcs()

    def step(self, now: Instant) -> Step:
        self._now_s, self._unix_s = now.steady_s + self._origin_s, now.unix_s
        self._snapshot, accepted = None, list[Result]()
        if self._extras.has_outgrown(self._now_s, self.faults):
            accepted += self._rebuild()
        self._outlook, results = self._observe(self._outlook)
        accepted += results
        self._results_total += len(accepted)
        stages, outlook, now_s = self._stages, self._outlook, self._now_s
        changes = stages.account.review(now_s, now.unix_s, outlook.routed.rerouted)
        judgement, accepting = self._accepted.apply(stages, outlook, self._book, now.unix_s)
        step = Step({}, [], [], [], accepted, self.policy.interval_s)
        if not self._leading:  # its events would repeat the leader's
            self._untold = []
        elif self._connected:  # otherwise events wait for the broker
            hearing = Hearing(
                now_s,
                now.unix_s,
                judgement,
                outlook.scene.evidence,
                outlook.scene.askable & outlook.scene.reach.takes_requests,
                stages.sizing.largest_packet_bytes,
                partial(self._work.last_hiding, paths=outlook.routed.paths),
            )
            standing = self._book.standing
            self._book, events = advance(self._book, hearing, stages.terms)
            events, self._untold = [*self._untold, *events], []
            requests = defaultdict(list)
            for purpose, agent, asked in request(stages, outlook, self._book, accepting, self._ids):
                self._requests_total[purpose] += 1
                requests[agent].append(asked)
            wait = wait_s(stages, outlook, self._book, has_news=self._book.standing != standing)
            step = Step(dict(requests), events, changes, self._new_refusals(), accepted, wait)
        self._is_calm = step.wait_s >= REFILL_S and not outlook.judgement.traces
        self.due_s = now.steady_s + step.wait_s
        return step

    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            stages, outlook, book = self._stages, self._outlook, self._book
            to_unix_s, last_result_s = self._unix_s - self._now_s, self._last_result_s
            self._snapshot = Snapshot(
                unix_s=self._unix_s,
                topology=self.topology,
                planned_work=self._work.now,
                paths=outlook.routed.paths,
                routing=views.routing(stages, outlook, book, to_unix_s),
                devices=stages.reports.tally.view(),
                connected=self._connected,
                leading=self._leading,
                faults=book.faults,
                past_incidents=book.past,
                suspects=views.suspects(stages, outlook, book, self.policy.suspects_shown),
                agents=views.agents(stages.presence, self._connected, to_unix_s),
                probes=views.probes(stages, outlook, book, to_unix_s),
                asking=stages.judge.asked,
                wanted_probe=views.wanted_probe(stages, outlook),
                sensitivity=stages.losses.sensitivity,
                last_result_unix_s=None if last_result_s is None else last_result_s + to_unix_s,
                results_total=self._results_total,
                requests_total=dict(self._requests_total),
                rationing=stages.rations.limited(),
            )
        return self._snapshot

    def explain(self, component: int) -> Testimony:
        return views.testimony(self._stages, self._outlook, component)

    def recent_samples(self, probe: int) -> list[RecentSample]:
        to_unix_s = self._unix_s - self._now_s
        recent = self._stages.detector.recent(probe)
        return [sample._replace(time_s=sample.time_s + to_unix_s) for sample in recent]

    def taken_paths(self, probe: int) -> list[TakenPath]:
        """The present path first. Empty for a probe whose path is only a list of components."""
        return self._stages.account.taken_paths(probe, self._unix_s - self._now_s)

    def save(self) -> SavedState:
        return self._saving.save(self._book, self._extras, self._now_s)

    def successor(
        self, topology: Topology, policy: Policy, models: Mapping[str, Model] = _NO_MODELS
    ) -> "Engine":
        """An engine on the same clock, to `take_over` from this one. May raise `InputError`.

        Another thread may call it during a step.
        """
        now, extras = Instant(self._now_s - self._origin_s, self._now_s), deepcopy(self._built_for)
        return Engine(topology, now, policy, models, prefix=self._topics.prefix, extras=extras)

    def take_over(self, old: "Engine") -> Self:
        """Carry on from one that had another topology or policy. That one is spent."""
        self._results_total = old._results_total + len(old._observe(old._outlook)[1])
        self._origin_s, self._now_s, self._unix_s = old._origin_s, old._now_s, old._unix_s
        self._ids.take_over(old._ids)
        self._extras.take_over(old._extras)
        self._connected, self._leading = old._connected, old._leading
        self._replicas, self._untold, self._book = old._replicas, old._untold, old._book
        self._refusals_told, self._last_result_s = old._refusals_told, old._last_result_s
        self._requests_total, self.rejected = old._requests_total, old.rejected
        self._carry_on(old._saving, old._work)
        return self

    def _build(self) -> None:
        inventory, unlisted = self._extras.of(self._filed, self._now_s), self._extras.unlisted
        self._built_for = deepcopy(replace(self._extras, held=[]))
        self._stages = Stages(
            inventory, self.policy, self._models, self._ids, unlisted, self._now_s
        )
        self.topology = self._stages.topology
        self._saving, self._work = Saving(self._stages), WorkInForce(self.topology)

    def _rebuild(self) -> Sequence[Result]:
        """For links that traces have shown, or probes that have come into use."""
        _, accepted = self._observe(self._outlook)
        saving, work = self._saving, self._work
        self._build()
        self._carry_on(saving, work)
        held, self._extras.held = self._extras.held, []
        for arrival in held:
            self.rejected.update(each.reason for each in self.receive_results(*arrival))
        return accepted

    def _carry_on(self, saving: Saving, work: WorkInForce) -> None:
        self._saving.take_over(saving, self._now_s)
        self._work.take_over(work, self._now_s)
        faults, self._book = self._book.faults, Casebook(past=self._book.past)
        self._adopt(faults, renamed_components(saving.topology, self.topology))
        self._outlook, _ = self._observe(None)
        self._expect_change()

    def _observe(self, before: Outlook | None) -> tuple[Outlook, Sequence[Result]]:
        now = self._now_s, self._book, self._work.now
        return observe(self._stages, before, *now, connected=self._connected, leading=self._leading)

    def _adopt(self, faults: Sequence[Incident], renames: Mapping[str, str] | None = None) -> None:
        failing, terms = self._stages.detector.verdict == Verdict.FAILING, self._stages.terms
        book, now = self._book, (self._now_s, self._unix_s)
        self._book, events = book.with_faults(faults, failing, *now, terms, renames or {})
        self._untold += events

    def _is_as_usual(self, result: Result) -> bool:
        probe = self.topology.probe_index.get(result.probe, 0)
        ttl = self._stages.routes.ttls.latest.item(probe)
        return result.received == result.sent and ttl in (result.ttl or ttl, 0)

    def _expect_step(self, *, at_once: bool) -> None:
        waits_s = 0.0 if at_once or not self._is_calm else CALM_STEP_S
        self.due_s = min(self.due_s, self._now_s - self._origin_s + waits_s)

    def _expect_change(self) -> None:
        self._snapshot = None
        self._expect_step(at_once=True)

    def _new_refusals(self) -> list[tuple[str, str]]:
        stages = self._stages
        pings = (stages.presence.ids[number] for number in stages.scheduler.refusing_link_pings)
        refusals = {(agent, "trace") for agent in stages.tracing.refusing_agents}
        refusals |= {(agent, "ping links' addresses") for agent in pings}
        news = sorted(refusals - self._refusals_told)
        self._refusals_told |= refusals
        return news
