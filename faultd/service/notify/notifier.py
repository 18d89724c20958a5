"""Empties the outbox. Each try has its own task, so a dead receiver delays nothing else."""

import asyncio
import time
from collections.abc import Callable, Sequence

import structlog

from faultd.core.incidents.incident import Incident
from faultd.service.clock import wait_at_most
from faultd.service.metrics.instruments import Instruments
from faultd.service.notify.courier import Courier, Tries
from faultd.service.notify.delivery import DeliveryError, Receiver
from faultd.service.notify.messages import Message
from faultd.service.notify.outbox import Outbox
from faultd.transport.logs import LogLimiter

_LOOK_EVERY_S = 0.2
_LAST_WORDS_S = 3.0

log = structlog.get_logger()


class Notifier:
    def __init__(
        self,
        outbox: Outbox,
        instruments: Instruments,
        has_voice: Callable[[Message], bool],
        faults: Callable[[], Sequence[Incident]],
    ) -> None:
        self.outbox, self._instruments = outbox, instruments
        self._has_voice, self._faults = has_voice, faults
        self._couriers: dict[str, Courier] = {}
        self.page_url = ""
        self._limiter = LogLimiter(300)
        self._is_closing, self._news = False, asyncio.Event()

    @property
    def problems(self) -> dict[str, str]:
        """Why messages are waiting, by the receiver's name."""
        return {c.receiver.name: c.problem for c in self._couriers.values() if c.problem}

    def configure(self, receivers: Sequence[Receiver]) -> None:
        """A URL that was put right, in the same place of the list, gets what had been waiting."""
        before, meters = self._couriers, self._instruments
        self._couriers = {each.key: before.get(each.key) or Courier(each) for each in receivers}
        for old_key, new_key in zip(before, self._couriers, strict=False):
            if old_key not in self._couriers and new_key not in before:
                self.outbox.readdress(old_key, new_key)
        meters.messages_queued.clear()
        for receiver in receivers:
            self._couriers[receiver.key].receiver = receiver  # its name has its place in the list
            for counter in (meters.messages_sent, meters.messages_failed, meters.messages_dropped):
                counter.labels(receiver.name)
        self._count_queued()

    def post(self, message: Message, *, only_if_begun: bool = False) -> None:
        """`only_if_begun` leaves out the receivers that have had nothing of its story."""
        receivers = [courier.receiver for courier in self._couriers.values()]
        if only_if_begun:
            receivers = [each for each in receivers if self.outbox.has_begun(each, message.story)]
        self.outbox.add(message, receivers)
        self._news.set()

    def tidy(self, aged_unix_s: float) -> None:
        for key in self.outbox.tidy(self._couriers, aged_unix_s):
            if key in self._couriers:
                self._count_dropped(self._couriers[key].receiver)
        self._count_queued()

    def close(self) -> None:
        """Has `run` return. A message on its way may finish, so that it is not sent again."""
        self._is_closing = True
        self._news.set()

    async def run(self) -> None:
        sending: set[asyncio.Task[None]] = set()
        async with asyncio.TaskGroup() as tasks:
            while not self._is_closing:
                self._news.clear()
                sending = {task for task in sending if not task.done()}
                for courier in self._couriers.values():
                    sending |= {
                        tasks.create_task(self._try(courier, t)) for t in self._due(courier)
                    }
                await wait_at_most(self._news, _LOOK_EVERY_S)
            if sending:
                for late in (await asyncio.wait(sending, timeout=_LAST_WORDS_S))[1]:
                    late.cancel()

    def _due(self, courier: Courier) -> list[Tries]:
        broken = {fault.component for fault in self._faults()}

        def may_send(message: Message) -> bool:
            """A late resolution would read as the end of the component's next fault."""
            is_untimely = message.stage == "last" and message.fields["component"] in broken
            return self._has_voice(message) and not is_untimely

        waiting = self.outbox.waiting_for(courier.receiver)
        begun, overtaken = courier.plan(time.monotonic(), waiting, may_send)
        for message in overtaken:
            self._give_up(courier.receiver, message)
        return begun

    async def _try(self, courier: Courier, tries: Tries) -> None:
        receiver, message = courier.receiver, tries.message
        try:
            await receiver.send(message, self.page_url, tries.reached)
        except DeliveryError as problem:
            self._instruments.messages_failed.labels(receiver.name).inc()
            self._limiter.warning(f"cannot notify {receiver.name}", problem=str(problem))
            is_open = any(fault.id == message.story for fault in self._faults())
            if courier.failed(time.monotonic(), tries, problem, is_open):
                self._give_up(receiver, message)
        else:
            self._instruments.messages_sent.labels(receiver.name).inc()
            log.info("notified", receiver=receiver.name, message=message.id)
            courier.succeeded(tries)
            self.outbox.mark_told(receiver, message)
        self._news.set()

    def _give_up(self, receiver: Receiver, message: Message) -> None:
        self.outbox.mark_told(receiver, message)
        self._count_dropped(receiver)

    def _count_queued(self) -> None:
        for courier in self._couriers.values():
            queued = sum(1 for _ in self.outbox.waiting_for(courier.receiver))
            self._instruments.messages_queued.labels(courier.receiver.name).set(queued)

    def _count_dropped(self, receiver: Receiver) -> None:
        self._instruments.messages_dropped.labels(receiver.name).inc()
        self._limiter.warning(f"gave up a message for {receiver.name}")
