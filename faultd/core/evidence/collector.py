"""The evidence stage: the detector's verdicts and the time in; `Evidence` out.

- A verdict is unknown once it is stale, or its agent is away or could not run the probe.
- A failing probe shows one impairment, its worst.
- A pass must rule that impairment out. One reply rules out an outage, and delay takes a baseline.
- Partial loss has no showing here: `loss` diagnoses it from packet counts.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Codes, Indices, Mask
from faultd.core.detection.detector import Detector
from faultd.core.detection.samples import Samples, Verdict
from faultd.core.evidence.accounted import Accounted
from faultd.core.evidence.by_probe import ByProbe
from faultd.core.evidence.evidence import Evidence, Impairment, Showing
from faultd.core.evidence.outages import Outages
from faultd.core.evidence.rhythm import Rhythm
from faultd.core.evidence.runs import PASS_NATS, PROOF_NATS, SAME_ROUND_S, Runs
from faultd.core.ingest.presence import Reach
from faultd.core.routing.routes import Routed
from faultd.topology.keys import Keys
from faultd.topology.model import Topology

_STEADY_DELAY_NATS = 2.0  # a shift in every sample is ruled out by a few


class _Said(NamedTuple):
    """By each probe."""

    is_heard: Mask  # its agents are there, and can run it
    verdict: Codes
    impairment: Codes  # or -1


class Collector:
    def __init__(
        self,
        topology: Topology,
        detector: Detector,
        own_link: Indices,
        interval_s: float,
        request_timeout_s: float,
    ) -> None:
        count, self._detector = len(topology.probes), detector
        self._own_link, self._is_link_ping = own_link, own_link >= 0
        self._rhythm = Rhythm(topology, interval_s, request_timeout_s)
        self._outages = Outages(count)
        self._runs = [Runs(count, len(topology.components)) for _ in Impairment]
        self._undecided, self._errored, self._just_adopted = np.zeros((3, count), bool)
        self._learned_s = np.full(count, -np.inf)  # of its last sample without a baseline
        self._has_levels: Mask = own_link < 0  # it gives what a baseline is made of

    def columns(self) -> dict[str, NDArray[Any]]:
        """Views of what is saved for each probe."""
        columns = {
            "last_sample_s": self._rhythm.last_s,
            "period_s": self._rhythm.period_s,
            "lost_in_a_row": self._outages.lost_in_a_row,
            "down": self._outages.is_down,
            "lossy": self._outages.is_lossy,
            "errored": self._errored,
        }
        for impairment, runs in zip(("outage", "loss", "level"), self._runs, strict=True):
            columns |= {f"{impairment}/{name}": column for name, column in runs.columns().items()}
        return columns

    def fresh(self, now_s: float, in_rotation: Mask) -> Mask:
        return np.asarray(now_s - self._rhythm.last_s < self._rhythm.validity_s(in_rotation))

    def follow_paths(self, keys: Keys, renamed: Indices) -> Indices:
        """Each path has its own baseline. Returns the probes that have moved, and start afresh."""
        detector = self._detector
        if not len(changed := np.flatnonzero(keys != detector.baselines.path)):
            return changed
        is_renamed = np.isin(changed, renamed) | (detector.baselines.path[changed] == 0)
        # One that has learned nothing yet may find a baseline under its new key.
        keeps = detector.has_baseline[changed] | (detector.verdict[changed] == Verdict.FAILING)
        keeps |= ~detector.baselines.parked.holds(changed, keys[changed])
        detector.switch_paths(changed, keys[changed], same_path=is_renamed & keeps)
        moved = changed.compress(~is_renamed)
        self._outages.forget(moved)
        for runs in self._runs:
            runs.forget(moved)
        for flags in (self._undecided, self._just_adopted):
            flags[moved] = False
        return moved

    def add_errors(self, probes: Indices, errored: Mask) -> None:
        self._errored[probes] = errored & (self._own_link[probes] < 0)

    def add(self, samples: Samples, accounted: Accounted) -> None:
        """Has the detector test them. What crosses a fault or planned work teaches no baseline."""
        detector, probes = self._detector, samples.probe
        # The detector keeps a failing probe's samples apart itself, to adopt a lasting level.
        is_clear = (detector.verdict[probes] == Verdict.FAILING) | ~accounted.touched[probes]
        learning = ~detector.has_baseline[probes]
        self._learned_s[probes[learning]] = samples.time_s[learning]
        outcome = detector.update(samples, is_clear & ~accounted.excused[probes])
        batch = ByProbe(samples.probe)
        self._undecided[batch.probes] = outcome.undecided[batch.last]
        levels = [samples.rtt_ms, *samples.metrics.values()]
        self._has_levels[batch.probes] = np.any([~np.isnan(v[batch.last]) for v in levels], axis=0)
        well = ~outcome.undecided & (outcome.verdict != Verdict.FAILING)
        self._rhythm.add(batch, samples.time_s, well)
        self._outages.add(batch, samples, well)
        silent = (samples.received == 0) | (samples.ok == 0)
        against = np.where(silent, -1, PROOF_NATS), outcome.against_loss, outcome.against_delay
        for runs, nats in zip(self._runs, against, strict=True):
            runs.add(batch, samples.time_s, nats, well)
        for change in outcome.changes:
            self._just_adopted[change.probe] = change.reason == "level_change"

    def add_replies(self, samples: Samples, among: Mask) -> None:
        """Trains are not tested, but a reply rules out an outage just as silence shows one."""
        outages = self._runs[Impairment.OUTAGE]
        if not outages.shown.any():
            return
        if len(replies := samples.take(among & ~outages.shown[samples.probe])):
            proofs, well = np.full(len(replies), PROOF_NATS), np.ones(len(replies), bool)
            outages.add(ByProbe(replies.probe), replies.time_s, proofs, well)

    def doubt_failures(self, now_s: float, among: Mask | bool = True) -> None:
        """After a time without sight, or on a device's word, a failure may have been repaired."""
        for runs in self._runs:
            runs.failures_count_from_s[~self._rhythm.lasts_forever & among] = now_s

    def weigh(
        self,
        now_s: float,
        routed: Routed,
        reach: Reach,
        accounted: Accounted,
        fresh: Mask,
    ) -> Evidence:
        detector = self._detector
        symptoms, symptom = self._symptoms()
        impairment = np.array([-1, *map(Impairment.of, symptoms[1:])], np.int8)[symptom]
        changed = self._follow_changes(impairment, routed, reach, accounted)

        is_heard = reach.in_sight & ~self._errored
        verdict = np.where(fresh & is_heard, detector.verdict, 0)
        in_play = {fault.impairment for fault in accounted.faults}
        outages, showings = self._runs[Impairment.OUTAGE], {}
        for each in (Impairment.OUTAGE, Impairment.LEVEL):
            if each in in_play or self._runs[each].shown.any():
                is_steady = (symptom[impairment == each] == symptoms.index("latency")).all()
                nats = _STEADY_DELAY_NATS if each and is_steady else PASS_NATS
                said = _Said(is_heard, verdict, impairment)
                showings[each] = self._showing(each, nats, now_s, said, routed, accounted)
        self._just_adopted &= (impairment == Impairment.LEVEL).any()
        last_s = self._rhythm.last_s
        return Evidence(
            paths=routed.paths,
            showings=showings,
            verdict=verdict.astype(np.int8),
            symptom=symptom,
            symptoms=symptoms,
            last_s=last_s.copy(),
            replied_s=np.where(routed.unanswered | (last_s < routed.moved_s), -np.inf, last_s),
            period_s=self._rhythm.period_s.copy(),
            undecided=self._undecided.copy(),
            nats_against_loss=self._runs[Impairment.LOSS].clean_nats.astype(np.float64),
            cannot_vouch=routed.cannot_vouch,
            unanswered=routed.unanswered,
            is_link_ping=self._is_link_ping,
            errored=self._errored.copy(),
            excused=accounted.excused,
            behind_fault=np.asarray(accounted.behind.any(axis=0)),
            wants_baseline=self._has_levels & ~detector.has_baseline & ~accounted.touched,
            lasts_forever=self._rhythm.lasts_forever,
            changed=np.flatnonzero(changed),
            silent_since_s=np.where(outages.shown, outages.bad_since_s, np.inf),
        )

    def _symptoms(self) -> tuple[tuple[str, ...], Codes]:
        """0 is none, also for a probe that is on its way into or out of an outage."""
        names, outages = (*self._detector.reasons, "down"), self._outages
        symptom = self._detector.reason.copy()
        if not symptom.any():
            return names, symptom
        is_silent = self._runs[Impairment.OUTAGE].clean_nats == 0
        is_loss, is_report = symptom == names.index("loss"), symptom == names.index("reported")
        symptom[is_loss & (outages.is_down | ~outages.is_lossy)] = 0
        symptom[is_report & ~is_silent] = 0
        symptom[(self._detector.reason > 0) & outages.is_down & (outages.lost_in_a_row > 0)] = (
            len(names) - 1
        )
        return names, symptom

    def _follow_changes(
        self, impairment: Codes, routed: Routed, reach: Reach, accounted: Accounted
    ) -> Mask:
        """Returns the probes that have begun or ceased to show one."""
        changed = np.zeros(len(impairment), bool)
        for each, runs in zip(Impairment, self._runs, strict=True):
            shown = impairment == each
            if not (differs := shown != runs.shown).any():
                continue
            # A failure that is accounted for is no new onset.
            failed = differs & shown & ~accounted.expected[: each + 1].any(axis=0)
            recovered = differs & ~shown & (runs.clean_nats > 0)
            recovered &= ~self._just_adopted & ((impairment < 0) | (impairment > each))
            if failed.any() and each != Impairment.LOSS:
                unasked = ~reach.takes_requests
                runs.withdraw_passes(np.flatnonzero(failed), routed.paths, self._rhythm, unasked)
            if recovered.any() and each != Impairment.LOSS:
                runs.withdraw_failures(np.flatnonzero(recovered), routed.paths, self._rhythm)
            runs.shown[:] = shown
            changed |= differs
        return changed

    def _showing(
        self,
        impairment: Impairment,
        needed_nats: float,
        now_s: float,
        said: _Said,
        routed: Routed,
        accounted: Accounted,
    ) -> Showing:
        runs, rhythm, verdict = self._runs[impairment], self._rhythm, said.verdict
        # Behind a worse fault, a probe has nothing to say of a lesser one.
        heard = ~accounted.excused & ~accounted.behind[:impairment].any(axis=0)
        shown = runs.shown & (verdict == Verdict.FAILING)
        clean = runs.clean_nats >= needed_nats
        accuses = heard & ~routed.off_map
        if impairment == Impairment.OUTAGE:  # a check's bare report may be of any fault
            accuses &= self._outages.is_down | ~accounted.behind[1:].any(axis=0)
        failing = shown & accuses & ~clean & (runs.last_bad_s >= runs.failures_count_from_s)
        failing &= now_s - runs.last_bad_s < rhythm.validity_s(False)

        vouches = heard & ~routed.cannot_vouch & ~runs.shown
        vouches &= (said.impairment < 0) | (said.impairment > impairment)
        if impairment == Impairment.LEVEL:
            # A baseline from after the delay began has that delay in it.
            is_tainted = runs.may_be_after_onset(self._learned_s, routed.paths, rhythm)
            vouches &= ~self._just_adopted & ~(is_tainted & self._detector.has_baseline)
        passing = vouches & clean & (verdict != Verdict.UNKNOWN) & ~routed.unsure
        if impairment != Impairment.OUTAGE:
            passing &= ~self._undecided & ((verdict == Verdict.HEALTHY) | (said.impairment >= 0))
        runs.passed_since_onset |= passing
        could_tell = (vouches | (runs.shown & accuses)) & ~passing & ~failing & said.is_heard
        if impairment == Impairment.LEVEL:
            could_tell &= self._detector.has_baseline
        on_time = now_s - rhythm.last_s < 2 * rhythm.period_s + SAME_ROUND_S
        return Showing(
            shown=shown,
            counted=(passing * Verdict.HEALTHY + failing * Verdict.FAILING).astype(np.int8),
            could_tell=could_tell,
            provisional=passing & (rhythm.last_s < runs.passes_sure_from_s) & on_time,
            cleared=(verdict == Verdict.HEALTHY) & (runs.clean_nats >= PASS_NATS) & ~routed.unsure,
            bad_since_s=runs.bad_since_s.copy(),
            last_bad_s=runs.last_bad_s.copy(),
            clean_since_s=runs.clean_since_s.copy(),
        )
