"""From agents' messages to the engine. What is refused is counted, and costs nothing else."""

import time
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from faultd.core.engine.engine import Engine
from faultd.core.engine.instant import Instant
from faultd.core.engine.messages import Admission
from faultd.protocol.results import MAX_PAYLOAD_BYTES, Rejection
from faultd.protocol.topics import Topics
from faultd.service.configuration import Configuration
from faultd.service.intake.fair_queue import FairQueue
from faultd.service.metrics.instruments import Instruments
from faultd.transport.link import Message
from faultd.transport.logs import LogLimiter

_BATCH_S = 0.1  # the broker's socket is read slowly meanwhile
_STEP_S = 0.2  # what a batch may cost the engine; many results of one probe cost far more
_SMALLEST_BATCH, _LARGEST_BATCH = 1000, 20_000
_BYTES_PER_RESULT = 200  # a long message is charged for its length, whatever it holds
_STRANGERS_LANES = 256  # anyone can invent topics, so those share a fixed number of lanes
_DEVICES_LANE = -1


class Refusals(NamedTuple):
    total: int
    latest: Rejection
    topic: str
    unix_s: float


class Intake:
    def __init__(self, configuration: Configuration, instruments: Instruments) -> None:
        topics = Topics(configuration.settings.prefix)
        self._results_stem, self._presence_stem = topics.results(""), topics.presence("")
        self._traces_stem, self._devices_stem = topics.traces(""), topics.devices("")
        self._own_stems = (
            self._results_stem,
            self._presence_stem,
            self._traces_stem,
            self._devices_stem,
        )
        self._instruments, self._limiter = instruments, LogLimiter()
        self.refusals: Refusals | None = None
        self._queue = FairQueue(0)
        self._allowance, self._allowed_at_s = 0.0, 0.0
        self._batch_limit, self._fed = float(_SMALLEST_BATCH), 0.0
        self._telegraf = configuration.telegraf
        self.configure(configuration)
        instruments.queue_bytes.set_function(lambda: self._queue.size_bytes)

    def configure(self, configuration: Configuration) -> None:
        if self._telegraf and configuration.telegraf:
            configuration.telegraf.take_over(self._telegraf)
        self._telegraf = configuration.telegraf
        self._max_rate_per_s = configuration.settings.max_result_rate
        self._queue.max_bytes = int(configuration.settings.max_queue_mb * 1e6)
        # An agent's results, traces and word on itself share a lane, and so keep their order.
        self._agent_of_topic = {
            stem + agent.id: agent.id
            for agent in configuration.topology.agents
            for stem in (self._results_stem, self._presence_stem, self._traces_stem)
        }

    @property
    def agents_topics(self) -> Iterable[str]:
        return self._agent_of_topic

    @property
    def has_backlog(self) -> bool:
        return self._queue.size_bytes > 0

    def put(self, message: Message) -> None:
        """Runs for every message as it arrives, so it parses nothing."""
        topic = message.topic
        if len(message.payload) > MAX_PAYLOAD_BYTES:
            self._count_all([Rejection("oversized", f"more than {MAX_PAYLOAD_BYTES} bytes")], topic)
        elif message.retained and not topic.startswith(self._presence_stem):
            detail = "its age is unknown; publish results without the retain flag"
            self._refuse_unread(message, Rejection("retained", detail))
        else:
            lane = self._agent_of_topic.get(topic) or hash(topic) % _STRANGERS_LANES
            if topic.startswith(self._devices_stem):  # a storm gets one sender's share in all
                lane = _DEVICES_LANE
            for shed in self._queue.put(lane, message, time.monotonic()):
                self._refuse_unread(shed, Rejection("overload", "the queue is full"))

    def feed(self, engine: Engine, now: Instant, *, briefly: bool) -> None:
        """Hand over one batch, limited in time and by the rate."""
        limit = _SMALLEST_BATCH if briefly else self._batch_limit
        earned = (now.steady_s - self._allowed_at_s) * self._max_rate_per_s
        self._allowance = min(self._allowance + earned, self._max_rate_per_s, limit)
        self._allowed_at_s = now.steady_s
        deadline_s = time.monotonic() + _BATCH_S
        deliver = partial(self._deliver, engine, now)
        while self._queue.size_bytes and self._allowance > 0 and time.monotonic() < deadline_s:
            cost = self._queue.serve_next(deliver)
            self._allowance -= cost
            self._fed += cost

    def pace(self, step_s: float) -> None:
        """Size the next batch by how long the engine took over the last."""
        if self._fed:
            affordable = min(self._fed * _STEP_S / step_s, 2 * self._batch_limit, _LARGEST_BATCH)
            self._batch_limit, self._fed = max(affordable, _SMALLEST_BATCH), 0

    def _count_all(self, rejections: Iterable[Rejection], topic: str) -> None:
        by_reason: dict[str, list[Rejection]] = {}
        for rejection in rejections:
            by_reason.setdefault(rejection.reason, []).append(rejection)
        for alike in by_reason.values():
            self._count(alike[0], len(alike), topic)

    def _refuse_unread(self, message: Message, rejection: Rejection) -> None:
        """Every result has the key `probe`, which counts them without parsing."""
        self._count(rejection, max(1, message.payload.count(b'"probe"')), message.topic)

    def _count(self, rejection: Rejection, results: int, topic: str) -> None:
        self._instruments.rejected.labels(rejection.reason).inc(results)
        before = self.refusals.total if self.refusals else 0
        self.refusals = Refusals(before + results, rejection, topic, time.time())
        self._limiter.warning("refused a result", **rejection._asdict(), topic=topic)

    def _deliver(self, engine: Engine, fed: Instant, arrived_s: float, message: Message) -> int:
        topic, payload, _ = message
        now = Instant(arrived_s, fed.unix_s - (fed.steady_s - arrived_s))
        if self._telegraf and not f"{topic}/".startswith(self._own_stems):
            by_agent, refused = self._telegraf.read(topic, payload)
            work = len(refused) + sum(map(len, by_agent.values()))
            for agent, results in by_agent.items():
                refused += engine.receive_results(now, agent, results) if results else ()
            receipt = Admission(work, refused)
        else:
            receipt = engine.receive(topic, payload, now)
        self._count_all(receipt.rejections, topic)
        return max(receipt.work, len(payload) // _BYTES_PER_RESULT, 1)
