"""Events that the broker has not yet acknowledged. They are saved with the faults that they tell.

So an event outlives a crash and a lost connection, at the price that it may then come twice.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count

import pydantic

from faultd.protocol.events import Event, write_event
from faultd.transport.link import Link

_MOST_UNSENT = 10_000  # beyond it the oldest go
_EVENTS = pydantic.TypeAdapter(list[Event])


class UnsentEvents:
    def __init__(self, topic: str, stored: bytes, on_sent: Callable[[], None]) -> None:
        self._topic, self._on_sent, self._numbers = topic, on_sent, count()
        self._events: dict[int, Event] = {}
        self._on_their_way: set[int] = set()
        self._overdue: set[int] = set()  # from before this connection
        self.extend(_EVENTS.validate_json(stored or b"[]"))

    @property
    def are_waiting(self) -> bool:
        return not self._on_their_way.issuperset(self._events)

    def document(self) -> bytes:
        return _EVENTS.dump_json(list(self._events.values()))

    def extend(self, events: Iterable[Event]) -> None:
        self._events.update((next(self._numbers), event) for event in events)
        for number in list(self._events)[:-_MOST_UNSENT]:
            del self._events[number]

    def send(self, link: Link, is_closed: Callable[[str], bool]) -> None:
        closing = {event.fault for event in self._events.values() if event.type == "closed"}
        for number, event in list(self._events.items()):
            if number in self._overdue and event.fault not in closing and is_closed(event.fault):
                del self._events[number]  # it would come after another replica's closing
            elif number not in self._on_their_way:
                acknowledged = partial(self._take_acknowledgement, number)
                if not link.publish(self._topic, write_event(event), then=acknowledged):
                    return
                self._on_their_way.add(number)

    def start_afresh(self) -> None:
        """What was on its way is lost with the connection."""
        self._on_their_way, self._overdue = set(), set(self._events)

    def _take_acknowledgement(self, number: int) -> None:
        self._events.pop(number, None)
        self._on_their_way.discard(number)
        self._on_sent()
