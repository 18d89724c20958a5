"""CPU time to read a result, beside pydantic's time for the same keys and limits."""

import json
import time
import timeit
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, Field, TypeAdapter
from typing_extensions import TypedDict

from benchmarks.report import print_table
from faultd.protocol.results import Result, UnixSeconds, read_results

USUAL = {"probe": "ams-1>fra", "sent": 5, "received": 5, "rtt_ms": 7.9123, "time": 1767225600.25}
CASES = {
    "500 in a message": (500, USUAL),
    "One in a message": (1, USUAL),
    "500, with RFC 3339 times": (500, USUAL | {"time": "2026-01-01T00:00:00.25Z"}),
}


class Keys(TypedDict):
    probe: str
    sent: Annotated[int, Field(ge=0, le=10**9)]
    received: Annotated[int, Field(ge=0, le=10**9)]
    rtt_ms: Annotated[float, Field(ge=0, le=10**9)]
    time: UnixSeconds


RIVAL = TypeAdapter(list[Annotated[Keys, AfterValidator(lambda keys: Result(**keys).checked())]])


def cost_us(read, payload, count):
    runs = timeit.repeat(partial(read, payload), timer=time.process_time, number=20_000 // count)
    return min(runs) / 20_000 * 1e6


def main():
    rows = []
    for name, (count, result) in CASES.items():
        payload = json.dumps([result] * count).encode()
        ours_us = cost_us(read_results, payload, count)
        rival_us = cost_us(RIVAL.validate_json, payload, count)
        rows.append([name, f"{ours_us:.2f}", f"{rival_us:.2f}", f"{rival_us / ours_us:.1f}"])
    print_table(["Results", "faultd, µs", "pydantic, µs", "Ratio"], rows)


if __name__ == "__main__":
    main()
