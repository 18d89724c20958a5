"""Turns the scheduler's orders into requests."""

from collections.abc import Iterator

from faultd.probing.scheduler import Order
from faultd.protocol.request_ids import RequestIds
from faultd.protocol.requests import Request
from faultd.topology.model import Topology


def requests_for(
    order: Order, topology: Topology, ids: RequestIds, now_s: float
) -> Iterator[tuple[str, Request]]:
    """Each with its agent."""
    numbers = order.probes.tolist()
    for number, request in zip(numbers, ids.for_probes(now_s, numbers), strict=True):
        probe = topology.probes[number]
        params = dict(probe.params) or None
        asked = Request(request, probe.id, order.packets, probe.kind, probe.target, params)
        yield probe.agent or "", asked
