"""The hops of one flow, found with the very packets that its probe sends."""

from collections.abc import Callable
from typing import Literal

from faultd.agent.channel import Channel, Packet, source_address
from faultd.agent.job import Job
from faultd.agent.outcomes import AgentError
from faultd.agent.packet_train import send_train
from faultd.agent.probers import icmp, udp
from faultd.protocol.targets import Address, Target
from faultd.protocol.traces import MAX_HOPS, Trace

_TRIES_PER_HOP = 3  # together longer than the second that a router's ICMP limit lasts
_MAX_SILENT_HOPS = 4  # in a row, after which the rest is taken to be silent too


class TraceParams(udp.UdpParams):
    protocol: Literal["icmp", "udp"] = "icmp"


async def _walk(
    job: Job, channel: Channel, packet_with_ttl: Callable[[int], Packet], timeout_s: float
) -> tuple[list[Address | None], bool]:
    """The hops, and whether the last one replied. One packet is in flight at a time, since a
    router may quote too little of it to say which it was."""
    hops: list[Address | None] = []
    while len(hops) < MAX_HOPS and hops[-_MAX_SILENT_HOPS:] != [None] * _MAX_SILENT_HOPS:
        hops.append(None)
        for _ in range(_TRIES_PER_HOP):
            await job.pace(1)
            packet = packet_with_ttl(len(hops))
            train = await send_train(channel, [packet], timeout_s)
            if train.replies[0]:
                return [*hops[:-1], packet.address], True
            if train.errors:
                hops[-1] = train.errors[0].sender
                if not train.errors[0].ttl_ran_out:
                    return hops, False
                break
            if train.detail:
                raise AgentError(train.detail)
    return hops, False


async def trace(job: Job) -> Trace:
    params, channels = job.params(TraceParams), job.resources.channels
    target = job.target(params.port) if params.protocol == "udp" else Target(job.target().host)
    address = await job.clear(target, params, 1)

    def packet_with_ttl(ttl: int) -> Packet:
        if target.port:
            return udp.echo_request(address, target.port, params, ttl)
        return icmp.echo_request(address, icmp.IcmpParams(dscp=params.dscp), ttl)

    with (
        udp.udp_channel(channels, address, params.source_port)
        if target.port
        else icmp.icmp_channel(channels, address)
    ) as channel:
        hops, echoed = await _walk(job, channel, packet_with_ttl, params.timeout_s)
    while hops and hops[-1] is None:
        hops.pop()
    return Trace(
        request=job.request.request,
        source=source_address(address),
        hops=hops,
        reached=hops[-1:] == [address],
        echoed=echoed,
    )
