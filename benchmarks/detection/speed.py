"""The detector's speed and memory, and the trainer's time. All times are one core's CPU time."""

import argparse
import time
import tracemalloc

import numpy as np
from tqdm import tqdm

from benchmarks.report import print_table
from faultd.core.detection.detector import Detector
from faultd.core.detection.samples import Samples
from faultd.core.detection.training import train_model

RNG = np.random.default_rng(0)


def made(probes, rounds, first_round=0, rise_ms=0.0, jitter=False):
    """Each probe once in every round, ten seconds apart, with a little loss."""
    count = probes * rounds
    probe = np.concatenate([RNG.permutation(probes) for _ in range(rounds)])
    time_s = 10.0 * (first_round + np.arange(count) // probes)
    rtt_ms = 20 + rise_ms + 0.06 * RNG.lognormal(size=count)
    nothing = np.full(count, np.nan)
    jitter_ms = RNG.exponential(0.1, count) if jitter else nothing
    sent, received = np.full(count, 5.0), RNG.binomial(5, 0.999, count).astype(float)
    return Samples(probe, time_s, nothing, sent, received, rtt_ms, jitter_ms, {})


def cpu_s(job):
    began = time.process_time()
    job()
    return time.process_time() - began


def throughput(detector, samples, size):
    batches = [samples.take(slice(start, start + size)) for start in range(0, len(samples), size)]
    return len(samples) / cpu_s(lambda: [detector.update(batch) for batch in batches])


def warmed(probes, jitter=False):
    detector = Detector(probes)
    for first in range(0, 60, 5):
        detector.update(made(probes, 5, first, jitter=jitter))
    return detector


def bytes_a_probe(probes, jitter):
    tracemalloc.start()
    detector = warmed(probes, jitter)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held / len(detector.verdict)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=100_000)
    probes = parser.parse_args().probes
    large = warmed(probes)
    # Fifteen rounds, so that each case pays for one refresh of every baseline.
    cases = {
        "Healthy, batches of 100,000": lambda: throughput(large, made(probes, 15, 60), 100_000),
        "Healthy, batches of 1,000": lambda: throughput(large, made(probes, 15, 75), 1_000),
        "Every probe fails": lambda: throughput(large, made(probes, 15, 90, 10), 100_000),
        "One probe, 30,000 times in a batch": lambda: throughput(
            warmed(1), made(1, 30_000, 60), 30_000
        ),
        "One sample a call": lambda: throughput(warmed(100), made(100, 30, 60), 1),
    }
    rates = {name: case() for name, case in tqdm(cases.items(), leave=False)}
    best = next(iter(rates.values()))
    print_table(
        [f"Case ({probes:,} probes)", "Samples a second", "Ratio to the first"],
        [[name, f"{rate:,.0f}", f"{rate / best:.3f}"] for name, rate in rates.items()],
    )
    rows = [
        ["Bytes a probe, round-trip time", f"{bytes_a_probe(probes, False):,.0f}"],
        ["Bytes a probe, with jitter too", f"{bytes_a_probe(probes, True):,.0f}"],
    ]
    for count in (1, 100):
        samples = made(count, 100_000 // count, jitter=True)
        seconds = cpu_s(lambda s=samples: train_model(s, np.zeros(len(s), bool)))
        rows.append([f"Seconds to train on 100,000 samples, probes: {count}", f"{seconds:.1f}"])
    print_table(["Measure", "Value"], rows)


if __name__ == "__main__":
    main()
