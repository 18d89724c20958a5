"""Models as arrays, so that one block of samples may mix them."""

from collections.abc import Sequence

import numpy as np

from faultd.arrays import Floats, Indices
from faultd.core.detection.model import DELAYS, FEATURE_RANGE, Model, feature

DAY_S = 86_400
_RECOVERY_SAMPLES = 30  # at the baseline, which end an intermittent fault
_TABLE_LENGTH = 4096  # a score is then within 0.002 nats of the kernels' own sum
SIGN = {"high": 1.0, "low": -1.0, "either": 0.0}


def directed(deviation: Floats, sign: Floats) -> Floats:
    """A deviation from the level, positive on the bad side. Sign 0 makes both sides bad."""
    if sign.all():
        return deviation * sign
    return np.where(sign == 0, np.abs(deviation), deviation * sign)


class ModelTables:
    """Arrays begin with (models, measurements). Scores are `KernelSPRT.log_ratio`'s, tabled."""

    def __init__(self, models: Sequence[Model]) -> None:
        metrics = {test.name for model in models for test in model.tests} - set(DELAYS)
        self.names = (*DELAYS, *sorted(metrics))
        shape = (len(models), len(self.names))
        self.scores = np.full((*shape, _TABLE_LENGTH + 1), np.nan)  # the last is for no sample
        self.sign, self.threshold, self.least_spread = np.ones((3, *shape))
        self.least_spread_ratio = np.zeros(shape)
        for row, model in enumerate(models):
            for test in model.tests:
                cell = row, self.names.index(test.name)
                self.scores[cell][:-1] = test.score.table(_TABLE_LENGTH)
                self.sign[cell], self.threshold[cell] = SIGN[test.bad], test.threshold
                self.least_spread[cell] = test.least_spread
                self.least_spread_ratio[cell] = test.least_spread_ratio
        self.recovery_threshold = -_RECOVERY_SAMPLES * self.scores[..., 0]
        self.loss_threshold = np.array([model.loss_threshold for model in models])
        self.repeat_weight = np.array([model.repeat_weight for model in models])
        self.restless_weight = np.array([model.restless_weight for model in models])
        self.period_s = np.array([model.period_s for model in models])
        quiet_s = DAY_S / np.array([model.false_alarms_per_day for model in models])
        self.log_quiet_samples = np.maximum(np.log(quiet_s / self.period_s), 1.0)
        self._table_start = np.arange(np.prod(shape)).reshape(shape) * (_TABLE_LENGTH + 1)

    def score(self, model: Indices, excess: Floats) -> Floats:
        """(rows, probes, measurements), in nats for a fault; NaN without a value or a baseline."""
        place = feature(excess) * ((_TABLE_LENGTH - 1) / FEATURE_RANGE) + 0.5
        entry = np.fmin(place, _TABLE_LENGTH).astype(np.intp)
        return self.scores.take(entry + np.asfortranarray(self._table_start.take(model, 0)))

    def caution(self, model: Indices, gap_s: Floats) -> Floats:
        """The factor on a threshold that keeps a day's false alarms as samples come faster.

        By Wald, a threshold is the log of the samples between false alarms. Below a second the
        samples' weights take over, and a slower probe keeps the calibrated threshold.
        """
        faster = np.maximum(self.period_s[model] / np.maximum(gap_s, 1.0), 1.0)
        return np.asarray(1 + np.log(faster) / self.log_quiet_samples[model])
