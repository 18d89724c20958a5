"""What a step has found, as the lifecycle of incidents takes it."""

import numpy as np

from faultd.core.engine.outlook import Outlook
from faultd.core.engine.stages import Stages
from faultd.core.incidents.finding import finding_of_loss, findings_of
from faultd.core.incidents.lifecycle import Situation
from faultd.core.incidents.reported import endings_of, with_reports


def situation_of(outlook: Outlook, stages: Stages, now_s: float, unix_s: float) -> Situation:
    evidence, planned, graph = outlook.evidence, outlook.accounted.planned, stages.routes.graph
    findings = [finding_of_loss(loss) for loss in outlook.losses.confirmed]
    for impairment, posterior in outlook.posteriors.items():
        in_question = outlook.questions[impairment].components(evidence.paths)
        if tests := outlook.link_tests:
            in_question |= evidence.paths.crossed_by(np.array(tests))
        findings += findings_of(impairment, posterior.explanations, evidence, in_question)
    findings = with_reports(findings, outlook.reported, graph, evidence, planned, now_s)
    return Situation(
        now_s=now_s,
        unix_s=unix_s,
        findings=findings,
        evidence=evidence,
        askable=outlook.askable & outlook.reach.takes_requests,
        checked=outlook.routed.checked,
        heard_s=outlook.reach.heard_s,
        planned=planned,
        largest_packet_bytes=stages.sizing.largest_packet_bytes,
        ended=endings_of(outlook.reported, findings, graph, now_s),
    )
