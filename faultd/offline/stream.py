"""The detector for Python programs: probes by id, and results as agents would send them."""

import math
import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from faultd.core.detection import detector
from faultd.core.detection.model import Model, default_model
from faultd.core.detection.samples import Verdict, new_verdicts
from faultd.core.detection.states import ADOPT_LEVEL_AFTER_S
from faultd.core.ingest.columns import to_samples
from faultd.errors import InputError, did_you_mean
from faultd.protocol.results import Result, read_result

_FIRST_CAPACITY = 16
_KEYS = frozenset(Result.__struct_fields__)


class VerdictChange(NamedTuple):
    probe: str
    time: float  # the sample's, in Unix seconds
    verdict: Literal["failing", "healthy"]
    reason: str  # for a recovery, the reason that ended, or `level_change`


class ProbeStatus(NamedTuple):
    verdict: Literal["failing", "healthy", "unknown"]
    reason: str | None  # while it is failing
    baseline_ms: float | None
    statistic: float  # climbs from 0 to 1 as it fails, and falls back as it recovers


class Detector:
    """Decides for each probe whether it is failing. Probes need no declaring.

    `max_rtt_ms` is an absolute limit: one for every probe, or one for each probe id.
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        max_rtt_ms: float | Mapping[str, float] | None = None,
        adopt_level_after_s: float = ADOPT_LEVEL_AFTER_S,
    ) -> None:
        self._limits = dict(max_rtt_ms) if isinstance(max_rtt_ms, Mapping) else {}
        self._limit = None if isinstance(max_rtt_ms, Mapping) else max_rtt_ms
        given = [adopt_level_after_s, self._limit, *self._limits.values()]
        if not all(number is None or number > 0 for number in given):
            raise InputError("max_rtt_ms and adopt_level_after_s must be above zero")
        if not isinstance(model, Model | None):
            raise InputError("model should come from faultd.load_model(path)")
        self._model, self._adopt_level_after_s = model or default_model(), adopt_level_after_s
        self._ids: list[str] = []
        self._numbers: dict[str, int] = {}
        self._latest: dict[int, tuple[float, Result]] = {}
        self._failing: set[int] = set()
        self._core = self._new_core(_FIRST_CAPACITY)

    def observe(self, probe: str, **result: Any) -> VerdictChange | None:
        """Take one result, as in `observe("a", sent=5, received=5, rtt_ms=7.9)`."""
        for key in result.keys() - _KEYS:
            raise InputError(f"a result has no key {key!r}{did_you_mean(key, _KEYS)}")
        changes = self.observe_many([{"probe": probe, **result}])
        return changes[-1] if changes else None

    def observe_many(self, results: Iterable[Mapping[str, Any]]) -> list[VerdictChange]:
        """Take results with the keys of a result message. A batch is far faster than its parts.

        Results without a `time` are taken now. A repeat of a probe's latest result, or one older
        than that, is ignored. If any result is invalid, none is taken.
        """
        now_s = time.time()
        valid = [_validated(result, position) for position, result in enumerate(results)]
        timed = [(now_s if r.time is None else r.time, r) for r in valid if r.error is None]
        timed.sort(key=lambda pair: pair[0])
        fresh = [(time_s, result) for time_s, result in timed if self._admit(time_s, result)]
        probes = np.array([self._numbers[result.probe] for _, result in fresh], np.intp)
        times_s = np.array([time_s for time_s, _ in fresh])
        samples = to_samples([r for _, r in fresh], probes, times_s, self._core.metric_names)
        return [
            VerdictChange(
                self._ids[change.probe],
                change.time_s,
                "failing" if change.verdict == Verdict.FAILING else "healthy",
                change.reason,
            )
            for change in new_verdicts(self._core.update(samples).changes, self._failing)
        ]

    def status(self, probe: str) -> ProbeStatus:
        if (number := self._numbers.get(probe)) is None:
            return ProbeStatus("unknown", None, None, 0.0)
        core = self._core
        core.catch_up()
        level_ms = float(core.baselines.level[number, 0])
        return ProbeStatus(
            ("unknown", "healthy", "failing")[core.verdict[number]],
            core.reasons[core.reason[number]] or None,
            None if math.isnan(level_ms) else level_ms,
            float(core.statistic[number]),
        )

    def _admit(self, time_s: float, result: Result) -> bool:
        number = self._number(result.probe)
        if result.time is not None and number in self._latest:
            latest_s, latest = self._latest[number]
            if result == latest or (time_s < latest_s and latest.time is not None):
                return False
        self._latest[number] = time_s, result
        return True

    def _number(self, probe: str) -> int:
        if probe not in self._numbers:
            if (count := len(self._ids)) == len(self._core.verdict):
                smaller, self._core = self._core, self._new_core(2 * count)
                self._core.take_over(smaller, np.arange(count), np.arange(count))
            self._max_rtt_ms[count] = self._limits.get(probe, self._limit)
            self._numbers[probe] = count
            self._ids.append(probe)
        return self._numbers[probe]

    def _new_core(self, capacity: int) -> detector.Detector:
        self._max_rtt_ms = np.full(capacity, np.nan)
        self._max_rtt_ms[: len(self._ids)] = [self._limits.get(p, self._limit) for p in self._ids]
        return detector.Detector(
            capacity,
            models=[self._model],
            max_rtt_ms=self._max_rtt_ms,
            adopt_level_after_s=self._adopt_level_after_s,
        )


def _validated(result: Mapping[str, Any], position: int) -> Result:
    if not isinstance(result, Mapping):
        raise InputError(f"result {position + 1} should be a mapping, such as a dict")
    try:
        return read_result(dict(result))
    except ValueError as problem:
        raise InputError(f"result {position + 1}: {problem}") from problem
