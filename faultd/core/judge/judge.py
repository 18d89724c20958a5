"""Weighs verdicts, packet counts, reports and absences into findings, and ends what is over.

Routing hides a dead component, so probes that seem to pass across it may have gone round. Such a
pass clears nothing while a trace could tell, and a finding is not settled until the traces are in.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.detection.detector import Detector
from faultd.core.detection.samples import Verdict
from faultd.core.evidence.evidence import Evidence, Impairment
from faultd.core.ingest.presence import Reach
from faultd.core.judge import endings, statements
from faultd.core.judge.delays import Delays
from faultd.core.judge.findings import LIKELY, Charge, Doubt, Finding, Judgement, Scene
from faultd.core.judge.questions import Question, next_question
from faultd.core.judge.settling import Settling
from faultd.core.judge.solving import Solution, Solved, Solver
from faultd.core.judge.statements import Statement
from faultd.core.links.polls import Polls
from faultd.core.links.reports import Ending
from faultd.core.loss.losses import Loss, Losses
from faultd.core.routing.inquiries import Inquiry
from faultd.core.routing.routes import Routes

_LOOK_AGAIN_S = 10.0  # for a component whose fault may be over, and that no trace has shown


class Judge:
    def __init__(
        self,
        routes: Routes,
        solver: Solver,
        detector: Detector,
        polls: Polls,
        pinged: Indices,
        is_large_ping: Mask,
        in_scope: Mask,
    ) -> None:
        self._routes, self._graph, self._inquiries = routes, routes.graph, routes.inquiries
        self._solver, self._detector, self._polls = solver, detector, polls
        self._pinged, self._is_large_ping, self._in_scope = pinged, is_large_ping, in_scope
        self.solutions: dict[Impairment, Solution] = {}
        self.questions: dict[Impairment, Question] = {}

    @property
    def asked(self) -> Indices:
        """The selector's choices."""
        return np.concatenate([np.empty(0, np.intp), *(q.asked for q in self.questions.values())])

    def doubt(self, scene: Scene) -> tuple[Scene, Doubt]:
        """The scene without the passes that may have gone round something dead."""
        dark = {c: claim.since_s for c, claim in scene.reported.down.items()}
        dark |= scene.silence.since_s
        spans_s = self._unreachable(scene)
        unreachable = {router: first_s for router, (first_s, _) in spans_s.items()}
        over = {
            fault.component: scene.now_s - (scene.now_s - since_s) % _LOOK_AGAIN_S
            for fault in scene.faults
            if (since_s := fault.unsupported_since_s)
            if not self._inquiries.is_in_use(fault.component, since_s)
        }
        if not (dark or unreachable or over):
            return scene, Doubt(unreachable, Inquiry())
        left = {
            r for r, since_s in unreachable.items() if self._inquiries.has_been_left(r, since_s)
        }
        in_doubt = {router: spans_s[router][1] for router in unreachable.keys() - left}
        inquiry = self._inquiries.inquire(in_doubt | over | scene.silence.since_s, {})
        unseen = {c for c in over if c >= self._graph.node_count and self._inquiries.would_show(c)}
        # The passes that took a fault's support away must not give it back by being in doubt.
        uncleared = unseen | (inquiry.components & over.keys() - in_doubt.keys())
        muted = self._may_have_gone_round((inquiry.components - uncleared) | dark.keys() | left)
        muted[scene.silence.other_way] = True
        evidence = scene.evidence.without_passes(muted, self._may_have_gone_round(uncleared))
        return replace(scene, evidence=evidence), Doubt(unreachable, inquiry)

    def _may_have_gone_round(self, components: Collection[int]) -> Mask:
        """The probes across them. None goes round its own end, or round the link that it pings."""
        assignment, hidden = self._routes.assignment, np.array(sorted(components), np.intp)
        probes = np.zeros(len(assignment.own_link), bool)
        if len(hidden):
            across = assignment.paths.across(hidden).tocoo()
            own_link, crossed = assignment.own_link[across.row], hidden[across.col]
            ends = assignment.source[across.row], assignment.target[across.row]
            is_own = (crossed == np.array([own_link, *ends])).any(axis=0)
            for place in np.flatnonzero(hidden >= self._graph.node_count).tolist():
                links = list(self._graph.links_of(hidden[place]))
                is_own |= (across.col == place) & np.isin(own_link, links)
            probes[across.row[~is_own]] = True
        return probes

    def judge(self, scene: Scene, doubt: Doubt, losses: Losses) -> Judgement:
        if not (scene.faults or losses.confirmed or self._is_troubled(scene)):
            self.solutions, self.questions = {}, {}
            return Judgement()
        settling = Settling(self._routes, self._pinged, self._in_scope, scene, doubt)
        delays = Delays(self._routes, self._detector, self._pinged, scene)
        findings = [self._of_loss(loss) for loss in losses.confirmed]
        findings += self._of_verdicts(scene, doubt, settling, delays)
        findings = [each for each in findings if not scene.planned[each.members].any()]
        findings = [self._with_hints(settling.traced(each)) for each in findings]
        settling.test_holdouts(findings)
        lying = np.concatenate([np.empty(0, np.intp), *(s.lying for s in self.solutions.values())])
        settling.trace_beside(lying)
        ended = {
            fault.id: ending
            for fault in scene.faults
            if (ending := self._ending(fault, scene, doubt, findings, losses, lying))
        }
        awaited = (*settling.traces, *delays.traces), (*settling.tests, *delays.tests)
        return Judgement(tuple(findings), ended, self._dead(scene), lying, *awaited)

    def _with_hints(self, finding: Finding) -> Finding:
        down_since_s = finding.started_s if finding.is_outage else None
        return replace(finding, hints=self._polls.hints(finding.members.tolist(), down_since_s))

    def _is_troubled(self, scene: Scene) -> bool:
        return bool(scene.evidence.showings or scene.reported.down or scene.reach.vanished)

    def _unreachable(self, scene: Scene) -> dict[int, tuple[float, float]]:
        """The routers whose pings have gone silent since the last one that was answered, with when
        the first and the last of them did."""
        evidence, pinged = scene.evidence, self._pinged
        silent = (evidence.silent_since_s < np.inf) & evidence.unanswered & (pinged >= 0)
        if not (silent := silent & scene.reach.in_sight).any():
            return {}
        answered_s = np.full(self._graph.node_count, -np.inf)
        answered = (pinged >= 0) & ~evidence.unanswered
        np.maximum.at(answered_s, pinged[answered], evidence.last_s[answered])
        pings = np.flatnonzero(silent & (evidence.silent_since_s > answered_s[pinged]))
        times_s = zip(evidence.silent_since_s[pings].tolist(), pinged[pings].tolist(), strict=True)
        spans_s: dict[int, tuple[float, float]] = {}
        for since_s, router in sorted(times_s):
            spans_s[router] = spans_s.get(router, (since_s,))[0], since_s
        return spans_s

    def _of_verdicts(
        self, scene: Scene, doubt: Doubt, settling: Settling, delays: Delays
    ) -> Iterator[Finding]:
        evidence, asked = scene.evidence, self.questions
        self.solutions, self.questions = {}, {}
        for impairment in (Impairment.OUTAGE, Impairment.LEVEL):
            said = self._statements(scene, doubt) if impairment == Impairment.OUTAGE else []
            showing = evidence.showings.get(impairment)
            counted = showing.counted if showing else np.zeros(len(self._pinged), np.int8)
            if not (said or (counted == Verdict.FAILING).any()):
                continue
            paths = tuple(statement.components for statement in said)
            known = tuple(fault.members for fault in scene.faults if fault.impairment == impairment)
            solution = self._solver.solve(impairment, evidence.paths, counted, paths, known)
            question = Question()
            if showing:
                before = asked.get(impairment, question)
                # Delay takes many samples to judge, and routers are sent few large pings.
                askable = scene.askable & ~(self._is_large_ping & (impairment == Impairment.LEVEL))
                question = next_question(
                    before, solution, showing, evidence, askable, scene.reach.takes_requests
                )
            self.solutions[impairment], self.questions[impairment] = solution, question
            in_question = question.components(evidence.paths)
            blamed = [np.empty(0, np.intp), *(each.witnesses for each in solution.explanations)]
            shared = np.bincount(np.concatenate(blamed), minlength=len(counted)) > 1
            for each in solution.explanations:
                finding = self._finding(impairment, each, evidence, shared, in_question)
                if impairment == Impairment.LEVEL:
                    finding = delays.weighed(finding)
                if theirs := [said[number] for number in each.statements]:
                    finding = settling.as_stated(finding, theirs)
                if not _may_be_a_stopped_agent(finding, scene.reach):
                    yield finding

    def _statements(self, scene: Scene, doubt: Doubt) -> list[Statement]:
        claims, silent = scene.reported.down, scene.silence.since_s
        said = [
            *statements.of_reports(claims, silent, doubt.unreachable, scene.planned, self._graph)
        ]
        said += statements.of_lasting_silences(scene.faults, silent, self._inquiries, self._graph)
        if scene.reach.vanished:
            accounted = scene.planned.copy()
            accounted[[fault.component for fault in scene.faults if len(fault.witnesses)]] = True
            accounted[list(claims)] = True
            said += statements.of_absences(scene.reach, scene.evidence, accounted)
        return said

    def _finding(
        self,
        impairment: Impairment,
        explanation: Solved,
        evidence: Evidence,
        shared: Mask,
        in_question: Mask,
    ) -> Finding:
        component, members, probability, probe_class, probes, _ = explanation
        named = impairment, component, members, probability
        if not len(probes):
            return Finding(*named, "down", probes, probes, np.inf, -np.inf, settled=True)
        showing = evidence.showings[impairment]
        since_s = np.minimum(showing.bad_since_s, evidence.last_s)
        probes = probes[np.argsort(since_s[probes], kind="stable")]
        own = probes[~shared[probes] | shared[probes].all()]
        return Finding(
            *named,
            symptom=evidence.symptom_of(own),
            witnesses=probes,
            own_witnesses=own,
            started_s=float(since_s[own[0]]),  # the others would show another fault's start
            last_bad_s=float(showing.last_bad_s[probes].max()),
            settled=not in_question[members].any(),
            probe_class=probe_class,
        )

    def _of_loss(self, loss: Loss) -> Finding:
        """Its hunt is over, and its trial has seen the failure again."""
        named = Impairment.LOSS, loss.component, loss.members, loss.probability, "loss"
        seen = loss.witnesses, loss.witnesses, loss.started_s, loss.seen_s
        return Finding(*named, *seen, settled=True, loss=loss)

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
        probable = [f for f in findings if f.probability >= LIKELY and not f.is_in_doubt]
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
        later = [f for f in probable if f.impairment == fault.impairment and f not in others]
        pings = self._routes.assignment.pings_of.get(fault.component, [])
        return endings.of_verdicts(fault, scene, self._in_scope, pings, others, later, lying, told)

    def _dead(self, scene: Scene) -> frozenset[int]:
        """What is reported down, the routers that are faults, and the silent links that a fault or
        planned work accounts for. Silence alone may be a filter."""
        graph, dead = self._graph, set(scene.reported.down)
        groups = [set(fault.members) for fault in scene.faults if fault.is_outage]
        blamed = set(np.flatnonzero(scene.planned).tolist()).union(*groups)
        for link in scene.silence.since_s:
            if not blamed.isdisjoint((link, *graph.causes_of(link))):
                dead.update(graph.bundle_of(link))
        if self._routes.follows:
            dead.update(
                c for group in groups for c in group if len(group) == 1 and c < graph.node_count
            )
        return frozenset(dead)


def _may_be_a_stopped_agent(finding: Finding, reach: Reach) -> bool:
    """One that has not been heard since the failures began will soon count as silent instead."""
    heard_s = (reach.heard_s.get(member, np.inf) for member in finding.members.tolist())
    return min(heard_s) < finding.started_s
