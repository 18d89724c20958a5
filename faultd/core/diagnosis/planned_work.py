"""Which probes planned work excuses."""

import numpy as np

from faultd.arrays import Mask
from faultd.topology.paths import Paths
from faultd.topology.pieces import marks


def excused_probes(paths: Paths, planned: Mask) -> Mask:
    """The probes across planned work, whose verdicts neither accuse nor clear anything.

    Components that the same probes cross are in planned work only if all of them are, since a
    failure of those probes could be the fault of any.
    """
    if not planned.any():
        return np.zeros(len(paths.of_probe), bool)
    shares = paths.shares
    of_path = np.zeros(shares.shape[0], np.uint64)
    of_path[paths.of_probe] = marks(len(paths.of_probe))
    fingerprints = shares.counting(np.uint64).T @ of_path
    excusing = planned & ~np.isin(fingerprints, fingerprints[~planned])
    excused: Mask = (shares @ excusing.astype(float) > 0)[paths.of_probe]
    return excused
