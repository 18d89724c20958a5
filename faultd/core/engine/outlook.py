"""What one step made of the network: the value that each stage gave."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.engine.diagnoses import Posteriors
from faultd.core.evidence.accounted import Accounted
from faultd.core.evidence.evidence import Evidence, Impairment
from faultd.core.ingest.presence import Reach
from faultd.core.links.reports import Reported
from faultd.core.loss.losses import Losses
from faultd.core.probing.questions import Question
from faultd.core.routing.routes import Routed


@dataclass(frozen=True, eq=False)
class Outlook:
    routed: Routed
    accounted: Accounted
    reach: Reach
    evidence: Evidence
    reported: Reported
    losses: Losses
    posteriors: Posteriors
    questions: Mapping[Impairment, Question]
    askable: Mask
    traceable: Mask  # (legs, probes)

    @property
    def link_tests(self) -> list[int]:
        """Pings that are yet to say whether a link that routing has left is dead."""
        evidence = self.evidence
        return [
            ping
            for ping, since_s in self.routed.to_ping.items()
            if self.askable[ping] and (evidence.last_s[ping] < since_s or evidence.undecided[ping])
        ]

    @property
    def to_test(self) -> list[int]:
        return [*self.link_tests, *(p for p in self.reported.to_test if self.askable[p])]

    @property
    def asked(self) -> Indices:
        """The selector's choices."""
        asked = [question.asked for question in self.questions.values()]
        return np.concatenate([np.empty(0, np.intp), *asked])
