"""The daemon's requests to an agent."""

from dataclasses import dataclass
from typing import Annotated, Any

import pydantic
from pydantic import Field


@dataclass(slots=True)
class Request:
    request: str
    probe: str
    count: Annotated[int, Field(ge=1)]
    kind: str | None = None
    target: str | None = None
    params: dict[str, Any] | None = None


REQUESTS = pydantic.TypeAdapter(list[Request])


def write_requests(requests: list[Request]) -> bytes:
    return REQUESTS.dump_json(requests, exclude_none=True)
