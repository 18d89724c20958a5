"""Serves the web application, behind TLS and a password where the settings ask for them."""

import base64
import hmac
import ipaddress
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from faultd.errors import OperationError
from faultd.service.configuration import Configuration
from faultd.service.settings import Address

_OPEN_PATHS = ("/-/healthy", "/-/ready")  # for supervisors; they tell nothing of the network

log = structlog.get_logger()


def _password_check(configuration: Callable[[], Configuration]) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        present = configuration()
        if present.http_password is not None and request.path not in _OPEN_PATHS:
            pair = f"{present.settings.http_username}:{present.http_password}"
            scheme, _, token = request.headers.get("Authorization", "").partition(" ")
            offered = token.strip().encode(errors="replace")
            is_right = hmac.compare_digest(offered, base64.b64encode(pair.encode()))
            if scheme.lower() != "basic" or not is_right:
                challenge = {"WWW-Authenticate": 'Basic realm="faultd", charset="UTF-8"'}
                return web.Response(status=401, text="A password is needed.\n", headers=challenge)
        return await handler(request)

    return check


def waiting_for(condition: Callable[[], Awaitable[None]]) -> Middleware:
    @web.middleware
    async def wait(request: web.Request, handler: Handler) -> web.StreamResponse:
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


@asynccontextmanager
async def serving(
    app: web.Application, configuration: Callable[[], Configuration]
) -> AsyncIterator[str]:
    """Yields the URL."""
    app.middlewares.insert(0, _password_check(configuration))
    wanted, tls = configuration().settings.http_address, _renewable_tls(configuration)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, wanted.host, wanted.port, ssl_context=tls).start()
        except OSError as problem:
            raise OperationError(
                f"cannot listen on {wanted}: {problem.strerror}; choose another with --listen"
            ) from problem
        bound = Address(*runner.addresses[0][:2])
        if not ipaddress.ip_address(bound.host).is_loopback and not configuration().http_password:
            log.warning("HTTP is open to the network; set http_password_file", listen=str(bound))
        yield f"{'https' if tls else 'http'}://{Address(wanted.host, bound.port)}"
    finally:
        await runner.cleanup()
