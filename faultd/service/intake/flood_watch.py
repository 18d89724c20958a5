"""Which topics bring more messages than one connection can read. It has no clock or socket."""

import math
from collections import Counter
from collections.abc import Iterable

BEHIND_S = 0.5  # of lag at the broker
_WINDOW_S = 0.5
_LOUD_PER_S, _LOUD_SHARE = 200, 0.2
_CALM_FOR_S = 10.0
_STALL_S = 2.0  # a window this long was not spent listening, so a flood may be waiting unread
_MAX_TOPICS = 20_000  # anyone can invent them


class FloodWatch:
    """During a flood, `quiet` lists the topics that deserve a connection to themselves."""

    def __init__(self) -> None:
        self.loud: frozenset[str] = frozenset()
        self.quiet: frozenset[str] = frozenset()
        self._heard: set[str] = set()
        self._counts = Counter[str]()
        self._window_from_s = self._loud_at_s = -math.inf

    def count(self, topic: str) -> None:
        self._counts[topic] += 1

    def review(self, now_s: float, lag_s: float, expected: Iterable[str]) -> bool:
        """Returns whether the topics have been divided anew. `expected` may yet be heard."""
        span_s = now_s - self._window_from_s
        if span_s < _WINDOW_S:
            return False
        counts, self._counts, self._window_from_s = self._counts, Counter(), now_s
        if len(self._heard) < _MAX_TOPICS:
            self._heard.update(counts)
        least = _LOUD_PER_S * span_s
        if span_s > _STALL_S or sum(counts[topic] for topic in self.loud) >= least:
            self._loud_at_s = now_s
        if lag_s > BEHIND_S:
            least = max(least, _LOUD_SHARE * counts.total())
            loud = self.loud | {topic for topic, count in counts.items() if count >= least}
            # With nobody else to hear, there is nobody to starve.
            if loud != self.loud and not self._heard <= loud:
                self.quiet = (self.quiet or frozenset(self._heard.union(expected))) - loud
                self.loud, self._loud_at_s = loud, now_s
                return True
        if self.loud and now_s - self._loud_at_s >= _CALM_FOR_S:
            self.loud = self.quiet = frozenset()
            return True
        return False
