"""Messages that wait, in bounded memory, with a lane for each sender.

Lanes are served by deficit round robin, and the longest is shed first, so a sender that floods
delays and loses only its own messages.
"""

from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from faultd.transport.link import Message

_QUANTUM = 100  # the results that a lane may have in one turn
_OVERHEAD_BYTES = 170  # what Python needs to hold a message
_SHED_SHARE = 0.01  # of the limit at a time, so that finding the longest lane is rare


def _size_bytes(message: Message) -> int:
    return len(message.payload) + len(message.topic) + _OVERHEAD_BYTES


@dataclass(slots=True)
class _Lane:
    messages: deque[Message] = field(default_factory=deque)
    size_bytes: int = 0
    credit: int = _QUANTUM


class FairQueue:
    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.size_bytes = 0
        self._lanes: OrderedDict[Hashable, _Lane] = OrderedDict()  # none is empty

    def put(self, sender: Hashable, message: Message) -> list[Message]:
        """Returns what was shed: the oldest messages, since fresh evidence is worth more."""
        lane = self._lanes.get(sender) or self._lanes.setdefault(sender, _Lane())
        size_bytes = _size_bytes(message)
        lane.messages.append(message)
        lane.size_bytes += size_bytes
        self.size_bytes += size_bytes
        return self._shed() if self.size_bytes > self.max_bytes else []

    def serve_next(self, handle: Callable[[Message], int]) -> int:
        """Pass on the message whose turn it is. Returns its cost in results, as `handle` does."""
        sender, lane = next(iter(self._lanes.items()))
        while lane.credit <= 0:
            lane.credit += _QUANTUM
            self._lanes.move_to_end(sender)
            sender, lane = next(iter(self._lanes.items()))
        cost = handle(self._take(sender))
        lane.credit -= cost
        return cost

    def _take(self, sender: Hashable) -> Message:
        lane = self._lanes[sender]
        message = lane.messages.popleft()
        size_bytes = _size_bytes(message)
        lane.size_bytes -= size_bytes
        self.size_bytes -= size_bytes
        if not lane.messages:
            del self._lanes[sender]
        return message

    def _shed(self) -> list[Message]:
        shed = []
        while self.size_bytes > self.max_bytes:
            sender, lane = max(self._lanes.items(), key=lambda item: item[1].size_bytes)
            goal_bytes = max(0, lane.size_bytes - _SHED_SHARE * self.max_bytes)
            while lane.size_bytes > goal_bytes:
                shed.append(self._take(sender))
        return shed
