"""Puts what the network stage knows into ids and Unix times, and notes each change."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np

from faultd.core.routing.bypasses import Avoidance
from faultd.core.routing.findings import (
    BypassedLink,
    Difference,
    LinkHealth,
    Routing,
    TakenPath,
)
from faultd.core.routing.history import in_stages
from faultd.core.routing.routes import Routes
from faultd.core.routing.ways import BACK, OUT, Forwarding, Leg
from faultd.protocol.events import RouteChange
from faultd.protocol.replicas import AvoidedArc

_CHANGES_KEPT, _DIFFERENCES_SHOWN = 50, 200
_REVIEW_EVERY_S = 1.0  # for what reads every path
_Subject = tuple[Literal["unknown_hop", "unknown_link", "costs"], str]


class Account:
    def __init__(self, routes: Routes) -> None:
        self._routes, self._graph = routes, routes.graph
        self.bypassed_since_unix_s: dict[int, float] = {}  # by link
        self.changes: deque[RouteChange] = deque(maxlen=_CHANGES_KEPT)  # newest first
        self._detoured: set[int] = set()  # dead links that traffic has found a way round
        self._reviewed_s, self._strays = -np.inf, routes.strays
        self._differences: tuple[float, tuple[Difference, ...]] = -np.inf, ()

    def review(self, now_s: float, unix_s: float, rerouted: bool) -> list[RouteChange]:
        """The changes since the last call."""
        routes, graph = self._routes, self._graph
        if not rerouted and now_s - self._reviewed_s < _REVIEW_EVERY_S:
            return []
        self._reviewed_s = now_s
        dead = {graph.link_component(arc) for arc in routes.assignment.forwarding.dead}
        self._detoured &= dead
        self._detoured |= routes.assignment.detoured(sorted(dead - self._detoured))
        known, components = self.bypassed_since_unix_s, graph.topology.components
        bypassed = self._detoured | {graph.link_component(arc) for arc, _ in self.left()}
        changes = [
            RouteChange(
                "bypassed" if link in bypassed else "restored",
                round(unix_s, 3),
                components[link].id,
                routes.assignment.filed_across(link),
            )
            for link in sorted(bypassed ^ known.keys())
        ]
        if changes or not routes.bypasses.in_question:
            strays, self._strays = routes.strays - self._strays, routes.strays
            if strays > 0 and not changes:
                changes.append(RouteChange("moved", round(unix_s, 3), None, strays))
        self.bypassed_since_unix_s = {link: known.get(link, unix_s) for link in sorted(bypassed)}
        self.changes.extendleft(changes)
        return changes

    def left(self) -> Iterator[tuple[int, Avoidance]]:
        """The avoided arcs that legs have left. The others are inferred, or were never in use."""
        avoided = self._routes.bypasses.avoided.items()
        return ((arc, why) for arc, why in avoided if why.witnesses and self._was_in_use(arc, why))

    def _was_in_use(self, arc: int, why: Avoidance) -> bool:
        """By a trace's word; or by the file's, if the link may have been dead from the start."""
        routes, link = self._routes, self._graph.link_component(arc)
        if self._was_crossed(arc):
            return True
        costs_hold = len(routes.assignment.off_route) < len(why.witnesses)
        pings = routes.assignment.pings_of.get(link, [])
        return costs_hold and not routes.has_answered[pings].any()

    def _was_crossed(self, arc: int) -> bool:
        return bool(np.isfinite(self._routes.bypasses.crossed_s[[arc, arc ^ 1]]).any())

    def routing(
        self,
        health: Callable[[int], LinkHealth],
        cannot_trace: Sequence[str],
        unwatched: tuple[str, ...],
        to_unix_s: float,
    ) -> Routing:
        components = self._graph.topology.components
        if self._differences[0] < self._reviewed_s:
            self._differences = self._reviewed_s, tuple(self._listed_differences(to_unix_s))
        bypassed = self.bypassed_since_unix_s.items()
        return Routing(
            followed=self._routes.follows,
            bypassed=tuple(BypassedLink(components[k].id, at_s, health(k)) for k, at_s in bypassed),
            differences=self._differences[1],
            changes=tuple(self.changes),
            cannot_trace=tuple(cannot_trace),
            traced_probes=len(self._routes.assignment.traced[OUT]),
            unlisted=tuple(components[each].id for each in sorted(self._graph.unlisted)),
            unwatched=unwatched,
        )

    def _listed_differences(self, to_unix_s: float) -> Iterator[Difference]:
        """Only each leg's latest trace counts, so one ends when the network or file is mended."""
        shown_by: dict[_Subject, list[int]] = defaultdict(list)
        for subject, probe in self._all_differences():
            shown_by[subject].append(probe)
        ranked = sorted(shown_by, key=lambda each: (each[0] == "costs", -len(shown_by[each])))
        for subject in ranked[:_DIFFERENCES_SHOWN]:
            probes = np.unique(shown_by[subject])
            times_s = self._routes.inquiries.asked_s[:, probes].max(axis=0)
            latest = self._routes.topology.probes[probes[times_s.argmax()]].id
            yield Difference(*subject, latest, len(probes), max(times_s.max() + to_unix_s, 0.0))

    def _all_differences(self) -> Iterator[tuple[_Subject, int]]:
        routes, graph, links = self._routes, self._graph, self._graph.topology.links
        for leg, addresses in routes.unknown_hops.items():
            yield from ((("unknown_hop", address), leg.probe) for address in addresses)
        for link in (each for each in graph.unlisted if each >= graph.node_count):
            ends = "--".join(links[link - graph.node_count].ends)
            across = routes.assignment.paths.crossing(link).tolist()
            yield from ((("unknown_link", ends), probe) for probe in across)
        for probe, arc in routes.assignment.off_route.items():
            if graph.link_component(arc) not in graph.unlisted:
                yield ("costs", links[arc // 2].id), probe
        for arc, why in routes.bypasses.avoided.items():
            if not self._was_crossed(arc) and arc not in routes.assignment.forwarding.dead:
                yield from ((("costs", links[arc // 2].id), leg.probe) for leg in why.witnesses)

    def taken_paths(self, probe: int, to_unix_s: float) -> list[TakenPath]:
        assignment, taken = self._routes.assignment, []
        if not assignment.is_routed[probe]:
            return []
        stays = assignment.history.stays(probe, assignment.stay(probe))
        # One that gets no reply is still on the path where it was last answered.
        keys = [stay.key for stay, _, _ in stays]
        present = keys.index(key) if (key := int(assignment.keys[probe])) in keys else 0
        for number, (stay, since_s, until_s) in enumerate(stays[present:]):
            then = Forwarding(self._graph, stay.avoided, stay.dead)
            out, back = (
                in_stages(
                    self._graph,
                    stay.known[leg] or assignment.computed_way(probe, leg, then),
                    stay.traced[leg],
                )
                for leg in (OUT, BACK)
            )
            times_s = since_s, until_s if number else None
            since, until = (None if time_s is None else time_s + to_unix_s for time_s in times_s)
            taken.append(TakenPath(out, back, since, until))
        return taken

    def avoided_arcs(self) -> list[AvoidedArc]:
        """For the other replicas."""
        graph, bypasses = self._graph, self._routes.bypasses
        names = graph.topology.components
        return [
            AvoidedArc(
                link=names[graph.link_component(arc)].id,
                source=names[graph.tails[arc]].id,
                was_in_use=self._was_crossed(arc),
                witnesses=[self._routes.topology.probes[leg.probe].id for leg in why.witnesses],
            )
            for arc, why in bypasses.avoided.items()
        ]

    def adopt(self, avoided: Sequence[AvoidedArc], now_s: float) -> None:
        """Take a leader's word, or an earlier run's."""
        graph, bypasses, topology = self._graph, self._routes.bypasses, self._routes.topology
        told = {}
        for each in avoided:
            link = topology.component_index.get(each.link)
            probes = (topology.probe_index.get(name) for name in each.witnesses)
            witnesses = tuple(Leg(probe) for probe in probes if probe is not None)
            for arc in () if link is None else graph.arcs_of(link):
                if topology.components[graph.tails[arc]].id == each.source:
                    told[arc] = Avoidance(now_s, witnesses)
                    if each.was_in_use:
                        bypasses.crossed_s[arc] = max(bypasses.crossed_s[arc], 0)
        bypasses.tell(told)
