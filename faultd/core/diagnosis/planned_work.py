"""Which probes planned work excuses."""

import numpy as np

from faultd.arrays import Mask
from faultd.topology.paths import Paths


def excused_probes(paths: Paths, planned: Mask) -> Mask:
    """The probes across planned work, whose verdicts neither accuse nor clear anything.

    Its failure is expected, so it accounts for theirs, also where a neighbour would do as well.
    """
    if not planned.any():
        return np.zeros(len(paths.of_probe), bool)
    excused: Mask = (paths.shares @ planned.astype(float) > 0)[paths.of_probe]
    return excused
