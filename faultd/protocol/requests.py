"""The daemon's requests to an agent."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import pydantic
import pydantic_core
from pydantic import ConfigDict, Field

from faultd.protocol.results import MAX_BATCH_LENGTH, describe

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
    if len(payload) > MAX_REQUESTS_BYTES:
        return [Malformed(f"more than {MAX_REQUESTS_BYTES} bytes")]
    try:
        document = pydantic_core.from_json(payload.decode("utf-8-sig"))
    except ValueError as problem:
        return [Malformed(f"not JSON: {problem}")]
    elements = document if isinstance(document, list) else [document]
    if len(elements) > MAX_BATCH_LENGTH:
        return [Malformed(f"more than {MAX_BATCH_LENGTH} requests in one message")]
    return [_read_request(element) for element in elements]
