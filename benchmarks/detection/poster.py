"""The two experiments of Teng and Ertin's poster: a Gaussian mixture, and handwritten digits.

Every method gives a score, which is summed until it leaves two boundaries. The boundaries are then
moved until both realised errors equal the target, so that only the number of samples differs.
"""

import argparse
from itertools import product

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist, pdist
from scipy.stats import multivariate_normal
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from tqdm import tqdm

from benchmarks.report import print_table, save_plot
from faultd import KernelSPRT

ERRORS = (0.1, 0.01, 0.001)
OURS = "Kernel SPRT"
LONGEST = 120  # samples in a simulated test


def draw_mixture(count, rng):
    centres = 1.5 * rng.integers(2, size=(count, 1))
    return [centre + rng.normal(0, 0.5**0.5, (count, 2)) for centre in (centres, 1.0)]


def oracle(points):
    low, high, middle = (multivariate_normal([m, m], 0.5).logpdf(points) for m in (0, 1.5, 1))
    return middle - np.logaddexp(low, high) + np.log(2)


class Walks:
    """Running sums of scores drawn from each class, from which any boundaries' result is read."""

    def __init__(self, score, classes, runs, seed):
        rng = np.random.default_rng(seed)  # the same draws for every method
        self.highs, self.lows = [], []
        for points in classes:
            steps = score(points).astype(np.float32)
            sums = steps[rng.integers(len(steps), size=(LONGEST, runs))].cumsum(axis=0)
            self.highs.append(np.maximum.accumulate(sums))
            self.lows.append(np.minimum.accumulate(sums))
        self.step = float(np.abs(steps).mean())

    def result(self, lower, upper):
        """False alarms, misses and mean samples. A test that never ends is an error."""
        ups = [(highs < upper).sum(axis=0) for highs in self.highs]
        downs = [(lows > lower).sum(axis=0) for lows in self.lows]
        samples = np.mean([np.minimum(up, down) + 1 for up, down in zip(ups, downs, strict=True)])
        return np.mean(ups[0] <= downs[0]), np.mean(downs[1] <= ups[1]), samples

    def samples_at(self, error):
        """Mean samples with the narrowest boundaries that keep both errors."""
        lower = upper = self.step * 20
        for _ in range(4):
            # A walk errs if it gets beyond one boundary before it meets the other.
            peaks = np.where(self.lows[0] > -lower, self.highs[0], -np.inf).max(axis=0)
            upper = max(np.quantile(peaks, 1 - error, method="higher"), 0) + 1e-5
            troughs = np.where(self.highs[1] < upper, self.lows[1], np.inf).min(axis=0)
            lower = max(-np.quantile(troughs, error, method="lower"), 0) + 1e-5
        false_alarms, misses, samples = self.result(-lower, upper)
        return samples if max(false_alarms, misses) < 2 * error else np.inf


def ulsif(h0, h1, width, ridge, floor):
    """Kanamori's least-squares fit of p1 / p0. Its log needs a floor, as it can be negative."""
    centres = h1[:100]
    width *= np.median(pdist(centres))

    def kernels(points):
        return np.exp(-cdist(points, centres, "sqeuclidean") / (2 * width**2))

    moments = kernels(h0).T @ kernels(h0) / len(h0) + ridge * np.eye(len(centres))
    weights = np.linalg.solve(moments, kernels(h1).mean(axis=0))
    return lambda points: np.log(np.maximum(kernels(points) @ weights, floor))


def waldboost(h0, h1, depth, rounds):
    """AdaBoost's margin, turned into a log ratio by a logistic fit."""
    points, labels = np.vstack([h0, h1]), np.repeat([0, 1], [len(h0), len(h1)])
    tree = DecisionTreeClassifier(max_depth=depth)
    boosted = AdaBoostClassifier(tree, n_estimators=rounds, random_state=0).fit(points, labels)
    link = LogisticRegression(C=100).fit(boosted.decision_function(points)[:, None], labels)
    return lambda points: link.decision_function(boosted.decision_function(points)[:, None])


def kernel_score(h0, h1, count):
    return KernelSPRT.fit(h0, h1, kernels=count).log_ratio


def best_settings(method, grid, h0, h1):
    """Chosen on a held-out quarter, by the benchmark's own measure."""
    cut0, cut1 = len(h0) * 3 // 4, len(h1) * 3 // 4

    def cost(settings):
        score = method(h0[:cut0], h1[:cut1], *settings)
        return Walks(score, (h0[cut0:], h1[cut1:]), 1_500, 0).samples_at(0.01)

    return min(product(*grid), key=cost)


def tuned(method, grid, h0, h1):
    return method(h0, h1, *best_settings(method, grid, h0, h1))


