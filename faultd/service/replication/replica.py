"""This daemon as one of several: it holds the election, and tells the engine its part.

The leader also leaves a retained handover at the broker, with what a replica must know that starts
while no other runs: the open faults, their notes and receipts, the windows and the latest history.
"""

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
from faultd.service.replication.ledger import Ledger, shifted
from faultd.service.replication.shared import Shared
from faultd.service.worker import Worker
from faultd.transport.link import Link, Message
from faultd.transport.logs import LogLimiter

_INCIDENTS = pydantic.TypeAdapter(list[Incident])
_EVENTS_SHARED = 10  # of a fault's timeline: its opening and the latest
_CATCH_UP_S = 3.0  # for a new leader to hear from the others what has been told already
_FORGOTTEN_S = 30.0  # longer than any trace that a replica asked for can take
_MOST_REPLICAS = 64
_HANDOVER = "@handover"  # in the place of a replica's name, so that the same ACL allows it
_HANDOVER_EVERY_S = 0.5
_COMPONENTS_NAMED = 20

# Which messages a replica may send: every one, only those about its own blindness, or none.
Voice = Literal["all", "own", "none"]

log = structlog.get_logger()


class Replica:
    def __init__(self, topics: Topics, name: str, shared: Shared, ledger: Ledger) -> None:
        self._shared, self._ledger = shared, ledger
        self.election = Election(secrets.token_hex(8))
        self._topic, self._handover_topic = topics.replica(name), topics.replica(_HANDOVER)
        gone = Heartbeat(instance=self.election.instance, role="gone")
        self.last_words = Message(self._topic, write_heartbeat(gone))
        self._leaders_word: tuple[Sequence[Incident], Sequence[AvoidedArc]] | None = None
        self._handover: Heartbeat | None = None  # that was heard, and is yet to be taken in
        self._handed_over: tuple[str, Sequence[AvoidedArc]] | None = None
        self._handed_over_s = -math.inf
        self._settled_digest = ""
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
        if message.retained != (message.topic == self._handover_topic):
            return False
        try:
            heartbeat = read_heartbeat(message.payload)
            faults = _INCIDENTS.validate_python(heartbeat.faults)
        except ValueError as problem:
            detail = describe(problem)
            self._limiter.warning("refused a heartbeat", topic=message.topic, detail=detail)
            return False
        if message.retained:
            self._handover = heartbeat
            return True
        if heartbeat.instance != self.election.instance:
            self._shared.take(heartbeat.shared)
            if heartbeat.asks_as and len(self._others_heard_s) < _MOST_REPLICAS:
                self._others_heard_s[heartbeat.asks_as] = now.steady_s
            if self.election.is_in_the_present and heartbeat.role != "gone":
                self._shared.compare(heartbeat.digest)
                if heartbeat.role == "leading":
                    self._leaders_word = faults, heartbeat.avoided
        self.election.hear(now, heartbeat)
        return heartbeat.instance != self.election.instance or heartbeat.role == "listening"

    def direct(self, now: Instant, engine: Worker, clock_step_s: float) -> None:
        """Before each step while connected. Until it has a role, the engine is kept blind."""
        role = self.election.decide(now)
        is_leading = role == "leading"
        self._leading_since_s = min(self._leading_since_s, now.steady_s) if is_leading else math.inf
        self._was_alone = is_leading and self.election.replicas == 1
        engine.set_connected(now, role != "listening")
        heard = self._others_heard_s.items()
        self._others_heard_s = {name: s for name, s in heard if now.steady_s - s < _FORGOTTEN_S}
        engine.set_replicas(frozenset(self._others_heard_s))
        if role != "listening":
            self._hand_faults_to(engine, now, is_leading, clock_step_s)
        if role not in (self._logged_role, "listening"):
            self._logged_role = role
            log.info(role, replicas=self.election.replicas)
            if not self.election.hears_itself:
                log.warning("replicas cannot find each other; allow the topic", topic=self._topic)

    def beat(self, now: Instant, engine: Worker, link: Link, *, at_once: bool) -> None:
        """After each step while connected."""
        if at_once or now.steady_s >= self.election.next_beat_s:
            heartbeat = self.election.beat(now)
            is_leading = heartbeat.role == "leading"
            faults = engine.faults if is_leading else ()
            heartbeat = heartbeat.model_copy(
                update={
                    "faults": _INCIDENTS.dump_python(list(map(_abridged, faults))),
                    "asks_as": engine.name,
                    "avoided": engine.avoided_arcs() if is_leading else [],
                    "digest": self._shared.digest,
                    "shared": self._shared.offer(),
                }
            )
            link.publish(self._topic, write_heartbeat(heartbeat))
        if now.steady_s - self._handed_over_s >= _HANDOVER_EVERY_S:
            self.hand_over(now, engine, link)

    def hand_over(self, now: Instant, engine: Worker, link: Link) -> None:
        present = self._shared.digest, engine.avoided_arcs()
        if self.election.role != "leading" or self._handover or present == self._handed_over:
            return
        components = engine.topology.components
        named = components[:: len(components) // _COMPONENTS_NAMED + 1]
        handover = Heartbeat(
            instance=self.election.instance,
            role="gone",
            shared=self._shared.essentials(),
            avoided=present[1],
            components=[component.id for component in named],
        )
        if link.publish(self._handover_topic, write_heartbeat(handover), retain=True):
            self._handed_over, self._handed_over_s = present, now.steady_s

    def listen(self, now: Instant) -> None:
        """On connecting. The broker may have lost the handover."""
        self.election.listen(now)
        self._handed_over = self._leaders_word = None

    def _hand_faults_to(
        self, engine: Worker, now: Instant, is_leading: bool, clock_step_s: float
    ) -> None:
        faults: Sequence[Incident] = engine.faults
        avoided = self._take_handover(engine)
        if self._leaders_word is not None and (self._is_following or not is_leading):
            # A successor too takes the last word, or it would repeat the old leader's events.
            faults, avoided = self._leaders_word
        self._leaders_word = None
        has_news = faults is not engine.faults or self._shared.digest != self._settled_digest
        if not (has_news or clock_step_s or self._is_following == is_leading):
            return
        if is_leading:
            faults = self._ledger.settle(faults, engine.topology.component_index, now.unix_s)
            faults = [shifted(f, clock_step_s) for f in faults] if clock_step_s else faults
        else:
            faults = self._ledger.open_faults(faults)
        self._settled_digest, self._is_following = self._shared.digest, not is_leading
        is_same = {f.id: f for f in faults} == {f.id: f for f in engine.faults}
        if not (is_leading and is_same and avoided is None):
            engine.follow(faults, avoided)
        if is_leading:
            engine.follow(None)

    def _take_handover(self, engine: Worker) -> Sequence[AvoidedArc] | None:
        """Returns the links that routing avoids, if it tells of a fault that is new here."""
        handover, self._handover = self._handover, None
        if handover is None:
            return None
        known = sum(name in engine.topology.component_index for name in handover.components)
        if 2 * known <= len(handover.components):
            return None  # another network has had this prefix
        self._shared.take(handover.shared)
        is_news = self._shared.open_incidents - {fault.id for fault in engine.faults}
        return handover.avoided if is_news else None


def _abridged(fault: Incident) -> Incident:
    return replace(fault, timeline=fault.timeline[:1] + fault.timeline[1:][1 - _EVENTS_SHARED :])
