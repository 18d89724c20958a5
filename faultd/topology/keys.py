"""Numbers by which things are known again after a restart or a reload."""

import json
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from json.encoder import encode_basestring_ascii

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Indices
from faultd.topology.model import Probe

Keys = NDArray[np.uint64]


def digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())


def probe_keys(probes: Sequence[Probe]) -> Keys:
    """A probe is the same while all that it is asked is. Its path may change."""
    params = {id(probe.params): probe.params for probe in probes}  # a mesh's probes share theirs
    spelt = {
        key: json.dumps(dict(given), sort_keys=True, default=str) if given else ""
        for key, given in params.items()
    }
    quoted = cache(json.dumps)  # it would take most of the time
    described = (
        f"[{encode_basestring_ascii(p.id)}, {quoted(p.agent)}, {quoted(p.kind)}, "
        f"{quoted(p.target)}, {quoted(p.model)}]{spelt[id(p.params)]}"
        for p in probes
    )
    return np.fromiter(map(digest, described), np.uint64, len(probes))


def same_keys(keys: Keys, earlier_keys: Keys) -> tuple[Indices, Indices]:
    """The positions, in each, of the keys that both have."""
    _, here, there = np.intersect1d(keys, earlier_keys, return_indices=True)
    return here, there
