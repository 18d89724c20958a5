"""The web application on loopback, over an engine whose clock the test moves."""

import asyncio
import json
import threading
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from aiohttp import web

from faultd.demo.controls import Controls
from faultd.service.configuration import Configuration
from faultd.service.metrics.instruments import Instruments
from faultd.service.oncall.desk import Desk
from faultd.service.settings import Settings
from faultd.service.state.keeper import StateKeeper
from faultd.service.web.app import make_app
from faultd.simulation.network import SimulatedNetwork
from tests.support.processes import free_port
from tests.support.timeline import Timeline


class Served:
    """It starts with every baseline learned."""

    def __init__(self, topology, *, demo=False, quirks=None, network=None):
        self.network = network or SimulatedNetwork(topology, quirks=quirks)
        self.timeline = Timeline(topology, network=self.network)
        self.timeline.send_rounds(31)
        self.timeline.run(1)
        self.max_probe_series, self.refusals = 5000, None
        self._demo, self._port = demo, free_port()
        self.address = f"127.0.0.1:{self._port}"
        self.url = f"http://{self.address}"
        self.operator_token = "operator-token"
        self._instruments = instruments = Instruments("faultd")
        timeline, keeper = self.timeline, StateKeeper(None, instruments)
        self.desk = Desk(lambda: timeline.engine, lambda: timeline.now, keeper, instruments, {}, ())
        self.desk.configure(Configuration(Settings(), topology, {}, None), self.url)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._saving = asyncio.run_coroutine_threadsafe(self.desk.keeper.run(None), self._loop)
        self._await(self.desk.survey())
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self.between_requests(self.desk.keeper.close)
        self._saving.result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def start(self):
        app = make_app(
            lambda: self.timeline.engine,
            self._instruments.registry,
            self.desk,
            healthy=lambda: True,
            ready=lambda: self.timeline.snapshot.connected,
            max_probe_series=lambda: self.max_probe_series,
            refusals=lambda: self.refusals,
            broker=Settings,
            operator_token=lambda: self.operator_token,
            demo=Controls(self.network) if self._demo else None,
        )
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        self._await(self._runner.setup())
        self._await(web.TCPSite(self._runner, "127.0.0.1", self._port).start())

    def stop(self):
        if self._runner.server:
            self._await(self._runner.cleanup())

    def between_requests(self, action):
        """The engine belongs to the server's loop."""

        async def act():
            return action()

        return self._await(act())

    def run(self, seconds):
        self._await(self._run(seconds))

    def break_component(self, component, how="cut"):
        """Returns once one more fault is declared."""
        self._change_faults(lambda: self.network.break_component(component, how), +1)

    def repair(self, component):
        self._change_faults(lambda: self.network.repair(component), -1)

    def lose_broker(self):
        self.between_requests(lambda: self.timeline.engine.set_connected(self.timeline.now, False))
        self.run(1)

    def request(self, path, **options):
        """The status, headers and body, whatever the status."""
        try:
            reply = urlopen(Request(self.url + path, **options), timeout=60)
        except HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, reply.headers, reply.read().decode()

    def api(self, route, **query):
        status, _, body = self.request(f"/api/v1/{route}?{urlencode(query)}")
        assert status == 200, body
        return json.loads(body)

    def _change_faults(self, change, by):
        async def act():
            wanted = len(self.timeline.named) + by
            change()
            await self._run(120, lambda: len(self.timeline.named) == wanted)
            assert len(self.timeline.named) == wanted, self.timeline.story
            await self._run(3)

        self._await(act())

    async def _run(self, seconds, until=lambda: False):
        """The desk looks once a second, or 120 times in a long wait."""
        timeline, end_s = self.timeline, self.timeline.elapsed_s + seconds

        def track():
            self.desk.track(timeline.now)
            return until()

        while (left_s := end_s - timeline.elapsed_s) > 1e-6 and not until():
            timeline.run(min(left_s, max(1, seconds / 120)), track)
            await self.desk.survey()

    def _await(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
