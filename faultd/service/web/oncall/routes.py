"""The handlers. The history is read, and its answers are built, off the loop."""

import asyncio
import sqlite3
from collections.abc import Callable, Mapping
from typing import Literal, TypeVar

import pydantic
from aiohttp import web
from pydantic import Field

from faultd.core.incidents.reports.availability import PeriodReport
from faultd.core.incidents.reports.markdown import moment
from faultd.core.incidents.reports.period import period_csv, period_markdown
from faultd.core.incidents.reports.postmortem import postmortem
from faultd.core.incidents.wording import clause, is_of_level
from faultd.errors import InputError
from faultd.protocol.results import UnixSeconds, describe
from faultd.protocol.shared import MAX_TEXT_LENGTH, Name, Text
from faultd.service.oncall.desk import Desk
from faultd.service.oncall.planned_work import Booking, Plan
from faultd.service.state import queries
from faultd.service.web.oncall import answers
from faultd.service.web.oncall.access import Access
from faultd.service.web.replies import Json, encode, json_reply

# Their own check of the token guards these, and answers 403 where a password's would be 401.
GUARDED_BY_TOKEN = {
    ("POST", "/api/v1/maintenance"),
    ("DELETE", "/api/v1/maintenance"),
    ("POST", "/api/v1/incident/notes"),
    ("POST", "/api/v1/incident/accept"),
}
MOST_NOTES = 500  # on one incident
_USUAL_PERIOD_S = 30 * 86_400

Model = TypeVar("Model", bound=pydantic.BaseModel)


class _One(pydantic.BaseModel, extra="forbid"):
    id: str


class _Ending(_One):
    withdraw: bool = False


class _Windows(pydantic.BaseModel, extra="forbid"):
    past: bool = False


class _Period(pydantic.BaseModel, extra="forbid", allow_inf_nan=False):
    start: UnixSeconds | None = Field(None, alias="from")
    end: UnixSeconds | None = Field(None, alias="to")
    format: Literal["json", "csv", "markdown"] = "json"
    search: str = Field("", max_length=2000)


class _Remark(pydantic.BaseModel, extra="forbid"):
    by: Name | None = None
    text: Text | None = None


class _NewNote(_Remark):
    acknowledge: bool = False


