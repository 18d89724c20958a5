"""The learned test against tuned alert rules, on real round-trip times.

Faults of known size are added to the quiet stretches of the traces. Each method is fitted and
tuned on four fifths of the traces, and scored on the rest, in turn. Lost packets are left out, as
any of the methods could stand beside the same loss test.
"""

import argparse
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from benchmarks.detection.rules import KEEP_FIRING, LONGEST_MEMORY, RULES, WINDOW, alarm_starts
from benchmarks.detection.traces import PERIOD_S, SOURCE, Trace, as_samples, read_traces
from benchmarks.report import print_table, save_plot
from faultd.core.detection.calibration import with_thresholds
from faultd.core.detection.detector import Detector
from faultd.core.detection.samples import Verdict
from faultd.core.detection.training import train_model

OURS = "faultd"
FOLDS, HISTORY, FAULT = 5, 277, 30
BUDGETS = (0.06, 0.08, 0.1, 0.13, 0.17, 0.22, 0.3)  # false alarms a probe and day
SHOWN_BUDGET = 0.1
KINDS = ("Small step", "Large step", "Jitter", "Intermittent")
EARLY, LATE = 2, 10  # samples round a labelled shift in which an alarm belongs to it


class Cases:
    def __init__(self, traces, seed):
        stretches = [(i, s) for i, trace in enumerate(traces) for s in trace.quiet_stretches()]
        self.trace_count = len(traces)
        self.quiet = [s[~np.isnan(s)] for _, s in stretches]
        self.trace_of_stretch = np.array([i for i, _ in stretches])
        lengths = [len(s) for s in self.quiet]
        self.trace_of_sample = np.repeat(self.trace_of_stretch, lengths)
        self.counted = np.concatenate([np.arange(length) >= WINDOW for length in lengths])
        self.days = self.by_trace(self.trace_of_sample[self.counted]) * PERIOD_S / 86_400

        span = HISTORY + FAULT
        starts = [(i, a) for i, n in enumerate(lengths) for a in range(0, n - span + 1, span)]
        self.trials = np.array([self.quiet[i][a : a + span] for i, a in starts])
        self.trace_of_trial = self.trace_of_stretch[[i for i, _ in starts]]
        level = np.median(self.trials[:, HISTORY - WINDOW : HISTORY], axis=1, keepdims=True)
        # (kinds, trials, FAULT)
        self.faults = self.trials[:, HISTORY:] + level * added_delay(len(starts), seed)

    def by_trace(self, trace, weights=None):
        return np.bincount(trace, weights, self.trace_count)

    def tally(self, starts, alarmed, early):
        """For each trace: false alarms, then each kind's summed delay. A miss is FAULT + 1."""
        delays = np.where(alarmed.any(axis=2) & ~early, alarmed.argmax(axis=2) + 1, FAULT + 1)
        false_alarms = self.by_trace(self.trace_of_sample[starts[self.counted[starts]]])
        return np.array([false_alarms, *(self.by_trace(self.trace_of_trial, d) for d in delays)])

    def rates(self, tallies, traces):
        """False alarms a day, and mean delays, over some traces."""
        sums = tallies[..., traces].sum(axis=-1)
        trials = self.by_trace(self.trace_of_trial)[traces].sum()
        return sums[..., 0] / self.days[traces].sum(), sums[..., 1:] / trials


def added_delay(count, seed):
    """As shares of the level, in the order of KINDS."""
    rng = np.random.default_rng(seed)

    def sizes(least, most):
        return np.exp(rng.uniform(np.log(least), np.log(most), (count, 1))) * np.ones(FAULT)

    jitter = sizes(0.05, 0.3) * rng.exponential(size=(count, FAULT))
    struck = rng.random((count, FAULT)) < rng.uniform(0.2, 0.6, (count, 1))
    return np.array([sizes(0.04, 0.1), sizes(0.1, 10), jitter, sizes(0.12, 1) * struck])


class Setting(NamedTuple):
    tally: np.ndarray
    alarms_in: object  # a stream -> where its alarms start


def rule_settings(cases, rule):
    @cache
    def normalised(baseline):
        quiet = np.concatenate([excess(baseline, stream) for stream in cases.quiet])
        before = np.tile(cases.trials[:, :HISTORY], (len(KINDS), 1, 1))
        trials = excess(baseline, np.dstack([before, cases.faults]))
        return quiet, trials[..., -FAULT - 2 * LONGEST_MEMORY :]

    def excess(baseline, stream):
        level, spread = baseline.of(stream)
        return (stream - level) / spread

    def alarms_in(baseline, statistic, limit):
        return lambda stream: alarm_starts(statistic(excess(baseline, stream)), limit)

    for baseline, statistic in rule:
        quiet, trials = map(statistic, normalised(baseline))
        # No limit may leave it in alarm for more than 2% of quiet time.
        for limit in np.unique(np.quantile(quiet, 1 - np.geomspace(0.02, 5e-5, 60))):
            over = trials > limit
            early = over[..., -FAULT - KEEP_FIRING : -FAULT].any(axis=2)
            tally = cases.tally(alarm_starts(quiet, limit), over[..., -FAULT:], early)
            yield Setting(tally, alarms_in(baseline, statistic, limit))


def detector_starts(model, streams):
    changes = Detector(len(streams), models=[model]).update(as_samples(streams)).changes
    return np.array([c.sample for c in changes if c.verdict == Verdict.FAILING], int)


