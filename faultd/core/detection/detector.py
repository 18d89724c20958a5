"""A verdict for each probe, from its samples as they come. It has no clock of its own."""

from collections.abc import Sequence
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Codes, Floats, Indices, Mask
from faultd.core.detection.baselines import BARRED, HELD, TAUGHT, WINDOW, Baselines
from faultd.core.detection.blocks import REFRESH_EVERY, Block, blocks, carried, previous
from faultd.core.detection.cusum import WORTH_CONFIRMING, Progress, advance
from faultd.core.detection.dependence import Predecessors
from faultd.core.detection.model import DELAYS, Model, default_model
from faultd.core.detection.parked import PathKeys
from faultd.core.detection.reasons import Reasons
from faultd.core.detection.recent import RecentRing
from faultd.core.detection.recent import RecentSample as RecentSample
from faultd.core.detection.rings import Renumbering
from faultd.core.detection.rows import pack_rows
from faultd.core.detection.samples import Change, Outcome, Samples, Verdict
from faultd.core.detection.saved import Columns, columns_of_tests, read_columns
from faultd.core.detection.tables import ModelTables
from faultd.core.detection.weighing import LIMIT, LOSS, RTT, Weighed, weigh

ADOPT_LEVEL_AFTER_S = 3_600.0
_FOR_GOOD_S = 1e30
_LONGEST_REFRESH_WAIT_S = 1_800.0
_LONGEST_COUNTED_GAP_S = 900.0  # silence is no sign that a new level has lasted
_HEALTHY, _FAILING = int(Verdict.HEALTHY), int(Verdict.FAILING)


