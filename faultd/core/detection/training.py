"""From recorded samples to a model, with what a report should say about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from faultd.arrays import Floats, Mask
from faultd.core.detection.baselines import FIRST_BASELINE_AFTER
from faultd.core.detection.blocks import LARGEST
from faultd.core.detection.calibration import (
    REPLAYS,
    WARM_UP,
    QuietReplay,
    Search,
    calibrate,
    gaps_s,
    side_by_side,
)
from faultd.core.detection.detector import Detector
from faultd.core.detection.model import DELAYS, REASONS, Direction, Model
from faultd.core.detection.samples import Samples, Verdict
from faultd.core.detection.scoring import DELAY_FLOORS, Learned, Windows, learn
from faultd.core.detection.weighing import INDEPENDENT_AFTER_S
from faultd.errors import InputError

FALSE_ALARMS_PER_DAY = 0.125
REPEAT_WEIGHT = 3.0  # on public traces, anything from 2 to 5 does about as well
RESTLESS_WEIGHT = 0.3
LEAST_SAMPLES = 100  # healthy, and after their probe's first baseline
_LONGEST_FOLLOWED_FAULT = 300  # samples
_MOST_FOLLOWED_FAULTS = 1_000


@dataclass(frozen=True)
class Training:
    model: Model
    learned: tuple[Learned, ...]
    searches: Mapping[str, Search]
    healthy_samples: int
    probe_days: float
    false_alarms: int
    share_in_alarm: float
    fault_delays: Floats  # in samples, for each labelled fault; NaN if it was missed
    warnings: tuple[str, ...]


def step_count(samples: Samples) -> int:
    """How often `train_model` calls `step_done`."""
    return len(DELAYS) + len(samples.metrics) + REPLAYS + 1


def train_model(
    samples: Samples,
    faulty: Mask,
    *,
    false_alarms_per_day: float = FALSE_ALARMS_PER_DAY,
    directions: Mapping[str, Direction | None] | None = None,
    step_done: Callable[[], object] = lambda: None,
) -> Training:
    """Each probe's samples are in time order. `faulty` marks those labelled as faults."""
    if not 1e-6 <= false_alarms_per_day <= 1_000:
        raise InputError("the false alarms a probe and day must be from 0.000001 to 1000")
    order = np.argsort(samples.probe, kind="stable")
    samples, faulty = samples.take(order), faulty[order]
    faulty = faulty | (samples.ok == 0)
    if faulty.all():
        raise InputError("every result is marked as a fault; training needs healthy ones too")

    warnings: list[str] = []
    learned = []
    for name in (*DELAYS, *samples.metrics):
        bad = "high" if name in DELAYS else (directions or {}).get(name)
        if one := _learn_measurement(samples, faulty, name, bad, warnings):
            learned.append(one)
        step_done()
    if not learned:
        raise InputError("; ".join(warnings) or "no result has rtt_ms, jitter_ms or metrics")

    healthy = samples.take(~faulty)
    draft = Model(
        false_alarms_per_day=false_alarms_per_day,
        period_s=_period_s(healthy),
        loss_threshold=1,
        repeat_weight=REPEAT_WEIGHT,
        restless_weight=RESTLESS_WEIGHT,
        tests=tuple(one.test for one in learned),
    )
    replay = QuietReplay(healthy, draft.period_s)
    model, searches = calibrate(draft, replay, step_done)
    alarms, share_in_alarm = replay.alarms(model)
    step_done()
    warnings += _doubts(searches, false_alarms_per_day * replay.probe_days)
    return Training(
        model=_with_jitter_test(model),
        learned=tuple(o._replace(test=t) for o, t in zip(learned, model.tests, strict=True)),
        searches=searches,
        healthy_samples=len(healthy),
        probe_days=replay.probe_days,
        false_alarms=alarms.total(),
        share_in_alarm=share_in_alarm,
        fault_delays=_fault_delays(model, samples, faulty & (samples.ok != 0)),
        warnings=tuple(warnings),
    )


