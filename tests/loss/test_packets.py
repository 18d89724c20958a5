"""The log of packet counts, and the watch for onsets."""

import numpy as np
import pytest

from faultd import load_topology
from faultd.core.loss.inference.model import LossModel
from faultd.core.loss.onsets import Onsets
from faultd.core.loss.packets import PacketLog, PacketSamples
from tests.diagnosis.cases import TOPOLOGIES


def samples(*rows):
    """Each row is a probe, its path, sent, received and delivered."""
    probe, path, *counts = np.array(rows, float).T
    return PacketSamples(probe.astype(int), path.astype(int), np.zeros(len(rows)), *counts)


def table(counts, *columns):
    return np.column_stack([getattr(counts, name) for name in columns]).tolist()


def test_counts_go_with_the_path_that_is_believed_now():
    log = PacketLog(2)
    log.add(0, samples((0, 0, 10, 8, 9), (1, 0, 10, 10, np.nan)))
    log.add(1, samples((0, 1, 10, 10, 10), (0, 0, 10, 9, np.nan)))
    counts = log.counts(0, np.array([1, 0]))
    assert table(counts, "probe", "path", "sent", "lost", "lost_out", "lost_back") == [
        [0, 1, 30, 3, 1, 1],
        [1, 0, 10, 0, 0, 0],
    ]


def test_counts_are_split_at_a_time_and_can_be_withdrawn():
    log, paths = PacketLog(2), np.array([0, 1])
    for second in range(1000):
        log.add(second, samples((0, 0, 10, 9, np.nan), (1, 1, 10, 9, np.nan)))
    counts = log.counts(900, paths)
    assert 800 <= counts.sent[0] == 10 * counts.lost[0] <= 1200
    assert counts.sent[0] + counts.sent_before[0] == 10_000
    log.withdraw(np.array([1]), 900)
    assert table(log.counts(900, paths), "lost", "lost_before")[1] == [0, counts.lost_before[1]]


def test_memory_is_bounded_through_days_of_loss():
    log, probes = PacketLog(100), np.arange(100)
    for turn in range(2000):
        log.add(turn * 200.0, samples(*((p, 0, 5, 4, np.nan) for p in probes)))
    counts = log.counts(0, probes)
    assert counts.lost.sum() <= 60_000
    assert counts.sent == pytest.approx(5 * counts.lost)


def test_an_onset_is_found_and_a_repair_forgotten():
    topology, rng = load_topology(TOPOLOGIES / "geant.yaml"), np.random.default_rng(0)
    paths, link = topology.paths, topology.component_index["DE--NL"]
    onsets, probes = Onsets(LossModel.of(topology), 0), np.arange(len(topology.probes))
    five, seen = np.full(len(probes), 5.0), {}
    for second in range(160):
        loss = 0.0002 + 0.02 * paths.shares_of(link) * (100 <= second < 130)
        received = five - rng.binomial(5, loss)
        batch = PacketSamples(probes, paths.of_probe, five, five, received, five * np.nan)
        onsets.add(batch, np.full(len(probes), 0.0002))
        onsets.update(second + 1, paths.shares)
        seen[second] = onsets.log_odds, onsets.since_s
    assert seen[99][0].max() < -5 and onsets.log_odds[link] < -5
    assert seen[129][0].argmax() == link and seen[129][0][link] > 5
    assert seen[129][1][link] == pytest.approx(100, abs=3)
