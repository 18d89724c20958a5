"""One posterior for each impairment, solved again only when its observations change."""

import numpy as np

from faultd.arrays import Indices
from faultd.core.detection.samples import Verdict
from faultd.core.diagnosis.method import Method
from faultd.core.diagnosis.observations import Observations
from faultd.core.diagnosis.posterior import Posterior, solve
from faultd.core.evidence.evidence import Evidence, Impairment
from faultd.topology.model import Component

Posteriors = dict[Impairment, Posterior]


def diagnose(
    before: Posteriors,
    evidence: Evidence,
    components: tuple[Component, ...],
    classes: Indices,
    method: Method,
) -> Posteriors:
    """An impairment for which no failure counts has none."""
    posteriors = {}
    for impairment, showing in evidence.showings.items():
        if not (showing.counted == Verdict.FAILING).any():
            continue
        known = before.get(impairment)
        if (
            known is None
            or known.observations.paths is not evidence.paths
            or not np.array_equal(known.observations.verdicts, showing.counted)
        ):
            known = solve(
                Observations(components, evidence.paths, showing.counted, classes), method
            )
        posteriors[impairment] = known
    return posteriors
