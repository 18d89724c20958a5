"""The time, as the caller reads it from its two clocks."""

from typing import NamedTuple


class Instant(NamedTuple):
    steady_s: float  # never steps; every duration is measured on it
    unix_s: float  # may step; only for times that people and other programs read

    @classmethod
    def of(cls, now_s: "float | Instant") -> "Instant":
        """A caller with one clock gives Unix seconds."""
        return now_s if isinstance(now_s, Instant) else cls(now_s, now_s)
