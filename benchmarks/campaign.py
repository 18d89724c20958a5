"""faultd at its default settings on random untidy networks. One seed gives one run."""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import median

from benchmarks.report import print_table
from tests.campaign.networks import HABITS
from tests.campaign.play import HEALTHY_S, play, play_healthy

LEAST_RIGHT = 0.99  # of the acts
WORLDS_PER_FALSE_FAULT = 100
WEEK_S = 7 * 86_400
_FALSE_FAULTS = ("blamed", "flickered")


def read_options():
    habits = "\n".join(f"  {name:16}{habit.meaning}" for name, habit in HABITS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"habits:\n{habits}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--first", type=int, default=1, help="the seed of the first world")
    parser.add_argument("--worlds", type=int, help="default: 100, or a week's worth, or 1 with -v")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="worlds side by side")
    for flag, name, words in (("--with", "on", "every"), ("--without", "off", "no")):
        options = {"nargs": "+", "default": [], "choices": HABITS, "metavar": "HABIT"}
        parser.add_argument(flag, dest=name, help=f"{words} world has these", **options)
    parser.add_argument("--healthy", action="store_true", help="half-hours in which nothing breaks")
    parser.add_argument("-v", "--verbose", action="store_true", help="tell each world's story")
    return parser.parse_args()


def report_acts(outcomes):
    right = Counter(name for outcome in outcomes for name, _ in outcome.acts)
    wrong = Counter(name for outcome in outcomes for name, _, _ in outcome.mistakes)
    rows = []
    for name in sorted(right | wrong):
        times = [s for each in outcomes for act, s in each.acts if act == name and s is not None]
        figures = [f"{pick(times):.1f}" if times else "" for pick in (median, max)]
        rows.append([name, right[name], wrong[name], *figures])
    print_table(["Act", "Right", "Wrong", "Median s", "Slowest"], rows)
    having = {habit: [each for each in outcomes if habit in each.habits] for habit in HABITS}
    rows = [[h, len(w), sum(bool(each.mistakes) for each in w)] for h, w in having.items() if w]
    print_table(["Habit", "Worlds", "Wrong"], rows)
    kinds = Counter(kind for outcome in outcomes for _, kind, _ in outcome.mistakes)
    acts, false_faults = right.total() + wrong.total(), sum(kinds[kind] for kind in _FALSE_FAULTS)
    print(
        f"{right.total()} of {acts} acts right ({right.total() / acts:.1%}); "
        f"{len(outcomes) - wrong.total()} of {len(outcomes)} worlds whole; "
        f"a false fault in {false_faults}. Mistakes: {dict(kinds.most_common()) or 'none'}"
    )
    allowed = len(outcomes) / WORLDS_PER_FALSE_FAULT
    return right.total() / acts >= LEAST_RIGHT and false_faults <= allowed


def report_healthy(outcomes):
    simulated_s = sum(outcome.simulated_s for outcome in outcomes)
    false_faults = sum(len(outcome.mistakes) for outcome in outcomes)
    print(f"{false_faults} false faults in {simulated_s / 3600:.1f} healthy hours")
    return false_faults <= simulated_s / WEEK_S


def main():
    options = read_options()
    usual = 1 if options.verbose else WEEK_S // HEALTHY_S if options.healthy else 100
    seeds = range(options.first, options.first + (options.worlds or usual))
    run = partial(
        play_healthy if options.healthy else play,
        forced=dict.fromkeys(options.off, False) | dict.fromkeys(options.on, True),
        say=print if options.verbose else None,
    )
    outcomes = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for outcome in (map if options.verbose or options.jobs == 1 else pool.map)(run, seeds):
            outcomes.append(outcome)
            for act, _, words in outcome.mistakes:
                habits = ", ".join(outcome.habits)
                print(f"world {outcome.seed} ({habits}), {act}: {words}", flush=True)
    print()
    holds = (report_healthy if options.healthy else report_acts)(outcomes)
    simulated_s, engine_s, other_s = map(sum, zip(*(each[-3:] for each in outcomes), strict=True))
    print(
        f"{simulated_s:.0f} simulated seconds took the engine {engine_s:.1f} CPU seconds, "
        f"and the simulator and judge {other_s:.1f}",
        flush=True,
    )
    sys.exit(0 if holds else "the target is missed")


if __name__ == "__main__":
    main()
