"""Chooses the probes to ask next."""

import numpy as np

from faultd.arrays import Floats, Indices, Mask
from faultd.diagnosis.posterior import Posterior
from faultd.diagnosis.questions import WORTH_NATS, Questions, is_settled


class _Round:
    """One slot's part in choosing several probes at once.

    The probes already chosen divide the hypotheses into blocks that they will tell apart. A
    further probe is worth only what it tells within those blocks.
    """

    def __init__(self, questions: Questions, available: Mask | None, pending: Indices) -> None:
        self.questions = questions
        self._open = np.ones(len(questions.probes), bool)
        if available is not None:
            self._open &= available[questions.probes]
        self._blocks = questions.one_block()
        self._worth: Floats | None = None
        if len(pending):
            for probe in pending[np.isin(pending, questions.probes)]:
                self.note_asked(probe)

    def note_asked(self, probe: int) -> None:
        blocks = self.questions.split(self._blocks, probe)
        if blocks is not self._blocks:
            self._blocks, self._worth = blocks, None
            self._open &= self.questions.probes != probe

    @property
    def worth(self) -> Floats:
        if self._worth is None:
            divided = self._blocks.any()
            questions = self.questions
            told = questions.information_within(self._blocks) if divided else questions.information
            self._worth = told * self._open
        return self._worth

    def choice(self) -> int:
        if self._blocks.any():
            return int(self.questions.probes[self.worth.round(12).argmax()])
        return int(self.questions.probes[self.questions.best(self.worth >= WORTH_NATS)])


def select(
    posterior: Posterior, count: int, available: Mask | None = None, pending: Indices | None = None
) -> Indices:
    """Up to `count` unobserved probes, none asking what another or a pending one asks.

    Each goes to the slot that has most to learn from one.
    """
    asked = np.asarray([] if pending is None else pending, np.intp)
    slots = [slot for slot in posterior.slots if not is_settled(slot)]
    rounds = [_Round(posterior.questions(slot), available, asked) for slot in slots]
    chosen: list[int] = []
    while rounds and len(chosen) < count:
        if chosen:
            for each in rounds:
                each.note_asked(chosen[-1])
        neediest = max(rounds, key=lambda each: each.worth.max(initial=0))
        if neediest.worth.max(initial=0) < WORTH_NATS:
            break
        chosen.append(neediest.choice())
    return np.array(chosen, np.intp)
