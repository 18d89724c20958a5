"""When faultd counts as blind for long enough to say so. It has no clock or socket."""

from faultd.core.engine.instant import Instant
from faultd.protocol.shared import MAX_TEXT_LENGTH, BlindSpell
from faultd.service.replication.shared import Shared

STORY_PREFIX = "blind-"
_SEEING_FOR_SHARE = 1 / 3  # of the wait before it is blind, so that a flicker ends no spell


class Blindness:
    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._is_blind = False
        self._since: Instant | None = None

    def observe(self, now: Instant, cause: str | None, wait_s: float, may_decide: bool) -> None:
        """`cause` is None while it sees. A follower that has the broker leaves it to the leader."""
        if self._since is None or self._is_blind != (cause is not None):
            self._is_blind, self._since = cause is not None, now
        if not may_decide:
            return
        held_s, since_s = now.steady_s - self._since.steady_s, round(self._since.unix_s, 3)
        spells = [spell for spell in self._shared.blind_spells.values() if spell.end is None]
        if cause is not None and not spells and held_s >= wait_s:
            name = f"{STORY_PREFIX}{since_s:.3f}"
            self._shared.write(BlindSpell(id=name, start=since_s, cause=cause[:MAX_TEXT_LENGTH]))
        elif cause is None and held_s >= _SEEING_FOR_SHARE * wait_s:
            for spell in spells:
                # A leader that saw all along ends the spell of a replica that had lost the broker.
                end_s = since_s if since_s > spell.start else now.unix_s
                self._shared.write(spell.model_copy(update={"end": end_s}))
