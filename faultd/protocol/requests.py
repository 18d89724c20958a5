"""The daemon's requests to an agent."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import pydantic
from pydantic import ConfigDict, Field

from faultd.protocol.results import describe, read_each

MAX_REQUESTS_BYTES = 4 * 2**20  # the longest batch, with 400 bytes a request


@dataclass(slots=True)
class Request:
    __pydantic_config__ = ConfigDict(coerce_numbers_to_str=True)

    request: str
    probe: str
    count: Annotated[int, Field(ge=1)]
    kind: str | None = None
    target: str | None = None
    params: dict[str, Any] | None = None


class Malformed(NamedTuple):
    """What is wrong, and as much as could be read of whom to tell."""

    problem: str
    request: str | None = None
    probe: str = ""


REQUESTS = pydantic.TypeAdapter(list[Request])
_REQUEST = pydantic.TypeAdapter(Request)


def write_requests(requests: list[Request]) -> bytes:
    return REQUESTS.dump_json(requests, exclude_none=True)


def _read_request(element: Any) -> Request | Malformed:
    try:
        return _REQUEST.validate_python(element)
    except pydantic.ValidationError as problem:
        if not isinstance(element, dict):
            return Malformed("not an object")
        ids = {key: str(element[key]) for key in ("request", "probe") if key in element}
        return Malformed(describe(problem), **ids)


def read_requests(payload: bytes) -> list[Request | Malformed]:
    """An array, or the one object that a person may type. A bad element costs only itself."""
    read, refusals = read_each(
        payload, _read_request, "requests in one message", MAX_REQUESTS_BYTES
    )
    return read + [
        Malformed(detail if reason == "oversized" else f"not JSON: {detail}")
        for reason, detail in refusals
    ]
