"""Seconds and requests from a fault to its name, and from its repair to its closing.

The whole loop runs at the default settings on a simulated clock, on networks that reroute.
"""

import argparse
import random

import numpy as np
from tqdm import tqdm

from benchmarks.engine.networks import backbone
from benchmarks.report import print_table
from faultd.core.engine.policy import Policy
from faultd.simulation.network import Harm
from tests.support.timeline import Timeline

NETWORKS = [("topozoo/Geant2012", 8), ("sndlib/germany50", 12)]
HARMS = [
    Harm("Loss of carrier or power", loss=1, noticed_by="carrier"),
    Harm("Silent cut, routed round in 4 s", loss=1, noticed_by="hellos"),
    Harm("Black hole", loss=1),
    Harm("10% loss", loss=0.1),
    Harm("10 ms more", delay_ms=10),
]
LONGEST_S = 60


def trial(site, component, harm):
    """(seconds to name it, requests, other faults opened, seconds to close); NaN for never."""

    def is_it(fault):
        return component in (fault.component, *fault.alternatives)

    events, requests = len(site.events), site.requests
    site.network.break_component(component, harm)
    named_s = site.run(LONGEST_S, lambda: any(map(is_it, site.engine.faults)))
    requests = site.requests - requests
    site.run(3)
    site.network.repair(component)
    closed_s = site.run(4 * LONGEST_S, lambda: not site.engine.faults)
    site.run(15)
    opened = [event for event in site.events[events:] if event.type == "opened"]
    return np.array([named_s, requests, len(opened) - any(map(is_it, opened)), closed_s], float)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=10, help="of each kind, on each network")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    chance, rows = random.Random(arguments.seed), []
    topologies = [backbone(key, agents, arguments.seed) for key, agents in NETWORKS]
    for harm in HARMS:
        trials = []
        for topology in topologies:
            site = Timeline(topology, Policy(), seed=arguments.seed, answer_s=0.1).learned()
            site.run(60)
            watched = [
                component.id
                for index, component in enumerate(topology.components)
                if len(topology.paths.crossing(index)) and component.kind != "agent"
            ]
            for component in tqdm(chance.sample(watched, arguments.faults), harm.name, leave=False):
                site.run(site.policy.interval_s * chance.random())  # faults do not wait for a sweep
                trials.append(trial(site, component, harm))
        named_s, requests, others, closed_s = np.transpose(trials)
        named = ~np.isnan(named_s)
        rows.append(
            [
                harm.name,
                f"{named.sum()} of {len(named)}",
                f"{others.sum():.0f}",
                f"{np.nanmedian(named_s):.1f}",
                f"{np.nanmax(named_s):.1f}",
                f"{np.median(requests[named]):.0f}",
                f"{np.nanmedian(closed_s[named]):.1f}",
            ]
        )
    header = ["Fault", "Named", "Extra faults", "Median, s", "Worst, s", "Requests", "Closed, s"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
