"""Which probes planned work and the known faults account for."""

from dataclasses import dataclass

import numpy as np

from faultd.arrays import Mask
from faultd.core.diagnosis.observations import excused_probes
from faultd.core.evidence.evidence import Impairment, KnownFault
from faultd.topology.paths import SURE_SHARE, Paths


@dataclass(frozen=True, eq=False)
class Accounted:
    """Arrays have one entry a probe. It holds what it was made from, so that it can be kept."""

    paths: Paths
    faults: tuple[KnownFault, ...]
    planned: Mask  # over components
    excused: Mask
    touched: Mask  # some try crosses an open fault
    behind: Mask  # (impairments, probes): every try crosses a standing fault with it
    expected: Mask  # the same, where some tries do: its failure is no news

    def is_for(self, paths: Paths, faults: tuple[KnownFault, ...], planned: Mask) -> bool:
        if faults != self.faults or planned is not self.planned:
            return False
        return paths is self.paths or not (faults or planned.any())


def account_for(
    paths: Paths, faults: tuple[KnownFault, ...], planned: Mask, in_scope: Mask
) -> Accounted:
    count = len(paths.of_probe)
    touched, (behind, expected) = np.zeros(count, bool), np.zeros((2, len(Impairment), count), bool)
    if faults:
        across = paths.across(np.array([fault.component for fault in faults]))
        for number, fault in enumerate(faults):
            span = slice(*across.indptr[number : number + 2])
            probes, sure = across.indices[span], across.data[span] >= SURE_SHARE
            if fault.probe_class is not None:
                hit = in_scope[fault.probe_class, probes]
                probes, sure = probes[hit], sure[hit]
            touched[probes] = True
            behind[fault.impairment, probes[sure]] |= fault.standing
            expected[fault.impairment, probes] |= fault.standing
    excused = excused_probes(paths, planned)
    return Accounted(paths, faults, planned, excused, touched, behind, expected)
