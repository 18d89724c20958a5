"""What the detector holds for each probe: how that is kept up, saved and handed on."""

from collections.abc import Sequence
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Codes, Floats, Indices, Mask
from faultd.core.detection.baselines import WINDOW, Baselines
from faultd.core.detection.cusum import WORTH_CONFIRMING, Progress
from faultd.core.detection.dependence import Predecessors
from faultd.core.detection.model import DELAYS, Model, default_model
from faultd.core.detection.reasons import Reasons
from faultd.core.detection.recent import RecentRing, RecentSample
from faultd.core.detection.rings import Renumbering
from faultd.core.detection.samples import Verdict
from faultd.core.detection.saved import Columns, columns_of_tests, pack_rows, read_columns
from faultd.core.detection.tables import ModelTables
from faultd.core.detection.weighing import (
    LIMIT,
    LOSS,
    RTT,
)

ADOPT_LEVEL_AFTER_S = 3_600.0
FOR_GOOD_S = 1e30
_LONGEST_REFRESH_WAIT_S = 1_800.0
HEALTHY, FAILING = int(Verdict.HEALTHY), int(Verdict.FAILING)


class ProbeStates:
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
        self._adopt_level_after_s = min(adopt_level_after_s, FOR_GOOD_S / 2)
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
        self._owes_refresh = np.zeros(probe_count, bool)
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
        """It may be one refresh behind; see `catch_up`."""
        return self.baselines.level[:, 0].astype(np.float64)

    @property
    def spread_ms(self) -> Floats:
        return self.baselines.spread[:, 0].astype(np.float64)

    def recent(self, probe: int) -> list[RecentSample]:
        """The probe's last samples, oldest first."""
        rtt_ring_ms = self.baselines.window(0)[probe].astype(np.float64)
        seen, last_s = int(self._seen[probe]), float(self._last_time_s[probe])
        return self._recent.read(probe, seen, last_s, rtt_ring_ms)

    def catch_up(self, needed: Indices | slice = slice(None)) -> None:
        """Make the refreshes that are waiting, if one of these probes is among them."""
        if self._owes_refresh[needed].any():
            self._refresh(self._owes_refresh.nonzero()[0])
            self._owes_refresh[:] = False

    def _refresh(self, probes: Indices) -> None:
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

    def _end_unmeasured(self, probes: Indices) -> None:
        """A test needs samples to recover. With none in the window, it passes at its next step."""
        probes = probes[self._seen[probes] >= WINDOW]
        absent = self.baselines.absent(probes)
        ended = np.column_stack([absent[:, 0], absent]) & self._tests.failing[probes, LIMIT:]
        self._tests.total[probes, LIMIT:] += ended

    def _derive_verdicts(self, probes: Indices) -> None:
        """For probes whose tests were set from outside."""
        tests = self._tests.of(probes)
        self._reasons.derive(probes, tests.failing)
        known = self.verdict[probes] != Verdict.UNKNOWN
        self.verdict[probes] = np.where(self.reason[probes] > 0, FAILING, HEALTHY * known)
        self.statistic[probes] = np.where(known, tests.statistic().max(axis=1), np.nan)

    def _lasting(self) -> Columns:
        """Views of what survives a restart, under the names that it is saved by."""
        self.catch_up()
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