class OnCallRoutes:
    def __init__(self, desk: Desk, access: Access) -> None:
        self._desk, self._access = desk, access

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/v1/operator", self.operator),
            web.get("/api/v1/maintenance", self.windows),
            web.post("/api/v1/maintenance", self.plan),
            web.delete("/api/v1/maintenance", self.end_window),
            web.get("/api/v1/incidents", self.incidents),
            web.get("/api/v1/incident", self.incident),
            web.post("/api/v1/incident/notes", self.add_note),
            web.post("/api/v1/incident/accept", self.accept_level),
            web.get("/api/v1/incident/report", self.incident_report),
            web.get("/api/v1/report", self.period_report),
        ]

    async def operator(self, request: web.Request) -> web.Response:
        access = self._access
        return json_reply(encode({"changes": access.changes, "allowed": access.allows(request)}))

    async def windows(self, request: web.Request) -> web.Response:
        listed = self._desk.planned_work.windows(self._now_s, past=_query(request, _Windows).past)
        return json_reply(encode({"windows": [self._window(window) for window in listed]}))

    async def plan(self, request: web.Request) -> web.Response:
        self._access.require(request)
        desk, plan = self._desk, await _body(request, Plan)
        try:
            async with desk.keeping():
                window = desk.planned_work.plan(plan, desk.engine().topology, self._now_s)
        except InputError as problem:
            raise web.HTTPBadRequest(text=str(problem)) from problem
        return json_reply(encode(self._window(window)), 201)

    async def end_window(self, request: web.Request) -> web.Response:
        self._access.require(request)
        query = _query(request, _Ending)
        async with self._desk.keeping():
            window = self._desk.planned_work.end(query.id, self._now_s, withdraw=query.withdraw)
        if window is None:
            raise web.HTTPNotFound(text=f"no window {query.id!r}")
        return json_reply(encode(self._window(window)))

    async def incidents(self, request: web.Request) -> web.Response:
        selection, now_s = _query(request, queries.Selection), self._now_s

        def answer(database: sqlite3.Connection) -> bytes:
            total, page = queries.select(database, selection, now_s)
            listed = [answers.record_in_brief(found, now_s) for found in page]
            begins = queries.history_begins(database, now_s)
            return encode({"total": total, "incidents": listed, "history_begins": begins})

        return json_reply(await self._desk.read(answer))

    async def incident(self, request: web.Request) -> web.Response:
        return json_reply(encode(answers.record_answer(await self._find(request), self._now_s)))

    async def add_note(self, request: web.Request) -> web.Response:
        self._access.require(request)
        note = await _body(request, _NewNote)
        found, text = await self._find(request), (note.text or "").strip()
        if not (text or note.acknowledge):
            raise web.HTTPBadRequest(text='give a text, or "acknowledge": true')
        if len(found.notes) >= MOST_NOTES:
            raise web.HTTPBadRequest(text=f"the incident has {MOST_NOTES} notes, which is the most")
        async with self._desk.keeping():
            self._desk.write_note(
                found.record.incident.id, note.by or "", text, acknowledge=note.acknowledge
            )
        answer = answers.record_answer(await self._find(request), self._now_s)
        return json_reply(encode(answer), 201)

    async def accept_level(self, request: web.Request) -> web.Response:
        """It goes to the leading replica as a note does, so the incident closes a moment later."""
        self._access.require(request)
        remark, found = await _body(request, _Remark), await self._find(request)
        incident = found.record.incident
        if incident.close_reason != "level_change":  # or else this is a retry
            if incident.closed_unix_s is not None:
                raise web.HTTPBadRequest(text="the incident has closed already")
            if not is_of_level(incident):
                only = "only a change of delay or of a metric can be accepted as normal"
                raise web.HTTPBadRequest(text=f"{only}, and {clause(incident)}")
            text = f"Accepted the new level as normal. {remark.text or ''}".strip()[
                :MAX_TEXT_LENGTH
            ]
            async with self._desk.keeping():
                self._desk.write_note(incident.id, remark.by or "", text, accepts_level=True)
        return json_reply(
            encode(answers.record_answer(await self._find(request), self._now_s)), 202
        )

    async def incident_report(self, request: web.Request) -> web.Response:
        text = postmortem(*await self._find(request), self._now_s)
        return web.Response(text=text, content_type="text/markdown")

    async def period_report(self, request: web.Request) -> web.Response:
        query, desk = _query(request, _Period), self._desk
        end = self._now_s if query.end is None else query.end
        start = end - _USUAL_PERIOD_S if query.start is None else query.start
        if end <= start:
            raise web.HTTPBadRequest(text=f"to: {moment(end)} must be after from, {moment(start)}")
        topology, known_until_s = desk.engine().topology, desk.spans.write_all()

        def report(database: sqlite3.Connection) -> PeriodReport:
            kinds = {component.id: component.kind for component in topology.components}
            whole = queries.period_report(database, (start, end), kinds, known_until_s)
            return answers.narrowed(whole, topology, query.search) if query.search else whole

        content_type, write = _FORMATS[query.format]
        body = await asyncio.to_thread(write, await desk.read(report))
        return web.Response(body=body, content_type=content_type, charset="utf-8")

    @property
    def _now_s(self) -> float:
        return self._desk.clock().unix_s

    async def _find(self, request: web.Request) -> queries.Found:
        name = _query(request, _One).id
        if (found := await self._desk.read(lambda database: queries.find(database, name))) is None:
            raise web.HTTPNotFound(text=f"no incident {name!r}")
        return found

    def _window(self, booking: Booking) -> Json:
        components = self._desk.planned_work.components(booking.window)
        return answers.window_answer(booking, components, self._now_s)


_FORMATS: Mapping[str, tuple[str, Callable[[PeriodReport], bytes]]] = {
    "json": ("application/json", lambda report: encode(answers.period_answer(report))),
    "csv": ("text/csv", lambda report: period_csv(report).encode()),
    "markdown": ("text/markdown", lambda report: period_markdown(report).encode()),
}


def _query(request: web.Request, model: type[Model]) -> Model:
    try:
        return model.model_validate(dict(request.query))
    except pydantic.ValidationError as problem:
        raise _refusal(problem, model, "parameters") from problem


async def _body(request: web.Request, model: type[Model]) -> Model:
    try:
        return model.model_validate_json(await request.read())
    except web.HTTPRequestEntityTooLarge as problem:
        raise web.HTTPBadRequest(text="the body is too long: a note has a limit") from problem
    except pydantic.ValidationError as problem:
        raise _refusal(problem, model, "keys") from problem


def _refusal(problem: pydantic.ValidationError, model: type[Model], noun: str) -> web.HTTPException:
    valid = ", ".join(field.alias or name for name, field in model.model_fields.items())
    is_of_a_key = problem.errors()[0]["type"] in ("extra_forbidden", "missing", "model_type")
    hint = f". The {noun} are: {valid}." if is_of_a_key else ""
    return web.HTTPBadRequest(text=f"{describe(problem)[:300]}{hint}")
