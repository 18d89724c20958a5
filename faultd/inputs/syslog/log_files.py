"""A log in a file or a pipe, read from its first line to its last."""

import asyncio
import os
import re
import stat
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from datetime import tzinfo
from pathlib import Path

from faultd.errors import InputError
from faultd.files import read_text
from faultd.formats.pasted import CLOCK
from faultd.inputs.syslog.framing import Framer
from faultd.inputs.syslog.header import Header, rival_of
from faultd.inputs.syslog.messages import MAX_LINE_LENGTH, read_change
from faultd.inputs.syslog.reporter import Reporter
from faultd.inputs.syslog.stamps import STAMP, Calendar, has_two_readings
from faultd.protocol.devices import DeviceReport

STANDARD_INPUT = "-"
_CHUNK_BYTES = 2**16
_LINES_AT_ONCE = 1000

_DATES = "save the log with dates such as 2031-12-25 10:00:00"


class LogReader:
    """With `is_live`, a report is dated when its line arrives, whatever the router's clock says."""

    def __init__(self, name: str, node: str | None, zone: tzinfo | None, *, is_live: bool) -> None:
        self._name = "standard input" if name == STANDARD_INPUT else name
        self._node, self._is_live = node, is_live
        self._reporter, self._calendar = Reporter(), Calendar(time.time(), zone)
        self._line_count = self._report_count = 0
        self._has_text = self._has_stamp = False
        self._doubt: str | None = None  # the first, about who logged a line

    def read(self, lines: Iterable[str]) -> Iterator[DeviceReport]:
        self._calendar.now_s = now_s = time.time()
        for line in lines:
            self._line_count += 1
            if not self._has_stamp and line.strip():
                self._has_text = True
                self._has_stamp = bool(STAMP.search(line, 0, MAX_LINE_LENGTH))
            if not (change := read_change(line)):
                continue
            host, stamp = change.header
            if not (host or self._node or change.address):
                start = line[:MAX_LINE_LENGTH]
                if re.search(CLOCK, start.partition(change.tag)[0]) and not STAMP.search(start):
                    raise self._error(f"its date is in a form that is not read; {_DATES}")
                raise self._error("names no router; pass --node NAME")
            if stamp and has_two_readings(stamp) and not self._is_live:
                raise self._error(f"{stamp['year_last']} may be day first or month first; {_DATES}")
            self._doubt = self._doubt or self._doubt_about(change.header)
            time_s = now_s if self._is_live else self._calendar.unix_s(stamp) if stamp else None
            if report := self._reporter.report(change, host or self._node, time_s):
                self._report_count += 1
                yield report

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self._name}, line {self._line_count}: {problem}")

    def _doubt_about(self, header: Header) -> str | None:
        if rival := rival_of(header):
            why = f"though {rival} may be; if it is, remove the other column"
        elif self._node and header.host not in (None, self._node):
            why = "since --node is only for lines that name none"
        else:
            return None
        return f"from line {self._line_count}, {header.host} is taken for a router, {why}"

    def finish(self) -> list[str]:
        """What the user should know. Raises InputError if this was no log."""
        notes = [self._doubt] if self._doubt else []
        if not self._report_count:
            if self._has_text and not self._has_stamp:
                raise InputError(f"{self._name}: not a router's log: no line has a date and time")
            notes.append("no line says that a port, adjacency or session went down or came up")
        if self._calendar.assumed_year:
            notes.append("dates without a year are taken as within the last twelve months")
        if self._calendar.assumed_utc:
            notes.append("times without an offset are taken as UTC; --timezone gives another zone")
        if zone := self._calendar.unknown_zone:
            notes.append(f"{zone} is no certain zone, and is taken as UTC; --timezone gives it")
        return [f"{self._name}: {note}" for note in notes]


def is_stream(name: str) -> bool:
    """Whether its lines come as they are written."""
    try:
        mode = (os.fstat(0) if name == STANDARD_INPUT else Path(name).stat()).st_mode
    except OSError as problem:
        raise InputError(f"{name}: cannot be read: {problem.strerror}") from problem
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or (name == STANDARD_INPUT and os.isatty(0))


async def file_lines(name: str) -> AsyncIterator[list[str]]:
    try:
        lines = read_text("/dev/stdin" if name == STANDARD_INPUT else name).splitlines()
    except InputError as problem:
        if isinstance(problem.__cause__, OSError):
            raise
        advice = "a huge, compressed or damaged log can be piped in: zcat -f FILE | faultd syslog"
        raise InputError(f"{problem}; {advice}") from problem
    for start in range(0, len(lines), _LINES_AT_ONCE):
        yield lines[start : start + _LINES_AT_ONCE]
        await asyncio.sleep(0)


async def stream_lines(name: str) -> AsyncIterator[list[str]]:
    try:
        # Without O_NONBLOCK, opening a named pipe waits for its writer.
        pipe = os.dup(0) if name == STANDARD_INPUT else os.open(name, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as problem:
        raise InputError(f"{name}: cannot be read: {problem.strerror}") from problem
    loop, readable, framer = asyncio.get_running_loop(), asyncio.Event(), Framer()
    try:
        while True:
            readable.clear()
            loop.add_reader(pipe, readable.set)
            await readable.wait()
            loop.remove_reader(pipe)
            if not (data := os.read(pipe, _CHUNK_BYTES)):
                break
            yield framer.feed(data)
        yield framer.finish()
    finally:
        loop.remove_reader(pipe)
        os.close(pipe)
