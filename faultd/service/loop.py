"""Drives the engine: the one place that gives it the time, and carries out its steps.

The link reads the broker's socket one packet at a time, and slowly while another thread computes.
So the engine works in batches, with a rest after each. While messages pile up at the broker,
reading comes first: the broker's queue is first come, first served, and only faultd's own is fair.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial

import structlog

from faultd.core.engine.engine import Engine
from faultd.core.engine.instant import Instant
from faultd.core.engine.messages import Step
from faultd.core.engine.snapshot import Snapshot
from faultd.protocol.results import Result
from faultd.protocol.topics import Topics
from faultd.service.clock import Clock, wait_at_most
from faultd.service.configuration import Configuration
from faultd.service.events import UnsentEvents
from faultd.service.intake.bypass import Bypass
from faultd.service.intake.flood_watch import BEHIND_S
from faultd.service.intake.intake import Intake, Refusals
from faultd.service.intake.recorder import Recorder
from faultd.service.metrics.instruments import Instruments
from faultd.service.oncall.desk import Desk
from faultd.service.replication.checks import Checks
from faultd.service.replication.replica import Replica
from faultd.service.worker import Worker
from faultd.transport.link import Link, Message, Session
from faultd.transport.settings import BrokerSettings
from faultd.transport.systemd import Watchdog, notify

_SHORTEST_REST_S, _LONGEST_REST_S = 0.02, 0.2
_REST_PER_STEP = 5  # a step has a fixed cost, which larger batches spread
_LONGEST_WAIT_S = 1.0
_STALLED_AFTER_S = 30.0

log = structlog.get_logger()


class Loop:
    def __init__(
        self,
        engine: Worker,
        configuration: Configuration,
        broker: BrokerSettings,
        instruments: Instruments,
        desk: Desk,
        clock: Clock,
        session: Session | None,
        documents: Mapping[str, bytes],
    ) -> None:
        settings = configuration.settings
        self.engine, self._instruments, self._keeper = engine, instruments, desk.keeper
        self._desk, self._clock = desk, clock
        self._topics = topics = Topics(settings.prefix)
        self._heartbeat_stem = topics.replica("")
        self._intake = Intake(configuration, instruments)
        self.recorder = Recorder(settings, instruments)
        self._replica = replica = Replica(topics, settings.replica_name, desk.shared, desk.ledger)
        desk.voice = lambda: replica.voice(self._clock.now(), self.link.connected)
        desk.between_steps = engine.between_jobs
        desk.shared.on_write = self._share
        # With #, a result on a topic of too few or too many levels is seen, and can be refused.
        wildcards = [topics.presence("+"), topics.results("#"), *settings.telegraf_topics]
        wildcards += topics.traces("+"), topics.devices("+")
        self.bypass = Bypass(broker, wildcards, self._on_agents_message, self._subscribe)
        self.link = Link(
            broker,
            subscriptions=[topics.replica("+"), *wildcards],
            on_message=self._on_message,
            on_connection=self._on_connection,
            client_id=f"faultd{replica.election.instance}",
            will=replica.last_words,
            farewell=replica.last_words,
            session=session,
        )
        stored = documents.get("events", b"")
        self.events = UnsentEvents(topics.events, stored, desk.keeper.save_soon)
        self._checks, self._is_sharing = Checks(desk.shared), False
        self._news, self._told = asyncio.Event(), engine.snapshot()
        self._stepped_at_s = self._decided_s = time.monotonic()
        instruments.replicas.set_function(lambda: replica.election.replicas)
        instruments.lag_seconds.set_function(self._lag_s)
        instruments.flooded_topics.set_function(lambda: len(self.bypass.watch.loud))

    @property
    def is_stepping(self) -> bool:
        return time.monotonic() - self._stepped_at_s < _STALLED_AFTER_S

    @property
    def refusals(self) -> Refusals | None:
        return self._intake.refusals

    async def reconfigure(self, new: Configuration) -> None:
        await self.engine.replace(
            lambda old: old.successor(new.topology, new.settings.policy, new.models),
            then=lambda: self._intake.configure(new),
        )
        self.recorder.settings = new.settings
        self._news.set()

    def tellable(self) -> Snapshot:
        """While a change to the faults is being saved, the snapshot from before it."""
        if self._keeper.may_tell_faults:
            self._told = self.engine.snapshot()
        return self._told

    def wind_up(self) -> None:
        """Sends all that the link should carry before it leaves."""
        self._send_events()
        self._share_now()
        self._replica.hand_over(self._clock.now(), self.engine, self.link)

    async def run(self) -> None:
        watchdog = Watchdog()
        while True:
            self._news.clear()
            if clock_step_s := self._clock.review(self._may_follow_clock):
                log.warning("followed a step of the system's clock", step_s=round(clock_step_s))
            now = self._clock.now()
            if self.link.connected:
                self._replica.direct(now, self.engine, clock_step_s)
            self.bypass.review(now.steady_s, self._lag_s(), self._intake.agents_topics)
            self.tellable()
            is_caught_up = self._has_role and not self._intake.has_backlog
            missed = self._checks.missed(self.engine.topology) if is_caught_up else []
            work = partial(self._work, now, missed, briefly=self._lag_s() > BEHIND_S)
            now, step, step_s = await self.engine.run(work)
            wait_s = self._carry_out(now, step)
            self._stepped_at_s = time.monotonic()
            watchdog.feed()
            await self._rest(step_s, now.steady_s + wait_s)

    def _work(
        self,
        began: Instant,
        missed: Sequence[tuple[str, Result]],
        engine: Engine,
        *,
        briefly: bool,
    ) -> tuple[Instant, Step, float]:
        """In the worker's thread. Also returns how long the step took."""
        for agent, result in missed:
            engine.receive_results(began, agent, [result])
        if self._intake.has_backlog:
            with self._instruments.intake_seconds.time():
                self._intake.feed(engine, self._clock.now(), briefly=briefly)
        now = self._clock.now()
        if not engine.is_due(now) and now.steady_s - self._decided_s < _LONGEST_WAIT_S:
            return now, Step({}, [], [], [], (), engine.due_s - now.steady_s), 0.0
        step, self._decided_s = engine.step(now), now.steady_s
        step_s = time.monotonic() - now.steady_s
        self._instruments.step_seconds.observe(step_s)
        self._intake.pace(step_s)
        self.recorder.add(now.unix_s, step.accepted)
        return now, step, step_s

    def _carry_out(self, now: Instant, step: Step) -> float:
        """Returns how long the next step can wait."""
        events = self._desk.ledger.enter(step.events, self.engine.snapshot)
        self._checks.enter(step.accepted, self.engine.topology, now.unix_s)
        self._desk.track(now)
        for event in events:
            fields = {key: value for key, value in asdict(event).items() if value}
            log.info(f"fault {fields.pop('type')}", **fields)
        for agent, refused in step.refusals:
            log.info(f"an agent cannot {refused}; faultd does without", agent=agent)
        self.events.extend(events)
        if events:
            self._keeper.save_faults()
        if not self.link.connected:
            return step.wait_s
        # The followers hear of a fault first, so that none announces it again.
        self._replica.beat(self._clock.now(), self.engine, self.link, at_once=bool(events))
        if self._keeper.may_tell_faults:
            self._send_events()
        for change in step.route_changes:
            log.info(f"route {change.type}", link=change.link, probes=change.probes)
        for topic, payload in step.messages(self._topics):
            self.link.publish(topic, payload)
        if self.events.are_waiting:
            return 0
        return min(step.wait_s, self._replica.election.next_beat_s - now.steady_s)

    async def _rest(self, step_s: float, due_s: float) -> None:
        if self._intake.has_backlog:
            await asyncio.sleep(_LONGEST_REST_S if self._lag_s() > BEHIND_S else _SHORTEST_REST_S)
            return
        await asyncio.sleep(min(max(_REST_PER_STEP * step_s, _SHORTEST_REST_S), _LONGEST_REST_S))
        await wait_at_most(self._news, min(due_s - time.monotonic(), _LONGEST_WAIT_S))

    def _send_events(self) -> None:
        if self._has_role:
            self.events.send(self.link, self._desk.ledger.is_closed)

    @property
    def _has_role(self) -> bool:
        return self.link.connected and self._replica.election.role != "listening"

    def _may_follow_clock(self, step_s: float) -> bool:
        return self._has_role and self._desk.keeps_windows(step_s)

    def _share(self) -> None:
        """Entries that are written together leave in one heartbeat."""
        if not self._is_sharing:
            self._is_sharing = True
            asyncio.get_running_loop().call_soon(self._share_now)
        self._news.set()

    def _share_now(self) -> None:
        self._is_sharing = False
        if self.link.connected:
            self._replica.beat(self._clock.now(), self.engine, self.link, at_once=True)

    def _lag_s(self) -> float:
        return self._replica.election.lag_s(time.monotonic()) if self.link.connected else 0.0

    def _on_message(self, message: Message) -> None:
        if not message.topic.startswith(self._heartbeat_stem):
            self.bypass.put(message)
        elif self._replica.hear(self._clock.now(), message):
            self._news.set()

    def _on_agents_message(self, message: Message) -> None:
        self._intake.put(message)
        self._news.set()

    def _subscribe(self, agents_topics: Sequence[str]) -> None:
        self.link.resubscribe([self._topics.replica("+"), *agents_topics])

    def _on_connection(self, connected: bool) -> None:
        now = self._clock.now()
        self.engine.set_connected(now, False)  # until the election is over
        if connected:
            self._instruments.connections.inc()
            self._replica.listen(now)
            self.events.start_afresh()
            self._checks.start_afresh()
        notify(f"STATUS={'Connected to' if connected else 'Waiting for'} the broker")
        self._news.set()
