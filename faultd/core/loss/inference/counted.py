"""The packets that a `Diagnosis` has been told of, and what they add to its verdicts."""

from weakref import WeakKeyDictionary

import numpy as np

from faultd.arrays import Codes, Indices, Mask
from faultd.core.diagnosis.observations import FAILING, PASSING, UNKNOWN
from faultd.core.loss.inference.counts import Counts, burst_packets
from faultd.core.loss.inference.model import LossModel
from faultd.core.loss.inference.posterior import LossPosterior, solve_loss
from faultd.topology.model import Topology

_PASS_PACKETS = 5  # what a pass is worth where no packets were counted
_FAILING_LOSS = 0.03  # a probe that loses less has failed for some other reason
_models: WeakKeyDictionary[Topology, dict[float, LossModel]] = WeakKeyDictionary()


class CountedPackets:
    def __init__(self, topology: Topology, least_loss: float) -> None:
        models = _models.setdefault(topology, {})
        if least_loss not in models:
            models[least_loss] = LossModel.of(topology, least_loss)
        self.model, self._paths = models[least_loss], topology.paths
        self._sent = np.zeros(len(topology.probes))
        self._losses: list[tuple[int, int, int]] = []

    def add(self, probe: int, sent: int, received: int) -> None:
        self._sent[probe] += sent
        if received < sent:
            self._losses.append((probe, sent, sent - received))

    def solve(self, verdicts: Codes) -> LossPosterior:
        counts = self._counts()
        counts.sent[(counts.sent == 0) & (verdicts == PASSING)] = _PASS_PACKETS
        # Beside a failure, total loss is one more, and the verdicts are left to place it.
        partial = (counts.lost < counts.sent) | (FAILING not in verdicts)
        return solve_loss(self.model, self._paths, counts.take(partial & (counts.sent > 0)))

    def verdicts_beside(self, posterior: LossPosterior, verdicts: Codes) -> Codes:
        """Without the failures that loss accounts for. Counts speak for probes with no verdict."""
        counts = self._counts()
        ratio = counts.lost / np.maximum(counts.sent, 1)
        lossy: Mask = np.zeros(len(verdicts), bool)
        lossy[posterior.excused()] = True
        for cause in posterior.causes:
            lossy[cause.counts.probe] |= cause.probability >= 0.5
        silent = (verdicts == UNKNOWN) & (counts.sent > 0)
        joined = verdicts.copy()
        joined[lossy & (ratio >= _FAILING_LOSS) & (ratio < 1)] = UNKNOWN
        if FAILING in verdicts:
            joined[silent & (ratio < _FAILING_LOSS)] = PASSING
            joined[silent & (ratio == 1)] = FAILING
        return joined

    def _counts(self) -> Counts:
        """A row for every probe."""
        probe, sent, lost = np.array(self._losses, float).reshape(-1, 3).T
        rows: Indices = probe.astype(np.intp)
        burst, count = burst_packets(rows, sent, lost, self._sent), len(self._sent)
        return Counts.of(
            np.arange(count),
            self._paths.of_probe,
            self._sent - np.bincount(rows, burst, count),
            np.bincount(rows, lost - burst, count).astype(float),
        )
