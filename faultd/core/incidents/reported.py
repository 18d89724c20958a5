"""Joins what devices report with what probes show, so that one cause is one finding.

- All the links of a router or a shared risk, gone at about one time, are a finding on that.
- A link whose far end has said nothing waits a moment, since that router's other links may follow.
  It waits too while they come back, one by one.
- A report narrows the probes' finding, unless they show that more is down than was reported.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from faultd.arrays import Mask
from faultd.core.evidence.evidence import Evidence, Impairment
from faultd.core.incidents.finding import Finding
from faultd.core.links.reports import Claim, Ending, Reported
from faultd.core.routing.graph import Graph

_PROBABILITY = 0.99
_TOGETHER_S = 60.0  # neighbours notice a silent router by their own timers, 40 s by default
_OTHER_LINKS_S = 1.0
_LIKELY = 0.5
_MOST_QUOTES = 12


def with_reports(
    findings: Sequence[Finding],
    reported: Reported,
    graph: Graph,
    evidence: Evidence,
    planned: Mask,
    now_s: float,
) -> list[Finding]:
    claims = reported.down
    left = {component: claim for component, claim in claims.items() if not planned[component]}
    if not left:
        return list(findings)
    down = {*claims, *evidence.silent_since_s}
    outages = [f for f in findings if f.impairment == Impairment.OUTAGE and f.probe_class is None]
    joined = [finding for finding in findings if finding not in outages]
    for finding in list(outages):
        covered = _links_of(graph, finding.component) & left.keys()
        if covered and finding.probability >= _LIKELY and left.keys().isdisjoint(finding.members):
            outages.remove(finding)
            quotes = tuple(quote for link in sorted(covered) for quote in left.pop(link).quotes)
            joined.append(
                replace(finding, reports=quotes[:_MOST_QUOTES], covers=frozenset(covered))
            )
    for finding in _findings_of(left, down, reported.ended, graph, now_s):
        named = [finding.component, *finding.covers]
        crossing = evidence.paths.shares_of(named) > 0 if outages else np.zeros(0, bool)
        same = [
            f for f in outages if np.isin(f.members, named).any() or crossing[f.witnesses].all()
        ]
        outages = [other for other in outages if other not in same]
        joined.append(_borne_out(finding, same))
    return joined + outages


def endings_of(
    reported: Reported, findings: Sequence[Finding], graph: Graph, now_s: float
) -> dict[int, Ending]:
    """One link that works again shows that its routers and shared risks do."""
    ended: dict[int, Ending] = {}
    for component, ending in sorted(reported.ended.items(), key=lambda item: item[1].at_s):
        ended |= dict.fromkeys((component, *graph.causes_of(component)), ending)
    for finding in findings:
        ended |= dict.fromkeys(finding.covers, Ending("superseded", now_s))
    return ended


def _findings_of(
    claims: Mapping[int, Claim],
    down: Collection[int],
    ended: Mapping[int, Ending],
    graph: Graph,
    now_s: float,
) -> Iterator[Finding]:
    left = dict(claims)
    causes = {cause for link in claims for cause in graph.causes_of(link)} | claims.keys()
    whole = {c for c in causes if c in claims or all(k in down for k in _links_of(graph, c))}
    speakers = {speaker for claim in claims.values() for speaker in claim.speakers}
    for cause in sorted(whole, key=lambda c: (-len(_links_of(graph, c)), c in speakers, c)):
        links = _links_of(graph, cause) & left.keys()
        latest_s = max((left[link].since_s for link in links), default=0)
        links = {link for link in links if latest_s - left[link].since_s < _TOGETHER_S}
        if len(links) > 1 or (links and cause in left):
            own = [left.pop(each) for each in (cause, *sorted(links)) if each in left]
            yield _finding(cause, [cause], own, covers=frozenset(links))
    for component, claim in left.items():
        unheard = [c for c in graph.causes_of(component) if c not in claim.speakers]
        ends = [c for c in unheard if c < graph.node_count]
        kin = {component}.union(*(_links_of(graph, cause) for cause in unheard))
        quiet_s = now_s - max(left[each].heard_s for each in kin & left.keys())
        back_s = max((ended[each].at_s for each in kin & ended.keys()), default=-np.inf)
        members = [component, *(end for end in ends if end in whole and not claim.is_shut)]
        settled = not unheard or claim.is_shut or quiet_s >= _OTHER_LINKS_S
        settled &= not (claim.heard_s + _OTHER_LINKS_S < back_s > now_s - _TOGETHER_S)
        yield replace(_finding(component, members, [claim]), settled=settled)


def _finding(
    component: int, members: list[int], claims: list[Claim], covers: frozenset[int] = frozenset()
) -> Finding:
    return Finding(
        impairment=Impairment.OUTAGE,
        component=component,
        members=np.array(sorted(members)),
        probability=_PROBABILITY,
        symptom="down",
        witnesses=np.empty(0, np.intp),
        started_s=min(claim.since_s for claim in claims),
        last_bad_s=max(claim.since_s for claim in claims),
        settled=True,
        reports=tuple(quote for claim in claims for quote in claim.quotes)[:_MOST_QUOTES],
        is_reported=True,
        shut=all(claim.is_shut for claim in claims),
        covers=covers,
    )


def _borne_out(finding: Finding, by_probes: list[Finding]) -> Finding:
    if not by_probes:
        return finding
    return replace(
        finding,
        probability=max(finding.probability, *(each.probability for each in by_probes)),
        witnesses=np.concatenate([each.witnesses for each in by_probes]),
        started_s=min(finding.started_s, *(each.started_s for each in by_probes)),
        last_bad_s=max(finding.last_bad_s, *(each.last_bad_s for each in by_probes)),
    )


def _links_of(graph: Graph, component: int) -> set[int]:
    """Of a router or a shared risk."""
    return {graph.link_component(arc) for arc in graph.arcs_of(component)} - {component}
