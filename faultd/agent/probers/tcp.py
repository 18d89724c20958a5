"""TCP handshakes, each on a connection of its own."""

import asyncio
import errno
import os
import socket

from faultd.agent import linux
from faultd.agent.channel import NO_ROUTE
from faultd.agent.job import Dscp, Job, Params, Port
from faultd.agent.outcomes import AgentError, measured
from faultd.agent.packet_train import SPACING_S
from faultd.protocol.results import Result
from faultd.protocol.targets import Address

# Any other failure to connect is the agent's own, such as having no descriptor or port left.
NETWORK_ERRNOS = (*NO_ROUTE, errno.ECONNREFUSED, errno.ECONNRESET, errno.ETIMEDOUT)


class TcpParams(Params):
    port: Port | None = None
    dscp: Dscp = 0


def in_words(number: int) -> str:
    return NO_ROUTE.get(number) or os.strerror(number)


def _is_connected(sock: socket.socket) -> bool:
    try:
        return bool(sock.getpeername())
    except OSError:
        return False


async def _handshake(address: Address, port: int, params: TcpParams, delay_s: float) -> float | str:
    """Its time in milliseconds, or why it failed."""
    await asyncio.sleep(delay_s)
    with socket.socket(linux.family_of(address)) as sock:
        sock.setblocking(False)
        for option in linux.header_fields(address, params.dscp):
            sock.setsockopt(*option)
        try:
            async with asyncio.timeout(params.timeout_s):
                await asyncio.get_running_loop().sock_connect(sock, (str(address), port))
        except TimeoutError:
            if not _is_connected(sock):  # it is, if this process was what stalled
                return "Connection timed out"
        except OSError as problem:
            if problem.errno not in NETWORK_ERRNOS:
                raise
            return in_words(problem.errno)
        return linux.handshake_ms(sock)


async def probe(job: Job) -> Result:
    params, count = job.params(TcpParams), job.request.count
    target = job.target(params.port)
    if target.port is None:
        raise AgentError("a tcp probe needs a port, as HOST:PORT or in params")
    address = await job.clear(target, params, count)
    handshakes = (_handshake(address, target.port, params, i * SPACING_S) for i in range(count))
    outcomes = await asyncio.gather(*handshakes, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    result = measured(
        job.request.probe,
        [outcome if isinstance(outcome, float) else None for outcome in outcomes],
        next((outcome for outcome in outcomes if isinstance(outcome, str)), None),
    )
    if not result.received:
        result.ok = False
    return result
