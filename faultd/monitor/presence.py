"""Which agents faultd can see through, and which of them answer requests."""

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.monitor.policy import Policy
from faultd.protocol.presence import AgentState
from faultd.topology.model import Topology

_LEAST_OVERDUE_S = 3.0  # longer than a probe takes to time out in a usual agent
_OVERDUE_ANSWER_TIMES = 3.0
_LAST_RESULTS_S = 2.0  # results that were on their way when an agent left are no sign of life
_ANSWER_TIME_DECAY = 0.9


class Presence:
    """Arrays have one entry an agent, and a last one that stands for "no agent"."""

    def __init__(self, topology: Topology, policy: Policy) -> None:
        named = [agent.id for agent in topology.agents] + [p.agent for p in topology.probes]
        self.ids = [name for name in dict.fromkeys(named) if name is not None]
        self.index = {name: position for position, name in enumerate(self.ids)}
        size, self._policy = len(self.ids) + 1, policy
        self.of_probe: Indices = np.array(
            [size - 1 if p.agent is None else self.index[p.agent] for p in topology.probes], np.intp
        )
        self.probe_counts = np.bincount(self.of_probe, minlength=size)
        own = [topology.component_index.get(f"agent:{name}", -1) for name in self.ids]
        self.component: Indices = np.array([*own, -1], np.intp)  # -1 if it is none
        self.announced: dict[int, AgentState] = {}
        self._announced_s = np.full(size, -np.inf)
        self.heard_s = np.full(size, -np.inf)
        self.takes_requests: Mask = np.zeros(size, bool)  # it has quoted a request's id
        self._unanswered_since_s = np.full(size, np.inf)
        self._answer_time_s = np.zeros(size)
        self.gone: Mask = np.zeros(size, bool)  # by its own word, or its last will
        self.silent: Mask = np.zeros(size, bool)

    def announce(self, now_s: float, agent: str, state: AgentState) -> None:
        if (position := self.index.get(agent)) is not None:
            self.announced[position] = state
            self._announced_s[position] = now_s
            self.gone[position] = state != "online"
            self._unanswered_since_s[position] = np.inf

    def heard(self, now_s: float, agent: str, quotes_request: bool, sent_s: float | None) -> None:
        if (position := self.index.get(agent)) is None:
            return
        self.heard_s[position] = now_s
        self.gone[position] &= now_s - self._announced_s[position] < _LAST_RESULTS_S
        self._unanswered_since_s[position] = np.inf
        self.takes_requests[position] |= quotes_request
        if sent_s is not None:
            remembered_s = _ANSWER_TIME_DECAY * self._answer_time_s[position]
            self._answer_time_s[position] = max(now_s - sent_s, remembered_s)

    def asked(self, now_s: float, probes: Indices) -> None:
        agents = self.of_probe[probes]
        self._unanswered_since_s[agents] = np.minimum(self._unanswered_since_s[agents], now_s)

    def start_afresh(self) -> None:
        """Requests that were lost with the broker are no agent's doing."""
        self._unanswered_since_s[:] = np.inf
        self.announced.clear()
        self.gone[:] = False

    def take_over(self, other: "Presence") -> None:
        for name in self.index.keys() & other.index.keys():
            new, old = self.index[name], other.index[name]
            if old in other.announced:
                self.announced[new] = other.announced[old]
            for key in ("heard_s", "takes_requests", "_unanswered_since_s", "gone", "silent"):
                getattr(self, key)[new] = getattr(other, key)[old]

    @property
    def overdue_after_s(self) -> Floats:
        """How long a request is waited for before the diagnosis goes on without it."""
        patience_s = np.maximum(_LEAST_OVERDUE_S, _OVERDUE_ANSWER_TIMES * self._answer_time_s)
        return np.minimum(patience_s, self._policy.request_timeout_s)

    def answering(self, now_s: float) -> Mask:
        in_time: Mask = now_s - self._unanswered_since_s < self.overdue_after_s
        return in_time & ~self.gone

    def judge_silence(self, now_s: float, fresh_probes: Mask, leading: bool) -> None:
        """One that takes requests is silent when it ignores them; any other, when it is late."""
        timeout_s = self._policy.request_timeout_s
        ignores = now_s - self._unanswered_since_s > timeout_s
        was_heard = np.isfinite(self.heard_s)
        if not leading:  # the leader asks every agent in every interval
            ignores = was_heard & (now_s - self.heard_s > 3 * self._policy.interval_s + timeout_s)
        has_fresh = np.bincount(self.of_probe[fresh_probes], minlength=len(self.gone)) > 0
        stopped = ~has_fresh & (ignores | was_heard) & (now_s - self.heard_s > timeout_s)
        self.silent = np.where(self.takes_requests, ignores, stopped)
        self.silent[-1] = False

    def any_unheard(self, components: Indices, since_s: float) -> bool:
        """Whether one of these is an agent that may just have stopped."""
        return bool(np.isin(self.component[self.heard_s < since_s], components).any())

    def state(self, agent: int) -> str:
        if self.gone[agent]:
            return self.announced[agent]
        if self.silent[agent]:
            return "silent"
        known = agent in self.announced or np.isfinite(self.heard_s[agent])
        return "online" if known else "unknown"