def rivals(h0, h1):
    return {
        "AdaBoost (WaldBoost's score)": tuned(waldboost, [(1, 2, 3), (30, 100)], h0, h1),
        "uLSIF": tuned(ulsif, [(0.3, 0.6, 1, 2), (1e-3, 1e-2, 0.1), (0.01, 0.1)], h0, h1),
    }


def compare(cases, runs, title):
    """`cases` yields training classes, test classes and any known scores. Returns mean samples."""
    samples, nominal = {}, []
    for seed, (training, test, known) in enumerate(cases):
        (count,) = best_settings(kernel_score, [(25, 100)], *training)
        fits = [KernelSPRT.fit(*training, false_alarm=e, miss=e, kernels=count) for e in ERRORS]
        for name, score in {**known, OURS: fits[0].log_ratio, **rivals(*training)}.items():
            walks = Walks(score, test, runs, seed)
            samples.setdefault(name, []).append([walks.samples_at(error) for error in ERRORS])
            if name == OURS:  # equal targets give one score, and only the boundaries differ
                nominal.append(
                    [(*walks.result(*fit.boundaries), np.mean(fit.predicted[2:])) for fit in fits]
                )
    means = {name: np.mean(rows, axis=0) for name, rows in samples.items()}
    reference = next(iter(means.values()))
    print(f"{title}: mean samples at equal realised errors, and the ratio to the first row\n")
    print_table(
        ["Method", *(f"Errors of {error}" for error in ERRORS)],
        [
            [name, *(f"{n:.2f} ({n / r:.3f})" for n, r in zip(row, reference, strict=True))]
            for name, row in means.items()
        ],
    )
    print(f"{title}: the kernel SPRT with its own boundaries\n")
    worst, mean = np.max(nominal, axis=0), np.mean(nominal, axis=0)
    print_table(
        ["Nominal error", "False alarms, worst fit", "Misses, worst fit", "Samples", "Predicted"],
        [
            [error, f"{w[0]:.2g}", f"{w[1]:.2g}", f"{m[2]:.1f}", f"{m[3]:.1f}"]
            for error, w, m in zip(ERRORS, worst, mean, strict=True)
        ],
    )
    return means


def mixture_cases(fits):
    for seed in tqdm(range(fits), "mixture", leave=False):
        rng = np.random.default_rng(seed)
        yield draw_mixture(2_000, rng), draw_mixture(100_000, rng), {"Oracle": oracle}


def digit_cases(fits):
    """Even against odd digits. One image tells any single pair apart, which tests nothing."""
    images, digits = load_digits(return_X_y=True)
    for seed in tqdm(range(fits), "digits", leave=False):
        halves = np.array_split(np.random.default_rng(seed).permutation(len(images)), 2)
        points = PCA(5, random_state=0).fit(images[halves[0]]).transform(images)
        training, test = ([points[h[digits[h] % 2 == odd]] for odd in (0, 1)] for h in halves)
        yield training, test, {}


def plot(results):
    h0, h1 = draw_mixture(2_000, np.random.default_rng(0))
    x, y = np.meshgrid(*[np.linspace(-1.5, 3, 90)] * 2)
    grid = np.column_stack([x.ravel(), y.ravel()])
    figure = Figure((13, 3.4), layout="constrained")
    panels = figure.subplots(1, 4)
    scores = {"True log ratio": oracle, "Learned log ratio": KernelSPRT.fit(h0, h1).log_ratio}
    for panel, (title, score) in zip(panels, scores.items(), strict=False):
        values, levels = score(grid).reshape(x.shape), np.arange(-4, 4.1, 0.5)
        filled = panel.contourf(x, y, values, levels, cmap="RdBu_r", extend="min")
        for points, marker in ((h0, "o"), (h1, "+")):
            panel.plot(*points[:60].T, marker, color="k", mfc="none", ms=3, mew=0.5)
        panel.set(title=title, xlim=(-1.5, 3), ylim=(-1.5, 3))
    figure.colorbar(filled, ax=panels[1])
    colours = {name: f"C{i}" for i, name in enumerate(results["Mixture"])}
    for panel, (title, means) in zip(panels[2:], results.items(), strict=True):
        for name, row in means.items():
            panel.semilogx(ERRORS, row, "o-", label=name, color=colours[name])
        panel.set(title=title, xlabel="Realised error", ylabel="Mean samples")
    panels[2].legend(fontsize=7)
    save_plot(figure, "poster")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=5)
    parser.add_argument("--runs", type=int, default=40_000, help="simulated tests a class and fit")
    arguments = parser.parse_args()
    cases = {"Mixture": mixture_cases(arguments.fits), "Digits": digit_cases(arguments.fits)}
    plot({title: compare(made, arguments.runs, title) for title, made in cases.items()})


if __name__ == "__main__":
    main()
