"""The probes' series as text: faultd's writer beside prometheus-client's, in CPU time."""

import time
import timeit
from functools import partial
from types import SimpleNamespace

import numpy as np
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily

from benchmarks.report import print_table
from faultd.service.metrics.text import Metric, label_text

NAMES = [f"faultd_probe_measure_{number}" for number in range(5)]


def ours(probes, values):
    labels = [label_text(probe=probe, agent=agent) for probe, agent in probes]
    texts = (Metric(name, (), "").text(zip(labels, values, strict=True)) for name in NAMES)
    return "".join(texts).encode()


def library(probes, values):
    families = [GaugeMetricFamily(name, "", labels=["probe", "agent"]) for name in NAMES]
    for family in families:
        for labels, value in zip(probes, values, strict=True):
            family.add_metric(labels, value)
    return generate_latest(SimpleNamespace(collect=lambda: families))


def main():
    rows = []
    for count in (1000, 20_000):
        probes = [(f"r{n % 50}-1>r{n}", f"r{n % 50}-1") for n in range(count)]
        values = np.random.default_rng(0).random(count).round(7).tolist()
        our_s, their_s = (
            min(timeit.repeat(partial(write, probes, values), timer=time.process_time, number=1))
            for write in (ours, library)
        )
        times = [f"{seconds * 1000:.0f} ms" for seconds in (our_s, their_s)]
        rows.append([f"{count * len(NAMES):,}", *times, f"{their_s / our_s:.1f}"])
    print_table(["Series", "faultd", "prometheus-client", "Ratio"], rows)


if __name__ == "__main__":
    main()
