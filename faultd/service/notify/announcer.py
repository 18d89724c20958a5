"""Which incidents, blind spells and doubts are put into messages. It has no clock or socket."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from hashlib import blake2b

from faultd.core.engine.instant import Instant
from faultd.core.incidents.record.record import Record
from faultd.protocol.shared import MAX_TEXT_LENGTH, BlindSpell, Note
from faultd.service.notify.messages import about_sight, is_held, news_of, told_in_full
from faultd.service.notify.notifier import Notifier
from faultd.service.notify.outbox import LONGEST_WAIT_S
from faultd.service.replication.ledger import Ledger, record_in
from faultd.service.replication.shared import Shared

STORY_PREFIX = "blind-"
_SEEING_FOR_SHARE = 1 / 3  # of the wait before it is blind, so that a flicker ends no spell
_DOUBT_AFTER_S = 30.0  # in which routing settles, and pings to the link are answered


class Announcer:
    def __init__(self, shared: Shared, ledger: Ledger, notifier: Notifier) -> None:
        self._shared, self._ledger, self._notifier = shared, ledger, notifier

    def tell(self, record: Record, notes: Sequence[Note], unix_s: float) -> Record:
        """Queues what is new in it, and returns it with a mark of how far it has been told."""
        incident = record.incident
        if incident.closed_unix_s is not None:
            return self._tell_closing(record, notes, unix_s, incident.closed_unix_s)
        if not record.told_gravity and is_held(incident, unix_s):
            return record
        for message in news_of(record, notes, unix_s):
            self._notifier.post(replace(message, opening=self._ledger.opening(incident.id)))
        return told_in_full(record)

    def tell_of_sight(self, spell: BlindSpell, unix_s: float) -> None:
        message = about_sight(spell)
        self._notifier.post(message, only_if_begun=unix_s - message.time >= LONGEST_WAIT_S)

    def _tell_closing(
        self, record: Record, notes: Sequence[Note], unix_s: float, closed_unix_s: float
    ) -> Record:
        """The leader's record decides, as a follower sees the end of a burst a little later."""
        name = record.incident.id
        entry = self._shared.incidents.get(name)
        if entry and entry.twin_of:
            self._notifier.outbox.withdraw(name)
            return record
        leaders = (entry and record_in(entry)) or record
        is_page = bool(leaders.told_gravity) or not is_held(record.incident, unix_s)
        if not is_page:
            self._notifier.outbox.withdraw(name)
        is_news = is_page and unix_s - closed_unix_s < LONGEST_WAIT_S
        *earlier, last = news_of(record, notes, unix_s)
        for message in (*earlier, last) if is_news else (last,):
            opening = self._ledger.opening(name)
            self._notifier.post(replace(message, opening=opening), only_if_begun=not is_news)
        for twin in self._ledger.twins_of(name):
            fields, opening = last.fields | {"fault": twin}, self._ledger.opening(twin)
            for_twin = replace(last, story=twin, fields=fields, opening=opening)
            self._notifier.post(for_twin, only_if_begun=True)
        told = replace(record, told_gravity=max(record.told_gravity, leaders.told_gravity))
        return told_in_full(told) if is_page else record


class Blindness:
    """When faultd counts as blind for long enough to say so."""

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
        spells = [s for s in self._shared.blind_spells.values() if s.end is None and not s.link]
        if cause is not None and not spells and held_s >= wait_s:
            name = f"{STORY_PREFIX}{since_s:.3f}"
            self._shared.write(BlindSpell(id=name, start=since_s, cause=cause[:MAX_TEXT_LENGTH]))
        elif cause is None and held_s >= _SEEING_FOR_SHARE * wait_s:
            for spell in spells:
                # A leader that saw all along ends the spell of a replica that had lost the broker.
                end_s = since_s if since_s > spell.start else now.unix_s
                self._shared.write(spell.model_copy(update={"end": end_s}))


class Doubts:
    """When a link that routing avoids has been in doubt for long enough to warn of it."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._changed: dict[str, Instant] = {}  # the links that are not as was last told

    def observe(self, now: Instant, in_doubt: Collection[str] | None) -> None:
        """`in_doubt` is None unless this replica leads and sees the network."""
        spells = {s.link: s for s in self._shared.blind_spells.values() if s.link and s.end is None}
        changed = () if in_doubt is None else spells.keys() ^ in_doubt
        self._changed = {link: self._changed.get(link, now) for link in changed}
        for link, since in list(self._changed.items()):
            spell, held_s = spells.get(link), now.steady_s - since.steady_s
            if held_s < _DOUBT_AFTER_S * (_SEEING_FOR_SHARE if spell else 1):
                continue
            del self._changed[link]
            if spell:
                self._shared.write(spell.model_copy(update={"end": max(since.unix_s, spell.start)}))
            else:
                name = blake2b(f"{link} {since.unix_s}".encode(), digest_size=6).hexdigest()
                self._shared.write(BlindSpell(id=f"doubt-{name}", start=since.unix_s, link=link))
