"""What the monitor must remember across a restart, and how a probe is known again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Indices
from faultd.detection.rows import pack_rows
from faultd.incidents.incident import Incident
from faultd.monitor.watch import Watch
from faultd.topology.model import Topology

Keys = NDArray[np.uint64]
Rows = NDArray[np.void]

_STREAM_FIELDS = ("last_s", "last_bad_s", "period_s", "doubt_since_s", "clean_since_s", "down")
_EVIDENCE_FIELDS = ("lying", "adopted_level")


@dataclass(frozen=True)
class SavedState:
    probes: Rows  # one row a probe: its key, its stream's fields, and the detector's
    faults: tuple[Incident, ...]
    past: tuple[Incident, ...]  # newest first
    documents: Mapping[str, bytes] = field(default_factory=dict)  # opaque to the state file


def probe_keys(topology: Topology) -> Keys:
    """A probe is the same while all that could change its measurements is: its path too."""
    component_keys = np.array([_digest(c.id) for c in topology.components], np.uint64)
    running = np.cumsum(np.append(np.uint64(0), component_keys[topology.shares.indices]))
    described = (
        json.dumps([p.id, p.agent, p.kind, p.target, p.model])
        + (json.dumps(dict(p.params), sort_keys=True, default=str) if p.params else "")
        for p in topology.probes
    )
    own_keys = np.array([_digest(text) for text in described], np.uint64)
    return own_keys + np.diff(running[topology.shares.indptr])


def same_probes(keys: Keys, earlier_keys: Keys) -> tuple[Indices, Indices]:
    """The positions, in each, of the probes that both have."""
    _, here, there = np.intersect1d(keys, earlier_keys, return_indices=True)
    return here, there


def export_rows(watch: Watch, keys: Keys) -> Rows:
    columns = {"key": keys}
    columns |= {f"stream_{name}": getattr(watch.streams, name) for name in _STREAM_FIELDS}
    columns |= {f"stream_{name}": getattr(watch.evidence, name) for name in _EVIDENCE_FIELDS}
    return pack_rows(columns | watch.detector.state_columns())


def restore_streams(watch: Watch, probes: Indices, rows: Rows, now_s: float) -> None:
    for name in _STREAM_FIELDS:
        values = rows[f"stream_{name}"]
        # The clock may have been set back since; nothing can have happened later than now.
        later = np.isfinite(values) & (values > now_s)
        getattr(watch.streams, name)[probes] = np.where(later, now_s, values)
    for name in _EVIDENCE_FIELDS:
        getattr(watch.evidence, name)[probes] = rows[f"stream_{name}"]


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())
