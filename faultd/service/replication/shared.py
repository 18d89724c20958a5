"""The entries that every replica holds, and what to send so that all hold the same.

Each heartbeat has a digest of the sender's entries. A replica that hears another digest than its
own sends its entries, a share at a time, until the digests agree.
"""

from collections.abc import Callable, Iterable, Mapping
from hashlib import blake2b
from typing import Any

import pydantic

from faultd.protocol.shared import BlindSpell, Entry, Note, Receipt, Series, Window

_ENTRY = pydantic.TypeAdapter[Entry](Entry)
_BYTES_A_HEARTBEAT = 2**18
_MOST_OF_A_KIND = 20_000  # beyond it, those that would expire first go


class Shared:
    """Read the tables freely, and change them only by `write`."""

    def __init__(self, stored: bytes = b"") -> None:
        self.windows: dict[str, Window] = {}
        self.series: dict[str, Series] = {}
        self.notes: dict[str, Note] = {}
        self.receipts: dict[str, Receipt] = {}
        self.blind_spells: dict[str, BlindSpell] = {}
        self.on_change: Callable[[Entry], None] = lambda _: None
        self.on_write: Callable[[], None] = lambda: None  # there is news for the other replicas
        self._tables: dict[str, dict[str, Any]] = {
            "window": self.windows,
            "series": self.series,
            "note": self.notes,
            "receipt": self.receipts,
            "blind": self.blind_spells,
        }
        self._texts: dict[tuple[str, str], bytes] = {}
        self._digest = 0
        self._document: bytes | None = None
        self._to_send: dict[tuple[str, str], None] = {}  # the last is sent first
        for line in stored.splitlines():
            self._merge(_ENTRY.validate_json(line))

    @property
    def digest(self) -> str:
        return f"{self._digest:016x}"

    def document(self) -> bytes:
        """JSON Lines, from which it can be made again."""
        if self._document is None:
            self._document = b"\n".join(self._texts.values())
        return self._document

    def write(self, entry: Entry) -> None:
        if self._merge(entry):
            self._to_send.pop(key := (entry.type, entry.id), None)
            self._to_send[key] = None
            self.on_write()

    def hear(self, digest: str, offered: Iterable[Mapping[str, Any]], unix_s: float) -> None:
        """A replica of an earlier release has no digest, and one of a later may have new kinds."""
        for fields in offered:
            try:
                entry = _ENTRY.validate_python(fields)
            except pydantic.ValidationError:
                continue
            if entry.expires_unix_s > unix_s:
                self._merge(entry)
        if digest not in ("", self.digest) and not self._to_send:
            self._to_send = dict.fromkeys(self._texts)

    def offer(self) -> list[dict[str, Any]]:
        """What the next heartbeat should carry."""
        offered, room_bytes = [], _BYTES_A_HEARTBEAT
        while self._to_send and room_bytes > 0:
            kind, name = key = self._to_send.popitem()[0]
            offered.append(self._tables[kind][name].model_dump())
            room_bytes -= len(self._texts[key])
        return offered

    def expire(self, unix_s: float) -> None:
        for kind, table in self._tables.items():
            entries = sorted(table.values(), key=lambda entry: -entry.expires_unix_s)
            for place, entry in enumerate(entries):
                if entry.expires_unix_s <= unix_s or place >= _MOST_OF_A_KIND:
                    del table[entry.id]
                    self._to_send.pop((kind, entry.id), None)
                    self._forget_text((kind, entry.id))

    def _merge(self, entry: Entry) -> bool:
        table, key = self._tables[entry.type], (entry.type, entry.id)
        known = table.get(entry.id)
        merged = entry if known is None else known.merged(entry)
        if merged == known:
            return False
        self._forget_text(key)
        table[entry.id], self._texts[key] = merged, _ENTRY.dump_json(merged)
        self._digest ^= _hash(self._texts[key])
        self.on_change(merged)
        return True

    def _forget_text(self, key: tuple[str, str]) -> None:
        self._document = None
        if key in self._texts:
            self._digest ^= _hash(self._texts.pop(key))


def _hash(text: bytes) -> int:
    return int.from_bytes(blake2b(text, digest_size=8).digest())
