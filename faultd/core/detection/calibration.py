"""Thresholds for a false-alarm budget, found by replaying healthy samples in time order.

Wald's threshold assumes independent samples. Real delay comes in episodes, and would break the
budget several times over.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from faultd.arrays import Floats, Indices
from faultd.core.detection.baselines import FIRST_BASELINE_AFTER
from faultd.core.detection.detector import Detector
from faultd.core.detection.model import DELAYS, Model
from faultd.core.detection.samples import Samples, Verdict, new_verdicts
from faultd.core.detection.tables import DAY_S

REPLAYS = 9
WARM_UP = 360  # samples; after them a baseline has mostly forgotten where it began
_PIECE = 1_800  # the detector is fast across probes, so a long stream is replayed in pieces
_LOSS_SHARE = 0.25  # of the budget, at most
_LEAST_LOSS_THRESHOLD = 7.2  # on a clean path two lost packets in ten, but not two in a row
_MOST_THRESHOLD = 60.0
_ENOUGH_ALARMS = 5  # to count a rate; with fewer expected, Wald's threshold is the least used

Thresholds = Mapping[str, float]  # by budget: `loss`, `delay`, or `metrics.NAME`


def budget_of(measurement: str) -> str:
    """Round-trip time and jitter rise together, so they share a budget and a threshold."""
    return "delay" if measurement in DELAYS else f"metrics.{measurement}"


def gaps_s(samples: Samples) -> Floats:
    """The time since each sample's predecessor, or 0. The samples are sorted by probe."""
    same = np.diff(samples.probe, prepend=-1) == 0
    return np.asarray(np.diff(samples.time_s, prepend=0.0) * same)


def side_by_side(samples: Samples, spans: Sequence[Indices]) -> Samples:
    """Each span of positions as a probe of its own."""
    probe = np.repeat(np.arange(len(spans)), [len(span) for span in spans])
    return replace(samples.take(np.concatenate(spans)), probe=probe)


class QuietReplay:
    """Healthy samples, sorted by probe, in which every alarm after a warm-up is false."""

    def __init__(self, samples: Samples, period_s: float) -> None:
        edges = np.flatnonzero(np.diff(samples.probe, prepend=-1, append=-1)).tolist()
        spans, counted = [], []
        for first, end in pairwise(edges):
            for start in range(first + FIRST_BASELINE_AFTER, end, _PIECE):
                spans.append(np.arange(max(first, start - WARM_UP), min(start + _PIECE, end)))
                counted.append(spans[-1] >= start)
        self._pieces, self._samples = len(spans), side_by_side(samples, spans)
        self._counted = np.concatenate(counted)
        # A long silence is not time in which the detector kept quiet.
        watched_s = np.minimum(gaps_s(self._samples), max(10 * period_s, 900))
        self.probe_days = float(watched_s[self._counted].sum() / DAY_S)

    def alarms(self, model: Model) -> tuple[Counter[str], float]:
        """False alarms by budget, and the share of samples in alarm."""
        outcome = Detector(self._pieces, models=[model]).update(self._samples)
        budgets = {name: budget_of(name) for name in model.metric_names}
        budgets |= {"loss": "loss", "latency": "delay", "jitter": "delay"}
        alarms = Counter(
            budgets[change.reason]
            for change in new_verdicts(outcome.changes, set())
            if change.verdict == Verdict.FAILING and self._counted[change.sample]
        )
        return alarms, float(np.mean(outcome.verdict[self._counted] == Verdict.FAILING))


@dataclass
class Search:
    """One budget's threshold, between `low`, which gives too many alarms, and `high`."""

    low: float
    high: float = _MOST_THRESHOLD
    allowed: float = 0.0  # false alarms in the whole replay
    unavoidable: int = 0  # alarms that no threshold removes: faults that nobody labelled
    tried: dict[float, int] = field(default_factory=dict)  # alarms, by threshold

    def next_threshold(self) -> float:
        if len(self.tried) < 2:
            return self.low if self.tried else self.high
        return round(math.sqrt(self.low * self.high), 3)

    def note(self, threshold: float, alarms: int) -> None:
        if not self.tried:
            self.unavoidable = alarms if alarms > self.allowed else 0
        self.tried[threshold] = alarms
        # One standard error to spare, as tomorrow's samples are not today's.
        if alarms - self.unavoidable <= max(self.allowed - math.sqrt(self.allowed), 0):
            self.high = threshold
        elif len(self.tried) > 1:
            self.low = threshold


def with_thresholds(model: Model, thresholds: Thresholds) -> Model:
    tests = [t.model_copy(update={"threshold": thresholds[budget_of(t.name)]}) for t in model.tests]
    return model.model_copy(update={"tests": tuple(tests), "loss_threshold": thresholds["loss"]})


def calibrate(
    model: Model, replay: QuietReplay, step_done: Callable[[], object]
) -> tuple[Model, dict[str, Search]]:
    """Bisect every budget's threshold at once, in REPLAYS replays."""
    total = model.false_alarms_per_day * replay.probe_days
    # No sample fails a probe by itself: real paths have lone spikes of any size.
    least = {"loss": _LEAST_LOSS_THRESHOLD}
    for test in model.tests:
        budget = budget_of(test.name)
        least[budget] = max(least.get(budget, 0), 1.1 * float(test.score.table(64)[-1]))
    if total < _ENOUGH_ALARMS * (len(least) - 1):
        wald = math.log(DAY_S / (model.false_alarms_per_day * model.period_s))
        least = {budget: max(low, wald) for budget, low in least.items()}
    searches = {b: Search(round(min(low, _MOST_THRESHOLD - 1), 3)) for b, low in least.items()}

    searches["loss"].allowed = _LOSS_SHARE * total
    for _ in range(REPLAYS):
        if any(search.low < search.high for search in searches.values()):
            thresholds = {budget: search.next_threshold() for budget, search in searches.items()}
            alarms, _ = replay.alarms(with_thresholds(model, thresholds))
            left = total - min(alarms["loss"], _LOSS_SHARE * total)
            for budget, search in searches.items():
                if budget != "loss":
                    search.allowed = left / (len(searches) - 1)
                search.note(thresholds[budget], alarms[budget])
        step_done()
    return with_thresholds(model, {b: search.high for b, search in searches.items()}), searches
