"""Has the detector test each sample against the baseline of the path that it took."""

import numpy as np

from faultd.arrays import Indices
from faultd.core.detection.detector import Detector
from faultd.core.detection.samples import Outcome, Samples, Verdict
from faultd.core.evidence.accounted import Accounted
from faultd.topology.keys import Keys


def follow_paths(detector: Detector, keys: Keys, renamed: Indices) -> Indices:
    """Returns the probes that have moved. One that is `renamed` keeps what it has learned."""
    changed = np.flatnonzero(keys != detector.baselines.path)
    if not len(changed):
        return changed
    is_renamed = np.isin(changed, renamed) | (detector.baselines.path[changed] == 0)
    # One that has learned nothing yet may find a baseline under its new key.
    keeps = detector.has_baseline[changed] | (detector.verdict[changed] == Verdict.FAILING)
    keeps |= ~detector.baselines.parked.holds(changed, keys[changed])
    detector.switch_paths(changed, keys[changed], same_path=is_renamed & keeps)
    return changed.compress(~is_renamed)


def run_tests(detector: Detector, samples: Samples, accounted: Accounted) -> Outcome:
    """What crosses a fault or planned work teaches no baseline."""
    probes = samples.probe
    # The detector keeps a failing probe's samples apart itself, to adopt a lasting level.
    kept_apart = detector.verdict[probes] == Verdict.FAILING
    return detector.update(
        samples, ~accounted.excused[probes] & (kept_apart | ~accounted.touched[probes])
    )
