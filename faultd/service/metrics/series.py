"""A snapshot as Prometheus series."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, get_args, get_type_hints

import numpy as np
from prometheus_client import Metric as Family
from prometheus_client import generate_latest

from faultd.arrays import Indices
from faultd.core.detection.samples import Verdict
from faultd.core.engine.sight import links_in_doubt, sight
from faultd.core.engine.snapshot import ProbeColumns, Snapshot
from faultd.core.probing.scheduler import Purpose
from faultd.core.routing.findings import Difference
from faultd.service.metrics import table
from faultd.service.metrics.table import Sample
from faultd.service.notify.messages import is_held

MAX_ALTERNATIVES = 50  # a fault; with few probes answering, a group can hold thousands
_MEASUREMENTS_A_PROBE = 4
_DIFFERENCE_KINDS = get_args(get_type_hints(Difference)["kind"])


class _Collected(NamedTuple):
    families: list[Family]

    def collect(self) -> list[Family]:
        return self.families


def render_metrics(snapshot: Snapshot, max_probe_series: int) -> bytes:
    parts = [
        *_faults(snapshot),
        *_suspects(snapshot),
        *_routing(snapshot),
        *_sight(snapshot),
        *_probes(snapshot, max_probe_series),
        *_totals(snapshot),
    ]
    return generate_latest(_Collected(parts))


def _faults(snapshot: Snapshot) -> Iterator[Family]:
    faults = snapshot.faults
    named = [({"component": fault.component}, fault) for fault in faults]
    yield table.FAULT.of(({"component": f.component, "kind": f.kind}, 1) for f in faults)
    yield table.FAULT_ALTERNATIVE.of(
        ({"component": fault.component, "alternative": alternative}, 1)
        for fault in faults
        for alternative in fault.alternatives[:MAX_ALTERNATIVES]
    )
    yield table.FAULT_SYMPTOM.of(
        ({"component": fault.component, "symptom": fault.symptom}, 1) for fault in faults
    )
    yield table.FAULT_PROBABILITY.of((labels, fault.probability) for labels, fault in named)
    yield table.FAULT_START.of((labels, fault.started_unix_s) for labels, fault in named)
    yield table.FAULT_PROBES.of((labels, fault.failing_probes) for labels, fault in named)
    yield table.FAULT_FLAPPING.of((labels, fault.flapping) for labels, fault in named)
    yield table.FAULT_HELD.of((labels, is_held(f, snapshot.unix_s)) for labels, f in named)
    yield table.FAULT_SHUT.of((labels, fault.shut) for labels, fault in named)
    yield table.FAULT_LOSS.of((labels, f.loss.ratio) for labels, f in named if f.loss)
    yield table.FAULT_DIRECTION.of(
        ({"component": f.component, "source": way.source, "target": way.target}, 1)
        for f in faults
        if (way := f.direction)
    )
    yield table.FAULT_CLASS.of(
        ({"component": f.component, "probes": f.probe_class}, 1) for f in faults if f.probe_class
    )
    yield table.FAULT_LARGEST_PACKET.of(
        (labels, f.largest_packet_bytes) for labels, f in named if f.largest_packet_bytes
    )


def _suspects(snapshot: Snapshot) -> Iterator[Family]:
    named = [({"component": s.component, "kind": s.kind}, s) for s in snapshot.suspects]
    yield table.SUSPECT_PROBABILITY.of((labels, s.probability) for labels, s in named)
    yield table.SUSPECT_RANK.of((labels, s.rank) for labels, s in named)

    # The alert joins on this series, so a fault has one even if it has no labels.
    topology = snapshot.topology
    shown = [fault.component for fault in snapshot.faults] + [s.component for _, s in named]
    shown += [bypassed.link for bypassed in snapshot.routing.bypassed]
    samples = []
    for component in dict.fromkeys(shown):
        index = topology.component_index.get(component)
        labels = {} if index is None else users_labels(topology.components[index].labels)
        samples.append((dict(component=component, **labels), 1))
    yield table.COMPONENT.of(samples)


def _routing(snapshot: Snapshot) -> Iterator[Family]:
    routing = snapshot.routing
    yield table.BYPASSED.of(_ones("component", (link.link for link in routing.bypassed)))
    yield table.BYPASSED_UNKNOWN.of(_ones("component", links_in_doubt(snapshot)))
    yield table.UNLISTED.of(_ones("component", routing.unlisted))
    yield table.UNWATCHED.of([({}, len(routing.unwatched))])
    yield table.PING_BUDGET.of(({"component": r.router}, r.pings_per_s) for r in snapshot.rationing)
    yield table.CANNOT_TRACE.of(_ones("agent", routing.cannot_trace))
    yield table.DEVICE_REPORTS.of(
        ({"outcome": outcome}, count) for outcome, count in snapshot.devices.totals.items()
    )
    yield table.DIFFERENCES.of(
        ({"kind": kind}, sum(found.kind == kind for found in routing.differences))
        for kind in _DIFFERENCE_KINDS
    )


def _sight(snapshot: Snapshot) -> Iterator[Family]:
    seen = sight(snapshot)
    yield table.SEEN.of([({}, seen.ratio)])
    yield table.UNSEEN.of([({}, len(seen.unseen))])
    yield table.PROBES_ERRORED.of([({}, seen.errored_probes)])
    yield table.AGENT_ERRORING.of(_ones("agent", seen.agents_erroring))
    yield table.AGENT_PLANNED_WORK.of(_ones("agent", seen.agents_in_planned_work))


def _ones(label: str, values: Iterable[str]) -> Iterator[Sample]:
    return (({label: value}, 1) for value in values)


def _within_cap(columns: ProbeColumns, max_series: int) -> tuple[Indices, int]:
    """The probes whose verdicts are shown, and how many of the first also show measurements.

    The verdicts of failing probes come before all else. The rest follow the topology's order,
    so that the same series appear from one scrape to the next.
    """
    failing = np.flatnonzero(columns.verdict == Verdict.FAILING)[:max_series]
    room = max_series - len(failing)
    measured = min(len(failing), room // _MEASUREMENTS_A_PROBE)
    room -= measured * _MEASUREMENTS_A_PROBE
    healthy = np.flatnonzero(columns.verdict == Verdict.HEALTHY)
    healthy = healthy[: room // (_MEASUREMENTS_A_PROBE + 1)]
    return np.concatenate([failing, healthy]), measured + len(healthy)


def _probes(snapshot: Snapshot, max_series: int) -> Iterator[Family]:
    columns, probes = snapshot.probes, snapshot.topology.probes
    shown, measured_count = _within_cap(columns, max_series)
    labels = [{"probe": probes[i].id, "agent": probes[i].agent or ""} for i in shown.tolist()]
    failing = columns.verdict[shown] == Verdict.FAILING
    yield table.PROBE_FAILING.of(zip(labels, failing.tolist(), strict=True))

    measured = shown[:measured_count]
    for metric, values in (
        (table.PROBE_RTT, columns.rtt_ms[measured] / 1000),
        (table.PROBE_BASELINE, columns.baseline_ms[measured] / 1000),
        (table.PROBE_LOSS, columns.loss_ratio[measured]),
        (table.PROBE_STATISTIC, columns.statistic[measured]),
    ):
        known = np.flatnonzero(np.isfinite(values))
        known_labels = [labels[position] for position in known.tolist()]
        yield metric.of(zip(known_labels, values[known].round(7).tolist(), strict=True))

    decided = int(np.count_nonzero(columns.verdict))
    yield table.PROBES_OMITTED.of([({}, decided - len(shown))])


def _totals(snapshot: Snapshot) -> Iterator[Family]:
    columns = snapshot.probes
    yield table.PROBES.of(
        ({"verdict": verdict.name.lower()}, int((columns.verdict == verdict.value).sum()))
        for verdict in Verdict
    )
    yield table.AGENT_UP.of(
        ({"agent": agent.id}, agent.up) for agent in snapshot.agents if agent.up is not None
    )
    yield table.LOSS_TIME_TO_NAME.of(
        ({"loss": f"{each.loss_ratio:g}", "links": links}, seconds)
        for each in snapshot.sensitivity.times
        for links, seconds in (("typical", each.typical_s), ("slow", each.slow_s))
    )
    yield table.REQUESTS.of(
        ({"purpose": purpose}, snapshot.requests_total.get(purpose, 0))
        for purpose in get_args(Purpose)
    )
    for metric, value in (
        (table.PROBES_UNEXPLAINED, np.count_nonzero(columns.unexplained)),
        (table.PROBES_LYING, np.count_nonzero(columns.lying)),
        (table.PLANNED_WORK, np.count_nonzero(snapshot.planned_work)),
        (table.CONNECTED, snapshot.connected),
        (table.LEADER, snapshot.leading),
        (table.RESULTS, snapshot.results_total),
    ):
        yield metric.of([({}, int(value))])


def users_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """`{"onCall": x}` as `{"label_on_call": x}`. Keys that come out alike are numbered."""
    named: dict[str, str] = {}
    # A key that is valid as it stands keeps its name, whatever other keys there are.
    for key in sorted(labels, key=lambda key: (_snake_case(key) != key, key)):
        name = stem = "label_" + _snake_case(key)
        number = 1
        while name in named:
            number += 1
            name = f"{stem}_{number}"
        named[name] = labels[key]
    return named


def _snake_case(key: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]|(?<=[a-z0-9])(?=[A-Z])", "_", key).lower()
