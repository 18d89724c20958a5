"""Spends the budget for loss: on trials first, then on suspects, and the rest on the patrol.

What is not spent is saved for a while, so a hunt can run at several times the budget. The more is
saved, the slighter the suspicion that is worth a hunt.
"""

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.loss.case import Case
from faultd.core.loss.inference.posterior import LossPosterior
from faultd.core.loss.inference.selection import select_loss
from faultd.core.loss.losses import Ask
from faultd.core.loss.patrol import PATROL_PACKETS, Patrol, follow_ups
from faultd.core.loss.watch import LossWatch
from faultd.topology.model import Topology
from faultd.topology.paths import SURE_SHARE

PEAK_TO_BUDGET = 8.0
_HUNT_PACKETS = 40
_SAVED_S = 20.0
_LEAST_PATROL, _MOST_PATROL = 0.4, 7 / 8  # of the budget; its follow-ups take the rest
_UPKEEP = 0.3  # of the budget, at most, to see confirmed faults repaired
_PROBES_FOR_ALL = 300  # with fewer, the patrol takes only their part of the budget
_PLAN_EVERY_STEPS, QUIET_STEPS = 75, 2.5
# The pace: enough packets to lose so many a second, at the rate that is sought.
_HUNT_LOSSES_PER_S, _TRIAL_LOSSES_PER_S, _UPKEEP_LOSSES_PER_S = 3.0, 1.5, 0.4
_FEWEST_HUNTED_PER_S, _FEWEST_UPKEPT_PER_S = 16.0, 3.0  # requests
_GENTLE_PACKETS_PER_S = 15.0
_BURST_WITNESSES = 3
_DOUBT_WHEN_RICH, _DOUBT_WHEN_POOR = 0.01, 0.2
_RAISED_WHEN_RICH, _RAISED_WHEN_POOR = 2.0, 12.0  # times the usual odds, for a follow-up
_DOUBT_WHEN_PLACED = 0.01


