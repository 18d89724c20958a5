"""Assembles the routes."""

import asyncio
from collections.abc import Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from faultd.core.engine.reading import ReadableEngine
from faultd.core.engine.snapshot import Snapshot
from faultd.service.intake.intake import Refusals
from faultd.service.metrics.series import render_metrics
from faultd.service.oncall.desk import Desk
from faultd.service.web.api import Api
from faultd.service.web.demo import DemoControls, demo_route
from faultd.service.web.files import page_routes
from faultd.service.web.oncall.access import Access
from faultd.service.web.oncall.routes import OnCallRoutes
from faultd.service.web.replies import add_headers, errors_as_json
from faultd.transport.settings import BrokerSettings


def make_app(
    engine: Callable[[], ReadableEngine],
    registry: CollectorRegistry,
    desk: Desk,
    *,
    healthy: Callable[[], bool],
    ready: Callable[[], bool],
    max_probe_series: Callable[[], int],
    refusals: Callable[[], Refusals | None],
    broker: Callable[[], BrokerSettings],
    operator_token: Callable[[], str | None],
    demo: DemoControls | None = None,
    scraped: Callable[[], Snapshot] | None = None,
) -> web.Application:
    """The arguments are callables because a reload replaces what they return."""

    async def metrics(_: web.Request) -> web.Response:
        own = generate_latest(registry)
        snapshot = scraped() if scraped else engine().snapshot()
        found = await asyncio.to_thread(render_metrics, snapshot, max_probe_series())
        return web.Response(body=found + own, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application(middlewares=[errors_as_json])
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [web.get("/metrics", metrics), _check("healthy", healthy), _check("ready", ready)]
    )
    api = Api(engine, refusals, broker, demo, desk)
    on_call = OnCallRoutes(desk, Access(operator_token, is_demo=demo is not None))
    app.add_routes([*api.routes(), *on_call.routes(), *page_routes()])
    app.on_cleanup.append(api.close)
    if demo is not None:
        app.add_routes([demo_route(demo, lambda: engine().snapshot().topology)])
    return app


def _check(quality: str, holds: Callable[[], bool]) -> web.RouteDef:
    async def answer(_: web.Request) -> web.Response:
        if holds():
            return web.Response(text=f"faultd is {quality}.\n")
        return web.Response(text=f"faultd is not {quality}.\n", status=503)

    return web.get(f"/-/{quality}", answer)
