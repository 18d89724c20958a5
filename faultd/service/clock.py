"""The daemon's time, which a step of the system's clock does not disturb.

It is set from the system's clock at the start and then runs by itself, across restarts too. A step
that lasts is a correction: it is followed, and the times of open incidents move with it. Nothing
is forgotten by that time, but by `aged_unix_s`, which no step moves.
"""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pydantic

from faultd.core.engine.instant import Instant

FOLLOW_AFTER_S = 600.0
_SAME_TIME_S = 1.0
_AGEING_RATE = 2.0  # at most, so that it makes up for the time in which the daemon was stopped
_SINCE_BOOT = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)  # it counts a suspension


class Reading(NamedTuple):
    steady_s: float
    since_boot_s: float
    system_unix_s: float


def _read_system() -> Reading:
    return Reading(time.monotonic(), time.clock_gettime(_SINCE_BOOT), time.time())


class _Stored(pydantic.BaseModel):
    boot: str = ""
    since_boot_s: float = 0.0
    unix_s: float = 0.0
    aged_unix_s: float = 0.0


class Clock:
    def __init__(self, stored: bytes = b"", read: Callable[[], Reading] = _read_system) -> None:
        before, reading = _Stored.model_validate_json(stored or b"{}"), read()
        self._read, self._boot = read, ""
        with suppress(OSError):
            self._boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        away_s = reading.since_boot_s - before.since_boot_s
        if self._boot and self._boot == before.boot and 0 <= away_s < FOLLOW_AFTER_S:
            unix_s = before.unix_s + away_s
        else:  # a host without a battery boots in the past
            unix_s = max(reading.system_unix_s, before.unix_s)
        self.away_s = unix_s - before.unix_s  # for how long the daemon was stopped
        self._offset_s = unix_s - reading.since_boot_s
        self._aged_unix_s, self._reviewed_s = before.aged_unix_s, reading.steady_s
        self._step_s, self._stepped_s = 0.0, reading.steady_s

    def now(self) -> Instant:
        reading = self._read()
        return Instant(reading.steady_s, reading.since_boot_s + self._offset_s)

    @property
    def step_s(self) -> float:
        """How far the system's clock is ahead of this one. 0 while they agree."""
        return self._step_s

    def aged_unix_s(self) -> float:
        """A time that has surely come, and so the one by which old things are forgotten."""
        return min(self._aged_unix_s, self.now().unix_s)

    def review(self, may_follow: Callable[[float], bool]) -> float:
        """Call it often. Returns the step that it has just followed, or 0."""
        steady_s, since_boot_s, system_unix_s = self._read()
        unix_s = since_boot_s + self._offset_s
        if abs((step_s := system_unix_s - unix_s) - self._step_s) > _SAME_TIME_S:
            self._step_s, self._stepped_s = step_s * (abs(step_s) > _SAME_TIME_S), steady_s
        has_held = steady_s - self._stepped_s >= FOLLOW_AFTER_S
        most_s = self._aged_unix_s + _AGEING_RATE * (steady_s - self._reviewed_s)
        if not self._aged_unix_s:  # a new state, on a host that may have booted in the wrong year
            most_s = math.inf if has_held and not self._step_s else 0.0
        self._aged_unix_s, self._reviewed_s = max(self._aged_unix_s, min(most_s, unix_s)), steady_s
        if not (self._step_s and has_held and may_follow(step_s)):
            return 0.0
        self._offset_s += step_s
        self._step_s, self._stepped_s = 0.0, steady_s
        return step_s

    def document(self) -> bytes:
        since_boot_s = self._read().since_boot_s
        stored = _Stored(
            boot=self._boot,
            since_boot_s=since_boot_s,
            unix_s=since_boot_s + self._offset_s,
            aged_unix_s=self._aged_unix_s,
        )
        return stored.model_dump_json().encode()


async def wait_at_most(event: asyncio.Event, longest_s: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(longest_s):
            await event.wait()
