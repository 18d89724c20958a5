"""What each sample says to each of a probe's tests.

A probe has a test for reported failures, one for loss, one for its absolute limit, and one for
each measurement. They stand in the order in which they give a failure its reason.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.core.detection.blocks import Block
from faultd.core.detection.cusum import Steps
from faultd.core.detection.tables import ModelTables

REPORTED, LOSS, LIMIT, RTT = range(4)  # the other measurements follow RTT
FIXED_TESTS = ("reported", "loss", "limit")

FAULTY_LOSS = 0.2  # H1 of the loss test; H0 is the probe's own standing loss
SECOND_LOSS_WEIGHT = 0.5
# Recovery tests 1% against 15%. Each loss is one more chance for a lucky run of replies, so the
# threshold grows by the log of the recent losses.
_RECOVERY_LOST, _RECOVERY_RECEIVED = np.log(0.01 / 0.15), np.log(0.99 / 0.85)
_LOSS_RECOVERY_THRESHOLD, _MOST_COUNTED_LOSSES = 8.0, 150
# Bad samples count extra during a recovery, or a sparse fault would flap.
_RELAPSE_WEIGHT, _LOSS_RELAPSE_WEIGHT = 2.0, 1.4

# Queues fill and drain over tenths of a second, so closer samples repeat each other's news.
INDEPENDENT_AFTER_S = 0.5
_LEAST_WEIGHT, _LEAST_RECOVERY_WEIGHT = 0.2, 0.6
_TOGETHER_S = 0.01  # closer than any probe repeats: a backlog, stamped on arrival


class Weighed(NamedTuple):
    """Arrays are (rows, probes). The ratios are those of an `Outcome`."""

    said: Mask  # the sample has something to say
    against_loss: Floats
    against_delay: Floats
    is_bad: Mask  # it speaks for a fault to some test


def evidence_of(block: Block, scores: Floats, standing_loss: Floats, max_rtt_ms: Floats) -> Weighed:
    against_loss = -_for_loss(block, standing_loss)
    # Measurement by measurement: reducing along so short an axis takes eight times as long.
    against_delay = -reduce(np.fmax, scores.transpose(2, 0, 1))
    said = _has_measured(block)
    is_bad = (against_delay < 0) | (block.lost > 0) | (block.values[..., 0] > max_rtt_ms)
    if not np.isnan(block.ok).all():
        cleared, reported = (block.ok == 1) & ~said, block.ok == 0
        for against in (against_loss, against_delay):
            against[cleared], against[reported] = np.inf, -np.inf
        said, is_bad = said | cleared | reported, is_bad | reported
    return Weighed(said, against_loss, against_delay, is_bad)


def _has_measured(block: Block) -> Mask:
    return np.asarray(~np.isnan(reduce(np.fmax, block.values.transpose(2, 0, 1), block.lost)))


def _for_loss(block: Block, standing_loss: Floats) -> Floats:
    for_loss: Floats = block.lost * np.log(FAULTY_LOSS / standing_loss)
    return for_loss + (block.sent - block.lost) * np.log((1 - FAULTY_LOSS) / (1 - standing_loss))


def is_in_burst(gap_s: Floats) -> Mask:
    return (gap_s >= _TOGETHER_S) & (gap_s < INDEPENDENT_AFTER_S)


def weigh(
    block: Block,
    tables: ModelTables,
    model: Indices,
    *,
    gap_s: Floats,
    scores: Floats,
    likeness: Floats,
    restlessness: Floats,
    second_loss: Mask,
    standing_loss: Floats,
    recent_losses: Floats,
    max_rtt_ms: Floats,
) -> Steps:
    to_fail, to_pass, run = steps = np.zeros((3, *gap_s.shape, RTT + len(tables.names)))
    caution = tables.caution(model, gap_s)
    weight = np.where(is_in_burst(gap_s), gap_s / INDEPENDENT_AFTER_S, 1.0)
    failing_weight = np.maximum(weight, _LEAST_WEIGHT)
    passing_weight = np.maximum(weight, _LEAST_RECOVERY_WEIGHT)

    to_fail[..., RTT:] = scores * (failing_weight / caution)[..., None] / tables.threshold[model]
    to_fail[..., RTT] /= 1 + tables.restless_weight[model] * restlessness
    if likeness.any():
        to_fail[..., RTT] *= 1 + (tables.repeat_weight[model] - 1) * likeness
    relapses = np.maximum(scores, _RELAPSE_WEIGHT * scores)
    to_pass[..., RTT:] = relapses * passing_weight[..., None] / -tables.recovery_threshold[model]
    run[..., LIMIT:] = 1.0

    received, for_loss = block.sent - block.lost, _for_loss(block, standing_loss)
    for_loss[second_loss] *= SECOND_LOSS_WEIGHT
    to_fail[..., LOSS] = for_loss / (tables.loss_threshold[model] * caution)
    for_recovery = (
        block.lost * _LOSS_RELAPSE_WEIGHT * _RECOVERY_LOST + received * _RECOVERY_RECEIVED
    )
    chances = np.log1p(np.minimum(recent_losses, _MOST_COUNTED_LOSSES))
    to_pass[..., LOSS] = for_recovery / (_LOSS_RECOVERY_THRESHOLD + chances)
    run[..., LOSS] = block.lost * (received == 0)  # a cut is steady, and partial loss is not

    if not np.isnan(max_rtt_ms).all():
        to_fail[..., LIMIT], to_pass[..., LIMIT] = _limit_steps(block.values[..., 0], max_rtt_ms)
        to_fail[..., LIMIT] *= failing_weight

    said = _has_measured(block)
    to_pass[..., REPORTED] = said
    if not np.isnan(block.ok).all():
        cleared, reported = (block.ok == 1) & ~said, block.ok == 0
        to_fail[cleared], to_pass[cleared] = -1.0, 1.0
        to_fail[reported, REPORTED], to_pass[reported, REPORTED] = 1.0, -1.0
    steps[np.isnan(steps)] = 0.0
    return Steps(to_fail, to_pass, run)


def _limit_steps(rtt_ms: Floats, max_rtt_ms: Floats) -> tuple[Floats, Floats]:
    """Two samples over the limit fail. Those just under it hardly count, or drift would flap."""
    zones = [rtt_ms > max_rtt_ms, rtt_ms > 0.95 * max_rtt_ms, rtt_ms <= max_rtt_ms]
    return np.select(zones, [0.5, -0.25, -0.25]), np.select(zones, [-1.0, 0.02, 0.07])
