"""An incident with what was measured round it. Its fields are stored."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from faultd.core.incidents.incident import Incident
from faultd.core.incidents.record.chart import Chart
from faultd.core.incidents.record.impact import Impact, stops_traffic
from faultd.core.incidents.wording import CRITICAL_LOSS_RATIO, Severity, severity, since_unix_s
from faultd.protocol.events import RouteChange

_CUTS = ("down", "reported")
_MOST_MOVES = 50
_MOVE_LEAD_S = 30.0  # routing can be quicker than the first failing probe


@dataclass(frozen=True)
class Record:
    incident: Incident
    impact: Impact | None = None
    chart: Chart | None = None
    moves: tuple[RouteChange, ...] = ()  # oldest first
    # How far it has been put into messages: the worst gravity, or 0, and the latest event.
    told_gravity: int = 0
    told_unix_s: float = 0.0


def gravity(record: Record) -> int:
    """1 for a warning, 2 if critical, 3 if nothing gets through, and 4 if sites are cut off."""
    if severity(record.incident) == "warning":
        return 1
    return 4 if record.impact and record.impact.cut_off else 2 + stops_traffic(record.incident)


def worst_severity(record: Record) -> Severity:
    """A fault that ebbs before it closes has still been an outage."""
    return "critical" if max(record.told_gravity, gravity(record)) > 1 else "warning"


def steady_severity(record: Record) -> Severity:
    """An estimate of loss wavers about the threshold, so loss that has been critical stays so."""
    is_loss = record.incident.symptom == "loss"
    return worst_severity(record) if is_loss else severity(record.incident)


def spells_of(record: Record) -> list[tuple[bool, float, float]]:
    """Each time for which it was really broken: whether as an outage, its start and its end."""
    fault, is_critical = record.incident, worst_severity(record) == "critical"
    if not fault.spells:  # as stored by an earlier release
        end_s = fault.ended_unix_s or fault.closed_unix_s or math.inf
        return [(is_critical, fault.started_unix_s, end_s)]
    # Slight loss does not become an outage because a cut followed it.
    rates = [event.loss for event in fault.timeline if event.symptom == "loss"]
    rates += [fault.loss] if fault.symptom == "loss" else []
    is_heavy = any(rate is None or rate.ratio >= CRITICAL_LOSS_RATIO for rate in rates)
    was_cut = any(spell.symptom in _CUTS for spell in fault.spells)
    outages = (*_CUTS, *["loss"] * (is_heavy or not was_cut)) if is_critical else ()
    return [
        (spell.symptom in outages, spell.started_unix_s, spell.ended_unix_s or math.inf)
        for spell in fault.spells
    ]


def with_moves(
    record: Record, changes: Iterable[RouteChange], links: Collection[str]
) -> tuple[RouteChange, ...]:
    """Its moves, and those of `changes` that concern its `links`.

    One that no link explains is its own only if it comes with the start or the end of an outage.
    """
    fault = record.incident

    def is_own(change: RouteChange) -> bool:
        if change.link is not None:
            return change.link in links and change.time >= fault.started_unix_s - _MOVE_LEAD_S
        edges = (since_unix_s(fault), fault.ended_unix_s or since_unix_s(fault))
        return stops_traffic(fault) and any(abs(change.time - s) <= _MOVE_LEAD_S for s in edges)

    own = filter(is_own, changes)
    by_key = {(move.time, move.type, move.link): move for move in (*record.moves, *own)}
    moves = sorted(by_key.values(), key=lambda move: move.time)
    if len(moves) > _MOST_MOVES:  # how it began and how it ended matter most
        del moves[_MOST_MOVES // 2 : -_MOST_MOVES // 2]
    return tuple(moves)
