"""Each component's outages and availability over a period, as docs/on-call.md defines them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Literal, NamedTuple

Interval = tuple[float, float]
# `watching` and `blind` are of the whole daemon, and name no component.
SpanKind = Literal["watching", "blind", "unseen", "planned"]


class Span(NamedTuple):
    kind: SpanKind
    component: str
    start: float
    end: float


class Episode(NamedTuple):
    """One spell of an incident, with all that a period's report needs of it."""

    component: str
    kind: str
    is_outage: bool
    start: float
    end: float


class Availability(NamedTuple):
    component: str
    kind: str
    outages: int
    outage_s: float
    longest_outage_s: float
    degraded_s: float
    planned_s: float
    unwatched_s: float
    availability: float | None


@dataclass(frozen=True)
class PeriodReport:
    start: float  # the period is cut to the time that the history covers
    end: float
    history_begins: float
    unwatched_s: float
    incidents: int
    components: list[Availability]  # worst first


def report_period(
    wanted: Interval,
    covered: Interval,
    kinds: Mapping[str, str],
    episodes: Sequence[Episode],
    spans: Iterable[Span],
) -> PeriodReport:
    """`kinds` has the topology's components. Those that have left it come from `episodes`."""
    start = max(wanted[0], covered[0])
    period = (start, max(start, min(wanted[1], covered[1])))
    times: dict[tuple[str, str], list[Interval]] = defaultdict(list)
    for kind, component, began, ended in spans:
        times[kind, component].append((began, ended))
    every_kind = dict(kinds)
    for component, component_kind, is_outage, began, ended in episodes:
        times["outage" if is_outage else "degraded", component].append((began, ended))
        every_kind.setdefault(component, component_kind)
    counted = _Times(period, times)
    rows = [counted.availability(component, kind) for component, kind in every_kind.items()]
    rows.sort(key=lambda row: (-row.outage_s, -row.degraded_s, -row.planned_s, row.component))
    return PeriodReport(*period, covered[0], _rounded(counted.dark_s), len(episodes), rows)


class _Times:
    def __init__(self, period: Interval, times: Mapping[tuple[str, str], list[Interval]]) -> None:
        self._period, self._times = period, times
        self._away = _without([period], self._of("watching", ""))
        self._dark = _merged(self._away + self._of("blind", ""), period)
        self.dark_s = _length(self._dark)

    def availability(self, component: str, kind: str) -> Availability:
        planned, whole_outages = self._of("planned", component), self._of("outage", component)
        outages = [_length(self._counted([each], planned)) for each in whole_outages]
        slight = _without(self._of("degraded", component), whole_outages)
        faulty = self._counted(sorted(whole_outages + slight), planned)
        # Counted from the component's few intervals, as the daemon's may be many.
        known = sorted(planned + faulty)
        unseen = _without(_without(self._of("unseen", component), self._dark), known)
        known_in_dark_s = _length(known) - _length(_without(known, self._dark))
        unwatched_s = self.dark_s - known_in_dark_s + _length(unseen)
        outage_s, planned_s = sum(outages), _length(planned)
        watched_s = self._period[1] - self._period[0] - planned_s - unwatched_s
        return Availability(
            component,
            kind,
            outages=len(outages) - outages.count(0),
            outage_s=_rounded(outage_s),
            longest_outage_s=_rounded(max(outages, default=0)),
            degraded_s=_rounded(_length(faulty) - outage_s),
            planned_s=_rounded(planned_s),
            unwatched_s=_rounded(unwatched_s),
            availability=round(max(1 - outage_s / watched_s, 0), 9) if watched_s > 0.001 else None,
        )

    def _of(self, kind: str, component: str) -> list[Interval]:
        found = self._times.get((kind, component))
        return _merged(found, self._period) if found else []

    def _counted(self, intervals: list[Interval], planned: list[Interval]) -> list[Interval]:
        return _without(_without(intervals, planned), self._away)


def _rounded(seconds: float) -> float:
    return round(seconds, 3) if seconds > 0 else 0.0


def _length(intervals: list[Interval]) -> float:
    return sum([end - start for start, end in intervals])


def _merged(intervals: list[Interval], period: Interval) -> list[Interval]:
    """In order, apart from each other, and cut to the period."""
    merged: list[Interval] = []
    first, last = period
    for start, end in sorted(intervals):
        if end <= first or start >= last:
            continue
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(min(end, last), merged[-1][1]))
        else:
            merged.append((max(start, first), min(end, last)))
    return merged


_END = itemgetter(1)


def _without(intervals: list[Interval], holes: list[Interval]) -> list[Interval]:
    """Both are in order, and have no overlaps within them."""
    if not holes:
        return intervals
    left = []
    for start, end in intervals:
        hole = bisect_right(holes, start, key=_END)
        while hole < len(holes) and holes[hole][0] < end:
            if holes[hole][0] > start:
                left.append((start, holes[hole][0]))
            start, hole = holes[hole][1], hole + 1
        if start < end:
            left.append((start, end))
    return left
