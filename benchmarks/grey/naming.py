"""Seconds to name a link that loses packets one way: hunting, against an even spread."""

import argparse
import copy

import matplotlib.pyplot as plt
import numpy as np

from benchmarks.grey.field import Field, backbone
from benchmarks.report import print_table, save_plot
from faultd.hunting.hunter import Hunter
from faultd.hunting.losses import Ask
from faultd.hunting.patrol import PATROL_PACKETS, Patrol

LOSSES = 0.001, 0.002, 0.005, 0.02, 0.1, 0.3
_QUIET_S = 120


class EvenSpread(Hunter):
    """Always spends the whole budget, evenly over the components. The inference is the same."""

    def asks(self, now_s, watch, askable, idle):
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


def name(quiet, arc, loss, seed, longest_s):
    """Seconds until a loss is confirmed, and whether it is the right one."""
    shared = quiet.topology, quiet.network, quiet.assignment, quiet.crosses
    field = copy.deepcopy(quiet, {id(each): each for each in shared})
    field.rng, field.loss[arc] = np.random.default_rng(seed), loss
    while not field.losses.confirmed:
        if field.now_s - quiet.now_s > longest_s:
            return np.inf, True
        field.step()
    link = field.topology.component_index[field.topology.links[arc // 2].id]
    is_right = all(link in found.members for found in field.losses.confirmed)
    return field.now_s - quiet.now_s, is_right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budgets", type=float, nargs="+", default=[300, 1000])
    parser.add_argument("--losses", type=float, nargs="+", default=LOSSES)
    parser.add_argument("--cases", type=int, default=15)
    parser.add_argument("--longest", type=float, default=1200, help="seconds")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    topology, rows = backbone(seed=arguments.seed), []
    figure, axes = plt.subplots(figsize=(7, 4.2))
    for number, budget in enumerate(arguments.budgets):
        for method, hunter, style in (("Hunting", Hunter, "o-"), ("Even", EvenSpread, "s--")):
            quiet = Field(topology, arguments.seed, budget, hunter)
            while quiet.now_s < _QUIET_S:
                quiet.step()
            used = np.flatnonzero(quiet.crosses.sum((0, 1)) >= 4)
            arcs = np.random.default_rng(arguments.seed).choice(used, arguments.cases, False)
            medians_s, wrong = [], 0
            for loss in arguments.losses:
                runs = [name(quiet, a, loss, n, arguments.longest) for n, a in enumerate(arcs)]
                seconds, right = np.array(runs).T
                medians_s.append(np.sort(seconds)[len(seconds) // 2])
                wrong += int((right == 0).sum())
            cells = [f"{s:.0f}" if s < np.inf else f"> {arguments.longest:.0f}" for s in medians_s]
            rows.append([f"{budget:.0f}", method, f"{quiet.packets / _QUIET_S:.0f}", *cells, wrong])
            print(*rows[-1], flush=True)
            label = f"{method}, {budget:.0f} packets a second"
            axes.loglog(
                100 * np.array(arguments.losses), medians_s, style, c=f"C{number}", label=label
            )
    header = [f"{100 * loss:g}%" for loss in arguments.losses]
    print_table(["Budget", "Packets go by", "Sent a second, quiet", *header, "Wrong"], rows)
    axes.set(xlabel="Loss in one direction", ylabel="Median seconds to name the link")
    axes.set_xticks(100 * np.array(arguments.losses), header)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    save_plot(figure, "grey")


if __name__ == "__main__":
    main()
