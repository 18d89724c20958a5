"""Which probes to request now, and why, within the rate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.evidence.evidence import Evidence
from faultd.core.ingest.intake import Batch
from faultd.core.ingest.presence import Presence, Reach
from faultd.core.probing.budget import REFILL_S, Budget, Willingness
from faultd.core.probing.rations import Rations, Urgency
from faultd.core.probing.sweep import plan_link_sweep, plan_sweep

Purpose = Literal["sweep", "learn", "confirm", "select", "recheck", "trace", "hunt", "patrol"]

_BURST_GAP_S = 0.1
_LONGEST_BURST = 40  # requests; a test that is still undecided then gets a rest
_YOUNG_RECHECKS, _YOUNG_GAP_S = 16, 1.5
_REST_S = 30.0
_MOST_TO_LEARN = 120  # requests spent on the baseline of a probe and a path
_LEARNING_AN_INTERVAL = 10
_SWEEP_LEADS_EVERY = 4  # steps, so that no incident can take the whole rate
_MOST_CONSIDERED = 1000  # of one queue, in a step
_NONE: Indices = np.empty(0, np.intp)
_URGENCY = {"sweep": Urgency.SWEEP, "learn": Urgency.FOLLOW_UP}


class Order(NamedTuple):
    purpose: Purpose
    probe: int
    packets: int
    is_train: bool = False  # longer than usual, to count losses
    size_bytes: int | None = None  # in place of the probe's own


class _Queue(NamedTuple):
    purpose: Purpose
    probes: Indices
    gap_s: float  # the least time between two requests for one probe
    packets: int | None = None


@dataclass(frozen=True, eq=False)
class Needs:
    evidence: Evidence
    reach: Reach
    failing: Mask  # by the last verdict, however stale
    has_answered: Mask
    asked: Indices  # the selector's choices
    to_verify: Sequence[int]
    has_young_fault: bool  # it may be a burst, which should be seen to end before it pages
    accepted: Mask | bool  # their new level is to be their baseline, which takes samples


class Scheduler:
    def __init__(
        self,
        own_link: Indices,
        last_link: Indices,
        presence: Presence,
        budget: Budget,
        rations: Rations,
        now_s: float,
        *,
        interval_s: float,
        request_timeout_s: float,
        packets: int,
    ) -> None:
        """`own_link` has the link that each probe pings, and `last_link` what may stand in."""
        self._watched_link = np.where(own_link >= 0, own_link, last_link)
        agent, self._presence, self._rations = presence.of_probe, presence, rations
        self._own_link, self._agent, self._budget = own_link, agent, budget
        self._interval_s, self._timeout_s, self._packets = interval_s, request_timeout_s, packets
        self._asked_s, self._rests_until_s = np.full((2, len(agent)), -np.inf)
        self._is_open: Mask = np.zeros(len(agent), bool)
        self._tries, self._spent_learning = np.zeros((2, len(agent)), np.int16)
        self._link_refusals = Willingness(len(presence.ids) + 1)
        self._again = _NONE
        # What is left of the sweep: a packet for each link, and a request across each component.
        self._pings = self._covering = _NONE
        self._began_s = self._next_s = now_s
        self._lacks_rate = False  # otherwise what is left waits for routers, and holds up no sweep
        self._steps = 0
        self.wait_s = 0.0

    @property
    def refusing_link_pings(self) -> Indices:
        return np.flatnonzero(self._link_refusals.refusing)

    @property
    def next_sweep_s(self) -> float:
        """When the sweep has more to ask, which is in the past while one is under way."""
        return self._began_s if self._is_sweeping else self._next_s

    @property
    def _is_sweeping(self) -> bool:
        return bool(len(self._pings) or len(self._covering))

    def take_answers(self, now_s: float, batch: Batch, moved: Indices, void: Indices) -> None:
        """`void` probes have answered, but their samples did not count."""
        self._again = np.union1d(self._again, void) if len(void) else self._again
        self._is_open[batch.probes] = False
        self._spent_learning[moved] = 0
        expired = self._is_open & (self._asked_s < now_s - self._timeout_s)
        self._is_open &= ~expired
        pinged = self._own_link[batch.probes] >= 0
        refused = batch.probes[pinged & batch.errored]
        if len(ignored := np.flatnonzero(expired & (self._own_link >= 0))):
            heard = self._presence.was_listening(self._agent[ignored], self._asked_s[ignored])
            refused = np.append(refused, ignored[heard])
            self._asked_s[ignored[~heard]] = -np.inf
        obliged = batch.probes[pinged & ~batch.errored]
        self._link_refusals.note(now_s, self._agent[obliged], self._agent[refused])

    def start_afresh(self, agent: int | None = None) -> None:
        """What was asked of an agent, or of all, is lost."""
        self._is_open[slice(None) if agent is None else self._agent == agent] = False
        self._link_refusals.forget(slice(None) if agent is None else agent)

    def askable(self, now_s: float, reach: Reach, has_answered: Mask) -> Mask:
        """The probes from which a request would soon bring an answer that counts."""
        rested: Mask = self._rests_until_s <= now_s
        return self._would_answer(now_s, reach) & has_answered & rested

    def plan(self, now_s: float, needs: Needs) -> list[Order]:
        """Most urgent first."""
        would_answer = self._would_answer(now_s, needs.reach)
        if now_s >= self._next_s and not (self._lacks_rate and self._is_sweeping):
            self._begin_sweep(now_s, needs, would_answer)
        self._steps += 1
        self.wait_s, self._lacks_rate = np.inf, False
        queues, orders = self._queues(now_s, needs, would_answer), []
        if self._steps % _SWEEP_LEADS_EVERY == 0:
            queues.sort(key=lambda queue: queue.purpose != "sweep")
        for purpose, wanted, gap_s, packets in queues:
            if not len(wanted):
                continue
            if purpose != "sweep":
                self.wait_s = min(self.wait_s, gap_s or REFILL_S)
            due = ~self._is_open[wanted] & (now_s - self._asked_s[wanted] >= gap_s * 0.99)
            due = (due | (purpose == "sweep")) & (self._asked_s[wanted] < now_s)
            allowance = self._budget.allowance(now_s)
            allowed = self._allowed(now_s, purpose, wanted[due], packets or self._packets, needs)
            orders += (own := list(islice(allowed, allowance)))
            if len(own) == allowance or len(wanted) > _MOST_CONSIDERED:
                self.wait_s = min(self.wait_s, REFILL_S)
                self._lacks_rate |= purpose == "sweep"
            granted = np.array([order.probe for order in own], np.intp)
            if purpose == "learn":
                self._spent_learning[granted] += 1
            elif gap_s == _BURST_GAP_S:
                self._count_tries(now_s, granted)
            self._asked_s[granted], self._is_open[granted] = now_s, True
            self._budget.spend(len(granted))
        self._again = self._again[(self._asked_s[self._again] < now_s) & would_answer[self._again]]
        self._pings, self._covering = (
            left[self._asked_s[left] < self._began_s] for left in (self._pings, self._covering)
        )
        return orders

    def _allowed(
        self, now_s: float, purpose: Purpose, probes: Indices, packets: int, needs: Needs
    ) -> Iterator[Order]:
        """Those that their routers' budgets have room for."""
        grant, silent = self._rations.grant, needs.evidence.unanswered
        usual, tries = _URGENCY.get(purpose, Urgency.WAITED_FOR), purpose in _URGENCY
        for probe in probes[:_MOST_CONSIDERED].tolist():
            # While a router is asked more slowly, rechecks would leave no room to place its loss.
            gives_way = purpose == "recheck" and self._rations.is_eased(probe)
            urgency = Urgency.FOLLOW_UP if gives_way else usual
            if sent := grant(
                now_s, probe, packets, packets, urgency, tries=tries, silent=silent[probe]
            ):
                yield Order(purpose, probe, sent)

    def _would_answer(self, now_s: float, reach: Reach) -> Mask:
        unanswered_s = np.where(self._is_open, now_s - self._asked_s, 0)
        willing = reach.takes_requests & self._link_refusals.willing(now_s)[self._agent]
        may_ask = np.where(self._own_link >= 0, willing, reach.requestable)
        return may_ask & reach.answering & (unanswered_s < reach.overdue_after_s)

    def _queues(self, now_s: float, needs: Needs, would_answer: Mask) -> list[_Queue]:
        evidence, asked_s = needs.evidence, self._asked_s
        to_verify = np.array(sorted(set(needs.to_verify)), np.intp)
        usable = would_answer & (self._rests_until_s <= now_s) & needs.has_answered
        usable &= ~evidence.errored & ~evidence.excused
        failing, undecided = usable & needs.failing, usable & evidence.undecided
        withdrawn = failing & ~evidence.counted_failing
        in_burst = undecided | withdrawn
        in_burst[needs.asked] = in_burst[to_verify] = True
        self._tries[~in_burst] = 0
        unlearned = usable & ~failing & evidence.wants_baseline
        unlearned |= usable & needs.accepted
        unlearned &= self._spent_learning < _MOST_TO_LEARN
        learning_gap_s = float(np.clip(self._interval_s / _LEARNING_AN_INTERVAL, _BURST_GAP_S, 1))
        began_s = max(self._began_s, now_s - 2 * self._interval_s)  # a sweep may lack the rate
        unchecked = failing & (asked_s < began_s) & ~self._is_open
        untried = would_answer & (self._own_link >= 0) & np.isinf(asked_s)
        young = _ordered(failing, asked_s) if needs.has_young_fault else _NONE
        # Finishing the tests that have begun settles more than starting others.
        return [
            _Queue("select", needs.asked, _BURST_GAP_S),
            _Queue("confirm", to_verify, _BURST_GAP_S),
            _Queue("confirm", _ordered(undecided, -evidence.nats_against_loss), _BURST_GAP_S),
            _Queue("recheck", self._again, 0.0),
            _Queue("recheck", young[:_YOUNG_RECHECKS], _YOUNG_GAP_S),
            _Queue("recheck", _ordered(withdrawn, asked_s), _BURST_GAP_S),
            _Queue("recheck", _ordered(unchecked, asked_s), 0.0),
            _Queue("sweep", self._pings, 0.0, packets=1),
            _Queue("sweep", self._covering, 0.0),
            _Queue(
                "learn", _ordered(untried, evidence.cannot_vouch.astype(np.int16)), 0.0, packets=2
            ),
            _Queue("learn", _ordered(unlearned, self._spent_learning), learning_gap_s),
        ]

    def _count_tries(self, now_s: float, probes: Indices) -> None:
        self._tries[probes] += 1
        spent = probes[self._tries[probes] >= _LONGEST_BURST]
        self._rests_until_s[spent] = now_s + _REST_S
        self._tries[spent] = 0

    def _begin_sweep(self, now_s: float, needs: Needs, would_answer: Mask) -> None:
        self._began_s = now_s
        self._next_s = max(self._next_s + self._interval_s, now_s + self._interval_s / 2)
        evidence, reach = needs.evidence, needs.reach
        free, ordinary = would_answer & ~self._is_open, self._own_link < 0
        telling = ~needs.failing & ~evidence.errored & ~evidence.behind_fault & ~evidence.excused
        last_s = np.maximum(self._asked_s, evidence.last_s)
        sweep = plan_sweep(evidence.paths, free & ordinary, telling, last_s)
        # One request for each other agent shows whether it is there, or back.
        left_out = ~np.isin(self._agent, self._agent[sweep])
        spare = _ordered(reach.requestable & ordinary & ~reach.gone & left_out, last_s)
        _, stalest = np.unique(self._agent[spare], return_index=True)
        self._covering = np.concatenate([sweep, spare[stalest]])
        # One that crosses the link is best; then one that has answered, over an untried one.
        is_usable = needs.has_answered | np.isinf(self._asked_s)
        merit = is_usable * (1 + 2 * ~evidence.cannot_vouch + needs.has_answered)
        merit[ordinary] = 2
        free &= ~needs.failing
        merit *= free & (telling | evidence.behind_fault)
        self._pings = plan_link_sweep(self._watched_link, free & ~ordinary, merit, last_s)


def _ordered(wanted: Mask, key: Floats | np.typing.NDArray[np.int16]) -> Indices:
    probes = wanted.nonzero()[0]
    return probes[np.argsort(key[probes], kind="stable")] if len(probes) else probes
