"""Messages that a receiver has not had yet. It has no clock or socket.

Every replica queues every message, and the leader sends it. The receipt is shared, so the others
drop theirs; whatever has no receipt, the next leader sends.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import pydantic

from faultd.protocol.shared import Receipt
from faultd.service.notify.delivery import Receiver
from faultd.service.notify.messages import Message
from faultd.service.replication.shared import Shared

LONGEST_WAIT_S = 86_400  # receipts last longer, so nothing old is told again
MOST_QUEUED = 2000


@dataclass
class _Queued:
    message: Message
    receivers: list[str]  # the keys of those that still need it


_QUEUE = pydantic.TypeAdapter(list[_Queued])


class Outbox:
    def __init__(self, shared: Shared, stored: bytes = b"") -> None:
        self._shared = shared
        self._queue = _QUEUE.validate_json(stored or b"[]")
        self._document: bytes | None = None

    def document(self) -> bytes:
        if self._document is None:
            self._document = _QUEUE.dump_json(self._queue)
        return self._document

    def add(self, message: Message, receivers: Iterable[Receiver]) -> None:
        wanting = (r.key for r in receivers if r.wants_details or message.stage != "detail")
        if keys := [key for key in wanting if not self._is_told(key, message)]:
            # An incident that has opened again must not be resolved by word of its earlier closing.
            self._queue = [
                queued
                for queued in self._queue
                if queued.message.story != message.story
                or queued.message.opening >= message.opening
            ]
            self._queue.append(_Queued(message, keys))
            self._document = None

    def waiting_for(self, receiver: Receiver) -> Iterator[Message]:
        """Oldest first."""
        for queued in self._queue:
            if receiver.key in queued.receivers and not self._is_told(receiver.key, queued.message):
                yield queued.message

    def mark_told(self, receiver: Receiver, message: Message) -> None:
        self._shared.write(
            Receipt(
                id=f"{receiver.key}/{message.story}",
                opening=message.opening,
                time=message.time,
                gravity=message.gravity,
                is_final=message.stage == "last",
            )
        )

    def has_begun(self, receiver: Receiver, story: str) -> bool:
        return f"{receiver.key}/{story}" in self._shared.receipts

    def withdraw(self, story: str) -> None:
        self._queue = [queued for queued in self._queue if queued.message.story != story]
        self._document = None

    def readdress(self, old_key: str, new_key: str) -> None:
        for queued in self._queue:
            if old_key in queued.receivers and not self._is_told(old_key, queued.message):
                queued.receivers = [new_key if key == old_key else key for key in queued.receivers]
                self._document = None

    def tidy(self, receiver_keys: Collection[str], aged_unix_s: float) -> list[str]:
        """Returns a receiver's key for each message that it will now never get."""
        kept, lost = [], []
        for place, queued in enumerate(self._queue):
            keys = [key for key in queued.receivers if not self._is_told(key, queued.message)]
            if aged_unix_s - queued.message.time >= LONGEST_WAIT_S:  # its URL is not coming back
                keys = [key for key in keys if key in receiver_keys]
            if place < len(self._queue) - MOST_QUEUED:
                lost += keys
            elif keys:
                kept.append(queued if keys == queued.receivers else _Queued(queued.message, keys))
        if kept != self._queue:
            self._queue, self._document = kept, None
        return lost

    def _is_told(self, receiver_key: str, message: Message) -> bool:
        """Replicas word a story apart, so this asks how far it has got, not for one message."""
        receipt = self._shared.receipts.get(f"{receiver_key}/{message.story}")
        if receipt is None or receipt.opening != message.opening:
            return receipt is not None and receipt.opening > message.opening
        return (
            receipt.is_final
            or {
                "first": True,
                "graver": message.gravity <= receipt.gravity,
                "detail": message.time <= receipt.time,
                "last": False,
            }[message.stage]
        )
