"""Notes when faultd was watching, what it could not see, and what was in planned work."""

import math
from collections.abc import Callable, Set

from faultd.core.incidents.reports.availability import Span, SpanKind
from faultd.service.state.history import Unsaved

Subject = tuple[SpanKind, str]
WATCHING: Subject = ("watching", "")
BLIND: Subject = ("blind", "")

_LONGEST_GAP_S = 60.0  # between two looks; after a longer one, the process or its clock has jumped
_WRITE_ALL_EVERY_S = 60.0  # components' spans can be many, so a crash may lose this much of them
_SHORTEST_UNSEEN_S = 10.0


class SpanLog:
    def __init__(self, unsaved: Unsaved, share: Callable[[Span, bool], None]) -> None:
        self._unsaved, self._share = unsaved, share
        self._since_s: dict[Subject, float] = {}
        self._looked_s = self._written_s = -math.inf

    def observe(self, unix_s: float, holding: Set[Subject]) -> None:
        if not 0 <= unix_s - self._looked_s <= _LONGEST_GAP_S:
            self.end_all()
        self._looked_s = unix_s
        for subject in self._since_s.keys() - holding:
            self._write(subject, self._since_s.pop(subject), is_over=True)
        self._since_s |= dict.fromkeys(holding - self._since_s.keys(), unix_s)
        if abs(unix_s - self._written_s) >= _WRITE_ALL_EVERY_S:
            self.write_all()
        for subject in {WATCHING, BLIND} & holding:
            self._write(subject, self._since_s[subject])

    def write_all(self) -> float:
        """Returns the time up to which the spans are known."""
        self._written_s = self._looked_s
        for subject, since_s in self._since_s.items():
            self._write(subject, since_s)
        return self._looked_s

    def end_all(self) -> None:
        for subject, since_s in self._since_s.items():
            self._write(subject, since_s, is_over=True)
        self._since_s.clear()

    def _write(self, subject: Subject, since_s: float, *, is_over: bool = False) -> None:
        if subject[0] != "unseen" or self._looked_s - since_s >= _SHORTEST_UNSEEN_S:
            span = Span(*subject, since_s, self._looked_s)
            self._unsaved.add_span(span)
            self._share(span, is_over)
