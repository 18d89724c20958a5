"""A sequential test of whether a loss goes on: first to confirm it, and then to see it end.

The counts that found a cause cannot also show that it lasts, as one burst may be all of them.
"""

from dataclasses import dataclass
from math import inf

_CONFIRMED_NATS, _DISMISSED_NATS, _REPAIRED_NATS = 6.0, 4.0, 12.0
# However many probes a burst hits, one slice of time proves no more than this. A slice that
# follows the gap between two rounds of unrequested results counts for up to three.
_BURST_NATS, _SLICE_S, _LONGEST_GAP_S = 2.5, 1.0, 3.0
_SHORTEST_CALM_S, _LONGEST_CALM_S = 2.0, 30.0


@dataclass
class Trial:
    heard_s: float  # when the last evidence came
    is_confirmed: bool = False
    least_calm_s: float = _SHORTEST_CALM_S
    nats_for: float = 0.0
    nats_against: float = 0.0  # since the loss was last seen
    _slice_s: float = -inf  # when the present slice began
    _slice_nats: float = 0.0
    _most_slice_nats: float = 0.0
    _earlier_nats: float = 0.0
    _longest_lull_s: float = 0.0

    def __post_init__(self) -> None:
        self.seen_s = self.heard_s  # when nothing last spoke against it

    def weigh(self, now_s: float, nats: float, *, in_rounds: bool) -> None:
        """`nats` is the log-likelihood ratio for the loss, of the samples that just came."""
        if now_s >= self._slice_s + _SLICE_S:
            self._earlier_nats, self._slice_nats = self.nats_for, 0.0
            gap = min(now_s - self.heard_s, _LONGEST_GAP_S) / _SLICE_S * in_rounds
            self._slice_s, self._most_slice_nats = now_s, _BURST_NATS * max(gap, 1)
        self._slice_nats += nats
        self.heard_s = now_s
        credited = min(self._slice_nats, self._most_slice_nats)
        self.nats_for = min(self._earlier_nats + credited, 2 * _CONFIRMED_NATS)
        self.nats_against = min(max(self.nats_against - nats, 0), 1.5 * _REPAIRED_NATS)
        if not self.nats_against:
            self._longest_lull_s = max(self._longest_lull_s, now_s - self.seen_s)
            self.seen_s = now_s

    def see_again(self, now_s: float) -> None:
        self.nats_against, self.seen_s = 0.0, now_s

    @property
    def lasts(self) -> bool:
        return self.nats_for >= _CONFIRMED_NATS

    @property
    def is_over(self) -> bool:
        """Loss that comes in bursts has lulls, so a repair must outlast those seen so far."""
        if not self.is_confirmed:
            return self.nats_for <= -_DISMISSED_NATS
        calm_s = max(min(2 * self._longest_lull_s, _LONGEST_CALM_S), self.least_calm_s)
        return self.nats_against >= _REPAIRED_NATS and self.heard_s - self.seen_s >= calm_s

    @property
    def wants_packets(self) -> bool:
        if not self.is_confirmed:
            return not self.lasts
        return _BURST_NATS < self.nats_against < _REPAIRED_NATS