def detector_settings(cases, training_traces):
    chosen = np.flatnonzero(training_traces[cases.trace_of_stretch])
    samples = as_samples([cases.quiet[i] for i in chosen])
    fitted = train_model(samples, np.zeros(len(samples), bool)).model
    count, kinds = len(cases.trials), len(KINDS)
    for factor in np.geomspace(0.5, 1.6, 11):
        threshold = fitted.tests[0].threshold * factor
        model = with_thresholds(fitted, {"delay": threshold, "loss": fitted.loss_threshold})
        warm, struck = Detector(count, models=[model]), Detector(kinds * count, models=[model])
        warm.update(as_samples(cases.trials[:, :HISTORY]))
        early = warm.verdict == Verdict.FAILING
        struck.take_over(warm, np.arange(kinds * count), np.tile(np.arange(count), kinds))
        verdicts = struck.update(as_samples(cases.faults.reshape(-1, FAULT), first=HISTORY)).verdict
        alarmed = verdicts.reshape(cases.faults.shape) == Verdict.FAILING
        starts = detector_starts(model, cases.quiet)
        tally = cases.tally(starts, alarmed, early)
        yield Setting(tally, lambda stream, model=model: detector_starts(model, [stream]))


def best_within(cases, settings, training_traces, budget):
    rates, delays = cases.rates(np.array([s.tally for s in settings]), training_traces)
    return settings[np.lexsort([delays.mean(axis=1), np.maximum(rates, budget)])[0]]


def shift_counts(trace: Trace, alarms_in):
    """Shifts of 5% or more, those found, alarms, and those that belong to any upward shift."""
    answered = ~np.isnan(trace.rtt_ms)
    stream, changes = trace.rtt_ms[answered], np.cumsum(answered)[trace.changes] - 1
    changes = changes[(changes >= WINDOW) & (changes < len(stream) - LATE)]
    rise = np.array(
        [np.median(stream[c : c + LATE]) / np.median(stream[c - LATE : c]) for c in changes]
    )
    starts = alarms_in(stream)
    lag = starts[starts >= WINDOW, None] - changes
    near = (lag >= -EARLY) & (lag <= LATE)
    large = rise >= 1.05
    return large.sum(), near[:, large].any(axis=0).sum(), len(near), near[:, rise > 1].any(1).sum()


def cross_validate(cases, traces, settings_for):
    """Held-out tallies for each budget, and the counts of labelled shifts."""
    tallies, shifts = np.zeros((len(BUDGETS), 1 + len(KINDS), len(traces))), np.zeros(4)
    for fold in tqdm(range(FOLDS), leave=False):
        held = np.arange(len(traces)) % FOLDS == fold
        settings = settings_for(~held)
        for tally, budget in zip(tallies, BUDGETS, strict=True):
            tally[:, held] = best_within(cases, settings, ~held, budget).tally[:, held]
        shown = best_within(cases, settings, ~held, SHOWN_BUDGET)
        shifts += sum(np.array(shift_counts(traces[i], shown.alarms_in)) for i in held.nonzero()[0])
    return *cases.rates(tallies, np.arange(len(traces))), shifts


def at_rate(rates, delays, rate):
    """Each kind's delay at exactly this held-out rate of false alarms."""
    order = np.argsort(rates)
    return np.array([np.interp(np.log(rate), np.log(rates[order]), d[order]) for d in delays.T])


def report(results):
    print(f"Mean delay in samples, at {SHOWN_BUDGET} held-out false alarms a probe and day\n")
    rows = []
    for name, (rates, delays, _) in results.items():
        shown, looser = (at_rate(rates, delays, f * SHOWN_BUDGET) for f in (1, 2))
        rows.append([name, *(f"{d:.1f}" for d in (*shown, shown.mean(), looser.mean()))])
    print_table(["Method", *KINDS, "Mean", f"Mean at {2 * SHOWN_BUDGET}"], rows)
    print(f"Labelled upward shifts: {next(iter(results.values()))[2][0]:.0f} of 5% or more\n")
    print_table(
        ["Method", "Recall", "Precision", "Alarms"],
        [
            [name, f"{found / shifts:.2f}", f"{right / alarms:.2f}", f"{alarms:.0f}"]
            for name, (_, _, (shifts, found, alarms, right)) in results.items()
        ],
    )
    figure = Figure((7, 4), layout="constrained")
    panel = figure.subplots()
    for name, (rates, delays, _) in results.items():
        order, width = np.argsort(rates), 2.5 if name == OURS else 1
        panel.plot(rates[order], delays.mean(axis=1)[order], "o-", ms=3, lw=width, label=name)
    panel.set(xlabel="False alarms a probe and day, held out", ylabel="Mean delay, samples")
    panel.legend()
    save_plot(figure, "atlas")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path, help=f"a folder of CSV files from {SOURCE}")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    traces = read_traces(arguments.traces)
    if len(traces) < FOLDS:
        raise SystemExit(f"holding traces out needs at least {FOLDS} of them")
    cases = Cases(traces, arguments.seed)
    print(f"{len(traces)} traces, {cases.days.sum():.0f} quiet days, {len(cases.trials)} trials\n")
    results = {OURS: cross_validate(cases, traces, lambda t: list(detector_settings(cases, t)))}
    for name, rule in tqdm(RULES.items(), leave=False):
        settings = list(rule_settings(cases, rule))
        results[name] = cross_validate(cases, traces, lambda _, settings=settings: settings)
    report(results)


if __name__ == "__main__":
    main()
