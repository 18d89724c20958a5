"""Whether a fault that no finding supports is over.

Only evidence about the component ends it. Silence does not, and nor do probes that have recovered
on another path. A device's word ends it unless probes still fail for it.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.detection.samples import Verdict
from faultd.core.evidence.evidence import Impairment
from faultd.core.judge.findings import Charge, Finding, Scene
from faultd.core.links.reports import Ending
from faultd.core.routing.graph import Graph
from faultd.topology.paths import SURE_SHARE

_ENOUGH_RECOVERIES = 8  # to close before every probe that failed has been measured again
_CONVERGING_S = 20.0
_UNTESTED_DELAY_S = 600.0  # a link that no probe crosses has no delay that could be measured


def of_verdicts(
    fault: Charge,
    scene: Scene,
    in_scope: Mask,
    own_pings: Sequence[int],
    others: Sequence[Finding],
    later: Sequence[Finding],
    lying: Indices,
    reported: Ending | None,
) -> Ending | None:
    """`others` are the findings that may take its place. Until a sure witness has recovered, the
    `later` ones only take the witnesses that are as likely to cross them."""
    now_s, evidence = scene.now_s, scene.evidence
    shares, showing = evidence.paths.shares_of(fault.component), evidence.showings[fault.impairment]
    witnesses = fault.witnesses[shares[fault.witnesses] > 0]
    tests = (shares >= SURE_SHARE) & (fault.probe_class is None or in_scope[fault.probe_class])
    tests[witnesses] = True
    tests &= ~evidence.cannot_vouch
    # An agent's pings to both of a link's addresses enter by one router, so one of them crosses.
    pings = witnesses[np.isin(witnesses, own_pings)]
    tests[pings] |= showing.cleared[pings].all() and len({*scene.reach.agent[pings]}) < len(pings)
    cleared = np.flatnonzero(tests & showing.cleared & (evidence.last_s >= fault.supported_s))
    recovered = np.intersect1d(cleared, witnesses)

    failing = witnesses[showing.shown[witnesses] & ~evidence.excused[witnesses]]
    if later:
        taken = evidence.paths.shares_of([each.component for each in later])[failing]
        is_rival = (shares[recovered] < SURE_SHARE).all() | (taken == 0)
        failing = failing[is_rival & (taken < shares[failing].clip(max=SURE_SHARE))]
    theirs = evidence.paths.shares_of([other.component for other in others])[failing] > 0
    accusing = failing[~theirs & ~np.isin(failing, lying)]
    if reported and not len(accusing):
        # Ports come up before routes do, so probes that would fail until then are awaited.
        is_routed = (evidence.replied_s[tests] > reported.at_s).any()
        is_awaited = now_s - reported.at_s < _CONVERGING_S and (tests & scene.askable).any()
        return None if reported.quote and is_awaited and not is_routed else reported
    if (showing.counted[accusing] == Verdict.FAILING).any():
        return None
    if len(cleared) >= np.clip(len(accusing), 1, _ENOUGH_RECOVERIES):
        is_mostly_failing = 2 * len(failing) > len(fault.witnesses)
        if (len(accusing) or is_mostly_failing) and not len(recovered):
            # A router that has come back forwards a little before its own address is routed to.
            is_lasting = now_s - (fault.unsupported_since_s or now_s) > _CONVERGING_S
            return Ending("superseded", now_s) if theirs.any() or is_lasting else None
        clean_s = showing.clean_since_s[recovered if len(recovered) else cleared].min()
        return Ending("repaired", float(np.clip(clean_s, fault.supported_s, now_s)))
    if len(failing) == len(witnesses) and theirs.any() and not len(accusing):
        return Ending("superseded", now_s)
    is_untested = fault.impairment == Impairment.LEVEL and evidence.is_link_ping[shares > 0].all()
    if is_untested and now_s - (fault.unsupported_since_s or now_s) > _UNTESTED_DELAY_S:
        return Ending("expired", fault.unsupported_since_s or now_s)
    return None


def successors(fault: Charge, findings: Sequence[Finding], graph: Graph) -> list[Finding]:
    """What broke after a link was named cannot be why it failed, unless it takes links along."""
    causes = graph.causes_of(fault.component)
    return [
        other
        for other in findings
        if other.impairment == fault.impairment
        if not causes or other.component in causes or other.started_s <= fault.declared_s
    ]


def of_reports(
    fault: Charge, ended: Mapping[int, Ending], down: Collection[int], graph: Graph
) -> Ending | None:
    """One link that works again shows that its routers and shared risks do."""
    links = graph.links_of(fault.component)
    endings = [ended[each] for each in (fault.component, *links) if each in ended]
    latest = max(endings, key=lambda ending: ending.at_s, default=None)
    if latest is None or fault.impairment != Impairment.OUTAGE or latest.at_s < fault.supported_s:
        return None
    is_expiry = latest.reason == "expired"
    return None if is_expiry and (not fault.was_reported or not links.isdisjoint(down)) else latest
