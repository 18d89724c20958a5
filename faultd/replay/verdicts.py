"""The verdicts that the detector reaches on a recording."""

import os
from typing import TYPE_CHECKING

import numpy as np

from faultd.arrays import Floats
from faultd.detection.detector import Detector
from faultd.detection.model import Model, parse_model
from faultd.detection.samples import Verdict
from faultd.files import read_text
from faultd.replay.recording import Recording, load_recording

if TYPE_CHECKING:
    from faultd.topology.model import Topology

_MAX_MODEL_BYTES = 2**20


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `faultd train` wrote."""
    return parse_model(read_text(path, _MAX_MODEL_BYTES), str(path))


def limits_ms(recording: Recording, topology: "Topology | None") -> Floats:
    """Each recorded probe's `max_rtt_ms`, or NaN."""
    limits = {probe.id: probe.max_rtt_ms for probe in topology.probes} if topology else {}
    return np.array([limits.get(probe_id) for probe_id in recording.probe_ids], np.float64)


def final_verdicts(
    results_path: str | os.PathLike[str], topology: "Topology | None" = None
) -> dict[str, bool]:
    """Whether each probe is failing at the end of the file. Undecided probes are left out."""
    recording = load_recording([results_path])
    detector = Detector(len(recording.probe_ids), max_rtt_ms=limits_ms(recording, topology))
    detector.update(recording.samples)
    return {
        probe_id: verdict == Verdict.FAILING
        for probe_id, verdict in zip(recording.probe_ids, detector.verdict.tolist(), strict=True)
        if verdict != Verdict.UNKNOWN
    }
