"""The JSON API's routes.

A handler takes what it needs from the engine, on the loop. The answer is then built and encoded
in a thread, so that results keep coming in.
"""

import asyncio
import secrets
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, TypeVar

import pydantic
from aiohttp import web

from faultd.core.engine.reading import ReadableEngine
from faultd.core.engine.snapshot import Snapshot
from faultd.service.intake.intake import Refusals
from faultd.service.oncall.desk import Desk
from faultd.service.web.answers.components import component_answer, components_answer
from faultd.service.web.answers.coverage import coverage_answer, working_probes
from faultd.service.web.answers.map import map_answer
from faultd.service.web.answers.probes import Only, idle_probe_answer, probe_answer, probes_answer
from faultd.service.web.answers.routes import routes_answer
from faultd.service.web.answers.status import (
    agents_answer,
    example_answer,
    has_never_heard,
    status_answer,
)
from faultd.service.web.demo import DemoControls
from faultd.service.web.replies import MAX_LISTED, Json, encode, json_reply
from faultd.topology.model import Topology
from faultd.transport.settings import BrokerSettings

_MAX_SEARCH_LENGTH = 2100  # two ids of the greatest length, and a few words


class _One(pydantic.BaseModel, extra="forbid"):
    id: str


class _Many(pydantic.BaseModel, extra="forbid"):
    offset: Annotated[int, pydantic.Field(ge=0)] = 0
    limit: Annotated[int, pydantic.Field(ge=0, le=MAX_LISTED)] = 100

    @property
    def page(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class _Search(_Many):
    search: Annotated[str, pydantic.Field(max_length=_MAX_SEARCH_LENGTH)] = ""


class _ProbeSearch(_Search):
    only: Only | None = None
    agent: str | None = None
    component: str | None = None


_Query = TypeVar("_Query", bound=pydantic.BaseModel)
_Found = TypeVar("_Found")


class Api:
    def __init__(
        self,
        engine: Callable[[], ReadableEngine],
        refusals: Callable[[], Refusals | None],
        broker: Callable[[], BrokerSettings],
        demo: DemoControls | None,
        desk: Desk,
    ) -> None:
        self._desk, self._broker = desk, broker
        self._engine, self._refusals, self._demo = engine, refusals, demo
        # Its own thread, and only one: many readers wait for each other, not the daemon for them.
        self._builder = ThreadPoolExecutor(1, "api")
        self._topology: Topology | None = None
        self._revision = ""
        self._kept: dict[str, tuple[Hashable, asyncio.Future[bytes]]] = {}

    def routes(self) -> list[web.RouteDef]:
        handlers = (
            *(self.status, self.agents, self.map, self.coverage),
            *(self.component, self.components, self.probe, self.probes),
        )
        named = {handler.__name__: handler for handler in handlers} | {"routes": self.routing}
        return [web.get(f"/api/v1/{name}", handler) for name, handler in named.items()]

    async def close(self, _: web.Application) -> None:
        self._builder.shutdown(wait=False, cancel_futures=True)

    async def status(self, _: web.Request) -> web.Response:
        snapshot, refusals = self._snapshot(), self._refusals()
        beside: Json = {"topology_revision": self._revision, "example": None}
        if has_never_heard(snapshot):
            beside["example"] = example_answer(snapshot.topology, self._broker())
        beside["troubles"] = self._desk.troubles()
        if self._demo is not None:
            broken = self._demo.broken().items()
            beside["demo"] = [{"component": component, "how": how} for component, how in broken]
            beside["demo_actions"] = self._demo.actions()
        records = self._desk.records
        handling = {
            fault.id: {
                "acknowledged": records.is_acknowledged(fault.id),
                "severity": records.severity(fault),
            }
            for fault in snapshot.faults
        }
        return await self._reply(lambda: status_answer(snapshot, refusals, handling) | beside)

    async def agents(self, _: web.Request) -> web.Response:
        return await self._reply(partial(agents_answer, self._snapshot()))

    async def map(self, _: web.Request) -> web.Response:
        return await self._kept_reply("map", (), partial(map_answer, self._snapshot().topology))

    async def coverage(self, _: web.Request) -> web.Response:
        snapshot = self._snapshot()
        working = await asyncio.to_thread(working_probes, snapshot)
        basis = snapshot.paths, working.tobytes()
        return await self._kept_reply(
            "coverage", basis, partial(coverage_answer, snapshot, working)
        )

    async def routing(self, _: web.Request) -> web.Response:
        return await self._reply(partial(routes_answer, self._snapshot()))

    async def component(self, request: web.Request) -> web.Response:
        snapshot = self._snapshot()
        index = _find("component", _read(request, _One).id, snapshot.topology.component_index)
        settling = (await asyncio.to_thread(self._engine().explain, index)).settling_probe
        return await self._reply(partial(component_answer, snapshot, index, settling))

    async def components(self, request: web.Request) -> web.Response:
        query = _read(request, _Search)
        return await self._reply(
            partial(components_answer, self._snapshot(), search=query.search, page=query.page)
        )

    async def probe(self, request: web.Request) -> web.Response:
        snapshot, name = self._snapshot(), _read(request, _One).id
        if name not in snapshot.topology.probe_index and (
            idle := await asyncio.to_thread(idle_probe_answer, snapshot.topology, name)
        ):
            return await self._reply(lambda: idle)
        index = _find("probe", name, snapshot.topology.probe_index)
        engine = self._engine()
        samples, paths = await asyncio.to_thread(
            lambda: (engine.recent_samples(index), engine.taken_paths(index))
        )
        return await self._reply(partial(probe_answer, snapshot, index, samples, paths))

    async def probes(self, request: web.Request) -> web.Response:
        snapshot, query, component = self._snapshot(), _read(request, _ProbeSearch), None
        if query.component is not None:
            component = _find("component", query.component, snapshot.topology.component_index)
        if query.agent is not None and all(agent.id != query.agent for agent in snapshot.agents):
            raise web.HTTPNotFound(text=f"no agent {query.agent!r}")
        return await self._reply(
            lambda: probes_answer(
                snapshot,
                only=query.only,
                agent=query.agent,
                component=component,
                search=query.search,
                page=query.page,
                calms=self._desk.surveyor.calms(snapshot.topology),
            )
        )

    def _snapshot(self) -> Snapshot:
        snapshot = self._engine().snapshot()
        if snapshot.topology is not self._topology:
            self._topology, self._revision, self._kept = snapshot.topology, secrets.token_hex(4), {}
        return snapshot

    async def _reply(self, build: Callable[[], Json]) -> web.Response:
        loop = asyncio.get_running_loop()
        return json_reply(await loop.run_in_executor(self._builder, lambda: encode(build())))

    async def _kept_reply(
        self, name: str, basis: Hashable, build: Callable[[], Json]
    ) -> web.Response:
        """Built once for a topology and a basis, beside the quick answers, which must not wait."""
        kept_basis, answer = self._kept.get(name, (None, None))
        if answer is None or (answer.done() and kept_basis != basis):
            answer = asyncio.ensure_future(asyncio.to_thread(lambda: encode(build())))
            self._kept[name] = basis, answer
        return json_reply(await asyncio.shield(answer))


def _read(request: web.Request, model: type[_Query]) -> _Query:
    try:
        return model.model_validate(dict(request.query))
    except pydantic.ValidationError as problem:
        first = problem.errors()[0]
        valid = ", ".join(model.model_fields)
        text = f"{first['loc'][0]}: {first['msg']}. The parameters are: {valid}."
        raise web.HTTPBadRequest(text=text) from problem


def _find(what: str, name: str, index: Mapping[str, _Found]) -> _Found:
    if name not in index:
        raise web.HTTPNotFound(text=f"no {what} {name!r}")
    return index[name]
