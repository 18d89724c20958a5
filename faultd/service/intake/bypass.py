"""Moves a flood to a second connection.

A broker keeps one queue for each connection, first come, first served, and MQTT cannot subscribe
to all topics but one. So during a flood the main link names the quiet topics one by one, and the
second link takes over the wildcards: it brings the flood, and any sender who is new.
"""

import asyncio
from collections.abc import Callable, Iterable, Sequence

import structlog

from faultd.service.intake.flood_watch import FloodWatch
from faultd.transport.link import Link, Message
from faultd.transport.settings import BrokerSettings

_OVERLAP_S = 0.2  # better a message twice than never

log = structlog.get_logger()


class Bypass:
    def __init__(
        self,
        broker: BrokerSettings,
        wildcards: Sequence[str],
        deliver: Callable[[Message], object],
        subscribe_main_link: Callable[[Sequence[str]], object],
    ) -> None:
        client_id = broker.broker_client_id and f"{broker.broker_client_id}-flood"
        self._broker = broker.model_copy(update={"broker_client_id": client_id})
        self._wildcards, self._deliver = wildcards, deliver
        self._subscribe_main_link = subscribe_main_link
        self.watch = FloodWatch()
        self._changed = asyncio.Event()

    def put(self, message: Message) -> None:
        self.watch.count(message.topic)
        self._deliver(message)

    def review(self, now_s: float, lag_s: float, expected: Iterable[str]) -> None:
        if self.watch.review(now_s, lag_s, expected):
            self._changed.set()

    async def run(self) -> None:
        while True:
            await self._wait_for_change()
            if self.watch.loud:
                await self._carry_the_flood()

    async def _carry_the_flood(self) -> None:
        quiet = self.watch.quiet

        def put_unless_quiet(message: Message) -> None:
            if message.topic not in quiet:
                self.put(message)

        link = Link(
            self._broker,
            subscriptions=self._wildcards,
            on_message=put_unless_quiet,
            on_connection=lambda _: self._changed.set(),
        )
        async with asyncio.TaskGroup() as tasks:
            carrying = tasks.create_task(link.run())
            while self.watch.loud:
                if link.connected:
                    quiet = self.watch.quiet
                    self._subscribe_main_link(sorted(quiet))
                    log.warning("a flood is on a second connection", topics=sorted(self.watch.loud))
                await self._wait_for_change()
            log.info("the flood is over")
            self._subscribe_main_link(self._wildcards)
            await asyncio.sleep(_OVERLAP_S)
            carrying.cancel()

    async def _wait_for_change(self) -> None:
        await self._changed.wait()
        self._changed.clear()
