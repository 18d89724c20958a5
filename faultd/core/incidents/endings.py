"""Whether a fault that diagnosis has dropped is over.

Only evidence about the component ends it. Silence does not, and nor do probes that have recovered
on another path. A device's word ends it unless probes still fail for it.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.detection.samples import Verdict
from faultd.core.evidence.evidence import Evidence, Impairment
from faultd.core.incidents.casebook import OpenFault
from faultd.core.links.reports import Ending
from faultd.topology.paths import SURE_SHARE

_ENOUGH_RECOVERIES = 8  # to close before every probe that failed has been measured again


def endings(
    faults: Sequence[OpenFault], evidence: Evidence, classes: Indices, ended: Mapping[int, Ending]
) -> Iterator[tuple[OpenFault, str | None]]:
    """Each fault that is not standing, with its reason to close if it has one."""
    if all(fault.standing for fault in faults):
        return
    across = evidence.paths.across(np.array([fault.component for fault in faults]))
    spans = [slice(*across.indptr[number : number + 2]) for number in range(len(faults))]
    explained = {impairment: np.zeros(len(classes), bool) for impairment in evidence.showings}
    for fault, span in zip(faults, spans, strict=True):
        if fault.standing and fault.impairment in explained:
            explained[fault.impairment][across.indices[span]] = True
    for fault, span in zip(faults, spans, strict=True):
        if not fault.standing and fault.impairment in explained:
            probes = across.indices[span].astype(np.intp)
            is_witness = np.isin(probes, fault.witnesses)
            vouches = ~evidence.cannot_vouch[probes]
            tests_it = vouches & (across.data[span] >= SURE_SHARE)
            if fault.probe_class is not None:
                tests_it &= classes[probes] == fault.probe_class
            tests_it |= is_witness & (vouches | evidence.is_link_ping[probes])
            tests_it &= fault.component not in evidence.silent_since_s
            witnesses, others = probes[is_witness], explained[fault.impairment]
            reason = _ending(fault, witnesses, probes[tests_it], evidence, others)
            failing = evidence.showings[fault.impairment].shown[probes] & ~others[probes]
            if fault.component in ended and not (failing & is_witness).any():
                reason = _by_report(fault, ended[fault.component]) or reason
            yield fault, reason


def _by_report(fault: OpenFault, ending: Ending) -> str | None:
    if fault.impairment != Impairment.OUTAGE or ending.at_s < fault.supported_s:
        return None
    return ending.reason if fault.incident.reports or ending.reason != "expired" else None


def _ending(
    fault: OpenFault, witnesses: Indices, tests: Indices, evidence: Evidence, explained: Mask
) -> str | None:
    showing = evidence.showings[fault.impairment]
    if fault.impairment == Impairment.LOSS:  # its trial has ended, or goes on under another name
        return "repaired" if showing.cleared[witnesses].any() else "superseded"
    failing = witnesses[showing.shown[witnesses]]
    accusing = failing[~explained[failing] & ~evidence.lying[failing] & ~evidence.excused[failing]]
    if (showing.counted[accusing] == Verdict.FAILING).any():
        return None
    cleared = tests[showing.cleared[tests] & (evidence.last_s[tests] >= fault.supported_s)]
    if not len(accusing) and evidence.adopted_level[witnesses].any():
        return "level_change"
    if len(cleared) >= np.clip(len(accusing), 1, _ENOUGH_RECOVERIES):
        recovered = np.isin(witnesses, cleared).any()
        return "repaired" if recovered or not len(failing) else "superseded"
    return "superseded" if not len(accusing) and explained[failing].any() else None
