"""Results, which arrive one by one, as the columns that the detector works on."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

import numpy as np

from faultd.arrays import Floats, Indices
from faultd.core.detection.samples import Samples
from faultd.protocol.results import Result


def column(results: Sequence[Result], key: str) -> Floats:
    """One key of every result, with NaN where it was not given."""
    return np.fromiter(map(attrgetter(key), results), np.float64, len(results))


def to_samples(
    results: Sequence[Result], probes: Indices, times_s: Floats, metric_names: Iterable[str] = ()
) -> Samples:
    """Only the named `metrics` get a column: senders may invent any number of others."""
    metrics = {
        name: np.array([r.metrics.get(name) if r.metrics else None for r in results], np.float64)
        for name in metric_names
    }
    measured = (column(results, key) for key in ("ok", "sent", "received", "rtt_ms", "jitter_ms"))
    ok, sent, received, rtt_ms, jitter_ms = measured
    return Samples(probes, times_s, ok, sent, received, rtt_ms, jitter_ms, metrics)
