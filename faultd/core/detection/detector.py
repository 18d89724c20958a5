"""A verdict for each probe, from its samples as they come. It has no clock of its own."""

from typing import NamedTuple

import numpy as np

from faultd.arrays import Codes, Floats, Indices, Mask
from faultd.core.detection.baselines import BARRED, HELD, TAUGHT
from faultd.core.detection.blocks import REFRESH_EVERY, Block, blocks, carried, previous
from faultd.core.detection.cusum import WORTH_CONFIRMING, Progress, advance
from faultd.core.detection.model import DELAYS
from faultd.core.detection.parked import PathKeys
from faultd.core.detection.samples import Change, Outcome, Samples, Verdict
from faultd.core.detection.states import FAILING, FOR_GOOD_S, HEALTHY, ProbeStates
from faultd.core.detection.weighing import (
    LOSS,
    RTT,
    SECOND_LOSS_WEIGHT,
    evidence_of,
    is_in_burst,
    weigh,
)

_LONGEST_COUNTED_GAP_S = 900.0  # silence is no sign that a new level has lasted


class _Findings(NamedTuple):
    """What follows from each sample of a block. Arrays are (rows, probes)."""

    verdict: Indices
    statistic: Floats
    use: Codes  # for the baseline
    undecided: Mask
    began: Mask  # the probe left its level with this sample


