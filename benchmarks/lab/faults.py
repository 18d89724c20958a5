"""How soon each fault of the lab is named at the default settings, and how soon it closes."""

import argparse
import random
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import NamedTuple

from benchmarks.lab import running_lab
from benchmarks.report import print_table
from faultd.core.engine.policy import Policy
from tests.lab.scenarios import SCENARIOS

DISCOVERED, IMPORTED, LOGGED = OTHER_TOPOLOGIES = (
    "cut, discovered topology",
    "cut, imported topology",
    "cut, imported, FRR's log",
)
FLAPPING, SLIGHT_LOSS = "flapping link", "1% loss one way"
TARGETS_S = defaultdict(lambda: 20, {LOGGED: 2, SLIGHT_LOSS: float("inf")})
WATCHED_S = defaultdict(lambda: 20, {FLAPPING: 290})  # for a wrong name or an early close
PATIENCE_S = 300


class Outcome(NamedTuple):
    named_s: float  # from before the commands that break the network
    closed_s: float  # from before those that repair it
    mistakes: list[str]


def stage(lab, daemon, name, scenario):
    time.sleep(Policy().interval_s * random.random())  # any phase of the sweep
    daemon.forget_events()
    events, broken_s = daemon.events, time.time()

    def named_at_s():
        right = [e for e in events() if scenario.symptom in (None, e["symptom"])]
        first_s = {event["component"]: event["time"] for event in reversed(right)}
        return max(first_s.get(each, float("inf")) for each in scenario.components)

    scenario.stage(lab.network)
    while named_at_s() > time.time() < broken_s + PATIENCE_S:
        time.sleep(0.5)
    time.sleep(WATCHED_S[name])
    early = [f"closed {event['component']}" for event in events() if event["type"] == "closed"]
    repaired_s = time.time()
    lab.repair()
    daemon.wait(lambda: not daemon.open_faults(), "recovery", 600)
    wrong = sorted({event["component"] for event in events()} - scenario.components)
    return Outcome(
        named_at_s() - broken_s,
        max((event["time"] for event in events()), default=float("inf")) - repaired_s,
        wrong + early[name == FLAPPING :],  # its first failure is not yet a flap
    )


def stage_all(lab, names):
    """One daemon meets all the faults on the lab's own topology, one after another."""
    if own := [name for name in names if name in SCENARIOS]:
        with lab.daemon(lab.write_topology()) as daemon:
            daemon.wait_for_baselines()
            yield from ((name, stage(lab, daemon, name, SCENARIOS[name])) for name in own)
    for name in (name for name in names if name in OTHER_TOPOLOGIES):
        path = lab.discover() if name == DISCOVERED else lab.import_topology()
        logging = ("ber", "fra") if name == LOGGED else ()
        with lab.routers_reporting(*logging), lab.daemon(path) as daemon:
            daemon.wait_for_baselines()
            cut = SCENARIOS["loss of carrier"]
            cut = cut._replace(components=set(map(daemon.id_of, cut.components)))
            yield name, stage(lab, daemon, name, cut)


def run_round(names, limits_icmp):
    outcomes = {}
    with running_lab() as lab:
        lab.network.limit_icmp_errors(limits_icmp)
        for name, outcome in stage_all(lab, names):
            print(f"{name}: {outcome.named_s:.1f} s", *outcome.mistakes, file=sys.stderr)
            outcomes[name] = outcome
    return outcomes


def report(outcomes, targets_s=TARGETS_S):
    rows, held = [], True
    for name, each in outcomes.items():
        named_s, closed_s, mistakes = zip(*each, strict=True)
        times = (f"{value:.1f}" for s in (named_s, closed_s) for value in (median(s), max(s)))
        rows.append([name, *times, ", ".join(m for run in mistakes for m in run) or "none"])
        held &= max(named_s) < targets_s[name] and not any(mistakes)
    header = ["Fault", "Named, median s", "Slowest", "Closed, median s", "Slowest", "Mistakes"]
    print_table(header, rows)
    return held


def main():
    every = [*SCENARIOS, *OTHER_TOPOLOGIES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="side by side, each in its own lab")
    parser.add_argument("--only", action="append", choices=every, metavar="FAULT")
    parser.add_argument("--icmp-limit", action="store_true", help="keep Linux's, on errors")
    options = parser.parse_args()
    names = options.only or every
    with ProcessPoolExecutor(options.rounds) as pool:
        rounds = [pool.submit(run_round, names, options.icmp_limit) for _ in range(options.rounds)]
    outcomes = {name: [each.result()[name] for each in rounds] for name in names}
    sys.exit(0 if report(outcomes) else "a fault was named late, or there was a mistake")


if __name__ == "__main__":
    main()
