"""The web application on loopback, over a monitor whose clock the test moves."""

import asyncio
import json
import threading
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from aiohttp import web

from faultd.service.metrics.instruments import Instruments
from faultd.service.web.app import make_app
from tests.support.processes import free_port
from tests.support.timeline import Timeline


class Served:
    """It starts with every baseline learned."""

    def __init__(self, topology, *, demo=False):
        self.timeline = Timeline(topology)
        self.network = self.timeline.network
        self.timeline.send_rounds(31)
        self.timeline.run(1)
        self.max_probe_series, self.refusals = 5000, None
        self._demo, self._port = demo, free_port()
        self.address = f"127.0.0.1:{self._port}"
        self.url = f"http://{self.address}"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def start(self):
        app = make_app(
            lambda: self.timeline.monitor,
            Instruments("faultd").registry,
            healthy=lambda: True,
            ready=lambda: self.timeline.snapshot.connected,
            max_probe_series=lambda: self.max_probe_series,
            refusals=lambda: self.refusals,
            demo=self.network if self._demo else None,
        )
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        self._await(self._runner.setup())
        self._await(web.TCPSite(self._runner, "127.0.0.1", self._port).start())

    def stop(self):
        if self._runner.server:
            self._await(self._runner.cleanup())

    def between_requests(self, action):
        """The monitor belongs to the server's loop."""

        async def act():
            return action()

        return self._await(act())

    def run(self, seconds):
        self.between_requests(lambda: self.timeline.run(seconds))

    def break_component(self, component, how="cut"):
        """Returns once one more fault is declared."""
        self._change_faults(lambda: self.network.break_component(component, how), +1)

    def repair(self, component):
        self._change_faults(lambda: self.network.repair(component), -1)

    def lose_broker(self):
        self.between_requests(lambda: self.timeline.monitor.set_connected(self.timeline.now, False))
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
        def act():
            wanted = len(self.timeline.named) + by
            change()
            self.timeline.wait(lambda: len(self.timeline.named) == wanted, 120)
            self.timeline.run(3)

        self.between_requests(act)

    def _await(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
