"""The requests that are out, and the rate at which more may follow."""

import numpy as np

from faultd.arrays import Indices, Mask

_BURST_S = 0.25  # unused rate is kept this long, so that a late step loses none


class Ledger:
    def __init__(self, probe_count: int, max_rate_per_s: float, now_s: float) -> None:
        self.asked_s = np.full(probe_count, -np.inf)
        self.is_open: Mask = np.zeros(probe_count, bool)
        self._rate_per_s = max_rate_per_s
        self._burst = max(1.0, max_rate_per_s * _BURST_S)
        self._allowance, self._allowance_at_s = self._burst, now_s
        self._began_s = now_s
        self._run = f"{int(now_s * 1000) % 16**6:06x}"

    def allowance(self, now_s: float) -> int:
        """How many requests may go out now."""
        earned = (now_s - self._allowance_at_s) * self._rate_per_s
        self._allowance, self._allowance_at_s = min(self._burst, self._allowance + earned), now_s
        return int(self._allowance)

    def open(self, probes: Indices, now_s: float) -> list[str]:
        """Record requests and return their ids. An id holds its time, so none need be kept."""
        self.asked_s[probes] = now_s
        self.is_open[probes] = True
        self._allowance -= len(probes)
        elapsed_ms = int((now_s - self._began_s) * 1000)
        return [f"{self._run}-{elapsed_ms:x}-{probe:x}" for probe in probes.tolist()]

    def sent_s(self, request: str) -> float | None:
        """When a request went out, or None if it is another replica's or an earlier run's."""
        run, _, rest = request.partition("-")
        if run != self._run:
            return None
        try:
            return self._began_s + int(rest.partition("-")[0][:12], 16) / 1000
        except ValueError:
            return None

    def expire(self, asked_before_s: float) -> None:
        self.is_open &= self.asked_s >= asked_before_s
