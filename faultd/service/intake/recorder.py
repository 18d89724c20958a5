"""Records accepted results for `faultd train`, within a size limit.

The record is FILE and one older part beside it, each at most half of the limit.
"""

import asyncio
import os
import threading
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from faultd.protocol.results import MAX_PAYLOAD_BYTES, Result, write_result
from faultd.service.clock import wait_at_most
from faultd.service.metrics.instruments import Instruments
from faultd.service.settings import Settings
from faultd.transport.logs import LogLimiter

_WRITE_EVERY_S = 1.0
_MAX_WAITING_BYTES = 32 * 2**20  # what a hung disk can cost


class Recorder:
    def __init__(self, settings: Settings, instruments: Instruments) -> None:
        self.settings = settings
        self._instruments, self._limiter = instruments, LogLimiter(300)
        self._waiting = bytearray()
        self._lock = threading.Lock()  # results are added in the engine's thread
        self._closing = asyncio.Event()

    def add(self, unix_s: float, results: Sequence[Result]) -> None:
        if self.settings.record_file is None:
            return
        if len(self._waiting) > _MAX_WAITING_BYTES:
            self._instruments.unrecorded.inc(len(results))
            return
        timed = (replace(each, time=unix_s) if each.time is None else each for each in results)
        lines = b"".join(write_result(each) + b"\n" for each in timed)
        with self._lock:
            self._waiting += lines

    def close(self) -> None:
        """Has `run` write what waits, and return."""
        self._closing.set()

    async def run(self) -> None:
        is_last = False
        while not is_last:
            await wait_at_most(self._closing, _WRITE_EVERY_S)
            is_last = self._closing.is_set()
            with self._lock:
                lines, self._waiting = self._waiting, bytearray()
            if lines and (path := self.settings.record_file):
                part_bytes = int(self.settings.record_max_mb * 1e6 / 2)
                await asyncio.to_thread(self._write, path, part_bytes, lines)

    def _write(self, path: Path, part_bytes: int, lines: bytearray) -> None:
        try:
            while lines:
                room_bytes = part_bytes - _trim_to_whole_lines(path)
                if end := lines.rfind(b"\n", 0, max(0, room_bytes)) + 1:
                    with path.open("ab") as file:
                        file.write(lines[:end])
                elif room_bytes < part_bytes:
                    path.replace(path.with_stem(f"{path.stem}.1"))
                else:  # one line is longer than a whole part
                    end = lines.index(b"\n") + 1
                    self._instruments.unrecorded.inc()
                del lines[:end]
        except OSError as problem:
            self._instruments.unrecorded.inc(lines.count(b"\n"))
            self._limiter.warning("cannot record results", file=str(path), problem=str(problem))


def _trim_to_whole_lines(path: Path) -> int:
    """A crash or a full disk can leave half a line. Returns the file's size."""
    with path.open("a+b") as file:
        size_bytes = file.seek(0, os.SEEK_END)
        if size_bytes and os.pread(file.fileno(), 1, size_bytes - 1) != b"\n":
            start = file.seek(max(0, size_bytes - MAX_PAYLOAD_BYTES))
            size_bytes = file.truncate(start + file.read().rfind(b"\n") + 1)
    return size_bytes
