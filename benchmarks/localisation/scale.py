"""Time and memory at 1,000, 10,000 and 100,000 probes. Times are CPU times."""

import argparse
import json
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from tqdm import tqdm

from benchmarks.report import print_table, save_plot

HOPS = 10
PROBES_PER_COMPONENT = 5
ROUTER = 0  # a twentieth of all probes cross it
REPEATS = 5


def random_paths(probes, rng):
    """Ten distinct components each, one from each tenth of the network."""
    width = probes // PROBES_PER_COMPONENT // HOPS
    paths = 1 + rng.integers(width, size=(probes, HOPS)) + width * np.arange(HOPS)
    paths[rng.choice(probes, probes // 20, replace=False), 0] = ROUTER
    return paths


def write_topology(file, probes):
    paths = random_paths(probes, np.random.default_rng(0)).tolist()
    entries = [{"id": f"p{p}", "path": [f"c{c}" for c in path]} for p, path in enumerate(paths)]
    file.write_text(json.dumps({"version": 1, "probes": entries}))


def timed(work):
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


class Outage:
    def __init__(self, topology, faults, rng):
        self.topology, self.faults = topology, set(faults)
        crossing = [topology.crossing(topology.component_index[fault]) for fault in faults]
        chances = np.full(len(topology.probes), 0.002)
        chances[np.concatenate(crossing)] = 0.95
        failed = rng.random(len(chances)) < chances
        self.verdicts = dict(zip(topology.probe_index, failed.tolist(), strict=True))
        self.alarms = [topology.probes[probes[failed[probes]][0]].id for probes in crossing]

    def is_named(self, diagnosis):
        return {fault.component for fault in diagnosis.faults()} == self.faults

    def selection_s(self, diagnosis, known):
        """The mean time to take a verdict and choose the next probe, and whether it ends right."""
        for probe in known:
            diagnosis.observe(probe, self.verdicts[probe])
        diagnosis.faults()

        def ask_until_settled():
            steps = 1
            while steps < 100 and (probe := diagnosis.next_probe()):
                diagnosis.observe(probe, self.verdicts[probe])
                steps += 1
            return steps

        diagnosis.observe(known[0], None)  # so that the first step has work to do
        diagnosis.faults()
        diagnosis.observe(known[0], self.verdicts[known[0]])
        seconds, steps = timed(ask_until_settled)
        return seconds / steps, self.is_named(diagnosis)

    def answer_s(self, diagnosis):
        def answer():
            for probe, failed in self.verdicts.items():
                diagnosis.observe(probe, failed)
            return self.is_named(diagnosis)

        return timed(answer)


def measure(file):
    """Runs in a process of its own, so that the peak memory is this size's alone."""
    from faultd import Diagnosis, load_topology

    load_s, topology = timed(lambda: load_topology(file))
    prepare_s, _ = timed(lambda: Diagnosis(topology))
    loading_mb = peak_megabytes()
    vector = np.ones(len(topology.components))
    product_s = timed(lambda: [(topology.shares @ vector).size for _ in range(100)])[0] / 100

    rng, runs = np.random.default_rng(1), []
    small = [component.id for component in topology.components if component.id != f"c{ROUTER}"]
    for _ in range(REPEATS):
        three = Outage(topology, rng.choice(small, 3, replace=False).tolist(), rng)
        router = Outage(topology, [f"c{ROUTER}"], rng)
        flood = [probe for probe, failed in router.verdicts.items() if failed]
        runs.append(
            [
                three.selection_s(Diagnosis(topology), three.alarms),
                router.selection_s(Diagnosis(topology), flood),
                three.answer_s(Diagnosis(topology)),
            ]
        )
    select_s, router_s, answer_s = (median(s for s, _ in job) for job in zip(*runs, strict=True))
    return {
        "Load": load_s + prepare_s,
        "All results to an answer": answer_s,
        "Selection": select_s,
        "Selection, router down": router_s,
        "One sparse product": product_s,
        "loading_mb": loading_mb,
        "overall_mb": peak_megabytes(),
        "right": f"{sum(right for run in runs for _, right in run)} of {3 * REPEATS}",
    }


def report(results):
    import matplotlib.pyplot as plt

    times = list(next(iter(results.values())))[:5]
    lines = {name: lambda r, name=name: f"{r[name] * 1e3:,.2f} ms" for name in times} | {
        "Selection, in products": lambda r: f"{r['Selection'] / r['One sparse product']:.1f}",
        "Router down, in selections": lambda r: (
            f"{r['Selection, router down'] / r['Selection']:.1f}"
        ),
        "Peak memory, loading": lambda r: f"{r['loading_mb']:.0f} MB",
        "Peak memory, overall": lambda r: f"{r['overall_mb']:.0f} MB",
        "Right answers": lambda r: r["right"],
    }
    print_table(
        ["Probes", *(f"{probes:,}" for probes in results)],
        [[name, *map(cell, results.values())] for name, cell in lines.items()],
    )
    figure, panel = plt.subplots(figsize=(6, 4))
    for name in times:
        panel.loglog(list(results), [r[name] for r in results.values()], "o-", label=name)
    panel.set(xlabel="Probes", ylabel="CPU seconds")
    panel.grid(alpha=0.3)
    panel.legend(fontsize=8)
    save_plot(figure, "localisation-scale")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1_000, 10_000, 100_000])
    results = {}
    workers = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with workers, tempfile.TemporaryDirectory() as folder:
        for probes in tqdm(parser.parse_args().sizes, unit="size"):
            file = Path(folder, "topology.json")
            workers.apply(write_topology, (file, probes))
            results[probes] = workers.apply(measure, (file,))
    report(results)


if __name__ == "__main__":
    main()
