"""Puts what the network stage knows into ids and Unix times, and notes each change."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from faultd.arrays import Mask
from faultd.core.routing.bypasses import Avoidance, Leg
from faultd.core.routing.findings import BypassedLink, Difference, RouteChange, Routing, TakenPath
from faultd.core.routing.history import in_stages
from faultd.core.routing.routes import Routes
from faultd.core.routing.ways import BACK, OUT, Forwarding
from faultd.protocol.replicas import AvoidedArc

_CHANGES_KEPT = 50
_REVIEW_EVERY_S = 1.0  # for what reads every path


class Account:
    def __init__(self, routes: Routes) -> None:
        self._routes, self._graph = routes, routes.graph
        self.bypassed_since_unix_s: dict[int, float] = {}  # by link
        self.changes: deque[RouteChange] = deque(maxlen=_CHANGES_KEPT)  # newest first
        self._detoured: set[int] = set()  # dead links that traffic has found a way round
        self._differences: tuple[Difference, ...] = ()
        self._reviewed_s, self._strays = -np.inf, 0

    def review(self, now_s: float, unix_s: float, rerouted: bool) -> list[RouteChange]:
        """The changes since the last call."""
        routes, graph = self._routes, self._graph
        if not rerouted and now_s - self._reviewed_s < _REVIEW_EVERY_S:
            return []
        self._reviewed_s = now_s
        dead = {graph.link_component(arc) for arc in routes.assignment.forwarding.dead}
        self._detoured &= dead
        self._detoured |= routes.assignment.detoured(sorted(dead - self._detoured))
        avoided = routes.bypasses.avoided
        left = (arc for arc, why in avoided.items() if why.witnesses)  # others are only inferred
        bypassed = {graph.link_component(arc) for arc in left if routes.bypasses.was_in_use(arc)}
        bypassed |= self._detoured
        shunned = [
            (arc, leg.probe)
            for arc, avoidance in avoided.items()
            if not routes.bypasses.was_seen_in_use(arc) and graph.link_component(arc) not in dead
            for leg in avoidance.witnesses
        ]
        self._differences = routes.differences.listed(shunned, routes.traced_s, unix_s - now_s)

        known, components = self.bypassed_since_unix_s, graph.topology.components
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
            if strays and not changes:
                changes.append(RouteChange("moved", round(unix_s, 3), None, strays))
        self.bypassed_since_unix_s = {link: known.get(link, unix_s) for link in sorted(bypassed)}
        self.changes.extendleft(changes)
        return changes

    def routing(self, down: Mask, working: Mask, cannot_trace: Sequence[str]) -> Routing:
        """The masks are over components."""
        components = self._graph.topology.components
        bypassed = (
            BypassedLink(
                components[link].id,
                since_unix_s,
                "down" if down[link] else "working" if working[link] else "unknown",
            )
            for link, since_unix_s in self.bypassed_since_unix_s.items()
        )
        return Routing(
            followed=self._routes.follows,
            bypassed=tuple(bypassed),
            differences=self._differences,
            changes=tuple(self.changes),
            cannot_trace=tuple(cannot_trace),
            traced_probes=len(self._routes.assignment.traced[OUT]),
        )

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
                was_in_use=bypasses.was_seen_in_use(arc),
                witnesses=[self._routes.topology.probes[leg.probe].id for leg in why.witnesses],
            )
            for arc, why in bypasses.avoided.items()
        ]

    def adopt(self, avoided: Sequence[AvoidedArc], now_s: float) -> None:
        """Take a leader's word, or an earlier run's."""
        graph, bypasses, topology = self._graph, self._routes.bypasses, self._routes.topology
        known, bypasses.avoided = bypasses.avoided, {}
        for each in avoided:
            link = topology.component_index.get(each.link)
            probes = (topology.probe_index.get(name) for name in each.witnesses)
            witnesses = tuple(Leg(probe) for probe in probes if probe is not None)
            for arc in () if link is None else graph.arcs_of(link):
                if topology.components[graph.tails[arc]].id == each.source:
                    bypasses.avoided[arc] = known.get(arc) or Avoidance(now_s, witnesses)
                    if each.was_in_use:
                        bypasses.seen_in_use_s[arc] = max(bypasses.seen_in_use_s[arc], 0)
