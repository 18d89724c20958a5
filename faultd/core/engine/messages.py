"""MQTT messages into the engine, and out of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from faultd.core.engine.instant import Instant
from faultd.protocol.devices import DeviceReport, read_reports
from faultd.protocol.events import Event, RouteChange, write_event, write_route_change
from faultd.protocol.presence import AgentState, read_presence
from faultd.protocol.requests import Request, write_requests
from faultd.protocol.results import Rejection, Result, read_results
from faultd.protocol.topics import Topics
from faultd.protocol.traces import Trace, read_trace

_REQUESTS_PER_MESSAGE = 1000
_RESULTS_PER_REPORT = 10  # in the time that each takes


class Admission(NamedTuple):
    work: int  # what the message cost, in results
    rejections: Sequence[Rejection] = ()


@dataclass(frozen=True)
class Step:
    requests: dict[str, list[Request]]  # by agent
    events: list[Event]
    route_changes: list[RouteChange]
    refusals: list[tuple[str, str]]  # an agent, and what it has just been found not to do
    accepted: Sequence[Result]
    wait_s: float  # until the next step, unless messages arrive first

    def messages(self, topics: Topics) -> Iterator[tuple[str, bytes]]:
        """All but the events, which the daemon saves before it tells them."""
        for change in self.route_changes:
            yield topics.routes, write_route_change(change)
        for agent, requests in self.requests.items():
            for start in range(0, len(requests), _REQUESTS_PER_MESSAGE):
                lot = requests[start : start + _REQUESTS_PER_MESSAGE]
                yield topics.requests(agent), write_requests(lot)


def event_messages(topics: Topics, events: Iterable[Event]) -> Iterator[tuple[str, bytes]]:
    return ((topics.events, write_event(event)) for event in events)


class _Receiver(Protocol):
    def receive_results(
        self, now: Instant, agent: str, results: list[Result]
    ) -> list[Rejection]: ...
    def receive_trace(self, now: Instant, agent: str, trace: Trace) -> Rejection | None: ...
    def receive_reports(
        self, now: Instant, source: str, reports: Sequence[DeviceReport]
    ) -> None: ...
    def agent_announced(self, now: Instant, agent: str, state: AgentState) -> None: ...


def deliver(
    engine: _Receiver, topics: Topics, topic: str, payload: bytes, now: Instant
) -> Admission:
    kind, _, sender = topic.removeprefix(f"{topics.prefix}/").partition("/")
    if topic == topics.results(sender) and sender and "/" not in sender:
        results, rejections = read_results(payload)
        work = len(results) + len(rejections)
        if results:
            rejections += engine.receive_results(now, sender, results)
        return Admission(work, rejections)
    if topic == topics.traces(sender):
        try:
            trace = read_trace(payload)
        except ValueError as problem:
            return Admission(1, [Rejection("invalid", str(problem))])
        rejection = engine.receive_trace(now, sender, trace)
        return Admission(1, [rejection] if rejection else ())
    if topic == topics.devices(sender):
        reports, rejections = read_reports(payload)
        engine.receive_reports(now, sender, reports)
        return Admission(len(reports) * _RESULTS_PER_REPORT + len(rejections), rejections)
    if topic == topics.presence(sender):
        if state := read_presence(payload):
            engine.agent_announced(now, sender, state)
        return Admission(1)
    detail = f"publish on {topics.results('AGENT')}, where AGENT is one name without /"
    # Every result has the key `probe`, which counts them without parsing.
    results_lost = max(payload.count(b'"probe"'), 1) if kind == "results" else 1
    return Admission(1, [Rejection("wrong_topic", detail)] * results_lost)
