"""Reports on their way to the broker, at a pace that no storm can raise."""

import asyncio

from faultd.errors import OperationError
from faultd.inputs.syslog.backlog import Backlog
from faultd.inputs.syslog.settings import SyslogSettings
from faultd.protocol.devices import DeviceReport, write_reports
from faultd.protocol.topics import Topics
from faultd.transport.link import Link
from faultd.transport.logs import LogLimiter

_BATCH_LENGTH, _PAUSE_S = 100, 0.1  # a thousand reports a second


class Publisher:
    """Run `run()` as a task. Reports wait while the broker is away."""

    def __init__(self, settings: SyslogSettings) -> None:
        self._link, self._broker = Link(settings), settings.endpoint
        self._topic = Topics(settings.prefix).devices(settings.source)
        self._backlog = Backlog()
        self._batch: list[DeviceReport] = []
        self._added, self._progressed = asyncio.Event(), asyncio.Event()
        self._limiter = LogLimiter()

    def add(self, reports: list[DeviceReport]) -> None:
        for report in reports:
            if not self._backlog.add(report):
                self._limiter.warning("too many reports are waiting, so old ones are dropped")
            self._added.set()

    async def run(self) -> None:
        await asyncio.gather(self._link.run(), self._send())

    async def drain(self, patience_s: float) -> None:
        """Wait until the broker has every report, for as long as it keeps taking them."""
        while waiting := len(self._backlog) + len(self._batch):
            self._progressed.clear()
            try:
                await asyncio.wait_for(self._progressed.wait(), patience_s)
            except TimeoutError:
                why = self._link.problem or "no answer"
                raise OperationError(
                    f"{waiting:,} of the reports did not reach {self._broker}: {why}"
                ) from None

    async def _send(self) -> None:
        while True:
            await self._added.wait()
            await self._link.wait_connected()
            self._batch = self._batch or self._backlog.take(_BATCH_LENGTH)
            self._link.publish(self._topic, write_reports(self._batch))
            if self._link.connected and await self._link.flush():
                self._batch = []
                self._progressed.set()
                if not self._backlog:
                    self._added.clear()
            await asyncio.sleep(_PAUSE_S)
