"""Agents that will not run some kind of request. They are not unwell, and are seldom asked."""

import numpy as np

from faultd.arrays import Indices, Mask

_TRIES = 3
_REST_S = 900.0


class Refusals:
    """Arrays have one entry an agent."""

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
        np.add.at(self._in_a_row, refused, 1)
        self._refused_s[refused] = now_s
        self._in_a_row[obliged], self.has_obliged[obliged] = 0, True

    def forget(self, agent: int) -> None:
        """It has started anew, perhaps upgraded."""
        self._in_a_row[agent] = 0
