"""The agent as a process: its link to the broker, its signals, and its word to systemd."""

import asyncio
import contextlib
import hashlib
import resource
import signal
from collections.abc import Callable
from functools import partial
from ipaddress import IPv4Address

import structlog

from faultd.agent.configuration import Configuration
from faultd.agent.outcomes import AgentError
from faultd.agent.probers.icmp import icmp_channel
from faultd.agent.runner import Runner
from faultd.errors import InputError
from faultd.protocol.presence import write_presence
from faultd.protocol.requests import Malformed, Request, read_requests
from faultd.protocol.results import Result, write_results
from faultd.protocol.topics import Topics
from faultd.protocol.traces import TRACE_KIND, Trace, write_trace
from faultd.transport.link import Link, Message
from faultd.transport.logs import LogLimiter
from faultd.transport.systemd import Watchdog, notify

_MAX_WAITING = 2000  # beside those that run; more could not start before they are given up
_MAX_BATCH = 200
_MAX_TEXT_LENGTH = 1024  # a result repeats parts of its request, and must stay small
_RELOADED = {"allow", "topology", "probe_ca_file", "blackbox_url", "blackbox_modules", "max_count"}

log = structlog.get_logger()


class Agent:
    def __init__(self, configuration: Configuration) -> None:
        settings = configuration.settings
        self._id, self._topics = settings.id, Topics(settings.prefix)
        self._configuration, self._runner = configuration, Runner(configuration)
        presence = self._topics.presence(self._id)
        self._link = Link(
            settings,
            subscriptions=[self._topics.requests(self._id)],
            on_message=self._take_requests,
            on_connection=self._announce,
            # With a fixed id, the will of an old connection cannot follow the new `online`.
            # A broker need only take up to 23 letters and digits (MQTT 3.1.1, 3.1.3.1).
            client_id=f"faultd{hashlib.sha256(presence.encode()).hexdigest()[:16]}",
            will=Message(presence, write_presence("lost"), retained=True),
            farewell=Message(presence, write_presence("offline"), retained=True),
        )
        self._group = asyncio.TaskGroup()
        self._tasks: set[asyncio.Task[None]] = set()
        self._finished: list[Result] = []
        self._limiter = LogLimiter()

    async def run(self, stop: asyncio.Event) -> None:
        self._runner.listen()
        self._warn_without_icmp()
        log.info("agent started", id=self._id, allowed=len(self._configuration.allowed))
        notify("READY=1")
        try:
            async with self._group:
                standing = [self._group.create_task(job) for job in (self._link.run(), _feed())]
                await stop.wait()
                notify("STOPPING=1")
                for task in (*standing, *self._tasks):
                    task.cancel()
        finally:
            self._runner.close()

    def reload(self, load: Callable[[], Configuration]) -> None:
        """All or nothing."""
        try:
            wanted = load()
            running = dict(self._configuration.settings)
            changed = {name for name, value in wanted.settings if value != running[name]}
            if wanted.echo != self._configuration.echo:
                changed.add("echo_listen")
            if changed := changed - _RELOADED:
                raise InputError(f"a change to {', '.join(sorted(changed))} needs a restart")
        except InputError as problem:
            log.error("reload failed; the settings stay as they were", problem=str(problem))
            return
        self._configuration = wanted
        self._runner.configure(wanted)
        log.info("reloaded", allowed=len(wanted.allowed))

    def _warn_without_icmp(self) -> None:
        try:
            with icmp_channel(self._runner.resources.channels, IPv4Address("127.0.0.1")):
                pass
        except AgentError as problem:
            log.warning("ICMP probes will give errors", problem=str(problem))

    def _announce(self, connected: bool) -> None:
        if connected:
            presence = self._topics.presence(self._id)
            self._link.publish(presence, write_presence("online"), retain=True)

    def _take_requests(self, message: Message) -> None:
        if message.retained or not message.payload:
            return  # a retained request would be run again at every connection
        most_tasks = self._configuration.settings.max_concurrent + _MAX_WAITING
        for request in read_requests(message.payload):
            if isinstance(request, Malformed):
                error = f"malformed request: {request.problem}"
                self._send(Result(request.probe, request=request.request, error=error))
            elif len(self._tasks) >= most_tasks:
                self._refuse(request, "refused: too many requests are waiting")
            else:
                self._start(request)

    def _start(self, request: Request) -> None:
        answering = self._answer(request)
        try:
            task = self._group.create_task(answering)
        except RuntimeError:  # the agent is stopping
            answering.close()
            return
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _answer(self, request: Request) -> None:
        try:
            if request.kind == TRACE_KIND:
                self._send_trace(await self._runner.trace(request))
            else:
                self._send(await self._runner.probe(request))
        except Exception as problem:
            # The same request would come again after a restart, and blind every other probe.
            self._limiter.warning("a bug in a prober", probe=request.probe, exc_info=problem)
            self._refuse(request, f"a bug in the agent: {type(problem).__name__}")

    def _refuse(self, request: Request, error: str) -> None:
        if request.kind == TRACE_KIND:
            self._send_trace(Trace(request=request.request, error=error))
        else:
            self._send(Result(request.probe, request=request.request, error=error))

    def _send_trace(self, trace: Trace) -> None:
        self._link.publish(self._topics.traces(self._id), write_trace(trace))

    def _send(self, result: Result) -> None:
        """Results that end in one turn of the loop share a message."""
        if result.error:
            result.error = result.error[:_MAX_TEXT_LENGTH]
            reason = "refused" if result.error.startswith("refused") else "error"
            self._limiter.warning(
                "a probe was not run", reason=reason, probe=result.probe, problem=result.error
            )
        if not self._finished:
            asyncio.get_running_loop().call_soon(self._publish_finished)
        self._finished.append(result)

    def _publish_finished(self) -> None:
        results, self._finished = self._finished, []
        for start in range(0, len(results), _MAX_BATCH):
            payload = write_results(results[start : start + _MAX_BATCH])
            self._link.publish(self._topics.results(self._id), payload)


async def _feed() -> None:
    watchdog = Watchdog()
    while True:
        watchdog.feed()
        await asyncio.sleep(1)


def _allow_many_sockets() -> None:
    """The usual soft limit of 1,024 is less than a full load of TCP probes needs."""
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))


async def serve(configuration: Configuration, load: Callable[[], Configuration]) -> None:
    """Until SIGTERM or SIGINT. SIGHUP calls `load` again."""
    _allow_many_sockets()
    agent, stop, loop = Agent(configuration), asyncio.Event(), asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    loop.add_signal_handler(signal.SIGINT, stop.set)
    loop.add_signal_handler(signal.SIGHUP, partial(agent.reload, load))
    await agent.run(stop)
