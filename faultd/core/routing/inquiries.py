"""Which traces would settle a doubt: whether a probe has moved, or a component is still in use.

Nothing is kept of an inquiry. Its answer is read afresh from when each leg and arc was last traced.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.routing.assignment import Assignment
from faultd.core.routing.bypasses import Bypasses
from faultd.core.routing.ways import BACK, OUT, Leg, sure_arcs
from faultd.topology.paths import SURE_SHARE, Paths

_WITNESSES = 3  # traces that may fail to tell, before no more are tried
_MOST_CONSIDERED = 40  # of the probes across an arc
_MOST_COMPONENTS = 48  # in one inquiry; in a blackout the rest do without


@dataclass(frozen=True)
class Inquiry:
    """What traces are yet to tell."""

    components: frozenset[int] = frozenset()  # whether these are in use
    legs: tuple[Leg, ...] = ()  # the traces that would


class Inquiries:
    def __init__(self, assignment: Assignment, bypasses: Bypasses) -> None:
        self._assignment, self._graph, self._bypasses = assignment, assignment.graph, bypasses
        shape = 2, len(assignment.own_link)  # legs, probes
        self.asked_s = np.full(shape, -np.inf)  # of the last trace that ended, if that stands
        self.doubted_s = np.full(shape, -np.inf)  # of the last sign that it may have moved
        self.traceable: Mask = np.zeros(shape, bool)
        self.is_outdated: Mask = np.zeros(shape, bool)  # routes near it have changed
        # Its last trace lacked replies that would have settled its way, as routers limit those.
        self.is_blurred: Mask = np.zeros(shape, bool)
        self._left_s: dict[int, list[float]] = {}  # when the last few legs were seen off each arc
        self.shown_by: dict[int, Leg] = {}  # for each arc, the last leg that was seen on it
        self._unshown: set[int] = set()  # arcs that have gone out of use, as far as traces tell
        self._across: tuple[Paths | None, dict[int, Indices]] = None, {}

    def take_over(self, other: "Inquiries", probes: Indices, from_probes: Indices) -> None:
        self.asked_s[:, probes] = other.asked_s[:, from_probes]
        self.doubted_s[:, probes] = other.doubted_s[:, from_probes]
        place = dict(zip(from_probes.tolist(), probes.tolist(), strict=True))
        shown_by = other.shown_by.items()
        self.shown_by = {a: Leg(place[g.probe], g.leg) for a, g in shown_by if g.probe in place}

    def take_ending(self, leg: Leg, asked_s: float) -> bool:
        """Returns whether it is that leg's latest trace."""
        is_latest = bool(asked_s >= self.asked_s[leg.leg, leg.probe])
        if is_latest:
            self.asked_s[leg.leg, leg.probe], self.is_outdated[leg.leg, leg.probe] = asked_s, False
        return is_latest

    def take_shown(self, arcs: Collection[int], leg: Leg) -> None:
        self.shown_by.update(dict.fromkeys(arcs, leg))
        self._unshown.difference_update(arcs)

    def doubt(self, probes: Indices, now_s: float) -> None:
        self.doubted_s[:, probes] = now_s

    def take_left(self, arcs: Collection[int], at_s: float, *, is_news: bool) -> None:
        """One leg has left these arcs. Unless that was expected, the others on them may have."""
        for arc in arcs:
            self._left_s[arc] = [*self._left_s.get(arc, ())[1 - _WITNESSES :], at_s]
        for probes in self._probes_across(map(self._graph.link_component, arcs if is_news else ())):
            self.outdate_probes(probes, at_s)

    def outdate_probes(self, probes: Indices, at_s: float) -> None:
        times_s = self.asked_s[:, probes]
        self.asked_s[:, probes] = np.where(times_s < at_s, -np.inf, times_s)
        self.is_outdated[:, probes] |= times_s < at_s

    def take_clarity(self, leg: Leg, *, is_blurred: bool) -> None:
        """A trace that ICMP limits have blurred is tried once more."""
        at = leg.leg, leg.probe
        if is_blurred and not self.is_blurred[at]:
            self.asked_s[at], self.is_outdated[at] = -np.inf, True
        self.is_blurred[at] = is_blurred

    @property
    def due(self) -> Mask:
        """(legs, probes): those that may have moved since their last trace."""
        due: Mask = (self.doubted_s > self.asked_s) & self.traceable
        return due

    def unsure(self, after_s: float) -> Mask:
        due = self.due & (self.doubted_s > after_s)
        unsure: Mask = due[OUT] | due[BACK]
        return unsure

    @property
    def outdated(self) -> Mask:
        """The probes with a leg that can be traced, and has not been since routes changed."""
        outdated = self.is_outdated & self.traceable
        return np.asarray(outdated[OUT] | outdated[BACK])

    def is_in_use(self, component: int, since_s: float) -> bool:
        """By a trace's word. For a router, that is transit."""
        return bool((self._bypasses.crossed_s[self._arcs(component)] >= since_s).any())

    def has_worked(self, component: int, since_s: float) -> bool:
        """A trace has reached it or come from it since then."""
        return bool((self._bypasses.crossed_s[self._graph.arcs_of(component)] >= since_s).any())

    def has_been_left(self, component: int, since_s: float) -> bool:
        """Several legs have been seen off it since then, and none on it."""
        times_s = (at_s for arc in self._arcs(component) for at_s in self._left_s.get(arc, ()))
        is_enough = sum(at_s >= since_s for at_s in times_s) >= _WITNESSES
        return is_enough and not self.is_in_use(component, since_s)

    def would_show(self, component: int) -> bool:
        """Whether there is a way round it, and a leg that has shown it can still be traced."""
        arcs = self._arcs(component)
        legs = filter(None, map(self.shown_by.get, arcs))
        is_traceable = any(self.traceable[leg, probe] for probe, leg in legs)
        return is_traceable and self._graph.has_way_round(arcs[0], lambda _: True)

    def inquire(self, components: Mapping[int, float], probes: Mapping[int, float]) -> Inquiry:
        """Each is given with the time as of which it is in doubt."""
        legs = [
            Leg(probe, leg)
            for probe, since_s in probes.items()
            for leg in (OUT, BACK)
            if self.traceable[leg, probe] and self.asked_s[leg, probe] < since_s
        ]
        doubted = (each for each in components.items() if not self.is_in_use(*each))
        wanted = self._legs_across(dict(islice(doubted, _MOST_COMPONENTS)), self._arcs)
        return Inquiry(frozenset(wanted), (*legs, *chain(*wanted.values())))

    def to_tell_of(self, arcs: Mapping[int, float]) -> dict[int, list[Leg]]:
        """The traces that would show whether each has been in use since its time, if any would."""
        return self._legs_across(arcs, lambda arc: [arc])

    def for_bypasses(self) -> Iterator[Leg]:
        """The traces that would show which of the arcs that legs have left are out of use."""
        in_question = islice(self._bypasses.in_question.items(), _MOST_COMPONENTS)
        return chain(*self.to_tell_of(dict(in_question)).values())

    def unseen_since(self, since_s: float) -> Iterator[Leg]:
        """Traces across the arcs that have been in use, and that none has crossed lately."""
        crossed_s, avoided = self._bypasses.crossed_s, self._bypasses.avoided
        for arc in np.flatnonzero((crossed_s < since_s) & (crossed_s > -np.inf)).tolist():
            if arc in avoided or arc in self._unshown or (shown := self.shown_by.get(arc)) is None:
                continue
            probe, leg = shown
            if self.traceable[leg, probe] and self.asked_s[leg, probe] < since_s:
                yield shown
            elif wanted := self._legs_over([arc], since_s):
                yield wanted[0]
            else:
                self._unshown.add(arc)

    def _legs_across(
        self, since_s: Mapping[int, float], arcs_of: Callable[[int], list[int]]
    ) -> dict[int, list[Leg]]:
        arcs = {each: arcs_of(each) for each in since_s}
        self._probes_across(map(self._graph.link_component, chain(*arcs.values())))  # in one pass
        wanted = {each: self._legs_over(arcs[each], since_s[each]) for each in since_s}
        return {each: legs for each, legs in wanted.items() if legs}

    def _legs_over(self, arcs: Collection[int], since_s: float) -> list[Leg]:
        """The shortest that are thought to take any of these arcs, and were traced before then."""
        assignment, wanted, tried = self._assignment, list[Leg](), 0
        links = dict.fromkeys(map(self._graph.link_component, arcs))
        probes = np.concatenate([np.empty(0, np.intp), *self._probes_across(links)])
        probes = probes[~assignment.unanswered[probes] & self.traceable[:, probes].any(axis=0)]
        probes = probes[~np.isin(assignment.own_link[probes], list(links))]
        shortest = np.argsort(assignment.paths.lengths(probes), kind="stable")[:_MOST_CONSIDERED]
        # Where hops are silent or hidden, the last to show an arc will likely do so again.
        shown = [leg.probe for leg in map(self.shown_by.get, arcs) if leg and leg.probe in probes]
        for probe in dict.fromkeys([*shown[:1], *probes[shortest].tolist()]):
            for leg in (OUT, BACK):
                if not self.traceable[leg, probe]:
                    continue
                if sure_arcs(self._graph, assignment.way(probe, leg)).isdisjoint(arcs):
                    continue
                if self.asked_s[leg, probe] < since_s:
                    wanted.append(Leg(probe, leg))
                elif self.is_blurred[leg, probe]:
                    continue
                if (tried := tried + 1) == _WITNESSES:
                    return wanted
        return wanted

    def _arcs(self, component: int) -> list[int]:
        graph = self._graph
        return (
            graph.arcs_from[component] if component < graph.node_count else graph.arcs_of(component)
        )

    def _probes_across(self, links: Iterable[int]) -> list[Indices]:
        """For each link, those that surely cross it."""
        paths, wanted = self._assignment.paths, list(links)
        if self._across[0] is not paths:
            self._across = paths, {}
        known = self._across[1]
        if new := [link for link in dict.fromkeys(wanted) if link not in known]:
            bundles = list(map(self._graph.bundle_of, new))
            across = paths.across(np.concatenate(bundles))
            ends = np.cumsum([0, *map(len, bundles)])
            for link, (start, end) in zip(new, pairwise(across.indptr[ends]), strict=True):
                shares = np.bincount(across.indices[start:end], across.data[start:end])
                known[link] = np.flatnonzero(shares >= SURE_SHARE)
        return [known[link] for link in wanted]
