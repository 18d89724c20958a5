"""The route that breaks things. It exists only in the demo, whose network is simulated."""

from collections.abc import Callable, Mapping
from typing import Protocol

import pydantic
from aiohttp import web

from faultd.errors import InputError
from faultd.service.web.replies import encode, json_reply
from faultd.topology.model import Topology


class DemoControls(Protocol):
    def actions(self) -> Mapping[str, list[str]]:
        """The ways to break a `link`, and any `other` component."""

    def broken(self) -> Mapping[str, str]:
        """Each broken component's id, and how it is broken."""

    def break_component(self, component: str, how: str) -> None: ...

    def repair(self, component: str) -> None: ...


class _Click(pydantic.BaseModel):
    component: str
    action: str


def demo_route(controls: DemoControls, topology: Callable[[], Topology]) -> web.RouteDef:
    async def act(request: web.Request) -> web.Response:
        # Another site can send JSON only after a preflight request, which nothing here grants.
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="send application/json")
        if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            raise web.HTTPForbidden(text="only the demo's own page may do this")
        try:
            click = _Click.model_validate_json(await request.read())
        except pydantic.ValidationError as problem:
            text = "give a component, and an action such as cut or repair"
            raise web.HTTPBadRequest(text=text) from problem
        if click.component not in topology().component_index:
            raise web.HTTPNotFound(text=f"no component {click.component!r}")
        try:
            if click.action == "repair":
                controls.repair(click.component)
            else:
                controls.break_component(click.component, click.action)
        except InputError as problem:
            raise web.HTTPBadRequest(text=str(problem)) from problem
        return json_reply(encode({"broken": dict(controls.broken())}))

    return web.post("/demo", act)
