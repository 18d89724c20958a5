"""CPU time to read a result, by the strict reader beside the lenient one."""

import json
import time
import timeit
from functools import partial

from benchmarks.report import print_table
from faultd.protocol.results import read_each, read_result, read_results

USUAL = {"probe": "ams-1>fra", "sent": 5, "received": 5, "rtt_ms": 7.9123, "time": 1767225600.25}
CASES = {
    "500 in a message": (500, USUAL),
    "One in a message": (1, USUAL),
    "500, with RFC 3339 times": (500, USUAL | {"time": "2026-01-01T00:00:00.25Z"}),
}


def cost_us(read, payload, count):
    runs = timeit.repeat(partial(read, payload), timer=time.process_time, number=20_000 // count)
    return min(runs) / 20_000 * 1e6


def main():
    rows, lenient = [], partial(read_each, read=read_result, plural="results")
    for name, (count, result) in CASES.items():
        payload = json.dumps([result] * count).encode()
        ours_us, lenient_us = (cost_us(read, payload, count) for read in (read_results, lenient))
        rows.append([name, f"{ours_us:.2f}", f"{lenient_us:.2f}", f"{lenient_us / ours_us:.1f}"])
    print_table(["Results", "faultd, µs", "pydantic alone, µs", "Ratio"], rows)


if __name__ == "__main__":
    main()
