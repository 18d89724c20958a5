"""How long faults take to find at each rate of sampling, and how many raise a second alarm."""

import argparse

import numpy as np
from tqdm import tqdm

from benchmarks.report import print_table
from faultd.core.detection.detector import Detector
from faultd.core.detection.samples import Samples, Verdict

HEALTHY, FAULTY, PACKETS, LEVEL_MS = 120, 300, 5, 20.0
PERIODS_S = (1, 10, 240)
# name: added delay in ms, the share of samples that it strikes, and packet loss
FAULTS = {
    "+25%": (5, 1, 0.001),
    "+25% in half of the samples": (5, 0.5, 0.001),
    "+25% in 30%": (5, 0.3, 0.001),
    "+25% in 20%": (5, 0.2, 0.001),
    "30% loss": (0, 0, 0.3),
    "10% loss": (0, 0, 0.1),
}


def failing(fault, period_s, probes, rng):
    """(FAULTY, probes): whether each sample of the fault was in alarm."""
    rise_ms, duty, loss = fault
    shape = (HEALTHY + FAULTY, probes)
    row, probe = np.indices(shape).reshape(2, -1)
    during, count = row >= HEALTHY, len(row)
    rtt_ms = LEVEL_MS * (1 + 0.003 * rng.lognormal(size=count))
    rtt_ms += rise_ms * (during & (rng.random(count) < duty))
    received = rng.binomial(PACKETS, np.where(during, 1 - loss, 0.999)).astype(float)
    rtt_ms[received == 0] = np.nan
    nothing, sent = np.full(count, np.nan), np.full(count, float(PACKETS))
    samples = Samples(probe, row * float(period_s), nothing, sent, received, rtt_ms, nothing, {})
    verdict = Detector(probes, adopt_level_after_s=np.inf).update(samples).verdict
    return verdict.reshape(shape)[HEALTHY:] == Verdict.FAILING


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=1_000)
    probes, rng, rows = parser.parse_args().probes, np.random.default_rng(0), []
    for name, fault in tqdm(FAULTS.items(), leave=False):
        rows.append([name])
        for period_s in PERIODS_S:
            alarmed = failing(fault, period_s, probes, rng)
            alarms = (np.diff(alarmed.astype(int), axis=0, prepend=0) > 0).sum(axis=0)
            delay = np.median(alarmed.argmax(axis=0)[alarms > 0] + 1)
            rows[-1].append(f"{delay:.0f} / {np.mean(alarms == 0):.1%} / {np.mean(alarms > 1):.1%}")
    print(f"Median samples to the alarm / missed / flapped, in faults of {FAULTY} samples\n")
    print_table(["Fault", *(f"Every {period_s} s" for period_s in PERIODS_S)], rows)


if __name__ == "__main__":
    main()
