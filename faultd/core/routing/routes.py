"""The routing stage: samples and traces in; each probe's path out, and how sure that is."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Floats, Indices, Mask
from faultd.core.detection.samples import Samples
from faultd.core.routing.assignment import Assignment
from faultd.core.routing.bypasses import Bypasses
from faultd.core.routing.graph import Graph
from faultd.core.routing.habits import Habits
from faultd.core.routing.history import History
from faultd.core.routing.hops import HopReader, TraceReading
from faultd.core.routing.inquiries import Inquiries
from faultd.core.routing.link_pings import way_to_port
from faultd.core.routing.stretches import Hops
from faultd.core.routing.ttls import Ttls
from faultd.core.routing.unlisted import Unlisted
from faultd.core.routing.ways import BACK, OUT, Forwarding, Leg, Way, is_within, reverse
from faultd.topology.keys import Keys
from faultd.topology.model import Topology
from faultd.topology.paths import SURE_SHARE, Paths

_FLOW_KINDS = (None, "icmp", "udp")  # a trace of any other shows its route, but not its own member
_UNSURE_FOR_S = 10.0  # a probe waits this long for its trace, and then counts without it
_NONE: Indices = np.empty(0, np.intp)


@dataclass(frozen=True)
class EndedTrace:
    leg: Leg
    agent: str
    asked_s: float
    hops: Hops | None  # None if it was refused, lost or set aside
    reached: bool = False


@dataclass(frozen=True)
class Routed:
    paths: Paths
    moved_s: Floats  # when each took its path
    usable: Mask  # for each sample: it is from its probe's present path
    unanswered: Mask  # its last sample had no reply
    moved: Indices
    renamed: Indices  # their paths are known better, and are the same
    rerouted: bool  # the avoided or dead links have changed
    cannot_vouch: Mask  # a pass says nothing of its path, which it does not wholly take
    unsure: Mask  # it may have moved, and a trace will soon tell
    outdated: Mask  # routes near it have changed, and its trace is yet to come
    off_map: Mask  # it crosses something that the graph lacks, so it accuses nothing either


class Routes:
    def __init__(self, inventory: Topology, follow: bool, unlisted: Unlisted) -> None:
        self.graph = Graph(inventory)
        self.follows, self.unlisted = follow, unlisted
        self.assignment = Assignment(self.graph, follow)
        self.topology = self.assignment.topology  # with the pings to links' addresses
        count = len(self.topology.probes)
        self.ttls, self._habits = Ttls(count), Habits(self.graph)
        self._suspects: Collection[int] = ()
        # An address that has never answered may be filtered, so its silence is no failure.
        self.has_answered: Mask = self.assignment.own_link < 0
        self.bypasses = Bypasses(self.assignment)
        self.inquiries = Inquiries(self.assignment, self.bypasses)
        self.unknown_hops: dict[Leg, tuple[str, ...]] = {}  # of each leg's latest trace
        self.dead: frozenset[int] = frozenset()  # components that routing cannot be using
        self.blurred_s: dict[str, float] = {}  # for each agent, its last trace that was
        self.strays = 0  # moves that traces have shown, in all
        self.moved_s = np.full(count, -np.inf)
        self._off_map = np.zeros((2, count), bool)  # by each leg's last trace

    @property
    def keys(self) -> Keys:
        """For each probe, what its baseline is kept under."""
        return self.ttls.added_to(self.assignment.keys)

    def may_have_been_left(self, component: int, since_s: float) -> bool:
        """For all that traces have shown since then. Hops alone do not tell a link from a tunnel
        beside it, and only the port that answers does."""
        arcs = self.graph.arcs_of(component)
        if not arcs or (self.bypasses.by_port_s[arcs] >= since_s).any():
            return False
        is_avoided = self.bypasses.avoided.keys() >= set(arcs)
        if is_avoided and not self.inquiries.is_in_use(component, since_s):
            return True
        return any(self.graph.has_way_round(arc, self._habits.may_be_no_hop) for arc in arcs[::2])

    def columns(self) -> dict[str, NDArray[Any]]:
        """Views of what is saved for each probe."""
        return {
            "has_answered": self.has_answered,
            "unanswered": self.assignment.unanswered,
            "ttl": self.ttls.latest,
            "ttl_as_filed": self.ttls.as_filed,
        }

    def resume(self, dead: frozenset[int], now_s: float) -> None:
        """Take up what was restored, which is no move. Its ways are in doubt until traced."""
        self.bypasses.review((), lambda _: ())
        self._reroute(dead, {}, now_s)
        self.assignment.settle(np.flatnonzero(~self.assignment.unanswered), _NONE, {}, now_s)
        self.assignment.history = History()
        self._take_answering(np.flatnonzero(self.has_answered))
        for leg, traced in enumerate(self.assignment.traced):
            self.inquiries.doubted_s[leg, list(traced)] = now_s

    def take_over(self, other: "Routes", probes: Indices, from_probes: Indices) -> None:
        """After a reload, traces stand, unless the graph has changed and they may read anew."""
        self._habits.take_over(other._habits)
        self.strays, self.blurred_s = other.strays, other.blurred_s
        self.inquiries.is_outdated[:, probes] = other.inquiries.is_outdated[:, from_probes]
        if self.graph.arc_keys != other.graph.arc_keys:
            if len(self.graph.unlisted) > len(other.graph.unlisted):  # no cost says who takes it
                self.inquiries.outdate_probes(probes, np.inf)
            return
        self.bypasses.take_over(other.bypasses, probes, from_probes)
        if self.graph.arrival_addresses == other.graph.arrival_addresses:
            self.inquiries.take_over(other.inquiries, probes, from_probes)

    def advance(
        self,
        now_s: float,
        samples: Samples,
        ttls: Floats,
        traces: Sequence[EndedTrace],
        dead: frozenset[int],
        suspects: Collection[int],
    ) -> Routed:
        """`suspects` are links that may be dead."""
        assignment, self._suspects = self.assignment, suspects
        outcomes = [(trace.leg.probe, self._take_trace(trace, now_s)) for trace in traces]
        left, narrowed = ([p for p, moved in outcomes if moved is each] for each in (True, False))
        returning = self.bypasses.take_returns(suspects)
        self.bypasses.review(suspects, self.inquiries.to_tell_of)
        rerouted, displaced = self._reroute(dead, returning, now_s)

        replied = ~((samples.received == 0) | (samples.ok == 0))
        self._take_answering(samples.probe[replied & ~self.has_answered[samples.probe]])
        usable = self.has_answered[samples.probe] & (samples.time_s >= self.moved_s[samples.probe])
        was_unanswered = assignment.unanswered.copy()
        sampled, unanswered = np.zeros((2, len(was_unanswered)), bool)
        unanswered[samples.probe[usable]] = ~replied[usable]
        sampled[samples.probe[usable]] = True
        answered = np.flatnonzero(sampled & ~unanswered)
        if (rehashed := self.inquiries.is_outdated & unanswered).any():
            assignment.loosen(rehashed, suspects)
        left_s = self.bypasses.left_s(assignment.forwarding.dead)
        changed, strayed = assignment.settle(answered, np.flatnonzero(unanswered), left_s, now_s)

        is_move = was_unanswered | unanswered
        is_move[narrowed] = False
        is_move |= (
            assignment.own_link >= 0
        ) & ~assignment.unanswered  # with a plain ping's way back
        is_move[left] = is_move[displaced] = is_move[strayed] = True
        moved, renamed = changed[is_move[changed]], changed[~is_move[changed]]
        self.moved_s[moved] = now_s
        self.inquiries.doubt(np.flatnonzero(was_unanswered != assignment.unanswered), now_s)
        self.ttls.expect_anew(moved, assignment.is_as_filed(moved), now_s)
        # A sample from during a move belongs to neither path. Total loss belongs to the old one.
        usable &= (samples.time_s >= self.moved_s[samples.probe]) | unanswered[samples.probe]
        if self.follows:
            first, other = self.ttls.take(samples.probe[usable], ttls[usable], now_s)
            usable &= ~(ttls > 0) | (ttls == self.ttls.latest[samples.probe])
            answered = answered[self.moved_s[answered] < now_s]
            self.ttls.learn(answered, assignment.is_as_filed(answered), now_s)
            if len(first) or len(other):
                self.inquiries.doubt(other[self.ttls.astray[other]], now_s)
                moved = np.union1d(moved, other)
                renamed = np.setdiff1d(np.union1d(renamed, first), moved)
        off_map = self._off_map[OUT] | self._off_map[BACK]
        stops_short = (assignment.own_link >= 0) & ~assignment.crosses_own_link
        return Routed(
            paths=assignment.paths,
            moved_s=self.moved_s,
            usable=usable,
            unanswered=assignment.unanswered.copy(),
            moved=moved,
            renamed=renamed,
            rerouted=rerouted,
            cannot_vouch=stops_short | off_map | self.ttls.astray,
            unsure=self.inquiries.unsure(now_s - _UNSURE_FOR_S),
            outdated=self.inquiries.outdated,
            off_map=off_map,
        )

    def _take_answering(self, probes: Indices) -> None:
        self.has_answered[probes] = True
        pings = probes[self.assignment.own_link[probes] >= 0].tolist()
        self._habits.live_addresses.update(self.topology.probes[p].target or "" for p in pings)

    def _take_trace(self, trace: EndedTrace, now_s: float) -> bool | None:
        """Returns whether it has moved its probe, or only narrowed its path; None for neither."""
        assignment, (probe, leg) = self.assignment, trace.leg
        is_first = trace.leg not in self.bypasses.usual
        was_outdated = self.inquiries.asked_s[leg, probe] == -np.inf
        if not self.inquiries.take_ending(trace.leg, trace.asked_s) or trace.hops is None:
            return None
        source, target = assignment.ends(probe)
        ends = (source, target) if leg == OUT else (target, source)
        traced = assignment.traced[leg].get(probe)
        reader = HopReader(self._habits, assignment.forwarding, self._suspects, ends, trace.hops)
        reading = reader.read(trace.reached, traced or ())
        self._take_reading(trace, reading, now_s)
        if (way := reading.way) is None:
            return None
        if reading.end != ends[1]:
            return self._take_part(trace.leg, way, reading.end, ends[1], now_s)
        if self.topology.probes[probe].kind not in _FLOW_KINDS:
            computed = assignment.computed_way(probe, leg)
            way = computed if is_within(way, computed) else way
        self.bypasses.take_way(trace.leg, way, reading.shown, trace.asked_s)
        if way == traced:
            return None
        former = assignment.way(probe, leg)
        if moved := not is_within(way, former):
            self.strays += not is_first
            if not is_first:
                left = dict(former).keys() - dict(way).keys()
                self.inquiries.take_left(left, trace.asked_s, is_news=not was_outdated)
        assignment.pin(probe, leg, way, now_s, moved=moved)
        if leg == BACK:
            self.ttls.expect_anew(np.array([probe]), np.array([False]), now_s)
        if trace.reached and trace.asked_s >= self.inquiries.doubted_s[leg, probe]:
            assignment.release(probe)
        return moved

    def _take_reading(self, trace: EndedTrace, reading: TraceReading, now_s: float) -> None:
        graph, (probe, leg) = self.graph, trace.leg
        self._off_map[leg, probe] = reading.way is None
        is_answered = not self.assignment.unanswered[probe]
        is_empty = is_answered and not trace.hops and bool(self._habits.answering)
        is_blurred = reading.is_blurred or is_empty
        self.inquiries.take_clarity(trace.leg, is_blurred=is_blurred)
        if is_blurred:
            self.blurred_s[trace.agent] = now_s
        if reading.unknown_hops:
            self.unknown_hops[trace.leg] = reading.unknown_hops
        else:
            self.unknown_hops.pop(trace.leg, None)
        for sighting in reading.unlisted:
            if self.unlisted.sight(sighting, trace.agent, trace.asked_s, now_s):
                self.inquiries.doubted_s[leg, probe] = now_s
        links = {arc: graph.link_component(arc) for arc in reading.shown}
        for link in graph.unlisted.intersection(links.values()):
            self.unlisted.cross(self.topology.components[link].id, trace.agent, now_s)
        # A ping to a link's address crosses it whatever routing thinks of it.
        chosen = [arc for arc, link in links.items() if link != self.assignment.own_link[probe]]
        self.bypasses.take_crossings(chosen, reading.by_port, trace.asked_s)
        self.inquiries.take_shown(chosen, trace.leg)

    def _take_part(self, leg: Leg, part: Way, end: int, target: int, now_s: float) -> bool | None:
        """A trace that died on its way still shows how the probe's path begins. If it died where
        the costs lead on to a suspect link, then it probably went on there."""
        assignment, graph, probe = self.assignment, self.graph, leg.probe
        believed = assignment.last_answered_path(probe)
        shares = [(believed.get(graph.link_component(arc), 0), share) for arc, share in part]
        is_as_believed = all(known >= min(share, SURE_SHARE) for known, share in shares)
        onward = set(map(graph.link_component, graph.arcs_from[end]))
        suspects = onward.intersection(self._suspects)
        stays = suspects | (onward & graph.unlisted)  # no cost says who takes an unlisted link
        if is_as_believed and not (suspects and stays.isdisjoint(believed)):
            return None
        # Dead links are not gone round, as they kill it. Nor are avoided ones, by turning back.
        for avoided in (assignment.forwarding.avoided, frozenset[int]()):
            routes = assignment.forwarding_without(avoided)
            if assignment.own_link[probe] >= 0:
                rest = way_to_port(routes, end, self.topology.probes[probe].target or "")
            else:
                rest = routes.way(end, target, OUT)
            if dict(rest).keys().isdisjoint(dict(reverse(part))):
                break
        if is_as_believed and suspects.isdisjoint(graph.link_component(arc) for arc, _ in rest):
            return None
        moved = is_as_believed or not all(known for known, _ in shares)
        assignment.pin(probe, leg.leg, tuple(dict((*part, *rest)).items()), now_s, moved=moved)
        assignment.hold(probe, routes)
        return moved

    def _reroute(
        self, dead: frozenset[int], returning: Mapping[Leg, Way], now_s: float
    ) -> tuple[bool, Indices]:
        before, avoided = self.assignment.forwarding, frozenset(self.bypasses.avoided)
        if dead == self.dead and avoided == before.avoided and not returning:
            return False, _NONE
        self.dead = dead
        arcs = frozenset(arc for component in dead for arc in self.graph.arcs_of(component))
        routes = Forwarding(self.graph, avoided, arcs)
        ways = [dict(traced) for traced in self.assignment.traced]
        displaced = self.assignment.reroute(routes, returning, now_s)
        for leg, (was, traced) in enumerate(zip(ways, self.assignment.traced, strict=True)):
            guessed = [p for p in displaced.tolist() if p in was and traced.get(p) is not was[p]]
            self.inquiries.doubted_s[leg, guessed] = now_s
        # Routers hash flows afresh when an ECMP group changes, also those on its other members.
        self.inquiries.outdate_probes(displaced, now_s - _UNSURE_FOR_S / 10)
        return True, displaced