class Hunter:
    def __init__(
        self, topology: Topology, budget_per_s: float, usual: int, interval_s: float, now_s: float
    ) -> None:
        """`usual` is the packets of an ordinary request."""
        self.budget_per_s, self._usual, self._interval_s = budget_per_s, usual, interval_s
        # Handshakes and queries cost their servers, so those never come in long trains.
        self._takes_trains = np.array([p.kind in ("icmp", "udp", None) for p in topology.probes])
        self._tells_direction = np.array([probe.kind == "udp" for probe in topology.probes])
        self._asked_s = np.full(len(topology.probes), -np.inf)
        self._saved = budget_per_s * _SAVED_S / 2
        self._patrol, self._patrol_due = Patrol(), 0.0
        self._trials_due: dict[Case, float] = {}
        self._planned_s, self._stepped_s = -np.inf, now_s
        self._planned_for = 0

    def take_back(self, refused_packets: int) -> None:
        """What was never sent has cost nothing."""
        self._saved += refused_packets

    def asks(
        self, now_s: float, watch: LossWatch, askable: Mask, heard: Mask, idle: Mask
    ) -> list[Ask]:
        """`heard` are the probes whose packets count, and `idle` those with no request open."""
        passed_s, self._stepped_s = now_s - self._stepped_s, now_s
        self._saved = min(self._saved + self.budget_per_s * passed_s, self.budget_per_s * _SAVED_S)
        patrol_due = self._patrol_per_s(askable) * min(passed_s, 2 * self.wait_s(watch, askable))
        askable = askable & heard
        for case in watch.cases:
            case.is_asked = bool(askable[case.witnesses].any())
            case.is_placed |= not askable.any()
        if not askable.any():
            return []
        passed_s = min(passed_s, QUIET_STEPS * watch.step_s)
        is_excused = watch.excuse >= watch.model.least_loss
        sound = watch.paths.filling_in(askable & is_excused, askable & ~is_excused)
        has_grown = sound.sum() > 1.1 * self._planned_for
        if has_grown or now_s >= self._planned_s + _PLAN_EVERY_STEPS * watch.step_s:
            self._patrol.plan(watch.paths, sound & self._takes_trains)
            self._planned_s, self._planned_for = now_s, int(sound.sum())
        free, asks = askable & idle, list[Ask]()
        left = min(self._saved, PEAK_TO_BUDGET * self.budget_per_s * max(passed_s, 1.0))

        def grant(ask: Ask) -> None:
            nonlocal left
            # With no budget left, a case still gets a few ordinary requests.
            if ask.purpose == "recheck" and left < ask.packets[:1].sum():
                ask = Ask("recheck", ask.probes[:2], np.full(len(ask.probes[:2]), self._usual))
            else:
                ask = Ask(ask.purpose, *(part[ask.packets.cumsum() <= left] for part in ask[1:]))
            free[ask.probes], left = False, left - ask.packets.sum()
            asks.extend([ask] if len(ask.probes) else [])

        self._trials_due = {case: self._trials_due.get(case, 0.0) for case in watch.cases}
        for case in watch.cases:
            if case.posterior is not None:
                available = sound.copy()
                available[case.witnesses] &= not case.may_be_a_policer
                ask, case.is_placed = self._hunt(
                    case.posterior, _DOUBT_WHEN_PLACED, available, free, passed_s
                )
                grant(ask)
            grant(self._try(case, free, passed_s))
        if watch.posterior is not None and self.budget_per_s:
            grant(self._hunt(watch.posterior, self.least_doubt, sound, free, passed_s)[0])
        if len(suspects := watch.bursts.suspects(now_s)):
            grant(self._watched(watch, suspects, free & sound & self._takes_trains, passed_s))
        if watch.has_fresh_odds(now_s):
            grant(self._followed(watch, free & sound & self._takes_trains, passed_s))
        grant(self._patrolled(now_s, free & sound, patrol_due))
        for ask in asks:
            self._asked_s[ask.probes] = now_s
            self._saved = max(self._saved - float(ask.packets.sum()), 0)
        return asks

    @property
    def least_doubt(self) -> float:
        """The probability that makes a suspect worth a hunt."""
        return float(_DOUBT_WHEN_POOR * (_DOUBT_WHEN_RICH / _DOUBT_WHEN_POOR) ** self._wealth)

    def wait_s(self, watch: LossWatch, askable: Mask) -> float:
        """Until it has more to ask."""
        if watch.is_busy and askable.any():
            return watch.step_s
        per_s = self._patrol_per_s(askable)
        return max(QUIET_STEPS * watch.step_s, 1 / per_s) if per_s else np.inf

    def _patrol_per_s(self, askable: Mask) -> float:
        share = _LEAST_PATROL + (1 - _LEAST_PATROL) * self._wealth**4
        most = np.count_nonzero(askable & self._takes_trains) / _PROBES_FOR_ALL
        return float(min(share, most, _MOST_PATROL) * self.budget_per_s / PATROL_PACKETS)

    @property
    def _wealth(self) -> float:
        return self._saved / (self.budget_per_s * _SAVED_S) if self.budget_per_s else 0.0

    def _train(self, probes: Indices, rate: Floats | float) -> Indices:
        """Long enough to lose a packet or so."""
        packets = np.clip(np.ceil(1 / rate), self._usual, max(_HUNT_PACKETS, self._usual))
        return np.where(self._takes_trains[probes], packets, self._usual).astype(np.intp)

    def _hunt(
        self, posterior: LossPosterior, doubt: float, available: Mask, free: Mask, passed_s: float
    ) -> tuple[Ask, bool]:
        """What to ask, and whether there is nothing more to learn."""
        most_packets = PEAK_TO_BUDGET * self.budget_per_s * passed_s

        def count(rate: float) -> int:
            packets = min(_HUNT_LOSSES_PER_S / rate * passed_s, most_packets)
            return int(max(packets / min(1 / rate, _HUNT_PACKETS), _FEWEST_HUNTED_PER_S * passed_s))

        picks = select_loss(posterior, count, available, doubt, busy=~free)
        ask = Ask("hunt", picks.probes, self._train(picks.probes, picks.rate))
        return ask, picks.is_settled or not self.budget_per_s

    def _try(self, case: Case, free: Mask, passed_s: float) -> Ask:
        """Ask a case's witnesses in turn, those that can tell the direction more often."""
        rate, witnesses = case.tested_rate, case.witnesses[free[case.witnesses]]
        train = np.clip(np.ceil(1 / rate), self._usual, max(_HUNT_PACKETS, self._usual))
        if case.may_be_a_policer:
            train, per_s = self._usual, _GENTLE_PACKETS_PER_S / self._usual
        elif case.trial.wants_packets:
            per_s = max(_TRIAL_LOSSES_PER_S / rate / train, _FEWEST_HUNTED_PER_S)
        else:
            affordable = _UPKEEP * self.budget_per_s / len(self._trials_due)
            train = min(train, max(PATROL_PACKETS, self._usual))
            wanted = max(_UPKEEP_LOSSES_PER_S / rate, _FEWEST_UPKEPT_PER_S * train)
            per_s = max(min(wanted, affordable) / train, 1 / self._interval_s)
        count, self._trials_due[case] = divmod(self._trials_due[case] + per_s * passed_s, 1)
        waited_s = self._stepped_s - self._asked_s[witnesses].clip(min=self._stepped_s - 60)
        urgency = waited_s * np.where(self._tells_direction[witnesses], 4, 1)
        probes = witnesses[np.argsort(-urgency * case.touched[witnesses])[: int(count)]]
        packets = np.where(self._takes_trains[probes], train, self._usual).astype(np.intp)
        return Ask("recheck", probes, packets)

    def _watched(self, watch: LossWatch, suspects: Indices, free: Mask, passed_s: float) -> Ask:
        """The patrol would miss most bursts, and it takes several probes to place one."""
        wanted = watch.paths.shares_of(suspects) >= SURE_SHARE
        crossing = np.flatnonzero(free & (wanted | (watch.model.host == watch.bursts.host)))
        probes = crossing[np.argsort(self._asked_s[crossing], kind="stable")]
        packets = int(_UPKEEP * self.budget_per_s * passed_s / _BURST_WITNESSES)
        probes = probes[: _BURST_WITNESSES * (packets >= self._usual)]
        return Ask("hunt", probes, np.full(len(probes), min(packets, _HUNT_PACKETS)))

    def _followed(self, watch: LossWatch, free: Mask, passed_s: float) -> Ask:
        raised = _RAISED_WHEN_POOR * (_RAISED_WHEN_RICH / _RAISED_WHEN_POOR) ** self._wealth
        count = int(2 * self.budget_per_s * passed_s / PATROL_PACKETS)
        probes = follow_ups(watch.paths, watch.onsets, free, count, raised)
        return Ask("patrol", probes, np.full(len(probes), PATROL_PACKETS))

    def _patrolled(self, now_s: float, free: Mask, due: float) -> Ask:
        count, self._patrol_due = divmod(self._patrol_due + due, 1)
        probes = self._patrol.next_probes(int(count), free & (self._asked_s < now_s - 1))
        return Ask("patrol", probes, np.full(len(probes), PATROL_PACKETS))
