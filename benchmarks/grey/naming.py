"""Seconds to name a link that loses packets one way: hunting, against an even spread."""

import argparse
import copy
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import matplotlib.pyplot as plt
import numpy as np

from benchmarks.grey.field import Field, backbone
from benchmarks.report import print_table, save_plot
from faultd.core.loss.hunter import Hunter
from faultd.core.loss.losses import Ask
from faultd.core.loss.patrol import PATROL_PACKETS, Patrol

LOSSES = 0.001, 0.002, 0.005, 0.02, 0.1, 0.3
_QUIET_S = 120


class EvenSpread(Hunter):
    """Always spends the whole budget, evenly over the components. The inference is the same."""

    def asks(self, now_s, watch, askable, heard, idle):
        if not now_s:
            self.patrol, self.asked = Patrol(), 0
            self.patrol.plan(watch.paths, askable)
        for case in watch.cases:
            case.is_asked = case.is_placed = True
        due = int(now_s * self.budget_per_s / PATROL_PACKETS) - self.asked
        probes = self.patrol.next_probes(due, idle)
        self.asked += len(probes)
        return [Ask("patrol", probes, np.full(len(probes), PATROL_PACKETS))]

    def wait_s(self, watch, askable):
        return watch.step_s if watch.is_busy else 1.0


METHODS = {"Hunting": (Hunter, "o-"), "An even spread": (EvenSpread, "s--")}


def median_s(quiet, arcs, loss, longest_s):
    """Runs the cases side by side until most are named. Also returns how many were wrongly."""
    shared = quiet.topology, quiet.network, quiet.assignment, quiet.crosses
    running, named, wrong = {}, 0, 0
    for seed, arc in enumerate(arcs):
        field = running[arc] = copy.deepcopy(quiet, {id(each): each for each in shared})
        field.rng, field.loss[arc] = np.random.default_rng(seed), loss
    while True:
        arc, field = min(running.items(), key=lambda item: item[1].now_s)
        if (seconds := field.now_s - quiet.now_s) > longest_s:
            return np.inf, wrong
        if not field.losses.confirmed:
            field.step()
            continue
        del running[arc]
        link = field.topology.component_index[field.topology.links[arc // 2].id]
        is_right = all(link in found.members for found in field.losses.confirmed)
        named, wrong = named + is_right, wrong + (not is_right)
        if named > len(arcs) / 2 or not running:
            return seconds if named > len(arcs) / 2 else np.inf, wrong


def measure(arguments, setting):
    budget, method = setting
    quiet = Field(backbone(seed=arguments.seed), arguments.seed, budget, METHODS[method][0])
    while quiet.now_s < _QUIET_S:
        quiet.step()
    used = np.flatnonzero(quiet.crosses.sum((0, 1)) >= 4)
    arcs = np.random.default_rng(arguments.seed).choice(used, arguments.cases, replace=False)
    found = {}
    for loss in sorted(arguments.losses, reverse=True):
        found[loss] = median_s(quiet, arcs, loss, arguments.longest)
        print(budget, method, loss, *found[loss], file=sys.stderr)
    seconds, wrong = np.array([found[loss] for loss in arguments.losses]).T
    return quiet.packets / _QUIET_S, seconds, int(wrong.sum())


def plot(arguments, results):
    figure, axes = plt.subplots(figsize=(7, 4.2))
    for (budget, method), (_, seconds, _) in results.items():
        colour, label = f"C{arguments.budgets.index(budget)}", f"{method}, {budget:.0f} packets/s"
        axes.loglog(arguments.losses, seconds, METHODS[method][1], c=colour, label=label)
    axes.set(xlabel="Loss in one direction", ylabel="Median seconds to name the link")
    axes.set_xticks(arguments.losses, [f"{100 * loss:g}%" for loss in arguments.losses])
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3, which="both", axis="y")
    axes.legend()
    save_plot(figure, "grey")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budgets", type=float, nargs="+", default=[300, 1000])
    parser.add_argument("--losses", type=float, nargs="+", default=LOSSES)
    parser.add_argument("--cases", type=int, default=9)
    parser.add_argument("--longest", type=float, default=600, help="seconds")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    settings = list(product(arguments.budgets, METHODS))
    with ProcessPoolExecutor() as pool:
        results = dict(zip(settings, pool.map(partial(measure, arguments), settings), strict=True))
    rows = []
    for (budget, method), (sent, seconds, wrong) in results.items():
        cells = [f"{s:.0f}" if s < np.inf else f"over {arguments.longest:.0f}" for s in seconds]
        rows.append([f"{budget:.0f}", method, f"{sent:.0f}", *cells, wrong])
    header = [f"{100 * loss:g}%" for loss in arguments.losses]
    print_table(["Budget", "Method", "Quiet, packets/s", *header, "Wrong"], rows)
    plot(arguments, results)


if __name__ == "__main__":
    main()
