"""Messages that wait, in bounded memory, with a lane for each sender.

Lanes are served by deficit round robin, and the longest is shed first, so a sender that floods
delays and loses only its own messages. In a lane that has fallen behind, answers to requests go
first, then signs of failure. One thread may put while another serves.
"""

import re
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from faultd.transport.link import Message

_QUANTUM = 100  # the results that a lane may have in one turn
_OVERHEAD_BYTES = 250  # what Python needs to hold a message
_SHED_SHARE = 0.01  # of the limit at a time, so that finding the longest lane is rare
_BEHIND_S = 0.5  # overtaking makes older results late, so it must be worth that
_ANSWER, _FAILURE, _ORDINARY = range(3)
_NOTHING_CAME = re.compile(rb'received(?:":\s*|=)0(?:\.0)?[^.\d]')
_NOT_OK = re.compile(rb'"ok":\s*false')


class _Waiting(NamedTuple):
    number: int  # in the order of arrival
    arrived_s: float
    message: Message


def _size_bytes(message: Message) -> int:
    return len(message.payload) + len(message.topic) + _OVERHEAD_BYTES


def _urgency(payload: bytes) -> int:
    """A glance, since reading is what there is no time for."""
    if b'"request"' in payload:
        return _ANSWER
    return _FAILURE if _NOTHING_CAME.search(payload) or _NOT_OK.search(payload) else _ORDINARY


@dataclass(slots=True)
class _Lane:
    by_urgency: tuple[deque[_Waiting], ...] = field(
        default_factory=lambda: (deque(), deque(), deque())
    )
    size_bytes: int = 0
    credit: int = _QUANTUM
    newest_s: float = 0.0
    has_overflowed: bool = False

    def next_to_serve(self) -> deque[_Waiting]:
        waiting = [each for each in self.by_urgency if each]
        oldest = min(waiting, key=lambda each: each[0].number)
        is_behind = self.has_overflowed or self.newest_s - oldest[0].arrived_s > _BEHIND_S
        return waiting[0] if is_behind else oldest


class FairQueue:
    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.size_bytes = 0
        self._lanes: OrderedDict[Hashable, _Lane] = OrderedDict()  # none is empty
        self._numbers, self._lock = count(), threading.Lock()

    def put(self, sender: Hashable, message: Message, now_s: float) -> list[Message]:
        """Returns what was shed: the least urgent and oldest, as fresh evidence is worth more."""
        urgency, size_bytes = _urgency(message.payload), _size_bytes(message)
        with self._lock:
            lane = self._lanes.get(sender) or self._lanes.setdefault(sender, _Lane())
            lane.by_urgency[urgency].append(_Waiting(next(self._numbers), now_s, message))
            lane.newest_s = now_s
            lane.size_bytes += size_bytes
            self.size_bytes += size_bytes
            return self._shed() if self.size_bytes > self.max_bytes else []

    def serve_next(self, handle: Callable[[float, Message], int]) -> int:
        """Pass on the message whose turn it is. Returns its cost in results, as `handle` does."""
        with self._lock:
            if not self._lanes:
                return 0
            sender, lane = next(iter(self._lanes.items()))
            while lane.credit <= 0:
                lane.credit += _QUANTUM
                self._lanes.move_to_end(sender)
                sender, lane = next(iter(self._lanes.items()))
            waiting = self._take(sender, lane.next_to_serve())
        cost = handle(waiting.arrived_s, waiting.message)
        lane.credit -= cost
        return cost

    def _take(self, sender: Hashable, among: deque[_Waiting]) -> _Waiting:
        lane, waiting = self._lanes[sender], among.popleft()
        size_bytes = _size_bytes(waiting.message)
        lane.size_bytes -= size_bytes
        self.size_bytes -= size_bytes
        if not lane.size_bytes:
            del self._lanes[sender]
        return waiting

    def _shed(self) -> list[Message]:
        shed = []
        while self.size_bytes > self.max_bytes:
            sender, lane = max(self._lanes.items(), key=lambda item: item[1].size_bytes)
            lane.has_overflowed = True
            goal_bytes = max(0, lane.size_bytes - _SHED_SHARE * self.max_bytes)
            while lane.size_bytes > goal_bytes:
                least_urgent = next(filter(None, reversed(lane.by_urgency)))
                shed.append(self._take(sender, least_urgent).message)
        return shed
