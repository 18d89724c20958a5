"""What a topology's probes cannot see, or cannot tell apart."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from faultd.arrays import Indices
from faultd.topology.model import Topology

_ONE_PATH_KINDS = {"icmp"}  # with no ports to hash, every try takes the same equal-cost path


@dataclass(frozen=True)
class Coverage:
    """Components by position."""

    blind_spots: tuple[int, ...]  # no probe crosses them
    # Two or more that the same probes cross with the same shares; largest group first.
    groups: tuple[tuple[int, ...], ...]
    # Links that only ICMP probes cross, each of which may be on another equal-cost path.
    icmp_only_links: tuple[int, ...]
    identifiable: int  # how many components have a set of probes all their own


def coverage_of(topology: Topology) -> Coverage:
    columns = topology.shares_by_component
    by_probes: dict[tuple[bytes, bytes], list[int]] = defaultdict(list)
    for component in range(len(topology.components)):
        span = slice(*columns.indptr[component : component + 2])
        by_probes[columns.indices[span].tobytes(), columns.data[span].tobytes()].append(component)
    blind = by_probes.pop((b"", b""), [])
    groups = [tuple(members) for members in by_probes.values() if len(members) > 1]
    return Coverage(
        blind_spots=tuple(blind),
        groups=tuple(sorted(groups, key=len, reverse=True)),
        icmp_only_links=tuple(_icmp_only_links(topology).tolist()),
        identifiable=len(by_probes) - len(groups),
    )


def _icmp_only_links(topology: Topology) -> Indices:
    entries = topology.shares.tocoo()
    stays_on_one_path = np.array([probe.kind in _ONE_PATH_KINDS for probe in topology.probes], bool)
    may_miss = stays_on_one_path[entries.row] & (entries.data < 1)
    doubtful = np.array([component.kind == "link" for component in topology.components], bool)
    doubtful &= np.bincount(entries.col, minlength=len(doubtful)) > 0
    doubtful[entries.col[~may_miss]] = False
    return np.flatnonzero(doubtful)
