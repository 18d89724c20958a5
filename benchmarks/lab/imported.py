"""How soon faults are named in an eBGP fabric and an IS-IS backbone, at the default settings.

Each topology is what `faultd import` makes of the routers' own output, with the agents added.
"""

import argparse
import sys
import time
from collections import defaultdict

from benchmarks.lab import running_lab
from benchmarks.lab.faults import SLIGHT_LOSS, report, stage
from tests.lab.scenarios import IMPORTED

TARGETS_S = defaultdict(lambda: 20, {SLIGHT_LOSS: 120})
SETTLING_S = 60  # from the start, and on either side of a drain's end


def named_in_drain(lab, daemon, scenario):
    for change in (lambda: scenario.stage(lab.network), lab.repair):
        change()
        lab.network.wait_for_routes()
        time.sleep(SETTLING_S)
    return sorted(daemon.named())


def run_round(network):
    """What each fault came to, and what was named from the start to the end of the drain."""
    plan, scenarios = IMPORTED[network]
    outcomes = {}
    with running_lab(plan) as lab, lab.daemon(lab.import_topology()) as daemon:
        time.sleep(SETTLING_S)
        false_names = named_in_drain(lab, daemon, scenarios["drain"])
        for name, scenario in scenarios.items():
            if components := set(map(daemon.id_of, scenario.components)):
                outcomes[name] = stage(lab, daemon, name, scenario._replace(components=components))
                print(f"{network}, {name}: {outcomes[name]}", file=sys.stderr)
    return outcomes, false_names


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="each in a new lab")
    parser.add_argument("--only", choices=IMPORTED)
    options, held = parser.parse_args(), True
    for network in [options.only] if options.only else IMPORTED:
        rounds, false_names = zip(*(run_round(network) for _ in range(options.rounds)), strict=True)
        named = [name for names in false_names for name in names]
        print(f"{network}: the start and the drain named {', '.join(named) or 'nothing'}\n")
        held &= report({name: [each[name] for each in rounds] for name in rounds[0]}, TARGETS_S)
        held &= not named
    sys.exit(0 if held else "a fault was named late, or there was a mistake")


if __name__ == "__main__":
    main()
