"""This daemon as one of several: it holds the election, and tells the monitor its part."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import pydantic
import structlog

from faultd.core.engine.instant import Instant
from faultd.core.incidents.incident import Incident
from faultd.protocol.replicas import AvoidedArc, Heartbeat, read_heartbeat, write_heartbeat
from faultd.protocol.results import describe
from faultd.protocol.topics import Topics
from faultd.service.replication.election import Election
from faultd.service.replication.shared import Shared
from faultd.service.worker import Worker
from faultd.transport.link import Link, Message
from faultd.transport.logs import LogLimiter

_INCIDENTS = pydantic.TypeAdapter(list[Incident])
_EVENTS_SHARED = 10  # of a fault's timeline: its opening and the latest
_CATCH_UP_S = 3.0  # for a new leader to hear from the others what has been told already
_FORGOTTEN_S = 30.0  # longer than any trace that a replica asked for can take
_MOST_REPLICAS = 64

# Which messages a replica may send: every one, only those about its own blindness, or none.
Voice = Literal["all", "own", "none"]

log = structlog.get_logger()


class Replica:
    def __init__(self, topics: Topics, name: str, shared: Shared) -> None:
        self._shared = shared
        self.election = Election(secrets.token_hex(8))
        self._topic = topics.replica(name)
        gone = Heartbeat(instance=self.election.instance, role="gone")
        self.last_words = Message(self._topic, write_heartbeat(gone))
        self._leaders_word: tuple[Sequence[Incident], Sequence[AvoidedArc] | None] | None = None
        self._others_heard_s: dict[str, float] = {}  # by how their requests begin
        self._is_following, self._logged_role = False, "listening"
        self._limiter = LogLimiter()
        self._leading_since_s, self._was_alone = math.inf, False

    def voice(self, now: Instant, connected: bool) -> Voice:
        if not connected:
            return "all" if self._was_alone else "own"
        has_caught_up = self._was_alone or now.steady_s - self._leading_since_s >= _CATCH_UP_S
        return "all" if self.election.role == "leading" and has_caught_up else "none"

    def hear(self, now: Instant, message: Message) -> bool:
        """Returns whether it may call for a step. The echo of a settled replica does not."""
        if message.retained:
            return False
        try:
            heartbeat = read_heartbeat(message.payload)
            if heartbeat.role == "leading" and heartbeat.instance != self.election.instance:
                self._leaders_word = _INCIDENTS.validate_python(heartbeat.faults), heartbeat.avoided
        except ValueError as problem:
            detail = describe(problem) if isinstance(problem, pydantic.ValidationError) else problem
            self._limiter.warning("refused a heartbeat", topic=message.topic, detail=str(detail))
            return False
        if heartbeat.instance != self.election.instance:
            self._shared.hear(heartbeat.digest, heartbeat.shared, now.unix_s)
            if heartbeat.asks_as and len(self._others_heard_s) < _MOST_REPLICAS:
                self._others_heard_s[heartbeat.asks_as] = now.steady_s
        self.election.hear(now, heartbeat)
        return heartbeat.instance != self.election.instance or heartbeat.role == "listening"

    def direct(self, now: Instant, monitor: Worker) -> None:
        """Before each step while connected. Until it has a role, the monitor is kept blind."""
        role = self.election.decide(now)
        is_leading = role == "leading"
        self._leading_since_s = min(self._leading_since_s, now.steady_s) if is_leading else math.inf
        self._was_alone = is_leading and self.election.replicas == 1
        monitor.set_connected(now, role != "listening")
        heard = self._others_heard_s.items()
        self._others_heard_s = {name: s for name, s in heard if now.steady_s - s < _FORGOTTEN_S}
        monitor.set_replicas(frozenset(self._others_heard_s))
        news, self._leaders_word = self._leaders_word, None
        if news is not None and (self._is_following or role != "leading"):
            # A successor too follows for this step, or it would repeat the old leader's events.
            monitor.follow(*news)
            self._is_following = True
        elif role != "listening" and self._is_following != (role == "following"):
            self._is_following = role == "following"
            monitor.follow(monitor.faults if self._is_following else None)
        if role not in (self._logged_role, "listening"):
            self._logged_role = role
            log.info(role, replicas=self.election.replicas)
            if not self.election.hears_itself:
                log.warning("replicas cannot find each other; allow the topic", topic=self._topic)

    def beat(self, now: Instant, monitor: Worker, link: Link, *, at_once: bool) -> None:
        """After each step while connected."""
        if at_once or now.steady_s >= self.election.next_beat_s:
            heartbeat = self.election.beat(now)
            is_leading = heartbeat.role == "leading"
            faults = monitor.faults if is_leading else ()
            heartbeat = heartbeat.model_copy(
                update={
                    "faults": _INCIDENTS.dump_python(list(map(_abridged, faults))),
                    "asks_as": monitor.name,
                    "avoided": monitor.avoided_arcs() if is_leading else None,
                    "digest": self._shared.digest,
                    "shared": self._shared.offer(),
                }
            )
            link.publish(self._topic, write_heartbeat(heartbeat))


def _abridged(fault: Incident) -> Incident:
    return replace(fault, timeline=fault.timeline[:1] + fault.timeline[1:][1 - _EVENTS_SHARED :])
