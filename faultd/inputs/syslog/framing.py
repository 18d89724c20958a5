"""A stream of bytes as lines: each ends with a line feed or, as RFC 6587 allows, has a length."""

import re

from faultd.inputs.syslog.messages import MAX_LINE_LENGTH

_LENGTH = re.compile(rb"([1-9][0-9]{0,5}) (?=<)")
_END = re.compile(rb"[\n\0]")


class Framer:
    """Holds at most one line. Of a line that is too long, it gives the start."""

    def __init__(self) -> None:
        self._held = b""
        self._bytes_to_skip = 0
        self._skips_to_end = False

    def feed(self, data: bytes) -> list[str]:
        skipped = min(self._bytes_to_skip, len(data))
        self._bytes_to_skip -= skipped
        data, start, lines = self._held + data[skipped:], 0, []
        if self._skips_to_end:
            end = _END.search(data)
            start, self._skips_to_end = end.end() if end else len(data), end is None
        while frame := self._next_frame(data, start):
            line, start = frame
            lines.append(line[:MAX_LINE_LENGTH].decode(errors="replace"))
        self._held = data[start:]
        return lines

    def finish(self) -> list[str]:
        """The last line, if nothing ended it."""
        held, self._held = self._held, b""
        return [held.decode(errors="replace")] if held else []

    def _next_frame(self, data: bytes, start: int) -> tuple[bytes, int] | None:
        if counted := _LENGTH.match(data, start):
            start, length = counted.end(), int(counted[1])
            if len(data) - start < min(length, MAX_LINE_LENGTH):
                return None
            self._bytes_to_skip = max(0, start + length - len(data))
            return data[start : start + length], min(start + length, len(data))
        if end := _END.search(data, start):
            return data[start : end.start()], end.end()
        if len(data) - start < MAX_LINE_LENGTH:
            return None
        self._skips_to_end = True
        return data[start:], len(data)
