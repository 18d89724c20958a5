"""Made streams of samples, as arrays of (samples, probes)."""

import numpy as np

from faultd.core.detection.samples import Samples, Verdict, new_verdicts


def noisy(rng, count, probes=1, level_ms=20.0):
    """Delay with a long right tail, as on a quiet path."""
    return level_ms * (1 + 0.003 * rng.lognormal(0, 1, (count, probes)))


def batch(rtt_ms=np.nan, *, gap_s=60.0, start_s=0.0, sent=None, received=None, **more):
    """Row by row. A NaN round-trip time is a lost packet, unless counts are given."""
    metrics = more.pop("metrics", {})
    given = [rtt_ms, received, *more.values(), *metrics.values()]
    shape = np.broadcast_shapes(*(np.shape(value) for value in given if value is not None))
    rows, probes = shape if len(shape) == 2 else (shape[0], 1)

    def column(value):
        value = np.asarray(value, float)
        return np.broadcast_to(value[:, None] if value.ndim == 1 else value, (rows, probes)).ravel()

    if sent is None:
        counted = np.ndim(rtt_ms) > 0
        sent, received = (1, ~np.isnan(rtt_ms)) if counted else (np.nan, np.nan)
    return Samples(
        probe=np.tile(np.arange(probes), rows),
        time_s=column(start_s + np.cumsum(np.broadcast_to(gap_s, rows))),
        ok=column(more.get("ok", np.nan)),
        sent=column(sent),
        received=column(received),
        rtt_ms=np.where(column(received) == 0, np.nan, column(rtt_ms)),
        jitter_ms=column(more.get("jitter_ms", np.nan)),
        metrics={name: column(values) for name, values in metrics.items()},
    )


def story(outcome):
    return [(change.verdict.name.lower(), change.reason) for change in outcome.changes]


def alarm_counts(outcome, probes):
    changes = new_verdicts(outcome.changes, set())
    alarms = [change.probe for change in changes if change.verdict == Verdict.FAILING]
    return np.bincount(np.array(alarms, int), minlength=probes)


def samples_until(outcome, verdict, probes=1):
    """For each probe; infinite if it never came."""
    reached = (outcome.verdict == verdict).reshape(-1, probes)
    return np.where(reached.any(axis=0), reached.argmax(axis=0) + 1, np.inf)
