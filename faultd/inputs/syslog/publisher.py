"""Reports on their way to the broker, at a pace that no storm can raise."""

import asyncio
from collections import OrderedDict

from faultd.errors import OperationError
from faultd.inputs.syslog.settings import SyslogSettings
from faultd.protocol.devices import DeviceReport, write_reports
from faultd.protocol.topics import Topics
from faultd.transport.link import Link
from faultd.transport.logs import LogLimiter

_BATCH_LENGTH, _PAUSE_S = 100, 0.1  # a thousand reports a second
MOST_WAITING = 20_000  # both ends of 5,000 links, with their adjacencies


class Backlog:
    """Keeps the last fall and the last rise of each port or adjacency. Routers take turns."""

    def __init__(self) -> None:
        self._by_node: OrderedDict[str | None, OrderedDict[object, DeviceReport]] = OrderedDict()
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, report: DeviceReport) -> bool:
        """False if an older report was dropped to make room: one of the same router, if any."""
        waiting = self._by_node.setdefault(report.node, OrderedDict())
        key = (report.port, report.address, report.neighbor, report.up)
        self._count += waiting.pop(key, None) is None
        waiting[key] = report
        if self._count <= MOST_WAITING:
            return True
        self._take_oldest(report.node if len(waiting) > 1 else next(iter(self._by_node)))
        return False

    def take(self, most: int) -> list[DeviceReport]:
        return [self._take_oldest(next(iter(self._by_node))) for _ in range(min(most, self._count))]

    def _take_oldest(self, node: str | None) -> DeviceReport:
        waiting = self._by_node.pop(node)
        _, report = waiting.popitem(last=False)
        self._count -= 1
        if waiting:
            self._by_node[node] = waiting
        return report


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
