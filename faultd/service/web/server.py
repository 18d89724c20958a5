"""Serves the web application, behind TLS and a password where the settings ask for them."""

import asyncio
import base64
import hmac
import ipaddress
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import structlog
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from faultd.errors import OperationError
from faultd.service.configuration import Configuration
from faultd.service.settings import Address
from faultd.service.web.connections import Connections
from faultd.service.web.oncall.access import bears
from faultd.service.web.oncall.routes import GUARDED_BY_TOKEN
from faultd.transport.logs import LogLimiter

_OPEN_PATHS = ("/-/healthy", "/-/ready")  # for supervisors; they tell nothing of the network
_BACKLOG = 2048

log = structlog.get_logger()


def _password_check(configuration: Callable[[], Configuration]) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        present = configuration()
        is_open = request.path in _OPEN_PATHS or (request.method, request.path) in GUARDED_BY_TOKEN
        if present.http_password and not is_open and not bears(request, present.operator_token):
            pair = f"{present.settings.http_username}:{present.http_password}"
            scheme, _, token = request.headers.get("Authorization", "").partition(" ")
            offered = token.strip().encode(errors="replace")
            is_right = hmac.compare_digest(offered, base64.b64encode(pair.encode()))
            if scheme.lower() != "basic" or not is_right:
                if scheme.lower() == "bearer":  # a challenge would have a browser ask for more
                    return web.json_response({"error": "the operator's token is wrong"}, status=403)
                challenge = {"WWW-Authenticate": 'Basic realm="faultd", charset="UTF-8"'}
                return web.Response(status=401, text="A password is needed.\n", headers=challenge)
        return await handler(request)

    return check


def waiting_for(condition: Callable[[], Awaitable[None]]) -> Middleware:
    """Scrapes and health checks never wait."""

    @web.middleware
    async def wait(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not request.path.startswith(("/metrics", "/-/")):
            await condition()
        return await handler(request)

    return wait


def _renewable_tls(configuration: Callable[[], Configuration]) -> ssl.SSLContext | None:
    """Each handshake takes the certificate of the latest reload."""

    def use_latest(connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        connection.context = configuration().http_tls or connection.context

    if context := configuration().http_tls:
        context.sni_callback = use_latest
    return context


class _ClientsMistakes(logging.Filter):
    """aiohttp logs a traceback for each, with the bytes that it could not read."""

    def __init__(self) -> None:
        self._limiter = LogLimiter(300)

    def filter(self, record: logging.LogRecord) -> bool:
        problem = record.exc_info[1] if record.exc_info else None
        is_mistake = isinstance(problem, HttpProcessingError | ConnectionError)
        if is_mistake:
            self._limiter.warning("refused an HTTP request", reason=type(problem).__name__)
        return not is_mistake


async def _listen(wanted: Address) -> list[socket.socket]:
    """On each address that its host has."""
    try:
        loop = asyncio.get_running_loop()
        binder = await loop.create_server(asyncio.Protocol, *wanted, start_serving=False)
        listeners = [bound.dup() for bound in binder.sockets]
        binder.close()
        for listener in listeners:
            listener.listen(_BACKLOG)
    except OSError as problem:
        raise OperationError(
            f"cannot listen on {wanted}: {problem.strerror}; choose another with --listen"
        ) from problem
    return listeners


@asynccontextmanager
async def serving(
    app: web.Application, configuration: Callable[[], Configuration], connections: Connections
) -> AsyncIterator[str]:
    """Yields the URL."""
    app.middlewares[:0] = [connections.middleware(), _password_check(configuration)]
    wanted, tls = configuration().settings.http_address, _renewable_tls(configuration)
    logging.getLogger("aiohttp.server").filters = [_ClientsMistakes()]
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    async with AsyncExitStack() as stack:
        stack.push_async_callback(runner.cleanup)
        listeners = [stack.enter_context(listener) for listener in await _listen(wanted)]
        assert runner.server is not None
        jobs = [connections.accept(listener, runner.server, tls) for listener in listeners]
        tasks = [asyncio.create_task(job) for job in (*jobs, connections.time_out())]
        bound = Address(*listeners[0].getsockname()[:2])
        if not ipaddress.ip_address(bound.host).is_loopback and not configuration().http_password:
            log.warning("HTTP is open to the network; set http_password_file", listen=str(bound))
        try:
            yield f"{'https' if tls else 'http'}://{Address(wanted.host, bound.port)}"
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
