"""Asks Prometheus's HTTP API. No message here repeats the URL, which may hold a secret."""

import asyncio
import base64
import contextlib
import json
import os
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Literal

import aiohttp
from yarl import URL

from faultd.inputs.interfaces.queries import Queries

MAX_ANSWER_BYTES = 64 * 2**20  # about 300,000 ports
_LONGEST_QUOTED = 200
_PAGES = ("/api/v1/query", "/api/v1", "/graph", "/query", "/targets")  # as copied from a browser


class PollError(Exception):
    def __init__(self, state: Literal["down", "slow"], problem: str) -> None:
        super().__init__(problem)
        self.state = state


def checked_url(text: str) -> str:
    url = text.strip() if "://" in text else f"http://{text.strip()}"
    with contextlib.suppress(ValueError):
        parts = URL(url)
        is_plain = url.isprintable() and " " not in url and "@" not in parts.path + parts.fragment
        if parts.scheme in ("http", "https") and parts.host and parts.port and is_plain:
            return url
    raise ValueError("must be such as http://prometheus.example.net:9090")


@dataclass(frozen=True)
class Prometheus:
    url: str = field(repr=False)
    secret: str | None = field(default=None, repr=False)  # the URL's user's password, or a token
    queries: Queries = field(default_factory=Queries)

    @property
    def place(self) -> str:
        """Safe to show."""
        return str(URL(self.url).origin())

    async def ask(self, timeout_s: float) -> dict[str, bytes]:
        """The answer to each query. Raises PollError."""
        try:
            async with asyncio.timeout(timeout_s), aiohttp.ClientSession() as session:
                return {name: await self._ask(session, name, text) for name, text in self.queries}
        except TimeoutError:
            raise PollError("slow", f"it did not answer in {timeout_s:g} s") from None
        except aiohttp.ClientSSLError:
            raise PollError("down", "TLS failed; SSL_CERT_FILE can name its CA") from None
        except aiohttp.ClientConnectorError as problem:
            errno = problem.os_error.errno or 0
            why = os.strerror(errno) if errno > 0 else "its name does not resolve"
            raise PollError("down", f"it cannot be reached: {why}") from None
        except (aiohttp.ClientError, OSError, ValueError):
            raise PollError("down", "the connection broke, or it does not speak HTTP") from None

    async def _ask(self, session: aiohttp.ClientSession, name: str, query: str) -> bytes:
        given = URL(self.url)
        path = given.path.rstrip("/")
        path = next((path.removesuffix(page) for page in _PAGES if path.endswith(page)), path)
        url = given.origin().with_path(f"{path}/api/v1/query").with_query(given.query)
        # A redirect could lead the credentials, or the question, to another host.
        async with session.get(
            url.update_query(query=query), headers=self._headers(given), allow_redirects=False
        ) as reply:
            body = bytearray()
            async for chunk in reply.content.iter_any():
                body += chunk
                if len(body) > MAX_ANSWER_BYTES:
                    limit = f"{MAX_ANSWER_BYTES // 2**20} MiB"
                    raise PollError("down", f"its answer to the `{name}` query is over {limit}")
        if reply.status != HTTPStatus.OK:
            raise _refusal(name, reply.status, bytes(body))
        return bytes(body)

    def _headers(self, url: URL) -> dict[str, str]:
        if url.user:
            pair = f"{url.user}:{self.secret or url.password or ''}"
            return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
        return {"Authorization": f"Bearer {self.secret}"} if self.secret else {}


def _refusal(query: str, status: int, body: bytes) -> PollError:
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return PollError("down", f"it refused the credentials (HTTP {status})")
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        said = json.loads(body)
        if said["errorType"] == "timeout":
            return PollError("slow", f"it gave up on the `{query}` query")
        if said["errorType"] in ("bad_data", "execution"):
            why = str(said["error"])[:_LONGEST_QUOTED]
            return PollError("down", f"it refused the `{query}` query: {why}")
    advice = (
        "; check the URL's scheme and path" if status < HTTPStatus.INTERNAL_SERVER_ERROR else ""
    )
    return PollError("down", f"it answered HTTP {status}{advice}")
