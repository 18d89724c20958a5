"""A component that fails again soon after its repair flaps, and is not closed in every lull."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from faultd.core.evidence.evidence import Impairment

CLOSE_HOLD_S = 2.0
_SOON_S = 120.0  # for a second failure; a third may take twice as long, and so on
_MEMORY_S = 1800.0
_CLEARLY_LONGER = 1.5


class Spell(NamedTuple):
    component: int
    impairment: Impairment
    started_s: float
    ended_s: float


@dataclass(frozen=True)
class Flaps:
    spells: tuple[Spell, ...] = ()  # the recent ones, oldest first

    def after(self, spell: Spell) -> "Flaps":
        recent = (each for each in self.spells if spell.ended_s - each.ended_s < _MEMORY_S)
        return Flaps((*recent, spell))

    def longest_lull_s(self, component: int, impairment: Impairment, started_s: float) -> float:
        """Between the spells that led up to this new one; 0 unless they amount to flapping."""
        spells = [spell for spell in self.spells if spell[:2] == (component, impairment)]
        spells.append(Spell(component, impairment, started_s, started_s))
        lulls_s = [later.started_s - earlier.ended_s for earlier, later in pairwise(spells)]
        for count in range(len(lulls_s), 0, -1):
            if (longest_s := max(lulls_s[-count:])) <= _SOON_S * count:
                return max(longest_s, CLOSE_HOLD_S)
        return 0.0


def close_hold_s(longest_lull_s: float, interval_s: float) -> float:
    """How long a fault must be over. Either end of a lull may be seen an interval late."""
    return _CLEARLY_LONGER * longest_lull_s + 2 * interval_s if longest_lull_s else CLOSE_HOLD_S
