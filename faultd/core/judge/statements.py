"""Signs of an outage that are no probe's verdict, each as the components that could cause it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from faultd.arrays import Mask
from faultd.core.evidence.evidence import Evidence
from faultd.core.ingest.presence import Reach
from faultd.core.judge.findings import Charge
from faultd.core.links.reports import Claim
from faultd.core.routing.graph import Graph
from faultd.core.routing.inquiries import Inquiries

TOGETHER_S = 60.0  # neighbours notice a silent router by their own timers, 40 s by default
_LEAST_SHARED = 0.5  # of a vanished agent's probes, that a cause of its absence lies on


class Statement(NamedTuple):
    components: frozenset[int]
    since_s: float
    reported: int | None = None  # the component that a device says is down


def of_reports(
    claims: Mapping[int, Claim],
    silent_links: Collection[int],
    unreachable: Mapping[int, float],
    planned: Mask,
    graph: Graph,
) -> Iterator[Statement]:
    """A link is down, or else what takes it down: its far router or a shared risk. Those are
    suspects only if nothing speaks for them, as their other links or their replies would."""
    for component, claim in claims.items():
        if planned[[component, *graph.causes_of(component)]].any():
            continue
        suspects = {component}
        for cause in set(graph.causes_of(component)) - claim.speakers if not claim.is_shut else ():
            links = graph.links_of(cause)
            # A LAG's pings go by its first member, and are silent for all of them.
            is_whole = all(k in claims or graph.bundle_of(k)[0] in silent_links for k in links)
            is_whole &= len(links) > 1 or cause < graph.node_count
            latest_s = max(claims[link].since_s for link in links & claims.keys())
            since_s = min(unreachable.get(cause, np.inf), latest_s if is_whole else np.inf)
            if since_s - claim.since_s < TOGETHER_S or cause in claims:
                suspects.add(cause)
        yield Statement(frozenset(suspects), claim.since_s, component)


def of_lasting_silences(
    faults: Iterable[Charge], silent_s: Mapping[int, float], inquiries: Inquiries, graph: Graph
) -> Iterator[Statement]:
    """A router that has worked while its link was silent does not account for that silence."""
    for fault in faults:
        if fault.is_outage and fault.component in silent_s:
            causes = graph.causes_of(fault.component)
            if worked := {each for each in causes if inquiries.has_worked(each, fault.declared_s)}:
                suspects = frozenset((*fault.members, *causes)) - worked
                yield Statement(suspects, silent_s[fault.component])


def of_absences(reach: Reach, evidence: Evidence, accounted: Mask) -> Iterator[Statement]:
    """Agents that vanish together accuse what they share and no other agent's probes cross.

    `accounted` has the components in a fault or in planned work, which may be why they are gone.
    """
    paths = evidence.paths
    for group, since_s in reach.vanished:
        ours = [reach.agent == agent for agent in group]
        shares = np.array([paths.probe_counts(own) / max(own.sum(), 1) for own in ours])
        shares = shares[~(shares[:, accounted] > 0).any(axis=1)]
        if len(shares) < 2:
            continue
        shares *= ~paths.crossed_by(reach.in_sight & (evidence.verdict != 0))
        shares[:, list(reach.heard_s.keys() - {-1})] = (
            0  # an agent is no cause of another's absence
        )
        sharers = (shares >= _LEAST_SHARED).sum(axis=0)
        if sharers.max(initial=0) > 1:
            merit = sharers + shares.mean(axis=0) / 2
            yield Statement(frozenset(np.flatnonzero(merit == merit.max()).tolist()), since_s)
