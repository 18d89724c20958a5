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

from faultd.transport.link import Message

_QUANTUM = 100  # the results that a lane may have in one turn
_OVERHEAD_BYTES = 250  # what Python needs to hold a message
_SHED_SHARE = 0.01  # of the limit at a time, so that finding the longest lane is rare
_BEHIND_S = 0.5  # overtaking makes older results late, so it must be worth that
_ANSWER, _FAILURE, _ORDINARY = range(3)
_NOTHING_CAME = re.compile(rb'received(?:":\s*|=)0(?:\.0)?[^.\d]')
_NOT_OK = re.compile(rb'"ok":\s*false')

_Waiting = tuple[float, Message]  # with the time of its arrival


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

    def is_behind(self, now_s: float) -> bool:
        answers, failures, others = self.by_urgency
        return bool(answers or failures or (others and now_s - others[0][0] > _BEHIND_S))


class FairQueue:
    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.size_bytes = 0
        self._lanes: OrderedDict[Hashable, _Lane] = OrderedDict()  # none is empty
        self._lock = threading.Lock()

    def put(self, sender: Hashable, message: Message, now_s: float) -> list[Message]:
        """Returns what was shed: the least urgent and oldest, as fresh evidence is worth more."""
        with self._lock:
            lane = self._lanes.get(sender) or self._lanes.setdefault(sender, _Lane())
            urgency = _urgency(message.payload) if lane.is_behind(now_s) else _ORDINARY
            size_bytes = _size_bytes(message)
            lane.by_urgency[urgency].append((now_s, message))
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
            waiting = self._take(sender, next(filter(None, lane.by_urgency)))
        cost = handle(*waiting)
        lane.credit -= cost
        return cost

    def _take(self, sender: Hashable, among: deque[_Waiting]) -> _Waiting:
        lane, waiting = self._lanes[sender], among.popleft()
        size_bytes = _size_bytes(waiting[1])
        lane.size_bytes -= size_bytes
        self.size_bytes -= size_bytes
        if not lane.size_bytes:
            del self._lanes[sender]
        return waiting

    def _shed(self) -> list[Message]:
        shed = []
        while self.size_bytes > self.max_bytes:
            sender, lane = max(self._lanes.items(), key=lambda item: item[1].size_bytes)
            goal_bytes = max(0, lane.size_bytes - _SHED_SHARE * self.max_bytes)
            while lane.size_bytes > goal_bytes:
                shed.append(self._take(sender, next(filter(None, reversed(lane.by_urgency))))[1])
        return shed
