"""Wenqin Shao's labelled RIPE Atlas traces: one ping every 240 s, with level changes marked."""

import csv
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from faultd.core.detection.samples import Samples

PERIOD_S = 240
SOURCE = "github.com/WenqinSHAO/rtt, dataset/real_trace_labelled"
_SHORTEST_STRETCH = 300
_MARGIN = 5  # samples; a label can be a little off


class Trace(NamedTuple):
    rtt_ms: np.ndarray  # NaN is a lost packet
    changes: np.ndarray  # where a new level begins

    def quiet_stretches(self):
        """The long runs between changes, in which any alarm is false."""
        edges = [0, *self.changes, len(self.rtt_ms)]
        runs = (self.rtt_ms[a + _MARGIN : b - _MARGIN] for a, b in pairwise(edges) if b > _MARGIN)
        return [run for run in runs if len(run) >= _SHORTEST_STRETCH and np.isnan(run).mean() < 0.5]


def read_traces(folder: Path):
    traces = []
    for path in sorted(folder.glob("*.csv")):
        with path.open(newline="") as file:
            rows = [(row["rtt"], row["cp"]) for row in csv.DictReader(file, delimiter=";")]
        rtt_ms, marked = np.array(rows, float).T
        traces.append(Trace(np.where(rtt_ms > 0, rtt_ms, np.nan), np.flatnonzero(marked)))
    if not traces:
        raise SystemExit(f"{folder} has no traces; they are at {SOURCE}")
    return traces


def as_samples(streams, first=0):
    """Each stream as a probe, which has had `first` samples before."""
    rtt_ms = np.concatenate(streams)
    probe = np.repeat(np.arange(len(streams)), [len(stream) for stream in streams])
    time_s = np.concatenate([first + np.arange(len(stream)) for stream in streams]) * float(
        PERIOD_S
    )
    nothing, received = np.full(len(rtt_ms), np.nan), 1.0 - np.isnan(rtt_ms)
    return Samples(probe, time_s, nothing, np.ones(len(rtt_ms)), received, rtt_ms, nothing, {})
