"""Which agents faultd can see through, and which of them answer requests."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.protocol.presence import AgentState
from faultd.topology.model import Topology

_LEAST_OVERDUE_S = 3.0  # longer than a probe takes to time out in a usual agent
_OVERDUE_ANSWER_TIMES = 3.0
_LAST_RESULTS_S = 2.0  # results that were on their way when an agent left are no sign of life
_ANSWER_TIME_DECAY = 0.9


@dataclass(frozen=True)
class Reach:
    """Through which probes faultd can see and ask, at one moment."""

    in_sight: Mask  # its agent is there, and so is the one that answers it
    requestable: Mask  # it has an agent, and is not passive
    takes_requests: Mask  # and that agent has been seen to answer one
    answering: Mask  # its agent has left no request waiting for long
    gone: Mask  # its agent has said so, or its last will has
    overdue_after_s: Floats
    agent: Indices  # for each probe, a number for its agent
    heard_s: Mapping[int, float]  # for each agent's component, when the agent was last heard
    # Agents that were lost at about one time, while others stayed; with when they were last heard.
    vanished: tuple[tuple[tuple[int, ...], float], ...] = ()


@dataclass(frozen=True)
class RememberedAgent:
    """What is saved of one."""

    heard_s: float | None
    takes_requests: bool
    silent: bool


class Presence:
    """Arrays have one entry an agent, and a last one that stands for "no agent"."""

    def __init__(self, topology: Topology, interval_s: float, request_timeout_s: float) -> None:
        named = [agent.id for agent in topology.agents] + [p.agent for p in topology.probes]
        self.ids = [name for name in dict.fromkeys(named) if name is not None]
        self.index = {name: position for position, name in enumerate(self.ids)}
        size, self._interval_s, self._timeout_s = len(self.ids) + 1, interval_s, request_timeout_s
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
        # When the first and the last were sent of the requests that it has answered in a row.
        self._run_began_s, self._run_ends_s = np.full((2, size), -np.inf)
        self.gone: Mask = np.zeros(size, bool)  # by its own word, or its last will
        self.silent: Mask = np.zeros(size, bool)
        self._requestable = np.array([bool(p.agent and not p.passive) for p in topology.probes])
        self._paths = topology.paths
        self._needing: tuple[list[int], Mask] = [], np.zeros(len(self.of_probe), bool)

    @property
    def asked_in_turn(self) -> Mask:
        """The probes whose agents have been seen to answer requests."""
        asked: Mask = self._requestable & self.takes_requests[self.of_probe]
        return asked

    def announce(self, now_s: float, agent: str, state: AgentState) -> None:
        if (position := self.index.get(agent)) is not None:
            self.announced[position] = state
            self._announced_s[position] = now_s
            self.gone[position] = state != "online"
            self._unanswered_since_s[position] = np.inf
            self._run_ends_s[position] = -np.inf

    def heard(self, now_s: float, agent: str, quotes_request: bool, sent_s: float | None) -> None:
        if (position := self.index.get(agent)) is None:
            return
        if now_s > self.heard_s.item(position):
            self.heard_s[position] = now_s
        if self.gone.item(position) and now_s - self._announced_s[position] >= _LAST_RESULTS_S:
            self.gone[position] = False
        self._unanswered_since_s[position] = np.inf
        if quotes_request:
            self.takes_requests[position] = True
        if sent_s is not None:
            remembered_s = _ANSWER_TIME_DECAY * self._answer_time_s.item(position)
            self._answer_time_s[position] = max(now_s - sent_s, remembered_s)
            if (gap_s := sent_s - self._run_ends_s.item(position)) > 0:
                self._run_ends_s[position] = sent_s
                if gap_s > self._interval_s + self._timeout_s:
                    self._run_began_s[position] = sent_s

    def asked(self, now_s: float, probes: Indices) -> None:
        agents = self.of_probe[probes]
        self._unanswered_since_s[agents] = np.minimum(self._unanswered_since_s[agents], now_s)

    def start_afresh(self) -> None:
        """Requests that were lost with the broker are no agent's doing."""
        self._unanswered_since_s[~self.silent] = np.inf
        self.announced.clear()
        self.gone[:] = False

    def remembered(self) -> dict[str, RememberedAgent]:
        return {
            name: RememberedAgent(heard_s if np.isfinite(heard_s) else None, takes, silent)
            for name, heard_s, takes, silent in zip(
                self.ids,
                self.heard_s.tolist(),
                self.takes_requests.tolist(),
                (self.silent | self.gone).tolist(),
                strict=False,
            )
        }

    def restore(self, now_s: float, agents: Mapping[str, RememberedAgent]) -> None:
        for name in self.index.keys() & agents.keys():
            position, agent = self.index[name], agents[name]
            self.heard_s[position] = -np.inf if agent.heard_s is None else min(agent.heard_s, now_s)
            self.takes_requests[position] = agent.takes_requests
            self._unanswered_since_s[position] = -np.inf if agent.silent else np.inf

    def take_over(self, other: "Presence") -> None:
        for name in self.index.keys() & other.index.keys():
            new, old = self.index[name], other.index[name]
            if old in other.announced:
                self.announced[new] = other.announced[old]
            self.gone[new] = other.gone[old]
            self._unanswered_since_s[new] = other._unanswered_since_s[old]

    def reach(self, now_s: float, fresh: Mask, *, connected: bool, leading: bool) -> Reach:
        """`fresh` has the probes whose last samples are not yet stale."""
        self._judge_silence(now_s, fresh, leading)
        away, agent = self.gone | self.silent, self.of_probe
        components = self.component[away & (self.component >= 0)].tolist()
        if components != self._needing[0]:  # its peers get no echo
            self._needing = components, self._paths.shares_of(components) > 0
        # How long a request is waited for before the diagnosis goes on without it.
        patience_s = np.maximum(_LEAST_OVERDUE_S, _OVERDUE_ANSWER_TIMES * self._answer_time_s)
        patience_s = np.minimum(patience_s, self._timeout_s)
        answering = (now_s - self._unanswered_since_s < patience_s) & ~self.gone
        return Reach(
            in_sight=~away[agent] & ~self._needing[1] & connected,
            requestable=self._requestable,
            takes_requests=self.asked_in_turn,
            answering=answering[agent],
            gone=self.gone[agent],
            overdue_after_s=patience_s[agent],
            agent=agent,
            heard_s=dict(zip(self.component.tolist(), self.heard_s.tolist(), strict=True)),
            vanished=tuple(self._vanished(away)) if connected and away.sum() > 1 else (),
        )

    def was_listening(self, agents: Indices, asked_s: Floats) -> Mask:
        """Whether each answered requests from before and after this time. If not, a request that
        it left unanswered may never have reached it."""
        was: Mask = (self._run_began_s[agents] <= asked_s) & (asked_s <= self._run_ends_s[agents])
        return was

    def _vanished(self, away: Mask) -> Iterator[tuple[tuple[int, ...], float]]:
        """One that said goodbye was stopped."""
        stopped = [agent for agent, state in self.announced.items() if state == "offline"]
        lost = np.setdiff1d(np.flatnonzero(away & np.isfinite(self.heard_s)), stopped)
        lost = lost[np.argsort(self.heard_s[lost])]
        apart = np.diff(self.heard_s[lost]) > self._interval_s + self._timeout_s
        for group in np.split(lost, np.flatnonzero(apart) + 1):
            since_s = float(self.heard_s[group].max(initial=-np.inf))
            if len(group) > 1 and (self.heard_s[~away] > since_s + self._timeout_s).any():
                yield tuple(group.tolist()), since_s

    def _judge_silence(self, now_s: float, fresh: Mask, leading: bool) -> None:
        """One that takes requests is silent when it ignores them; any other, when it is late."""
        timeout_s = self._timeout_s
        ignores = now_s - self._unanswered_since_s > timeout_s
        was_heard = np.isfinite(self.heard_s)
        if not leading:  # the leader asks every agent in every interval
            ignores = was_heard & (now_s - self.heard_s > 3 * self._interval_s + timeout_s)
        has_fresh = np.bincount(self.of_probe[fresh], minlength=len(self.gone)) > 0
        stopped = ~has_fresh & (ignores | was_heard) & (now_s - self.heard_s > timeout_s)
        self.silent = np.where(self.takes_requests, ignores, stopped)
        self.silent[-1] = False

    def state(self, agent: int) -> str:
        if self.gone[agent]:
            return self.announced[agent]
        if self.silent[agent]:
            return "silent"
        known = agent in self.announced or np.isfinite(self.heard_s[agent])
        return "online" if known else "unknown"
