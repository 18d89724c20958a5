"""The network stage: samples, traces and doubts in; each probe's path out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Floats, Indices, Mask
from faultd.core.detection.samples import Samples
from faultd.core.routing.assignment import Assignment
from faultd.core.routing.bypasses import INQUIRY_S, Bypasses, Leg
from faultd.core.routing.differences import Differences
from faultd.core.routing.graph import Graph
from faultd.core.routing.history import History
from faultd.core.routing.hops import Hops, read_hops
from faultd.core.routing.ttls import Ttls
from faultd.core.routing.ways import BACK, OUT, Forwarding, is_within
from faultd.topology.keys import Keys
from faultd.topology.model import Topology
from faultd.topology.paths import Paths

FLOW_KINDS = (None, "icmp", "udp")  # a trace of any other shows its route, but not its own member
_UNSURE_FOR_S = 10.0  # a probe waits this long for its trace, and then counts without it
_TTL_CHANGES_FOLLOWED_UP = 3  # in a step; the others will have the same cause
_NONE: Indices = np.empty(0, np.intp)


@dataclass(frozen=True)
class EndedTrace:
    leg: Leg
    asked_s: float
    hops: Hops | None  # None if it was refused, lost or set aside
    reached: bool = False


@dataclass(frozen=True)
class Doubts:
    """What the later stages last made of the network."""

    traceable: Mask  # (legs, probes)
    dead: frozenset[int] = frozenset()  # components that routing cannot be using
    silent_since_s: Mapping[int, float] = field(default_factory=dict)  # links, by their pings
    changed: Indices = field(default_factory=lambda: _NONE)  # they began to fail, or recovered
    witnesses: Mapping[int, float] = field(default_factory=dict)  # to be checked as of a time


@dataclass(frozen=True)
class Routed:
    paths: Paths
    usable: Mask  # for each sample: it is from its probe's present path
    unanswered: Mask  # its last sample had no reply
    moved: Indices
    renamed: Indices  # their paths are known better, and are the same
    rerouted: bool  # the avoided or dead links have changed
    cannot_vouch: Mask  # a pass says nothing of its path, which it does not wholly take
    unsure: Mask  # it may have moved, and a trace will soon tell
    is_settled: bool  # no inquiry is open
    checked: frozenset[int]  # the witnesses whose paths stand
    urgent: tuple[tuple[Leg, float], ...]  # traces that are waited for, and as of when
    watched: tuple[tuple[Leg, ...], ...]  # for each avoided arc, who would show its return
    to_ping: Mapping[int, float]  # the pings to avoided links, each with since when it is
    doubted_s: Floats  # (legs, probes): since when a trace is due, or -inf
    traced_s: Floats  # (legs, probes): when the last was asked for; -inf if it is outdated


class Routes:
    def __init__(self, inventory: Topology, follow: bool) -> None:
        self.graph = Graph(inventory)
        self.follows = follow
        self.assignment = Assignment(self.graph, follow)
        self.topology = self.assignment.topology  # with the pings to links' addresses
        count = len(self.topology.probes)
        self.differences = Differences(self.assignment)
        self.ttls = Ttls(count)
        # An address that has never answered may be filtered, so its silence is no failure.
        self.has_answered: Mask = self.assignment.own_link < 0
        self.bypasses = Bypasses(self.assignment, self.has_answered)
        self.traced_s, self._doubted_s = np.full((2, 2, count), -np.inf)
        self._moved_s = np.full(count, -np.inf)
        self._last_doubts: Doubts | None = None
        self._muted: tuple[Paths | None, list[int], Mask] = None, [], np.zeros(count, bool)
        self.dead: frozenset[int] = frozenset()  # components that routing cannot be using
        self.strays = 0  # moves that traces have shown, in all

    @property
    def keys(self) -> Keys:
        """For each probe, what its baseline is kept under."""
        return self.ttls.added_to(self.assignment.keys)

    def columns(self) -> dict[str, NDArray[Any]]:
        """Views of what is saved for each probe."""
        return {
            "has_answered": self.has_answered,
            "unanswered": self.assignment.unanswered,
            "ttl": self.ttls.latest,
            "ttl_as_filed": self.ttls.as_filed,
        }

    def resume(self, dead: frozenset[int], now_s: float) -> None:
        """Take up what was restored, which is no move."""
        self._reroute(dead, now_s)
        self.assignment.settle(np.flatnonzero(~self.assignment.unanswered), _NONE)
        self.assignment.history = History()

    def take_over(self, other: "Routes", probes: Indices, from_probes: Indices) -> None:
        """After a reload, only the probes whose traces were left out need tracing again."""
        for leg, traced in enumerate(self.assignment.traced):
            kept = np.isin(probes, list(traced))
            self.traced_s[leg, probes[kept]] = other.traced_s[leg, from_probes[kept]]

    def advance(
        self,
        now_s: float,
        samples: Samples,
        ttls: Floats,
        traces: Sequence[EndedTrace],
        doubts: Doubts,
    ) -> Routed:
        assignment = self.assignment
        left = [trace.leg.probe for trace in traces if self._take_trace(trace, now_s)]
        self._take_doubts(doubts, now_s)
        self.bypasses.conclude(now_s, doubts.traceable[OUT] & ~assignment.unanswered)
        if revived := self.dead - doubts.dead:
            witnesses = self.bypasses.await_return(revived, doubts.traceable[OUT], now_s)
            self._doubted_s[OUT, witnesses] = now_s
        rerouted, displaced = self._reroute(doubts.dead, now_s)

        replied = ~((samples.received == 0) | (samples.ok == 0))
        self.has_answered[samples.probe[replied]] = True
        usable = self.has_answered[samples.probe] & (samples.time_s >= self._moved_s[samples.probe])
        was_unanswered = assignment.unanswered.copy()
        unanswered = np.zeros_like(was_unanswered)
        unanswered[samples.probe[usable]] = ~replied[usable]
        sampled = np.zeros_like(unanswered)
        sampled[samples.probe[usable]] = True
        answered = np.flatnonzero(sampled & ~unanswered)
        changed = assignment.settle(answered, np.flatnonzero(unanswered))

        is_move = was_unanswered | unanswered
        is_move[left] = is_move[displaced] = True
        moved, renamed = changed[is_move[changed]], changed[~is_move[changed]]
        self._moved_s[moved] = now_s
        self._doubted_s[:, moved[was_unanswered[moved]]] = now_s
        self.ttls.expect_anew(moved, assignment.is_as_filed(moved), now_s)
        # A sample from during a move belongs to neither path. Total loss belongs to the old one.
        usable &= (samples.time_s >= self._moved_s[samples.probe]) | unanswered[samples.probe]
        if self.follows:
            first, other = self.ttls.take(samples.probe[usable], ttls[usable], now_s)
            usable &= ~(ttls > 0) | (ttls == self.ttls.latest[samples.probe])
            answered = answered[self._moved_s[answered] < now_s]
            self.ttls.learn(answered, assignment.is_as_filed(answered), now_s)
            self._follow_up(other[self.ttls.astray[other]], now_s)
            moved = np.union1d(moved, other)
            renamed = np.setdiff1d(np.union1d(renamed, first), moved)
        return self._routed(now_s, doubts, usable, moved, renamed, rerouted)

    def _take_trace(self, trace: EndedTrace, now_s: float) -> bool:
        """Returns whether it has moved its probe."""
        assignment, (probe, leg) = self.assignment, trace.leg
        self.traced_s[leg, probe] = max(self.traced_s[leg, probe], trace.asked_s)
        self.bypasses.trace_ended(trace.leg, trace.asked_s)
        if trace.hops is None or trace.asked_s < self._moved_s[probe] - INQUIRY_S:
            return False
        former = assignment.way(probe, leg)
        likely = [former] if probe in assignment.traced[leg] else []
        if not assignment.costs_are_wrong:
            likely.append(assignment.computed_way(probe, leg) if likely else former)
        ends = int(assignment.source[probe]), int(assignment.target[probe])
        source, target = ends if leg == OUT else ends[::-1]
        way, *_ = reading = read_hops(self.graph, source, target, trace.hops, trace.reached, likely)
        self.differences.take(probe, leg, reading)
        if way is None or (trace.asked_s < self._moved_s[probe] and not is_within(way, former)):
            return False
        if self.topology.probes[probe].kind not in FLOW_KINDS:
            computed = assignment.computed_way(probe, leg)
            way = computed if is_within(way, computed) else way
        self.bypasses.take_way(trace.leg, way, former, trace.asked_s, now_s)
        moved = not is_within(way, former)
        self.strays += moved and probe in assignment.traced[leg]
        if way != assignment.traced[leg].get(probe):
            assignment.pin(probe, leg, way, now_s, moved=moved)
        if leg == BACK:
            self.ttls.expect_anew(np.array([probe]), np.array([False]), now_s)
        return moved

    def _take_doubts(self, doubts: Doubts, now_s: float) -> None:
        if doubts is self._last_doubts or not self.follows:
            return
        known = self._last_doubts or Doubts(doubts.traceable)
        self._last_doubts = doubts
        self._doubted_s[:, doubts.changed] = now_s
        for link, since_s in doubts.silent_since_s.items():
            if link not in known.silent_since_s:
                self.bypasses.inquire(self.graph.arcs_of(link), since_s, now_s)
        for probe, since_s in doubts.witnesses.items():
            if known.witnesses.get(probe) != since_s:
                self._check(probe, since_s, now_s)

    def _follow_up(self, astray: Indices, now_s: float) -> None:
        self._doubted_s[:, astray] = now_s
        for probe in astray[:_TTL_CHANGES_FOLLOWED_UP].tolist():
            self._check(probe, now_s, now_s)

    def _check(self, probe: int, since_s: float, now_s: float) -> None:
        """Trace its way out, and have other probes' ways out confirm its way back."""
        if self.assignment.is_routed[probe] and not self.assignment.unanswered[probe]:
            self._doubted_s[:, probe] = np.maximum(self._doubted_s[:, probe], since_s)
            arcs = (arc for arc, share in self.assignment.way(probe, BACK) if share == 1)
            self.bypasses.inquire(arcs, since_s, now_s)

    def _reroute(self, dead: frozenset[int], now_s: float) -> tuple[bool, Indices]:
        self.dead = dead
        arcs = frozenset(arc for component in dead for arc in self.graph.arcs_of(component))
        self.bypasses.forget_detours(self.assignment.forwarding, arcs)
        before, avoided = self.assignment.forwarding, frozenset(self.bypasses.avoided)
        if (avoided, arcs) == (before.avoided, before.dead):
            return False, _NONE
        displaced = self.assignment.reroute(Forwarding(self.graph, avoided, arcs), now_s)
        for leg, traced in enumerate(self.assignment.traced):
            self.traced_s[leg, [p for p in displaced.tolist() if p not in traced]] = -np.inf
        return True, displaced

    def _routed(
        self,
        now_s: float,
        doubts: Doubts,
        usable: Mask,
        moved: Indices,
        renamed: Indices,
        rerouted: bool,
    ) -> Routed:
        assignment = self.assignment
        due = (self._doubted_s > self.traced_s) & doubts.traceable & ~assignment.unanswered
        doubted_s = np.where(due, self._doubted_s, -np.inf)
        unsure = doubted_s.max(axis=0) > now_s - _UNSURE_FOR_S
        stops_short = (assignment.own_link >= 0) & ~assignment.crosses_own_link
        # Where the costs have proved wrong, a path is only a guess until it is traced.
        guessed = doubts.traceable[OUT] & np.isinf(self.traced_s[OUT]) & assignment.costs_are_wrong
        waiting = [
            (Leg(probe, leg), since_s)
            for probe, since_s in doubts.witnesses.items()
            for leg in (OUT, BACK)
            if due[leg, probe] and now_s - since_s < INQUIRY_S
        ]
        checked = doubts.witnesses.keys() - {leg.probe for leg, _ in waiting}
        return Routed(
            paths=assignment.paths,
            usable=usable,
            unanswered=assignment.unanswered.copy(),
            moved=moved,
            renamed=renamed,
            rerouted=rerouted,
            cannot_vouch=stops_short | guessed | self.ttls.astray | self._across_silent(doubts),
            unsure=unsure,
            is_settled=not self.bypasses.in_question,
            checked=frozenset(p for p in checked if not self._in_question(p, doubts, now_s)),
            urgent=(*waiting, *islice(self.bypasses.wanted(), 1000)),
            watched=self.bypasses.watched(),
            to_ping={
                ping: why.since_s
                for arc, why in self.bypasses.avoided.items()
                for ping in assignment.pings_of.get(self.graph.link_component(arc), ())
            },
            doubted_s=doubted_s,
            traced_s=self.traced_s.copy(),
        )

    def _in_question(self, witness: int, doubts: Doubts, now_s: float) -> bool:
        """A silent link is a suspect whether or not routing uses it."""
        inquired = map(self.graph.link_component, self.bypasses.in_question)
        links = [link for link in inquired if link not in doubts.silent_since_s]
        if not links or now_s - doubts.witnesses[witness] > INQUIRY_S:
            return False
        return bool(np.isin(self.assignment.paths.components(witness)[0], links).any())

    def _across_silent(self, doubts: Doubts) -> Mask:
        """Replies over a link that is silent to its own pings have probably gone round it."""
        seen_s, own_link = self.bypasses.seen_in_use_s, self.assignment.own_link
        paths, links = self.assignment.paths, sorted(doubts.silent_since_s)
        links = [k for k in links if seen_s[self.graph.arcs_of(k)].max() < doubts.silent_since_s[k]]
        if self._muted[1] != links or (links and self._muted[0] is not paths):
            muted = np.zeros(len(own_link), bool)
            if links:
                across = paths.across(np.array(links)).tocoo()
                muted[across.row[own_link[across.row] != np.array(links)[across.col]]] = True
            self._muted = paths, links, muted
        return self._muted[2]
