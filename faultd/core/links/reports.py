"""Reports and the probes' latest samples in; what is reported down out.

A router's word is fast and exact, but logs lose messages. So the latest word on a component stands
only until probes pass across it, or until it has gone an hour with nothing to bear it out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.detection.samples import Verdict
from faultd.core.evidence.evidence import Evidence
from faultd.core.links.ports import Ports, Subject, Unplaced
from faultd.core.links.tally import Tally
from faultd.core.routing.graph import Graph
from faultd.protocol.devices import DeviceReport, Quote
from faultd.topology.paths import SURE_SHARE

EXPIRES_AFTER_S = 3600.0
_BOOTING_S = 50.0  # in which a router's other ports come up after its first
_IN_FLIGHT_S = 2.0  # a probe from this soon after a report may have begun before the failure
_CLOCKS_DIFFER_S = 30.0  # a report dated further back than this was really delayed
_MOST_QUOTES = 8
_OTHER_TESTS = 3  # beside a link's own pings


@dataclass(frozen=True)
class Claim:
    """That one component is down."""

    since_s: float
    heard_s: float  # when its first report arrived
    borne_out_s: float  # by the latest report or failing probe
    quotes: tuple[Quote, ...]
    speakers: frozenset[int] = frozenset()
    or_else: frozenset[int] | None = None  # links that would explain it as well; None if none would
    lasts_s: float = EXPIRES_AFTER_S  # with nothing to bear it out

    @property
    def is_shut(self) -> bool:
        """The far end of a port that was shut logs an ordinary failure."""
        return any(quote.admin for quote in self.quotes)


@dataclass(frozen=True)
class StoredClaim:
    since_s: float
    borne_out_s: float
    quotes: tuple[Quote, ...]
    speakers: tuple[str, ...]


class Ending(NamedTuple):
    reason: Literal["repaired", "expired", "superseded", "level_change", "maintenance"]
    at_s: float
    quote: Quote | None = None


@dataclass(frozen=True, eq=False)
class Reported:
    down: Mapping[int, Claim] = field(default_factory=dict)
    ended: Mapping[int, Ending] = field(default_factory=dict)
    to_test: tuple[int, ...] = ()  # probes that could overrule a claim, and are yet to be heard


class Reports:
    def __init__(self, graph: Graph) -> None:
        self._graph, self.ports = graph, Ports(graph)
        self.tally = Tally(self.ports, [node.id for node in graph.topology.nodes])
        self.claims: dict[int, Claim] = {}
        self._ended: dict[int, Ending] = {}
        self._dated: dict[tuple[int, int | None], float] = {}  # each speaker's latest `time`
        self._came_up: set[int] = set()
        self._renewed_s: dict[int, float] = {}

    @property
    def down(self) -> dict[int, Claim]:
        return {component: c for component, c in self.claims.items() if self._is_sure(component, c)}

    def is_testing(self, now_s: float) -> bool:
        """Whether some claim is so new that its first tests are yet to be asked for."""
        return any(now_s - claim.heard_s < 2 * _IN_FLIGHT_S for claim in self.claims.values())

    def receive(self, now_s: float, unix_s: float, source: str, report: DeviceReport) -> None:
        subjects = self.ports.find(report)
        if isinstance(subjects, Unplaced):
            if report.session:  # most are between loopbacks, and no link's
                self.tally.totals[subjects.problem] += 1
            else:
                self.tally.unplaced(subjects, source, unix_s)
            return
        said_unix_s = unix_s if report.time is None else min(report.time, unix_s)
        age_s, key = unix_s - said_unix_s, subjects[0][:2]
        if age_s > EXPIRES_AFTER_S or (report.time and said_unix_s < self._dated.get(key, 0)):
            self.tally.totals["late"] += 1
            return
        self.tally.totals["taken"] += 1
        if report.time is not None:
            self._dated[key] = said_unix_s
        said_s = now_s - age_s * (age_s > _CLOCKS_DIFFER_S)
        quote = Quote.of(report, source, said_unix_s)
        for subject in subjects:
            self.take(subject, quote, said_s, now_s)

    def take(self, subject: Subject, quote: Quote, said_s: float, now_s: float) -> None:
        if quote.up:
            self.claims.pop(subject.component, None)
            self._ended[subject.component] = Ending("repaired", said_s, quote)
            self._came_up.add(subject.component)
        else:
            self._take_down(subject, quote, said_s, now_s)

    def repaired_s(self, component: int) -> float:
        ending = self._ended.get(component)
        return ending.at_s if ending and ending.reason == "repaired" else -np.inf

    def renew(self, component: int, now_s: float) -> None:
        """A port that is still polled as down keeps its claim from expiring."""
        if component in self.claims:
            self._renewed_s[component] = now_s
            self.claims[component] = replace(self.claims[component], lasts_s=EXPIRES_AFTER_S)

    def stored(self) -> dict[str, StoredClaim]:
        names = self._graph.topology.components
        return {
            names[component].id: StoredClaim(
                c.since_s, c.borne_out_s, c.quotes, tuple(names[n].id for n in sorted(c.speakers))
            )
            for component, c in self.down.items()
        }

    def restore(
        self, stored: Mapping[str, StoredClaim], index: Mapping[str, int], now_s: float
    ) -> None:
        for name in stored.keys() & index.keys():
            claim = stored[name]
            since_s, borne_out_s = min(claim.since_s, now_s), min(claim.borne_out_s, now_s)
            speakers = frozenset(index[node] for node in claim.speakers if node in index)
            self.claims[index[name]] = Claim(since_s, since_s, borne_out_s, claim.quotes, speakers)

    def take_came_up(self, now_s: float, dead: frozenset[int]) -> list[int]:
        """The components that were reported up since the last call.

        A dead router that they lead to was why its other links were reported down too. Now that it
        is back, a link that nothing bears out has more likely lost its log line than stayed down.
        """
        came_up, self._came_up, graph = sorted(self._came_up), set(), self._graph
        for router in dead.intersection(c for link in came_up for c in graph.causes_of(link)):
            for link in graph.links_of(router) & self.claims.keys():
                if router not in (claim := self.claims[link]).speakers and not claim.is_shut:
                    self.claims[link] = replace(claim, borne_out_s=now_s, lasts_s=_BOOTING_S)
        return came_up

    def weigh(self, now_s: float, evidence: Evidence, live: Mask) -> Reported:
        """`live` has the probes that could be heard from."""
        if not (self.claims or self._ended):
            return Reported()
        self._ended = {c: e for c, e in self._ended.items() if now_s - e.at_s < EXPIRES_AFTER_S}
        to_test: list[int] = []
        claims = list(self.claims.items())
        across = evidence.paths.across(np.array([c for c, _ in claims])) if claims else None
        for number, (component, claim) in enumerate(claims):
            assert across is not None
            span = slice(*across.indptr[number : number + 2])
            probes = across.indices[span][across.data[span] >= SURE_SHARE].astype(np.intp)
            to_test += self._test(component, claim, probes[live[probes]], now_s, evidence)
        return Reported(self.down, dict(self._ended), tuple(to_test))

    def _test(
        self,
        component: int,
        claim: Claim,
        probes: Indices,
        now_s: float,
        evidence: Evidence,
    ) -> list[int]:
        """Ends the claim if its time is up or probes pass. Returns those still to be heard."""
        tests = probes[~evidence.cannot_vouch[probes]]
        said_s = claim.borne_out_s
        failing = probes[
            evidence.unanswered[probes] & (evidence.verdict[probes] != Verdict.UNKNOWN)
        ]
        if len(failing):
            said_s = max(said_s, float(evidence.last_s[failing].max()))
            self.claims[component] = replace(claim, borne_out_s=said_s)
        heard = evidence.replied_s[tests] >= said_s + _IN_FLIGHT_S
        # A link may be dead one way, so each of its own pings must pass.
        awaited = tests[~heard & evidence.is_link_ping[tests]]
        if heard.any() and not len(failing) and not len(awaited):
            del self.claims[component]
            self._ended[component] = Ending("repaired", now_s)
        elif now_s - max(said_s, self._renewed_s.get(component, 0)) > claim.lasts_s:
            del self.claims[component]
            self._ended[component] = Ending("expired", now_s)
        elif not len(failing) and now_s >= said_s + _IN_FLIGHT_S:
            return [*awaited.tolist(), *tests[~heard][:_OTHER_TESTS].tolist()]
        return []

    def _take_down(self, subject: Subject, quote: Quote, said_s: float, now_s: float) -> None:
        self._ended.pop(subject.component, None)
        known = self.claims.get(subject.component) or Claim(
            said_s, now_s, said_s, (), or_else=frozenset()
        )
        others = (each for each in known.quotes if not each.is_about_the_same(quote))
        is_open = subject.or_else is not None and known.or_else is not None
        self.claims[subject.component] = replace(
            known,
            borne_out_s=max(known.borne_out_s, said_s),
            lasts_s=EXPIRES_AFTER_S,
            quotes=(*others, quote)[-_MOST_QUOTES:],
            speakers=known.speakers | ({subject.speaker} if subject.speaker is not None else set()),
            or_else=(known.or_else or frozenset()) | {subject.or_else or 0} if is_open else None,
        )

    def _is_sure(self, link: int, claim: Claim) -> bool:
        """On a LAN, it is the port of the router that has lost two neighbours, or its only one."""
        if claim.or_else is None:
            return True
        graph = self._graph
        switches = [graph.heads[a] for a in graph.arcs_of(link) if graph.heads[a] in graph.switches]
        neighbours = max((len(graph.arcs_from[switch]) - 1 for switch in switches), default=1)
        return len(claim.or_else) >= min(2, neighbours)