class Detector:
    """The public arrays have one entry a probe, and NaN where nothing is known."""

    def __init__(
        self,
        probe_count: int,
        *,
        models: Sequence[Model] | None = None,
        model_of_probe: Indices | None = None,
        max_rtt_ms: Floats | None = None,
        adopt_level_after_s: float = ADOPT_LEVEL_AFTER_S,
    ) -> None:
        self._tables = ModelTables(models or [default_model()])
        self._model = np.zeros(probe_count, np.intp) if model_of_probe is None else model_of_probe
        self._max_rtt_ms = np.full(probe_count, np.nan) if max_rtt_ms is None else max_rtt_ms
        self._adopt_level_after_s = min(adopt_level_after_s, _FOR_GOOD_S / 2)
        self.metric_names = self._tables.names[len(DELAYS) :]
        self._reasons = Reasons(probe_count, self.metric_names)
        self.reasons = self._reasons.names

        self.verdict: Codes = np.zeros(probe_count, np.int8)
        self.reason = self._reasons.of_probe  # 0 unless it is failing
        self.rtt_ms: Floats = np.full(probe_count, np.nan)
        self.loss_ratio: Floats = np.full(probe_count, np.nan)
        self.statistic: Floats = np.full(probe_count, np.nan)  # 1 at an alarm, 0 at its end

        self.baselines = Baselines(self._tables, self._model)
        shape = (probe_count, RTT + len(self._tables.names))
        self._tests = Progress(np.zeros(shape), np.zeros(shape, bool), *np.zeros((2, *shape), "f2"))
        self._seen = np.zeros(probe_count, np.intp)
        self._last_time_s, self._refreshed_s = np.full((2, probe_count), -np.inf)
        self._last_excess = np.zeros(probe_count, np.float32)
        self._off_level_s = np.zeros(probe_count, np.float32)
        self._predecessors = Predecessors(probe_count)
        self._recent = RecentRing(probe_count)

    @property
    def has_baseline(self) -> Mask:
        # Column by column: `any` along so short an axis takes eight times as long.
        return np.asarray(reduce(np.logical_or, ~np.isnan(self.baselines.level).T))

    @property
    def baseline_ms(self) -> Floats:
        return self.baselines.level[:, 0].astype(np.float64)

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
            self._test(block, outcome)
            due = self._seen[block.probes] % REFRESH_EVERY == 0
            if due.any():
                last = block.position[block.lengths[due] - 1, due]
                self._refresh(block.probes[due], last, outcome)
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
        self.verdict[probes] = _FAILING * self._tests.failing[probes].any(axis=1)
        self._derive_verdicts(probes)

    def adopt_soon(self, probes: Mask) -> None:
        """These take their present level as normal, once they have enough samples of it."""
        self._off_level_s[probes] = _FOR_GOOD_S

    def recent(self, probe: int) -> list[RecentSample]:
        """The probe's last samples, oldest first."""
        rtt_ring_ms = self.baselines.window(0)[probe].astype(np.float64)
        seen, last_s = int(self._seen[probe]), float(self._last_time_s[probe])
        return self._recent.read(probe, seen, last_s, rtt_ring_ms)

    def _test(self, block: Block, outcome: Outcome) -> None:
        probes = block.probes
        gap_s = block.time_s - previous(block.time_s, self._last_time_s[probes])
        excess, returning, outdated = self.baselines.compare(block)
        scores = self._tables.score(self._model[probes], excess)
        risen = scores[..., 0] > 0
        weighed = weigh(
            block,
            self._tables,
            self._model[probes],
            gap_s=gap_s,
            scores=scores,
            likeness=self._predecessors.likeness(block, self._seen[probes], excess[..., 0], risen),
            restlessness=self._predecessors.restlessness(probes),
            second_loss=self._predecessors.second_losses(block),
            standing_loss=self.baselines.standing_loss[probes].astype(np.float64),
            recent_losses=self.baselines.count_losses(block),
            max_rtt_ms=self._max_rtt_ms[probes],
        )
        start = self._tests.of(probes)
        course = advance(start, weighed.steps)
        for part, along in zip(self._tests, course, strict=True):
            part[probes] = along[-1]
        if risen.any():
            in_alarm = previous(course.failing[..., RTT], start.failing[:, RTT])
            self._predecessors.count_rises(probes, scores[..., 0], risen & ~in_alarm)

        # A probe passes only when no test is about to fail: a cut that heals onto a slow detour
        # is one alarm.
        failing, rising = course.failing.any(axis=2), np.asarray(course.rising().any(axis=2))
        settled = failing | (weighed.said & ~rising)
        verdict = carried(np.where(failing, _FAILING, _HEALTHY), settled, self.verdict[probes])
        undecided = rising
        rtt_excess = carried(excess[..., 0], ~np.isnan(excess[..., 0]), self._last_excess[probes])
        if failing.any() or self.reason[probes].any():
            pairs = previous(rtt_excess, self._last_excess[probes]), rtt_excess
            changes = self._reasons.follow(block, start, course, verdict, settled, pairs)
            outcome.changes.extend(changes)
            self._time_alarms(block, start, course, gap_s)
            recovering = (~course.failing | (weighed.steps.to_pass > 0)).all(axis=2)
            undecided = np.where(failing, recovering, rising)
        self.verdict[probes], self._last_excess[probes] = verdict[-1], rtt_excess[-1]
        self._remember(block, weighed, start, course, verdict, gap_s, outdated)

        outcome.against_loss[block.position] = weighed.against_loss
        outcome.against_delay[block.position] = weighed.against_delay
        outcome.verdict[block.position] = verdict
        outcome.undecided[block.position] = (undecided | returning) & weighed.said

    def _time_alarms(self, block: Block, start: Progress, course: Progress, gap_s: Floats) -> None:
        """How long each probe has been off its level without a break."""
        off_level = _off_level(course)
        unbroken = np.logical_and.accumulate(off_level[::-1])[::-1]
        lasting = unbroken & previous(off_level, _off_level(start))
        counted_s = np.clip(gap_s, 0, _LONGEST_COUNTED_GAP_S).sum(0, where=lasting & block.teaches)
        self._off_level_s[block.probes] = self._off_level_s[block.probes] * lasting[0] + counted_s

    def _remember(
        self,
        block: Block,
        weighed: Weighed,
        start: Progress,
        course: Progress,
        verdict: Indices,
        gap_s: Floats,
        outdated: Mask,
    ) -> None:
        probes = block.probes
        real = block.position >= 0
        row, column = real.nonzero()
        probe = probes[column]
        number = self._seen[probe] + row

        off_level = _off_level(course)
        began = off_level & ~previous(off_level, _off_level(start))
        if began.any():
            self.baselines.bar_held(probes[began.any(axis=0)])
        use = self._use_for_baseline(block, weighed, course)
        use[outdated] = BARRED
        self.baselines.store(probe, number, block.values[real], use[real])
        if began.any():
            self.baselines.bar_onset(probe[began[real]], number[began[real]])
        self.baselines.count_packets(block, block.teaches & (verdict != _FAILING))

        loss_ratio, statistic = block.lost / block.sent, course.statistic().max(axis=2)
        self._recent.store(
            probe,
            number,
            gap_s=gap_s[real],
            loss_ratio=loss_ratio[real],
            statistic=statistic[real],
            verdict=verdict[real],
        )

        last = block.lengths - 1, np.arange(len(probes))
        self.rtt_ms[probes], self.loss_ratio[probes] = block.values[..., 0][last], loss_ratio[last]
        self.statistic[probes], self._last_time_s[probes] = statistic[-1], block.time_s[last]
        self._seen[probes] += block.lengths

    def _use_for_baseline(self, block: Block, weighed: Weighed, course: Progress) -> Codes:
        # A burst of confirmations would crowd the window with one moment's samples.
        confirming = weighed.in_burst & (course.total[..., LOSS:] >= WORTH_CONFIRMING).any(axis=2)
        use = np.where(block.teaches & ~confirming, np.int8(TAUGHT), np.int8(BARRED))
        if course.failing.any():
            # A path that only loses packets may still earn its first baseline.
            new = np.isnan(self.baselines.level[block.probes]).all(axis=1)
            lossy = course.failing.argmax(axis=2) == LOSS
            use[course.failing.any(axis=2) & ~(new & lossy)] = BARRED
            use[_off_level(course) & block.teaches] = HELD
        return use

    def _refresh(self, probes: Indices, last_sample: Indices, outcome: Outcome) -> None:
        total, failing = self._tests.total[probes], self._tests.failing[probes]
        # While a test is rising, the newest samples may be a fault that would hide itself. But a
        # path that has become noisier must learn so in the end.
        statistic = np.where(failing, 1.0, total)
        overdue = self._last_time_s[probes] - self._refreshed_s[probes] > _LONGEST_REFRESH_WAIT_S
        ready = probes[statistic[:, RTT:].max(axis=1) < np.where(overdue, 0.5, WORTH_CONFIRMING)]
        self.baselines.refresh(ready, self._seen[ready])
        self._refreshed_s[ready] = self._last_time_s[ready]
        self._predecessors.settle(probes[statistic[:, RTT] < WORTH_CONFIRMING])
        self.baselines.fade_losses(probes)
        if failing[:, LIMIT:].any():
            self._end_unmeasured(probes[~failing[:, LOSS]])
        self.baselines.refresh_loss(probes[statistic[:, LOSS] < WORTH_CONFIRMING])

        # A fault that is on its way to recovery is not a new level.
        stuck = (failing & (total == 0))[:, RTT:].any(axis=1)
        due = stuck & (self._off_level_s[probes] >= self._adopt_level_after_s)
        if due.any():
            able = self.baselines.adopt(probes[due], self._seen[probes[due]], failing[due, RTT:])
            self._close_as_level_change(probes[due][able], last_sample[due][able], outcome)

    def _end_unmeasured(self, probes: Indices) -> None:
        """A test needs samples to recover. With none in the window, it passes at its next step."""
        probes = probes[self._seen[probes] >= WINDOW]
        absent = self.baselines.absent(probes)
        ended = np.column_stack([absent[:, 0], absent]) & self._tests.failing[probes, LIMIT:]
        self._tests.total[probes, LIMIT:] += ended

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

    def _derive_verdicts(self, probes: Indices) -> None:
        """For probes whose tests were set from outside."""
        tests = self._tests.of(probes)
        self._reasons.derive(probes, tests.failing)
        known = self.verdict[probes] != Verdict.UNKNOWN
        self.verdict[probes] = np.where(self.reason[probes] > 0, _FAILING, _HEALTHY * known)
        self.statistic[probes] = np.where(known, tests.statistic().max(axis=1), np.nan)

    def _lasting(self) -> Columns:
        """Views of what survives a restart, under the names that it is saved by."""
        columns: Columns = {
            "verdict": self.verdict,
            "rtt_ms": self.rtt_ms,
            "loss_ratio": self.loss_ratio,
            "fails_as_jitter": self._reasons.uneven,
            "off_level_s": self._off_level_s,
        }
        tests = columns_of_tests(self._tests, self._tables.names)
        return columns | self.baselines.columns() | tests

    def state_columns(self) -> Columns:
        """The fields of `export_state`. Some are views, which the next update changes.

        Those of parked baselines are (probes, paths), and absent until some probe has moved.
        """
        columns = (self._lasting() | self.baselines.parked.columns()).items()
        return {name: c.astype(np.float32) if c.dtype == "f8" else c for name, c in columns}

    def export_state(self) -> NDArray[np.void]:
        """One row a probe: its baselines, tests and verdict, without the samples behind them."""
        return pack_rows(self.state_columns())

    def restore_state(self, probes: Indices, rows: NDArray[np.void]) -> None:
        """Fields that these models do not use are ignored, and missing ones start afresh."""
        saved = read_columns(rows)
        for name, column in self._lasting().items():
            if name in saved:
                column[probes] = saved[name]
        self.baselines.parked.restore(probes, saved)
        # A test that the probe's model lacks gets no evidence, and could never recover.
        untested = np.isnan(self._tables.scores[self._model[probes], :, 0])
        unlimited = np.isnan(self._max_rtt_ms[probes])
        for part in self._tests:
            part[probes, RTT:] *= ~untested
            part[probes, RTT - 1] *= ~unlimited
        self._derive_verdicts(probes)

    def take_over(self, other: Self, probes: Indices, from_probes: Indices) -> None:
        """The whole state of another detector's probes, whose models may differ. It is spent."""
        self.restore_state(probes, other.export_state()[from_probes])
        self._seen[probes] = other._seen[from_probes]
        self._last_time_s[probes] = other._last_time_s[from_probes]
        self._last_excess[probes] = other._last_excess[from_probes]
        self._refreshed_s[probes] = other._refreshed_s[from_probes]
        self._predecessors.take_over(other._predecessors, probes, from_probes)
        renumbering = Renumbering(len(self.verdict), probes, from_probes)
        self._recent.entries = renumbering.apply(other._recent.entries, 0)
        self.baselines.take_samples_from(other.baselines, renumbering)
        del other._recent, other.baselines  # it must not write to what are now our rings


def _off_level(tests: Progress) -> Mask:
    return np.asarray(tests.failing[..., RTT:].any(axis=-1))
