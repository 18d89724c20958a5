"""Which messages to send to one receiver now, and when to give one up. It has no clock or socket.

An incident's messages go in order, but none waits for another incident's. A message's first try
is made at once. Retries take turns, so that a receiver that is down is not flooded with them.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from faultd.service.notify.delivery import DeliveryError, Receiver
from faultd.service.notify.messages import Message
from faultd.service.notify.outbox import LONGEST_WAIT_S

_MOST_FIRST_TRIES = 8  # at once
_SLOW_S = 2.0  # a try that takes longer makes room for another, up to the next limit
_MOST_ON_THEIR_WAY = 64
_FIRST_RETRY_S, _LONGEST_RETRY_S = 1.0, 30.0
_REFUSED_WAITS_S = (1.0, 2.0)  # and then it is given up
_UNCERTAIN_WAITS_S = (2.0, 30.0, 120.0, 600.0, 3600.0)  # likewise: each try may deliver a copy


@dataclass
class Tries:
    message: Message
    first_s: float
    began_s: float = math.inf  # of the one that is on its way
    due_s: float = 0.0
    undelivered: int = 0
    refused: int = 0
    uncertain: int = 0
    reached: set[str] = field(default_factory=set)


class Courier:
    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self.problem: str | None = None  # of the latest try, while anything waits
        self._tries: dict[str, Tries] = {}  # by story
        self._quiet_until_s = self._next_retry_s = 0.0
        self._retry_gap_s = 0.0

    def plan(
        self, now_s: float, waiting: Iterable[Message], may_send: Callable[[Message], bool]
    ) -> tuple[list[Tries], list[Message]]:
        """The tries to begin, and the messages that make way for their incident's closing."""
        heads: dict[str, Message] = {}
        closing = set()
        for message in waiting:
            if heads.setdefault(message.story, message) is not message and message.stage == "last":
                closing.add(message.story)
        busy = {story: tries for story, tries in self._tries.items() if tries.began_s < math.inf}
        failed = {
            story: tries
            for story, tries in self._tries.items()
            if story not in busy and story in heads and heads[story].id == tries.message.id
        }
        self._tries = busy | failed
        self.problem = self.problem if heads else None
        overtaken = [t.message for s, t in failed.items() if t.uncertain > 1 and s in closing]
        if overtaken or now_s < self._quiet_until_s:
            return [], overtaken

        fresh = [m for story, m in heads.items() if story not in self._tries and may_send(m)]
        fresh.sort(key=lambda message: (message.stage not in ("first", "graver"), -message.gravity))
        brisk = sum(now_s - tries.began_s < _SLOW_S for tries in busy.values())
        room = max(min(_MOST_FIRST_TRIES - brisk, _MOST_ON_THEIR_WAY - len(busy)), 0)
        begun = [Tries(message, now_s) for message in fresh[:room]]
        due = [t for t in failed.values() if t.due_s <= now_s and may_send(t.message)]
        if due and now_s >= self._next_retry_s and len(busy) < _MOST_FIRST_TRIES:
            begun.append(min(due, key=lambda tries: tries.due_s))
            self._next_retry_s = now_s + self._retry_gap_s
        for tries in begun:
            tries.began_s, self._tries[tries.message.story] = now_s, tries
        return begun, []

    def succeeded(self, tries: Tries) -> None:
        del self._tries[tries.message.story]
        self.problem, self._retry_gap_s, self._next_retry_s = None, 0.0, 0.0

    def failed(self, now_s: float, tries: Tries, problem: DeliveryError, is_open: bool) -> bool:
        """Returns whether to give the message up. `is_open` is of its incident."""
        self.problem, tries.began_s = str(problem), math.inf
        self._quiet_until_s = max(self._quiet_until_s, now_s + problem.retry_after_s)
        waits_s: tuple[float, ...]
        if problem.failure == "refused":
            waits_s, tries.refused = _REFUSED_WAITS_S[tries.refused :], tries.refused + 1
        elif problem.failure == "uncertain" and not self.receiver.drops_repeats:
            waits_s, tries.uncertain = _UNCERTAIN_WAITS_S[tries.uncertain :], tries.uncertain + 1
        else:
            wait_s = min(_FIRST_RETRY_S * 2 ** min(tries.undelivered, 10), _LONGEST_RETRY_S)
            waits_s = (wait_s,) * (is_open or now_s - tries.first_s < LONGEST_WAIT_S)
            tries.undelivered += 1
            self._retry_gap_s = _FIRST_RETRY_S
        if not waits_s:
            del self._tries[tries.message.story]
            return True
        tries.due_s = now_s + waits_s[0]
        return False
