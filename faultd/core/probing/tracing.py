"""Which traces to ask for, and which of those that arrive were asked for.

First come those that a diagnosis waits for, and then those of probes that may have moved. Next is
one for each bypassed link, and for each link in use that no trace has crossed for a minute. What is
left goes to those never traced and the oldest.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.ingest.presence import Presence, Reach
from faultd.core.probing.budget import Budget, Willingness
from faultd.core.probing.rations import Rations, Urgency
from faultd.core.routing.hops import has_loop
from faultd.core.routing.routes import EndedTrace, Routes
from faultd.core.routing.ways import BACK, OUT, Leg
from faultd.protocol.request_ids import RequestIds, read_trace_id
from faultd.protocol.requests import Request
from faultd.protocol.results import Rejection
from faultd.protocol.targets import ECHO_PORT
from faultd.protocol.traces import TRACE_KIND, Trace
from faultd.topology.keys import Keys
from faultd.topology.model import Topology

_SHARE_OF_RATE = 0.25
_ROTATION_INTERVALS, _LEAST_AN_INTERVAL = 120, 10
# Traces that one agent runs at once. Routers limit their ICMP errors, so more would go silent.
_MOST_URGENT, _MOST_ROUTINE = 12, 4
# Linux sends one host an ICMP error a second. An agent that has met such a limit keeps to it.
_PACED_GAP_S, _PACED_FOR_S = 1.1, 60.0
_CROSSED_WITHIN_INTERVALS = 5  # and one more, until it is planned
_PATIENCE_S = 15.0
_PINGS_AT_THE_END = 2  # what an ICMP trace takes of its target's budget
_MOST_CONSIDERED = 2000


class _Asked(NamedTuple):
    leg: Leg
    at_s: float


class Tracing:
    def __init__(
        self,
        routes: Routes,
        keys: Keys,
        presence: Presence,
        rations: Rations,
        ids: RequestIds,
        rates: tuple[float, float],
        now_s: float,
    ) -> None:
        """`rates` is (interval_s, rate)."""
        topology, agents, self._presence = routes.topology, presence.ids, presence
        self._routes, self._rations = routes, rations
        self._topology, self._keys, self._agents, self._ids = topology, keys, agents, ids
        self._interval_s, max_rate_per_s = rates
        self._addresses = _agents_addresses(topology)
        self._tracer = self._tracers(
            routes.assignment.is_routed & routes.follows
        )  # (legs, probes): an agent's number, or -1
        self._refusals = [Willingness(len(agents) + 1) for _ in (OUT, BACK)]
        self._budget = Budget(max_rate_per_s * _SHARE_OF_RATE, now_s)
        self._is_in_rotation = (self._tracer >= 0) & (routes.assignment.own_link < 0)
        turns = max(self._is_in_rotation.sum() / _ROTATION_INTERVALS, _LEAST_AN_INTERVAL)
        self._rotation = Budget(turns / self._interval_s, now_s, burst=turns)
        self._next_watch_s, self._watches, self._watching = now_s, 0, list[Leg]()
        self._open: dict[str, _Asked] = {}
        self._ended: list[EndedTrace] = []
        self._traced_s = np.full(len(agents), -np.inf)  # when each was last asked
        self._again_before_s = -np.inf
        self.has_backlog = False

    @property
    def refusing_agents(self) -> list[str]:
        return [self._agents[n] for n in np.flatnonzero(self._refusals[OUT].refusing[:-1])]

    def traceable(self, now_s: float, reach: Reach, has_answered: Mask) -> Mask:
        """(legs, probes)"""
        traceable = np.zeros(self._tracer.shape, bool)
        if self._traces_at_all:
            ready = np.zeros(len(self._agents) + 1, bool)
            ready[reach.agent[reach.takes_requests & reach.answering]] = True
            for leg, refusals in enumerate(self._refusals):
                traceable[leg] = (ready & refusals.willing(now_s))[self._tracer[leg]]
        return traceable & has_answered & reach.in_sight

    def receive(
        self, now_s: float, agent: str, trace: Trace, replicas: Collection[str]
    ) -> Rejection | None:
        asked = self._open.get(trace.request) or self._of_another(trace.request, replicas, now_s)
        number = -1 if asked is None else int(self._tracer[asked.leg.leg, asked.leg.probe])
        if asked is None or number < 0 or self._agents[number] != agent:
            return Rejection("unrequested", "no replica asked this agent for this trace")
        self._open.pop(trace.request, None)
        refused = trace.error is not None
        self._refusals[asked.leg.leg].note(now_s, [number] * (not refused), [number] * refused)
        hops = [None if hop is None else str(hop) for hop in trace.hops]
        loops = has_loop(hops)
        usable = None if refused or loops else hops
        self._ended.append(EndedTrace(asked.leg, agent, asked.at_s, usable, trace.reached))
        return Rejection("loop", "the trace passes one address twice") if loops else None

    def take_ended(self, now_s: float) -> list[EndedTrace]:
        for request, asked in list(self._open.items()):
            if now_s - asked.at_s > _PATIENCE_S:
                del self._open[request]
                self._ended.append(EndedTrace(asked.leg, "", asked.at_s, None))
                probe, leg = asked.leg
                agent = self._tracer[leg, probe : probe + 1]
                if self._presence.was_listening(agent, np.array([asked.at_s])).all():
                    self._refusals[leg].note(now_s, [], agent)
        ended, self._ended = self._ended, []
        return ended

    def take_over(self, other: "Tracing") -> None:
        """The traces that are under way still count after a reload."""
        for request, (leg, at_s) in other._open.items():
            if (probe := self._probe_of_key.get(int(other._keys[leg.probe]))) is not None:
                self._open[request] = _Asked(Leg(probe, leg.leg), at_s)

    def start_afresh(self, agent: int | None = None) -> None:
        """What was asked of an agent, or of all, is lost."""
        tracer = self._tracer
        self._open = {
            request: asked
            for request, asked in self._open.items()
            if agent not in (None, tracer[asked.leg.leg, asked.leg.probe])
        }
        for refusals in self._refusals if agent is not None else ():
            refusals.forget(agent or 0)

    def repeat_all(self, now_s: float) -> None:
        """For a new replica, which has heard none of them."""
        self._again_before_s = now_s

    def plan(
        self, now_s: float, urgent: Iterable[Leg], watched: Iterable[Sequence[Leg]], allowance: int
    ) -> list[tuple[str, Request]]:
        """`watched` has, for each bypassed link, the legs that would show its return."""
        traceable, self.has_backlog = self._routes.inquiries.traceable, False
        if not traceable.any():
            return []
        allowance = min(allowance, self._budget.allowance(now_s))
        under_way = {asked.leg for asked in self._open.values()}
        load = Counter((leg, int(self._tracer[leg, probe])) for probe, leg in under_way)
        planned: list[tuple[str, Request]] = []
        for wanted, most, in_turn in self._wanted(now_s, urgent, watched):
            probe, leg = wanted
            agent = int(self._tracer[leg, probe])
            if not traceable[leg, probe] or wanted in under_way:
                continue
            self.has_backlog |= not in_turn and wanted not in self._watching
            if len(planned) >= allowance or (in_turn and not self._rotation.allowance(now_s)):
                break
            is_paced = (
                now_s - self._routes.blurred_s.get(self._agents[agent], -np.inf) < _PACED_FOR_S
            )
            if is_paced and now_s - self._traced_s[agent] < _PACED_GAP_S:
                continue
            refusals = self._refusals[leg]
            is_proven = refusals.has_obliged[agent] and not refusals.refusing[agent]
            if load[leg, agent] < (most if is_proven else 1) and self._has_room(now_s, probe, most):
                load[leg, agent] += 1
                under_way.add(wanted)
                self._traced_s[agent] = now_s
                self._rotation.spend(in_turn)
                planned.append((self._agents[agent], self._request(now_s, wanted)))
        watching = (leg for leg in self._watching if traceable[leg.leg, leg.probe])
        self._watching = [leg for leg in watching if leg not in under_way]
        self._budget.spend(len(planned))
        return planned

    def _has_room(self, now_s: float, probe: int, most: int) -> bool:
        """An ICMP trace ends with pings to its target. An urgent one waits only for a limit."""
        is_urgent = most == _MOST_URGENT
        urgency = Urgency.WAITED_FOR if is_urgent else Urgency.SWEEP
        packets = self._rations.grant(now_s, probe, _PINGS_AT_THE_END, 1, urgency, size_bytes=0)
        return bool(packets) or (is_urgent and not self._rations.may_ration(probe))

    def _wanted(
        self, now_s: float, urgent: Iterable[Leg], watched: Iterable[Sequence[Leg]]
    ) -> Iterator[tuple[Leg, int, bool]]:
        """Each with how many its agent may then have open, and whether it is only its turn."""
        inquiries = self._routes.inquiries
        traceable, asked_s = inquiries.traceable, inquiries.asked_s
        yield from ((leg, _MOST_URGENT, False) for leg in (*urgent, *inquiries.for_bypasses()))
        # Those that get no reply are traced only for a finding, as each silent hop takes long.
        answered = traceable & ~self._routes.assignment.unanswered
        if (due := inquiries.due & answered).any():
            yield from ((leg, _MOST_ROUTINE, False) for leg in _least(-inquiries.doubted_s, due))
        if now_s >= self._next_watch_s:
            self._next_watch_s, self._watches = now_s + self._interval_s, self._watches + 1
            able = ([leg for leg in legs if traceable[leg.leg, leg.probe]] for legs in watched)
            self._watching = [legs[self._watches % len(legs)] for legs in able if legs]
            since_s = now_s - _CROSSED_WITHIN_INTERVALS * self._interval_s
            self._watching += dict.fromkeys(inquiries.unseen_since(since_s))
        yield from ((leg, _MOST_ROUTINE, False) for leg in self._watching)
        if (outdated := answered & (asked_s <= self._again_before_s)).any():
            places = self._turns[outdated.ravel()[self._turns]][:_MOST_CONSIDERED]
            yield from ((leg, _MOST_ROUTINE, False) for leg in _legs(places, outdated.shape[1]))
        if self._rotation.allowance(now_s) >= _LEAST_AN_INTERVAL - 1:  # a lot costs less a trace
            due = answered & (asked_s < now_s - self._interval_s) & self._is_in_rotation
            yield from ((leg, _MOST_ROUTINE, True) for leg in _least(asked_s, due))

    def _request(self, now_s: float, wanted: Leg) -> Request:
        probe = self._topology.probes[wanted.probe]
        params: dict[str, Any] = {k: probe.params[k] for k in ("dscp",) if k in probe.params}
        target = probe.target
        if probe.kind == "udp":
            ports = probe.params.get("source_port"), probe.params.get("port", ECHO_PORT)
            source_port, port = ports if wanted.leg == OUT else ports[::-1]
            params |= {"protocol": "udp", "source_port": source_port, "port": port}
        if wanted.leg == BACK:
            target = self._addresses[probe.agent or "", ":" in (target or "")]
        request = self._ids.for_trace(now_s, int(self._keys[wanted.probe]), wanted.leg)
        self._open[request] = _Asked(wanted, now_s)
        given = {name: value for name, value in params.items() if value is not None}
        return Request(request, probe.id, 1, TRACE_KIND, target, given or None)

    def _of_another(self, request: str, replicas: Collection[str], now_s: float) -> _Asked | None:
        read = read_trace_id(request)
        if read is None or read.replica not in replicas or read.probe_key not in self._probe_of_key:
            return None
        return _Asked(Leg(self._probe_of_key[read.probe_key], read.leg), now_s)

    def _tracers(self, routed: Mask) -> Indices:
        """A flow's peer traces its way back."""
        tracer = np.full((2, len(routed)), -1, np.intp)
        number = {agent: position for position, agent in enumerate(self._agents)}
        at = {ip: a.id for a in self._topology.agents for ip in (a.address, a.address6) if ip}
        for index in np.flatnonzero(routed).tolist():
            probe = self._topology.probes[index]
            if probe.agent is None or probe.passive or probe.target is None:
                continue
            tracer[OUT, index] = number[probe.agent]
            is_flow = probe.kind == "udp" and "source_port" in probe.params
            if is_flow and (probe.agent, ":" in probe.target) in self._addresses:
                tracer[BACK, index] = number.get(probe.peer or at.get(probe.target, ""), -1)
        return tracer

    @cached_property
    def _traces_at_all(self) -> bool:
        return bool((self._tracer >= 0).any())

    @cached_property
    def _probe_of_key(self) -> dict[int, int]:
        return {key: probe for probe, key in enumerate(self._keys.tolist())}

    @cached_property
    def _turns(self) -> Indices:
        """An order that mixes the agents, and so soon crosses every link.

        The flows between two agents stay together, since they share the work of routing.
        """
        pairs: dict[tuple[str | None, str | None], int] = {}
        numbers = [pairs.setdefault((p.agent, p.target), len(pairs)) for p in self._topology.probes]
        lots = np.random.default_rng(0).random(len(pairs))[numbers]
        return np.argsort(np.tile(lots, 2), kind="stable")


def _agents_addresses(topology: Topology) -> dict[tuple[str, bool], str]:
    """By agent, and whether it is IPv6."""
    nodes, addresses = {node.id: node for node in topology.nodes}, dict[tuple[str, bool], str]()
    for agent in topology.agents:
        host = agent if agent.address or agent.address6 else nodes.get(agent.node or "", agent)
        addresses |= {(agent.id, ":" in ip): ip for ip in (host.address, host.address6) if ip}
    return addresses


def _least(values: Floats, among: Mask) -> Iterator[Leg]:
    """Both are (legs, probes)."""
    places = np.flatnonzero(among)
    if len(places) > _MOST_CONSIDERED:  # argpartition is slow where most values are equal
        found = values.ravel()[places]
        places = places[found <= np.sort(found)[_MOST_CONSIDERED]]
    order = np.argsort(values.ravel()[places], kind="stable")[:_MOST_CONSIDERED]
    return _legs(places[order], values.shape[1])


def _legs(places: Indices, probe_count: int) -> Iterator[Leg]:
    return (Leg(place % probe_count, place // probe_count) for place in places.tolist())
