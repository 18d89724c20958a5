"""Weighs verdicts, packet counts, reports and absences into findings, and ends what is over.

Routing hides a dead component, so probes that seem to pass across it may have gone round. Such a
pass clears nothing while a trace could tell, and a finding is not settled until the traces are in.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.detection.detector import Detector
from faultd.core.detection.samples import Verdict
from faultd.core.evidence.evidence import Evidence, Impairment
from faultd.core.ingest.presence import Reach
from faultd.core.judge import endings, statements
from faultd.core.judge.findings import LIKELY, Charge, Finding, Judgement
from faultd.core.judge.questions import Question, next_question
from faultd.core.judge.solving import Explanation, Solution, Solver
from faultd.core.judge.statements import TOGETHER_S, Statement
from faultd.core.links.pings import Silence
from faultd.core.links.polls import Polls
from faultd.core.links.reports import Ending, Reported
from faultd.core.loss.losses import Loss, Losses
from faultd.core.routing.inquiries import Inquiry
from faultd.core.routing.routes import Routes
from faultd.core.routing.ways import Leg

_TRACED_WITNESSES = 3
_TRACED_STRAYS = 8  # failures that nothing accounts for; more have one cause, or too many to trace
_OTHER_LINKS_S = 1.0  # for the reports of a dead router's other neighbours
_MOST_QUOTES = 12
# Delay that a queue or a longer path adds is alike in every sample, and a busy CPU's is not.
_STEADY_SAMPLES, _STEADY_SPREAD = 16, 0.25


@dataclass(frozen=True, eq=False)
class Scene:
    """All that has been observed, as of one step."""

    now_s: float
    evidence: Evidence
    reach: Reach
    askable: Mask
    silence: Silence
    reported: Reported
    planned: Mask  # over components
    faults: Sequence[Charge]


@dataclass(frozen=True, eq=False)
class Doubt:
    """What may be dead and gone round."""

    unreachable: Mapping[int, float]  # routers, each with since when
    inquiry: Inquiry


class Judge:
    def __init__(
        self,
        routes: Routes,
        solver: Solver,
        detector: Detector,
        polls: Polls,
        pinged: Indices,
        in_scope: Mask,
    ) -> None:
        self._routes, self._graph, self._inquiries = routes, routes.graph, routes.inquiries
        self._solver, self._detector, self._polls = solver, detector, polls
        self._pinged, self._in_scope = pinged, in_scope
        self.solutions: dict[Impairment, Solution] = {}
        self.questions: dict[Impairment, Question] = {}

    @property
    def asked(self) -> Indices:
        """The selector's choices."""
        return np.concatenate([np.empty(0, np.intp), *(q.asked for q in self.questions.values())])

    def doubt(self, scene: Scene) -> tuple[Scene, Doubt]:
        """The scene without the passes that may have gone round something dead."""
        evidence, own_link = scene.evidence, self._routes.assignment.own_link
        dark = {c: claim.since_s for c, claim in scene.reported.down.items()}
        dark |= scene.silence.since_s
        unreachable = self._unreachable(scene)
        over = {f.component: since_s for f in scene.faults if (since_s := f.unsupported_since_s)}
        if not (dark or unreachable or over):
            return scene, Doubt(unreachable, Inquiry())
        inquiry = self._inquiries.inquire(unreachable | over | scene.silence.since_s, {})
        hidden = np.array(sorted(inquiry.components | dark.keys()), np.intp)
        muted = np.zeros(len(own_link), bool)
        muted[scene.silence.other_way] = True
        if len(hidden):
            across = evidence.paths.across(hidden).tocoo()
            muted[across.row[own_link[across.row] != hidden[across.col]]] = True
        return replace(scene, evidence=evidence.without_passes(muted)), Doubt(unreachable, inquiry)

    def judge(self, scene: Scene, doubt: Doubt, losses: Losses) -> Judgement:
        if not (scene.faults or losses.confirmed or self._is_troubled(scene)):
            self.solutions, self.questions = {}, {}
            return Judgement()
        traces, tests = list(doubt.inquiry.legs), list(scene.reported.to_test)
        findings = [self._of_loss(loss) for loss in losses.confirmed]
        findings += self._of_verdicts(scene, doubt, tests)
        findings = [each for each in findings if not scene.planned[each.members].any()]
        findings = [self._traced(each, scene, doubt, traces, tests) for each in findings]
        traces += self._traces_of_strays(scene.evidence)
        lying = np.concatenate([np.empty(0, np.intp), *(s.lying for s in self.solutions.values())])
        ended = {
            fault.id: ending
            for fault in scene.faults
            if (ending := self._ending(fault, scene, doubt, findings, losses, lying))
        }
        dead = self._dead(scene)
        return Judgement(tuple(findings), ended, dead, lying, tuple(traces), tuple(tests))

    def _is_troubled(self, scene: Scene) -> bool:
        return bool(scene.evidence.showings or scene.reported.down or scene.reach.vanished)

    def _unreachable(self, scene: Scene) -> dict[int, float]:
        """The routers whose pings have gone silent since the last one that was answered."""
        evidence, pinged = scene.evidence, self._pinged
        silent = (evidence.silent_since_s < np.inf) & evidence.unanswered & (pinged >= 0)
        if not (silent := silent & scene.reach.in_sight).any():
            return {}
        since_s, answered_s = np.full((2, self._graph.node_count), -np.inf)
        np.maximum.at(since_s, pinged[silent], evidence.silent_since_s[silent])
        answered = (pinged >= 0) & ~evidence.unanswered
        np.maximum.at(answered_s, pinged[answered], evidence.last_s[answered])
        return {router: since_s[router] for router in np.flatnonzero(since_s > answered_s).tolist()}

    def _of_verdicts(self, scene: Scene, doubt: Doubt, tests: list[int]) -> Iterator[Finding]:
        evidence, asked = scene.evidence, self.questions
        self.solutions, self.questions = {}, {}
        for impairment in (Impairment.OUTAGE, Impairment.LEVEL):
            said = self._statements(scene, doubt) if impairment == Impairment.OUTAGE else []
            showing = evidence.showings.get(impairment)
            counted = showing.counted if showing else np.zeros(len(self._pinged), np.int8)
            if not (said or (counted == Verdict.FAILING).any()):
                continue
            paths = tuple(statement.components for statement in said)
            solution = self._solver.solve(impairment, evidence.paths, counted, paths)
            question = Question()
            if showing:
                before = asked.get(impairment, question)
                question = next_question(
                    before, solution, showing, evidence, scene.askable, scene.reach.takes_requests
                )
            self.solutions[impairment], self.questions[impairment] = solution, question
            in_question = question.components(evidence.paths)
            blamed = [np.empty(0, np.intp), *(each.witnesses for each in solution.explanations)]
            shared = np.bincount(np.concatenate(blamed), minlength=len(counted)) > 1
            for each in solution.explanations:
                finding = self._finding(impairment, each, evidence, shared, in_question)
                if impairment == Impairment.LEVEL:
                    finding = self._if_steady(finding, scene, tests)
                if theirs := [said[number] for number in each.statements]:
                    finding = self._as_stated(finding, theirs, scene, tests)
                if not _may_be_a_stopped_agent(finding, scene.reach):
                    yield finding

    def _statements(self, scene: Scene, doubt: Doubt) -> list[Statement]:
        claims, silent = scene.reported.down, scene.silence.since_s
        said = [
            *statements.of_reports(claims, silent, doubt.unreachable, scene.planned, self._graph)
        ]
        if scene.reach.vanished:
            accounted = scene.planned.copy()
            accounted[[fault.component for fault in scene.faults if len(fault.witnesses)]] = True
            accounted[list(claims)] = True
            said += statements.of_absences(scene.reach, scene.evidence, accounted)
        return said

    def _finding(
        self,
        impairment: Impairment,
        explanation: Explanation,
        evidence: Evidence,
        shared: Mask,
        in_question: Mask,
    ) -> Finding:
        component, members, probability, probe_class, probes, _ = explanation
        finding = Finding(
            impairment, component, members, probability, "down", probes, np.inf, -np.inf, True
        )
        if not len(probes):
            return finding
        showing = evidence.showings[impairment]
        since_s = np.minimum(showing.bad_since_s[probes], evidence.last_s[probes])
        own = ~shared[probes] | shared[probes].all()  # the others would show another fault's start
        return replace(
            finding,
            symptom=evidence.symptom_of(probes[own]),
            witnesses=probes[np.argsort(since_s, kind="stable")],
            started_s=float(since_s[own].min()),
            last_bad_s=float(showing.last_bad_s[probes].max()),
            settled=not in_question[members].any(),
            probe_class=probe_class,
        )

    def _of_loss(self, loss: Loss) -> Finding:
        """Its hunt is over, and its trial has seen the failure again."""
        named = loss.component, loss.members, loss.probability
        times_s = loss.started_s, loss.seen_s
        return Finding(Impairment.LOSS, *named, "loss", loss.witnesses, *times_s, True, loss=loss)

    def _if_steady(self, finding: Finding, scene: Scene, tests: list[int]) -> Finding:
        """Delay may be one router's CPU or a move that no trace shows, unless it is steady."""
        routers, witnesses = self._pinged[finding.witnesses], finding.witnesses[:_STEADY_SAMPLES]
        is_one_router = routers.min() == routers.max() >= 0
        is_traced = self._inquiries.traceable[:, witnesses].any()
        is_hidden = is_traced and not any(
            self._inquiries.was_ever_seen(member) for member in finding.members.tolist()
        )
        if finding.symptom not in ("latency", "jitter") or not (is_one_router or is_hidden):
            return finding
        baseline_ms, showing = self._detector.baseline_ms, scene.evidence.showings[Impairment.LEVEL]
        excess_ms = np.array(
            [
                sample.rtt_ms - baseline_ms[probe]
                for probe in witnesses.tolist()
                for sample in self._detector.recent(probe)[-_STEADY_SAMPLES:]
                if sample.time_s > showing.bad_since_s[probe] and sample.rtt_ms > 0
            ]
        )
        if len(excess_ms) < _STEADY_SAMPLES:
            tests += witnesses[:_TRACED_WITNESSES].tolist()
            is_askable = (scene.askable & scene.reach.takes_requests)[witnesses].any()
            if not is_askable and len(excess_ms) >= _STEADY_SAMPLES / 4:
                excess_ms = np.resize(excess_ms, _STEADY_SAMPLES)
        if (
            len(excess_ms) >= _STEADY_SAMPLES
            and excess_ms.std() <= _STEADY_SPREAD * excess_ms.mean()
        ):
            return finding
        return replace(finding, probability=min(finding.probability, LIKELY))

    def _as_stated(
        self, finding: Finding, said: list[Statement], scene: Scene, tests: list[int]
    ) -> Finding:
        reported = [each.reported for each in said if each.reported is not None]
        claims = [scene.reported.down[component] for component in reported]
        finding = replace(
            finding,
            symptom="down",
            started_s=min(finding.started_s, *(each.since_s for each in said)),
            last_bad_s=max(finding.last_bad_s, *(each.since_s for each in said)),
            reports=tuple(quote for claim in claims for quote in claim.quotes)[:_MOST_QUOTES],
            covers=frozenset(reported) - {finding.component},
        )
        if finding.component in reported:
            is_whole = self._is_whole_story(finding.component, scene, tests)
            shut = all(claim.is_shut for claim in claims)
            return replace(finding, is_reported=True, settled=is_whole, shut=shut)
        is_told = len(reported) > 1
        return replace(finding, is_reported=is_told, settled=finding.settled or is_told)

    def _is_whole_story(self, link: int, scene: Scene, tests: list[int]) -> bool:
        """A link whose far end has said nothing may be the first of that router's to be reported,
        or the last to come back."""
        graph, claims, ended = self._graph, scene.reported.down, scene.reported.ended
        claim, evidence = claims[link], scene.evidence
        unheard = [cause for cause in graph.causes_of(link) if cause not in claim.speakers]
        if claim.is_shut or not unheard:
            return True
        kin = {link}.union(*map(graph.links_of, unheard))
        quiet_s = scene.now_s - max(claims[each].heard_s for each in kin & claims.keys())
        back_s = max((ended[each].at_s for each in kin & ended.keys()), default=-np.inf)
        is_returning = claim.heard_s + _OTHER_LINKS_S < back_s > scene.now_s - TOGETHER_S
        awaited: list[int] = []
        for router in unheard:
            pings = np.flatnonzero((self._pinged == router) & ~evidence.is_link_ping)
            if not (~evidence.unanswered[pings] & (evidence.last_s[pings] > claim.heard_s)).any():
                pings = pings[scene.askable[pings] & (evidence.silent_since_s[pings] == np.inf)]
                awaited += pings[:_TRACED_WITNESSES].tolist()
        tests += awaited
        return quiet_s >= _OTHER_LINKS_S and not is_returning and not awaited

    def _traced(
        self, finding: Finding, scene: Scene, doubt: Doubt, traces: list[Leg], tests: list[int]
    ) -> Finding:
        """It is settled only on paths that have been traced since it began."""
        is_down = finding.impairment == Impairment.OUTAGE and finding.probe_class is None
        members, evidence = finding.members.tolist(), scene.evidence
        hints = self._polls.hints(members, finding.started_s if is_down else None)
        finding = replace(finding, hints=hints)
        if finding.is_reported or finding.probability < LIKELY:
            return finding
        witnesses = finding.witnesses
        since_s = finding.loss.found_s if finding.loss else finding.started_s
        assignment = self._routes.assignment
        is_direct = np.isin(assignment.own_link[witnesses], members)  # it can go no other way
        pings = [
            ping for m in members[:_TRACED_WITNESSES] for ping in assignment.pings_of.get(m, ())
        ]
        if finding.loss is None and not is_direct.any():
            pings = [ping for ping in pings if scene.askable[ping]]
            pings = [p for p in pings if evidence.last_s[p] < since_s or evidence.undecided[p]]
            tests += pings
            # Delay may be a detour round a link that is dead.
            finding = replace(finding, settled=finding.settled and (is_down or not pings))
        probes = [] if is_down and is_direct.any() else witnesses[:_TRACED_WITNESSES].tolist()
        components = () if is_down else members
        inquiry = self._inquiries.inquire(
            dict.fromkeys(components, since_s), dict.fromkeys(probes, since_s)
        )
        traces += inquiry.legs
        hidden = list(doubt.inquiry.components)
        if not is_down and (dark := list(scene.silence.since_s.keys() - self._routes.dead)):
            is_open |= bool((evidence.paths.shares_of(dark)[witnesses] > 0).all())
        # A link's own pings may have been filtered, unless other traffic fails there too.
        is_borne_out = is_down and is_direct.any() and not evidence.is_link_ping[witnesses].all()
        is_open = not (is_borne_out or doubt.inquiry.components.isdisjoint(members))
        is_open |= bool(inquiry.legs)
        if hidden and not is_open:  # a router that may be dead could account for it instead
            routers = [each for each in hidden if each < self._graph.node_count]
            is_open = bool((evidence.paths.shares_of(routers)[witnesses] > 0).any())
        return replace(finding, settled=finding.settled and not is_open)

    def _traces_of_strays(self, evidence: Evidence) -> tuple[Leg, ...]:
        """A failure beside passes on the same path is a reason to trace them."""
        links: dict[int, float] = {}
        for impairment, solution in self.solutions.items():
            for probe in solution.unexplained[:_TRACED_STRAYS].tolist():
                since_s = min(
                    evidence.showings[impairment].bad_since_s[probe], evidence.last_s[probe]
                )
                on_path = evidence.paths.components(probe)[0].tolist()
                links |= {c: since_s for c in on_path if self._graph.causes_of(c)}
        return self._inquiries.inquire(links, {}).legs

    def _ending(
        self,
        fault: Charge,
        scene: Scene,
        doubt: Doubt,
        findings: Sequence[Finding],
        losses: Losses,
        lying: Indices,
    ) -> Ending | None:
        now_s, evidence, graph = scene.now_s, scene.evidence, self._graph
        is_excused = len(fault.witnesses) and evidence.excused[fault.witnesses].all()
        if is_excused or scene.planned[[fault.component, *fault.members]].any():
            return Ending("maintenance", now_s)
        if fault.unsupported_since_s is None or any(map(fault.is_supported_by, findings)):
            return None
        probable = [each for each in findings if each.probability >= LIKELY]
        others = endings.successors(fault, probable, graph)
        causes = graph.causes_of(fault.component)
        if fault.impairment == Impairment.OUTAGE and any(o.component in causes for o in others):
            return Ending("superseded", now_s)
        is_dark = fault.component in scene.silence.since_s or fault.component in scene.reported.down
        if fault.component in doubt.inquiry.components:
            return None
        if fault.impairment == Impairment.LOSS:
            if fault.id in losses.repaired_s and not is_dark:
                return Ending("repaired", losses.repaired_s[fault.id])
            return Ending("superseded", now_s) if fault.id in losses.superseded else None
        if is_dark or fault.impairment not in evidence.showings:
            return None
        told = endings.of_reports(fault, scene.reported.ended, scene.reported.down, graph)
        return endings.of_verdicts(fault, now_s, evidence, self._in_scope, others, lying, told)

    def _dead(self, scene: Scene) -> frozenset[int]:
        """What is reported down, and the silent links that a fault or planned work accounts for.
        Silence alone may be a filter."""
        graph, blamed = self._graph, set(np.flatnonzero(scene.planned).tolist())
        blamed.update(
            member for fault in scene.faults if fault.is_outage for member in fault.members
        )
        silent = scene.silence.since_s
        links = (link for link in silent if not blamed.isdisjoint((link, *graph.causes_of(link))))
        return frozenset(m for link in links for m in graph.bundle_of(link)).union(
            scene.reported.down
        )


def _may_be_a_stopped_agent(finding: Finding, reach: Reach) -> bool:
    """One that has not been heard since the failures began will soon count as silent instead."""
    heard_s = (reach.heard_s.get(member, np.inf) for member in finding.members.tolist())
    return min(heard_s) < finding.started_s
