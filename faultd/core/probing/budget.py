"""What limits requests: their rate, and agents that will not run some kind of them."""

from collections import deque

import numpy as np

from faultd.arrays import Indices, Mask

REFILL_S = 0.25  # how long a request waits, if the rate has no room for it
_SECOND_S = 1.1  # with room for the delays that bring two lots closer together
_TRIES = 3
_REST_S = 900.0


class Budget:
    """A bucket that holds a second's tokens. No second spends over a quarter more than the rate."""

    def __init__(self, rate_per_s: float, now_s: float, burst: float = 1.0) -> None:
        self.rate_per_s = rate_per_s
        self._burst = max(burst, rate_per_s)
        self._tokens, self._filled_s = self._burst, now_s
        self._spent: deque[tuple[float, int]] = deque()  # when, and how many
        self._room = max(burst, rate_per_s * (1 + REFILL_S))  # beside those

    def allowance(self, now_s: float) -> int:
        earned = (now_s - self._filled_s) * self.rate_per_s
        self._tokens, self._filled_s = min(self._burst, self._tokens + earned), now_s
        while self._spent and self._spent[0][0] <= now_s - _SECOND_S:
            self._room += self._spent.popleft()[1]
        return max(int(min(self._tokens, self._room)), 0)

    def spend(self, tokens: int) -> None:
        if tokens:
            self._tokens, self._room = self._tokens - tokens, self._room - tokens
            self._spent.append((self._filled_s, tokens))


class Willingness:
    """An agent that refuses is not unwell, and is seldom asked. Arrays have one entry an agent."""

    def __init__(self, agent_count: int) -> None:
        self.has_obliged: Mask = np.zeros(agent_count, bool)
        self._in_a_row = np.zeros(agent_count, np.intp)
        self._refused_s = np.full(agent_count, -np.inf)

    @property
    def refusing(self) -> Mask:
        return self._in_a_row >= _TRIES

    def willing(self, now_s: float) -> Mask:
        return np.asarray(~self.refusing | (now_s - self._refused_s > _REST_S))

    def note(
        self, now_s: float, obliged: Indices | list[int], refused: Indices | list[int]
    ) -> None:
        """A request that is ignored counts as refused."""
        if len(refused):
            np.add.at(self._in_a_row, refused, 1)
            self._refused_s[refused] = now_s
        if len(obliged):
            self._in_a_row[obliged], self.has_obliged[obliged] = 0, True

    def forget(self, agent: int | slice) -> None:
        """It has started anew, perhaps upgraded."""
        self._in_a_row[agent] = 0
