"""Reads a trace's hops as a way through the graph.

- The first hop is the agent's gateway, which is the agent's own node under an unlisted address.
- A router answers from the port that the packet came in by, from an address of its own or, as
  Linux does, from the port that leads back to the sender. Switches are no hop.
- A port answers a sender from one address, so another at the same place is another link's.
- The target answers from the address that was asked. An agent's host is no node, and is dropped.
- A router hands a packet for a port on its own subnet straight across, and never into a tunnel.
- A silent hop is a router that answers no trace, rather than one that used to. Where the next hop's
  port says otherwise, it may be either.
- Routers in a row that no link joins have a tunnel between them, or a link that the file lacks.
- Where there are tunnels, a router that has never answered may hide between any two. Only the port
  that the second answers from tells that from the link between them.
"""

from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

from faultd.core.routing.habits import Habits
from faultd.core.routing.sightings import lacking, new_ports
from faultd.core.routing.stretches import Hops, Stretch, likely_gaps, stretches_of
from faultd.core.routing.unlisted import Sighting
from faultd.core.routing.ways import OUT, Forwarding, Way, hop, split_evenly, sure_arcs
from faultd.topology.paths import SURE_SHARE


class TraceReading(NamedTuple):
    way: Way | None  # as far as the trace got; None if it crosses what the graph lacks
    end: int  # the last router that it reached
    shown: frozenset[int] = frozenset()  # the arcs that its hops leave in no doubt
    unknown_hops: tuple[str, ...] = ()
    unlisted: tuple[Sighting, ...] = ()
    is_blurred: bool = False  # a router that used to answer has not, and it is unclear which
    by_port: frozenset[int] = frozenset()  # those shown whose far ports answered


def has_loop(hops: Hops) -> bool:
    answered = [address for address in hops if address]
    return len(set(answered)) < len(answered)