def _learn_measurement(
    samples: Samples, faulty: Mask, name: str, bad: Direction | None, warnings: list[str]
) -> Learned | None:
    values = np.clip(samples.measurement(name), -LARGEST, LARGEST)
    given = ~np.isnan(values)
    if not given.any():
        return None
    if name in REASONS or not 0 < len(name) <= 200:
        warnings.append(f"the metric {name[:40]!r} is left out, as a verdict cannot have that name")
        return None
    windows = Windows(samples.probe[given], values[given], ~faulty[given])
    if (count := int(windows.healthy.sum())) < LEAST_SAMPLES:
        warnings.append(
            f"too little data for {name}: training needs {LEAST_SAMPLES} healthy samples beyond "
            f"each probe's first {FIRST_BASELINE_AFTER}, and there are {count}"
        )
        return None
    try:
        learned = learn(name, windows, bad)
    except ValueError as problem:
        raise InputError(f"{name}: no score could be fitted: {problem}") from problem
    if np.ptp(windows.values[windows.healthy]) == 0:
        warnings.append(f"{name} is constant when healthy, so even a small change will fail")
    if faulty.any() and not learned.used_labels:
        warnings.append(f"the labelled faults do not show in {name}; it learned from made ones")
    return learned


def _period_s(samples: Samples) -> float:
    """The usual time between a probe's samples, outside bursts of confirmation."""
    gaps = gaps_s(samples)
    if not gaps.any():
        raise InputError(
            "a budget for a day needs each result's `time`, and these have none, or all the same "
            "one; give the seconds between a probe's results with --period"
        )
    regular = gaps[gaps >= INDEPENDENT_AFTER_S]
    mostly_bursts = len(regular) < 0.05 * len(gaps)
    return 1.0 if mostly_bursts else max(round(float(np.median(regular)), 3), 1.0)


def _doubts(searches: Mapping[str, Search], expected_alarms: float) -> list[str]:
    doubts = [
        f"{search.unavoidable} of the alarms for {budget} stay at any threshold, and were taken "
        "for real faults; label them for a better model"
        for budget, search in searches.items()
        if search.unavoidable
    ]
    if expected_alarms < 5:
        doubts.append(
            f"the budget allows {expected_alarms:.2g} false alarms in a recording this short, too "
            "few to verify it; the thresholds are at least Wald's, which assume independent samples"
        )
    return doubts


def _with_jitter_test(model: Model) -> Model:
    """Unrecorded jitter borrows the round-trip time's score, and needs twice the evidence."""
    tests = {test.name: test for test in model.tests}
    if "jitter_ms" in tests or "rtt_ms" not in tests:
        return model
    ratio, least = DELAY_FLOORS["jitter_ms"]
    changes = {"name": "jitter_ms", "least_spread_ratio": ratio, "least_spread": least}
    borrowed = tests["rtt_ms"].model_copy(
        update=changes | {"threshold": 2 * tests["rtt_ms"].threshold}
    )
    return model.model_copy(update={"tests": (*model.tests, borrowed)})


def _fault_delays(model: Model, samples: Samples, faulty: Mask) -> Floats:
    """Replay each labelled fault after the healthy samples that preceded it."""
    new_probe = np.diff(samples.probe, prepend=-1) != 0
    onsets = np.flatnonzero(faulty & (new_probe | ~np.roll(faulty, 1)))[:_MOST_FOLLOWED_FAULTS]
    if not len(onsets):
        return np.empty(0)
    breaks = np.append(np.flatnonzero(~faulty | new_probe), len(faulty))
    ends = breaks[np.searchsorted(breaks, onsets, side="right")]
    healthy = np.flatnonzero(~faulty)
    spans = []
    for onset, end in zip(onsets, np.minimum(ends, onsets + _LONGEST_FOLLOWED_FAULT), strict=True):
        before = healthy[: np.searchsorted(healthy, onset)][-WARM_UP:]
        spans.append(
            np.append(before[samples.probe[before] == samples.probe[onset]], range(onset, end))
        )
    verdicts = Detector(len(spans), models=[model]).update(side_by_side(samples, spans)).verdict
    pieces = np.split(verdicts == Verdict.FAILING, np.cumsum([len(span) for span in spans])[:-1])
    during = [piece[faulty[span]] for piece, span in zip(pieces, spans, strict=True)]
    return np.array([failing.argmax() + 1 if failing.any() else np.nan for failing in during])


def evenly_timed(samples: Samples, period_s: float) -> Samples:
    """Each probe's samples `period_s` apart."""
    order = np.argsort(samples.probe, kind="stable")
    time_s = np.empty(len(samples))
    time_s[order] = np.arange(len(samples)) * period_s
    return replace(samples, time_s=time_s)
