"""The heartbeat by which daemons on one prefix agree who leads."""

from typing import Any, Literal

import pydantic
from pydantic import ConfigDict, Field

MAX_HEARTBEAT_BYTES = 4 * 2**20  # a thousand open faults with their timelines

Role = Literal["listening", "following", "leading", "gone"]


class AvoidedArc(pydantic.BaseModel):
    """One direction of a link that routing does not use."""

    link: str
    source: str
    was_in_use: bool = True
    witnesses: list[str] = []  # probes whose traces would show its return


class Heartbeat(pydantic.BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    version: Literal[2] = 2
    instance: str = Field(max_length=64)  # new with every process
    role: Role
    since: float = 0  # when it took that role, in Unix seconds; it only settles ties
    sent: float = 0  # on the sender's steady clock, so of use to the sender alone
    faults: list[dict[str, Any]] = []  # the leader's open faults
    digest: str = Field("", max_length=64)  # of the shared entries that the sender holds
    shared: list[dict[str, Any]] = []  # some of them, for a replica with another digest
    asks_as: str = Field("", max_length=64)  # how the ids of its requests begin
    avoided: list[AvoidedArc] = []  # by the leader's word
    components: list[str] = []  # a few, by which a handover is known to be of this network


def read_heartbeat(payload: bytes) -> Heartbeat:
    """Raises ValueError."""
    if len(payload) > MAX_HEARTBEAT_BYTES:
        raise ValueError(f"more than {MAX_HEARTBEAT_BYTES} bytes")
    return Heartbeat.model_validate_json(payload)


def write_heartbeat(heartbeat: Heartbeat) -> bytes:
    return heartbeat.model_dump_json().encode()
