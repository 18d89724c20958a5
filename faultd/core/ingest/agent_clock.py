"""Tells an agent's wrong clock from its late results.

Both show as lag, the time from a result's stamp to its arrival. A wrong clock keeps the same lag
as time passes; a backlog's lag shrinks as it drains. One stamp from the future proves nothing.
"""

from dataclasses import dataclass

_SAME_LAG_S = 1.0
_LAG_WANDER_S = 30.0  # senders such as Telegraf hold results for up to a flush interval
_PROOF_S = 2.0
_STEADY_SLOPE = 0.25


@dataclass(slots=True)
class AgentClock:
    offset_s: float = 0.0  # add it to a stamp to get the engine's time
    _unproven: tuple[float, float] | None = None  # another lag, and when it was first seen

    def observe(self, now_s: float, lag_s: float, just_measured: bool) -> None:
        """Take the least lag of one message. An answer to an open request was just measured."""
        if just_measured or self.offset_s - _SAME_LAG_S < lag_s < self.offset_s:
            self.offset_s, self._unproven = lag_s, None
        elif abs(lag_s - self.offset_s) < _SAME_LAG_S:
            self._unproven = None
        elif self._unproven is None or abs(lag_s - self._unproven[0]) > _LAG_WANDER_S:
            self._unproven = lag_s, now_s
        else:
            first_lag_s, span_s = self._unproven[0], now_s - self._unproven[1]
            is_steady = abs(lag_s - first_lag_s) <= _STEADY_SLOPE * span_s
            if span_s >= _PROOF_S and (is_steady or max(lag_s, first_lag_s) < self.offset_s):
                self.offset_s, self._unproven = min(lag_s, first_lag_s), None
