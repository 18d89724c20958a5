"""Sends the requests that look for loss, and those that find the largest packet a fault passes."""

from collections.abc import Sequence

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.evidence.evidence import Impairment
from faultd.core.incidents.casebook import OpenFault
from faultd.core.ingest.intake import Batch
from faultd.core.loss.losses import Ask
from faultd.core.loss.sizes import SIZE_PACKETS, SizeSearch, is_large
from faultd.core.probing.budget import Budget, Willingness
from faultd.core.probing.rations import Rations, Urgency
from faultd.core.probing.scheduler import Order
from faultd.topology.model import Topology

_LONGEST_AWAITED_S = 3.0
_MOST_SEARCHES = 3  # each through another probe, as the first may be behind a second fault too
_LEAST_LOSS = 0.5  # below this, a few packets cannot tell which sizes suffer


class Hunts:
    def __init__(
        self, agent: Indices, budget: Budget, own: Budget, rations: Rations, usual_packets: int
    ) -> None:
        """They spend both budgets, so that their `own` can leave some rate for other faults."""
        self._agent, self._budgets, self._usual = agent, (budget, own), usual_packets
        self._rations = rations
        self._refusals = Willingness(agent.max(initial=0) + 1)  # of long requests
        self._asked_s = np.full(len(agent), -np.inf)
        self._waiting: list[Ask] = []
        self.refused_packets = 0  # of the present asks, by routers' budgets

    @property
    def is_waiting(self) -> bool:
        return any(ask.purpose != "patrol" for ask in self._waiting)

    def idle(self, now_s: float) -> Mask:
        return self._asked_s < now_s - _LONGEST_AWAITED_S

    def take_answers(self, now_s: float, batch: Batch) -> None:
        trains = batch.samples.probe[batch.is_train]
        self._asked_s[batch.probes] = self._asked_s[batch.refused_trains] = -np.inf
        self._refusals.note(now_s, self._agent[trains], self._agent[batch.refused_trains])

    def want(self, asks: Sequence[Ask] | None) -> None:
        if asks is not None:
            self._waiting, self.refused_packets = list(asks), 0

    def plan(self, now_s: float, *, patrol: bool) -> list[Order]:
        """The patrol's turn is after everything else. What a router's budget forbids is dropped."""
        orders, left = [], []
        for ask in self._waiting:
            count = min(budget.allowance(now_s) for budget in self._budgets)
            count *= (ask.purpose == "patrol") == patrol
            if count < len(ask.probes):
                left.append(Ask(ask.purpose, ask.probes[count:], ask.packets[count:]))
            if count:
                orders += self._orders(now_s, Ask(ask.purpose, *(part[:count] for part in ask[1:])))
        self._waiting = left
        return orders

    def _orders(self, now_s: float, ask: Ask) -> list[Order]:
        willing = self._refusals.willing(now_s)[self._agent[ask.probes]].tolist()
        rations, usual, routine, orders = self._rations, self._usual, ask.purpose == "patrol", []
        urgency = Urgency.PATROL if routine else Urgency.HUNT
        left = ask.packets.sum()  # a train that tries a router's limit takes the place of others
        for probe, packets, takes_trains in zip(
            ask.probes.tolist(), ask.packets.tolist(), willing, strict=True
        ):
            if routine and left <= 0:
                break
            packets = max(packets, rations.trying(now_s, probe)) if routine else packets
            packets = packets if takes_trains else usual
            if packets := rations.grant(now_s, probe, packets, usual, urgency, tries=routine):
                orders.append(Order(ask.purpose, probe, packets, is_train=packets > usual))
                self._asked_s[probe], left = now_s, left - packets
        self.refused_packets += 0 if routine else int(left)
        for budget in self._budgets:
            budget.spend(len(orders))
        return orders


class Sizing:
    """For each fault that only large probes see, asks for other sizes until the limit is known."""

    def __init__(
        self, topology: Topology, budget: Budget, rations: Rations, request_timeout_s: float
    ) -> None:
        self._probes, self._budget, self._timeout_s = topology.probes, budget, request_timeout_s
        self._rations = rations
        self._searches: dict[str, list[SizeSearch]] = {}  # by the fault's id, the latest last
        self.is_waiting = False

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
        orders, self.is_waiting = [], False
        for fault in faults:
            search = self._search(fault, askable) if _drops_most(fault) else None
            self.is_waiting |= search is not None
            if search is None or now_s - search.asked_s < self._timeout_s:
                continue
            probe, size_bytes = search.probe, search.next_size_bytes
            if self._budget.allowance(now_s) and (
                packets := self._rations.grant(
                    now_s,
                    probe,
                    SIZE_PACKETS,
                    SIZE_PACKETS,
                    Urgency.WAITED_FOR,
                    size_bytes=size_bytes,
                )
            ):
                self._budget.spend(1)
                search.note_asked(now_s)
                orders.append(Order("hunt", probe, packets, size_bytes=size_bytes))
        return orders

    def _search(self, fault: OpenFault, askable: Mask) -> SizeSearch | None:
        tries = self._searches.get(fault.incident.id, [])
        if tries and not tries[-1].is_over:
            return tries[-1]
        is_known = fault.incident.largest_packet_bytes or (tries and tries[-1].largest_packet_bytes)
        if is_known or len(tries) == _MOST_SEARCHES:
            return None
        witnesses = fault.charge.witnesses
        for probe in witnesses[askable[witnesses]][len(tries) :][:1].tolist():
            if is_large(self._probes[probe]):
                search = SizeSearch.through(probe, self._probes[probe])
                self._searches[fault.incident.id] = [*tries, search]
                return search
        return None


def _drops_most(fault: OpenFault) -> bool:
    loss = fault.incident.loss
    is_heavy = loss is not None and loss.ratio > _LEAST_LOSS
    return fault.is_standing and (fault.charge.impairment == Impairment.OUTAGE or is_heavy)