class HopReader:
    """Reads one trace, and adds to `habits` what it shows of them."""

    def __init__(
        self,
        habits: Habits,
        routes: Forwarding,
        suspects: Collection[int],
        ends: tuple[int, int],
        hops: Hops,
    ) -> None:
        """`suspects` are links that may be dead."""
        self._habits, self._graph = habits, habits.graph
        self._routes, self._suspects, self._ends, self._hops = routes, suspects, ends, hops
        sender = self._graph.topology.nodes[ends[0]].id, any(":" in (at or "") for at in hops)
        self._borrowed = habits.borrowed.setdefault(sender, set())

    def read(self, reached: bool, former: Way) -> TraceReading:
        """`former` is the way that it was last traced on, if any."""
        habits, ends, hops = self._habits, self._ends, self._hops
        stretches = list(stretches_of(habits, self._suspects, ends, hops, reached))
        named = {ends[0], *(stretch.end for stretch in stretches)}
        way, shown, unlisted = list[tuple[int, float]](), set[int](), list[Sighting]()
        is_whole, is_blurred = True, False
        for stretch in stretches:
            is_first = stretch.start == ends[0] and ends[0] not in habits.without_gateway
            gaps = list(likely_gaps(stretch, is_first, is_last=stretch.end == ends[1]))
            found = self._walked(stretch, gaps, named, former)
            if found is None and self._may_be_tunnel(stretch, gaps[0]):
                found = self._tunnel(stretch)
            if found is None:
                unlisted += lacking(habits, stretch, gaps[0], is_last=stretch.end == ends[1])
                is_whole = False
            else:
                way += chain(*map(self._with_hidden, found[0]))
                shown |= found[1]
                unlisted += new_ports(habits, (*gaps[0], stretch.address), *found)
                if stretch.is_borrowed and (last := found[0][-1][0]) in found[1]:
                    self._borrowed.add(self._graph.end_names[last])
                if None in gaps[0]:
                    between = {self._graph.heads[arc] for arc, _ in found[0]} - named
                    is_open = len(found[1]) < len(found[0])
                    is_blurred |= is_open and bool(between) and between <= habits.answering
                    # Until it is seen again, a silence may be the target's first replies, lost.
                    is_at_target = stretch.end == ends[1] and gaps[0][-1] is None
                    is_blurred |= is_at_target and not (is_open or between <= habits.silent)
                    habits.silent.update(() if is_open else between)
                    # A lost reply and an odd port at once are no likelier than a hidden way.
                    if between & habits.answering and self._has_odd_port(stretch, found[0]):
                        is_whole, is_blurred = False, True
        known = self._graph.node_by_address
        unknown = tuple(address for address in hops[1:-1] if address and address not in known)
        end = stretches[-1].end if stretches else ends[0]
        crossed = (self._graph.heads[arc] for arc, share in way if share >= SURE_SHARE)
        routers = [ends[0], *(node for node in crossed if node not in self._graph.switches)]
        is_whole &= len(set(routers)) == len(routers)  # a guess that turns back is wrong
        whole = tuple(way) if is_whole else None
        ports = (self._graph.arcs_by_address.get(each.address or "", ()) for each in stretches)
        by_port = frozenset(shown.intersection(chain(*ports)))
        seen = frozenset(shown), unknown, tuple(unlisted)
        return TraceReading(whole, end, *seen, is_blurred, by_port)

    def _walked(
        self, stretch: Stretch, gaps: list[Hops], named: set[int], former: Way
    ) -> tuple[Way, set[int]] | None:
        """The way over listed links, and its arcs that the hops alone settle."""
        graph, (start, _, end, address, _) = self._graph, stretch
        habits, routes = self._habits, self._routes
        by_port = graph.arcs_by_address.get(address or "", ())
        direct = [arc for arc in by_port if graph.tails[arc] == start]
        if len(direct) == len(by_port) == 1 and not gaps[0] and end not in habits.off_port:
            return (hop(direct[0], 1.0),), set(direct)  # as for nearly every hop
        into = self._last_arcs(stretch, None if by_port else address)
        for last in (by_port, into) if by_port and end not in habits.off_port else (into,):
            if by_port and last is into and self._is_tunnel_end(stretch):
                return None
            for gap in gaps:
                for only_mute in (True, False)[: 1 + (None in gap)]:
                    if (way := self._walk(start, gap, arcs := last, named, only_mute)) is None:
                        continue
                    # A router that answers no trace may be the hop, if the port is another.
                    if not only_mute and self._walk(start, gap, into, named, True):
                        way = self._walk(start, gap, arcs := into, named, False) or way
                    links = (graph.link_component(arc) for arc, _ in way)
                    if only_mute and None in gap and any(link in self._suspects for link in links):
                        continue  # any router may miss one reply, so a guess must clear nothing
                    shown = sure_arcs(graph, way)
                    guessed = self._guessed(stretch, gap, shown.difference(by_port), named)
                    if guessed & routes.avoided or guessed & routes.dead:
                        return self._tunnel(stretch)
                    if not (gap or guessed) and self._has_odd_port(stretch, way):
                        habits.off_port.add(end)
                    if len(shown) == len(way):
                        return way, shown - guessed
                    likely = (*(() if only_mute else (former,)), routes.way(start, end, OUT))
                    within = (
                        self._walk(start, gap, arcs, named, only_mute, dict(w)) for w in likely
                    )
                    return next(filter(None, within), way), shown - guessed
        return None

    def _has_odd_port(self, stretch: Stretch, way: Way) -> bool:
        """Its end answered from a port that the way does not take, and is not known to do that."""
        by_port = self._graph.arcs_by_address.get(stretch.address or "", ())
        is_other = bool(by_port) and dict(way).keys().isdisjoint(by_port)
        return is_other and stretch.end not in self._habits.off_port

    def _guessed(self, stretch: Stretch, gap: Hops, arcs: set[int], named: set[int]) -> set[int]:
        """Those of these that a tunnel may have gone round."""
        graph, habits = self._graph, self._habits
        if not habits.has_tunnels:
            return set()
        if None in gap:  # hidden hops cannot be counted, so the silent ones may be anywhere
            barred = named | habits.answering | {graph.heads[arc] for arc in arcs}
            has_rival = graph.joins(stretch.start, stretch.end, lambda at: at not in barred)
            if has_rival or arcs & self._routes.dead:
                return arcs
        return {arc for arc in arcs if habits.may_skirt(arc, named)}

    def _last_arcs(self, stretch: Stretch, unknown: str | None) -> list[int]:
        """Those by which it may end. A port that traces have taught does not borrow an address."""
        graph = self._graph
        into = [arc ^ 1 for arc in graph.arcs_from[stretch.end]]
        into = [arc for arc in into if self._may_answer_from(arc, unknown)]
        if not (stretch.is_borrowed and graph.unlisted) or stretch.end in self._habits.off_port:
            return into
        listed = {arc for arc in into if graph.link_component(arc) not in graph.unlisted}
        beside = {graph.tails[arc] for arc in listed}
        return [
            arc
            for arc in into
            if arc in listed or not graph.arrival_addresses[arc] or graph.tails[arc] not in beside
        ]

    def _walk(
        self,
        start: int,
        gap: Hops,
        last: Collection[int],
        named: set[int],
        only_mute: bool,
        allowed: Collection[int] | None = None,
    ) -> Way | None:
        """All the walks that fit, as one way. A place in the search is a hop's number and node."""
        graph, here = self._graph, {start}
        steps: list[tuple[tuple[int, int], tuple[int, int], int]] = []
        for number in range(len(gap) + 1):
            for switch, arcs in graph.across_switches(here).items():
                for arc in arcs:
                    if graph.tails[arc] in here and (allowed is None or arc in allowed):
                        steps.append(((number, graph.tails[arc]), (number, switch), arc))
                        here.add(switch)
            if number == len(gap):
                arcs = [arc for arc in last if graph.tails[arc] in here]
            else:
                barred = named | self._habits.answering if only_mute and not gap[number] else named
                onward = (arc for tail in here for arc in graph.arcs_from[tail])
                arcs = [arc for arc in onward if graph.heads[arc] not in barred]
                arcs = [arc for arc in arcs if self._may_answer_from(arc, gap[number])]
            arcs = [arc for arc in arcs if allowed is None or arc in allowed]
            steps += (((number, graph.tails[a]), (number + 1, graph.heads[a]), a) for a in arcs)
            here = {graph.heads[arc] for arc in arcs}
        leads_there, kept = {(len(gap) + 1, node) for node in here}, []
        for step in reversed(steps):
            if step[1] in leads_there:
                leads_there.add(step[0])
                kept.append(step)
        return split_evenly(kept[::-1]) if here else None

    def _may_answer_from(self, arc: int, unknown: str | None) -> bool:
        """A port that answers under its listed address has no other, but its router may have."""
        if unknown is None or len(self._habits.came_from.get(unknown, ())) > 1:
            return True
        if self._graph.end_names[arc] in self._borrowed:
            return False
        alike = (a for a in self._graph.arrival_addresses[arc] if (":" in a) == (":" in unknown))
        return self._habits.live_addresses.isdisjoint(alike)

    def _is_tunnel_end(self, stretch: Stretch) -> bool:
        """Though hops are missing, its port faces a hidden router, or is where the costs lead."""
        by_port = self._graph.arcs_by_address.get(stretch.address or "", ())
        if any(
            map(
                self._habits.may_hide, {self._graph.tails[arc] for arc in by_port} - {stretch.start}
            )
        ):
            return True
        way = dict(self._routes.way(stretch.start, stretch.end, OUT))
        return any(arc in way for arc in by_port) and not any(
            self._graph.tails[arc] == stretch.start and self._graph.heads[arc] == stretch.end
            for arc in way
        )

    def _tunnel(self, stretch: Stretch) -> tuple[Way, set[int]]:
        graph, (start, _, end, address, _) = self._graph, stretch
        arcs = graph.arcs_by_address.get(address or "", ())
        if not arcs or end in self._habits.off_port:
            return self._hidden_way(start, end), set()
        self._habits.has_tunnels = True
        last = tuple(hop(arc, round(1 / len(arcs), 6)) for arc in arcs)
        return (*self._hidden_way(start, graph.tails[arcs[0]]), *last), sure_arcs(graph, last)

    def _hidden_way(self, start: int, end: int) -> Way:
        """Where a detour would have shown a router, the link that it goes round may be back."""
        routes, heads = self._routes, self._graph.heads
        ways = [each.way(start, end, OUT) for each in (routes, routes.avoiding_none)]
        answering = self._habits.answering - {end}
        return min(ways, key=lambda way: any(heads[arc] in answering for arc, _ in way))

    def _may_be_tunnel(self, stretch: Stretch, gap: Hops) -> bool:
        if gap:
            return None in gap
        if stretch.address is not None:
            return stretch.address in self._graph.arcs_by_address
        habits, ends = self._habits, (stretch.start, stretch.end)
        return habits.has_tunnels or self._graph.joins(*ends, lambda at: at not in habits.answering)

    def _with_hidden(self, step: tuple[int, float]) -> Way:
        """Until both its ports have answered, an unlisted link may begin at a hidden neighbour."""
        graph, (arc, share) = self._graph, step
        if graph.link_component(arc) not in graph.unlisted:
            return (step,)
        unsure = (graph.heads[each] for each in (arc, arc ^ 1) if not graph.arrival_addresses[each])
        beside = (each for end in unsure for each in graph.arcs_from[end] if each // 2 != arc // 2)
        hidden = (each for each in beside if self._habits.may_hide(graph.heads[each]))
        return *(hop(each, share / 2) for each in hidden if each not in self._routes.dead), step
