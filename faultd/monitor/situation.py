"""What a step has found, as the lifecycle of incidents takes it."""

import numpy as np

from faultd.incidents.finding import Finding, findings_of
from faultd.incidents.lifecycle import Situation
from faultd.incidents.reported import endings_of, with_reports
from faultd.monitor.outlook import Outlook
from faultd.network.graph import Graph


def situation_of(outlook: Outlook, graph: Graph, now_s: float, unix_s: float) -> Situation:
    evidence, planned = outlook.evidence, outlook.accounted.planned
    findings: list[Finding] = []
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
        ended=endings_of(outlook.reported, findings, graph, now_s),
    )
