"""A cause that diagnosis has found, with all that an incident would say of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.diagnosis.posterior import Cause
from faultd.core.evidence.evidence import Evidence, Impairment
from faultd.core.loss.losses import Loss
from faultd.protocol.devices import Quote


@dataclass(frozen=True, eq=False)
class Finding:
    impairment: Impairment
    component: int
    members: Indices
    probability: float
    symptom: str
    witnesses: Indices  # the failing probes that it accounts for, the first to fail first
    started_s: float
    last_bad_s: float
    settled: bool  # no answer that could narrow it is still to come
    probe_class: int | None = None
    reports: tuple[Quote, ...] = ()
    is_reported: bool = False  # a device's word is enough for it, with or without witnesses
    shut: bool = False  # on purpose
    covers: frozenset[int] = frozenset()  # the links reported down that it accounts for
    loss: Loss | None = None  # if packet counts found it


def finding_of_loss(loss: Loss) -> Finding:
    """Its hunt is over, and its trial has seen the failure again."""
    return Finding(
        impairment=Impairment.LOSS,
        component=loss.component,
        members=loss.members,
        probability=loss.probability,
        symptom="loss",
        witnesses=loss.witnesses,
        started_s=loss.started_s,
        last_bad_s=loss.seen_s,
        settled=True,
        loss=loss,
    )


def findings_of(
    impairment: Impairment, causes: Sequence[Cause], evidence: Evidence, in_question: Mask
) -> Iterator[Finding]:
    """`in_question` has the components on which an answer is still to come."""
    showing = evidence.showings[impairment]
    explained = [cause.explained for cause in causes]
    blamed_on = np.bincount(np.concatenate(explained)) if causes else np.empty(0)
    for cause in causes:
        if not len(probes := cause.explained):
            continue
        own = probes[blamed_on[probes] == 1]  # the others would show another fault's start
        own = own if len(own) else probes
        since_s = np.minimum(showing.bad_since_s, evidence.last_s)
        yield Finding(
            impairment=impairment,
            component=cause.component,
            members=cause.members,
            probability=float(cause.probability),
            symptom=evidence.symptom_of(own),
            witnesses=probes[np.argsort(since_s[probes], kind="stable")],
            started_s=float(since_s[own].min()),
            last_bad_s=float(showing.last_bad_s[probes].max()),
            settled=not in_question[cause.members].any(),
            probe_class=cause.probe_class,
        )


def may_be_a_stopped_agent(finding: Finding, heard_s: Mapping[int, float]) -> bool:
    """One that has not been heard since the failures began will soon count as silent instead."""
    return any(
        heard_s.get(member, np.inf) < finding.started_s for member in finding.members.tolist()
    )
