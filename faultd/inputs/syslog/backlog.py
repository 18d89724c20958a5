"""The reports that wait to be published. It is bounded, however many come."""

from collections import OrderedDict

from faultd.protocol.devices import DeviceReport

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
