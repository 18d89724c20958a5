"""Turns the scheduler's orders into requests."""

from collections.abc import Iterator

from faultd.core.probing.scheduler import Order
from faultd.protocol.request_ids import TRAIN_MARK, RequestIds, size_mark
from faultd.protocol.requests import Request
from faultd.topology.model import Topology


def requests_for(
    order: Order, topology: Topology, ids: RequestIds, now_s: float
) -> Iterator[tuple[str, Request]]:
    """Each with its agent."""
    numbers = order.probes.tolist()
    size = {"size_bytes": order.size_bytes} if order.size_bytes else {}
    mark = size_mark(order.size_bytes) if order.size_bytes else TRAIN_MARK * order.is_train
    for number, request in zip(numbers, ids.for_probes(now_s, numbers, mark), strict=True):
        probe = topology.probes[number]
        params = {**probe.params, **size} or None
        asked = Request(request, probe.id, order.packets, probe.kind, probe.target, params)
        yield probe.agent or "", asked
