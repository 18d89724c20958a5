"""Which of a recording's packet counts describe the network as it is at the end."""

from collections.abc import Iterator

import numpy as np

from faultd.arrays import Floats, Indices
from faultd.core.loss.inference.background import Background
from faultd.core.loss.inference.counts import Counts
from faultd.core.loss.inference.model import LossModel
from faultd.core.loss.onsets import Onsets
from faultd.core.loss.packets import PacketSamples
from faultd.offline.recording import Recording
from faultd.topology.model import Topology

_STEPS = 100
_FROM_THE_START = 0.35  # an onset in this first part of the recording may as well be its start


def final_packets(
    recording: Recording, topology: Topology, verdicts: dict[str, bool], least_loss: float
) -> Iterator[tuple[str, int, int]]:
    """Each request's probe, sent and received, since the loss on its path last changed.

    A failing probe whose last request lost everything is left out: its verdict says it all.
    """
    given, paths = recording.samples, topology.paths
    if not (given.sent > 0).any():
        return
    position = np.array([topology.probe_index.get(name, -1) for name in recording.probe_ids])
    given = given.take((position[given.probe] >= 0) & (given.sent > 0) & (given.received >= 0))
    last_received = np.ones(len(position))
    last_received[given.probe] = given.received
    failing = np.array([verdicts.get(name, False) for name in recording.probe_ids])
    given = given.take(~(failing & (last_received == 0))[given.probe])
    if not len(given):
        return
    probe, unknown = position[given.probe], np.full(len(given), np.nan)
    step = _steps(probe, given.time_s)
    samples = PacketSamples(probe, paths.of_probe[probe], step, given.sent, given.received, unknown)
    present = samples.take(step >= _first_steps(topology, samples, least_loss)[samples.path])
    for row in zip(present.probe, present.sent, present.received, strict=True):
        yield topology.probes[row[0]].id, int(row[1]), int(row[2])


def _steps(probe: Indices, time_s: Floats) -> Floats:
    """How far into the recording each sample is. Without times, each probe's keep their order."""
    if not np.ptp(time_s):
        order = np.argsort(probe, kind="stable")
        turn = np.empty(len(probe))
        turn[order] = np.arange(len(probe)) - np.searchsorted(probe[order], probe[order])
        return np.floor(_STEPS * turn / np.bincount(probe)[probe])
    # One round's results come in any order, so no step is shorter than a round.
    steps = min(_STEPS, int(np.median(np.unique(probe, return_counts=True)[1])))
    part = np.floor(steps * (time_s - time_s.min()) / np.ptp(time_s)).clip(max=steps - 1)
    return np.asarray(np.floor(part * _STEPS / steps))


def _first_steps(topology: Topology, samples: PacketSamples, least_loss: float) -> Floats:
    """For each path, the onset of the likeliest loss on it."""
    model, shares = LossModel.of(topology, least_loss), topology.paths.shares
    counts = Counts.of(samples.probe, samples.path, samples.sent, samples.lost)
    background = Background.guessed(model, topology.paths).fitted(counts, counts.explained)
    onsets, steps = Onsets(model, 0.0), np.unique(samples.time_s)
    for step, end in zip(steps, [*steps[1:], _STEPS], strict=True):
        batch = samples.take(samples.time_s == step)
        onsets.add(batch, background.loss(batch.path))
        onsets.update(end, shares)
    by_odds = np.argsort(onsets.log_odds)
    likeliest = shares.greatest_along(np.argsort(by_odds).astype(float)).clip(0).astype(np.intp)
    since = onsets.since_s[by_odds[likeliest]]
    nearest: Floats = steps[np.abs(steps - since[:, None]).argmin(1)]
    return np.where(since < _FROM_THE_START * _STEPS, 0, nearest)
