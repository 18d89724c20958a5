"""Every equal-cost path from an agent to a target, and flows that stay on each."""

import math
from itertools import chain
from typing import NamedTuple

from faultd.discovery.client import Tracer
from faultd.protocol.traces import Trace
from faultd.topology.mesh import FIRST_SOURCE_PORT

MAX_FLOWS = 512  # enough to be sure of about sixty paths
_MISS_PROBABILITY = 0.001
_FLOWS_KEPT_PER_PATH = 2  # one failing probe could be lying; and their replies may differ in path


class Flow(NamedTuple):
    agent: str
    target: str
    trace: Trace
    source_port: int | None = None  # None for ICMP


class Found(NamedTuple):
    flows: list[Flow]
    note: str | None = None


def flows_needed(paths_seen: int) -> int:
    """The stopping rule of the multipath detection algorithm (Augustin, Friedman and Teixeira).

    If there were k + 1 equally likely paths, n flows would miss one with a probability of at
    most (k + 1) (k / (k + 1))^n.
    """
    k = max(1, paths_seen)
    return math.ceil(math.log(_MISS_PROBABILITY / (k + 1)) / math.log(k / (k + 1)))


async def _trace_flow(trace: Tracer, agent: str, target: str, source_port: int) -> Flow:
    """A hop that is silent only now has met its rate limit, and a second trace fills it in."""
    params = {"protocol": "udp", "source_port": source_port}
    first = await trace(agent, target, params)
    if first.echoed and None in first.hops:
        second = await trace(agent, target, params)
        if len(second.hops) == len(first.hops):
            first.hops = [a or b for a, b in zip(first.hops, second.hops, strict=True)]
    return Flow(agent, target, first, source_port)


async def _udp_flows(trace: Tracer, first: Flow) -> Found:
    agent, target = first.agent, first.target
    by_path = {tuple(first.trace.hops): [first]}
    tried, answered = 1, 1
    while answered < flows_needed(len(by_path)) and tried < MAX_FLOWS:
        flow = await _trace_flow(trace, agent, target, FIRST_SOURCE_PORT + tried)
        tried += 1
        if flow.trace.echoed:
            answered += 1
            by_path.setdefault(tuple(flow.trace.hops), []).append(flow)
        elif tried - answered > flows_needed(len(by_path)):
            break
    note = None
    if tried > answered:
        note = f"{tried - answered} of {tried} flows got no answer; a path may be broken"
    elif answered < flows_needed(len(by_path)):
        note = f"there may be more than the {len(by_path)} paths that {tried} flows found"
    kept = (flows[:_FLOWS_KEPT_PER_PATH] for flows in by_path.values())
    return Found(list(chain.from_iterable(kept)), note)


async def find_flows(trace: Tracer, agent: str, target: str) -> Found:
    """UDP flows if an agent answers at the target, and otherwise the one path of ICMP."""
    ping = await trace(agent, target, {})
    if ping.reached and ping.hops == [ping.source]:
        return Found([])  # the agent's own address
    first = await _trace_flow(trace, agent, target, FIRST_SOURCE_PORT)
    if first.trace.echoed:
        return await _udp_flows(trace, first)
    if ping.echoed:
        return Found([Flow(agent, target, ping)])
    last_hop = f" after {ping.hops[-1]}" if ping.hops else ""
    return Found([], f"skipped: {ping.error or f'nothing answered{last_hop}'}")
