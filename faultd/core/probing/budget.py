"""A rate of requests, as a bucket of tokens."""

_BURST_S = 0.25  # unused rate is kept this long, so that a late step loses none


class Budget:
    def __init__(self, rate_per_s: float, now_s: float, burst: float = 1.0) -> None:
        self._rate_per_s = rate_per_s
        self._burst = max(burst, rate_per_s * _BURST_S)
        self._tokens, self._filled_s = self._burst, now_s

    def allowance(self, now_s: float) -> int:
        earned = (now_s - self._filled_s) * self._rate_per_s
        self._tokens, self._filled_s = min(self._burst, self._tokens + earned), now_s
        return int(self._tokens)

    def spend(self, tokens: int) -> None:
        self._tokens -= tokens
