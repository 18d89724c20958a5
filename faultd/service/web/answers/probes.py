"""One probe with its samples, and lists of probes."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.detection.recent import RecentSample
from faultd.core.detection.samples import Verdict
from faultd.core.engine.snapshot import Snapshot
from faultd.core.routing.findings import TakenPath
from faultd.service.oncall.survey import Calm
from faultd.service.web.answers.between import between_answer
from faultd.service.web.answers.routes import taken_path
from faultd.service.web.answers.search import matching_probes, way_between
from faultd.service.web.replies import Json, finite, listed
from faultd.topology.model import Topology

Only = Literal["failing", "healthy", "unknown", "unexplained", "lying", "errored"]


def probe_ids(topology: Topology, probes: Indices) -> list[str]:
    return [topology.probes[probe].id for probe in listed(probes)]


def probe_answer(
    snapshot: Snapshot, probe: int, samples: Sequence[RecentSample], paths: Sequence[TakenPath]
) -> Json:
    # A probe's target and params can hold a token, so neither is ever served.
    return _probe(snapshot, probe) | {
        "samples": [
            {
                "time": finite(sample.time_s),
                "rtt_ms": finite(sample.rtt_ms),
                "loss": finite(sample.loss_ratio),
                "statistic": finite(sample.statistic),
                "verdict": Verdict(sample.verdict).name.lower(),
            }
            for sample in samples
        ],
        "routes": [taken_path(path) for path in paths],
    }


def idle_probe_answer(topology: Topology, probe_id: str) -> Json | None:
    """For a probe of the mesh that is not in use, and so has only its computed path."""
    if not topology.catalogue or not (found := topology.catalogue.mesh_probe(probe_id)):
        return None
    probe, path = found
    measured = ("reason", "rtt_ms", "baseline_ms", "loss", "statistic", "last_result", "link")
    return {
        "id": probe.id,
        "agent": probe.agent,
        "kind": probe.kind,
        "verdict": "unknown",
        "max_rtt_ms": probe.max_rtt_ms,
        **dict.fromkeys(measured),
        **dict.fromkeys(("unexplained", "lying", "errored"), False),
        "note": "not in use, as other probes cover its path",
        "path": [{"component": name, "share": round(share, 6)} for name, share in path.items()],
        "samples": [],
        "routes": [],
    }


def probes_answer(
    snapshot: Snapshot,
    *,
    only: Only | None,
    agent: str | None,
    component: int | None,
    search: str,
    page: slice,
    calms: Mapping[str, Calm | None],
) -> Json:
    """An exact id, then failing probes, then healthy, then unknown, in the topology's order."""
    probes = snapshot.topology.probes
    found = np.arange(len(probes)) if component is None else snapshot.paths.crossing(component)
    if only is not None:
        found = found[_chosen(snapshot, only)[found]]
    if agent is not None:
        found = found[[probes[probe].agent == agent for probe in found.tolist()]]
    between = way_between(snapshot, search)
    if search:
        found = found[matching_probes(snapshot.topology, search, between)[found]]
    found = found[np.argsort(-snapshot.probes.verdict[found], kind="stable")]
    if wanted := search.strip().casefold():
        inexact = [probes[probe].id.casefold() != wanted for probe in found.tolist()]
        found = found[np.argsort(inexact, kind="stable")]
    return {
        "total": len(found),
        "probes": [_probe(snapshot, probe) for probe in found[page].tolist()],
        "between": between and between_answer(snapshot, between, calms),
    }


def _chosen(snapshot: Snapshot, only: Only) -> Mask:
    columns = snapshot.probes
    if only == "unexplained":
        return columns.unexplained
    if only == "lying":
        return columns.lying
    if only == "errored":
        return columns.errored
    return np.asarray(columns.verdict == Verdict[only.upper()].value)


def _probe(snapshot: Snapshot, index: int) -> Json:
    topology, columns = snapshot.topology, snapshot.probes
    probe, verdict = topology.probes[index], Verdict(columns.verdict[index])
    crossed, shares = snapshot.paths.components(index)
    path = zip(crossed.tolist(), shares.tolist(), strict=True)
    return {
        "id": probe.id,
        "agent": probe.agent,
        "kind": probe.kind,
        "link": probe.link,
        "verdict": verdict.name.lower(),
        "reason": columns.reasons[columns.reason[index]] if verdict == Verdict.FAILING else None,
        "rtt_ms": finite(columns.rtt_ms[index]),
        "baseline_ms": finite(columns.baseline_ms[index]),
        "max_rtt_ms": probe.max_rtt_ms,
        "loss": finite(columns.loss_ratio[index]),
        "statistic": finite(columns.statistic[index]),
        "last_result": finite(columns.last_result_unix_s[index]),
        "unexplained": bool(columns.unexplained[index]),
        "lying": bool(columns.lying[index]),
        "errored": bool(columns.errored[index]),
        "note": columns.notes.get(index),
        "path": [
            {"component": topology.components[component].id, "share": round(share, 6)}
            for component, share in path
        ],
    }
