"""The few things that the API asks of the engine itself, because no snapshot can hold them all."""

from typing import NamedTuple

from faultd.core.detection.recent import RecentSample
from faultd.core.engine.reading import ReadableEngine
from faultd.core.routing.findings import TakenPath


class ProbePast(NamedTuple):
    samples: list[RecentSample]
    paths: list[TakenPath]  # the present one first


def probe_past(engine: ReadableEngine, probe: int) -> ProbePast:
    return ProbePast(engine.recent_samples(probe), engine.taken_paths(probe))


def settling_probe(engine: ReadableEngine, component: int) -> int | None:
    return engine.explain(component).settling_probe
