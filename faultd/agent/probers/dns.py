"""DNS queries over UDP, to the server that is the target."""

import secrets
import socket
from functools import partial
from typing import Annotated

import dns.exception
import dns.flags
import dns.message
import dns.rcode
from pydantic import Field

from faultd.agent.channel import Packet
from faultd.agent.job import Dscp, Job, Params, Port
from faultd.agent.linux import family_of
from faultd.agent.outcomes import AgentError, measured
from faultd.agent.packet_train import send_train
from faultd.protocol.results import Result
from faultd.protocol.targets import USUAL_PORTS

_ID = slice(0, 2)


class DnsParams(Params):
    port: Port = USUAL_PORTS["dns"]
    dscp: Dscp = 0
    name: Annotated[str, Field(max_length=254)] | None = None
    type: Annotated[str, Field(max_length=16)] | None = None


def _query(params: DnsParams) -> bytes:
    record_type = params.type or ("A" if params.name else "NS")
    try:
        return dns.message.make_query(params.name or ".", record_type.upper()).to_wire()
    except (dns.exception.DNSException, ValueError) as problem:
        raise AgentError(f"params: {problem}") from None


def _fault_in(reply: bytes, params: DnsParams) -> str | None:
    try:
        answer = dns.message.from_wire(reply, question_only=True)
    except dns.exception.DNSException:
        answer = None
    if answer is None or not answer.flags & dns.flags.QR:
        return "the answer is not DNS"
    rcode = answer.rcode()
    # Without a name the question is only whether the server answers, and one that serves its
    # own zones alone refuses to speak of the root.
    if rcode == dns.rcode.NOERROR or (rcode == dns.rcode.REFUSED and not params.name):
        return None
    return dns.rcode.to_text(rcode)


async def probe(job: Job) -> Result:
    params, count = job.params(DnsParams), job.request.count
    target, question = job.target(params.port), _query(params)[_ID.stop :]
    address, port = await job.clear(target, params, count), target.port or params.port
    ids = [number.to_bytes(2) for number in secrets.SystemRandom().sample(range(2**16), count)]
    packets = [Packet(id_, id_ + question, address, port, params.dscp) for id_ in ids]
    opener = partial(socket.socket, family_of(address), socket.SOCK_DGRAM)
    with job.resources.channels.use(opener, lambda message, _: message[_ID]) as channel:
        train = await send_train(channel, packets, params.timeout_s)
    result = measured(job.request.probe, train.rtts_ms, train.detail)
    faults = [fault for r in train.replies if r and (fault := _fault_in(r.payload, params))]
    if faults:
        result.ok, result.detail = False, faults[0]
    elif not result.received:
        result.ok, result.detail = False, train.detail or "no answer"
    return result
