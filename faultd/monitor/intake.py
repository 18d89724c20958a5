"""Admits results: the right sender, once each, in order, and on the monitor's clock."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from faultd.arrays import Indices
from faultd.monitor.agent_clock import AgentClock
from faultd.monitor.ledger import Ledger
from faultd.protocol.results import Rejection, Result
from faultd.topology.model import Topology

_LEAST_REMEMBERED = 10_000  # results; a broker redelivers only those that were in flight
_MOST_CLOCKS = 100_000  # anyone may send for a probe without an agent
_LONGEST_QUOTE = 100


@dataclass
class Admitted:
    """Columns of equal length, in order of arrival."""

    results: list[Result] = field(default_factory=list)
    probes: list[int] = field(default_factory=list)
    measured_s: list[float] = field(default_factory=list)


class Intake:
    def __init__(self, topology: Topology, ledger: Ledger, request_timeout_s: float) -> None:
        self._index = topology.probe_index
        self._owners = [probe.agent for probe in topology.probes]
        self._ledger, self._timeout_s = ledger, request_timeout_s
        self._clocks: defaultdict[str, AgentClock] = defaultdict(AgentClock)
        self._waiting = Admitted()
        self._last_measured_s = [-inf] * len(self._owners)
        self._last_stamp = [-inf] * len(self._owners)
        # Two generations, so that memory is bounded and the latest are always remembered.
        self._seen: set[int] = set()
        self._seen_before: set[int] = set()
        self._generation_size = max(_LEAST_REMEMBERED, len(self._owners))

    def admit(self, now_s: float, agent: str, results: list[Result]) -> list[Rejection]:
        offset_s = self._clock_offset_s(now_s, agent, results)
        rejections, waiting = [], self._waiting
        for result in results:
            probe = self._index.get(result.probe)
            if probe is None:
                rejections.append(Rejection("unknown_probe", _quoted(result)))
            elif (owner := self._owners[probe]) not in (agent, None):
                rejections.append(Rejection("wrong_agent", f"{_quoted(result)} is {owner}'s"))
            elif self._is_duplicate(probe, result):
                rejections.append(Rejection("duplicate", _quoted(result)))
            elif (measured_s := self._place(now_s, offset_s, probe, result)) is None:
                rejections.append(Rejection("late", f"{_quoted(result)} has a newer result"))
            else:
                waiting.results.append(result)
                waiting.probes.append(probe)
                waiting.measured_s.append(measured_s)
        return rejections

    def take(self) -> Admitted:
        admitted, self._waiting = self._waiting, Admitted()
        return admitted

    def take_over(self, other: "Intake", probes: Indices, from_probes: Indices) -> None:
        self._clocks = other._clocks
        for probe, earlier in zip(probes.tolist(), from_probes.tolist(), strict=True):
            self._last_measured_s[probe] = other._last_measured_s[earlier]
            self._last_stamp[probe] = other._last_stamp[earlier]

    def _clock_offset_s(self, now_s: float, agent: str, results: list[Result]) -> float:
        stamped = [result for result in results if result.time is not None]
        if not stamped:
            return 0.0
        if len(self._clocks) > _MOST_CLOCKS:
            self._clocks.clear()
        newest = max(stamped, key=lambda result: result.time or 0.0)
        sent_s = self._ledger.sent_s(newest.request) if newest.request else None
        just_measured = sent_s is not None and now_s - sent_s <= self._timeout_s
        clock = self._clocks[agent]
        clock.observe(now_s, now_s - (newest.time or 0.0), just_measured)
        return clock.offset_s

    def _is_duplicate(self, probe: int, result: Result) -> bool:
        if result.time is None and result.request is None:
            return False
        identity = hash((probe, result.time, result.request))
        if identity in self._seen or identity in self._seen_before:
            return True
        if len(self._seen) >= self._generation_size:
            self._seen, self._seen_before = set(), self._seen
        self._seen.add(identity)
        return False

    def _place(self, now_s: float, offset_s: float, probe: int, result: Result) -> float | None:
        """When the result was measured, or None if the probe already has a later one."""
        last_s = self._last_measured_s[probe]
        if result.request and (sent_s := self._ledger.sent_s(result.request)) is not None:
            # The earliest that it can have been measured, whatever the agent's clock says.
            measured_s = min(sent_s, now_s)
            if measured_s < min(last_s, now_s - self._timeout_s):
                return None
        elif result.time is not None:
            measured_s = min(result.time + offset_s, now_s)
            out_of_order = result.time < self._last_stamp[probe]
            if measured_s < last_s and (out_of_order or measured_s < last_s - self._timeout_s):
                return None
        else:
            measured_s = now_s
        if result.time is not None:
            self._last_stamp[probe] = result.time
        measured_s = self._last_measured_s[probe] = max(measured_s, last_s)
        return measured_s


def _quoted(result: Result) -> str:
    return f"probe {result.probe[:_LONGEST_QUOTE]!r}"
