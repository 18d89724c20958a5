"""Traced ways as bytes, known by keys that outlast a restart and a reload."""

import io
from itertools import chain

import numpy as np

from faultd.core.routing.assignment import Assignment
from faultd.core.routing.ways import hop
from faultd.topology.keys import Keys


def write_traced_ways(assignment: Assignment, probe_keys: Keys) -> bytes:
    ways = [
        (leg, *entry) for leg, traced in enumerate(assignment.traced) for entry in traced.items()
    ]
    hops = np.array(list(chain.from_iterable(way for _, _, way in ways))).reshape(-1, 2)
    buffer = io.BytesIO()
    np.savez(
        buffer,
        probe_key=probe_keys[[probe for _, probe, _ in ways]],
        leg=np.array([leg for leg, _, _ in ways], np.int8),
        hop_count=np.array([len(way) for _, _, way in ways], np.int32),
        arc_key=np.array(assignment.graph.arc_keys, np.uint64),
        hop_arc=hops[:, 0].astype(np.int32),
        hop_share=hops[:, 1].astype(np.float32),
    )
    return buffer.getvalue()


def restore_traced_ways(assignment: Assignment, probe_keys: Keys, stored: bytes) -> None:
    """A way is left out if its probe or one of its links has gone."""
    arrays = {name: array.tolist() for name, array in np.load(io.BytesIO(stored)).items()}
    probe_of_key = dict(zip(probe_keys.tolist(), range(len(probe_keys)), strict=True))
    arc_of_key = {key: arc for arc, key in enumerate(assignment.graph.arc_keys)}
    arcs = [arc_of_key.get(key, -1) for key in arrays["arc_key"]]
    end = 0
    for key, leg, count in zip(
        arrays["probe_key"], arrays["leg"], arrays["hop_count"], strict=True
    ):
        span = slice(end, end := end + count)
        hops = zip(arrays["hop_arc"][span], arrays["hop_share"][span], strict=True)
        way = tuple(hop(arcs[arc], round(share, 6)) for arc, share in hops)
        probe = probe_of_key.get(key)
        if probe is not None and assignment.is_routed[probe] and all(a >= 0 for a, _ in way):
            assignment.pin(probe, leg, way, 0.0, moved=False)
