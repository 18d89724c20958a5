"""Whom a fault affects. The graph says what should follow from it, and probes overrule that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from faultd.arrays import Floats, Mask
from faultd.core.incidents.incident import Incident
from faultd.core.incidents.record.sites import NOWHERE, Sites
from faultd.topology.paths import SURE_SHARE

MOST_LISTED = 50
_NAMED = 4  # in a sentence that is read on a phone
_NOTICEABLE_MS = 1.0


@dataclass(frozen=True)
class Pair:
    """Two sites, with the round trip of the probe between them that has slowed most."""

    source: str
    target: str
    normal_ms: float | None
    rtt_ms: float | None

    @property
    def slower_ms(self) -> float:
        return 0 if self.rtt_ms is None or self.normal_ms is None else self.rtt_ms - self.normal_ms


@dataclass(frozen=True)
class SingleLink:
    link: str
    sites: tuple[str, ...]  # that its loss would cut off
    sites_total: int


@dataclass(frozen=True)
class Impact:
    """Each list has the worst first, and stops at MOST_LISTED."""

    cut_off: tuple[str, ...] = ()
    cut_off_total: int = 0
    rerouted: tuple[Pair, ...] = ()
    rerouted_total: int = 0
    degraded: tuple[Pair, ...] = ()  # they still cross the fault, and fail
    degraded_total: int = 0
    single_links: tuple[SingleLink, ...] = ()  # that had a way round before the fault
    single_links_total: int = 0


@dataclass(frozen=True, eq=False)
class Measured:
    """The probes during one fault. All are (probes,), and NaN is unknown."""

    shares: Floats  # of the faulty component, on the present path
    is_traffic: Mask  # unlike a ping to a link's address, it goes the way that traffic does
    failing: Mask
    passing: Mask  # since the fault was declared
    left: Mask  # it crossed the component before the fault, and has moved off it
    rtt_ms: Floats  # on the present path
    normal_ms: Floats  # from before the fault


def stops_traffic(fault: Incident) -> bool:
    return fault.symptom == "down" and not (fault.probe_class or fault.largest_packet_bytes)


def assess(
    fault: Incident, sites: Sites, measured: Measured, out: frozenset[str], routes_may_move: bool
) -> Impact:
    """`out` has the other components that carry no traffic."""
    if fault.kind == "agent" or not sites.ids:
        return Impact()
    hit = measured.failing & (measured.shares > 0) & measured.is_traffic
    cut_off, singles, singles_total = np.zeros(len(sites.ids), bool), [], 0
    if stops_traffic(fault):
        lost = frozenset([fault.component])
        cut_off = _unless_reached(sites, sites.severed(out, lost), measured.passing)
        if not routes_may_move:
            cut_off |= _stranded(sites, measured, hit)
        exposed = sorted(sites.single_links(out | lost) - sites.single_links(out))
        singles = [_single_link(sites, out | lost, link) for link in exposed[:MOST_LISTED]]
        singles_total = len(exposed)
    # NOWHERE picks the last entry, so that a probe with an unknown end is left out too.
    is_left_out = np.append(cut_off, True)
    joined = ~is_left_out[sites.source_of_probe] & ~is_left_out[sites.target_of_probe]
    return Impact(
        _names(sites, cut_off),
        int(cut_off.sum()),
        *_pairs(sites, measured, joined & measured.left),
        *_pairs(sites, measured, joined & hit),
        tuple(sorted(singles, key=lambda single: -single.sites_total)),
        singles_total,
    )


def summary(impact: Impact | None) -> list[str]:
    """A sentence for each kind of harm."""
    if impact is None:
        return []
    lines = []
    if impact.cut_off:
        lines.append(f"Cut off: {_some(impact.cut_off, impact.cut_off_total)}.")
    if impact.degraded:
        pairs = [f"{pair.source} to {pair.target}" for pair in impact.degraded]
        most_ms = impact.degraded[0].slower_ms
        delay = f", up to {most_ms:,.1f} ms slower" if most_ms >= _NOTICEABLE_MS else ""
        lines.append(f"Still crossing it: {_some(pairs, impact.degraded_total, 2)}{delay}.")
    if impact.rerouted:
        worst, count = impact.rerouted[0], impact.rerouted_total
        pair, slower = f"{worst.source} to {worst.target}", f"{worst.slower_ms:,.1f} ms slower"
        if worst.slower_ms < _NOTICEABLE_MS:
            is_measured = worst.rtt_ms is not None and worst.normal_ms is not None
            words = _some([pair], count) + (", no slower" if is_measured else "")
        else:
            many = f"{count:,} pairs of sites, up to {slower} ({pair})"
            words = many if count > 1 else f"{pair}, {slower}"
        lines.append(f"Rerouted: {words}.")
    if impact.single_links:
        singles = [f"{_some(s.sites, s.sites_total, 2)} on {s.link}" for s in impact.single_links]
        more = impact.single_links_total - 2
        rest = f"; and {more:,} more such link{'s' * (more > 1)}" if more > 0 else ""
        lines.append(f"Now on a single link: {'; '.join(singles[:2])}{rest}.")
    return lines


def _some(names: Sequence[str], total: int, most: int = _NAMED) -> str:
    named = list(names[:most])
    if total > len(named):
        named.append(f"{total - len(named):,} more")
    return f"{', '.join(named[:-1])} and {named[-1]}" if len(named) > 1 else named[0]


def _names(sites: Sites, chosen: Mask) -> tuple[str, ...]:
    return tuple(islice(sorted(sites.ids[site] for site in np.flatnonzero(chosen)), MOST_LISTED))


def _unless_reached(sites: Sites, severed: Mask, passing: Mask) -> Mask:
    """A probe that gets across shows a link that the inventory lacks."""
    ends = np.stack([sites.source_of_probe[passing], sites.target_of_probe[passing]])
    ends = ends[:, (ends != NOWHERE).all(axis=0)]
    cut_off = severed.copy()
    cut_off[ends[:, severed[ends[0]] != severed[ends[1]]]] = False
    return cut_off


def _stranded(sites: Sites, measured: Measured, hit: Mask) -> Mask:
    """Where routes stay as they are, a way round helps nobody: all of a site's probes may fail."""

    def at_an_end(probes: Mask) -> Mask:
        touched = np.zeros(len(sites.ids) + 1, bool)
        between = probes & (sites.source_of_probe != sites.target_of_probe)
        touched[sites.source_of_probe[between]] = touched[sites.target_of_probe[between]] = True
        return touched[:-1]

    is_spared = measured.passing | (measured.shares < SURE_SHARE)
    return at_an_end(hit) & ~at_an_end(is_spared & measured.is_traffic)


def _single_link(sites: Sites, out: frozenset[str], link: str) -> SingleLink:
    behind = sites.severed(out, frozenset([link]))
    return SingleLink(link, _names(sites, behind), int(behind.sum()))


def _pairs(sites: Sites, measured: Measured, chosen: Mask) -> tuple[tuple[Pair, ...], int]:
    """A round trip has no direction, so a to b and b to a are one pair."""
    probes = np.flatnonzero(chosen)
    probes = probes[np.argsort((measured.normal_ms - measured.rtt_ms)[probes], kind="stable")]
    sources, targets = sites.source_of_probe[probes], sites.target_of_probe[probes]
    keys = np.minimum(sources, targets) * len(sites.ids) + np.maximum(sources, targets)
    worst = np.sort(np.unique(keys, return_index=True)[1])
    pairs = tuple(
        Pair(
            sites.ids[sources[n]],
            sites.ids[targets[n]],
            _known(measured.normal_ms[probes[n]]),
            _known(measured.rtt_ms[probes[n]]),
        )
        for n in worst[:MOST_LISTED]
    )
    return pairs, len(worst)


def _known(value_ms: float) -> float | None:
    return None if math.isnan(value_ms) else round(float(value_ms), 3)
