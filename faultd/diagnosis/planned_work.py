"""Which probes planned work excuses."""

import numpy as np

from faultd.arrays import Mask
from faultd.topology.paths import Paths


def excused_probes(paths: Paths, planned: Mask) -> Mask:
    """The probes across planned work, whose verdicts neither accuse nor clear anything.

    Components that the same probes cross are in planned work only if all of them are, since a
    failure of those probes could be the fault of any.
    """
    if not planned.any():
        return np.zeros(len(paths.of_probe), bool)
    shares = paths.shares
    # Sums of random 64-bit numbers are equal only for the same set of paths.
    marks = np.zeros(shares.shape[0], np.uint64)
    marks[paths.of_probe] = np.random.default_rng(0).bit_generator.random_raw(len(paths.of_probe))
    fingerprints = np.zeros(len(planned), np.uint64)
    np.add.at(fingerprints, shares.indices, marks.repeat(np.diff(shares.indptr)))
    excusing = planned & ~np.isin(fingerprints, fingerprints[~planned])
    excused: Mask = (shares @ excusing.astype(float) > 0)[paths.of_probe]
    return excused
