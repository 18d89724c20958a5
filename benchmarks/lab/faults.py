"""How soon each fault of the lab is named at a 1 s interval, and how soon it closes."""

import argparse
import random
import sys
import time
from collections import defaultdict
from statistics import median

from tqdm import tqdm

from benchmarks.lab import running_lab
from benchmarks.report import print_table
from tests.lab import plan
from tests.lab.scenarios import SCENARIOS, Scenario, named_since, wait_until_quiet
from tests.support.processes import wait_until

TARGET_S = 10
DISCOVERED = {
    "cut on a discovered topology": Scenario(
        lambda network: network.cut("fra--vie"), {"--".join(plan.LINKS["fra--vie"].addresses)}
    )
}


def stage(lab, daemon, scenario):
    """Seconds to the name and to the close, from before the commands that break and repair."""
    time.sleep(2 + random.random())  # any phase of the sweep
    first_event, broken_s = len(daemon.events()), time.time()
    scenario.stage(lab.network)
    wait_until(lambda: daemon.open_faults().keys() >= scenario.components, "fault")
    named_s = max(
        next(e["time"] for e in daemon.events()[first_event:] if e["component"] == component)
        for component in scenario.components
    )
    time.sleep(3)  # for a wrong name to appear
    repaired_s = time.time()
    lab.repair()
    wait_until_quiet(daemon)
    wrong = named_since(daemon, first_event) - scenario.components
    return named_s - broken_s, daemon.events()[-1]["time"] - repaired_s, sorted(wrong)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    runs = defaultdict(list)
    with running_lab() as lab, tqdm(total=rounds * len(SCENARIOS | DISCOVERED)) as progress:
        # A new daemon each round: a fault that has recurred is held open for longer.
        for path, scenarios in [
            (lab.write_topology(), SCENARIOS),
            (lab.discover(), DISCOVERED),
        ] * rounds:
            with lab.daemon(path) as daemon:
                for name, scenario in scenarios.items():
                    runs[name].append(stage(lab, daemon, scenario))
                    progress.update()
    rows, held = [], True
    for name, outcomes in runs.items():
        named_s, closed_s, wrong = zip(*outcomes, strict=True)
        times = (f"{value:.1f}" for s in (named_s, closed_s) for value in (median(s), max(s)))
        rows.append([name, *times, ", ".join(w for each in wrong for w in each) or "none"])
        held &= max(named_s) <= TARGET_S and not any(wrong)
    header = ["Fault", "Named, median s", "Slowest", "Closed, median s", "Slowest", "Wrong names"]
    print_table(header, rows)
    sys.exit(0 if held else f"a fault took over {TARGET_S} s, or had a wrong name")


if __name__ == "__main__":
    main()
