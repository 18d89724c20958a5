"""Which replica leads, decided from heartbeats alone. It has no clock or socket.

1. On connecting, and after a stall of its own, a replica listens before it takes a role.
2. The first in this order leads: leaders before followers, then whoever has held that role longest.
   So a newcomer never unseats a leader, and of two leaders one yields.
3. Time passes only as a replica's own heartbeats come back. A frozen broker, or a backlog ahead of
   the leader's heartbeats, therefore never looks like the leader's death.
4. If its heartbeats never come back, the broker forbids the topic, and it goes ahead alone.
5. What comes before its first echo has waited in its session at the broker, and elects nobody.
"""

import math
from collections import deque
from typing import NamedTuple

from faultd.core.engine.instant import Instant
from faultd.protocol.replicas import Heartbeat, Role

BEAT_S = 1.0
LISTEN_S = 0.5  # a replica answers a newcomer at once
SILENCE_S = 4.0
_LISTENING_BEAT_S = 0.25
_LONGEST_BACKLOG_S = 120.0
_MAX_PEERS = 100
_MAX_UNECHOED = 3600


class _Peer(NamedTuple):
    heartbeat: Heartbeat
    heard_s: float


def _order(heartbeat: Heartbeat) -> tuple[bool, float, str]:
    return heartbeat.role != "leading", heartbeat.since, heartbeat.instance


class Election:
    def __init__(self, instance: str) -> None:
        self.instance = instance
        self.role: Role = "listening"
        self.next_beat_s = math.inf
        self._peers: dict[str, _Peer] = {}
        self._since_unix_s = 0.0
        self._listening_from_s = self._beaten_s = math.inf
        self._echoed_s = -math.inf  # when the latest heartbeat that came back was sent
        self._unechoed_s: deque[float] = deque()
        self._backlog_s = -math.inf  # when a heartbeat last came from before the first echo

    @property
    def replicas(self) -> int:
        return 1 + len(self._peers)

    @property
    def hears_itself(self) -> bool:
        return self._echoed_s >= self._listening_from_s

    @property
    def is_in_the_present(self) -> bool:
        return self.hears_itself or self.role != "listening"

    def lag_s(self, steady_s: float) -> float:
        """How long a heartbeat has been on its way back: the backlog at the broker."""
        return steady_s - self._unechoed_s[0] if self._unechoed_s and self.hears_itself else 0.0

    def listen(self, now: Instant) -> None:
        self._unechoed_s.clear()
        self._peers.clear()
        self._take_role(now, "listening")
        self._listening_from_s = self._beaten_s = now.steady_s

    def hear(self, now: Instant, heartbeat: Heartbeat) -> None:
        if heartbeat.instance == self.instance:
            self._echoed_s = max(self._echoed_s, heartbeat.sent)
            while self._unechoed_s and self._unechoed_s[0] <= heartbeat.sent:
                self._unechoed_s.popleft()
        elif not self.is_in_the_present:
            self._backlog_s = now.steady_s
        elif heartbeat.role == "gone":
            self._peers.pop(heartbeat.instance, None)
        elif heartbeat.instance in self._peers or len(self._peers) < _MAX_PEERS:
            self._peers[heartbeat.instance] = _Peer(heartbeat, now.steady_s)
            if heartbeat.role == "listening" and self.role != "listening":
                self.next_beat_s = now.steady_s

    def decide(self, now: Instant) -> Role:
        """Call it at least once a beat while connected."""
        self._listen_if_missed(now)
        self._peers = {
            instance: peer
            for instance, peer in self._peers.items()
            if self._echoed_s - peer.heard_s < SILENCE_S
        }
        if self.role == "listening" and self._has_listened(now):
            self._take_role(now, "following")
        if self.role != "listening":
            own = _order(self._heartbeat(now))
            rivals = [p.heartbeat for p in self._peers.values() if p.heartbeat.role != "listening"]
            role: Role = "following" if any(_order(r) < own for r in rivals) else "leading"
            if role != self.role:
                self._take_role(now, role)
        return self.role

    def beat(self, now: Instant) -> Heartbeat:
        self._listen_if_missed(now)
        self._beaten_s = now.steady_s
        period_s = _LISTENING_BEAT_S if self.role == "listening" else BEAT_S
        self.next_beat_s = now.steady_s + period_s
        if len(self._unechoed_s) < _MAX_UNECHOED:
            self._unechoed_s.append(now.steady_s)
        return self._heartbeat(now)

    def _listen_if_missed(self, now: Instant) -> None:
        """The others count its silence from its last heartbeat, and will have chosen anew."""
        if now.steady_s - self._beaten_s >= SILENCE_S and self._peers:
            self.listen(now)

    def _has_listened(self, now: Instant) -> bool:
        if self.hears_itself:
            return self._echoed_s - self._listening_from_s >= LISTEN_S
        waited_s = now.steady_s - self._listening_from_s
        has_backlog = now.steady_s - self._backlog_s < SILENCE_S
        return waited_s >= (_LONGEST_BACKLOG_S if has_backlog else SILENCE_S)

    def _take_role(self, now: Instant, role: Role) -> None:
        self.role, self._since_unix_s, self.next_beat_s = role, now.unix_s, now.steady_s

    def _heartbeat(self, now: Instant) -> Heartbeat:
        return Heartbeat(
            instance=self.instance, role=self.role, since=self._since_unix_s, sent=now.steady_s
        )
