"""Assembles the service, reloads it, and takes it down in order."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import structlog

from faultd.core.engine.engine import Engine
from faultd.core.engine.saved import SavedState
from faultd.core.incidents.wording import duration
from faultd.errors import InputError
from faultd.protocol.devices import PortState
from faultd.service.clock import FOLLOW_AFTER_S, Clock
from faultd.service.configuration import (
    Configuration,
    load_configuration,
    refuse_changes_that_need_restart,
)
from faultd.service.loop import Loop
from faultd.service.metrics.instruments import Instruments
from faultd.service.oncall.desk import Desk
from faultd.service.port_poller import PortPoller
from faultd.service.settings import Settings
from faultd.service.state.directory import KeptSession, named_directory, usual_directory
from faultd.service.state.keeper import StateKeeper
from faultd.service.state.queries import still_open
from faultd.service.web.app import make_app
from faultd.service.web.connections import Connections
from faultd.service.web.demo import DemoControls
from faultd.service.web.server import serving, waiting_for
from faultd.service.worker import Worker
from faultd.transport.logs import without_secrets
from faultd.transport.settings import BrokerSettings

log = structlog.get_logger()


class Daemon:
    """Runs for the length of an `async with` block. A bug in one of its tasks ends the block."""

    configuration: Configuration
    broker: BrokerSettings  # how to reach the broker in use, the embedded one too
    http_url: str
    desk: Desk

    def __init__(self, settings: Settings, *, demo: DemoControls | None = None) -> None:
        self.configuration = load_configuration(settings)
        self._demo = demo
        self._instruments = Instruments(settings.prefix)
        self._instruments.watch_refreshes(lambda: self.configuration.settings.topology)
        self._poller = PortPoller(self.configuration, self._instruments, self._receive_ports)
        self._reloading = asyncio.Lock()
        self._reload_problem: str | None = None
        self._life = self._live()

    @property
    def engine(self) -> Worker:
        return self._loop.engine

    async def __aenter__(self) -> Self:
        await self._life.__aenter__()
        return self

    async def __aexit__(self, *failure: Any) -> bool | None:
        return await self._life.__aexit__(*failure)

    async def reload(self, read_settings: Callable[[], Settings]) -> bool:
        """All or nothing: everything that can fail is done before anything is swapped."""
        async with self._reloading:
            try:
                settings = await asyncio.to_thread(read_settings)
                refuse_changes_that_need_restart(self.configuration.settings, settings)
                configuration = await asyncio.to_thread(load_configuration, settings)
                await self._loop.reconfigure(configuration)
            except InputError as problem:
                self._instruments.reload_successful.set(0)
                self._reload_problem = without_secrets(str(problem))
                log.error("reload failed; nothing has changed", problem=str(problem))
                return False
            self.configuration, self._reload_problem = configuration, None
            self.desk.configure(configuration, self.http_url)
            self._poller.configure(configuration)
            self._instruments.reload_successful.set(1)
            self._instruments.reloaded_at.set_to_current_time()
            self._log_topology("reloaded")
            return True

    @asynccontextmanager
    async def _live(self) -> AsyncIterator[None]:
        settings = self.configuration.settings
        async with AsyncExitStack() as stack:
            folder, problem = self._find_state(stack)
            keeper = StateKeeper(folder, self._instruments, problem)
            self.broker = await self._find_broker(stack)
            await self._restore(keeper, folder)
            stack.callback(self.engine.close)
            self.http_url = await stack.enter_async_context(self._serve_http(keeper))
            self.desk.configure(self.configuration, self.http_url)
            await stack.enter_async_context(self._run_tasks(keeper))
            self._log_topology(
                "started",
                version=version("faultd"),
                http=self.http_url,
                state_dir=str(folder or "none"),
                broker=str(self.broker.endpoint) + ("" if settings.broker else " (embedded)"),
            )
            yield

    def _find_state(self, stack: AsyncExitStack) -> tuple[Path | None, str | None]:
        """Its folder, or why it has none. Faults are worth finding even then."""
        settings = self.configuration.settings
        if settings.state_dir:
            return stack.enter_context(named_directory(settings.state_dir)), None
        if self._demo or settings.topology is None:
            return None, None
        try:
            return stack.enter_context(usual_directory(settings.topology, settings.prefix)), None
        except OSError as failure:
            problem = f"{failure.filename}: {failure.strerror}; name a folder with --state-dir"
            log.warning("cannot save the state", problem=problem)
            return None, problem

    async def _find_broker(self, stack: AsyncExitStack) -> BrokerSettings:
        settings = self.configuration.settings
        if settings.broker:
            return settings
        from faultd.transport.embedded import embedded_broker  # slow to import

        url = await stack.enter_async_context(embedded_broker(settings.embedded_broker_port))
        return settings.model_copy(update={"broker": url})

    async def _restore(self, keeper: StateKeeper, folder: Path | None) -> None:
        loaded = self.configuration
        saved = keeper.load()
        documents = saved.documents if saved else {}
        self._clock = clock = Clock(documents.get("clock", b""))
        if saved:
            log.info("restored the state", probes=len(saved.probes), open_faults=len(saved.faults))
        policy = loaded.settings.policy
        engine = Worker(
            Engine(
                loaded.topology,
                clock.now(),
                policy,
                loaded.models,
                saved,
                connected=False,
                prefix=loaded.settings.prefix,
            )
        )
        records = await keeper.read(still_open)
        self.desk = desk = Desk(
            lambda: self.engine, clock.now, keeper, self._instruments, documents, records
        )
        desk.aged_unix_s, desk.troubles = clock.aged_unix_s, self._troubles
        self._session = None
        if folder and loaded.settings.broker:  # the embedded one ends with the daemon
            stored = documents.get("session", b"")
            self._session = KeptSession(folder, loaded.settings, stored, clock.away_s)
        self._loop = Loop(
            engine, loaded, self.broker, self._instruments, desk, clock, self._session, documents
        )

    async def _present_state(self) -> SavedState:
        state = await self.engine.run(Engine.save)
        own = {"clock": self._clock.document(), "events": self._loop.events.document()}
        if self._session:
            own["session"] = self._session.document()
        return replace(state, documents={**state.documents, **self.desk.documents(), **own})

    def _receive_ports(self, ports: Sequence[PortState]) -> None:
        self.engine.receive_ports(self._clock.now(), ports)

    def _troubles(self) -> list[dict[str, str]]:
        found = []
        if problem := self.desk.keeper.problem:
            effect = "Maintenance windows and notes are refused, and a restart would lose history."
            found.append(("saves_fail", f"faultd cannot save its state: {problem}. {effect}"))
        if problem := self._reload_problem:
            words = f"The last reload failed, so the old settings and topology run on: {problem}"
            found.append(("reload_failed", words))
        for receiver, problem in self.desk.notifier.problems.items():
            found.append(("messages_wait", f"Messages for {receiver} are waiting: {problem}."))
        if (poll := self._poller.status) and poll.problem:
            found.append((f"prometheus_{poll.state}", poll.description))
        if step_s := self._clock.step_s:
            words = (
                f"The system's clock has jumped {duration(abs(step_s))} "
                f"{'ahead' if step_s > 0 else 'back'}. faultd keeps its own time until that has "
                f"lasted {duration(FOLLOW_AFTER_S)}."
            )
            found.append(("clock_stepped", words))
        return [{"kind": kind, "description": words} for kind, words in found]

    def _serve_http(self, keeper: StateKeeper) -> AbstractAsyncContextManager[str]:
        app = make_app(
            lambda: self.engine,
            self._instruments.registry,
            self.desk,
            healthy=lambda: self._loop.is_stepping,
            ready=lambda: self.engine.snapshot().connected,
            max_probe_series=lambda: self.configuration.settings.max_probe_series,
            refusals=lambda: self._loop.refusals,
            broker=lambda: self.broker,
            operator_token=lambda: self.configuration.operator_token,
            demo=self._demo,
            scraped=self._loop.tellable,
        )
        app.middlewares.append(waiting_for(keeper.wait_to_tell_faults))
        connections = Connections()
        self._instruments.http_connections.set_function(connections.count)
        return serving(app, lambda: self.configuration, connections)

    @asynccontextmanager
    async def _run_tasks(self, keeper: StateKeeper) -> AsyncIterator[None]:
        loop = self._loop
        try:
            async with asyncio.TaskGroup() as tasks:
                parts = (loop, loop.link, loop.bypass, self._poller, self.desk)
                endless = [tasks.create_task(part.run()) for part in parts]
                notifier = tasks.create_task(self.desk.notifier.run())
                writers = [tasks.create_task(loop.recorder.run())]
                writers.append(tasks.create_task(keeper.run(self._present_state)))
                try:
                    yield
                finally:
                    self.desk.notifier.close()
                    await asyncio.wait([notifier])  # its receipts are yet to be shared and saved
                    await self.engine.between_jobs()
                    self.desk.spans.end_all()
                    loop.wind_up()
                    loop.recorder.close()
                    for task in endless:
                        task.cancel()
                    await asyncio.wait(endless)  # the broker acknowledges the last events
                    keeper.close()
                    await asyncio.wait(writers)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from failures.exceptions[0].__cause__

    def _log_topology(self, event: str, **fields: str) -> None:
        topology = self.configuration.topology
        log.info(event, components=len(topology.components), probes=topology.probe_count, **fields)
        for warning in topology.warnings[:10]:
            log.warning("the topology has a weakness", detail=warning)
