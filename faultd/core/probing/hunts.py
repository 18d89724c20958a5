"""Sends the requests that look for loss, and those for other sizes, within the rate."""

from collections.abc import Sequence

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.ingest.intake import Batch
from faultd.core.loss.losses import Ask
from faultd.core.probing.budget import Budget
from faultd.core.probing.refusals import Refusals
from faultd.core.probing.scheduler import Order

_LONGEST_AWAITED_S = 3.0


class Hunts:
    def __init__(self, agent: Indices, budget: Budget, own: Budget, usual_packets: int) -> None:
        """They spend both budgets, so that their `own` can leave some rate for other faults."""
        self._agent, self._budgets, self._usual = agent, (budget, own), usual_packets
        self._refusals = Refusals(agent.max(initial=0) + 1)  # of long requests
        self._asked_s = np.full(len(agent), -np.inf)
        self._waiting: list[Ask] = []

    @property
    def is_waiting(self) -> bool:
        return any(ask.purpose != "patrol" for ask in self._waiting)

    def idle(self, now_s: float) -> Mask:
        return self._asked_s < now_s - _LONGEST_AWAITED_S

    def take_answers(self, now_s: float, batch: Batch) -> None:
        trains = batch.samples.probe[batch.is_train]
        self._asked_s[batch.probes] = self._asked_s[batch.refused_trains] = -np.inf
        if len(trains) or len(batch.refused_trains):
            self._refusals.note(now_s, self._agent[trains], self._agent[batch.refused_trains])

    def want(self, asks: Sequence[Ask] | None) -> None:
        if asks is not None:
            self._waiting = list(asks)

    def plan(self, now_s: float, *, patrol: bool) -> list[Order]:
        """The patrol's turn is after everything else."""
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
        willing = self._refusals.willing(now_s)[self._agent[ask.probes]]
        packets, orders = np.where(willing, ask.packets, self._usual), []
        for count in np.unique(packets).tolist():
            probes = ask.probes[packets == count]
            orders.append(Order(ask.purpose, probes, count, is_train=count > self._usual))
        self._asked_s[ask.probes] = now_s
        for budget in self._budgets:
            budget.spend(len(ask.probes))
        return orders
