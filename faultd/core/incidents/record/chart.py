"""Loss and delay over the course of an incident, pooled over a few of the probes that it hit.

A chart has a bounded size. When it is full, its step doubles and neighbouring points merge.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from faultd.core.detection.recent import RecentSample

MOST_POINTS = 120
_LEAD_S = 60.0  # shown before the first bad sample
_SAME_TIME_S = 0.01  # the times of recent samples are rounded


class Point(NamedTuple):
    """Sums over one step, so that points can merge."""

    unix_s: float  # of the step's start
    losses: int
    loss_sum: float
    delays: int
    excess_sum_ms: float  # over each probe's own normal, as their paths differ in length


class Plotted(NamedTuple):
    time: float
    loss: float | None
    rtt_ms: float | None


@dataclass(frozen=True)
class Charted:
    probe: str
    normal_ms: float | None
    read_until_unix_s: float


@dataclass(frozen=True)
class Chart:
    probes: tuple[Charted, ...]
    normal_loss: float
    step_s: float = 1.0
    points: tuple[Point, ...] = ()

    @property
    def normal_ms(self) -> float | None:
        known = [each.normal_ms for each in self.probes if each.normal_ms is not None]
        return sum(known) / len(known) if known else None

    def plotted(self) -> list[Plotted]:
        normal_ms = self.normal_ms or 0.0
        return [
            Plotted(
                p.unix_s,
                round(p.loss_sum / p.losses, 6) if p.losses else None,
                round(max(normal_ms + p.excess_sum_ms / p.delays, 0), 3) if p.delays else None,
            )
            for p in self.points
        ]


def begin_chart(normals_ms: Mapping[str, float], normal_loss: float, started_s: float) -> Chart:
    """`normals_ms` has the probes to follow, each with its usual round trip or NaN."""
    probes = (
        Charted(probe, None if math.isnan(normal_ms) else round(normal_ms, 3), started_s - _LEAD_S)
        for probe, normal_ms in normals_ms.items()
    )
    return Chart(tuple(probes), normal_loss)


def extended(chart: Chart, recent: Mapping[str, Sequence[RecentSample]]) -> Chart:
    """With those of each probe's recent samples that it has not had before."""
    news: list[Point] = []
    probes = []
    for each in chart.probes:
        since_s = each.read_until_unix_s + _SAME_TIME_S
        samples = [sample for sample in recent.get(each.probe, ()) if sample.time_s > since_s]
        news += (_point(sample, each.normal_ms) for sample in samples)
        probes.append(replace(each, read_until_unix_s=samples[-1].time_s) if samples else each)
    if not news:
        return chart
    step_s = chart.step_s
    while len(points := _pooled((*chart.points, *news), step_s)) > MOST_POINTS:
        step_s *= 2
    return replace(chart, probes=tuple(probes), step_s=step_s, points=points)


def coarsened(chart: Chart, most_points: int) -> Chart:
    while len(chart.points) > most_points:
        step_s = 2 * chart.step_s
        chart = replace(chart, step_s=step_s, points=_pooled(chart.points, step_s))
    return chart


def _point(sample: RecentSample, normal_ms: float | None) -> Point:
    excess_ms = math.nan if normal_ms is None else sample.rtt_ms - normal_ms
    loss = (0, 0.0) if math.isnan(sample.loss_ratio) else (1, float(sample.loss_ratio))
    delay = (0, 0.0) if math.isnan(excess_ms) else (1, float(excess_ms))
    return Point(float(sample.time_s), *loss, *delay)


def _pooled(points: Iterable[Point], step_s: float) -> tuple[Point, ...]:
    steps: dict[float, Point] = {}
    for point in points:
        start_s = point.unix_s // step_s * step_s
        so_far = steps.get(start_s) or Point(start_s, 0, 0.0, 0, 0.0)
        steps[start_s] = Point(
            start_s,
            so_far.losses + point.losses,
            round(so_far.loss_sum + point.loss_sum, 6),
            so_far.delays + point.delays,
            round(so_far.excess_sum_ms + point.excess_sum_ms, 3),
        )
    return tuple(sorted(steps.values()))
