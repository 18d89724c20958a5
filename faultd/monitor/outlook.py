"""What one step made of the network: the value that each stage gave."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.evidence.accounted import Accounted
from faultd.evidence.evidence import Evidence, Impairment
from faultd.ingest.presence import Reach
from faultd.monitor.diagnoses import Posteriors
from faultd.network.routes import Routed
from faultd.probing.questions import Question


@dataclass(frozen=True, eq=False)
class Outlook:
    routed: Routed
    accounted: Accounted
    reach: Reach
    evidence: Evidence
    posteriors: Posteriors
    questions: Mapping[Impairment, Question]
    askable: Mask
    traceable: Mask  # (legs, probes)

    @property
    def asked(self) -> Indices:
        """The selector's choices."""
        asked = [question.asked for question in self.questions.values()]
        return np.concatenate([np.empty(0, np.intp), *asked])
