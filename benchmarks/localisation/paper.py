"""Figures 4 and 5 of Bellala, Bhavnani and Scott: one fault, and rank against probes."""

import argparse
from functools import partial
from itertools import islice
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from scipy import sparse
from tqdm import tqdm

from benchmarks.localisation import networks, one_fault
from benchmarks.report import print_table, save_plot
from tests.support.noise import Noise

NETWORKS = {
    "Erdős-Rényi": networks.erdos_renyi,
    "Preferential": networks.preferential_attachment,
    "Internet-like": networks.internet_like,
}
RANK, AUC, TOP = range(3)


class Setting(NamedTuple):
    network: str
    rate: float
    uniform: bool = True

    @property
    def is_internet(self):
        return self.network == "Internet-like"

    @property
    def probes(self):
        return 100 if self.is_internet else 40

    @property
    def title(self):
        return f"{self.network}, {self.rate}{'' if self.uniform else ', uneven priors'}"

    def rates(self, rate):
        """False alarm and miss. The Internet-like network has QMR-DT noise (section 5.2)."""
        return rate, (1 - rate) * rate if self.is_internet else rate

    def noise_free_selectors(self):
        noise, limit = ("response_dependent", 0.25) if self.is_internet else ("constant", 0.5)
        rank = partial(one_fault.by_rank, noise=noise)
        return {
            "Rank, integrated": (partial(rank, likelihood="integrated"), self.rate),
            "Rank, bound": (partial(rank, likelihood="bound", max_noise=limit), self.rate),
        }


def curves(setting, selector, told_rate, runs):
    """(3, probes): the mean worst-case rank, the AUC, and the share of runs at rank 1."""
    rng = np.random.default_rng(list(NETWORKS).index(setting.network))
    crosses = NETWORKS[setting.network](rng).astype(float)
    count = crosses.shape[1]
    priors = (
        np.ones(count) if setting.uniform else rng.choice([1.0, 3, 10], count, p=[0.6, 0.3, 0.1])
    )
    shares, rate = sparse.csr_array(crosses), setting.rate
    noise = Noise.qmr_dt(rate, rate) if setting.is_internet else Noise.constant(rate)

    faults = rng.choice(count, (runs, 1), p=priors / priors.sum())
    failed = np.array([noise.verdicts(shares, fault, rng) for fault in faults])
    trials = one_fault.Trials(crosses, priors, failed, setting.rates(told_rate))
    points = []
    for scores in islice(selector(trials), setting.probes):
        own = np.take_along_axis(scores, faults, 1)
        worst, best = (scores >= own - 1e-9).sum(1), (scores > own + 1e-9).sum(1) + 1
        # With ties broken at random, the AUC is the share of the others that rank below.
        points.append(np.mean([worst, (count - (worst + best) / 2) / (count - 1), worst == 1], 1))
    return np.transpose(points)


def figure_4():
    for network in NETWORKS:
        low, high = (0.05, 0.1) if network == "Internet-like" else (0.1, 0.2)
        for setting in Setting(network, low), Setting(network, high), Setting(network, high, False):
            told = {
                "Entropy, told": one_fault.by_entropy,
                "Binary search": one_fault.by_binary_search,
                "Random": one_fault.at_random,
            }
            others = {name: (selector, setting.rate) for name, selector in told.items()}
            yield setting, setting.noise_free_selectors() | others


def figure_5():
    for network in NETWORKS:
        low, true, high = (0.05, 0.1, 0.15) if network == "Internet-like" else (0.15, 0.25, 0.4)
        setting = Setting(network, true)
        told = {"Entropy, told": true, "Entropy, too low": low, "Entropy, too high": high}
        entropy = {name: (one_fault.by_entropy, rate) for name, rate in told.items()}
        yield setting, setting.noise_free_selectors() | entropy


def report(results):
    """Half-way and at the end: the mean worst-case rank, and the share of runs at rank 1."""
    rows = [
        [
            setting.title,
            probes,
            *(f"{c[RANK, probes - 1]:.1f}, {c[TOP, probes - 1]:.0%}" for c in by_name.values()),
        ]
        for setting, by_name in results.items()
        for probes in (setting.probes // 2, setting.probes)
    ]
    print_table(["Network, noise", "Probes", *next(iter(results.values()))], rows)


def plot(results, measure, label, name):
    rows = len(results) // len(NETWORKS)
    figure, panels = plt.subplots(
        rows, len(NETWORKS), figsize=(11, 2.8 * rows), squeeze=False, layout="constrained"
    )
    for panel, (setting, by_name) in zip(panels.T.flat, results.items(), strict=True):
        for selector, curve in by_name.items():
            style = "-" if selector.startswith("Rank") else "--"
            panel.plot(range(1, setting.probes + 1), curve[measure], style, label=selector)
        panel.set(title=setting.title, yscale="log" if measure == RANK else "linear")
        panel.grid(alpha=0.3)
    figure.supxlabel("Probes")
    figure.supylabel(label)
    panels[0, 0].legend(fontsize=8)
    save_plot(figure, name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    runs = parser.parse_args().runs
    figures = {"selectors": dict(figure_4()), "wrong-noise": dict(figure_5())}
    jobs = {
        (setting, name): job
        for settings in figures.values()
        for setting, by_name in settings.items()
        for name, job in by_name.items()
    }
    done = {key: curves(key[0], *job, runs) for key, job in tqdm(jobs.items(), unit="curve")}
    for figure, settings in figures.items():
        results = {s: {name: done[s, name] for name in by_name} for s, by_name in settings.items()}
        report(results)
        plot(results, RANK, "Mean worst-case rank", f"localisation-{figure}-rank")
        plot(results, AUC, "Area under the ROC curve", f"localisation-{figure}-auc")


if __name__ == "__main__":
    main()
