"""One request, and the only way from its target to an address that may be probed."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Annotated, Literal, TypeVar

import pydantic
from pydantic import BeforeValidator, Field

from faultd.agent.budget import Budget
from faultd.agent.channel import Channels
from faultd.agent.configuration import Configuration
from faultd.agent.echo_ports import EchoPorts
from faultd.agent.outcomes import AgentError, CheckFailedError
from faultd.errors import did_you_mean
from faultd.protocol.requests import Request
from faultd.protocol.results import describe
from faultd.protocol.targets import Address, Target, read_address, read_target

MAX_WAIT_S = 5.0  # for a turn; the daemon gives a request up after about twice this
_LOOK_UP_TIMEOUT_S = 3.0
_LOOK_UP_THREADS = 32  # of their own, so that a dead resolver holds up nothing else
_FAMILIES = {None: socket.AF_UNSPEC, "4": socket.AF_INET, "6": socket.AF_INET6}

Port = Annotated[int, Field(ge=1, lt=2**16)]
Dscp = Annotated[int, Field(ge=0, lt=64)]
Timeout = Annotated[float, Field(gt=0, le=30)]


class Params(pydantic.BaseModel):
    """What every kind of probe takes."""

    model_config = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    timeout_s: Timeout = 0.8
    ip_version: Annotated[Literal["4", "6"], BeforeValidator(str)] | None = None


KindParams = TypeVar("KindParams", bound=Params)


@dataclass
class Resources:
    """What the probes of one agent share."""

    configuration: Configuration
    budget: Budget
    channels: Channels
    echo_ports: EchoPorts
    resolver: ThreadPoolExecutor = field(
        default_factory=lambda: ThreadPoolExecutor(_LOOK_UP_THREADS)
    )
    # When each peer's host last said that nothing listens at its echo port.
    echo_refused_at_s: dict[Target, float] = field(default_factory=dict)


@dataclass
class Job:
    request: Request
    resources: Resources

    def params(self, model: type[KindParams]) -> KindParams:
        given = self.request.params or {}
        if unknown := sorted(given.keys() - model.model_fields.keys()):
            hint = did_you_mean(unknown[0], model.model_fields)
            raise AgentError(f"a {self.request.kind} probe has no param {unknown[0]!r}{hint}")
        try:
            return model.model_validate(given)
        except pydantic.ValidationError as problem:
            raise AgentError(f"params: {describe(problem)}") from None

    def target(self, port: int | None = None) -> Target:
        """The request's target, with this port unless it names its own."""
        if not self.request.target:
            raise AgentError("the request has no target; give the node an address")
        try:
            target = read_target(self.request.target)
        except ValueError as problem:
            raise AgentError(f"target: {problem}") from None
        return Target(target.host, target.port or port)

    async def clear(self, target: Target, params: Params, packets: int) -> Address:
        """The address to send these packets to, once the allow list and the rate permit.

        A name is looked up each time, and is refused if any of its addresses is.
        """
        allowed, host = self.resources.configuration.allowed, target.host
        if not allowed.allows(target):
            raise AgentError(f"refused: {target} is not in this agent's allow list")
        addresses = await self._look_up(host, params) if isinstance(host, str) else [host]
        for address in addresses:
            if not allowed.allows_resolved(address, target.port):
                raise AgentError(
                    f"refused: {host} is at {Target(address, target.port)}, which is "
                    "neither public nor in this agent's allow list"
                )
        if addresses[0].version == 6 and addresses[0].is_link_local:
            # The kernel refuses it in the words that it uses for a blackhole route.
            raise AgentError(f"{addresses[0]} is link-local; use an address that is routed")
        await self.pace(packets)
        return addresses[0]

    async def pace(self, packets: int) -> None:
        now_s = asyncio.get_running_loop().time()
        wait_s = self.resources.budget.take(packets, now_s, MAX_WAIT_S)
        if wait_s is None:
            raise AgentError("refused: over this agent's max_packets_per_s")
        await asyncio.sleep(wait_s)

    async def _look_up(self, name: str, params: Params) -> list[Address]:
        await self.pace(1)
        family = _FAMILIES[params.ip_version]
        looking = asyncio.get_running_loop().run_in_executor(
            self.resources.resolver, socket.getaddrinfo, name, None, family, socket.SOCK_DGRAM
        )
        try:
            found = await asyncio.wait_for(looking, _LOOK_UP_TIMEOUT_S)
        except TimeoutError:
            raise CheckFailedError(f"the look-up of {name} timed out") from None
        except socket.gaierror as problem:
            raise CheckFailedError(f"the look-up of {name} failed: {problem.strerror}") from None
        return [read_address(str(address[0])) for *_, address in found]
