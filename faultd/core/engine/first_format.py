"""Reads the probes' rows of version 1 of the state file.

There a probe's key took in its path, and one run of samples stood for every impairment.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Indices
from faultd.topology.keys import Keys, digest, same_keys
from faultd.topology.model import Topology

_RENAMED = {
    "stream_last_s": "last_sample_s",
    "stream_period_s": "period_s",
    "stream_down": "down",
}
_LOST_WHEN_DOWN = 5.0


def is_first_format(rows: NDArray[np.void]) -> bool:
    return "stream_last_s" in (rows.dtype.names or ())


def from_first_format(
    rows: NDArray[np.void], inventory: Topology, keys: Keys
) -> tuple[Indices, Indices, dict[str, NDArray[Any]]]:
    """The positions of the probes that both have, here and in the rows; and today's fields."""
    shares = inventory.paths.shares
    component_keys = np.array([digest(c.id) for c in inventory.components], np.uint64)
    path_keys = (shares.counting(np.uint64) @ component_keys)[inventory.paths.of_probe]
    here, there = same_keys(keys[: len(path_keys)] + path_keys, rows["key"])

    fields = {name: rows[former] for former, name in _RENAMED.items()}
    in_bad_run = np.isinf(rows["stream_clean_since_s"])
    fields["down"] = fields["unanswered"] = down = rows["stream_down"] & in_bad_run
    fields["lost_in_a_row"], fields["lossy"] = _LOST_WHEN_DOWN * down, ~down & rows["failing/loss"]
    for impairment in ("outage", "loss", "level"):
        fields[f"{impairment}/last_bad_s"] = rows["stream_last_bad_s"]
        fields[f"{impairment}/bad_since_s"] = rows["stream_doubt_since_s"]
        fields[f"{impairment}/clean_since_s"] = rows["stream_clean_since_s"]
    return here, there, fields
