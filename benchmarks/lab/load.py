"""200 probes at once on a healthy path of five routers, beside fping in the same run."""

import argparse
import re
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median, quantiles

import psutil
from tqdm import trange

from benchmarks.lab import running_lab
from benchmarks.report import print_table
from tests.lab import plan
from tests.support.asker import Asker
from tests.support.processes import program

PROBES, COUNT = 200, 5
TARGET = plan.address("waw-1")
MAX_GAP_MS, MAX_MEMORY_MB = 1, 80


def fping(lab, targets):
    """Like the agent's results: each target's replies, and their median time."""
    words = ["-C", COUNT, "-p", 15, "-i", 1, "-t", 800, *[TARGET] * targets]
    output = lab.network.at["lon-1"].run(
        "sh", "-c", '"$@" 2>&1 || true', "-", program("fping"), "-q", *words
    )
    lines = re.findall(rf"^{TARGET} *: (.*)$", output, re.M)
    times_ms = [[float(word) for word in line.split() if word != "-"] for line in lines]
    return [{"received": len(each), "rtt_ms": median(each or [0])} for each in times_ms]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    rounds = parser.parse_args().rounds
    results, cpu_s = defaultdict(list), defaultdict(float)
    with running_lab() as lab, Asker(lab.broker_url, ["faultd/results/+"]) as asker:
        agent = psutil.Process(lab.agents["lon-1"].popen.pid)
        for _ in trange(rounds):
            results["fping, one target"] += fping(lab, 1)
            results[f"fping, {PROBES} targets"] += fping(lab, PROBES)
            for kind in ("icmp", "udp"):
                name, before_s = f"agent, {PROBES} {kind} probes", sum(agent.cpu_times()[:2])
                results[name] += asker.ask_all("lon-1", [{"kind": kind, "target": TARGET}] * PROBES)
                cpu_s[name] += sum(agent.cpu_times()[:2]) - before_s
                time.sleep(0.5)
        status = Path(f"/proc/{agent.pid}/status").read_text()
        peak_mb = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
        has_scipy = any("scipy" in region.path for region in agent.memory_maps())

    rows, medians_ms, lost = [], {}, {}
    for name, each in results.items():
        times_ms = [result["rtt_ms"] for result in each if result.get("received")]
        medians_ms[name] = median(times_ms)
        lost[name] = sum(COUNT - result.get("received", 0) for result in each)
        p99_ms = quantiles(times_ms, n=100, method="inclusive")[-1]
        cpu = f"{1000 * cpu_s[name] / len(each):.2f}" if name in cpu_s else ""
        packets = f"{COUNT * len(each):,}"
        rows.append([name, packets, lost[name], f"{medians_ms[name]:.3f}", f"{p99_ms:.3f}", cpu])
    print_table(
        ["Prober", "Packets", "Lost", "Median ms", "99th percentile", "CPU ms a probe"], rows
    )
    print(f"The agent's peak memory: {peak_mb:.1f} MB. scipy loaded: {has_scipy}.")
    fping_ms = min(ms for name, ms in medians_ms.items() if name.startswith("fping"))
    is_true = all(not lost[n] and abs(medians_ms[n] - fping_ms) <= MAX_GAP_MS for n in cpu_s)
    sys.exit(0 if is_true and peak_mb < MAX_MEMORY_MB and not has_scipy else "a target was missed")


if __name__ == "__main__":
    main()
