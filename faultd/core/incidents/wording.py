"""A fault in words. The page, the terminal, messages and reports all take theirs from here."""

from dataclasses import replace
from itertools import takewhile
from typing import Literal

from faultd.core.incidents.incident import Incident
from faultd.protocol.devices import Quote
from faultd.protocol.events import Event, LossRate

Severity = Literal["critical", "warning"]

CRITICAL_LOSS_RATIO = 0.01  # the alert rules have the same
_MEMBERS_NAMED = 3
_STATES = {
    "down": "is down",
    "latency": "is slow",
    "jitter": "has unsteady delay",
    "limit": "is over its delay limit",
    "reported": "is failing",
}
_PAST = {"is": "was", "has": "had", "drops": "dropped"}
_UNITS_S = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


def sentence(fault: Incident) -> str:
    """Such as `Link ams--fra is down.` An id keeps its letter case, even at the start."""
    text = clause(fault)
    starts_with_id = fault.kind == "component" and not fault.alternatives
    return f"{text if starts_with_id else text[0].upper() + text[1:]}."


def clause(fault: Incident) -> str:
    """Such as `link ams--fra is losing 0.5% of packets from ams to fra`."""
    return f"{subject(fault)} {predicate(fault)}"


def past_clause(fault: Incident) -> str:
    """Such as `link ams--fra was down`."""
    verb, _, rest = predicate(fault).partition(" ")
    return f"{subject(fault)} {_PAST[verb]} {rest}"


def clause_at(fault: Incident, event: Event) -> str:
    """What was known at one event of its timeline."""
    then = replace(
        fault,
        component=event.component,
        kind=fault.kind if event.component == fault.component else "component",
        alternatives=event.alternatives,
        symptom=event.symptom,
        flapping=bool(event.flapping),
        shut=bool(event.shut),
        loss=event.loss,
        direction=event.direction,
        probe_class=event.probe_class,
        largest_packet_bytes=event.largest_packet_bytes,
        failing_probes=0,
    )
    return clause(then)


def subject(fault: Incident) -> str:
    """The evidence cannot tell a group's members apart, so none of them is singled out."""
    members = sorted((fault.component, *fault.alternatives))
    if len(members) == 2:
        return f"either {members[0]} or {members[1]}"
    if len(members) > _MEMBERS_NAMED:
        return f"one of {members[0]}, {members[1]} and {len(members) - 2:,} others"
    if len(members) > 2:
        return f"one of {', '.join(members[:-1])} and {members[-1]}"
    name = fault.component.removeprefix("agent:") if fault.kind == "agent" else fault.component
    return name if fault.kind == "component" else f"{fault.kind.replace('_', ' ')} {name}"


def predicate(fault: Incident) -> str:
    """The symptom with its rate, the traffic that it touches, its direction, and flapping."""
    if fault.shut:
        return "is shut on purpose" + ", with probes failing" * (fault.failing_probes > 0)
    traffic = "packets"
    if fault.largest_packet_bytes is not None:
        traffic = f"packets over {fault.largest_packet_bytes:,} bytes"
    elif fault.probe_class is not None:
        traffic = f"the packets of {fault.probe_class} probes"
    is_total = fault.symptom == "down" or (fault.loss is not None and fault.loss.ratio > 0.99)
    if is_total and (traffic != "packets" or fault.symptom == "loss"):
        words = f"drops {'all ' * (traffic == 'packets')}{traffic}"
    elif fault.symptom == "loss":
        words = f"is losing {f'{percent(fault.loss.ratio)} of ' if fault.loss else ''}{traffic}"
    else:
        words = _STATES.get(fault.symptom, f"has abnormal {fault.symptom}")
        words += f" for {fault.probe_class} probes" if fault.probe_class else ""
    if fault.direction is not None:
        words += f" from {fault.direction.source} to {fault.direction.target}"
    if fault.flapping:
        return "is flapping" if words == _STATES["down"] else f"{words}, on and off"
    return words


def is_direction_unknown(fault: Incident) -> bool:
    """Of a link's loss. A ping cannot say on which leg it was lost."""
    is_told = fault.direction is not None or fault.both_ways
    return fault.kind == "link" and fault.symptom == "loss" and not is_told


def severity(fault: Incident) -> Severity:
    """What loses traffic is critical, unless it loses under 1%."""
    if fault.shut:
        return "critical" if fault.failing_probes else "warning"
    is_slight = fault.loss is not None and fault.loss.ratio < CRITICAL_LOSS_RATIO
    if fault.symptom == "loss" and is_slight:
        return "warning"
    return "critical" if fault.symptom in ("down", "loss", "reported") else "warning"


def quotation(report: Quote) -> str:
    """Such as `ams reports et-1 down: "link failure"`."""
    what = report.port or (f"its neighbour {report.neighbor}" if report.neighbor else "it")
    state = "up" if report.up else "shut on purpose" if report.admin else "down"
    detail = f': "{report.detail}"' if report.detail else ""
    return f"{report.node or report.source} reports {what} {state}{detail}"


def loss_with_interval(loss: LossRate) -> str:
    """Such as `0.5% (0.31% to 0.8%)`."""
    return f"{percent(loss.ratio)} ({percent(loss.lowest)} to {percent(loss.highest)})"


def percent(ratio: float) -> str:
    """Two digits, so that slight loss is not 0%. Only all is 100%."""
    if 0.995 <= ratio < 1:
        return ">99%"
    return f"{float(f'{100 * ratio:.2g}'):g}%"


def probability(value: float) -> str:
    """Never rounds to certainty."""
    if value > 0.99:
        return ">99%"
    return "<1%" if value < 0.01 else f"{value:.0%}"


def duration(seconds: float) -> str:
    """The two largest units, such as `1 h 41 min`."""
    left = max(0, round(seconds))
    first = next((n for n, (_, unit_s) in enumerate(_UNITS_S) if left >= unit_s), len(_UNITS_S))
    parts = []
    for name, unit_s in _UNITS_S[first : first + 2]:
        count, left = divmod(left, unit_s)
        parts += [f"{count} {name}"] if count else []
    return " ".join(parts) or "0 s"


def lasted_s(fault: Incident, now_unix_s: float) -> float:
    """From its first bad sample to its end, without the wait before it is closed."""
    return (fault.ended_unix_s or fault.closed_unix_s or now_unix_s) - fault.started_unix_s


def broken_s(fault: Incident, now_unix_s: float) -> float:
    """How long it lasted, without its lulls or a maintenance window in its midst."""
    if not fault.spells:
        return lasted_s(fault, now_unix_s)
    return sum((each.ended_unix_s or now_unix_s) - each.started_unix_s for each in fault.spells)


def since_unix_s(fault: Incident) -> float:
    """When it began to have its present symptom, such as the cut that followed some loss."""
    alike = list(takewhile(lambda spell: spell.symptom == fault.symptom, reversed(fault.spells)))
    return alike[-1].started_unix_s if alike else fault.started_unix_s


def is_of_level(fault: Incident) -> bool:
    """Whether it is a delay or a metric off its baseline, which an operator can accept.

    One that is over its limit would be so again at once.
    """
    return fault.symptom not in ("down", "loss", "reported", "limit")
