"""Empties the outbox. Each receiver has its own task, so a dead one delays nothing else."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence

import structlog

from faultd.service.metrics.instruments import Instruments
from faultd.service.notify.messages import Message
from faultd.service.notify.outbox import Outbox
from faultd.service.notify.receivers import DeliveryError, Receiver
from faultd.transport.logs import LogLimiter

_FIRST_RETRY_S, _LONGEST_RETRY_S = 1.0, 30.0
_MOST_REFUSALS = 3  # of one message, before it makes way for the next
_LOOK_EVERY_S = 0.2
_LAST_WORDS_S = 3.0

log = structlog.get_logger()


class Notifier:
    def __init__(
        self,
        outbox: Outbox,
        instruments: Instruments,
        may_send: Callable[[Message], bool],
    ) -> None:
        self.outbox, self._instruments, self._may_send = outbox, instruments, may_send
        self.receivers: Sequence[Receiver] = ()
        self.page_url = ""
        self._limiter = LogLimiter(300)
        self._closing = asyncio.Event()

    def configure(self, receivers: Sequence[Receiver]) -> None:
        """A URL that was put right, in the same place of the list, gets what had been waiting."""
        old_keys, new_keys = {r.key for r in self.receivers}, {r.key for r in receivers}
        for old, new in zip(self.receivers, receivers, strict=False):
            if old.key not in new_keys and new.key not in old_keys:
                self.outbox.readdress(old.key, new.key)
        self.receivers, meters = receivers, self._instruments
        meters.messages_queued.clear()
        for receiver in receivers:
            for counter in (meters.messages_sent, meters.messages_failed, meters.messages_dropped):
                counter.labels(receiver.name)
        self._count_queued()

    def post(self, message: Message, unix_s: float) -> None:
        self.outbox.add(message, self.receivers, unix_s)

    def tidy(self, unix_s: float) -> None:
        names = {receiver.key: receiver.name for receiver in self.receivers}
        for key in self.outbox.tidy(unix_s):
            if key in names:
                self._count_dropped(names[key])
        self._count_queued()

    def close(self) -> None:
        """Has `run` return. A message on its way may finish, so that it is not sent again."""
        self._closing.set()

    async def run(self) -> None:
        couriers: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while not await self._pause(_LOOK_EVERY_S):
                couriers = {key: task for key, task in couriers.items() if not task.done()}
                for receiver in self.receivers:
                    if receiver.key not in couriers and self._next(receiver.key):
                        couriers[receiver.key] = tasks.create_task(self._deliver(receiver.key))
            if couriers:
                for late in (await asyncio.wait(couriers.values(), timeout=_LAST_WORDS_S))[1]:
                    late.cancel()

    async def _deliver(self, key: str) -> None:
        retry_s, refusals = _FIRST_RETRY_S, 0
        while not self._closing.is_set() and (due := self._next(key)):
            receiver, message = due
            try:
                await receiver.send(message, self.page_url)
            except DeliveryError as problem:
                self._instruments.messages_failed.labels(receiver.name).inc()
                self._limiter.warning(f"cannot notify {receiver.name}", problem=str(problem))
                if (refusals := refusals + problem.is_about_message) < _MOST_REFUSALS:
                    await self._pause(retry_s)
                    retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
                    continue
                self._count_dropped(receiver.name)
            else:
                self._instruments.messages_sent.labels(receiver.name).inc()
                log.info("notified", receiver=receiver.name, message=message.id)
            self.outbox.mark_told(receiver, message)
            retry_s, refusals = _FIRST_RETRY_S, 0

    def _next(self, key: str) -> tuple[Receiver, Message] | None:
        receivers = (receiver for receiver in self.receivers if receiver.key == key)
        due = ((r, m) for r in receivers for m in self.outbox.waiting_for(r) if self._may_send(m))
        return next(due, None)

    async def _pause(self, seconds: float) -> bool:
        """Returns whether it is time to close."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._closing.wait(), seconds)
        return self._closing.is_set()

    def _count_queued(self) -> None:
        for receiver in self.receivers:
            queued = sum(1 for _ in self.outbox.waiting_for(receiver))
            self._instruments.messages_queued.labels(receiver.name).set(queued)

    def _count_dropped(self, name: str) -> None:
        self._instruments.messages_dropped.labels(name).inc()
        self._limiter.warning(f"gave up a message for {name}")
