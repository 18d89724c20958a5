"""A batch of samples, cut into rectangles that numpy can work on across probes.

A block has a column for each probe and a row for each of that probe's samples, in order. No column
runs past the probe's next baseline refresh. So a block is scored against fixed baselines, and the
verdicts do not depend on how the samples were batched.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from faultd.arrays import Floats, Indices, Mask
from faultd.core.detection.samples import Samples

REFRESH_EVERY = 15  # samples
LARGEST = 1e30  # of a metric; leaves float32 room for the arithmetic
_MOST_COLUMNS = 4_096  # keeps a block's arrays in the processor's cache
_ROWS = np.arange(REFRESH_EVERY)[:, None]


class Block(NamedTuple):
    """Arrays are (rows, probes). A short column is padded with samples that say nothing."""

    probes: Indices  # (probes,)
    lengths: Indices  # (probes,)
    position: Indices  # in the batch; -1 for padding
    time_s: Floats
    ok: Floats
    sent: Floats
    lost: Floats
    teaches: Mask
    values: Floats  # (rows, probes, measurements); the first two are rtt_ms and jitter_ms

    def take(self, columns: Indices) -> "Block":
        parts: list[Any] = [part.take(columns, min(part.ndim - 1, 1)) for part in self]
        return Block(*parts)


def packet_counts(samples: Samples) -> tuple[Floats, Floats]:
    """Packets sent and lost. A round-trip time without counts is one packet that came back."""
    bare_reply = np.isnan(samples.received) & ~np.isnan(samples.rtt_ms)
    received = np.where(bare_reply, 1.0, samples.received)
    sent = np.where(bare_reply | np.isnan(samples.sent), np.maximum(received, 1.0), samples.sent)
    sent[np.isnan(received) | (sent == 0)] = np.nan
    return sent, sent - received


def blocks(
    samples: Samples, teaches: Mask | None, metric_names: Sequence[str], seen: Indices
) -> Iterator[Block]:
    """`seen` counts each probe's samples. The caller adds a block's before it takes the next."""
    count = len(samples)
    fields = np.full((7 + len(metric_names), count + 1), np.nan)  # the last column is the padding
    fixed = (samples.time_s, samples.ok, *packet_counts(samples), 1 if teaches is None else teaches)
    for row, column in enumerate((*fixed, samples.rtt_ms, samples.jitter_ms)):
        fields[row, :count] = column
    for row, name in enumerate(metric_names, 7):
        fields[row, :count] = np.clip(samples.metrics.get(name, np.nan), -LARGEST, LARGEST)

    for probes, lengths, position in _rectangles(samples.probe, seen):
        cut = fields.take(position, axis=1)
        values = cut[5:].transpose(1, 2, 0)
        yield Block(probes, lengths, position, cut[0], cut[1], cut[2], cut[3], cut[4] == 1, values)


def _rectangles(probe: Indices, seen: Indices) -> Iterator[tuple[Indices, Indices, Indices]]:
    order = probe.argsort(kind="stable")
    in_order = probe[order]
    differs = in_order[1:] != in_order[:-1]
    if 0 < len(probe) <= _MOST_COLUMNS and differs.all():  # as in most of a daemon's steps
        yield in_order, np.ones(len(probe), np.intp), order[None]
        return
    edges = np.concatenate([[True], differs, [True]]).nonzero()[0]
    starts, ends = edges[:-1], edges[1:]
    while len(probe) and len(starts):
        probes = in_order[starts]
        lengths = np.minimum(ends - starts, REFRESH_EVERY - seen[probes] % REFRESH_EVERY)
        alike = lengths.argsort(kind="stable")  # side by side, they need little padding
        for first in range(0, len(alike), _MOST_COLUMNS):
            chosen = alike[first : first + _MOST_COLUMNS]
            length = lengths[chosen]
            rows = _ROWS[: length[-1]]
            position = np.where(rows < length, order.take(starts[chosen] + rows, mode="clip"), -1)
            yield probes[chosen], length, position
        starts = starts + lengths
        starts, ends = starts[starts < ends], ends[starts < ends]


def previous(rows: NDArray[Any], first: NDArray[Any]) -> NDArray[Any]:
    """Each row's predecessor."""
    return np.concatenate([first[None], rows[:-1]])


def carried(rows: NDArray[Any], known: Mask, first: NDArray[Any]) -> NDArray[Any]:
    """Each column's latest known entry, row by row."""
    if len(rows) == 1:
        return np.where(known, rows, first)
    if known.all():
        return rows
    latest = np.maximum.accumulate(known * np.arange(1, len(rows) + 1)[:, None])
    return np.concatenate([first[None], rows])[latest, np.arange(len(first))]
