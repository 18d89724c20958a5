"""The first half of a step: from what has arrived to a posterior, and what to ask about it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faultd.arrays import Mask
from faultd.core.detection.samples import Verdict
from faultd.core.diagnosis.method import Method
from faultd.core.engine.counting import count_packets
from faultd.core.engine.diagnoses import diagnose
from faultd.core.engine.outlook import Outlook
from faultd.core.engine.stages import Stages
from faultd.core.evidence.accounted import account_for
from faultd.core.evidence.collector import Detected
from faultd.core.evidence.evidence import Impairment
from faultd.core.evidence.sample_tests import follow_paths, run_tests
from faultd.core.incidents.casebook import Casebook
from faultd.core.probing.questions import next_questions
from faultd.core.routing.dead_links import dead_links
from faultd.core.routing.routes import Doubts
from faultd.protocol.results import Result


@dataclass(frozen=True, eq=False)
class Standing:
    """How things stand as a step begins."""

    now_s: float
    book: Casebook
    planned: Mask
    connected: bool
    leading: bool
    method: Method


def observe(
    stages: Stages, before: Outlook | None, now: Standing
) -> tuple[Outlook, Sequence[Result]]:
    """Also returns the results that it took."""
    now_s, detector, collector = now.now_s, stages.detector, stages.collector
    components, classes = stages.topology.components, stages.terms.classes

    batch = stages.intake.take()
    traces = stages.tracing.take_ended(now_s, before.reach if before else None)
    doubts = _doubts(stages, before, now)
    routed = stages.routes.advance(now_s, batch.samples, batch.ttls, traces, doubts)

    moved = follow_paths(detector, stages.routes.keys, routed.renamed)
    collector.forget(moved)
    stages.scheduler.take_answers(now_s, batch, moved)
    if before and before.accounted.is_for(routed.paths, now.book.known, now.planned):
        accounted = before.accounted
    else:
        accounted = account_for(routed.paths, now.book.known, now.planned, classes)
    collector.add_errors(batch.probes, batch.errored)
    if len(samples := batch.samples.take(routed.usable & batch.is_judged)):
        collector.add(samples, run_tests(detector, samples, accounted))

    if came_up := stages.reports.take_came_up():
        collector.doubt_failures(now_s, routed.paths.shares_of(came_up) > 0)

    in_rotation = stages.presence.asked_in_turn & (detector.verdict != Verdict.FAILING)
    fresh = collector.fresh(now_s, in_rotation)
    reach = stages.presence.reach(now_s, fresh, connected=now.connected, leading=now.leading)
    evidence = collector.weigh(now_s, Detected.by(detector), routed, reach, accounted, fresh)
    live = reach.in_sight & stages.routes.has_answered & ~evidence.errored
    reported = stages.reports.weigh(now_s, evidence, routed.unanswered, live)

    posteriors = diagnose(
        before.posteriors if before else {}, evidence, components, classes, now.method
    )
    askable = stages.scheduler.askable(now_s, reach, stages.routes.has_answered) & now.leading
    asked = before.questions if before else {}
    questions = next_questions(asked, posteriors, evidence, askable, reach.takes_requests)
    for impairment, posterior in posteriors.items():
        if routed.is_settled and not len(questions[impairment].probes):
            collector.set_aside(posterior.lying[~routed.unsure[posterior.lying]])

    traceable = stages.tracing.traceable(now_s, reach, stages.routes.has_answered)
    huntable = askable & reach.takes_requests & reach.in_sight
    losses, evidence = count_packets(stages, now_s, batch, routed, evidence, huntable, now.book)
    outlook = Outlook(
        routed,
        accounted,
        reach,
        evidence,
        reported,
        losses,
        posteriors,
        questions,
        askable,
        traceable,
    )
    return outlook, batch.results


def _doubts(stages: Stages, before: Outlook | None, now: Standing) -> Doubts:
    graph = stages.routes.graph
    if before is None:
        untraceable = np.zeros((2, len(stages.topology.probes)), bool)
        return Doubts(untraceable, stages.routes.dead)
    silent, index = before.evidence.silent_since_s, stages.topology.component_index
    blamed = set(np.flatnonzero(now.planned).tolist()) if silent else set()
    for fault in now.book.open:
        if fault.impairment == Impairment.OUTAGE and fault.probe_class is None:
            blamed |= {fault.component, *(index.get(c, -1) for c in fault.incident.alternatives)}
    dead = dead_links(graph, silent, blamed).union(stages.reports.down)
    return Doubts(before.traceable, dead, silent, before.evidence.changed, now.book.witnesses)
