"""A request's id says whose it is and when it went out, so that no list of them need be kept."""

from typing import NamedTuple

# The end of an id tells every replica that the answer is no ordinary sample of its probe.
MARK_END = "~"
TRAIN_MARK = "~~"  # more packets than usual


class TraceId(NamedTuple):
    """Every replica hears a trace, and can tell from this which probe it is of."""

    replica: str
    probe_key: int
    leg: int


class RequestIds:
    def __init__(self, now_s: float) -> None:
        self._began_s, self._lots = now_s, 0
        self.replica = f"{int(now_s * 1000) % 16**6:06x}"

    def take_over(self, other: "RequestIds") -> None:
        """So that answers to what it asked are still known."""
        self._began_s, self.replica = other._began_s, other.replica

    def stem(self, now_s: float) -> str:
        """How the ids of one step's requests for probes begin."""
        self._lots = (self._lots + 1) % 256  # two steps may share a millisecond
        return f"{self.replica}-{self._elapsed_ms(now_s):x}-{self._lots:x}"

    def for_trace(self, now_s: float, probe_key: int, leg: int) -> str:
        return f"{self.replica}-{self._elapsed_ms(now_s):x}-{probe_key:x}-{leg}"

    def sent_s(self, request: str) -> float | None:
        """When a probe's request went out, or None if it is another replica's or run's."""
        run, _, rest = request.partition("-")
        if run != self.replica:
            return None
        try:
            return self._began_s + int(rest.partition("-")[0][:12], 16) / 1000
        except ValueError:
            return None

    def _elapsed_ms(self, now_s: float) -> int:
        return round((now_s - self._began_s) * 1000 + 0.4999)  # never before the step's own time


def size_mark(size_bytes: int) -> str:
    return f"~{size_bytes}~"


def marked_size_bytes(request: str) -> int | None:
    size = request[:-1].rpartition(MARK_END)[2]
    return int(size) if size.isdecimal() else None


def read_trace_id(request: str) -> TraceId | None:
    try:
        replica, _, key, leg = request[:200].rsplit("-", 3)
        return TraceId(replica, int(key, 16), ("0", "1").index(leg))
    except ValueError:
        return None
