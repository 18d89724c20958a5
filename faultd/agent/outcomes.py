"""How a probe ends. What the agent could not do says nothing about the network."""

from itertools import pairwise
from statistics import median

from faultd.protocol.results import Result


class AgentError(Exception):
    """The agent may not or cannot run the probe: an `error` result."""


class CheckFailedError(Exception):
    """A look-up, handshake or answer was wrong: an `ok: false` result."""


def measured(
    probe: str, rtts_ms: list[float | None], detail: str | None = None, ttl: int | None = None
) -> Result:
    """One time for each packet, None if it was lost. Medians let one slow packet pass."""
    times_ms = [rtt_ms for rtt_ms in rtts_ms if rtt_ms is not None]
    steps_ms = [abs(later - earlier) for earlier, later in pairwise(times_ms)]
    return Result(
        probe,
        sent=len(rtts_ms),
        received=len(times_ms),
        rtt_ms=round(median(times_ms), 4) if times_ms else None,
        jitter_ms=round(median(steps_ms), 4) if steps_ms else None,
        detail=detail,
        ttl=ttl,
    )
