"""The path of one flow, as an agent reports it in answer to a request of the kind `trace`."""

from typing import Annotated, Literal

import pydantic
from pydantic import Field, IPvAnyAddress

from faultd.protocol.results import MAX_PAYLOAD_BYTES

TRACE_KIND = "trace"
MAX_HOPS = 40


class Trace(pydantic.BaseModel):
    version: Literal[1] = 1
    request: str
    error: str | None = None
    source: IPvAnyAddress | None = None  # the agent's own address on this path
    # None for a silent hop. The target is the last hop if it was reached.
    hops: Annotated[list[IPvAnyAddress | None], Field(max_length=MAX_HOPS)] = []
    reached: bool = False
    echoed: bool = False  # the target answered the flow, so the flow can serve as a probe


def write_trace(trace: Trace) -> bytes:
    return trace.model_dump_json(exclude_none=True).encode()


def read_trace(payload: bytes) -> Trace:
    """Raises ValueError."""
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ValueError(f"more than {MAX_PAYLOAD_BYTES} bytes")
    try:
        return Trace.model_validate_json(payload)
    except pydantic.ValidationError as problem:
        if any(error["loc"] == ("version",) for error in problem.errors()):
            raise ValueError("written by a newer faultd; upgrade this one") from None
        raise ValueError("not a trace") from None
