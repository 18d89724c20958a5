"""A trained model: for each measurement, a learned score and the threshold that goes with it."""

import json
import math
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal, Self

import numpy as np
import pydantic
from pydantic import BaseModel, ConfigDict, Field, model_validator

from faultd.arrays import Floats
from faultd.core.detection.kernels import Kernels
from faultd.core.detection.sprt import KernelSPRT, Prediction
from faultd.errors import InputError, did_you_mean

VERSION = 2
FEATURE = "asinh_excess"
MAX_MEASUREMENTS = 16  # each costs a probe 500 bytes
# Unclipped, a hundredfold delay would lie where every kernel is zero, and be no evidence.
MOST_EXCESS = 100.0
FEATURE_RANGE = float(np.arcsinh(MOST_EXCESS))
DELAYS = ("rtt_ms", "jitter_ms")  # any other measurement is a key of a result's `metrics`

# A metric gives its name to a verdict, so it cannot have one of these.
REASONS = ("reported", "loss", "limit", "latency", "jitter", "level_change")

Direction = Literal["high", "low", "either"]
_Positive = Annotated[float, Field(gt=0, le=1e15)]
_Number = Annotated[float, Field(ge=-1e6, le=1e6)]


def feature(excess: Floats) -> Floats:
    """What the kernels see of a sample that is `excess` spreads to the bad side of its baseline."""
    return np.arcsinh(np.minimum(np.maximum(excess, 0.0), MOST_EXCESS))


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Score(_Part):
    """s(x) of the kernel program, over one feature."""

    feature: Literal["asinh_excess"] = "asinh_excess"
    centres: Annotated[tuple[_Number, ...], Field(min_length=1, max_length=200)]
    width: Annotated[float, Field(ge=1e-3, le=1e3)]
    weights: tuple[_Number, ...]

    @model_validator(mode="after")
    def _can_decide_both_ways(self) -> Self:
        if len(self.weights) != len(self.centres) + 1:
            raise ValueError("needs one weight for each centre, and a constant")
        lowest, highest = self.table(2)
        if not lowest < 0 < highest:
            raise ValueError("must be negative at the baseline and positive far from it")
        return self

    def sprt(self, threshold: float = math.inf) -> KernelSPRT:
        kernels = Kernels(np.array(self.centres)[:, None], np.array([self.width]))
        unknown = Prediction(math.nan, math.nan, math.nan, math.nan)  # a replay tells, not Wald
        return KernelSPRT(kernels, np.array(self.weights), (0.0, threshold), unknown)

    def table(self, length: int) -> Floats:
        """The score at evenly spaced features. The fit makes it rise; this makes that exact."""
        return np.maximum.accumulate(self.sprt().log_ratio(np.linspace(0, FEATURE_RANGE, length)))


class MeasurementTest(_Part):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    bad: Direction
    # A probe's spread is at least this share of its level, and at least `least_spread`.
    least_spread_ratio: Annotated[float, Field(ge=0, le=100)]
    least_spread: _Positive
    score: Score
    threshold: _Positive


class Model(_Part):
    """Made by `faultd train`. One model serves any number of probes, through their baselines."""

    version: Literal[1, 2] = 2
    description: str = ""
    # The thresholds keep this budget, for a probe that is sampled every `period_s`.
    false_alarms_per_day: _Positive
    period_s: _Positive
    loss_threshold: _Positive
    # For round-trip times, as `dependence` explains. Version 1 was calibrated without them.
    repeat_weight: Annotated[float, Field(ge=1, le=100)] = 1.0
    restless_weight: Annotated[float, Field(ge=0, le=100)] = 0.0
    tests: Annotated[tuple[MeasurementTest, ...], Field(max_length=MAX_MEASUREMENTS)]

    @model_validator(mode="after")
    def _tests_each_measurement_once(self) -> Self:
        if len({test.name for test in self.tests}) < len(self.tests):
            raise ValueError("has two tests of one measurement")
        if taken := set(REASONS).intersection(self.metric_names):
            raise ValueError(f"a metric cannot be called {min(taken)!r}")
        return self

    @property
    def metric_names(self) -> tuple[str, ...]:
        return tuple(test.name for test in self.tests if test.name not in DELAYS)

    def kernel_sprt(self, measurement: str = "rtt_ms") -> KernelSPRT:
        """The test that scores a measurement, whose sample is asinh(spreads from the baseline).

        Its boundaries are 0 and the threshold; the detector starts it again whenever it ends at 0.
        """
        tests = {test.name: test for test in self.tests}
        if measurement not in tests:
            hint = did_you_mean(measurement, tests)
            raise InputError(f"the model has no test of {measurement!r}{hint}")
        return tests[measurement].score.sprt(tests[measurement].threshold)

    def to_json(self) -> str:
        later_keys = {"repeat_weight", "restless_weight"} - self.model_fields_set
        return self.model_dump_json(indent=1, exclude=later_keys) + "\n"


def parse_model(text: str, source: str) -> Model:
    advice = "make one with `faultd train`"
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as problem:
        raise InputError(f"{source}: not a model, as it is not JSON; {advice}") from problem
    if not isinstance(document, dict) or not {"version", "tests"} <= set(document):
        raise InputError(f"{source}: not a model, as it lacks `version` or `tests`; {advice}")
    if isinstance(document["version"], int) and document["version"] > VERSION:
        raise InputError(
            f"{source}: a model of version {document['version']}, and this faultd reads up to "
            f"{VERSION}; upgrade faultd, or train the model again"
        )
    try:
        return Model.model_validate(document)
    except pydantic.ValidationError as problem:
        first = problem.errors()[0]
        words = first["msg"].removeprefix("Value error, ")
        if first["loc"][-1:] == ("feature",):
            words = f"the model is for the feature {first['input']!r}, not {FEATURE!r}"
        place = ".".join(map(str, first["loc"])) or "the model"
        raise InputError(f"{source}: {place}: {words}; train the model again") from problem


@cache
def default_model() -> Model:
    shipped = files("faultd.core.detection") / "default_model.json"
    return parse_model(shipped.read_text(encoding="utf-8"), "the default model")
