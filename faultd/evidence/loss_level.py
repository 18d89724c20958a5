"""How much the probes that fail with partial loss are losing, and so what it takes to pass."""

import numpy as np

from faultd.arrays import Mask
from faultd.detection.samples import Samples
from faultd.detection.weighing import FAULTY_LOSS

_PRIOR_PACKETS = 10.0
_MEMORY_PACKETS = 2000.0
_MOST_CAUTION = 4.0


class LossLevel:
    """Only samples after a probe's alarm count: those that raised it were its worst."""

    def __init__(self) -> None:
        self._sent = self._lost = 0.0

    def add(self, samples: Samples, lossy_probes: Mask) -> None:
        if not lossy_probes.any():
            self._sent = self._lost = 0.0
            return
        counted = lossy_probes[samples.probe] & ~np.isnan(samples.sent + samples.received)
        sent = float(samples.sent[counted].sum())
        kept = float(np.exp(-sent / _MEMORY_PACKETS))
        self._sent = kept * self._sent + sent
        self._lost = kept * self._lost + sent - float(samples.received[counted].sum())

    @property
    def caution(self) -> float:
        """The loss test weighs packets against 20% loss. Half of that takes twice as many."""
        loss = (self._lost + FAULTY_LOSS * _PRIOR_PACKETS) / (self._sent + _PRIOR_PACKETS)
        return min(max(FAULTY_LOSS / loss, 1.0), _MOST_CAUTION)
