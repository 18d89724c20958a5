"""Joins the engine to the history, planned work, notes and messages."""

import asyncio
import math
import secrets
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager

import numpy as np

from faultd.core.engine.instant import Instant
from faultd.core.engine.reading import ReadableEngine
from faultd.core.engine.sight import expected_probes, links_in_doubt, sight
from faultd.core.engine.snapshot import Snapshot
from faultd.core.incidents.record.record import Record
from faultd.core.incidents.reports.availability import Span
from faultd.core.incidents.wording import is_of_level, since_unix_s
from faultd.errors import OperationError
from faultd.protocol.shared import BlindSpell, Entry, IncidentEntry, Note, SpanEntry, Window
from faultd.service.configuration import Configuration
from faultd.service.metrics.instruments import Instruments
from faultd.service.notify.announcer import STORY_PREFIX, Announcer, Blindness, Doubts
from faultd.service.notify.messages import Message
from faultd.service.notify.notifier import Notifier
from faultd.service.notify.outbox import Outbox
from faultd.service.oncall.planned_work import PlannedWork
from faultd.service.oncall.records import Records
from faultd.service.oncall.renamed_links import RenamedLinks
from faultd.service.oncall.span_log import BLIND, WATCHING, SpanLog, Subject
from faultd.service.oncall.survey import Surveyed, Surveyor
from faultd.service.replication.ledger import Ledger, record_in
from faultd.service.replication.replica import Voice
from faultd.service.replication.shared import Shared
from faultd.service.state.file import Answer
from faultd.service.state.history import Retention
from faultd.service.state.keeper import StateKeeper
from faultd.service.state.queries import Found
from faultd.topology.model import Topology

_SURVEY_EVERY_S, _SURVEY_EVERY_S_IN_A_FAULT = 1.0, 0.5
_REST_PER_SURVEY = 20  # so that surveys of a large network take a twentieth of a core
_LONGEST_REST_S = 10.0
_EXPIRE_EVERY_S = 60.0
_RETRY_S = 600.0  # within which the same note from the same person is a retry
_DAY_S = 86_400
_MOST_ON_DISK, _MOST_IN_MEMORY = 1_000_000, 10_000


