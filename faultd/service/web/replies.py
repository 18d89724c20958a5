"""How every answer leaves: as JSON if it is an error, and with headers that confine a browser."""

import json
import math
from collections.abc import Mapping
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from faultd.arrays import Indices
from faultd.errors import OperationError

Json = dict[str, Any]
MAX_LISTED = 1000  # probes or components in one list, so that no answer grows with the network

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # a page from before an upgrade would misread the new API
}


def listed(indices: Indices) -> list[int]:
    first: list[int] = indices[:MAX_LISTED].tolist()
    return first


def finite(value: float) -> float | None:
    """JSON has no NaN."""
    return round(float(value), 5) if math.isfinite(value) else None


def encode(answer: Mapping[str, Any]) -> bytes:
    return json.dumps(answer, separators=(",", ":"), allow_nan=False).encode()


def json_reply(body: bytes, status: int = 200) -> web.Response:
    return web.Response(body=body, status=status, content_type="application/json")


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPClientError as refusal:
        reply = json_reply(encode({"error": refusal.text}), refusal.status)
        for header in ("Allow", "WWW-Authenticate"):
            if header in refusal.headers:
                reply.headers[header] = refusal.headers[header]
        return reply
    except OperationError as problem:
        return json_reply(encode({"error": str(problem)}), web.HTTPInsufficientStorage.status_code)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
