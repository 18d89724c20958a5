"""Turns packet counts into confirmed causes of loss.

`Onsets` says where and since when to look. The counts since then are solved, with the known cases
as background. A likely cause becomes a case, which fresh packets confirm or dismiss.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.loss.bursts import BurstCount, Bursts
from faultd.core.loss.case import Case
from faultd.core.loss.inference.background import Background
from faultd.core.loss.inference.counts import Counts, sums
from faultd.core.loss.inference.likelihood import either
from faultd.core.loss.inference.model import LossModel
from faultd.core.loss.inference.posterior import Cause, LossPosterior, Rate, solve_loss
from faultd.core.loss.onsets import Onsets
from faultd.core.loss.packets import PacketLog, PacketSamples
from faultd.topology.model import Topology
from faultd.topology.paths import Paths

_FAULTS_EXPECTED = 0.02  # new ones, in the time that one solve looks back on
_SOLVED_TO_ONSET = 6.0  # a suspect's probability after a solve, to the odds of its onset
_LEAST_RISE_NATS, _MOST_RISE_NATS = 0.7, 3.0  # of the odds, from one look to the next
_SOLVE_EVERY_S, _SOLVE_S_PER_PROBE = 0.4, 1e-5
_LONGEST_UNSOLVED_S, _LONGEST_UNPLACED_S = 30.0, 20.0
_BACKGROUND_EVERY_S, _EXCUSES_EVERY_S = 60.0, 600.0
_EXCUSE_LASTS_S = 6 * 3600.0
_CLEARED = 0.05  # a probability
_CALM_STEPS = 7  # clean packets can wait to be counted
_ERRING_ODDS = 30.0
_MOST_CASES = 32
_ADOPTED_CALM_S = 10.0  # nobody here has timed its lulls


class LossWatch:
    def __init__(
        self, topology: Topology, least_loss: float, declare_probability: float, now_s: float
    ) -> None:
        self.model = LossModel.of(topology, least_loss, _FAULTS_EXPECTED)
        self.paths, self._declare_probability = topology.paths, declare_probability
        self._prior = self.model.prior.copy()
        self.cases: list[Case] = []
        self.dismissed: list[Case] = []  # by their trials, in the last step
        self.posterior: LossPosterior | None = None  # on what no case accounts for
        self.onsets = Onsets(self.model, now_s)
        self.background = Background.guessed(self.model, self.paths)
        self.excuse = np.zeros(len(topology.probes))  # each probe's standing loss of its own
        self.step_s = max(_SOLVE_EVERY_S, _SOLVE_S_PER_PROBE * len(topology.probes))
        self._is_asked = np.array([not probe.passive for probe in topology.probes], bool)
        self._log = PacketLog(len(topology.probes))
        self.bursts = Bursts(self.model, self.onsets)
        self._began_s = self._stepped_s = self._background_s = now_s
        self._excused, self._excuses_s = np.empty(0, np.intp), now_s
        self._has_news, self._lost_s = False, -np.inf
        self._searched_s = self._doubted_s = now_s  # the last search, and the first of this doubt
        self._bar = np.full(len(self.model.prior), -np.inf)  # log odds worth another search
        self._expect()

    @property
    def confirmed(self) -> list[Case]:
        return [case for case in self.cases if case.trial.is_confirmed]

    @property
    def is_busy(self) -> bool:
        return bool(self.cases) or self.posterior is not None

    def has_fresh_odds(self, now_s: float) -> bool:
        return self._stepped_s == now_s

    def follow(self, paths: Paths) -> None:
        """Call it before any sample that took one of the new paths."""
        if paths is not self.paths:
            self.paths = paths
            guessed = Background.guessed(self.model, paths)
            self.background = replace(guessed, ends_and_link=self.background.ends_and_link)
            for case in self.cases:
                case.follow(paths)
            self._expect()

    def add(self, now_s: float, samples: PacketSamples) -> None:
        if len(samples):
            expected = self.expected[samples.probe]
            self._log.onsets_s = [s for case in self.cases for s in (case.began_s, case.since_s)]
            self._log.add(self._stepped_s, samples)  # as `Onsets` dates them
            self.onsets.add(samples, expected)
            for case in self.cases:
                case.hear(now_s, samples, expected)
            self.bursts.add(self.paths, samples, expected)
            self._has_news = True
            self._lost_s = now_s if samples.lost.any() else self._lost_s

    def withdraw(self, probes: Indices | Mask, since_s: float) -> None:
        """What these probes have lost since then has another explanation."""
        self._log.withdraw(probes, since_s)
        self.onsets.update(self._stepped_s, self.paths.shares)
        self.onsets.reset(self.paths.crossed_by(probes))
        self.posterior = None

    def suspect(self, erring: Collection[int]) -> None:
        """These links count errors, which makes them likelier causes than their rivals."""
        likelier = np.ones(len(self._prior))
        likelier[list(erring)] = _ERRING_ODDS
        self.model.prior[:], self.onsets.likelier = self._prior * likelier, likelier

    def adopt(self, members: Indices, scope: int, rate: Rate, calm_s: float, now_s: float) -> Case:
        """A fault from before a restart. It stands until packets show that it is repaired."""
        case = self._stated(members, scope, rate, now_s, now_s)
        case.is_adopted, case.trial.least_calm_s = True, max(calm_s, _ADOPTED_CALM_S)
        case.bursts = BurstCount(self.model, now_s) if calm_s else None
        return case

    def _stated(
        self, members: Indices, scope: int, rate: Rate, since_s: float, now_s: float
    ) -> Case:
        """A confirmed case that rests on no counts."""
        none, nothing = np.zeros(0, np.intp), np.zeros(0)
        counts = Counts.of(none, none, nothing, nothing)
        cause = Cause(int(members[0]), members, 1.0, rate, scope, counts, *[nothing] * 3)
        self.cases.append(case := Case(self.model, self.paths, cause, since_s, now_s))
        case.confirm()
        self._expect()
        return case

    def drop(self, case: Case) -> None:
        self.cases.remove(case)
        self.withdraw(case.crossing, case.began_s)
        self._expect()

    def reconsider(self, moved: Indices, declared: Collection[Case]) -> None:
        """A probe may have moved long before that was seen, so its counts are of no known path."""
        self._log.withdraw(moved, -np.inf)
        self.bursts.forget(moved)
        for case in self.cases:
            counts = case.cause.counts
            if case not in declared and np.isin(moved, counts.probe[counts.lost > 0]).any():
                case.trial.is_confirmed, self._has_news = False, True

    def first_loss_s(self, case: Case) -> float:
        probes, times_s = self._log.losses_since(case.began_s - self.step_s)
        times_s = times_s[np.isin(probes, case.witnesses)]
        return case.began_s if case.bursts else float(min(times_s, default=case.began_s))

    def step(
        self, now_s: float, heard: Mask, declared: Collection[Case], least_doubt: float
    ) -> None:
        """`heard` are the probes whose packets count now. A fault outlasts its witnesses.

        A suspect that is less probable than `least_doubt` is let be until its odds rise."""
        self.dismissed = []
        for case in self.cases.copy():
            losers = case.cause.counts.probe[case.cause.counts.lost > 0]
            tried = np.intersect1d(case.witnesses, losers)
            is_deserted = 2 * heard[tried].sum() <= len(tried)
            is_deserted &= len(losers) > 0 or not heard[case.witnesses].any()
            if case.trial.is_over:
                self._end(case)
            elif is_deserted and case not in declared:
                self.drop(case)
        is_calm = not self.is_busy and self._lost_s < self._stepped_s
        if not self._has_news or (is_calm and now_s - self._stepped_s < _CALM_STEPS * self.step_s):
            return
        self._stepped_s, self._has_news = now_s, False
        self._bar = np.minimum(self._bar, self.onsets.log_odds + _MOST_RISE_NATS)
        self._bar = np.maximum(self._bar, np.log(least_doubt / _SOLVED_TO_ONSET))
        self.onsets.update(now_s, self.paths.shares)
        if now_s - self._background_s >= min(_BACKGROUND_EVERY_S, (now_s - self._began_s) / 2):
            self._fit_background(now_s)
            self._review_excuses(now_s)
        due = [case for case in self.cases if now_s - case.solved_s >= _rest_s(case, now_s)]
        for case in sorted(due, key=lambda case: case.solved_s)[:2]:
            self._review(case, now_s)
        log_odds = self.onsets.log_odds
        rest_s = min((now_s - self._doubted_s) / 16, _LONGEST_UNSOLVED_S)
        if (log_odds > self._bar).any() or (self.posterior and now_s - self._searched_s >= rest_s):
            self._search(now_s, heard, least_doubt)
        self._convict_bursts(now_s)

    def _end(self, case: Case) -> None:
        self.drop(case)
        self.dismissed += [] if case.trial.is_confirmed else [case]

    def _convict_bursts(self, now_s: float) -> None:
        """A case that is on trial across them may yet show that their loss is steady."""
        for case in self.confirmed:
            if not case.bursts and (calm_s := self.bursts.calm_s(case.cause.component, now_s)):
                case.lose_in_bursts(calm_s, now_s)  # a cluster of them has passed for steady loss
            self.bursts.forget(case.crossing)
        if not len(members := self.bursts.suspects(now_s)):
            return
        is_on_trial = any(np.isin(members, case.cause.members).any() for case in self.cases)
        if not is_on_trial and (run := self.bursts.run) is not None:
            self._stated(members, 0, run.rate, run.since_s, now_s).lose_in_bursts(run.calm_s, now_s)

    def _search(self, now_s: float, heard: Mask, least_doubt: float) -> None:
        self.onsets.reset(~self.paths.crossed_by(heard))  # nothing could settle those doubts
        log_odds, onset_s = self.onsets.log_odds, self.onsets.since_s
        risen = log_odds > self._bar
        if self.posterior is None:
            self._doubted_s = now_s
        else:
            risen |= log_odds > np.log(least_doubt / _SOLVED_TO_ONSET)
        self.posterior, self._searched_s = None, now_s
        if not risen.any():
            return
        since_s = onset_s[np.where(risen, log_odds, -np.inf).argmax()]
        counts = self._counts(since_s, self.cases)
        self.posterior = posterior = solve_loss(self.model, self.paths, counts)

        excused = posterior.excused()
        lost = sums(counts.probe, counts.lost + counts.lost_before, len(self.excuse))
        sent = sums(counts.probe, counts.sent + counts.sent_before, len(self.excuse))
        self.excuse[excused] = np.minimum(lost[excused] / sent[excused], 0.9)
        cleared = (log_odds > 0) & (onset_s >= since_s - self.step_s)
        suspects, chances = posterior.suspects
        cleared[suspects[chances > _CLEARED]] = False
        self.onsets.reset(cleared)
        doubt = chances.max(initial=1e-9)
        rise = np.clip(np.log(least_doubt / doubt), _LEAST_RISE_NATS, _MOST_RISE_NATS)
        self._bar = log_odds + rise
        if doubt < least_doubt:
            self.posterior = None
        for cause in posterior.causes:
            if cause.probability >= self._declare_probability:
                self._open(cause, since_s, now_s)
        self._expect()

    def ease(self, probes: Mask) -> None:
        """No traffic could tell their host's policing from loss on the way. Asking it more slowly
        does, during the trial, so policing is no longer offered as an excuse."""
        self.model.target[probes & self._is_asked] = -1

    def _review_excuses(self, now_s: float) -> None:
        """Probes that have always lost packets may share a link that has always lost them."""
        excused = np.flatnonzero(self.excuse >= self.model.least_loss)
        has_grown, self._excused = len(np.setdiff1d(excused, self._excused)), excused
        if len(excused) < 2 or not (has_grown or now_s - self._excuses_s > _EXCUSES_EVERY_S):
            return
        self._excuses_s = now_s
        for cause in solve_loss(
            self.model, self.paths, self._counts(self._began_s, self.cases)
        ).causes:
            if cause.probability >= self._declare_probability:
                self._open(cause, self._began_s, now_s)
        self._expect()

    def _open(self, cause: Cause, since_s: float, now_s: float) -> None:
        same = (c for c in self.cases if np.isin(c.cause.members, cause.members).any())
        if (case := next(same, None)) is not None:
            if cause.rate.lowest > case.cause.rate.ratio:
                if case.trial.is_confirmed and np.setdiff1d(cause.members, case.cause.members).size:
                    return  # the hunt will tell whether that has got worse, or this is a second
                case.since_s = since_s
            self._review(case, now_s)
        elif len(self.cases) < _MOST_CASES:
            self.cases.append(case := Case(self.model, self.paths, cause, since_s, now_s))
            case.posterior = self.posterior
        self.excuse[cause.counts.probe[cause.touched > 0.5]] = 0
        self.onsets.reset(self.paths.crossed_by(cause.counts.probe[cause.counts.lost > 0]))
        self.posterior = None

    def _review(self, case: Case, now_s: float) -> None:
        """Solve again from the case's own onset, with the others as background."""
        trial, case.solved_s = case.trial, now_s
        if case.bursts:  # the pooled counts leave bursts out
            return
        counts = self._counts(case.since_s, [other for other in self.cases if other is not case])
        if trial.is_confirmed:
            # Its own earlier loss is no sign that these probes have always been policed.
            clear = ~np.isin(counts.probe, case.crossing) | (case.since_s == case.began_s)
            counts = replace(counts, lost_before=counts.lost_before * clear)
        posterior = solve_loss(self.model, self.paths, counts)
        cause = case.successor_in(posterior.causes)
        is_likely = cause is not None and cause.probability >= self._declare_probability
        # While a repair is being shown, the clean packets would only dilute the rate.
        if cause is not None and (
            not trial.is_confirmed or (is_likely and trial.seen_s > now_s - 2)
        ):
            case.cause = cause
            case.follow(self.paths)
            self.excuse[cause.counts.probe[cause.touched > 0.5]] = 0
        if not trial.is_confirmed:
            is_placed = case.is_placed or now_s - case.found_s > _LONGEST_UNPLACED_S
            trial.is_confirmed = trial.lasts and is_likely and is_placed
            case.posterior = None if trial.is_confirmed else posterior
            if cause is None or cause.probability < _CLEARED:
                self._end(case)
        self._expect()

    def _counts(self, since_s: float, known: Iterable[Case]) -> Counts:
        counts = self._log.counts(since_s, self.paths.of_probe)
        for case in known:
            due = case.due[counts.probe]
            if case.began_s > since_s:
                sent = self._log.sent_since(case.began_s)[counts.probe]
                due *= np.minimum(sent / np.maximum(counts.sent, 1), 1)
            counts = replace(counts, explained=either(counts.explained, due))
        return counts

    def _fit_background(self, now_s: float) -> None:
        counts = self._counts(now_s, self.cases)
        self.background = self.background.fitted(counts, counts.explained)
        self.excuse *= np.exp((self._background_s - now_s) / _EXCUSE_LASTS_S)
        self._background_s = now_s
        self._expect()

    def _expect(self) -> None:
        expected: Floats = np.maximum(self.background.loss(self.paths.of_probe), self.excuse)
        for case in self.cases:
            expected = either(expected, case.due)
        self.expected = expected


def _rest_s(case: Case, now_s: float) -> float:
    """Between its solves. The older it is, the less a moment's counts add."""
    return min((now_s - case.found_s) / 8, _LONGEST_UNSOLVED_S)
