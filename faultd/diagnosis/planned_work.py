"""Which probes planned work excuses."""

import numpy as np

from faultd.arrays import Mask
from faultd.topology.model import Topology


def excused_probes(topology: Topology) -> Mask:
    """The probes across planned work, whose verdicts neither accuse nor clear anything.

    Components that the same probes cross are in planned work only if all of them are, since a
    failure of those probes could be the fault of any.
    """
    planned = topology.in_planned_work
    if not planned.any():
        return np.zeros(len(topology.probes), bool)
    probe_sets = [np.sort(topology.crossing(c)).tobytes() for c in range(len(planned))]
    in_service = {probes for probes, idle in zip(probe_sets, planned, strict=True) if not idle}
    excusing = np.array([probes not in in_service for probes in probe_sets], float)
    excused: Mask = topology.shares @ excusing > 0
    return excused
