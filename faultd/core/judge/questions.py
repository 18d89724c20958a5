"""The selector's choices, each kept until its probe has a verdict."""

from dataclasses import dataclass, field

import numpy as np

from faultd.arrays import Indices, Mask
from faultd.core.detection.samples import Verdict
from faultd.core.evidence.evidence import Evidence, Showing
from faultd.core.judge.solving import Solution
from faultd.topology.paths import Paths

_SIDE_BY_SIDE = 8  # sequential tests that the selector runs at once, for each impairment
_LONGEST_AWAITED_PERIOD_S = 60.0
_NONE: Indices = np.empty(0, np.intp)


@dataclass(frozen=True, eq=False)
class Question:
    """The probes whose answers the diagnosis of one impairment waits for."""

    asked: Indices = field(default_factory=lambda: _NONE)
    awaited: Indices = field(default_factory=lambda: _NONE)  # they will soon report unasked
    provisional: Indices = field(default_factory=lambda: _NONE)  # passes that may be withdrawn

    @property
    def probes(self) -> Indices:
        return np.concatenate([self.asked, self.awaited, self.provisional])

    def components(self, paths: Paths) -> Mask:
        # A pass that may be withdrawn bears on its rivals as much as on its own path.
        return paths.crossed_by(self.probes) | bool(len(self.provisional))


def next_question(
    before: Question,
    solution: Solution,
    showing: Showing,
    evidence: Evidence,
    askable: Mask,
    takes_requests: Mask,
) -> Question:
    available = showing.could_tell & askable
    asked = before.asked[available[before.asked]]
    if len(asked) < _SIDE_BY_SIDE:
        asked = np.append(asked, solution.select(_SIDE_BY_SIDE - len(asked), available, asked))
    prompt = ~takes_requests & (evidence.period_s <= _LONGEST_AWAITED_PERIOD_S)
    if len(asked) or not prompt.any():
        return Question(asked)
    due_soon = prompt & showing.could_tell & (evidence.verdict != Verdict.UNKNOWN)
    awaited = solution.select(_SIDE_BY_SIDE, due_soon & ~evidence.lasts_forever)
    provisional = np.flatnonzero(prompt & showing.provisional)
    stalest_first = np.argsort(evidence.last_s[provisional], kind="stable")
    return Question(asked, awaited, provisional[stalest_first])
