"""Every equal-cost path from an agent to a target, and flows that stay on each."""

import asyncio
import math
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from faultd.inputs.discovery.client import Tracer
from faultd.protocol.targets import Address
from faultd.protocol.traces import Trace
from faultd.topology.mesh import FIRST_SOURCE_PORT

MAX_FLOWS = 512  # enough to be sure of about sixty paths
_MISS_PROBABILITY = 0.001
_RETRACES = 5
_SECOND_CHANCES = 4
_FLOWS_KEPT_PER_PATH = 2  # one failing probe could be lying; and their replies may differ in path


class Flow(NamedTuple):
    agent: str
    target: str
    trace: Trace
    source_port: int | None = None  # None for ICMP


class Found(NamedTuple):
    flows: list[Flow]
    note: str | None = None
    own_address: Address | None = None  # the target, if it is the agent's own host


def flows_needed(paths_seen: int) -> int:
    """The stopping rule of the multipath detection algorithm (Augustin, Friedman and Teixeira).

    If there were k + 1 equally likely paths, n flows would miss one with a probability of at
    most (k + 1) (k / (k + 1))^n.
    """
    k = max(1, paths_seen)
    return math.ceil(math.log(_MISS_PROBABILITY / (k + 1)) / math.log(k / (k + 1)))


def _params(source_port: int | None) -> dict[str, object]:
    return {"protocol": "udp", "source_port": source_port} if source_port else {}


async def _retrace(trace: Tracer, flow: Flow) -> None:
    """Fills in the silent hops that answer this time."""
    again = await trace(flow.agent, flow.target, _params(flow.source_port))
    if len(again.hops) == len(flow.trace.hops):
        flow.trace.hops = [a or b for a, b in zip(flow.trace.hops, again.hops, strict=True)]


async def fill_silent_hops(trace: Tracer, flows: Sequence[Flow]) -> None:
    """One agent's flows, one at a time, so that they do not compete for the routers' answers.

    Only where another flow got an answer: some routers give none, and waiting for them is slow.
    """
    steps = [list(pairwise([flow.trace.source, *flow.trace.hops])) for flow in flows]
    answered_after = {near for each in steps for near, far in each if far}
    for flow, each in zip(flows, steps, strict=True):
        if any(near and not far and near in answered_after for near, far in each):
            await _retrace(trace, flow)


class _Search:
    def __init__(self, trace: Tracer, agent: str, target: str) -> None:
        self._trace, self._agent, self._target = trace, agent, target
        self.by_path: dict[tuple[object, ...], list[Flow]] = {}
        self.tried = self.answered = 0

    async def try_next_flow(self) -> Trace:
        port = FIRST_SOURCE_PORT + self.tried
        self.tried += 1
        trace = await self._trace(self._agent, self._target, _params(port))
        if not trace.echoed:
            return trace
        flow = Flow(self._agent, self._target, trace, port)
        # A router that has only met its rate limit must not pass for another, silent one.
        for _ in range(_RETRACES):
            if None in trace.hops and tuple(trace.hops) not in self.by_path:
                await _retrace(self._trace, flow)
        self.answered += 1
        self.by_path.setdefault(tuple(trace.hops), []).append(flow)
        return trace

    async def finish(self) -> Found:
        while max(self.answered, self.tried - self.answered) < flows_needed(len(self.by_path)):
            if self.tried == MAX_FLOWS:
                break
            await self.try_next_flow()
        note = None
        if self.tried > self.answered:
            lost = self.tried - self.answered
            note = f"{lost} of {self.tried} flows got no answer; a path may be broken"
        elif self.tried == MAX_FLOWS:
            note = f"there may be more than the {len(self.by_path)} paths that were found"
        kept = (flows[:_FLOWS_KEPT_PER_PATH] for flows in self.by_path.values())
        return Found(list(chain.from_iterable(kept)), note)


async def find_flows(trace: Tracer, agent: str, target: str) -> Found:
    """UDP flows if an agent answers at the target, and otherwise the one path of ICMP."""
    ping = await trace(agent, target, {})
    if ping.hops == [ping.source]:
        return Found([], own_address=ping.source)
    search = _Search(trace, agent, target)
    first = await search.try_next_flow()
    if not (first.reached or first.error):  # a firewall, or one broken path among several
        await asyncio.gather(*(search.try_next_flow() for _ in range(_SECOND_CHANCES)))
    if search.answered:
        return await search.finish()
    if ping.echoed:
        return Found([Flow(agent, target, ping)])
    last_hop = f" after {ping.hops[-1]}" if ping.hops else ""
    return Found([], f"skipped: {ping.error or f'nothing answered{last_hop}'}")
