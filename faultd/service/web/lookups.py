"""The few things that the API asks of the monitor itself, because no snapshot can hold them all."""

from typing import NamedTuple

from faultd.core.detection.detector import RecentSample
from faultd.core.engine.reading import ReadableEngine
from faultd.core.routing.findings import TakenPath


class ProbePast(NamedTuple):
    samples: list[RecentSample]
    paths: list[TakenPath]  # the present one first


def probe_past(monitor: ReadableEngine, probe: int) -> ProbePast:
    return ProbePast(monitor.recent_samples(probe), monitor.taken_paths(probe))


def settling_probe(monitor: ReadableEngine, component: int) -> int | None:
    return monitor.explain(component).settling_probe
