"""Counts reports, and keeps those that fit nothing for an operator to look at."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from faultd.core.links.ports import Ports, Problem, Unplaced
from faultd.errors import nearest_name

Fate = Literal["taken", "late"] | Problem
FATES: tuple[Fate, ...] = ("taken", "late", *get_args(Problem))

_MOST_SHOWN = 50
_REPLACE_EVERY_S = 1.0  # looking for the nearest name is slow
_LONGEST_NAME = 100


@dataclass(frozen=True)
class Unmatched:
    problem: Problem
    name: str  # of the component, node or port
    node: str | None  # whose port it is
    nearest: str | None
    source: str
    count: int
    last_unix_s: float


@dataclass(frozen=True)
class DeviceTally:
    totals: dict[Fate, int] = field(default_factory=lambda: dict.fromkeys(FATES, 0))
    unmatched: tuple[Unmatched, ...] = ()  # the latest first


class Tally:
    def __init__(self, ports: Ports, node_ids: list[str]) -> None:
        self._ports, self._node_ids = ports, node_ids
        self.totals = Counter[Fate](dict.fromkeys(FATES, 0))
        self._unmatched: dict[Unplaced, Unmatched] = {}
        self._replaced_unix_s = 0.0

    def unplaced(self, what: Unplaced, source: str, unix_s: float) -> None:
        self.totals[what.problem] += 1
        what = what._replace(name=what.name[:_LONGEST_NAME])
        if (known := self._unmatched.pop(what, None)) is not None:
            self._unmatched[what] = replace(known, count=known.count + 1, last_unix_s=unix_s)
            return
        if len(self._unmatched) == _MOST_SHOWN:
            if abs(unix_s - self._replaced_unix_s) < _REPLACE_EVERY_S:
                return
            del self._unmatched[next(iter(self._unmatched))]
            self._replaced_unix_s = unix_s
        node = None if what.node is None else self._node_ids[what.node]
        nearest = nearest_name(what.name, self._ports.names_like(what))
        self._unmatched[what] = Unmatched(
            what.problem, what.name, node, nearest, source[:_LONGEST_NAME], 1, unix_s
        )

    def view(self) -> DeviceTally:
        return DeviceTally(dict(self.totals), tuple(reversed(self._unmatched.values())))
