"""Which way a link loses packets, and how many in its worse direction."""

from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats
from faultd.core.loss.inference.likelihood import either, log_sum, tempered
from faultd.core.loss.inference.posterior import Cause, Rate

# What the better direction loses, as a share of the worse, and the chance of each.
_BETTER = np.array([0.0, 0.1, 0.3, 0.6, 1.0])
_BETTER_CHANCES = np.array([0.5, 0.04, 0.06, 0.1, 0.3])
_ONE_WAY = _BETTER <= 0.1
_ODD_PROBE_NATS = 6.0  # the most that one probe can say against a hypothesis, beside its best
_RATES, _MOST_ROWS = 48, 400


class Directed(NamedTuple):
    rate: Rate  # in the worse direction
    one_way: Floats  # the chances that it loses only from its first end, and only from its second


def directed(cause: Cause, crossings: Floats) -> Directed:
    """`crossings` is (rows of `cause.counts`, 2, 2): the share of the way out, and of the way back,
    that crosses the link from its first end, and from its second."""
    times = crossings.sum((1, 2))
    is_sure = ((crossings == 0) | (crossings > 0.999)).all((1, 2))
    # A probe that only may cross it tells something once it is known to meet the loss.
    rows = np.flatnonzero((times > 0) & (is_sure | (cause.touched > 0.9)))
    rows = rows[np.argsort(-cause.counts.sent[rows], kind="stable")[:_MOST_ROWS]]
    counts = cause.counts.take(rows)
    if not counts.lost.any():
        return Directed(cause.rate, np.zeros(2))
    scale = np.where(is_sure, 1, cause.exposure / np.maximum(times, 1e-9))[rows]
    shares = np.minimum(crossings[rows] * scale[:, None, None], 1)

    worse = np.geomspace(cause.rate.lowest / 3, min(cause.rate.highest * 1.5, 0.9999), _RATES)
    first_worse = np.stack(np.broadcast_arrays(worse, _BETTER[:, None] * worse), axis=-1)
    rates = np.stack([first_worse, first_worse[..., ::-1]]).reshape(-1, 2)
    otherwise = cause.otherwise[rows, None] / 2
    out, back = (either(otherwise, np.minimum(shares[:, way] @ rates.T, 0.9999)) for way in (0, 1))

    sent, lost = tempered(counts.sent, counts.lost)
    weight = sent / counts.sent
    lost_out, lost_back = counts.lost_out * weight, counts.lost_back * weight
    logs = (
        lost_out[:, None] * np.log(out)
        + lost_back[:, None] * np.log((1 - out) * back)
        + (lost - lost_out - lost_back)[:, None] * np.log(either(out, back))
        + (sent - lost)[:, None] * np.log1p(-either(out, back))
    )
    logs = np.logaddexp(logs, logs.max(1, keepdims=True) - _ODD_PROBE_NATS).sum(0)
    logs = logs.reshape(2, len(_BETTER), _RATES) + np.log(_BETTER_CHANCES)[:, None]
    chances = np.exp(logs - log_sum(logs.ravel()))

    by_rate = chances.sum((0, 1))
    below = by_rate.cumsum() - by_rate / 2
    lowest, ratio, highest = map(float, np.interp([0.025, 0.5, 0.975], below, worse))
    # No surer than the round trips' own interval, which allows for probes that disagree.
    lowest = min(lowest, ratio * cause.rate.lowest / cause.rate.ratio)
    highest = min(max(highest, ratio * cause.rate.highest / cause.rate.ratio), 1)
    return Directed(Rate(ratio, lowest, highest), chances[:, _ONE_WAY].sum((1, 2)))
