"""One HTTP or HTTPS GET on a new connection. Each redirect passes the allow list again."""

import asyncio
import time
from base64 import b64encode
from typing import Annotated, NamedTuple

import aiohttp
from pydantic import BeforeValidator, Field
from yarl import URL

from faultd.agent.job import Job, Params, Timeout
from faultd.agent.outcomes import AgentError, CheckFailedError
from faultd.agent.probers.tcp import NETWORK_ERRNOS, in_words
from faultd.protocol.results import Result
from faultd.protocol.targets import Target, read_host

PACKETS_PER_FETCH = 10  # about what a short exchange costs
_MAX_REDIRECTS = 5
_MAX_BODY_BYTES = 2**20  # the rest is not read
_REDIRECTS = (301, 302, 303, 307, 308)


class HttpParams(Params):
    timeout_s: Timeout = 5.0
    status: Annotated[
        tuple[Annotated[int, Field(ge=100, le=599)], ...],
        BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
    ] = ()
    body_contains: Annotated[str, Field(max_length=1000)] = ""


class _Page(NamedTuple):
    status: int
    location: str | None
    has_text: bool
    time_s: float


def _target_of(url: URL) -> Target:
    if url.scheme not in ("http", "https"):
        raise ValueError(f"{url.scheme!r} is not http or https")
    return Target(read_host(url.raw_host or ""), url.port)


async def _contains(body: aiohttp.StreamReader, text: bytes) -> bool:
    found, tail, left_bytes = not text, b"", _MAX_BODY_BYTES
    while left_bytes > 0 and (chunk := await body.read(min(left_bytes, 2**16))):
        left_bytes -= len(chunk)
        if not found:
            found, tail = text in tail + chunk, (tail + chunk)[-len(text) :]
    return found


async def _fetch(job: Job, url: URL, params: HttpParams, timeout_s: float) -> _Page:
    target = _target_of(url)
    address = await job.clear(target, params, PACKETS_PER_FETCH)
    headers = {
        "Host": url.host_port_subcomponent or "",
        "User-Agent": "faultd-agent",
        "Accept-Encoding": "identity",
    }
    if url.user or url.password:
        credentials = f"{url.user or ''}:{url.password or ''}".encode()
        headers["Authorization"] = f"Basic {b64encode(credentials).decode()}"
    start_s = time.perf_counter()
    # The connection goes to the address that was checked, so no second look-up can change it.
    async with (
        asyncio.timeout(timeout_s),
        aiohttp.ClientSession(auto_decompress=False) as session,
        session.get(
            url.with_user(None).with_host(str(address)),
            headers=headers,
            allow_redirects=False,
            ssl=job.resources.configuration.tls,
            server_hostname=str(target.host) if url.scheme == "https" else None,
        ) as response,
    ):
        has_text = await _contains(response.content, params.body_contains.encode())
    location = response.headers.get("Location") if response.status in _REDIRECTS else None
    return _Page(response.status, location, has_text, time.perf_counter() - start_s)


async def _follow(job: Job, url: URL, params: HttpParams) -> _Page:
    """The last page, with the time of them all."""
    time_s = 0.0
    for _ in range(_MAX_REDIRECTS + 1):
        page = await _fetch(job, url, params, params.timeout_s - time_s)
        time_s += page.time_s
        if page.location is None or page.status in params.status:
            return page._replace(time_s=time_s)
        try:
            url = url.join(URL(page.location))
            _target_of(url)
        except ValueError as problem:
            raise CheckFailedError(f"a bad redirect: {problem}") from None
    raise CheckFailedError(f"more than {_MAX_REDIRECTS} redirects")


def _why(problem: aiohttp.ClientError) -> Exception:
    """The library's own messages hold the URL, and with it any password."""
    if isinstance(problem, aiohttp.ClientConnectorCertificateError):
        return CheckFailedError(f"TLS: {problem.certificate_error}")
    if isinstance(problem, aiohttp.ClientSSLError):
        return CheckFailedError(f"TLS: {problem.strerror}")
    if isinstance(problem, aiohttp.ClientConnectorError):
        if problem.errno is None:
            return CheckFailedError("the connection was closed")
        is_own = problem.errno not in NETWORK_ERRNOS
        return problem.os_error if is_own else CheckFailedError(in_words(problem.errno))
    return CheckFailedError(f"no valid HTTP answer ({type(problem).__name__})")


async def probe(job: Job) -> Result:
    params, _ = job.params(HttpParams), job.target()
    text = (job.request.target or "").strip()
    try:
        url = URL(text if "://" in text else f"{job.request.kind}://{text}")
        _target_of(url)
    except ValueError as problem:
        raise AgentError(f"target: {problem}") from None
    try:
        page = await _follow(job, url, params)
    except TimeoutError:
        raise CheckFailedError(f"no answer in {params.timeout_s:g} s") from None
    except aiohttp.ClientError as problem:
        raise _why(problem) from None
    if (page.status not in params.status) if params.status else page.status >= 400:
        raise CheckFailedError(f"HTTP status {page.status}")
    if not page.has_text:
        raise CheckFailedError(f"the body lacks {params.body_contains!r}")
    return Result(job.request.probe, ok=True, rtt_ms=round(page.time_s * 1000, 3))
