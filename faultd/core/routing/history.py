"""The paths that each probe has left, for an operator to look at."""

from collections import defaultdict
from typing import NamedTuple

from faultd.core.routing import findings
from faultd.core.routing.graph import Graph
from faultd.core.routing.ways import Way

PATHS_REMEMBERED = 5  # for each probe, beside its present one


class Stay(NamedTuple):
    """Enough to work a probe's ways out again. Spelling them out at every move would be slow."""

    key: int
    known: tuple[Way | None, Way | None]  # out and back; None where it was computed
    traced: tuple[bool, bool]
    avoided: frozenset[int]
    dead: frozenset[int]


class History:
    def __init__(self) -> None:
        self._left: dict[int, tuple[tuple[Stay, float], ...]] = {}

    def leave(self, probe: int, stay: Stay, now_s: float) -> None:
        earlier = self._left.get(probe, ())
        if not earlier or earlier[0][1] < now_s:  # its two legs may move in one step
            self._left[probe] = ((stay, now_s), *earlier[:PATHS_REMEMBERED])

    def stays(self, probe: int, present: Stay) -> list[tuple[Stay, float | None, float | None]]:
        """Newest first, each with its start and end."""
        left = self._left.get(probe, ())
        stays, times_s = [present, *(stay for stay, _ in left)], [time_s for _, time_s in left]
        spans = zip(stays, [*times_s, None], [None, *times_s], strict=True)
        return list(spans)[: PATHS_REMEMBERED + 1]


def in_stages(graph: Graph, way: Way, traced: bool) -> findings.Way:
    components = graph.topology.components
    depth: dict[int, int] = defaultdict(int)
    stages: dict[int, list[findings.Hop]] = defaultdict(list)
    for arc, share in way:
        tail, head = graph.tails[arc], graph.heads[arc]
        depth[head] = max(depth[head], depth[tail] + 1)
        link, source, target = (components[c].id for c in (graph.link_component(arc), tail, head))
        stages[depth[tail]].append(findings.Hop(link, source, target, share))
    return findings.Way(tuple(tuple(stages[number]) for number in sorted(stages)), traced)
