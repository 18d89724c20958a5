"""The entries that every replica holds, and what to send so that all hold the same.

Each heartbeat has a digest of the sender's entries. A replica that hears another digest than its
own sends its entries, a share at a time, until the digests agree.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from typing import Any

import pydantic

from faultd.protocol.shared import (
    BlindSpell,
    CheckEntry,
    Entry,
    IncidentEntry,
    Note,
    Receipt,
    Series,
    SpanEntry,
    Window,
)

_ENTRY = pydantic.TypeAdapter[Entry](Entry)
_BYTES_A_HEARTBEAT = 2**18
_MOST_OF_A_KIND = 20_000  # beyond it, those that would expire first go
_MOST_INCIDENTS = 5000  # each takes a few kilobytes of every save that changes an entry

Key = tuple[str, str]  # an entry's type and id


class Shared:
    """Read the tables freely, and change them only by `write`."""

    def __init__(self, stored: bytes = b"") -> None:
        self.windows: dict[str, Window] = {}
        self.series: dict[str, Series] = {}
        self.notes: dict[str, Note] = {}
        self.receipts: dict[str, Receipt] = {}
        self.blind_spells: dict[str, BlindSpell] = {}
        self.incidents: dict[str, IncidentEntry] = {}
        self.spans: dict[str, SpanEntry] = {}
        self.checks: dict[str, CheckEntry] = {}
        self.open_incidents: set[str] = set()
        self.on_change: Callable[[Entry], None] = lambda _: None
        self.on_write: Callable[[], None] = lambda: None  # there is news for the other replicas
        self._tables: dict[str, dict[str, Any]] = {
            "window": self.windows,
            "series": self.series,
            "note": self.notes,
            "receipt": self.receipts,
            "blind": self.blind_spells,
            "incident": self.incidents,
            "span": self.spans,
            "check": self.checks,
        }
        self._texts: dict[Key, bytes] = {}
        self._digest = 0
        self._document: bytes | None = None
        self._to_send: dict[Key, None] = {}  # the last is sent first
        self._aged_unix_s = 0.0
        self._drafts: list[tuple[Entry, Entry | None]] | None = None  # each with what it replaces
        self.being_saved: Sequence[Entry] = ()  # in the document, but not yet in force
        for line in stored.splitlines():
            self._merge(_ENTRY.validate_json(line))

    @property
    def digest(self) -> str:
        return f"{self._digest:016x}"

    def document(self) -> bytes:
        """JSON Lines, from which it can be made again."""
        if self._document is None:
            self._document = b"\n".join(self._texts.values())
        extra = map(_ENTRY.dump_json, self.being_saved)
        return b"\n".join(filter(None, (self._document, *extra)))

    def write(self, entry: Entry) -> None:
        if self._drafts is not None:
            table = self._tables[entry.type]
            self._drafts.append((entry, known := table.get(entry.id)))
            table[entry.id] = entry if known is None else known.merged(entry)
        elif self._merge(entry):
            self._to_send.pop(key := (entry.type, entry.id), None)
            self._to_send[key] = None
            self.on_write()

    @contextmanager
    def drafting(self) -> Iterator[list[Entry]]:
        """What the block writes is seen within it alone, and is listed after it. Do not await."""
        entries: list[Entry] = []
        drafts: list[tuple[Entry, Entry | None]] = []
        self._drafts = drafts
        try:
            yield entries
        finally:
            self._drafts = None
            entries += (entry for entry, _ in drafts)
            for entry, known in reversed(drafts):
                if known is None:
                    del self._tables[entry.type][entry.id]
                else:
                    self._tables[entry.type][entry.id] = known

    def take(self, offered: Iterable[Mapping[str, Any]]) -> None:
        for fields in offered:
            try:
                entry = _ENTRY.validate_python(fields)
            except pydantic.ValidationError:
                continue
            self._merge(entry)

    def compare(self, digest: str) -> None:
        if digest != self.digest and not self._to_send:
            self._to_send = dict.fromkeys(reversed(self._by_importance()))

    def offer(self) -> list[dict[str, Any]]:
        """What the next heartbeat should carry."""
        return self._packed(self._to_send.popitem()[0] for _ in range(len(self._to_send)))

    def essentials(self) -> list[dict[str, Any]]:
        """As many as fit one message, for a replica that starts while no other runs."""
        return self._packed(self._by_importance())

    def expire(self, aged_unix_s: float) -> None:
        self._aged_unix_s = aged_unix_s
        for kind, table in self._tables.items():
            most = _MOST_INCIDENTS if kind == "incident" else _MOST_OF_A_KIND
            for place, entry in enumerate(sorted(table.values(), key=self._kept_until_s)[::-1]):
                if self._kept_until_s(entry) <= aged_unix_s or place >= most:
                    del table[entry.id]
                    self._to_send.pop((kind, entry.id), None)
                    self._forget_text((kind, entry.id))
        self.open_incidents.intersection_update(self.incidents)

    def _kept_until_s(self, entry: Entry) -> float:
        """An open incident keeps its notes and receipts, however old."""
        incident = entry.incident if entry.type == "note" else entry.id.partition("/")[2]
        return math.inf if incident in self.open_incidents else entry.expires_unix_s

    def _by_importance(self) -> list[Key]:
        """A receipt comes before its incident, which the hearer would otherwise tell again."""
        entries = (entry for table in self._tables.values() for entry in table.values())
        ranked = [(self._kept_until_s(e), e.type != "incident", e.type, e.id) for e in entries]
        return [each[2:] for each in sorted(ranked, reverse=True) if each[0] > self._aged_unix_s]

    def _packed(self, keys: Iterable[Key]) -> list[dict[str, Any]]:
        packed, room_bytes = [], _BYTES_A_HEARTBEAT
        for kind, name in keys:
            packed.append(self._tables[kind][name].model_dump())
            if (room_bytes := room_bytes - len(self._texts[kind, name])) <= 0:
                break
        return packed

    def _merge(self, entry: Entry) -> bool:
        table, key = self._tables[entry.type], (entry.type, entry.id)
        known = table.get(entry.id)
        merged = entry if known is None else known.merged(entry)
        if merged == known:
            return False
        self._forget_text(key)
        table[entry.id], self._texts[key] = merged, _ENTRY.dump_json(merged)
        self._digest ^= _hash(self._texts[key])
        if isinstance(merged, IncidentEntry):
            if merged.closed is None:
                self.open_incidents.add(merged.id)
            else:
                self.open_incidents.discard(merged.id)
        self.on_change(merged)
        return True

    def _forget_text(self, key: Key) -> None:
        self._document = None
        if key in self._texts:
            self._digest ^= _hash(self._texts.pop(key))


def _hash(text: bytes) -> int:
    return int.from_bytes(blake2b(text, digest_size=8).digest())
