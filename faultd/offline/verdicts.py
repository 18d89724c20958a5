"""The verdicts that the detector reaches on a recording."""

import os
from collections.abc import Mapping
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from faultd.arrays import Floats
from faultd.core.detection.detector import Detector
from faultd.core.detection.model import Model, default_model, parse_model
from faultd.core.detection.samples import Verdict
from faultd.files import read_text
from faultd.offline.recording import Recording, load_recording

if TYPE_CHECKING:
    from faultd.topology.model import Topology

_MAX_MODEL_BYTES = 2**20


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `faultd train` wrote."""
    return parse_model(read_text(path, _MAX_MODEL_BYTES), str(path))


def limits_ms(recording: Recording, topology: "Topology | None") -> Floats:
    """Each recorded probe's `max_rtt_ms`, or NaN."""
    probes = topology.probes if topology else ()
    limits = {probe.id: probe.max_rtt_ms for probe in probes if probe.max_rtt_ms is not None}
    return np.array([limits.get(probe_id) for probe_id in recording.probe_ids], np.float64)


def judged(
    results_path: str | os.PathLike[str],
    topology: "Topology | None" = None,
    models: Mapping[str, Model] | None = None,
) -> tuple[Recording, dict[str, bool]]:
    """The file, and whether each probe is failing at its end. Undecided probes are left out.

    A probe is judged by the model that it names, if that is among `models`, or else by `default`.
    """
    known = {"default": default_model(), **(models or {})}
    metrics = sorted({name for model in known.values() for name in model.metric_names})
    recording = load_recording([results_path], metrics)
    names = list(known)
    probes = topology.probes if topology else ()
    position = {probe.id: names.index(probe.model) for probe in probes if probe.model in known}
    detector = Detector(
        len(recording.probe_ids),
        models=list(known.values()),
        model_of_probe=np.array([position.get(id_, 0) for id_ in recording.probe_ids], np.intp),
        max_rtt_ms=limits_ms(recording, topology),
    )
    detector.update(recording.samples)
    failing = zip(recording.probe_ids, (detector.verdict == Verdict.FAILING).tolist(), strict=True)
    return recording, dict(compress(failing, (detector.verdict != Verdict.UNKNOWN).tolist()))
