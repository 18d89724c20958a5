"""One probe with its samples, and lists of probes."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.detection.detector import RecentSample
from faultd.detection.samples import Verdict
from faultd.monitor.snapshot import Snapshot
from faultd.service.web.replies import Json, listed
from faultd.topology.model import Topology

Only = Literal["failing", "healthy", "unknown", "unexplained", "lying"]


def probe_ids(topology: Topology, probes: Indices) -> list[str]:
    return [topology.probes[probe].id for probe in listed(probes)]


def probe_answer(snapshot: Snapshot, probe: int, samples: Sequence[RecentSample]) -> Json:
    # A probe's target and params can hold a token, so neither is ever served.
    return _probe(snapshot, probe) | {
        "samples": [
            {
                "time": _number(sample.time_s),
                "rtt_ms": _number(sample.rtt_ms),
                "loss": _number(sample.loss_ratio),
                "statistic": _number(sample.statistic),
                "verdict": Verdict(sample.verdict).name.lower(),
            }
            for sample in samples
        ]
    }


def probes_answer(
    snapshot: Snapshot,
    *,
    only: Only | None,
    agent: str | None,
    component: int | None,
    search: str,
    page: slice,
) -> Json:
    """Failing probes first, then healthy, then unknown, each in the topology's order."""
    probes = snapshot.topology.probes
    found = np.arange(len(probes)) if component is None else snapshot.topology.crossing(component)
    if only is not None:
        found = found[_chosen(snapshot, only)[found]]
    if agent is not None:
        found = found[[probes[probe].agent == agent for probe in found.tolist()]]
    if wanted := search.casefold():
        found = found[[wanted in probes[probe].id.casefold() for probe in found.tolist()]]
    found = found[np.argsort(-snapshot.probes.verdict[found], kind="stable")]
    return {"total": len(found), "probes": [_probe(snapshot, i) for i in found[page].tolist()]}


def _chosen(snapshot: Snapshot, only: Only) -> Mask:
    columns = snapshot.probes
    if only == "unexplained":
        return columns.unexplained
    if only == "lying":
        return columns.lying
    return np.asarray(columns.verdict == Verdict[only.upper()].value)


def _probe(snapshot: Snapshot, index: int) -> Json:
    topology, columns = snapshot.topology, snapshot.probes
    probe, verdict = topology.probes[index], Verdict(columns.verdict[index])
    start, end = topology.shares.indptr[index : index + 2]
    path = zip(topology.path(index).tolist(), topology.shares.data[start:end].tolist(), strict=True)
    return {
        "id": probe.id,
        "agent": probe.agent,
        "kind": probe.kind,
        "verdict": verdict.name.lower(),
        "reason": columns.reasons[columns.reason[index]] if verdict == Verdict.FAILING else None,
        "rtt_ms": _number(columns.rtt_ms[index]),
        "baseline_ms": _number(columns.baseline_ms[index]),
        "max_rtt_ms": probe.max_rtt_ms,
        "loss": _number(columns.loss_ratio[index]),
        "statistic": _number(columns.statistic[index]),
        "last_result": _number(columns.last_result_unix_s[index]),
        "unexplained": bool(columns.unexplained[index]),
        "lying": bool(columns.lying[index]),
        "note": columns.notes.get(index),
        "path": [
            {"component": topology.components[component].id, "share": round(share, 6)}
            for component, share in path
        ],
    }


def _number(value: float) -> float | None:
    """JSON has no NaN."""
    return round(float(value), 4) if math.isfinite(value) else None
