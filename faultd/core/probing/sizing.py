"""For each fault that only large probes see, asks for other sizes until the limit is known."""

from collections.abc import Sequence

import numpy as np

from faultd.arrays import Mask
from faultd.core.evidence.evidence import Impairment
from faultd.core.incidents.casebook import OpenFault
from faultd.core.ingest.intake import Batch
from faultd.core.loss.sizes import SIZE_PACKETS, SizeSearch, is_large
from faultd.core.probing.budget import Budget
from faultd.core.probing.scheduler import Order
from faultd.topology.model import Topology

_MOST_TRIES = 3  # each through another probe, as the first may be behind a second fault too
_LEAST_LOSS = 0.5  # below this, a few packets cannot tell which sizes suffer


class Sizing:
    def __init__(self, topology: Topology, budget: Budget, request_timeout_s: float) -> None:
        self._probes, self._budget, self._timeout_s = topology.probes, budget, request_timeout_s
        self._searches: dict[str, list[SizeSearch]] = {}  # by the fault's id, the latest last

    @property
    def largest_packet_bytes(self) -> dict[str, int]:
        found = {name: tries[-1].largest_packet_bytes for name, tries in self._searches.items()}
        return {name: size for name, size in found.items() if size is not None}

    def take_answers(self, batch: Batch) -> None:
        for probe, size_bytes, result in batch.sized:
            for *_, search in self._searches.values():
                if search.probe == probe and result.sent and result.received is not None:
                    search.hear(size_bytes, result.sent, result.received)

    def plan(self, now_s: float, faults: Sequence[OpenFault], askable: Mask) -> list[Order]:
        faults = [fault for fault in faults if fault.incident.probe_class is not None]
        names = {fault.incident.id for fault in faults}
        self._searches = {name: self._searches[name] for name in names & self._searches.keys()}
        orders = []
        for fault in faults:
            search = self._search(fault, askable) if _drops_most(fault) else None
            if search is None or now_s - search.asked_s < self._timeout_s:
                continue
            if self._budget.allowance(now_s):
                self._budget.spend(1)
                search.note_asked(now_s)
                probes = np.array([search.probe])
                orders.append(
                    Order("hunt", probes, SIZE_PACKETS, size_bytes=search.next_size_bytes)
                )
        return orders

    def _search(self, fault: OpenFault, askable: Mask) -> SizeSearch | None:
        tries = self._searches.get(fault.incident.id, [])
        if tries and not tries[-1].is_over:
            return tries[-1]
        is_known = fault.incident.largest_packet_bytes or (tries and tries[-1].largest_packet_bytes)
        if is_known or len(tries) == _MOST_TRIES:
            return None
        for probe in fault.witnesses[askable[fault.witnesses]][len(tries) :][:1].tolist():
            if is_large(self._probes[probe]):
                search = SizeSearch.through(probe, self._probes[probe])
                self._searches[fault.incident.id] = [*tries, search]
                return search
        return None


def _drops_most(fault: OpenFault) -> bool:
    loss = fault.incident.loss
    is_heavy = loss is not None and loss.ratio > _LEAST_LOSS
    return fault.standing and (fault.impairment == Impairment.OUTAGE or is_heavy)
