"""Where traces show that the network is not as the file says."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np

from faultd.arrays import Floats
from faultd.core.routing.assignment import Assignment
from faultd.core.routing.findings import Difference
from faultd.core.routing.hops import Reading

MOST_SHOWN = 200
_Subject = tuple[Literal["unknown_hop", "unknown_link", "costs"], str]


class Differences:
    """Only each probe's latest trace counts, so a difference ends when the network or file does."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._shown_by: dict[tuple[int, int], list[_Subject]] = {}

    def take(self, probe: int, leg: int, reading: Reading) -> None:
        nodes = self._assignment.topology.nodes
        subjects: list[_Subject] = [("unknown_hop", address) for address in reading.unknown_hops]
        for ends in reading.unknown_links:
            subjects.append(("unknown_link", "--".join(sorted(nodes[end].id for end in ends))))
        if subjects:
            self._shown_by[probe, leg] = subjects
        else:
            self._shown_by.pop((probe, leg), None)

    def listed(
        self, shunned: Iterable[tuple[int, int]], traced_s: Floats, to_unix_s: float
    ) -> tuple[Difference, ...]:
        """`shunned` has arcs that the file's routes use and the network never has, with a probe."""
        shown_by: dict[_Subject, list[int]] = defaultdict(list)
        for subject, probe in self._all(shunned):
            shown_by[subject].append(probe)
        listed = []
        for subject in sorted(shown_by, key=lambda s: (s[0] == "costs", -len(shown_by[s]))):
            probes = np.unique(shown_by[subject])
            times_s = traced_s[:, probes].max(axis=0)
            latest = self._assignment.topology.probes[probes[times_s.argmax()]].id
            seen_unix_s = max(float(times_s.max()) + to_unix_s, 0.0)
            listed.append(Difference(*subject, latest, len(probes), seen_unix_s))
            if len(listed) == MOST_SHOWN:
                break
        return tuple(listed)

    def _all(self, shunned: Iterable[tuple[int, int]]) -> Iterator[tuple[_Subject, int]]:
        links = self._assignment.topology.links
        for (probe, _), subjects in self._shown_by.items():
            yield from ((subject, probe) for subject in subjects)
        for arc, probe in (*shunned, *((a, p) for p, a in self._assignment.off_route.items())):
            yield ("costs", links[arc // 2].id), probe
