"""Files of results as one batch of samples: in time order, and each sample once."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from faultd.arrays import Floats, Indices
from faultd.core.detection.model import DELAYS, MAX_MEASUREMENTS
from faultd.core.detection.samples import Samples
from faultd.core.ingest.columns import column, to_samples
from faultd.errors import InputError, did_you_mean
from faultd.files import read_text
from faultd.protocol.result_files import read_result_file
from faultd.protocol.results import Result


@dataclass(frozen=True)
class Recording:
    source: str
    probe_ids: tuple[str, ...]  # in order of first appearance
    samples: Samples
    timed: bool  # false if no result has a time; the samples are then all at 0
    faulty: Floats  # each sample's label: 1, 0, or NaN for none
    warnings: tuple[str, ...]

    def probe_number(self, probe_id: str) -> int:
        if probe_id not in self.probe_ids:
            hint = did_you_mean(probe_id, self.probe_ids)
            raise InputError(f"{self.source}: has no results of the probe {probe_id!r}{hint}")
        return self.probe_ids.index(probe_id)


def load_recording(
    paths: Sequence[str | os.PathLike[str]],
    metric_names: Collection[str] | None = (),
    label: str | None = None,
) -> Recording:
    """With `metric_names` None, every metric in the files is kept."""
    results: list[Result] = []
    faulty: list[bool | None] = []
    warnings: list[str] = []
    for path in paths:
        file = read_result_file(read_text(path), str(path), metric_names or (), label)
        results += file.results
        faulty += file.faulty
        warnings += file.warnings
    source = ", ".join(map(str, paths))
    if not results:
        raise InputError(f"{source}: holds no results")

    numbers: dict[str, int] = {}
    probes = np.array([numbers.setdefault(r.probe, len(numbers)) for r in results], np.intp)
    times_s = column(results, "time")
    timed = not np.isnan(times_s).all()
    times_s = _filled(times_s)
    kept = _distinct_measurements(results)
    kept = kept[np.argsort(times_s[kept], kind="stable")]
    chosen = [results[position] for position in kept.tolist()]
    names = _all_metrics(chosen, source) if metric_names is None else metric_names
    samples = to_samples(chosen, probes[kept], times_s[kept], names)
    labels = np.array(faulty, np.float64)[kept]
    return Recording(source, tuple(numbers), samples, timed, labels, tuple(warnings))


def _filled(times_s: Floats) -> Floats:
    """A result without a time came with the one before it."""
    known = np.flatnonzero(~np.isnan(times_s))
    if not len(known):
        return np.zeros(len(times_s))
    before = np.searchsorted(known, np.arange(len(times_s)), side="right") - 1
    return times_s[known[np.maximum(before, 0)]]


def _distinct_measurements(results: Sequence[Result]) -> Indices:
    """Without errors, which say nothing of the network, and without second deliveries.

    A shared time alone makes no duplicate: a spreadsheet rounds times to the minute.
    """
    firsts: dict[object, int] = {}
    for position, r in enumerate(results):
        if r.error is None:
            said = (r.probe, r.time, r.request, r.ok, r.sent, r.received, r.rtt_ms, r.jitter_ms)
            key = (said, *sorted(r.metrics.items())) if r.metrics else said
            firsts.setdefault(position if r.time is None and r.request is None else key, position)
    return np.fromiter(firsts.values(), np.intp)


def _all_metrics(results: Sequence[Result], source: str) -> list[str]:
    names = {name for result in results if result.metrics for name in result.metrics}
    if len(names) > MAX_MEASUREMENTS - len(DELAYS):
        raise InputError(f"{source}: has {len(names)} metrics; choose a few with --metric")
    return sorted(names - set(DELAYS))
