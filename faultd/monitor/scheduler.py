"""Which probes to request now, and why, within the rate."""

from collections.abc import Iterator

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.detection.samples import Verdict
from faultd.diagnosis.selection import select
from faultd.monitor.snapshot import Purpose
from faultd.monitor.sweep import plan_sweep
from faultd.monitor.watch import Watch

BUSY_STEP_S = 0.05
_SIDE_BY_SIDE = 8  # sequential tests that the selector runs at once
_BURST_GAP_S = 0.1
_LONGEST_BURST = 40  # requests; a test that is still undecided then gets a rest
_REST_S = 30.0
_MOST_LESSONS = 120  # requests spent on a probe's first baseline
_LESSONS_AN_INTERVAL = 10
_LONGEST_AWAITED_PERIOD_S = 60.0
_SWEEP_LEADS_EVERY = 4  # steps, so that no incident can take the whole rate
_NONE: Indices = np.empty(0, np.intp)


class Scheduler:
    def __init__(self, watch: Watch, now_s: float) -> None:
        self._watch = watch
        count = len(watch.topology.probes)
        self.asking = _NONE  # the selector's choices, until their tests decide
        self._awaited = _NONE  # its choices among those that will soon report unasked
        self._provisional = _NONE
        self.wait_s = 0.0
        self._next_sweep_s = self._sweep_began_s = now_s
        self._sweep = _NONE
        self._tries = np.zeros(count, np.int16)
        self._lessons = np.zeros(count, np.int16)
        self._rests_until_s = np.full(count, -np.inf)
        self._steps = 0

    @property
    def unanswered(self) -> Indices:
        return np.concatenate([self.asking, self._awaited, self._provisional])

    def select(self, now_s: float, leading: bool) -> None:
        """Keep the selector's questions up to date with the evidence."""
        watch, evidence = self._watch, self._watch.evidence
        self._awaited = self._provisional = _NONE
        if not (evidence.counted == Verdict.FAILING).any():
            self.asking = _NONE
            return
        open_question = (evidence.counted == Verdict.UNKNOWN) & ~evidence.cannot_vouch
        open_question &= ~watch.excused & ~evidence.lying & ~evidence.errored
        available = open_question & self.askable(now_s) & leading
        self.asking = self.asking[available[self.asking]]
        if (room := _SIDE_BY_SIDE - len(self.asking)) > 0:
            more = select(watch.posterior, room, available, self.asking)
            self.asking = np.concatenate([self.asking, more])
        prompt = ~watch.answers_requests & (watch.streams.period_s <= _LONGEST_AWAITED_PERIOD_S)
        if not len(self.asking) and prompt.any():
            due_soon = prompt & open_question & (evidence.verdict != Verdict.UNKNOWN)
            self._awaited = select(
                watch.posterior, _SIDE_BY_SIDE, due_soon & ~evidence.lasts_forever
            )
            provisional = prompt & evidence.provisional_passes(now_s)
            self._provisional = _ordered(provisional, watch.streams.last_s)

    def in_question(self) -> Mask:
        """The components on which an answer is still to come."""
        topology = self._watch.topology
        # A pass that may be withdrawn bears on its rivals as much as on its own path.
        components = np.full(len(topology.components), len(self._provisional) > 0)
        for probe in (*self.asking, *self._awaited):
            components[topology.path(probe)] = True
        return components

    def askable(self, now_s: float) -> Mask:
        """The probes from which a request would soon bring an answer."""
        watch, ledger, presence = self._watch, self._watch.ledger, self._watch.presence
        unanswered_s = np.where(ledger.is_open, now_s - ledger.asked_s, 0)
        prompt = unanswered_s < presence.overdue_after_s[presence.of_probe]
        answering = presence.answering(now_s)[presence.of_probe]
        askable: Mask = watch.requestable & answering & prompt & (self._rests_until_s <= now_s)
        return askable

    def requests(self, now_s: float, to_verify: Indices) -> Iterator[tuple[Purpose, Indices]]:
        """The probes to request, most urgent first. The caller records each lot in the ledger."""
        ledger, askable = self._watch.ledger, self.askable(now_s)
        if now_s >= self._next_sweep_s and not len(self._sweep):
            self._begin_sweep(now_s, askable)
        self._steps += 1
        self.wait_s = max(self._next_sweep_s - now_s, BUSY_STEP_S)
        queues = self._queues(now_s, askable, to_verify)
        if self._steps % _SWEEP_LEADS_EVERY == 0:
            queues.sort(key=lambda queue: queue[0] != "sweep")
        for purpose, wanted, gap_s in queues:
            if not len(wanted):
                continue
            is_burst = gap_s == _BURST_GAP_S and purpose != "learn"
            self.wait_s = min(self.wait_s, max(gap_s, BUSY_STEP_S))
            due = ~ledger.is_open[wanted] & (now_s - ledger.asked_s[wanted] >= gap_s * 0.99)
            if purpose == "sweep":
                due = ledger.asked_s[wanted] < self._sweep_began_s
            granted = wanted[due][: ledger.allowance(now_s)]
            self._count_tries(now_s, granted if is_burst else _NONE)
            self._lessons[granted] += purpose == "learn"
            yield purpose, granted
        self._sweep = self._sweep[ledger.asked_s[self._sweep] < self._sweep_began_s]

    def _queues(
        self, now_s: float, askable: Mask, to_verify: Indices
    ) -> list[tuple[Purpose, Indices, float]]:
        """For each purpose, the probes that it wants, and the least time between two requests."""
        watch, evidence = self._watch, self._watch.evidence
        usable = askable & ~evidence.errored & ~watch.excused
        failing = usable & (watch.detector.verdict == Verdict.FAILING)
        undecided = usable & watch.streams.undecided
        withdrawn = failing & (evidence.counted == Verdict.UNKNOWN) & ~evidence.lying
        in_burst = undecided | withdrawn
        in_burst[self.asking] = in_burst[to_verify] = True
        self._tries[~in_burst] = 0
        unlearned = usable & ~failing & ~watch.detector.has_baseline & watch.teaches
        unlearned &= watch.streams.has_levels & (self._lessons < _MOST_LESSONS)
        lesson_gap_s = np.clip(watch.policy.interval_s / _LESSONS_AN_INTERVAL, _BURST_GAP_S, 1)
        unchecked = failing & (watch.ledger.asked_s < self._sweep_began_s)
        # Finishing the tests that have begun settles more than starting others.
        return [
            ("select", self.asking, _BURST_GAP_S),
            ("confirm", to_verify, _BURST_GAP_S),
            ("confirm", _ordered(undecided, -watch.streams.clean_nats[0]), _BURST_GAP_S),
            ("sweep", self._sweep, 0.0),
            ("recheck", _ordered(withdrawn, watch.ledger.asked_s), _BURST_GAP_S),
            ("recheck", _ordered(unchecked & ~watch.ledger.is_open, watch.ledger.asked_s), 0.0),
            ("learn", _ordered(unlearned, self._lessons), float(lesson_gap_s)),
        ]

    def _count_tries(self, now_s: float, probes: Indices) -> None:
        self._tries[probes] += 1
        spent = probes[self._tries[probes] >= _LONGEST_BURST]
        self._rests_until_s[spent] = now_s + _REST_S
        self._tries[spent] = 0

    def _begin_sweep(self, now_s: float, askable: Mask) -> None:
        watch, presence = self._watch, self._watch.presence
        # A resting probe is spared bursts, but not the sweep.
        askable = (
            askable | (self._rests_until_s > now_s) & presence.answering(now_s)[presence.of_probe]
        )
        telling = (watch.detector.verdict != Verdict.FAILING) & ~watch.evidence.errored
        telling &= ~watch.behind_fault & ~watch.excused
        last_s = np.maximum(watch.ledger.asked_s, watch.streams.last_s)
        sweep = plan_sweep(watch.topology, askable & ~watch.ledger.is_open, telling, last_s)
        # One request for each other agent shows whether it is there, or back.
        left_out = ~presence.gone
        left_out[presence.of_probe[sweep]] = False
        spare = _ordered(watch.requestable & left_out[presence.of_probe], last_s)
        _, stalest = np.unique(presence.of_probe[spare], return_index=True)
        self._sweep, self._sweep_began_s = np.concatenate([sweep, spare[stalest]]), now_s
        interval_s = watch.policy.interval_s
        self._next_sweep_s = max(self._next_sweep_s + interval_s, now_s + interval_s / 2)


def _ordered(wanted: Mask, key: Floats | np.typing.NDArray[np.int16]) -> Indices:
    probes = np.flatnonzero(wanted)
    return probes[np.argsort(key[probes], kind="stable")]
