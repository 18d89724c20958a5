"""How the way between two sites is: its probes, the faults on it, and what it goes round."""

from collections.abc import Mapping

import numpy as np

from faultd.arrays import Floats
from faultd.core.detection.samples import Verdict
from faultd.core.engine.snapshot import Snapshot
from faultd.core.incidents.wording import clause
from faultd.service.oncall.survey import Calm
from faultd.service.web.answers.search import Between
from faultd.service.web.replies import Json, finite


def between_answer(snapshot: Snapshot, between: Between, calms: Mapping[str, Calm | None]) -> Json:
    """`calms` has the network as it was before each fault and bypass, by component."""
    columns, index = snapshot.probes, snapshot.topology.component_index
    verdicts = columns.verdict[between.probes]
    # A probe that only passes through both measures a longer way.
    timed = between.probes[(verdicts != Verdict.UNKNOWN) & between.direct]
    crossed = snapshot.paths.crossed_by(between.probes)
    avoided = _avoided(snapshot, between, calms)
    normal_ms = columns.baseline_ms
    if avoided:  # a detour has a baseline of its own, which nobody would call normal
        known = [calm for name in avoided if (calm := calms[name])]
        normal_ms = np.full(len(normal_ms), np.nan)
        if len(known) == len(avoided):
            normal_ms[:] = min(known, key=lambda calm: calm.unix_s).normal_ms

    def typical(values: Floats) -> float | None:
        measured = values[timed][np.isfinite(values[timed])]
        return finite(float(np.median(measured))) if len(measured) else None

    faults = []
    for fault in snapshot.faults:
        is_crossed = any(crossed[index[name]] for name in (fault.component, *fault.alternatives))
        if is_crossed or fault.component in avoided:
            faults.append({"id": fault.id, "description": clause(fault), "crossed": is_crossed})
    return {
        "source": between.source,
        "target": between.target,
        "direct": between.direct,
        **{verdict.name.lower(): int((verdicts == verdict.value).sum()) for verdict in Verdict},
        "rtt_ms": typical(columns.rtt_ms),
        "baseline_ms": typical(normal_ms),
        "faults": faults,
        "avoided": avoided,
    }


def _avoided(snapshot: Snapshot, between: Between, calms: Mapping[str, Calm | None]) -> list[str]:
    """Where the time before is forgotten, as after a restart, the file's paths stand in for it."""
    topology, now = snapshot.topology, snapshot.paths.crossed_by(between.probes)
    paths = {name: calm.paths if calm else topology.paths for name, calm in calms.items()}
    distinct = {id(each): each for each in paths.values()}
    left = {key: each.crossed_by(between.probes) & ~now for key, each in distinct.items()}
    return [name for name, each in paths.items() if left[id(each)][topology.component_index[name]]]
