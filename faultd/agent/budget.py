"""A limit on packets a second."""

import math


class Budget:
    """A token bucket that holds one second's worth, and lends against the seconds to come."""

    def __init__(self, per_s: float) -> None:
        self._per_s = per_s
        self._paid_at_s = -math.inf  # when everything taken so far will have been earned

    def take(self, packets: int, now_s: float, max_wait_s: float = 0.0) -> float | None:
        """How long to wait before sending. None, and nothing is taken, if that is too long."""
        paid_at_s = max(self._paid_at_s, now_s - 1) + packets / self._per_s
        if paid_at_s - now_s > max_wait_s:
            return None
        self._paid_at_s = paid_at_s
        return max(0.0, paid_at_s - now_s)