class Desk:
    def __init__(
        self,
        engine: Callable[[], ReadableEngine],
        clock: Callable[[], Instant],
        keeper: StateKeeper,
        instruments: Instruments,
        documents: Mapping[str, bytes],
        still_open: Sequence[Found],
    ) -> None:
        self.engine, self.clock, self.keeper = engine, clock, keeper
        self.voice: Callable[[], Voice] = lambda: "all"
        self.aged_unix_s: Callable[[], float] = lambda: 0.0  # by which old things are forgotten
        self.troubles: Callable[[], list[dict[str, str]]] = list  # the daemon's own
        self.between_steps: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0)
        self.shared = shared = Shared(documents.get("shared", b""))
        self._renamed = RenamedLinks(documents.get("links", b""))
        self.planned_work = PlannedWork(shared, self._renamed.present_ids)
        outbox = Outbox(shared, documents.get("outbox", b""))
        self.notifier = Notifier(outbox, instruments, self._may_send, lambda: engine().faults)
        self.ledger: Ledger = Ledger(shared, lambda incident: self.records.with_incident(incident))
        self._announcer = announcer = Announcer(shared, self.ledger, self.notifier)
        self.records = Records(
            still_open, keeper.unsaved, announcer.tell, self.ledger.is_closed, self._shared_notes
        )
        self.spans = SpanLog(keeper.unsaved, self._share_span)
        keeper.unsaved.notes |= shared.notes  # a crash can come before the history has a new one
        self._instruments, self.surveyor = instruments, Surveyor()
        self._keeping = asyncio.Lock()
        self._blindness, self._doubts = Blindness(shared), Doubts(shared)
        self._topology: Topology | None = None
        self._planned_for: tuple[Topology, str, int] | None = None
        self._expired_s = clock().steady_s
        shared.on_change = self._on_shared_change

    def configure(self, configuration: Configuration, http_url: str) -> None:
        self._settings = settings = configuration.settings
        self.notifier.configure(configuration.receivers)
        self.notifier.page_url = settings.public_url or http_url
        self._instruments.page.clear()
        self._instruments.page.labels(self.notifier.page_url).set(1)
        self._set_retention()
        self.track(self.clock())

    def documents(self) -> dict[str, bytes]:
        """What must be saved beside the history, to make a desk from again."""
        return {
            "shared": self.shared.document(),
            "outbox": self.notifier.outbox.document(),
            "links": self._renamed.document,
        }

    def track(self, now: Instant) -> None:
        """After each step, and whenever planned work or the topology may have changed."""
        engine = self.engine()
        if engine.topology is not self._topology:
            self._topology = engine.topology
            if renames := self._renamed.follow(engine.topology):
                self.records.forget_closed()
                self.spans.end_all()
                self.keeper.unsaved.renames.append(renames)
        if (basis := (engine.topology, self.shared.digest, int(now.unix_s))) != self._planned_for:
            self._planned_for = basis
            self._apply_windows(engine, now.unix_s)
            self._apply_acceptances(engine)
        self.records.track(now, engine)

    async def read(self, query: Callable[[sqlite3.Connection], Answer]) -> Answer:
        """A query of the history, with the faults as they are now."""
        self.track(self.clock())
        return await self.keeper.read(query)

    @asynccontextmanager
    async def keeping(self) -> AsyncIterator[None]:
        """What the block writes takes effect once it is saved. Raises OperationError if it is not.

        The block must not await.
        """
        async with self._keeping:
            with self.shared.drafting() as entries:
                yield
            self.shared.being_saved = entries
            try:
                problem = await self.keeper.save_now()
            finally:
                self.shared.being_saved = ()
            if problem:
                raise OperationError(f"faultd cannot save this, so nothing has changed: {problem}")
            for entry in entries:
                self.shared.write(entry)
        self.track(self.clock())

    def keeps_windows(self, step_s: float) -> bool:
        """Whether every window in force would still be after such a step of the clock."""
        unix_s, active = self.clock().unix_s, self.planned_work.active
        return all(window in active(unix_s + step_s) for window in active(unix_s))

    def write_note(
        self,
        incident: str,
        by: str,
        text: str,
        *,
        acknowledge: bool = False,
        accepts_level: bool = False,
    ) -> None:
        """One that is sent again, because its answer was lost, is kept once."""
        unix_s = self.clock().unix_s
        recent = [n for n in self._shared_notes(incident) if abs(unix_s - n.time) < _RETRY_S]
        for earlier in reversed(recent):
            if (earlier.by, earlier.text, earlier.acknowledge) == (by, text, acknowledge):
                return
            if earlier.by == by or (acknowledge and earlier.acknowledge):
                break
        note = Note(
            id=secrets.token_hex(6),
            incident=incident,
            time=unix_s,
            by=by,
            text=text,
            acknowledge=acknowledge,
            accepts_level=accepts_level,
        )
        self.shared.write(note)

    async def run(self) -> None:
        while True:
            began_s = time.monotonic()
            cost_s = await self.survey()
            usual_s = _SURVEY_EVERY_S_IN_A_FAULT if self.engine().faults else _SURVEY_EVERY_S
            rest_s = max(usual_s, min(_REST_PER_SURVEY * cost_s, _LONGEST_REST_S))
            known = self._open_ids()
            while time.monotonic() < began_s + rest_s and self._open_ids() <= known:
                await asyncio.sleep(_SURVEY_EVERY_S_IN_A_FAULT / 2)
                self.records.tell(self.clock())

    async def survey(self) -> float:
        """Brings impact, charts, spans and blindness up to date. Returns the CPU time it took."""
        self.track(self.clock())
        began_s = time.thread_time()
        snapshot, due = self.engine().snapshot(), self.records.due()
        cost_s = time.thread_time() - began_s
        findings, holding, blindness, look_s = await asyncio.to_thread(self._look, snapshot, due)
        if due:
            await self.between_steps()  # their charts are drawn from the engine itself
        now, began_s = self.clock(), time.thread_time()
        for record, finding in zip(due, findings, strict=True):
            self.records.take(now, self.engine(), record.incident.id, finding)
        self.records.tell(now)
        if snapshot.topology is self._topology:
            self.spans.observe(now.unix_s, holding)
        self._blindness.observe(
            now, blindness, self._settings.blind_after_s, self.voice() != "none"
        )
        may_judge = blindness is None and self.voice() == "all"
        self._doubts.observe(now, links_in_doubt(snapshot) if may_judge else None)
        self.notifier.tidy(self.aged_unix_s())
        self._show_acknowledged()
        if now.steady_s - self._expired_s >= _EXPIRE_EVERY_S:
            self._expired_s = now.steady_s
            self._set_retention()
            self.shared.expire(self.aged_unix_s())
        return cost_s + look_s + time.thread_time() - began_s

    def _open_ids(self) -> set[str]:
        return {fault.id for fault in self.engine().faults}

    def _look(
        self, snapshot: Snapshot, due: Sequence[Record]
    ) -> tuple[list[Surveyed], set[Subject], str | None, float]:
        began_s = time.thread_time()
        findings = self.surveyor.survey(snapshot, due)
        holding, blindness = self._watchfulness(snapshot)
        return findings, holding, blindness, time.thread_time() - began_s

    def _watchfulness(self, snapshot: Snapshot) -> tuple[set[Subject], str | None]:
        """The spans that hold now, and why it is blind, if it is."""
        components = snapshot.topology.components
        planned = np.flatnonzero(snapshot.planned_work)
        holding: set[Subject] = {("planned", components[each].id) for each in planned}
        if not snapshot.connected:
            return holding, f"faultd on {self._settings.replica_name} has lost the broker"
        if (seen := sight(snapshot)).is_blind:
            return holding | {WATCHING, BLIND}, seen.words()
        crossed = snapshot.paths.crossed_by(expected_probes(snapshot))
        unseen = (*seen.unseen, *np.flatnonzero(~crossed))
        holding |= {("unseen", components[each].id) for each in unseen}
        return holding | {WATCHING}, None

    def _apply_windows(self, engine: ReadableEngine, unix_s: float) -> None:
        active, known = self.planned_work.active(unix_s), engine.topology.component_index
        names = (name for window in active for name in self.planned_work.components(window))
        in_work = frozenset(name for name in names if name in known)
        engine.set_planned_work(in_work)
        self._instruments.windows.set(len(active))

    def _apply_acceptances(self, engine: ReadableEngine) -> None:
        """Until the fault closes, since the replica that leads may change or restart meanwhile."""
        since_s = {fault.id: since_unix_s(fault) for fault in engine.faults if is_of_level(fault)}
        for note in self.shared.notes.values() if since_s else ():
            if note.accepts_level and note.time >= since_s.get(note.incident, math.inf):
                engine.accept_level(note.incident)

    def _on_shared_change(self, entry: Entry) -> None:
        if isinstance(entry, Note):
            self.records.add_note(entry)
            self._show_acknowledged()
        elif isinstance(entry, Window) and entry.start < entry.entered:
            for span in self.planned_work.backdated_spans(entry, self.engine().topology):
                self.keeper.unsaved.add_span(span)
        elif isinstance(entry, BlindSpell):
            self._announcer.tell_of_sight(entry, self.clock().unix_s)
        elif isinstance(entry, IncidentEntry):
            if (record := record_in(entry)) and record.incident.closed_unix_s is not None:
                self.records.conclude(self.clock(), record)
        elif isinstance(entry, SpanEntry):
            self.keeper.unsaved.add_span(Span(entry.kind, entry.component, entry.start, entry.end))
        self.keeper.save_soon()

    def _share_span(self, span: Span, is_over: bool) -> None:
        if self.voice() == "all":
            self.ledger.enter_span(span, is_over)

    def _shared_notes(self, incident: str) -> list[Note]:
        own = (note for note in self.shared.notes.values() if note.incident == incident)
        return sorted(own, key=lambda note: note.time)

    def _may_send(self, message: Message) -> bool:
        voice = self.voice()
        return voice == "all" or (voice == "own" and message.story.startswith(STORY_PREFIX))

    def _show_acknowledged(self) -> None:
        self._instruments.acknowledged.clear()
        for fault in self.engine().faults:
            is_taken = self.records.is_acknowledged(fault.id)
            self._instruments.acknowledged.labels(fault.component).set(is_taken)

    def _set_retention(self) -> None:
        most = self._settings.incidents_kept
        if most is None:
            most = _MOST_ON_DISK if self.keeper.is_on_disk else _MOST_IN_MEMORY
        first_day = max(self.aged_unix_s() // _DAY_S - self._settings.history_days, 0)
        self.keeper.unsaved.retention = Retention(first_day * _DAY_S, most)
