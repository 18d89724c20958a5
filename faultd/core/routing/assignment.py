"""Which path each probe takes.

A probe is expected on its traced ways, and otherwise on the computed ones. Where the costs do not
give its traced way out, its way back is taken to be the reverse. A probe that gets no reply has
given no sign of moving, so it stays on the path where it was last answered until a trace says more.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from faultd.arrays import Indices, Mask
from faultd.core.routing.graph import Graph
from faultd.core.routing.history import History, Stay
from faultd.core.routing.link_pings import plan_link_pings, way_to_port
from faultd.core.routing.path_table import PathTable
from faultd.core.routing.spelling import Speller
from faultd.core.routing.ways import BACK, OUT, Forwarding, Leg, Way, is_within, reverse
from faultd.topology.keys import Keys
from faultd.topology.paths import SURE_SHARE, Paths

_REROUTED_S = 10.0  # a probe that crosses a link this long after others left it has no detour
_SPARE_ROWS = 10_000
_SPELT_AT_ONCE = 2000  # in a fabric, each may cross hundreds of components


class Assignment:
    def __init__(self, graph: Graph, follow: bool) -> None:
        self.graph, self.forwarding = graph, Forwarding(graph)
        inventory = graph.topology
        pings = tuple(plan_link_pings(self.forwarding)) if follow else ()
        self._probes = probes = (*inventory.probes, *pings)
        self._speller = Speller(graph, probes)
        self._table = PathTable(inventory.paths.shares, graph.component_keys)
        self._file_row = np.append(inventory.paths.of_probe, np.zeros(len(pings), np.intp))
        self.source = np.array([graph.node_of_agent.get(p.agent or "", -1) for p in probes], int)
        self.target = np.array([self._speller.target(n, follow) for n in range(len(probes))], int)
        self.is_routed: Mask = (self.source >= 0) & (self.target >= 0)
        index = inventory.component_index
        self.own_link = np.full(len(probes), -1)  # the component that a link ping tests
        self.own_link[len(inventory.probes) :] = [index[ping.link or ""] for ping in pings]
        self.pings_of: dict[int, list[int]] = {}
        for number in range(len(inventory.probes), len(probes)):
            self.pings_of.setdefault(int(self.own_link[number]), []).append(number)

        self.traced: tuple[dict[int, Way], dict[int, Way]] = {}, {}  # by leg and probe
        self.changes = 0  # to those
        self.compactions = 0  # each renumbers the rows of `paths`
        self.off_route: dict[int, int] = {}  # for a probe, its first arc that costs do not give
        self.crosses_own_link: Mask = np.zeros(len(probes), bool)
        self.history = History()
        added = np.flatnonzero(self.own_link >= 0)
        self._file_row[added] = self._spelt_out(added.tolist())
        self._file_rows = len(self._table)
        self._computed, self._expected, self._answered, self._row = np.tile(self._file_row, (4, 1))
        self.unanswered: Mask = np.zeros(len(probes), bool)  # its last sample had no reply
        self.answered_s = np.full(len(probes), -np.inf)
        self._respell: set[int] = set()
        self._released, self._held = set[int](), set[int]()
        self.paths = Paths(self._table.shares, self._file_row.copy())
        self.topology = replace(inventory, probes=probes, paths=self.paths) if pings else inventory

    @property
    def keys(self) -> Keys:
        """For each probe, its path's key."""
        return np.asarray(self._table.keys[self._row])

    def is_as_filed(self, probes: Indices) -> Mask:
        as_filed: Mask = self._computed[probes] == self._file_row[probes]
        return as_filed

    def computed_way(self, probe: int, leg: int, forwarding: Forwarding | None = None) -> Way:
        forwarding, source = forwarding or self.forwarding, int(self.source[probe])
        if leg == OUT and self.own_link[probe] >= 0:
            return way_to_port(forwarding, source, self._probes[probe].target or "")
        return forwarding.way(source, int(self.target[probe]), leg)

    def way(self, probe: int, leg: int) -> Way:
        known = self.known_way(probe, leg)
        return self.computed_way(probe, leg) if known is None else known

    def known_way(self, probe: int, leg: int) -> Way | None:
        """From traces, without the costs."""
        if leg == OUT or probe in self.traced[BACK]:
            return self.traced[leg].get(probe)
        probe = self.replied_to_alike(probe)
        return reverse(self.traced[OUT][probe]) if probe in self.off_route else None

    def replied_to_alike(self, probe: int) -> int:
        """A link's ping goes out to a subnet, but comes back as a plain ping to that router."""
        return self._plain_ping.get(self.ends(probe), probe) if self.own_link[probe] >= 0 else probe

    def ends(self, probe: int) -> tuple[int, int]:
        return int(self.source[probe]), int(self.target[probe])

    def last_answered_path(self, probe: int) -> dict[int, float]:
        """Its share of each component."""
        components, shares = self._table.shares.row(self._answered[probe])
        return dict(zip(components.tolist(), shares.tolist(), strict=True))

    def is_filed(self, leg: Leg, way: Way) -> bool:
        """Whether the file's costs give this way."""
        return not self._strays(*leg, way, self._speller.as_filed)

    def forwarding_without(self, avoided: frozenset[int]) -> Forwarding:
        for known in (self._speller.as_filed, self.forwarding):
            if known.avoided == avoided and not known.dead:
                return known
        return Forwarding(self.graph, avoided)

    @cached_property
    def _link_pings(self) -> dict[tuple[int, int], list[int]]:
        """By their ends."""
        pings: dict[tuple[int, int], list[int]] = defaultdict(list)
        for probe in np.flatnonzero(self.own_link >= 0).tolist():
            pings[self.ends(probe)].append(probe)
        return dict(pings)

    @cached_property
    def _plain_ping(self) -> dict[tuple[int, int], int]:
        """For those ends, the first probe whose way back they share."""
        ends = self.source * self.graph.node_count + self.target
        alike = np.isin(ends, ends[self.own_link >= 0]) & self.is_routed & (self.own_link < 0)
        return {self.ends(probe): probe for probe in np.flatnonzero(alike)[::-1].tolist()}

    def stay(self, probe: int) -> Stay:
        """The ways on which a probe is expected now."""
        forwarding = self.forwarding
        return Stay(
            int(self._table.keys[self._expected[probe]]),
            (self.known_way(probe, OUT), self.known_way(probe, BACK)),
            (probe in self.traced[OUT], probe in self.traced[BACK]),
            forwarding.avoided,
            forwarding.dead,
        )

    def pin(self, probe: int, leg: int, way: Way, now_s: float, *, moved: bool) -> None:
        if moved:
            self.history.leave(probe, self.stay(probe), now_s)
        self.traced[leg][probe] = way
        self.changes += 1
        self._compare_with_costs(probe)

    def release(self, probe: int) -> None:
        """A trace has shown where this probe goes, so it need not wait for a reply to move."""
        self._released.add(probe)

    def loosen(self, legs: Mask, suspects: Collection[int]) -> None:
        """These (legs, probes) are silent, and may have been hashed afresh. Unless their ways would
        account for that, they may be on any ECMP member."""
        lengths, left = self._table.shares.lengths, self.forwarding.avoided
        links = [*suspects, *map(self.graph.link_component, left)]
        legs = legs & (lengths[self._computed] > lengths[self._row])
        for leg, probe in np.argwhere(legs & (self.paths.shares_of(links) == 0)).tolist():
            way = self.traced[leg].get(probe)
            if way and is_within(way, self.computed_way(probe, leg)):
                del self.traced[leg][probe]
                self.changes += 1
                self._compare_with_costs(probe)
                self.release(probe)

    def hold(self, probe: int, forwarding: Forwarding) -> None:
        """Until it is answered, it is on its traced ways, or else on those of `forwarding`."""
        out, back = (
            self.known_way(probe, leg) or self.computed_way(probe, leg, forwarding)
            for leg in (OUT, BACK)
        )
        (self._answered[probe],) = self._table.add_spelt_out([self._speller.path(probe, out, back)])
        self._held.add(probe)

    def reroute(
        self, forwarding: Forwarding, returning: Mapping[Leg, Way], now_s: float
    ) -> Indices:
        """Take in other avoided or dead arcs, and legs that are probably back on their usual ways.

        Returns the probes that this may have moved.
        """
        graph, before = self.graph, self.forwarding
        was_out, is_out = before.avoided | before.dead, forwarding.avoided | forwarding.dead
        lost, regained = (is_out - was_out) | (forwarding.dead - before.dead), was_out - is_out
        links = [graph.link_component(arc) for arc in lost]
        self._spell_out_traced()
        moves = Paths(self._table.shares, self._expected).shares_of(links) > 0
        touched = moves | (Paths(self._table.shares, self._computed).shares_of(links) > 0)
        moves[[leg.probe for leg in returning]] = True
        if regained or returning or before.dead - forwarding.dead:
            touched |= moves | (self._computed != self._file_row)
        probes = np.flatnonzero(touched & self.is_routed)
        rows = self._computed_rows(probes, forwarding)
        changed = (rows != self._computed[probes]) | moves[probes]
        probes, rows = probes[changed], rows[changed]
        stays = list(map(self.stay, probes.tolist()))

        self.forwarding, self._computed[probes] = forwarding, rows
        for (probe, leg), way in returning.items():
            self.traced[leg][probe] = way
        for probe in probes.tolist():
            if self.own_link[probe] >= 0 or any(probe in traced for traced in self.traced):
                self._drop_outdated_traces(probe, before)
            else:
                self._expected[probe] = self._computed[probe]
        self._spell_out_traced()
        for probe, stay in zip(probes.tolist(), stays, strict=True):
            if self._table.keys[self._expected[probe]] != stay.key:
                self.history.leave(probe, stay, now_s)
        return np.asarray(probes)

    def settle(
        self, answered: Indices, unanswered: Indices, left_s: Mapping[int, float], now_s: float
    ) -> tuple[Indices, Indices]:
        """Take the probes' latest samples, and since when routing has left some arcs.

        Returns those whose paths have changed, and those of them that cross something new."""
        self._spell_out_traced()
        self.unanswered[answered], self.unanswered[unanswered] = False, True
        released, self._released = list(self._released), set()
        held, self._held = list(self._held), set()
        self._answered[released] = self._expected[released]
        waiting = np.flatnonzero(self.unanswered & (self._answered != self._expected))
        rows = self._expected.copy()
        if len(waiting):
            former = self._answered[waiting]
            has_detour, is_in_doubt = self._since_routing_left(waiting, left_s)
            stays = self._crossing(self.forwarding.dead)[former] | is_in_doubt
            stays |= (self._row[waiting] == former) | np.isin(waiting, held)
            stays &= ~has_detour
            rows[waiting[stays]] = former[stays]
            self._answered[waiting[~stays]] = rows[waiting[~stays]]
        self._answered[answered], self.answered_s[answered] = rows[answered], now_s
        if not len(changed := np.flatnonzero(rows != self._row)):
            return changed, changed
        strayed = changed[self._table.has_more(rows[changed], self._row[changed])]
        self._row = rows
        self._forget_unused_paths()
        self.paths = Paths(self._table.shares, self._row.copy())
        return changed, strayed

    def _crossing(self, arcs: Collection[int]) -> Mask:
        """For each row, whether it may cross the link of one of these arcs."""
        links = np.zeros(self._table.shares.shape[1], bool)
        links[[self.graph.link_component(arc) for arc in arcs]] = True
        return self._table.shares.greatest_of(links) > 0

    def _since_routing_left(
        self, probes: Indices, left_s: Mapping[int, float]
    ) -> tuple[Mask, Mask]:
        """Which of these silent probes have gone round a link, and which may or may not have.

        A link that routing has left accounts for no silence, unless it leads to the target:
        that may be dead, or have no other way to it. Nor is it sure that an ECMP member has been
        left, as flows also leave one when they are hashed afresh.
        """
        graph, shares, arcs = self.graph, self._table.shares, list(left_s)
        if not arcs:
            return np.zeros(len(probes), bool), np.zeros(len(probes), bool)
        links = [graph.link_component(arc) for arc in arcs]
        was, filed, would = (
            shares[rows[probes]][:, links].toarray()
            for rows in (self._answered, self._file_row, self._expected)
        )
        is_in_doubt = (was > 0) & (filed > 0) & (filed < SURE_SHARE)
        was[self.answered_s[probes, None] > np.add(list(left_s.values()), _REROUTED_S)] = 0
        ends = np.array([(graph.tails[arc], graph.heads[arc]) for arc in arcs])
        is_last = (self.target[probes, None, None] == ends).any(axis=2)
        is_last &= self.own_link[probes, None] < 0
        has_detour = (was >= SURE_SHARE) & (would == 0) & ~is_last & ~is_in_doubt
        return np.asarray(has_detour.any(axis=1)), np.asarray(is_in_doubt.any(axis=1))

    def detoured(self, links: list[int]) -> set[int]:
        """Those of these links round which a probe that the file routes over them was answered."""
        if not links:
            return set()
        on_links = self._table.shares[:, links].sign()
        left = (on_links[self._file_row] > on_links[self._answered]).tocoo().col
        return {links[place] for place in np.unique(left).tolist()}

    def filed_across(self, link: int) -> int:
        """How many of the file's probes it routes over a link."""
        return len(self.graph.topology.paths.crossing(link))

    def _strays(self, probe: int, leg: int, way: Way, forwarding: Forwarding) -> list[int]:
        """The arcs of a way that the costs do not give."""
        if not way or (self.own_link[probe] < 0 and forwarding.gives(way, *self.ends(probe), leg)):
            return []
        computed = dict(self.computed_way(probe, leg, forwarding))
        return [arc for arc, _ in way if arc not in computed]

    def _compare_with_costs(self, probe: int) -> None:
        was_off = self.off_route.pop(probe, None) is not None
        if strays := self._strays(probe, OUT, self.traced[OUT].get(probe, ()), self.forwarding):
            self.off_route[probe] = strays[0]
        self._respell.add(probe)
        if was_off or strays:
            self._respell.update(self._link_pings.get(self.ends(probe), ()))

    def _drop_outdated_traces(self, probe: int, before: Forwarding) -> None:
        """Those across a link that is out, and the detours round one that is back."""
        is_out = self.forwarding.avoided | self.forwarding.dead
        for leg, traced in enumerate(self.traced):
            way = traced.get(probe, ())
            cut = {self.graph.link_component(arc) for arc, _ in way if arc in is_out}
            is_detour = not cut and self._strays(probe, leg, way, self.forwarding)
            was_needed = is_detour and not self._strays(probe, leg, way, before)
            if was_needed or cut - {self.own_link[probe]}:
                del traced[probe]
                self.changes += 1
        self._compare_with_costs(probe)

    def _spell_out_traced(self) -> None:
        if self._respell:
            probes, self._respell = sorted(self._respell), set()
            self._expected[probes] = self._spelt_out(probes)

    def _spelt_out(self, probes: list[int], forwarding: Forwarding | None = None) -> Indices:
        """The rows of these probes' paths; with a `forwarding`, of the paths that it gives."""
        if len(probes) > _SPELT_AT_ONCE:
            parts = (probes[n : n + _SPELT_AT_ONCE] for n in range(0, len(probes), _SPELT_AT_ONCE))
            return np.concatenate([self._spelt_out(part, forwarding) for part in parts])
        paths = []
        for probe in probes:
            out, back = (
                self.computed_way(probe, leg, forwarding) if forwarding else self.way(probe, leg)
                for leg in (OUT, BACK)
            )
            paths.append(self._speller.path(probe, out, back))
            if self.own_link[probe] >= 0 and not forwarding:
                self.crosses_own_link[probe] = self._speller.ends_on_own_link(probe, out)
        return self._table.add_spelt_out(paths) if paths else np.empty(0, np.intp)

    def _computed_rows(self, probes: Indices, forwarding: Forwarding) -> Indices:
        """Probes that share a path in the file share this one. Meshes are routed in bulk."""
        _, first, alike = np.unique(self._file_row[probes], return_index=True, return_inverse=True)
        examples, rows = probes[first], self._file_row[probes[first]]
        if not (forwarding.avoided or forwarding.dead):
            return rows[alike]
        by_source: dict[int, list[int]] = defaultdict(list)
        for place, probe in enumerate(examples.tolist()):
            by_source[int(self.source[probe]) if self._probes[probe].mesh else -1].append(place)
        singles = by_source.pop(-1, [])
        if by_source:
            routing, meshed = forwarding.routing, np.concatenate(list(by_source.values()))
            components = np.arange(self.graph.routed_count, self._table.shares.shape[1])
            agents = self._table.shares[:, components]
            blocks = (
                sparse.hstack(
                    [
                        routing.round_trips(source, self.target[examples[places]]),
                        agents[rows[places]],
                    ],
                    format="csr",
                )
                for source, places in by_source.items()
            )
            rows[meshed] = self._table.add_all(blocks)
        rows[singles] = self._spelt_out(examples[singles].tolist(), forwarding)
        return rows[alike]

    def _forget_unused_paths(self) -> None:
        if len(self._table) < self._file_rows + 2 * len(self._row) + _SPARE_ROWS:
            return
        columns = self._computed, self._expected, self._answered, self._row
        kept = np.unique(np.concatenate([np.arange(self._file_rows), *columns]))
        self._table.keep_only(kept)
        self.compactions += 1
        for column in columns:
            column[:] = np.searchsorted(kept, column)
