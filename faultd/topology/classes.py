"""Classes of traffic: probes that a network treats alike, apart from where they go."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from faultd.arrays import Indices
from faultd.topology.model import Probe

_USUAL_SIZE_BYTES = "56"  # what an agent sends unless told otherwise


class _Traffic(NamedTuple):
    kind: str | None
    size_bytes: str = _USUAL_SIZE_BYTES  # as text, since a topology's `params` may hold anything
    dscp: str = "0"

    def in_words(self) -> str:
        size = f" of {self.size_bytes} bytes" if self.size_bytes != _USUAL_SIZE_BYTES else ""
        dscp = f" with DSCP {self.dscp}" if self.dscp != "0" else ""
        return f"{self.kind or 'other'}{size}{dscp}"


def classes_of(probes: Sequence[Probe]) -> tuple[Indices, tuple[str, ...]]:
    """Each probe's class, and each class's name. One kind, size and DSCP make one class.

    A class that is all of one `mesh` entry has that entry's name.
    """
    numbers: dict[_Traffic, int] = {}
    meshes: dict[int, set[str | None]] = defaultdict(set)
    known: dict[tuple[str | None, int, str | None], int] = {}  # a mesh's probes share `params`
    classes = []
    for probe in probes:
        if (key := (probe.kind, id(probe.params), probe.mesh)) not in known:
            size, dscp = probe.params.get("size_bytes"), probe.params.get("dscp")
            traffic = _Traffic(probe.kind, str(size or _USUAL_SIZE_BYTES), str(dscp or 0))
            known[key] = numbers.setdefault(traffic, len(numbers))
            meshes[known[key]].add(probe.mesh)
        classes.append(known[key])
    uses = Counter(mesh for names in meshes.values() for mesh in names)
    names = []
    for traffic, number in numbers.items():
        mesh, *others = meshes[number]
        names.append(mesh if mesh and not others and uses[mesh] == 1 else traffic.in_words())
    return np.array(classes, np.intp), tuple(names)
