"""A confirmed case in an incident's terms: its rate, direction and class."""

import numpy as np

from faultd.core.loss.case import Case
from faultd.core.loss.inference.direction import directed
from faultd.core.loss.inference.posterior import Cause, Rate
from faultd.core.loss.losses import Loss
from faultd.core.loss.watch import LossWatch
from faultd.core.routing.assignment import Assignment
from faultd.core.routing.ways import BACK, OUT
from faultd.protocol.events import Direction, LossRate
from faultd.topology.paths import SURE_SHARE

_SURE, _DISPROVED = 0.95, 0.05  # the chance of a direction, to tell it and to take that back
_MOST_ROWS, _MOST_SHOWN = 200, 20


def describe(case: Case, watch: LossWatch, assignment: Assignment, before: Loss | None) -> Loss:
    cause, counts = case.cause, case.cause.counts
    told = before.direction if before and before.component == cause.component else None
    rate, direction, both_ways = _directed(cause, assignment, told)
    losing = np.flatnonzero((counts.lost > 0) & np.isin(counts.probe, case.witnesses))
    rows = losing[np.argsort(-counts.lost[losing], kind="stable")]
    rows = rows[np.sort(np.unique(counts.probe[rows], return_index=True)[1])]
    probes, names = counts.probe[rows], assignment.topology.probes
    touched = cause.touched[watch.paths.shares_of(cause.component)[counts.probe] >= SURE_SHARE]
    return Loss(
        component=cause.component,
        members=cause.members,
        probability=cause.probability,
        rate=LossRate(*(float(f"{share:.3g}") for share in rate)),
        direction=direction,
        probe_class=watch.model.scopes[cause.scope].name or None,
        witnesses=probes if len(counts) else case.witnesses,
        started_s=before.started_s if before else watch.first_loss_s(case),
        seen_s=case.trial.seen_s,
        found_s=case.found_s,
        both_ways=both_ways,
        spares_many=bool(2 * (touched < 1 - _SURE).sum() > (touched > _SURE).sum()),
        calm_s=case.trial.least_calm_s if case.bursts else 0.0,
        losing=tuple(
            (names[counts.probe[row]].id, round(counts.lost[row]), round(counts.sent[row]))
            for row in rows[:_MOST_SHOWN]
        ),
    )


def _directed(
    cause: Cause, assignment: Assignment, told: Direction | None
) -> tuple[Rate, Direction | None, bool]:
    links, counts = assignment.graph.topology.links, cause.counts
    if not 0 <= (link := cause.component - assignment.graph.node_count) < len(links):
        return cause.rate, None, False
    known = assignment.is_routed[counts.probe]
    known &= counts.path == assignment.paths.of_probe[counts.probe]
    crossings, rows = np.zeros((len(counts), 2, 2)), np.flatnonzero(known)
    for row in rows[np.argsort(-counts.sent[rows], kind="stable")[:_MOST_ROWS]]:
        for leg in (OUT, BACK):
            shares = dict(assignment.way(int(counts.probe[row]), leg))
            crossings[row, leg] = shares.get(2 * link, 0), shares.get(2 * link + 1, 0)
    rate, chances = directed(cause, crossings)
    first, second = links[link].ends
    for way, chance in zip(
        (Direction(first, second), Direction(second, first)), chances, strict=True
    ):
        if chance >= (_DISPROVED if way == told else _SURE):
            return rate, way, False
    return rate, None, bool(crossings.any() and 0 < chances.sum() <= _DISPROVED)