class Detector(ProbeStates):
    def update(self, samples: Samples, teaches: Mask | None = None) -> Outcome:
        """Test a batch, which may hold a probe many times, each probe's samples in time order.

        A sample that does not `teach` is tested, but is never part of a baseline, nor of a level
        that is adopted. The detector itself keeps the samples of an alarm out of the baseline.
        """
        size = len(samples) + 1  # padding writes to the last entry
        against_loss, against_delay = np.empty((2, size))
        verdict, undecided = np.empty(size, np.int8), np.empty(size, bool)
        outcome = Outcome([], against_loss, against_delay, verdict, undecided)
        for block in blocks(samples, teaches, self.metric_names, self._seen):
            self.catch_up(block.probes)
            self._test(block, outcome)
            if len(due := (self._seen[block.probes] % REFRESH_EVERY == 0).nonzero()[0]):
                probes = block.probes[due]
                if self._can_wait(probes):
                    self._owes_refresh[probes] = True
                else:
                    self._refresh(probes)
                    self._adopt_levels(probes, block.position[block.lengths[due] - 1, due], outcome)
        outcome.changes.sort(key=lambda change: change.sample)
        return Outcome(
            outcome.changes, against_loss[:-1], against_delay[:-1], verdict[:-1], undecided[:-1]
        )

    def switch_paths(
        self, probes: Indices, path_keys: PathKeys, *, same_path: Mask | None = None
    ) -> None:
        """From now on these probes, each given once, take the paths that have these keys.

        A probe takes up the baseline that it last had on that path, or learns one. Its tests of
        loss and delay start again, so its verdict is unknown unless another test is failing.
        Where `same_path` holds, the path only gets a new key. Every probe starts with the key 0.
        """
        self.catch_up(probes)
        keys = np.asarray(path_keys, np.uint64)
        moved = keys != self.baselines.path[probes]
        if same_path is not None:
            self.baselines.rename_paths(probes[moved & same_path], keys[moved & same_path])
            moved &= ~same_path
        probes = probes[moved]
        self.baselines.switch_paths(probes, keys[moved])
        for part in self._tests:
            part[probes, LOSS : RTT + len(DELAYS)] = 0
        self._off_level_s[probes] *= _off_level(self._tests.of(probes))
        self._last_excess[probes], self._reasons.uneven[probes] = 0, False
        self._refreshed_s[probes] = -np.inf
        self._predecessors.forget(probes)
        self.verdict[probes] = FAILING * self._tests.failing[probes].any(axis=1)
        self._derive_verdicts(probes)

    def adopt_soon(self, probes: Mask) -> None:
        """These take their present level as normal, once they have enough samples of it."""
        self._off_level_s[probes] = FOR_GOOD_S

    def _test(self, block: Block, outcome: Outcome) -> None:
        probes, baselines = block.probes, self.baselines
        gap_s = block.time_s - previous(block.time_s, self._last_time_s[probes])
        excess, returning, outdated = baselines.compare(block)
        scores = self._tables.score(self._model[probes], excess)
        standing_loss = baselines.standing_loss[probes].astype(np.float64)
        evidence = evidence_of(block, scores, standing_loss, self._max_rtt_ms[probes])
        recent_losses, before = baselines.count_losses(block), self.verdict[probes]

        # Good samples leave tests that are at rest as they are, and most probes have only those.
        found = _Findings(
            carried(np.full(gap_s.shape, HEALTHY), evidence.said, before),
            np.zeros(gap_s.shape),
            block.teaches * np.int8(TAUGHT),
            *np.zeros((2, *gap_s.shape), bool),
        )
        is_at_rest = (self.statistic[probes] == 0) & (before != FAILING)
        is_stirred = evidence.is_bad.any(axis=0) | self._predecessors.has_just_lost(probes)
        if len(stirred := (is_stirred | ~is_at_rest).nonzero()[0]):
            given = gap_s, scores, excess[..., 0], recent_losses, evidence.said
            second_loss, theirs = self._advance(
                block.take(stirred), outcome.changes, *(each.take(stirred, 1) for each in given)
            )
            for whole, part in zip(map(np.asarray, found), map(np.asarray, theirs), strict=True):
                whole[:, stirred] = part
            if second_loss.any():
                evidence.against_loss[:, stirred] *= np.where(second_loss, SECOND_LOSS_WEIGHT, 1)
        self._last_excess[probes] = self._rtt_excess(probes, excess[..., 0])[-1]
        found.use[outdated] = BARRED
        self._remember(block, found, gap_s)

        outcome.against_loss[block.position] = evidence.against_loss
        outcome.against_delay[block.position] = evidence.against_delay
        outcome.verdict[block.position] = found.verdict
        outcome.undecided[block.position] = (found.undecided | returning) & evidence.said

    def _rtt_excess(self, probes: Indices, excess: Floats) -> Floats:
        return carried(excess, ~np.isnan(excess), self._last_excess[probes])

    def _advance(
        self,
        block: Block,
        changes: list[Change],
        gap_s: Floats,
        scores: Floats,
        excess: Floats,
        recent_losses: Floats,
        said: Mask,
    ) -> tuple[Mask, _Findings]:
        """Run the tests. `excess` is the round-trip time's. Also gives the second losses."""
        probes, risen = block.probes, scores[..., 0] > 0
        steps = weigh(
            block,
            self._tables,
            self._model[probes],
            gap_s=gap_s,
            scores=scores,
            likeness=self._predecessors.likeness(block, self._seen[probes], excess, risen),
            restlessness=self._predecessors.restlessness(probes),
            second_loss=(second_loss := self._predecessors.second_losses(block)),
            standing_loss=self.baselines.standing_loss[probes].astype(np.float64),
            recent_losses=recent_losses,
            max_rtt_ms=self._max_rtt_ms[probes],
        )
        start = self._tests.of(probes)
        course = advance(start, steps)
        for part, along in zip(self._tests, course, strict=True):
            part[probes] = along[-1]
        if risen.any():
            in_alarm = previous(course.failing[..., RTT], start.failing[:, RTT])
            self._predecessors.count_rises(probes, scores[..., 0], risen & ~in_alarm)

        # A probe passes only when no test is about to fail: a cut that heals onto a slow detour
        # is one alarm.
        failing, rising = course.failing.any(axis=2), np.asarray(course.rising().any(axis=2))
        settled = failing | (said & ~rising)
        verdict = carried(np.where(failing, FAILING, HEALTHY), settled, self.verdict[probes])
        undecided, began = rising, np.zeros_like(rising)
        if failing.any() or self.reason[probes].any():
            rtt_excess = self._rtt_excess(probes, excess)
            pairs = previous(rtt_excess, self._last_excess[probes]), rtt_excess
            changes += self._reasons.follow(block, start, course, verdict, settled, pairs)
            self._time_alarms(block, start, course, gap_s)
            recovering = (~course.failing | (steps.to_pass > 0)).all(axis=2)
            undecided, off_level = np.where(failing, recovering, rising), _off_level(course)
            began = off_level & ~previous(off_level, _off_level(start))
        use = self._use_for_baseline(block, gap_s, course)
        return second_loss, _Findings(
            verdict, course.statistic().max(axis=2), use, undecided, began
        )

    def _time_alarms(self, block: Block, start: Progress, course: Progress, gap_s: Floats) -> None:
        """How long each probe has been off its level without a break."""
        off_level = _off_level(course)
        unbroken = np.logical_and.accumulate(off_level[::-1])[::-1]
        lasting = unbroken & previous(off_level, _off_level(start))
        counted_s = np.clip(gap_s, 0, _LONGEST_COUNTED_GAP_S).sum(0, where=lasting & block.teaches)
        self._off_level_s[block.probes] = self._off_level_s[block.probes] * lasting[0] + counted_s

    def _remember(self, block: Block, found: _Findings, gap_s: Floats) -> None:
        probes, loss_ratio = block.probes, block.lost / block.sent
        # Without padding, views serve where masks would copy.
        is_full = block.lengths[0] == len(gap_s) == block.lengths[-1]
        real: Mask | slice = slice(None) if is_full else block.position >= 0
        last = -1 if is_full else (block.lengths - 1, np.arange(len(probes)))
        number = (self._seen[probes] + np.arange(len(gap_s))[:, None])[real]
        probe = probes[None].repeat(len(gap_s), axis=0)[real]

        if has_begun := found.began.any():
            self.baselines.bar_held(probes[found.began.any(axis=0)])
        self.baselines.store(probe, number, block.values[real], found.use[real])
        if has_begun:
            self.baselines.bar_onset(probe[found.began[real]], number[found.began[real]])
        self.baselines.count_packets(block, block.teaches & (found.verdict != FAILING))
        self._recent.store(
            probe,
            number,
            gap_s=gap_s[real],
            loss_ratio=loss_ratio[real],
            statistic=found.statistic[real],
            verdict=found.verdict[real],
        )
        self.rtt_ms[probes], self.loss_ratio[probes] = block.values[..., 0][last], loss_ratio[last]
        self.verdict[probes], self.statistic[probes] = found.verdict[-1], found.statistic[-1]
        self._last_time_s[probes] = block.time_s[last]
        self._seen[probes] += block.lengths

    def _use_for_baseline(self, block: Block, gap_s: Floats, course: Progress) -> Codes:
        # A burst of confirmations would crowd the window with one moment's samples.
        confirming = is_in_burst(gap_s) & (course.total[..., LOSS:] >= WORTH_CONFIRMING).any(axis=2)
        use = np.where(block.teaches & ~confirming, np.int8(TAUGHT), np.int8(BARRED))
        if course.failing.any():
            # A path that only loses packets may still earn its first baseline.
            new = np.isnan(self.baselines.level[block.probes]).all(axis=1)
            lossy = course.failing.argmax(axis=2) == LOSS
            use[course.failing.any(axis=2) & ~(new & lossy)] = BARRED
            use[_off_level(course) & block.teaches] = HELD
        return use

    def _can_wait(self, probes: Indices) -> bool:
        """A refresh costs the same for one probe as for a hundred. So it waits for company, until
        one of them is next used, unless it could end an alarm or give a first baseline."""
        lacks_baseline = np.isnan(self.baselines.level[probes, 0]) & ~np.isnan(self.rtt_ms[probes])
        is_urgent = lacks_baseline | (self.verdict[probes] == FAILING)
        return not (self.metric_names or is_urgent.any())

    def _adopt_levels(self, probes: Indices, last_sample: Indices, outcome: Outcome) -> None:
        total, failing = self._tests.total[probes], self._tests.failing[probes]
        # A fault that is on its way to recovery is not a new level.
        stuck = (failing & (total == 0))[:, RTT:].any(axis=1)
        due = stuck & (self._off_level_s[probes] >= self._adopt_level_after_s)
        if due.any():
            able = self.baselines.adopt(probes[due], self._seen[probes[due]], failing[due, RTT:])
            self._close_as_level_change(probes[due][able], last_sample[due][able], outcome)

    def _close_as_level_change(self, probes: Indices, samples: Indices, outcome: Outcome) -> None:
        for part in self._tests:
            part[probes, RTT:] = 0
        self._off_level_s[probes] = 0
        former = self.reason[probes]
        self._derive_verdicts(probes)
        outcome.verdict[samples] = self.verdict[probes]
        for probe, sample, was in zip(probes.tolist(), samples.tolist(), former, strict=True):
            if (reason := self.reason[probe]) != was:
                time_s, verdict = float(self._last_time_s[probe]), Verdict(self.verdict[probe])
                why = self.reasons[reason] or "level_change"
                outcome.changes.append(Change(sample, probe, time_s, verdict, why))


def _off_level(tests: Progress) -> Mask:
    return np.asarray(tests.failing[..., RTT:].any(axis=-1))
