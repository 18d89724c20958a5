"""Finds the largest packet that a fault lets through, by asking one probe for other sizes."""

from dataclasses import dataclass, field
from math import inf

from faultd.core.loss.inference.model import payload_bytes
from faultd.topology.model import Probe

SIZE_PACKETS = 5
_MOST_QUESTIONS = 30


def is_large(probe: Probe) -> bool:
    """Whether it is an echo of more than the usual size."""
    size_bytes = payload_bytes(probe.params.get("size_bytes"))
    return probe.kind in ("icmp", "udp", None) and size_bytes > payload_bytes(None)


@dataclass
class SizeSearch:
    """Bisection on `size_bytes`. Both ends are asked again last, as a repair or a cut on the way
    would also make it converge."""

    probe: int
    headers_bytes: int
    passes: int
    fails: int
    asked_s: float = -inf  # of the question that is open
    is_over: bool = False
    largest_packet_bytes: int | None = None  # of IP; stays None if size is not what matters
    _last_checks: list[bool] = field(default_factory=lambda: [True, False])
    _questions: int = 0

    @classmethod
    def through(cls, index: int, probe: Probe) -> "SizeSearch":
        is_v6 = ":" in (probe.target or "") or str(probe.params.get("ip_version")) == "6"
        sizes = payload_bytes(None), payload_bytes(probe.params.get("size_bytes"))
        return cls(index, 48 if is_v6 else 28, *sizes)

    @property
    def next_size_bytes(self) -> int:
        if self.fails - self.passes > 1:
            return (self.passes + self.fails) // 2
        return self.passes if self._last_checks[0] else self.fails

    def note_asked(self, now_s: float) -> None:
        self.asked_s = now_s
        self._questions += 1
        self.is_over |= self._questions > _MOST_QUESTIONS

    def hear(self, size_bytes: int, sent: float, received: float) -> None:
        if self.is_over or size_bytes != self.next_size_bytes:
            return
        passed, self.asked_s = received > sent / 2, -inf
        if self.fails - self.passes > 1:
            self.passes, self.fails = (
                (size_bytes, self.fails) if passed else (self.passes, size_bytes)
            )
        elif passed != self._last_checks.pop(0):
            self.is_over = True
        elif not self._last_checks:
            self.is_over, self.largest_packet_bytes = True, self.passes + self.headers_bytes
