"""Assembles the service, reloads it, and takes it down in order."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from importlib.metadata import version
from typing import Any, Self

import structlog

from faultd.core.engine.engine import Engine
from faultd.core.engine.saved import SavedState
from faultd.errors import InputError
from faultd.service.configuration import (
    Configuration,
    load_configuration,
    refuse_changes_that_need_restart,
)
from faultd.service.loop import Loop, read_clocks
from faultd.service.metrics.instruments import Instruments
from faultd.service.oncall.desk import Desk
from faultd.service.settings import Settings
from faultd.service.state.keeper import StateKeeper, locked_directory
from faultd.service.state.queries import still_open
from faultd.service.web.app import DemoControls, make_app
from faultd.service.web.connections import Connections
from faultd.service.web.server import serving, waiting_for
from faultd.service.worker import Worker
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
        self._reloading = asyncio.Lock()
        self._life = self._live()

    @property
    def monitor(self) -> Worker:
        return self._loop.monitor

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
                log.error("reload failed; nothing has changed", problem=str(problem))
                return False
            self.configuration = configuration
            self.desk.configure(configuration, self.http_url)
            self._instruments.reload_successful.set(1)
            self._instruments.reloaded_at.set_to_current_time()
            self._log_topology("reloaded")
            return True

    @asynccontextmanager
    async def _live(self) -> AsyncIterator[None]:
        settings = self.configuration.settings
        async with AsyncExitStack() as stack:
            if settings.state_dir:
                stack.enter_context(locked_directory(settings.state_dir))
            keeper = StateKeeper(settings.state_dir, self._instruments)
            self.broker = await self._find_broker(stack)
            await self._restore(keeper)
            stack.callback(self.monitor.close)
            self.http_url = await stack.enter_async_context(self._serve_http(keeper))
            self.desk.configure(self.configuration, self.http_url)
            await stack.enter_async_context(self._run_tasks(keeper))
            self._log_topology(
                "started",
                version=version("faultd"),
                http=self.http_url,
                broker=str(self.broker.endpoint) + ("" if settings.broker else " (embedded)"),
            )
            yield

    async def _find_broker(self, stack: AsyncExitStack) -> BrokerSettings:
        settings = self.configuration.settings
        if settings.broker:
            return settings
        from faultd.transport.embedded import embedded_broker  # slow to import

        url = await stack.enter_async_context(embedded_broker(settings.embedded_broker_port))
        return settings.model_copy(update={"broker": url})

    async def _restore(self, keeper: StateKeeper) -> None:
        loaded = self.configuration
        saved = keeper.load()
        if saved:
            log.info("restored the state", probes=len(saved.probes), open_faults=len(saved.faults))
        policy = loaded.settings.policy
        monitor = Worker(
            Engine(
                loaded.topology,
                read_clocks(),
                policy,
                loaded.models,
                saved,
                connected=False,
                prefix=loaded.settings.prefix,
            )
        )
        documents, records = saved.documents if saved else {}, await keeper.read(still_open)
        self.desk = Desk(
            lambda: self.monitor, read_clocks, keeper, self._instruments, documents, records
        )
        self._loop = Loop(monitor, loaded, self.broker, self._instruments, self.desk)

    async def _present_state(self) -> SavedState:
        state = await self.monitor.run(Engine.save)
        return replace(state, documents={**state.documents, **self.desk.documents()})

    def _serve_http(self, keeper: StateKeeper) -> AbstractAsyncContextManager[str]:
        app = make_app(
            lambda: self.monitor,
            self._instruments.registry,
            self.desk,
            healthy=lambda: self._loop.is_stepping,
            ready=lambda: self.monitor.snapshot().connected,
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
                parts = (loop, loop.link, loop.bypass, self.desk)
                endless = [tasks.create_task(part.run()) for part in parts]
                notifier = tasks.create_task(self.desk.notifier.run())
                writers = [tasks.create_task(loop.recorder.run())]
                writers.append(tasks.create_task(keeper.run(self._present_state)))
                try:
                    yield
                finally:
                    self.desk.notifier.close()
                    await asyncio.wait([notifier])  # its receipts are yet to be shared and saved
                    await self.monitor.between_jobs()
                    self.desk.spans.end_all()
                    loop.send_events()
                    loop.recorder.close()
                    keeper.close()
                    for task in endless:
                        task.cancel()
                    await asyncio.wait([*endless, *writers])
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from failures.exceptions[0].__cause__

    def _log_topology(self, event: str, **fields: str) -> None:
        topology = self.configuration.topology
        log.info(event, components=len(topology.components), probes=topology.probe_count, **fields)
        for warning in topology.warnings[:10]:
            log.warning("the topology has a weakness", detail=warning)
