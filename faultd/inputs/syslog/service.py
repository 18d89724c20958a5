"""Joins a source of lines to where the reports go: the broker if there is one, or a printer."""

import asyncio
import contextlib
import signal
import time
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from faultd.errors import InputError
from faultd.inputs.syslog.listener import Listener
from faultd.inputs.syslog.log_files import LogReader, file_lines, is_stream, stream_lines
from faultd.inputs.syslog.messages import read_change
from faultd.inputs.syslog.publisher import Publisher
from faultd.inputs.syslog.reporter import Reporter
from faultd.inputs.syslog.settings import SyslogSettings, listen_endpoint
from faultd.protocol.devices import DeviceReport
from faultd.transport.systemd import Watchdog, notify

Deliver = Callable[[list[DeviceReport]], None]
Source = Callable[[Deliver], Coroutine[Any, Any, None]]

_PATIENCE_S = 10.0  # for the broker, once the last line is read
_GOODBYE_S = 1.0


async def listen(settings: SyslogSettings, deliver: Deliver) -> None:
    reporter, watchdog = Reporter(), Watchdog()
    failures: list[Exception] = []

    def take(lines: list[str], sender: str) -> None:
        now_s = time.time()
        reports = (
            reporter.report(change, change.header.host or settings.node or sender, now_s)
            for change in filter(None, map(read_change, lines))
        )
        try:
            deliver(list(filter(None, reports)))
        except Exception as problem:  # asyncio would log it for each line, and go on
            failures.append(problem)

    async with Listener(settings.allow, take).listening(*listen_endpoint(settings.listen)):
        notify("READY=1")
        while not failures:
            watchdog.feed()
            await asyncio.sleep(1)
    raise failures[0]


async def read_logs(
    names: Sequence[str], settings: SyslogSettings, note: Callable[[str], None], deliver: Deliver
) -> None:
    """Files in their order, then all the pipes at once. A bad one costs only itself."""
    problems: list[str] = []

    async def read(name: str) -> None:
        is_live = name in streams and settings.broker is not None
        reader = LogReader(name, settings.node, settings.timezone, is_live=is_live)
        try:
            async for lines in stream_lines(name) if name in streams else file_lines(name):
                reports: list[DeviceReport] = []
                try:
                    reports += reader.read(lines)
                finally:
                    deliver(reports)
            for text in reader.finish():
                note(text)
        except InputError as problem:
            problems.append(str(problem))

    streams = list(filter(is_stream, names))
    for name in names:
        if name not in streams:
            await read(name)
    await asyncio.gather(*map(read, streams))
    if problems:
        raise InputError("\n".join(problems))


async def relay(source: Source, settings: SyslogSettings, show: Deliver) -> None:
    """Until the source ends, or a signal comes."""
    publisher = Publisher(settings) if settings.broker else None
    reading = asyncio.create_task(source(publisher.add if publisher else show))
    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, reading.cancel)
    if publisher is None:
        await asyncio.wait([reading])
    else:
        publishing = asyncio.create_task(publisher.run())
        try:
            await asyncio.wait([reading, publishing], return_when=asyncio.FIRST_COMPLETED)
            if reading.cancelled():
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(publisher.drain(_PATIENCE_S), _GOODBYE_S)
            elif reading.done():
                await publisher.drain(_PATIENCE_S)
        finally:
            publishing.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await publishing
    if not reading.cancelled():
        reading.result()
